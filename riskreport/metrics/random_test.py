"""All-applicant figures, measured from a logged random sample of would-be declines."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from riskreport.metrics.ranking import Influence
from riskreport.metrics.rates import Z95, Estimate, normal_interval
from riskreport.metrics.selection import mean_influence
from riskreport.metrics.tally import Floats, Integers, Mask, Mass
from riskreport.metrics.trend import Trend, firth

FEWEST_FOR_A_SLOPE = 20


@dataclass(frozen=True)
class Applicants:
    """Groups of applicants who each had a known chance of approval: 1 for ordinary approvals."""

    level: Integers  # the group's score, as a position in the trend
    mass: Mass
    chance: Floats
    approved: Mask
    bad: Mask
    good: Mask


@dataclass(frozen=True)
class Labels:
    """How many parts bad each group is estimated to be: the trend, corrected by the residuals over their chances."""

    mass: Mass
    is_tested: Mask
    is_bad: Mask
    is_observed: Mask
    expected: Floats
    chance_seen: Floats  # of being approved, and then becoming a loan with an outcome
    log_odds: Floats  # of would-be declines at each score
    take_up: float  # of the test's offers

    @property
    def values(self) -> Floats:
        """Outside 0 to 1 for sampled loans."""
        return self.expected + self.is_observed * (self.is_bad - self.expected) / self.chance_seen

    def variance(self, of_bad: Floats, of_good: Floats, minus: tuple[Floats, Floats] | None = None) -> float:
        """Of a figure with these influences for each group, less one that only the observed loans move."""
        seen_bad, seen_good = minus or (0.0, 0.0)
        m, chance = self.expected, self.chance_seen

        def influence(parts_bad: Floats) -> Floats:
            return parts_bad * of_bad + (1 - parts_bad) * of_good

        found = (influence(self.values) - self.is_observed * np.where(self.is_bad, seen_bad, seen_good)) ** 2
        if_bad = (influence(m + (1 - m) / chance) - seen_bad) ** 2
        if_good = (influence(m - m / chance) - seen_good) ** 2
        modelled = chance * (m * if_bad + (1 - m) * if_good) + (1 - chance) * influence(m) ** 2
        # A small sample may by luck show too little spread.
        return float(max(self.mass.squares @ found, self.mass.squares @ np.where(self.is_tested, modelled, found)))


@dataclass(frozen=True)
class Measured:
    auroc: Estimate
    bad_rate: Estimate
    gap: Estimate  # all-applicant minus observed AUROC
    labels: Labels


def draw_is_plausible(applicants: Applicants) -> bool:
    """Whether about as many would-be declines were approved as their logged chances predict."""
    chance, mass = applicants.chance, applicants.mass
    surplus = float(mass.total @ (applicants.approved - chance))
    expected = float(mass.total[chance < 1] @ chance[chance < 1])
    return bool(abs(surplus) <= max(5 * math.sqrt(mass.squares @ (chance * (1 - chance))), 0.1 * expected))


def label(applicants: Applicants, trend: Trend) -> Labels:
    """The doubly robust estimate, which holds if either the trend or the chances of being seen are right."""
    level = applicants.level
    levels = len(trend.log_odds)
    observed = applicants.bad | applicants.good
    tested = applicants.chance < 1

    def by_score(chosen: Mask) -> Mass:
        return applicants.mass.where(chosen).by(level, levels)

    def take_up(arm: Mask) -> Floats:
        """At each group's score. Riskier applicants have fewer other offers, so it has a trend of its own."""
        taken, untaken = by_score(arm & observed), by_score(arm & applicants.approved & ~observed)
        if not (float(taken) and float(untaken)):
            return np.ones(len(level))
        design = trend.design if min(taken.size, untaken.size) >= FEWEST_FOR_A_SLOPE else trend.design[:, :1]
        overall = float(taken) / (float(taken) + float(untaken))
        fitted: Floats = expit(design @ firth(design, taken, untaken)[0]).clip(min=overall / 4)[level]
        return fitted

    sampled = by_score(tested & applicants.bad), by_score(tested & applicants.good)
    log_odds = trend.log_odds + firth(np.ones((levels, 1)), *sampled, trend.log_odds)[0][0]
    return Labels(
        mass=applicants.mass,
        is_tested=tested,
        is_bad=applicants.bad,
        is_observed=observed,
        expected=np.where(tested, expit(log_odds)[level], trend.chance[level]),
        chance_seen=applicants.chance * np.where(tested, take_up(tested), take_up(~tested)),
        log_odds=log_odds,
        take_up=float(by_score(tested & observed)) / float(by_score(tested & applicants.approved)),
    )


def measure(applicants: Applicants, trend: Trend) -> Measured:
    level = applicants.level
    labels = label(applicants, trend)

    def by_score(values: Floats | Mask) -> Floats:
        return np.bincount(level, applicants.mass.total * values, len(trend.log_odds)).astype(np.float64)

    def of_groups(figure: Influence) -> tuple[Floats, Floats]:
        return figure.of_bad[level], figure.of_good[level]

    bad, everyone = by_score(labels.values), by_score(np.ones(len(level)))
    auroc = Influence.of(bad, everyone - bad)
    rate = mean_influence(bad, everyone)
    seen = Influence.of(by_score(applicants.bad), by_score(applicants.good))
    gap = auroc.value - seen.value
    half = Z95 * math.sqrt(labels.variance(*of_groups(auroc), minus=of_groups(seen)))
    return Measured(
        auroc=normal_interval(auroc.value, labels.variance(*of_groups(auroc))),
        bad_rate=normal_interval(rate.value, labels.variance(*of_groups(rate))),
        gap=Estimate(gap, gap - half, gap + half),
        labels=labels,
    )
