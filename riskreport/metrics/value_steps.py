"""Steps in the hazard of one value of a segment, against the rest. docs/causes.md gives the method."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskreport.metrics.hazards import FEWEST_BEFORE, FEWEST_EVENTS, Hazards, Kind, Step, effects, median_of, sums_by
from riskreport.metrics.tally import Floats, Integers

OWN_SHARE = 0.4  # of a rise against the rest, in the log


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
        at = median_of(range(len(odds)), odds)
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
