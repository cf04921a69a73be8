"""One small portfolio, and what reading it from a file gives."""

from functools import cache
from pathlib import Path

from helpers import figures, full_config, portfolio, without

DATA = portfolio(400, 4)


@cache
def clean():
    return without(figures(full_config(DATA)))


def read(source):
    results = without(figures(full_config(source)))
    results["reconciliation"]["set_aside"].clear()
    return results


def read_text(text, **source):
    Path("loans.csv").write_bytes(text.encode())
    return read({"path": "loans.csv", **source})


def csv(frame=DATA, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)
