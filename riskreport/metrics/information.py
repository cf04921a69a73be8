"""How well a feature's bins tell bad loans from good ones, and whether that has changed."""

import numpy as np
from scipy.special import chdtrc

from riskreport.metrics.tally import Floats, Mass


def _counts(mass: Mass) -> Floats:
    """As certain as the sample is, and with half a loan in an empty bin."""
    counts = mass.total * mass.effective_size / float(mass)
    return np.where(counts > 0, counts, 0.5)


def weights_of_evidence(bad: Mass, good: Mass) -> Floats:
    of_bad = _counts(bad) / bad.effective_size
    of_good = _counts(good) / good.effective_size
    weights: Floats = np.where((bad + good).total > 0, np.log(of_good / of_bad), 0)
    return weights


def information_value(bad: Mass, good: Mass, weights: Floats | None = None) -> float:
    """With an earlier period's `weights`, it is what is left of that period's pattern, and under 0 if reversed."""
    weights = weights_of_evidence(bad, good) if weights is None else weights
    return float((good.total / float(good) - bad.total / float(bad)) @ weights)


def same_pattern_p(before: tuple[Mass, Mass], after: tuple[Mass, Mass]) -> float:
    """Woolf's test that the odds moved alike in every bin. Each side is (bad, good)."""
    is_shared = ((before[0] + before[1]).total > 0) & ((after[0] + after[1]).total > 0)
    if is_shared.sum() < 2:
        return 1.0
    counts = np.array([_counts(mass)[is_shared] for mass in (*before, *after)])
    log_ratios = np.array([-1, 1, 1, -1]) @ np.log(counts)
    precision = 1 / (1 / counts).sum(axis=0)
    common = precision @ log_ratios / precision.sum()
    return float(chdtrc(is_shared.sum() - 1, precision @ (log_ratios - common) ** 2))
