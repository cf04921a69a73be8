"""Another simulator's module, with simulate(seed, **world) and config(lender, applications, tape)."""

import importlib
import sys


def simulated(path, seed, **world):
    """The lender, and a config that reads its tables from memory."""
    sys.path.insert(0, str(path.parent))
    module = importlib.import_module(path.stem)
    lender = module.simulate(seed, **world)
    return lender, module.config(lender, lender.applications, lender.tape)
