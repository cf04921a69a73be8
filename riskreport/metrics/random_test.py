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
class Measured:
    auroc: Estimate
    bad_rate: Estimate
    gap: Estimate  # all-applicant minus observed AUROC
    labels: Floats  # how many parts bad each group is estimated to be; outside 0 to 1 for sampled loans
    log_odds: Floats  # of would-be declines at each score


def draw_is_plausible(applicants: Applicants) -> bool:
    """Whether about as many would-be declines were approved as their logged chances predict."""
    chance, mass = applicants.chance, applicants.mass
    surplus = float(mass.total @ (applicants.approved - chance))
    expected = float(mass.total[chance < 1] @ chance[chance < 1])
    return bool(abs(surplus) <= max(5 * math.sqrt(mass.squares @ (chance * (1 - chance))), 0.1 * expected))


def measure(applicants: Applicants, trend: Trend) -> Measured:
    """The doubly robust estimate: the trend, corrected by the sampled loans' residuals over their chances."""
    level = applicants.level
    mass = applicants.mass
    chance = applicants.chance
    levels = len(trend.log_odds)
    y = applicants.bad.astype(np.float64)
    observed = applicants.bad | applicants.good
    tested = chance < 1

    def by_score(values: Floats | Mask) -> Floats:
        return np.bincount(level, mass.total * values, levels).astype(np.float64)

    sampled = (mass[tested & kind].by(level[tested & kind], levels) for kind in (applicants.bad, applicants.good))
    log_odds = trend.log_odds + firth(np.ones((levels, 1)), next(sampled), next(sampled), trend.log_odds)[0][0]
    m = np.where(tested, expit(log_odds)[level], trend.chance[level])
    labels = m + observed * (y - m) / chance
    bad, everyone = by_score(labels), by_score(np.ones(len(level)))
    seen = Influence.of(by_score(applicants.bad), by_score(applicants.good))
    # Sampled approvals that never became loans thin the sample.
    chance_seen = chance * float(mass[tested & observed]) / float(mass[tested & applicants.approved])

    def variance(figure: Influence, minus: Influence | None = None) -> float:
        def influence(label: Floats, outcome: Floats, is_observed: Mask | bool) -> Floats:
            return figure.of_label(label, level) - (is_observed * minus.of_label(outcome, level) if minus else 0)

        # Ordinary approvals with no outcome take the trend, so its own error counts too.
        imputed = by_score(~tested & ~observed) * (figure.of_bad - figure.of_good) * trend.chance * (1 - trend.chance)
        through_fit = trend.leverage(by_score(observed), imputed)[level] * observed * (y - trend.chance[level])
        empirical = (influence(labels, y, observed) + through_fit) ** 2
        if_bad = influence(m + (1 - m) / chance_seen, np.ones_like(m), True) ** 2
        if_good = influence(m - m / chance_seen, np.zeros_like(m), True) ** 2
        modelled = chance_seen * (m * if_bad + (1 - m) * if_good) + (1 - chance_seen) * influence(m, y, False) ** 2
        return float(max(mass.squares @ empirical, mass.squares @ np.where(tested, modelled, empirical)))

    influence = Influence.of(bad, everyone - bad)
    rate = mean_influence(bad, everyone)
    gap, half = influence.value - seen.value, Z95 * math.sqrt(variance(influence, minus=seen))
    return Measured(
        normal_interval(influence.value, variance(influence)),
        normal_interval(rate.value, variance(rate)),
        Estimate(gap, gap - half, gap + half),
        labels,
        log_odds,
    )
