"""Each month's loans by their age, and the early warning: young months against older ones at the same age."""

from dataclasses import dataclass

import numpy as np

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Change, Study
from riskreport.metrics.rates import Estimate, Rate, wilson
from riskreport.months import month_name
from riskreport.portfolio.cells import Cells

EARLY_AGE = 3  # months on book
MEASURES = ("first_late", "first_bad")


@dataclass(frozen=True)
class VintageRow:
    cohort: str
    months_on_book: int
    loans: float
    bad: float
    rate: float
    late_rate: float  # ever 30 days past due, or bad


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


def analyse(study: Study) -> Results:
    calendar, loans, outcome = study.portfolio.calendar, study.portfolio.vintages, study.settings.outcome
    if loans is None or not outcome or not calendar.tape_months:
        yield from (Figure("vintages", []), Figure("early_warning", []))
        return
    now, window = calendar.tape_months[-1], outcome.window_months or 0
    cohorts = {month: cells for month, cells in loans.split("month") if month >= calendar.first_covered}
    yield Figure("vintages", [row for month, cells in cohorts.items() for row in _curve(month, cells, now - month)])

    baseline = [month for month in study.portfolio.span.baseline if month in cohorts]
    old_enough = [month for month in cohorts if now - month >= min(EARLY_AGE, window) and month not in baseline]
    young = [month for month in old_enough if not calendar.is_mature(month)] or old_enough[-1:]
    rows, tests = [], []
    for month in young:
        age = min(now - month, window)
        older = loans.during([one for one in baseline if one < month] or [one for one in cohorts if one < month])
        changes = [Change.of(_ever(older, measure, age), _ever(cohorts[month], measure, age)) for measure in MEASURES]
        statuses = [study.rise_status(one, study.thresholds.early_warning_ratio, 2 * len(young)) for one in changes]
        tests += [
            _Test(status, change, measure, month, age)
            for status, change, measure in zip(statuses, changes, MEASURES, strict=True)
            if change
        ]
        late, bad = changes
        own_bad = _ever(cohorts[month], "first_bad", age)
        rows.append(
            YoungMonth(
                month_name(month),
                age,
                cohorts[month].total(),
                wilson(_ever(cohorts[month], "first_late", age)),
                late.before.value if late else None,
                late.difference if late else None,
                own_bad.value if own_bad else None,
                bad.before.value if bad else None,
                min(statuses, key=lambda status: status.order),
            )
        )
    yield Figure("early_warning", rows)
    yield study.on_outcomes(_finding(tests, sum(row.status.is_alert for row in rows)))


def _ever(cells: Cells, measure: str, age: int) -> Rate | None:
    return cells.rate(cells[measure] <= age, cells[measure] > age)


def _curve(month: int, cells: Cells, oldest: int) -> list[VintageRow]:
    if oldest < 0:
        return []
    late, bad = (
        np.cumsum(cells.mass.by(np.minimum(cells[one], oldest + 1), oldest + 2).total).tolist() for one in MEASURES
    )
    loans = cells.total()
    return [
        VintageRow(month_name(month), age, loans, bad[age], bad[age] / loans, late[age] / loans)
        for age in range(oldest + 1)
    ]


def _finding(tests: list[_Test], flagged: int) -> Finding:
    assessed = [test for test in tests if test.status is not Status.UNASSESSED]
    if not assessed:
        return unassessed("early_warning", "too_few")
    worst = min(assessed, key=lambda test: (test.status.order, test.change.p))
    values = worst.change.values | {
        "month": worst.month,
        "age": worst.age,
        "measure": worst.measure,
        "flagged": flagged,
    }
    return Finding("early_warning", worst.status, "worse" if worst.status.is_alert else "steady", values)
