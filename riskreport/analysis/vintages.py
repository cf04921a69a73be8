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


def analyse(study: Study) -> Results:
    calendar, loans, outcome = study.portfolio.calendar, study.portfolio.vintages, study.settings.outcome
    if loans is None or not outcome or not calendar.tape_months:
        yield from (Figure("vintages", []), Figure("early_warning", []))
        return
    now, window = calendar.tape_months[-1], outcome.window_months or 0
    cohorts = {month: cells for month, cells in loans.split("month") if month >= calendar.first_covered}
    # The age that all of a month's loans have reached.
    ages = {month: now - month - calendar.lags.get(month, 0) for month in cohorts}
    has_arrears = outcome.bad_at_least is not None
    curves = [row for month, cells in cohorts.items() for row in _curve(month, cells, ages[month], has_arrears)]
    yield Figure("vintages", curves)

    baseline = [month for month in study.portfolio.span.baseline if month in cohorts]
    old_enough = [month for month in cohorts if ages[month] >= min(EARLY_AGE, window) and month not in baseline]
    young = [month for month in old_enough if not calendar.is_mature(month)] or old_enough[-1:]
    measures = MEASURES if has_arrears else MEASURES[1:]
    rows, tests = [], []
    for month in young:
        age = min(ages[month], window)
        earlier = [one for one in cohorts if one < month and ages[one] >= age]
        older = loans.during([one for one in baseline if one in earlier] or earlier)
        own = {measure: _ever(cohorts[month], measure, age) for measure in measures}
        changes = {measure: Change.of(_ever(older, measure, age), own[measure]) for measure in measures}
        levels, checks = study.thresholds.early_warning_ratio, len(measures) * len(young)
        statuses = {measure: study.rise_status(change, levels, checks) for measure, change in changes.items()}
        tests += [
            _Test(statuses[measure], change, measure, month, age) for measure, change in changes.items() if change
        ]
        late, bad, own_bad = changes.get("first_late"), changes["first_bad"], own["first_bad"]
        status = min(statuses.values(), key=lambda status: status.order)
        rows.append(
            YoungMonth(
                month_name(month),
                age,
                cohorts[month].total(),
                wilson(own.get("first_late")),
                late.before.value if late else None,
                late.difference if late else None,
                own_bad.value if own_bad else None,
                bad.before.value if bad else None,
                Status.UNASSESSED if status is Status.GREEN and (study.early_doubt or study.outcome_doubt) else status,
            )
        )
    yield Figure("early_warning", rows)
    finding = study.on_outcomes(_finding(tests, sum(row.status.is_alert for row in rows)))
    yield (
        unassessed(finding.check, study.early_doubt)
        if study.early_doubt and finding.status is Status.GREEN
        else finding
    )
    if study.early_doubt and study.young_unknowns and study.unknown_doubt != "unknown_outcomes":  # one cause, told once
        yield Finding(study.early_doubt, Status.AMBER, values=study.young_unknowns.values)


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
            month_name(month), age, loans, bad[age], bad[age] / loans, late[age] / loans if has_arrears else None
        )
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
