"""Each month's loans by their age, and the early warning: young months against older ones at the same age."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.histories import Histories
from riskreport.metrics.hazards import Kind
from riskreport.metrics.rates import Estimate, Rate, wilson
from riskreport.months import month_name
from riskreport.sections.core import Change, Check, Status, Study, Topic, Verdict

EARLY_AGE = 3  # months on book
MEASURES = ("first_late", "first_bad")
MONTH_STRICTNESS = 5  # the search has had its chance
MONTH_SWING = 0.15  # in the log of the rate
EARLY_WARNING = Check("early_warning", Topic.EARLY_WARNING, ("early_warning_ratio",))
LOST_LOANS = Check("lost_loans", Topic.EARLY_WARNING, ("unknown_share",))


@dataclass(frozen=True)
class VintageRow:
    cohort: str
    months_on_book: int
    loans: float
    bad: float
    rate: float
    late_rate: float | None  # ever 30 days past due, or bad; labels alone do not show it


@dataclass(frozen=True)
class YoungMonth:
    cohort: str
    months_on_book: int
    loans: float
    late_rate: Estimate
    older_late_rate: float | None
    change: float | None
    bad_rate: float | None
    older_bad_rate: float | None
    status: Status


@dataclass(frozen=True)
class _Test:
    status: Status
    change: Change
    measure: str
    month: int
    age: int


@dataclass(frozen=True)
class Vintages:
    vintages: list[VintageRow]
    early_warning: list[YoungMonth]


def analyse(study: Study) -> tuple[Vintages, list[Verdict]]:
    calendar = study.portfolio.calendar
    loans = study.counts(Histories())
    outcome = study.settings.outcome
    if loans is None or not outcome:
        return Vintages([], []), []
    window = outcome.window_months or 0
    has_arrears = outcome.bad_at_least is not None
    cohorts = {month: cells for month, cells in loans.split("month") if month >= calendar.first_covered}
    # The age that all of a month's loans have reached.
    ages = {month: calendar.tape_months[-1] - month - calendar.lags.get(month, 0) for month in cohorts}
    curves = [row for month, cells in cohorts.items() for row in _curve(month, cells, ages[month], has_arrears)]

    baseline = [month for month in study.portfolio.span.baseline if month in cohorts]
    old_enough = [month for month in cohorts if ages[month] >= min(EARLY_AGE, window) and month not in baseline]
    young = [month for month in old_enough if not calendar.is_mature(month)] or old_enough[-1:]
    measures = MEASURES if has_arrears else MEASURES[1:]
    rows = []
    tests: list[_Test] = []
    for month in young:
        age = min(ages[month], window)
        earlier = [one for one in cohorts if one < month and ages[one] >= age]
        older = loans.during([one for one in baseline if one in earlier] or earlier)
        own = {}
        for measure in measures:
            if change := Change.of(_ever(older, measure, age), _ever(cohorts[month], measure, age)):
                status = _status(study, month, change, len(measures) * len(young))
                own[measure] = _Test(status, change, measure, month=month, age=age)
        tests += own.values()
        rows.append(_young_month(study, month, age, cohorts[month], own, has_arrears))
    return Vintages(curves, rows), [*_warnings(study, tests), *_lost_loans(study)]


def _is_explained(study: Study, month: int) -> bool:
    return any(one.step.kind is Kind.WHOLE_BOOK or month >= one.step.since for one in study.search.causes)


def _status(study: Study, month: int, change: Change, checks: int) -> Status:
    """Without a cause that covers it, one month must stand out from the ordinary swing between months."""
    levels = study.thresholds.early_warning_ratio
    status = study.rise_status(change, levels, checks)
    if status.is_alert and not _is_explained(study, month):
        return study.alert(change.times, levels, change.p_beyond(MONTH_SWING), MONTH_STRICTNESS * checks)
    return status


def _young_month(
    study: Study, month: int, age: int, cells: Cells, tests: dict[str, _Test], has_arrears: bool
) -> YoungMonth:
    late = tests.get("first_late")
    bad = tests.get("first_bad")
    bad_rate = _ever(cells, "first_bad", age)
    status = min((test.status for test in tests.values()), key=lambda status: status.order, default=Status.UNASSESSED)
    if late and late.status is Status.UNASSESSED and not status.is_alert:
        status = Status.UNASSESSED
    is_in_doubt = status is Status.GREEN and (study.early_doubt or study.outcome_doubt)
    return YoungMonth(
        cohort=month_name(month),
        months_on_book=age,
        loans=cells.total(),
        late_rate=wilson(_ever(cells, "first_late", age) if has_arrears else None),
        older_late_rate=late.change.before.value if late else None,
        change=late.change.difference if late else None,
        bad_rate=bad_rate.value if bad_rate else None,
        older_bad_rate=bad.change.before.value if bad else None,
        status=Status.UNASSESSED if is_in_doubt else status,
    )


def _ever(cells: Cells, measure: str, age: int) -> Rate | None:
    return cells.rate(cells[measure] <= age, cells[measure] > age)


def _curve(month: int, cells: Cells, oldest: int, has_arrears: bool) -> list[VintageRow]:
    if oldest < 0:
        return []
    late, bad = (
        np.cumsum(cells.mass.by(np.minimum(cells[one], oldest + 1), oldest + 2).total).tolist() for one in MEASURES
    )
    loans = cells.total()
    return [
        VintageRow(
            cohort=month_name(month),
            months_on_book=age,
            loans=loans,
            bad=bad[age],
            rate=bad[age] / loans,
            late_rate=late[age] / loans if has_arrears else None,
        )
        for age in range(oldest + 1)
    ]


def _warnings(study: Study, tests: list[_Test]) -> list[Verdict]:
    """A step in all loans; or else a single bad month. A step in one segment is that segment's finding."""
    search = study.search
    if steps := [one for one in search.causes if not one.column]:
        return [study.of_cause(EARLY_WARNING, one, one.step.kind.value if at else "") for at, one in enumerate(steps)]
    if alerts := [test for test in tests if test.status.is_alert and not _is_explained(study, test.month)]:
        worst = min(alerts, key=lambda test: (test.status.order, test.change.p))
        where = {"month": month_name(worst.month), "age": worst.age, "measure": worst.measure}
        flagged = len({test.month for test in alerts})
        return [
            EARLY_WARNING.verdict(worst.status, "worse", subject="", flagged=flagged, **where, **worst.change.values)
        ]
    if search.portfolio and search.portfolio.status is Status.UNASSESSED:
        step = search.portfolio.step
        return [EARLY_WARNING.verdict(Status.UNASSESSED, "unsure", since=month_name(step.since), ratio=step.ratio)]
    if all(test.status is Status.UNASSESSED for test in tests):
        return [EARLY_WARNING.unassessed("too_few")]
    verdict = EARLY_WARNING.verdict(Status.GREEN, "elsewhere" if search.causes else "steady")
    return [verdict.not_green_under(study.search_doubt)]


def _lost_loans(study: Study) -> Iterator[Verdict]:
    if study.young_unknowns and study.unknown_doubt != "unknown_outcomes" and not study.has_short_tape:  # told once
        yield LOST_LOANS.flag(study.early_doubt, **study.young_unknowns.values)
