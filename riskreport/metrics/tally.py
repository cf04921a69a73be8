"""The tally: distinct scores in risk order, with the mass of bad, good and unobserved applications at each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

FINE_BINS = 2000


@dataclass(frozen=True)
class Mass:
    """Applications in groups. Sampling weights scale `total`; `squares` and `rows` carry the certainty."""

    total: Floats  # sum of weights
    squares: Floats  # sum of squared weights
    rows: Floats  # applications really seen

    @classmethod
    def of(cls, counts: Any) -> "Mass":
        """Unweighted counts, for which one array serves as all three."""
        values = np.asarray(counts, dtype=np.float64)
        return cls(values, values, values)

    @classmethod
    def ones(cls, groups: int) -> "Mass":
        """One application in each group, in no memory."""
        return cls.of(np.broadcast_to(1.0, groups))

    @classmethod
    def joined(cls, parts: "list[Mass]") -> "Mass":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("total", "squares", "rows")))

    @property
    def is_weighted(self) -> bool:
        return self.squares is not self.total

    @property
    def is_ones(self) -> bool:
        return not self.is_weighted and self.total.strides == (0,) and self.total[:1].tolist() == [1]

    def map(self, change: Callable[[Floats], Any]) -> "Mass":
        if not self.is_weighted:
            return Mass.of(change(self.total))
        return Mass(*(np.asarray(change(part), dtype=np.float64) for part in (self.total, self.squares, self.rows)))

    def __getitem__(self, index: Any) -> "Mass":
        if self.is_ones:
            return Mass.ones(len(np.broadcast_to(False, len(self.total))[index]))
        return self.map(lambda part: part[index])

    def __add__(self, other: "Mass") -> "Mass":
        if not (self.is_weighted or other.is_weighted):
            return Mass.of(self.total + other.total)
        return Mass(self.total + other.total, self.squares + other.squares, self.rows + other.rows)

    def __float__(self) -> float:
        return float(self.total.sum())

    @property
    def size(self) -> float:
        """The number of applications really seen, which is what minimum sizes count."""
        return float(self.rows.sum())

    @property
    def effective_size(self) -> float:
        """The number of unweighted applications that would give the same certainty (Kish)."""
        return float(self) ** 2 / float(self.squares.sum()) if float(self) else 0.0

    def by(self, group: Integers, groups: int) -> "Mass":
        return self.map(lambda part: np.bincount(group, part, groups))

    def where(self, chosen: Mask) -> "Mass":
        """The same groups, with nothing in those not chosen."""
        return self.map(lambda part: part * chosen)

    def reweighted(self, weight: Floats) -> "Mass":
        return Mass(self.total * weight, self.squares * weight**2, self.rows * (weight > 0))


@dataclass(frozen=True)
class Tally:
    """Safest first: `risk` rises strictly."""

    risk: Floats
    bad: Mass
    good: Mass
    unobserved: Mass

    @classmethod
    def from_sorted(cls, risk: Floats, mass: Mass, bad: Mask, good: Mask) -> "Tally":
        """From groups in risk order, in which a score may repeat. What is neither bad nor good is unobserved."""
        repeating = cls(risk, mass.where(bad), mass.where(good), mass.where(~(bad | good)))
        is_new = np.r_[True, risk[1:] != risk[:-1]]
        return repeating if is_new.all() else repeating.merged(np.flatnonzero(is_new))

    @classmethod
    def of_loans(cls, is_bad: Mask, risk: Floats, mass: Mass | None = None) -> "Tally":
        """From loans in any order, for AUROC, KS and gains alone: `risk` may come back as a rank.

        Sorting values is several times faster than argsort, and the good loans between two bad
        scores can be one level without changing those figures.
        """
        if mass is not None and not mass.is_ones and (mass.is_weighted or (mass.total != 1).any()):
            order = np.argsort(risk)
            return cls.from_sorted(risk[order], mass[order], is_bad[order], ~is_bad[order])
        bad_risk, bad_counts = np.unique(risk[is_bad], return_counts=True)
        everyone = np.sort(risk)
        first = np.searchsorted(everyone, bad_risk)
        after = first + bad_counts
        is_shared = everyone.take(after, mode="clip") == bad_risk  # with a good loan
        after[is_shared] = np.searchsorted(everyone, bad_risk[is_shared], "right")
        bounds = np.empty(2 * len(bad_risk) + 2)
        bounds[0] = 0
        bounds[1:-1:2] = first
        bounds[2:-1:2] = after
        bounds[-1] = len(everyone)
        bads = np.zeros(len(bounds) - 1)
        bads[1::2] = bad_counts
        ranks = np.arange(len(bads), dtype=np.float64)
        return cls(ranks, Mass.of(bads), Mass.of(np.diff(bounds) - bads), Mass.of(np.zeros(len(bads))))

    @cached_property
    def observed(self) -> Mass:
        return self.bad + self.good

    @cached_property
    def everyone(self) -> Mass:
        return self.observed + self.unobserved

    def __getitem__(self, index: Any) -> "Tally":
        return Tally(self.risk[index], self.bad[index], self.good[index], self.unobserved[index])

    def merged(self, starts: Integers) -> "Tally":
        """Each run of scores from one start to the next as a single score: the run's riskiest."""

        def merge(mass: Mass) -> Mass:
            return mass.map(lambda values: np.add.reduceat(values, starts))

        riskiest = self.risk[np.r_[starts[1:], len(self.risk)] - 1]
        return Tally(riskiest, merge(self.bad), merge(self.good), merge(self.unobserved))


def quantile_positions(mass: Floats, shares: Any) -> Integers:
    """For each share, the first position at which the running mass reaches it."""
    running = np.cumsum(mass)
    positions: Integers = np.searchsorted(running, np.asarray(shares) * running[-1] * (1 - 1e-12))
    return positions


def quantile_starts(mass: Floats, bins: int) -> Integers:
    """Where each of up to `bins` runs of about equal mass starts. A tie is never split."""
    starts = np.unique(np.r_[0, quantile_positions(mass, np.arange(1, bins) / bins) + 1])
    return starts[starts < len(mass)]


def fine_starts(tally: Tally, breaks: Any = ()) -> Integers:
    """Runs narrow enough for a fit to treat each as one score. Each risk in `breaks` ends a run."""
    size = len(tally.risk)
    if size <= FINE_BINS:
        return np.arange(size)
    after_breaks = np.searchsorted(tally.risk, np.asarray(breaks, dtype=np.float64), "right")
    starts = np.union1d(quantile_starts(tally.everyone.total, FINE_BINS), after_breaks)
    return starts[starts < size]


def midranks(mass: Floats) -> Floats:
    """The mass safer than each score, with half of its own."""
    ranks: Floats = np.cumsum(mass)
    ranks -= mass / 2
    return ranks
