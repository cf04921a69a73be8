"""Comparing two models without favouring the challenger, as the champion's own approved loans do."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from riskreport.counts.cells import Cells
from riskreport.loans.states import OutcomeCode
from riskreport.metrics.random_test import Applicants, Labels, label
from riskreport.metrics.ranking import Influence, PairedTest, paired_delong, paired_test
from riskreport.metrics.rates import Estimate, normal_interval
from riskreport.metrics.tally import Floats, Integers, midranks
from riskreport.metrics.trend import Trend, firth
from riskreport.sections.core.evidence import MOST_WITHOUT_CHANCE, Evidence

GRID = 40  # bands of each score, in which the chance of going bad is modelled


@dataclass(frozen=True)
class Contest:
    """The applicants whom both models scored, each with its rank under each."""

    cells: Cells
    champion: Integers
    challenger: Integers

    @classmethod
    def of(cls, cells: Cells) -> "Contest":
        return cls(cells, *(np.unique(cells[column], return_inverse=True)[1] for column in ("risk", "rival")))

    def approved_by(self, rank: Integers) -> Floats:
        """Each group's share that a model would approve, were it to take its safest, as many as were approved."""
        at_score = np.bincount(rank, self.cells.mass.total)
        approvals = self.cells.total(~self.cells.declined)
        shares: Floats = ((approvals - np.cumsum(at_score)) / at_score + 1).clip(0, 1)[rank]
        return shares

    def among(self, shares: Floats, *, all_outcomes: bool = False) -> tuple[PairedTest, float] | None:
        """On so much of each group, with the size of the smaller class."""
        cells = self.cells
        sides = (cells.went(OutcomeCode.BAD), cells.went(OutcomeCode.GOOD)) if all_outcomes else (cells.bad, cells.good)
        bad, good = (cells.mass.map(lambda part: part * shares).where(side) for side in sides)
        if not (float(bad) and float(good)):
            return None
        return paired_delong(self.champion, self.challenger, bad, good), min(bad.size, good.size)


@dataclass(frozen=True)
class Tested:
    """A contest's applicants who had a chance of approval while the random test ran."""

    chosen: Integers
    labels: Labels

    @classmethod
    def of(cls, contest: Contest, evidence: Evidence) -> "Tested | None":
        cells = contest.cells
        if not (evidence.test and evidence.test.measured and "chance" in cells.columns):
            return None
        chosen = np.flatnonzero(cells["chance"] > 0)
        own = cells.take(chosen)
        if not all((side & (own["chance"] < 1)).any() for side in (own.bad, own.good)):
            return None
        first, second = (_band(rank[chosen], own.mass.total) for rank in (contest.champion, contest.challenger))
        level = first * GRID + second
        normal = ndtri((np.arange(GRID) + 0.5) / GRID)
        design = np.column_stack([np.ones(GRID**2), np.repeat(normal, GRID), np.tile(normal, GRID)])
        bad, good = (own.mass.where(side).by(level, GRID**2) for side in (own.bad, own.good))
        applicants = Applicants(level, own.mass, own["chance"], ~own.declined, own.bad, own.good)
        return cls(chosen, label(applicants, Trend(design, *firth(design, bad, good))))

    def on_all_applicants(self, contest: Contest) -> PairedTest:
        mass = self.labels.mass.total
        bad = mass * self.labels.values
        ranks = contest.champion[self.chosen], contest.challenger[self.chosen]
        first, second = (
            Influence.of(*(np.bincount(rank, side).astype(np.float64) for side in (bad, mass - bad))) for rank in ranks
        )
        of_bad = second.of_bad[ranks[1]] - first.of_bad[ranks[0]]
        of_good = second.of_good[ranks[1]] - first.of_good[ranks[0]]
        return paired_test(second.value - first.value, self.labels.variance(of_bad, of_good))

    def bad_rate(self, contest: Contest, shares: Floats) -> Estimate:
        """Of so much of each group, if nearly all of those had a chance."""
        own = shares[self.chosen]
        mass = self.labels.mass.total
        size = float(mass @ own)
        in_test_months = float(contest.cells.mass.total @ (shares * (contest.cells["chance"] >= 0)))
        if not size or size < (1 - MOST_WITHOUT_CHANCE) * in_test_months:
            return Estimate()
        rate = float(mass @ (own * self.labels.values)) / size
        root = np.sqrt(own)
        variance = self.labels.variance(root * (1 - rate) / size, -root * rate / size)
        return normal_interval(rate, variance) if math.isfinite(variance) else Estimate()


def _band(rank: Integers, mass: Floats) -> Integers:
    at_rank = np.bincount(rank, mass).astype(np.float64)
    bands: Integers = (midranks(at_rank) / at_rank.sum() * GRID).astype(np.int64).clip(0, GRID - 1)[rank]
    return bands
