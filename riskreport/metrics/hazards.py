"""Steps in a hazard, at equal age and equal score. docs/causes.md gives the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from riskreport.metrics.tally import Floats, Integers, Mask

# The ordinary swing of a log hazard, and its correlation between neighbouring months.
ECONOMY = 0.12, 0.8  # from one calendar month to another
COHORTS = 0.08, 0.3  # from one month's loans to another's
OUTCOMES = 0.1, 0.5  # both together, in outcomes that have no age
FEWEST_EVENTS = 5
FEWEST_BEFORE = 2  # months
LATEST_MONTHS = 3
ROUNDS = 6


class Kind(StrEnum):
    NEW_LOANS = "new_loans"  # applied for from some month on
    WHOLE_BOOK = "whole_book"  # every loan, from some calendar month on


@dataclass(frozen=True)
class Hazards:
    """One entry a cell. `exposure` starts as loan-months at risk, and takes in each effect that is fitted."""

    cohort: Integers
    calendar: Integers
    age: Integers
    band: Integers
    value: Integers
    events: Floats
    exposure: Floats

    def __getitem__(self, chosen: Mask) -> "Hazards":
        return Hazards(**{name: column[chosen] for name, column in vars(self).items()})

    def months(self, kind: Kind) -> Integers:
        return self.cohort if kind is Kind.NEW_LOANS else self.calendar

    def scaled(self, times: Floats) -> "Hazards":
        return replace(self, exposure=self.exposure * times)


@dataclass(frozen=True)
class Step:
    kind: Kind
    since: int
    ratio: float
    z: float
    events: float  # from `since` on
    value: int | None = None  # of a segment; None for all loans

    def covers(self, hazards: Hazards) -> Mask:
        inside: Mask = hazards.months(self.kind) >= self.since
        return inside if self.value is None else inside & (hazards.value == self.value)


def sums_by(group: Integers, values: Floats, groups: int = 0) -> Floats:
    return np.asarray(np.bincount(group, values, groups), np.float64)


def effects(hazards: Hazards, factors: Sequence[Integers]) -> list[Floats]:
    """Each cell's multiplier for each factor, by iterative proportional fitting."""
    levels = [factor - factor.min() for factor in factors]
    seen = [np.bincount(level, hazards.events) + 1e-3 for level in levels]  # so that no effect is 0
    found = [np.ones(len(total)) for total in seen]
    expected = hazards.exposure
    for _ in range(ROUNDS):
        for level, total, effect in zip(levels, seen, found, strict=True):
            change = total / (np.bincount(level, expected) + 1e-3)
            effect *= change
            expected = expected * change[level]
    return [effect[level] for effect, level in zip(found, levels, strict=True)]


def at_equal_score(hazards: Hazards) -> Hazards:
    """With the score's effect taken in, and the bands and values summed away."""
    by_score = effects(hazards, (hazards.band, hazards.age, hazards.cohort, hazards.calendar))[0]
    keys = hazards.cohort, hazards.calendar, hazards.age
    shape = [int(key.max()) + 1 for key in keys]
    distinct, cell = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)
    cohort, calendar, age = np.unravel_index(distinct, shape)
    return Hazards(
        cohort=cohort,
        calendar=calendar,
        age=age,
        band=np.zeros_like(age),
        value=np.zeros_like(age),
        events=sums_by(cell, hazards.events),
        exposure=sums_by(cell, hazards.exposure * by_score),
    )


def portfolio_step(cells: Hazards, kinds: Sequence[Kind], first: int = 0) -> Step | None:
    """The likeliest rise in all loans from the month `first` on, in cells that are `at_equal_score`."""
    candidates = [
        (kind, since)
        for kind in kinds
        for since in np.unique(cells.months(kind))[FEWEST_BEFORE:].tolist()
        if since >= first and _has_events_on_both_sides(cells.events, cells.months(kind) >= since)
    ]
    if not candidates:
        return None
    model = _Model.of(cells)
    z = model.scores(np.array([cells.months(kind) >= since for kind, since in candidates], float).T)
    odds = np.exp((np.maximum(z, 0) ** 2 - max(z.max(), 0) ** 2) / 2)
    of_kind = {kind: np.array([one is kind for one, _ in candidates]) for kind in kinds}
    kind = max(kinds, key=lambda one: odds[of_kind[one]].sum())
    since = median_of([since for one, since in candidates if one is kind], odds[of_kind[kind]])
    inside = cells.months(kind) >= since
    log_ratio, error, usual = model.step(inside)
    ratio = math.exp(log_ratio)
    events = cells.events[inside].sum()
    latest = cells.calendar > cells.calendar.max() - LATEST_MONTHS
    if kind is Kind.WHOLE_BOOK and _is_over(cells.events @ (inside & latest), usual @ (inside & latest), ratio):
        return Step(kind, since, ratio=1.0, z=0.0, events=events)
    return Step(kind, since, ratio, log_ratio / error, events)


