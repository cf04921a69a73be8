"""The search for where loans got worse, and since when: the strongest step, taken into the fit, and again."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from riskreport import limits
from riskreport.config.thresholds import Levels, Thresholds
from riskreport.counts.cells import Cells
from riskreport.counts.exposures import OLDEST, Exposures, SeasonedExposures
from riskreport.counts.portfolio import Portfolio
from riskreport.counts.segments import Overlaps, Segment, Segments
from riskreport.loans.histories import NEVER
from riskreport.metrics import hazards
from riskreport.metrics.hazards import Hazards, Kind, Step
from riskreport.metrics.rates import two_sided_p
from riskreport.metrics.tally import Floats, Integers
from riskreport.metrics.value_steps import against_the_rest, value_step_at, value_steps
from riskreport.sections.core.checks import Status, alert

COHORTS = 48
STARTS = 30  # months; an older step is taken into the fit, but is no longer told
MOST_VALUES = 50  # of a segment; the smaller ones are part of the rest
UNNAMED = limits.CATEGORIES + 1
MOST_STEPS = 5
# How many independent tests each search is worth, from simulated healthy lenders.
PORTFOLIO_TESTS = 50
FRESH_TESTS = 6  # for the whole book's latest months, which are few and cannot wait
TESTS_A_VALUE = 45


@dataclass(frozen=True)
class Found:
    step: Step
    status: Status
    column: str | None = None
    value: str | None = None
    months: Mapping[int, float] = field(default_factory=dict)  # the ratio in each
    share: float = 1  # of the loans at risk since then
    again: int | None = None  # the month of a later step in the same value


@dataclass(frozen=True)
class Search:
    causes: list[Found] = field(default_factory=list)  # the alerts, strongest first
    portfolio: Found | None = None  # the likeliest step in all loans that is left; None with too few events
    values: dict[tuple[str, str], Status] = field(default_factory=dict)  # of those that were tested and are no alert
    seasoned: Found | None = None  # among the loans that are past their window
    has_scores: bool = False
    months: Sequence[int] = ()  # of the tape, that were searched


@dataclass(frozen=True)
class Searcher:
    portfolio: Portfolio
    levels: Levels
    thresholds: Thresholds
    months: Sequence[int]  # of the tape, that can be relied on

    @property
    def kinds(self) -> list[Kind]:
        return list(Kind) if self.portfolio.book else [Kind.NEW_LOANS]

    def search(self, window: int) -> Search:
        counted = self.portfolio.counts[Exposures()]
        segments = self.portfolio.counts[Segments()]
        everyone = [self._hazards(cells) for cells in counted]
        if not everyone or everyone[0].events.sum() < 2 * hazards.FEWEST_EVENTS:
            return Search()
        causes, values, rest = self._in_segments(segments, everyone)

        cells = hazards.at_equal_score(rest)
        left = None
        for _ in range(MOST_STEPS):
            step = hazards.portfolio_step(cells, self.kinds)
            left = Found(step, self._status(step, self._tests(step))) if step else None
            if not left or not left.status.is_alert:
                break
            is_told = any(one.column is None and one.step.kind is left.step.kind for one in causes)
            if self._is_news(left.step) and not is_told:
                causes.append(replace(left, months=hazards.ratio_by_month(cells, left.step)))
            cells = _with(cells, left.step)
        if left and not self._is_news(left.step):
            left = replace(left, status=Status.GREEN)
        causes.sort(key=lambda one: (one.status.order, -one.step.z))
        return Search(
            causes,
            left,
            values,
            self._seasoned(window, causes),
            has_scores="band" in counted[0].columns,
            months=self.months,
        )

    def _is_news(self, step: Step) -> bool:
        latest = self.months[-1] if self.portfolio.book else self.portfolio.span.judged[-1]
        return step.since > latest - STARTS

    def _tests(self, step: Step) -> int:
        is_fresh = step.kind is Kind.WHOLE_BOOK and step.since > self.months[-1] - hazards.LATEST_MONTHS
        return FRESH_TESTS if is_fresh else PORTFOLIO_TESTS

    def _status(self, step: Step, tests: int) -> Status:
        by_chance = two_sided_p(step.z) * tests
        # Among many starts, the likeliest often looks material.
        return (
            Status.GREEN if by_chance > 2 else alert(step.ratio, self.levels, by_chance, self.thresholds.significance)
        )

    def _in_segments(
        self, segments: Sequence[Segment], everyone: list[Hazards]
    ) -> tuple[list[Found], dict[tuple[str, str], Status], Hazards]:
        """The causes, the other values' statuses, and the hazards that are left for the portfolio to explain."""
        steps = [list(self._named_steps(segment, cells)) for segment, cells in zip(segments, everyone, strict=False)]
        tests = TESTS_A_VALUE * sum(map(len, steps))
        causes: list[tuple[int, Found]] = []
        statuses: dict[tuple[str, str], Status] = {}
        rest = everyone[0]
        for index in sorted(range(len(steps)), key=lambda at: -max((step.z for step in steps[at]), default=0)):
            segment = segments[index]
            found, left, explained = self._in_segment(segment, everyone[index], steps[index], tests)
            statuses |= {
                (segment.name, _name(segment, step)): self._status(step, tests) for step in filter(self._is_news, left)
            }
            own = [one for one in found if self._status(self._beyond(causes, index, one.step), tests).is_alert]
            statuses |= {(segment.name, str(one.value)): Status.UNASSESSED for one in found}
            causes += [(index, one) for one in own]
            if own or not found:  # an echo was taken in with its source
                rest = _carried_over(everyone[index], explained, rest)
        return [one for _, one in causes], {key: one for key, one in statuses.items() if not one.is_alert}, rest

    def _beyond(self, stronger: Sequence[tuple[int, Found]], index: int, step: Step) -> Step:
        """Without what it owes to sharing loans with causes in other columns, as a region does with its broker."""
        loans = self.portfolio.counts[Overlaps()]
        if loans is None:
            return step
        times = np.ones(len(loans))
        for other, cause in stronger:
            times[loans[str(other)] == cause.step.value] *= cause.step.ratio
        is_own = loans[str(index)] == step.value
        if is_own.all() or not is_own.any():
            return step
        own, rest = (np.average(times[side], weights=loans.mass.total[side] + 1e-9) for side in (is_own, ~is_own))
        ratio = step.ratio / max(own / rest, 1)
        return replace(step, ratio=ratio, z=step.z * max(math.log(ratio), 0) / math.log(step.ratio))

    def _in_segment(
        self, segment: Segment, cells: Hazards, steps: list[Step], tests: int
    ) -> tuple[list[Found], list[Step], Hazards]:
        earliest: dict[int | None, Step] = {}  # a value that got worse twice is told once, from its start
        original = cells
        starts: list[Step] = []
        for _ in range(MOST_STEPS):
            alerts = [step for step in steps if self._status(step, tests).is_alert]
            if not alerts:
                break
            step = max(alerts, key=lambda one: one.z)
            if self._is_news(step):
                starts.append(step)
                known = earliest.setdefault(step.value, step)
                if step.kind is known.kind and step.since < known.since:
                    earliest[step.value] = value_step_at(against_the_rest(original), step)
            cells = _with(cells, step)
            steps = list(self._named_steps(segment, cells))
        found = [
            Found(
                step,
                self._status(step, tests),
                segment.name,
                _name(segment, step),
                hazards.ratio_by_month(original, step),
                share=_share(original, step),
                again=max((one.since for one in starts if _is_later(one, step)), default=None),
            )
            for step in earliest.values()
        ]
        return [one for one in found if one.status.is_alert], steps, cells

    def _named_steps(self, segment: Segment, cells: Hazards) -> Iterator[Step]:
        for step in value_steps(cells, self.kinds):
            if step.value is None or step.value == UNNAMED or segment.values[step.value] is None:
                continue
            applications = segment.cells
            since = step.since if step.kind is Kind.NEW_LOANS else 0
            is_covered = (applications["value"] == step.value) & (applications["month"] >= since)
            if applications.mass[is_covered].size >= self.thresholds.min_segment:
                yield step

    def _seasoned(self, window: int, causes: Sequence[Found]) -> Found | None:
        counted = self.portfolio.counts[SeasonedExposures()]
        if counted is None or any(one.step.kind is Kind.WHOLE_BOOK for one in causes):
            return None
        cells = self._on_tape(counted)
        known_from = min((one.step.since for one in causes), default=math.inf)
        is_recent = cells.calendar > max(self.months, default=0) - COHORTS
        cells = cells[(cells.age > window) & (cells.cohort < known_from) & is_recent]
        if cells.events.sum() < 2 * hazards.FEWEST_EVENTS:
            return None
        by_quarter = replace(cells, age=cells.age // 3, cohort=cells.cohort // 12)
        step = hazards.portfolio_step(hazards.at_equal_score(by_quarter), [Kind.WHOLE_BOOK], self.months[-1] - 11)
        return Found(step, self._status(step, PORTFOLIO_TESTS)) if step else None

    def _hazards(self, cells: Cells) -> Hazards:
        if self.portfolio.book:
            return self._on_tape(cells.during(self.portfolio.span.months[-COHORTS:]))
        mature = [month for month in self.portfolio.span.months if self.portfolio.calendar.is_mature(month)]
        loans = cells.during(mature[-COHORTS:])
        loans = loans.take(loans.good | loans.bad)
        month = loans["month"].astype(np.int64)
        certainty = _certainty(loans)
        band, value = _band_and_value(loans)
        return Hazards(month, month, np.zeros_like(month), band, value, certainty * loans.bad, certainty)

    def _on_tape(self, cells: Cells) -> Hazards:
        """A cell for each age at which some of the loans were still at risk."""
        is_late = cells["first_late"] < NEVER
        last_age = np.where(is_late, cells["first_late"], cells["followed"]).astype(np.int64)
        keys = [cells["month"].astype(np.int64), np.clip(cells["lag"], 0, OLDEST).astype(np.int64)]
        keys += _band_and_value(cells)
        shape = [int(key.max(initial=0)) + 1 for key in keys]
        groups, group = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)
        ages = int(last_age.max(initial=0)) + 1
        certainty = _certainty(cells)
        ending, events = (
            hazards.sums_by(group * ages + last_age, one, len(groups) * ages).reshape(-1, ages)
            for one in (certainty, certainty * is_late)
        )
        at_risk = ending[:, ::-1].cumsum(axis=1)[:, ::-1]
        row, age = np.nonzero(at_risk)
        cohort, lag, band, value = (key[row] for key in np.unravel_index(groups, shape))
        found = Hazards(cohort, cohort + lag + age, age, band, value, events[row, age], at_risk[row, age])
        return found[np.isin(found.calendar, self.months) & (age > 0)]


