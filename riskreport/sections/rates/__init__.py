"""Applications and approvals: the period's, and each month's rates."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from riskreport.blocks import Band, Block, Chart, Column, Line, Pair, Table, Tile, columns_of, paragraph
from riskreport.counts.reasons import DeclineReasons
from riskreport.metrics.rates import Estimate
from riskreport.sections.core import Page, Section, Study, Verdict
from riskreport.sections.core.months import MonthRow, month_row
from riskreport.sections.rates import approval, bridge
from riskreport.sections.rates.approval import Approval
from riskreport.sections.rates.bridge import Reason


@dataclass(frozen=True)
class Rates:
    approval: Approval
    months: list[MonthRow]
    decline_reasons: list[Reason] = field(default_factory=list)


def analyse(study: Study) -> tuple[Rates, list[Verdict]]:
    approved, verdicts = approval.analyse(study)
    months = [month_row(study, month, cells) for month, cells in study.by_month.items()]
    return Rates(approved, months, bridge.decline_reasons(study, [study.period])), verdicts


def tiles(result: Rates, page: Page) -> Iterator[Tile]:
    return approval.tiles(result.approval, result.months, page)


def view(result: Rates, page: Page) -> Iterator[Block]:
    t = page.t
    now = result.approval
    period = page.results.period
    interval = {"rate": now.rate, "low": now.low, "high": now.high}
    yield paragraph(
        ""
        if now.rate is None
        else t("rates.approval", month=period, approved=now.approved, applications=now.applications, **interval),
        by_amount(now.by_amount, page),
        t("story.booked", month=period, booked=now.booked) if now.rate is None else "",
    )
    if len(result.months) > 1:
        yield Pair([_approval_chart(result, page)], [_volume_chart(result.months, page)])
    yield from bridge.view(now.bridge, result.decline_reasons, page)
    yield _months_table(result.months, page)
    if now.booked_amount is not None:
        column = columns_of(result.months)
        columns = [
            column("month", "month", lambda row: row.month),
            column("approval_by_amount", "pct", lambda row: row.approval_by_amount),
            column("delinquency_by_amount", "pct", lambda row: row.delinquency_by_amount),
        ]
        yield Table("months_by_amount", t("rates.amount_table"), columns, on_page=False)


def by_amount(rate: Estimate, page: Page) -> str:
    return "" if rate.value is None else page.t("rates.by_amount", value=rate.value, low=rate.low, high=rate.high)


def _volume_chart(months: list[MonthRow], page: Page) -> Chart:
    t = page.t
    applications = [(row.month, row.applications) for row in months if row.applications != row.booked]
    layers = (
        Line(applications, t("columns.applications"), "reference", dash="dashed", width=1),
        Line([(row.month, row.booked) for row in months], t("tiles.booked")),
    )
    title = t("rates.volume_chart", month=months[-1].month, booked=months[-1].booked)
    return Chart(title, "month", "int", layers, shows=["volume", "freshness:applications", "month_gaps"])


def _approval_chart(result: Rates, page: Page) -> Chart:
    t = page.t
    now = result.approval
    key = "rates.approval_chart"
    if now.status.is_alert:
        key = "rates.approval_lower" if (now.change or 0) < 0 else "rates.approval_higher"
    amounts = [(row.month, row.approval_by_amount.value) for row in result.months]
    layers = (
        page.baseline_zone(),
        Band([(row.month, row.approval_low, row.approval_high) for row in result.months], t("legend.interval")),
        Line(amounts, t("legend.by_amount"), "second", dash="dashed", width=1),
        Line([(row.month, row.approval_rate) for row in result.months], t("legend.by_count")),
        page.amber_level(now.amber_at),
    )
    return Chart(
        t(key, rate=now.rate, baseline_rate=now.baseline_rate),
        "month",
        "pct",
        layers,
        y_includes=[],
        shows=["approval_rate"],
    )


def _months_table(months: list[MonthRow], page: Page) -> Table:
    has_outcome = bool(page.basis.outcome)
    column = columns_of(months)
    columns = [
        column("month", "month", lambda row: row.month),
        column("applications", "int", lambda row: row.applications),
        column("approval_rate", "pct", lambda row: Estimate(row.approval_rate, row.approval_low, row.approval_high)),
        column("approval_by_amount", "pct", lambda row: row.approval_by_amount.value),
        column("booked_amount", "money", lambda row: row.booked_amount),
        column("good", "int", lambda row: row.good if row.mature else None),
        column("bad", "int", lambda row: row.bad if row.mature else None),
        column("unknown", "int", lambda row: row.unknown if row.mature and has_outcome else None),
        Column(
            "delinquency_rate",
            "pct",
            [Estimate(row.delinquency_rate, row.delinquency_low, row.delinquency_high) for row in months],
        ),
        column("delinquency_by_amount", "pct", lambda row: row.delinquency_by_amount.value),
    ]
    marks = ["held" if has_outcome and not row.mature else "" for row in months]
    latest = slice(-24, None)
    note = page.t("rates.held") if "held" in marks[latest] else ""
    return Table("months", page.t("rates.table"), columns, shown=latest, marks=marks, note=note, is_technical=True)


SECTION = Section(Rates, analyse, view, requests=[DeclineReasons()], checks=approval.CHECKS, tiles=tiles)
