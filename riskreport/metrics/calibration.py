"""Tests of predicted probabilities against what happened."""

from scipy.special import betainc, chdtrc

from riskreport.metrics.rates import Rate


def jeffreys_p(expected: float, actual: Rate) -> float:
    """Small when the predicted rate is too low."""
    bad = actual.value * actual.size
    return float(betainc(bad + 0.5, actual.size - bad + 0.5, min(expected, 1)))


def hosmer_lemeshow(bands: list[tuple[float, Rate]]) -> tuple[float, float] | None:
    """The statistic and its p-value. The PDs were not fitted to these loans, so each band is a degree of freedom."""
    terms = [actual.size * (actual.value - pd) ** 2 / (pd * (1 - pd)) for pd, actual in bands if 0 < pd < 1]
    return (sum(terms), float(chdtrc(len(terms), sum(terms)))) if terms else None


def brier(loans: float, bad: float, pd_of_bad: float, pd_squared: float) -> float:
    """The mean of (PD - outcome) squared, from its sums."""
    return (pd_squared - 2 * pd_of_bad + bad) / loans
