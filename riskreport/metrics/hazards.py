"""Steps in a hazard, at equal age and equal score. docs/causes.md gives the method."""

import math
from collections.abc import Iterator, Sequence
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
OWN_SHARE = 0.4  # of a rise against the rest, in the log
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
    since = _median([since for one, since in candidates if one is kind], odds[of_kind[kind]])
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


def _median(months: Sequence[int], odds: Floats) -> int:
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


def against_the_rest(hazards: Hazards) -> Hazards:
    """With every effect taken in that a segment's values share."""
    factors = hazards.age, hazards.band, hazards.cohort, hazards.calendar, hazards.value
    return hazards.scaled(np.prod(effects(hazards, factors)[:-1], axis=0))


def value_steps(cells: Hazards, kinds: Sequence[Kind]) -> Iterator[Step]:
    """For each value that has enough events, its likeliest rise against the rest."""
    relative = against_the_rest(cells)
    alone = cells.scaled(np.prod(effects(cells, (cells.age, cells.band)), axis=0))
    tables = {kind: _ByMonth.of(relative, kind) for kind in kinds}
    own_tables = {kind: _ByMonth.of(alone, kind) for kind in kinds}
    for value in np.unique(cells.value).tolist():
        if found := [one for table in tables.values() if (one := table.likeliest(value))]:
            step = max(found, key=lambda one: one[0])[1]
            # It also gains on the rest when the rest gets better, so it must have risen itself.
            has_risen = own_tables[step.kind].own_ratio(value, step.since) > step.ratio**OWN_SHARE
            yield step if has_risen else replace(step, ratio=1.0, z=0.0)


def value_step_at(cells: Hazards, step: Step) -> Step:
    """The same step, measured in these cells."""
    assert step.value is not None
    found = _ByMonth.of(cells, step.kind).likeliest(step.value, step.since, last=step.since)
    return found[1] if found else step


@dataclass(frozen=True)
class _ByMonth:
    """Events and expected events, with a row for each value and a column for each month."""

    kind: Kind
    months: Integers
    events: Floats
    expected: Floats

    @classmethod
    def of(cls, cells: Hazards, kind: Kind) -> "_ByMonth":
        first = cells.months(kind).min()
        shape = int(cells.value.max()) + 1, int(cells.months(kind).max() - first) + 1
        cell = cells.value * shape[1] + cells.months(kind) - first
        sums = (sums_by(cell, one, math.prod(shape)).reshape(shape) for one in (cells.events, cells.exposure))
        return cls(kind, first + np.arange(shape[1]), *sums)

    def own_ratio(self, value: int, since: int) -> float:
        """From that month on, over before it. Infinite for a value with no event before."""
        after = self.months >= since
        events = self.events[value]
        expected = self.expected[value]
        if not (events @ ~after and expected @ after):
            return math.inf
        return float((events @ after) / (expected @ after) / ((events @ ~after) / (expected @ ~after)))

    def likeliest(self, value: int, first: int = 0, last: float = math.inf) -> tuple[float, Step] | None:
        """With the log of its weight of evidence."""
        events, expected = (_sides(table, value) for table in (self.events, self.expected))
        is_allowed = (self.months >= first) & (self.months <= last)
        start = int(np.argmax(self.expected[value] > 0))
        if start >= FEWEST_BEFORE and is_allowed[start] and self.kind is Kind.NEW_LOANS:
            return self._newcomer(value, start, events[:2, start], expected[:2, start])
        is_allowed &= (events.min(axis=0) >= FEWEST_EVENTS) & (np.arange(len(self.months)) >= FEWEST_BEFORE)
        if not is_allowed.any():
            return None
        events = events[:, is_allowed]
        expected = expected[:, is_allowed]
        own_after, rest_after, own_before, rest_before = events / expected
        ratio = own_after / rest_after / (own_before / rest_before)
        gain = _log_likelihood(events[:2], expected[:2]) + _log_likelihood(events[2:], expected[2:])
        gain = (gain - _log_likelihood(events[:2] + events[2:], expected[:2] + expected[2:])) * (ratio > 1)
        odds = np.exp(gain - gain.max())
        at = _median(range(len(odds)), odds)
        z = math.sqrt(2 * max(gain.max(), 0))
        step = Step(self.kind, int(self.months[is_allowed][at]), ratio[at], z, events[0, at], value)
        head_start = 0 if self.kind is Kind.NEW_LOANS else -2  # a segment's trouble is mostly in its new loans
        return gain.max() + math.log(odds.sum()) + head_start, step

    def _newcomer(self, value: int, start: int, events: Floats, expected: Floats) -> tuple[float, Step] | None:
        """A value with no past is set against the rest from its first month."""
        if events.min() < FEWEST_EVENTS:
            return None
        own, rest = events / expected
        gain = max(float(_log_likelihood(events, expected)), 0) * (own > rest)
        return gain, Step(self.kind, int(self.months[start]), own / rest, math.sqrt(2 * gain), events[0], value)


def _sides(table: Floats, value: int) -> Floats:
    """For each month: the value's sum from it on, the rest's, and the same two before it."""
    own = table[value]
    after = np.array([own, table.sum(axis=0) - own])[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.vstack([after, after[:, :1] - after])


def _log_likelihood(events: Floats, expected: Floats) -> Floats:
    """Of the first row having its own rate, against both rows sharing one."""
    shared = events.sum(axis=0) / expected.sum(axis=0)
    gain: Floats = (events * np.log(events / expected / shared)).sum(axis=0)
    return gain