def _is_over(events: float, usual: float, ratio: float) -> bool:
    """The latest months are far likelier at the old level than at the raised one."""
    return ratio > 1 and usual * (ratio - 1) - events * math.log(ratio) > 3


def _has_events_on_both_sides(events: Floats, inside: Mask) -> bool:
    return bool(min(events @ inside, events @ ~inside) >= FEWEST_EVENTS)


def median_of(months: Sequence[int], odds: Floats) -> int:
    return months[int(np.searchsorted(np.cumsum(odds), odds.sum() / 2))]


@dataclass(frozen=True)
class _Model:
    """Poisson events, with a free effect for each age, and random ones for cohorts and calendar months."""

    events: Floats
    exposure: Floats
    design: Floats
    penalty: Floats
    ages: int

    @classmethod
    def of(cls, cells: Hazards) -> "_Model":
        swings = [(cells.cohort, COHORTS), (cells.calendar, ECONOMY)] if cells.age.any() else [(cells.cohort, OUTCOMES)]
        ages = np.unique(cells.age)
        keys = [cells.age, *(key for key, _ in swings)]
        design = np.hstack([key[:, None] == np.unique(key) for key in keys]).astype(float)
        penalty = np.eye(design.shape[1]) * 0.1  # so that an age with no event has an effect too
        start = len(ages)
        for key, (swing, memory) in swings:
            levels = np.unique(key)
            block = slice(start, start + len(levels))
            penalty[block, block] = np.linalg.inv(swing**2 * memory ** np.abs(levels[:, None] - levels))
            start = block.stop
        return cls(cells.events, cells.exposure * effects(cells, [cells.age])[0], design, penalty, len(ages))

    def _fit(self, design: Floats, penalty: Floats) -> tuple[Floats, Floats]:
        """The effects' logs and their information, by Newton's method."""
        logs = np.zeros(len(penalty))
        for _ in range(5 * ROUNDS):
            expected = self.exposure * np.exp(design @ logs)
            information = (design.T * expected) @ design + penalty
            change = np.linalg.solve(information, design.T @ (self.events - expected) - penalty @ logs)
            logs += change / max(1, np.abs(change).max())
            if np.abs(change).max() < 1e-5:
                break
        return logs, information

    def scores(self, steps: Floats) -> Floats:
        """The score test's z for each column of `steps`."""
        logs, information = self._fit(self.design, self.penalty)
        expected = self.exposure * np.exp(self.design @ logs)
        shared = (self.design.T * expected) @ steps
        variance = expected @ steps - (shared * np.linalg.solve(information, shared)).sum(axis=0)
        z: Floats = (self.events - expected) @ steps / np.sqrt(np.maximum(variance, 1e-9))
        return z

    def step(self, inside: Mask) -> tuple[float, float, Floats]:
        """The log of its ratio, the standard error, and each cell's events with no step and no swing."""
        penalty = np.pad(self.penalty, (0, 1))
        penalty[-1, -1] = 0.01
        logs, information = self._fit(np.c_[self.design, inside], penalty)
        usual = self.exposure * np.exp(self.design[:, : self.ages] @ logs[: self.ages])
        return logs[-1], math.sqrt(np.linalg.inv(information)[-1, -1]), usual


def ratio_by_month(cells: Hazards, step: Step) -> dict[int, float]:
    """Events over those expected had there been no step, in the months that expect a few."""
    inside = step.covers(cells)
    factors = [inside.astype(np.int64), cells.age, cells.band, cells.value]
    expected = cells.exposure * np.prod(effects(cells, factors)[1:3], axis=0)
    months, month = np.unique(cells.months(step.kind), return_inverse=True)
    is_own = np.ones_like(inside) if step.value is None else cells.value == step.value
    if step.value is not None:  # at the rest's level in each month
        seen, usual = (sums_by(month, one * ~is_own) for one in (cells.events, expected))
        expected = expected * (seen / np.maximum(usual, 1e-9))[month]
    before = is_own & ~inside
    if cells.events @ before and expected @ before:
        expected = expected * (cells.events @ before) / (expected @ before)
    seen, usual = (sums_by(month, one * is_own) for one in (cells.events, expected))
    return {int(months[at]): float(seen[at] / usual[at]) for at in np.flatnonzero(usual >= FEWEST_EVENTS)}
