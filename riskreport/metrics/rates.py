"""Rates, their intervals and the test between two of them."""

import math
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from riskreport.metrics.tally import Floats, Mass

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A figure with the ends of its interval or range. What is undefined is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Rate:
    value: float
    size: float  # the number of unweighted cases that would give the same certainty

    @classmethod
    def of(cls, yes: Mass, no: Mass) -> "Rate | None":
        total = float(yes) + float(no)
        if total <= 0:
            return None
        value = float(yes) / total
        if not yes.is_weighted:
            return cls(value, total)
        yes_squares, no_squares = float(yes.squares.sum()), float(no.squares.sum())
        variance = (yes_squares * (1 - value) ** 2 + no_squares * value**2) / total**2
        return cls(value, value * (1 - value) / variance if variance else total**2 / (yes_squares + no_squares))


def ratio(top: SupportsFloat, bottom: SupportsFloat) -> float | None:
    return float(top) / float(bottom) if float(bottom) > 0 else None


def wilson(rate: Rate | None) -> Estimate:
    """The rate with its 95% Wilson score interval."""
    if rate is None:
        return Estimate()
    p, n = rate.value, rate.size
    centre = (p + Z95**2 / (2 * n)) / (1 + Z95**2 / n)
    half = Z95 * math.sqrt(p * (1 - p) / n + Z95**2 / (4 * n**2)) / (1 + Z95**2 / n)
    return Estimate(p, centre - half if p > 0 else 0.0, centre + half if p < 1 else 1.0)


def normal_interval(value: float, variance: float) -> Estimate:
    """A 95% interval for a figure that lies between 0 and 1."""
    half = Z95 * math.sqrt(variance)
    return Estimate(*(min(1.0, max(0.0, end)) for end in (value, value - half, value + half)))


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def difference_p(first: Rate, second: Rate) -> float:
    """The two-sided p-value of the likelihood-ratio test that two rates are equal.

    Unlike the z-test it does not overstate a few bad loans in a small group set against a large one.
    """
    pooled = (first.value * first.size + second.value * second.size) / (first.size + second.size)
    deviance = sum(
        2 * rate.size * seen * math.log(seen / expected)
        for rate in (first, second)
        for seen, expected in ((rate.value, pooled), (1 - rate.value, 1 - pooled))
        if seen > 0 and expected > 0
    )
    return two_sided_p(math.sqrt(max(deviance, 0)))


def mix_and_rate(before: tuple[Floats, Floats], after: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Each segment's part in the change of an overall rate: from its share moving, and from its own rate moving.

    Each side is (events, cases) by segment. The parts add up to the change. Mix is measured from the
    overall rate, so a growing segment counts only as far as it differs from the rest.
    """
    share0, share1 = before[1] / before[1].sum(), after[1] / after[1].sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        rate0, rate1 = before[0] / before[1], after[0] / after[1]
    # A segment seen on one side only has no change of rate: all of its effect is mix.
    rate0, rate1 = (
        np.nan_to_num(np.where(np.isnan(own), other, own)) for own, other in ((rate0, rate1), (rate1, rate0))
    )
    overall = (share0 @ rate0 + share1 @ rate1) / 2
    return (share1 - share0) * ((rate0 + rate1) / 2 - overall), (share0 + share1) / 2 * (rate1 - rate0)
