"""The applicants between one cutoff and the next: the loans that they gave, and those that they would add."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.loans.states import OutcomeCode
from riskreport.metrics.rates import Z95, Estimate, ratio
from riskreport.metrics.tally import Floats, Mask
from riskreport.sections.core.evidence import MOST_WITHOUT_CHANCE, Evidence


@dataclass(frozen=True)
class Chances:
    """Of going bad, for each slice's declined applicants. The ends are equal where it is known or measured."""

    low: Floats
    high: Floats
    variance: Floats
    is_guessed: Mask


@dataclass(frozen=True)
class Slices:
    cells: Cells
    edges: Floats  # the riskiest score of each
    approvals: Floats  # as they would be, with the cutoff beyond the slice
    added: Floats  # loans
    chances: Chances

    @classmethod
    def of(cls, cells: Cells, edges: Floats, seen_to: float, evidence: Evidence) -> "Slices":
        """Beyond `seen_to`, applicants would be approved, and take up their loans, as often as those inside."""
        masks = ~cells.declined, cells.declined, cells.bad | cells.good
        approved, declined, loans = (cells.up_to(edges, cells.mass.total * chosen) for chosen in masks)
        seen = edges <= seen_to
        pass_rate = ratio(approved @ seen, (approved + declined) @ seen) or 0
        added = np.where(seen, 0, np.maximum(pass_rate * (approved + declined) - approved, 0))
        take_up = ratio(loans @ seen, approved @ seen) or 0
        return cls(cells, edges, approved + added, added * take_up, _chances(evidence, cells, edges))

    def total(self, chosen: Mask, column: str | None = None) -> Floats:
        return self.cells.up_to(self.edges, (self.cells[column] if column else self.cells.mass.total) * chosen)

    def is_guessed(self, within: slice) -> bool:
        return bool(((self.added > 0) & self.chances.is_guessed)[within].any())

    def is_measured(self, within: slice) -> bool:
        return bool((self.added * self.chances.variance)[within].any()) and not self.is_guessed(within)

    def estimate(self, within: slice, known: Floats, per_chance: Floats, noise: Floats | None = None) -> Estimate:
        """The sum of `known` + `per_chance` x the chance of going bad. `noise` is the variance of `known`."""
        ends = [float((known + per_chance * chance)[within].sum()) for chance in (self.chances.low, self.chances.high)]
        variance = float((per_chance**2 * self.chances.variance)[within].sum())
        if self.is_guessed(within):
            half = Z95 * math.sqrt(variance)
            return Estimate(None, min(ends) - half, max(ends) + half)
        if noise is None and not variance:
            return Estimate(ends[0])
        half = Z95 * math.sqrt(variance + (0 if noise is None else float(noise[within].sum())))
        return Estimate(ends[0], ends[0] - half, ends[0] + half)

    @cached_property
    def bad(self) -> Floats:
        return self.total(self.cells.bad)

    @cached_property
    def good(self) -> Floats:
        return self.total(self.cells.good)

    @cached_property
    def has_amounts(self) -> bool:
        return self.cells.has_amounts(self.cells.bad | self.cells.good)

    @cached_property
    def good_and_bad_amounts(self) -> tuple[Floats, Floats]:
        return self.total(self.cells.good, "amount"), self.total(self.cells.bad, "amount")

    @cached_property
    def amount_squares(self) -> Floats:
        return self.total(self.cells.bad | self.cells.good, "amount_squares")

    @cached_property
    def added_amounts(self) -> Floats:
        """Added loans are as large as the declined applicants asked for, where that is known."""
        cells = self.cells
        loans = cells.bad | cells.good
        usual = ratio(cells["amount"] @ loans, cells.total(loans)) or 0
        asked = self.total(cells.declined, "amount")
        sizes = np.where(asked > 0, asked / np.maximum(self.total(cells.declined & cells["has_amount"]), 1e-300), usual)
        return self.added * sizes


def _chances(evidence: Evidence, cells: Cells, edges: Floats) -> Chances:
    bad, good, unknown = (
        cells.up_to(edges, cells.mass.total * (cells.declined & cells.went(kind)))
        for kind in (OutcomeCode.BAD, OutcomeCode.GOOD, OutcomeCode.UNKNOWN)
    )
    if evidence.level == "complete":
        known = bad / np.maximum(bad + good, 1e-300)
        return Chances(known, known, np.zeros(len(edges)), np.zeros(len(edges), bool))
    found = _of_the_unobserved(evidence, edges)
    low, high = ((bad + unknown * end) / np.maximum(bad + good + unknown, 1e-300) for end in (found.low, found.high))
    return Chances(low, high, found.variance, found.is_guessed)


def _of_the_unobserved(evidence: Evidence, edges: Floats) -> Chances:
    fine = evidence.fine
    none, everywhere = np.zeros(len(edges)), np.ones(len(edges), bool)
    if not fine or not evidence.trends:
        return Chances(none, none + 1, none, everywhere)

    def per_slice(values: Floats) -> Floats:
        return np.diff(np.interp(edges, fine.risk, np.cumsum(values), left=0), prepend=0)

    unobserved = fine.unobserved.total
    weight = np.maximum(per_slice(unobserved), 1e-300)
    low, high = (per_slice(unobserved * chance) / weight for chance in evidence.chance_range())
    sampled = evidence.test.by_score if evidence.test else None
    if not sampled:
        return Chances(low, high, none, everywhere)
    applicants = np.maximum(per_slice(sampled.applicants), 1e-300)
    is_covered = per_slice(sampled.declines_with_chance) > (1 - MOST_WITHOUT_CHANCE) * per_slice(sampled.declines)
    measured = (per_slice(sampled.bad) / applicants).clip(0, 1)
    variance = np.maximum(*map(per_slice, sampled.variances)) / np.where(is_covered, applicants, 1) ** 2
    return Chances(
        np.where(is_covered, measured, low), np.where(is_covered, measured, high), variance * is_covered, ~is_covered
    )
