"""What the unobserved applicants could do to AUROC and the bad rate, when nothing measures them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from riskreport.metrics.ranking import Influence
from riskreport.metrics.rates import Z95, Estimate
from riskreport.metrics.tally import Floats, Tally, midranks
from riskreport.metrics.trend import Trend


def retained(approved: Floats, everyone: Floats) -> float | None:
    """The spread of score percentiles among the approved over that among all: 1 if declines are random."""
    if not approved.sum() or len(everyone) < 2:
        return None
    percentile = midranks(everyone) / everyone.sum()

    def variance(mass: Floats) -> float:
        return float(mass @ (percentile - mass @ percentile / mass.sum()) ** 2 / mass.sum())

    return math.sqrt(variance(approved) / variance(everyone))


def most_favourable(low: Floats, high: Floats, everyone: Floats) -> tuple[float, Floats]:
    """The largest AUROC when each score's bad mass lies between `low` and `high`, and the masses that give it.

    For a fixed total B of bads AUROC is linear in them, so scores fill riskiest first. While one fills,
    AUROC - 1/2 = (d + c B) / (B (N - B)), whose largest value is at an end of the step or a root inside it.
    """
    total = everyone.sum()
    rank = midranks(everyone) - total / 2
    filling = np.flatnonzero(high > low)[::-1]
    c = rank[filling]
    room = high[filling] - low[filling]
    bads = low.sum() + np.r_[0, np.cumsum(room)]
    moment = rank @ low + np.r_[0, np.cumsum(c * room)]
    d = moment[:-1] - c * bads[:-1]
    with np.errstate(invalid="ignore", divide="ignore"):
        root = np.sqrt(d * (d + c * total))
        for turning in (d * total / (d + root), d * total / (d - root)):
            inside = np.flatnonzero((turning > bads[: len(d)]) & (turning < bads[1 : len(d) + 1]))
            if len(inside):
                bads = np.r_[bads, turning[inside]]
                moment = np.r_[moment, d[inside] + c[inside] * turning[inside]]
        aurocs = np.where((bads > 0) & (bads < total), 0.5 + moment / (bads * (total - bads)), -np.inf)
    best = int(aurocs.argmax())
    masses = low.copy()
    masses[filling] += np.clip(bads[best] - bads[: len(d)], 0, room)
    return min(1.0, float(aurocs[best])), masses


def least_favourable(low: Floats, high: Floats, everyone: Floats) -> tuple[float, Floats]:
    auroc, masses = most_favourable(low[::-1], high[::-1], everyone[::-1])
    return 1 - auroc, masses[::-1]


def worst_case(tally: Tally) -> Estimate:
    """The range of all-applicant AUROC with no assumption at all."""
    # Neighbouring scores that are all bad, or all good, count as one without changing it.
    bad, good, unobserved = (mass.total > 0 for mass in (tally.bad, tally.good, tally.unobserved))
    pure = np.where(unobserved | (bad & good), np.int8(-1), bad.view(np.int8))
    tally = tally.merged(np.flatnonzero(np.r_[True, (pure[1:] != pure[:-1]) | (pure[1:] < 0)]))
    ends = (tally.bad.total, tally.bad.total + tally.unobserved.total, tally.everyone.total)
    return Estimate(None, least_favourable(*ends)[0], most_favourable(*ends)[0])


def chance_range(log_odds: Floats, factor: float) -> tuple[Floats, Floats]:
    """The chances of going bad whose odds are within `factor` times the trend's."""
    return expit(log_odds - math.log(factor)), expit(log_odds + math.log(factor))


@dataclass(frozen=True)
class WhatIf:
    """Ranges, widened for sampling error, if the unobserved have odds within `factor` times the trend."""

    factor: float
    auroc: Estimate
    bad_rate: Estimate
    gap: Estimate  # all-applicant minus observed AUROC