def reliable_months(tape_months: Sequence[int], short: Sequence[int]) -> list[int]:
    """A month after a gap shows the events of the gap too, and the first shows all those before it."""
    whole = [month for month in tape_months if month not in short]
    unbroken = [month for month in whole if month - 1 in whole]
    return unbroken if len(unbroken) >= len(whole) / 2 else whole[1:]


def _share(cells: Hazards, step: Step) -> float:
    return float(cells.exposure @ step.covers(cells) / (cells.exposure @ replace(step, value=None).covers(cells)))


def _is_later(step: Step, first: Step) -> bool:
    return (step.value, step.kind) == (first.value, first.kind) and step.since > first.since + 2


def _name(segment: Segment, step: Step) -> str:
    return str(segment.values[step.value or 0])


def _with(cells: Hazards, step: Step) -> Hazards:
    return cells.scaled(np.where(step.covers(cells), step.ratio, 1))


def _carried_over(before: Hazards, after: Hazards, other: Hazards) -> Hazards:
    """What was taken into one segment's cells, averaged over each month and age, in another segment's."""
    first = min(before.cohort.min(), other.cohort.min())
    cell, others = ((one.cohort - first) * (OLDEST + 1) + one.age for one in (before, other))
    size = max(cell.max(), others.max()) + 1
    was, now = (np.bincount(cell, one.exposure, size) + 1e-9 for one in (before, after))
    return other.scaled((now / was)[others])


def _certainty(cells: Cells) -> Floats:
    """Sampling weights, scaled so that the counts are as certain as the sample is."""
    return cells.mass.total * (cells.mass.effective_size / float(cells.mass) if len(cells) else 1)


def _band_and_value(cells: Cells) -> list[Integers]:
    band, value = (cells.columns.get(name, np.zeros(len(cells))).astype(np.int64) for name in ("band", "value"))
    sizes = np.bincount(value, cells.mass.rows)
    if len(sizes) > MOST_VALUES:
        is_large = np.isin(value, np.argsort(-sizes, kind="stable")[:MOST_VALUES])
        value = np.where(is_large, value, UNNAMED)
    return [band, value]
