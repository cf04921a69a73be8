"""The approval rate of the period, against the baseline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from riskreport.blocks import Tile
from riskreport.metrics.rates import Estimate, ratio
from riskreport.months import Months, month_name
from riskreport.sections.core import Change, Check, Page, Status, Study, Topic, Verdict
from riskreport.sections.rates.months import MonthRow, month_row

APPROVAL_RATE = Check("approval_rate", Topic.APPROVAL, ("approval_change",))
APPROVAL_LIMIT = Check("approval_limit", Topic.APPROVAL, ("min_approval_rate",))
CHECKS = APPROVAL_RATE, APPROVAL_LIMIT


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


def analyse(study: Study) -> tuple[Approval, list[Verdict]]:
    totals = study.portfolio.totals
    cells = totals.during([study.period])
    now = month_row(study, study.period, cells)
    before = month_row(study, study.period - 1, totals.during([study.period - 1]))
    growth = None if now.booked_amount is None else ratio(now.booked_amount, before.booked_amount or 0)
    baseline = totals.during(study.portfolio.span.baseline).approval_rate if study.sees_declines else None
    change = Change.of(baseline, cells.approval_rate)
    verdict = _verdict(study, change)
    approval = Approval(
        applications=now.applications,
        approved=now.approved,
        declined=cells.total(cells.declined),
        booked=now.booked,
        rate=now.approval_rate,
        low=now.approval_low,
        high=now.approval_high,
        take_up_rate=ratio(now.booked, now.approved) if study.settings.applications.decision else None,
        by_amount=now.approval_by_amount,
        booked_amount=now.booked_amount,
        booked_amount_change=None if growth is None else growth - 1,
        baseline_rate=baseline.value if baseline else None,
        change=change.difference if change else None,
        amber_at=_amber_at(change, study.thresholds.approval_change.amber),
        status=verdict.status,
    )
    return approval, [
        verdict,
        *APPROVAL_LIMIT.against_limit(approval.rate, study.thresholds.min_approval_rate, is_floor=True),
    ]


def _amber_at(change: Change | None, level: float | None) -> float | None:
    if not (change and level):
        return None
    return min(max(change.before.value + math.copysign(level, change.difference), 0), 1)


def _verdict(study: Study, change: Change | None) -> Verdict:
    baseline = study.portfolio.span.baseline
    if not study.sees_declines:
        return APPROVAL_RATE.unassessed("no_declines")
    if reason := study.why_no_baseline(baseline):
        return APPROVAL_RATE.unassessed(reason)
    status = study.approval_status(change)
    if not change or status is Status.UNASSESSED:
        return APPROVAL_RATE.unassessed("too_few")
    direction = "rose" if change.difference > 0 else "fell"
    wording = direction if status.is_alert else "steady"
    return APPROVAL_RATE.verdict(
        status, wording, month=month_name(study.period), baseline=Months.of(baseline), **change.values
    )


def tiles(approval: Approval, months: list[MonthRow], page: Page) -> Iterator[Tile]:
    t = page.t
    dates = page.show(page.results.period, "month")
    if "applications" in page.results.incomplete:
        dates = t("tiles.incomplete", month=page.results.period)
    notes = [] if approval.change is None else [t("tiles.against_baseline", change=approval.change)]
    if approval.rate is None:
        notes.append(t("tiles.no_declines" if approval.applications else "tiles.no_applications"))
    else:
        notes.append(t("tiles.of_applications", approved=approval.approved, applications=approval.applications))
    yield Tile(
        t("tiles.approval"), page.show(approval.rate, "pct"), dates, notes, [row.approval_rate for row in months]
    )

    if approval.booked_amount is None:
        yield Tile(t("tiles.booked"), page.show(approval.booked, "int"), dates, trend=[row.booked for row in months])
        return
    notes = [t("tiles.in_loans", booked=approval.booked)]
    if approval.booked_amount_change is not None:
        notes.insert(0, t("tiles.amount_change", booked_amount_change=approval.booked_amount_change))
    amount = page.show(approval.booked_amount, "money")
    yield Tile(t("tiles.booked_amount"), amount, dates, notes, [row.booked_amount for row in months])