def what_if(
    tally: Tally, booked: Tally, trends: list[Trend], factor: float, ranges: list[tuple[Floats, Floats]] | None = None
) -> WhatIf:
    """`booked` is the tally with booked loans alone observed: the same, unless some declines have outcomes.

    `ranges` has, for each trend, other limits to the chances than those that `factor` gives.
    """
    ranges = ranges or [chance_range(trend.log_odds, factor) for trend in trends]
    ends = np.array([end for pair in zip(trends, ranges, strict=True) for end in _widened_ends(tally, booked, *pair)])
    low = ends.min(axis=0)
    high = ends.max(axis=0)
    auroc, bad_rate = (Estimate(None, max(0.0, float(low[i])), min(1.0, float(high[i]))) for i in (0, 1))
    return WhatIf(factor, auroc, bad_rate, Estimate(None, float(low[2]), float(high[2])))


def _widened_ends(
    tally: Tally, booked: Tally, trend: Trend, chances: tuple[Floats, Floats]
) -> list[tuple[float, float, float]]:
    """(AUROC, bad rate, gap) at the low end and at the high end."""
    bad = tally.bad.total
    unobserved = tally.unobserved.total
    everyone = tally.everyone.total
    seen = Influence.of(booked.bad.total, booked.good.total)
    low, high = (bad + unobserved * chance for chance in chances)
    ends = []
    for side, extreme, uniform in ((-Z95, least_favourable, chances[0]), (Z95, most_favourable, chances[1])):
        masses = extreme(low, high, everyone)[1]
        labels = np.divide(masses - bad, unobserved, out=uniform.copy(), where=unobserved > 0)
        influence = Influence.of(masses, everyone - masses)
        rate = mean_influence(bad + unobserved * uniform, everyone)
        ends.append(
            (
                influence.value + side * _standard_error(tally, trend, influence, labels),
                rate.value + side * _standard_error(tally, trend, rate, uniform),
                influence.value
                - seen.value
                + side * _standard_error(tally, trend, influence, labels, minus=(seen, booked)),
            )
        )
    return ends


def mean_influence(bad: Floats, everyone: Floats) -> Influence:
    """The bad rate with its influences, so that it shares AUROC's error formulas."""
    total = everyone.sum()
    rate = float(bad.sum() / total)
    return Influence(rate, np.full(len(bad), (1 - rate) / total), np.full(len(bad), -rate / total))


def _standard_error(
    tally: Tally, trend: Trend, figure: Influence, labels: Floats, minus: tuple[Influence, Tally] | None = None
) -> float:
    sensitivity = tally.unobserved.total * (figure.of_bad - figure.of_good) * labels * (1 - labels)
    leverage = trend.leverage(tally.observed.total, sensitivity)
    of_bad, of_good = figure.of_bad + leverage * (1 - trend.chance), figure.of_good - leverage * trend.chance
    variance = tally.bad.squares @ of_bad**2 + tally.good.squares @ of_good**2
    variance += tally.unobserved.squares @ figure.of_label(labels) ** 2
    if minus:  # a booked loan moves both figures
        seen, booked = minus
        variance += booked.bad.squares @ ((of_bad - seen.of_bad) ** 2 - of_bad**2)
        variance += booked.good.squares @ ((of_good - seen.of_good) ** 2 - of_good**2)
    return math.sqrt(max(float(variance), 0))


@dataclass(frozen=True)
class SamplePlan:
    """The random approvals that would measure AUROC to `width`. None where no sample is enough."""

    width: float
    share: float | None = None  # of declines, to be offered a loan
    loans: float | None = None
    bad: float | None = None


def plan_sample(
    tally: Tally, declined: Floats, trend: Trend, width: float, take_up: float, test_take_up: float
) -> SamplePlan:
    """The take-up is the share of offers that become loans with an outcome."""
    chance = trend.chance
    everyone = tally.everyone.total
    bad = tally.bad.total + tally.unobserved.total * chance
    influence = Influence.of(bad, everyone - bad)
    of_one = (influence.of_bad - influence.of_good) ** 2 * chance * (1 - chance)
    from_declines = declined @ of_one
    from_untaken = (everyone - declined) @ of_one * (1 / take_up - 1)
    if_all_seen = everyone @ (chance * influence.of_bad**2 + (1 - chance) * influence.of_good**2)
    room = (width / (2 * Z95)) ** 2 - if_all_seen - from_untaken
    seen = float(from_declines / (from_declines + room)) if room > 0 else math.inf
    if seen > test_take_up:
        return SamplePlan(width)
    return SamplePlan(width, seen / test_take_up, seen * float(declined.sum()), seen * float(declined @ chance))
