"""The approval rate of the period, and each month's rates."""

import math
from dataclasses import dataclass

from riskreport.analysis.findings import Figure, Finding, Results, Status, limit_finding, unassessed
from riskreport.analysis.study import Change, Study
from riskreport.metrics.rates import Estimate, Rate, ratio, wilson
from riskreport.metrics.tally import Mask, Mass
from riskreport.months import month_name
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.states import State

AMOUNT_COVERAGE = 0.95


@dataclass(frozen=True)
class Approval:
    applications: float
    approved: float
    declined: float
    booked: float
    rate: float | None
    low: float | None
    high: float | None
    take_up_rate: float | None
    by_amount: Estimate
    booked_amount: float | None
    booked_amount_change: float | None  # against the month before, as a fraction
    baseline_rate: float | None
    change: float | None
    amber_at: float | None  # on the side that the rate has moved to
    status: Status


@dataclass(frozen=True)
class MonthRow:
    month: str
    applications: float
    approved: float
    approval_rate: float | None
    approval_low: float | None
    approval_high: float | None
    approval_by_amount: Estimate
    booked: float
    booked_amount: float | None
    mature: bool
    good: float
    bad: float
    unknown: float
    delinquency_rate: float | None
    delinquency_low: float | None
    delinquency_high: float | None
    delinquency_by_amount: Estimate


def amount_of(cells: Cells, chosen: Mask) -> Mass | None:
    """None where too many amounts are blank for their sum to mean anything."""
    if "amount" not in cells.columns or cells["with_amount"] @ chosen < AMOUNT_COVERAGE * cells.total(chosen):
        return None
    return Mass(cells["amount"][chosen], cells["amount_squares"][chosen], cells.mass.rows[chosen])


def rate_by_amount(cells: Cells, yes: Mask, no: Mask) -> Estimate:
    one, other = amount_of(cells, yes), amount_of(cells, no)
    return Estimate() if one is None or other is None else wilson(Rate.of(one, other))


def analyse(study: Study) -> Results:
    totals, span = study.portfolio.totals, study.portfolio.span
    yield Figure("months", [_month_row(study, month, cells) for month, cells in study.by_month.items()])

    cells = totals.during([study.period])
    now, before = (_month_row(study, month, totals.during([month])) for month in (study.period, study.period - 1))
    baseline = totals.during(span.baseline).approval_rate if study.sees_declines else None
    change = Change.of(baseline, cells.approval_rate)
    finding = _finding(study, change)
    growth = ratio(now.booked_amount, before.booked_amount or 0) if now.booked_amount is not None else None
    yield Figure(
        "approval",
        Approval(
            now.applications,
            now.approved,
            cells.total(cells.declined),
            now.booked,
            now.approval_rate,
            now.approval_low,
            now.approval_high,
            take_up_rate=ratio(now.booked, now.approved) if study.settings.applications.decision else None,
            by_amount=now.approval_by_amount,
            booked_amount=now.booked_amount,
            booked_amount_change=None if growth is None else growth - 1,
            baseline_rate=baseline.value if baseline else None,
            change=change.difference if change else None,
            amber_at=_amber_at(change, study.thresholds.approval_change.amber),
            status=finding.status,
        ),
    )
    yield finding
    if limit := limit_finding("approval_limit", now.approval_rate, study.thresholds.min_approval_rate, is_floor=True):
        yield limit


def _amber_at(change: Change | None, level: float | None) -> float | None:
    return min(max(change.before.value + math.copysign(level, change.difference), 0), 1) if change and level else None


def _finding(study: Study, change: Change | None) -> Finding:
    baseline = study.portfolio.span.baseline
    if reason := study.why_no_baseline(baseline) if study.sees_declines else "no_declines":
        return unassessed("approval_rate", reason)
    status = study.approval_status(change)
    if not change or status is Status.UNASSESSED:
        return unassessed("approval_rate", "too_few")
    wording = "steady" if status is Status.GREEN else "rose" if change.difference > 0 else "fell"
    return Finding("approval_rate", status, wording, change.values | {"month": study.period, "baseline": baseline})


def _month_row(study: Study, month: int, cells: Cells) -> MonthRow:
    approval = wilson(cells.approval_rate if study.sees_declines else None)
    delinquency, booked_amount = wilson(cells.delinquency_rate), amount_of(cells, cells.booked)
    return MonthRow(
        month_name(month),
        cells.total(),
        cells.total(~cells.declined),
        approval.value,
        approval.low,
        approval.high,
        rate_by_amount(cells, ~cells.declined, cells.declined) if study.sees_declines else Estimate(),
        cells.total(cells.booked),
        None if booked_amount is None else float(booked_amount),
        study.portfolio.calendar.is_mature(month),
        cells.total(cells.good),
        cells.total(cells.bad),
        cells.total(cells.are(State.UNKNOWN)),
        delinquency.value,
        delinquency.low,
        delinquency.high,
        rate_by_amount(cells, cells.bad, cells.good),
    )
