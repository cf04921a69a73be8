"""Approval and delinquency: the period's approval rate, the judged months' bad rate, and each month's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from riskreport.blocks import Band, Block, Chart, Column, Layer, Line, Pair, Table, Tile, Zone, columns_of, paragraph
from riskreport.counts.reasons import DeclineReasons
from riskreport.metrics.rates import Estimate
from riskreport.months import Months
from riskreport.sections.core import Page, Section, Study, Verdict
from riskreport.sections.rates import approval, bridge, delinquency
from riskreport.sections.rates.approval import Approval
from riskreport.sections.rates.bridge import Reason
from riskreport.sections.rates.delinquency import Delinquency
from riskreport.sections.rates.months import MonthRow, month_row


@dataclass(frozen=True)
class Rates:
    approval: Approval
    delinquency: Delinquency
    months: list[MonthRow]
    decline_reasons: list[Reason] = field(default_factory=list)


def analyse(study: Study) -> tuple[Rates, list[Verdict]]:
    approved, on_approval = approval.analyse(study)
    went_bad, on_delinquency = delinquency.analyse(study)
    months = [month_row(study, month, cells) for month, cells in study.by_month.items()]
    return Rates(
        approved, went_bad, months, bridge.decline_reasons(study, [study.period])
    ), on_approval + on_delinquency


def tiles(result: Rates, page: Page) -> Iterator[Tile]:
    yield from approval.tiles(result.approval, result.months, page)
    if page.basis.outcome:
        yield delinquency.tile(result.delinquency, result.months, page)


def view(result: Rates, page: Page) -> Iterator[Block]:
    yield paragraph(*_sentences(result, page))
    if len(result.months) > 1:
        yield Pair([_approval_chart(result, page)], [_delinquency_chart(result, page)])
    yield from bridge.view(result.approval.bridge, result.decline_reasons, page)
    yield _months_table(result.months, page)
    if result.approval.booked_amount is not None:
        column = columns_of(result.months)
        columns = [
            column("month", "month", lambda row: row.month),
            column("approval_by_amount", "pct", lambda row: row.approval_by_amount),
            column("delinquency_by_amount", "pct", lambda row: row.delinquency_by_amount),
        ]
        yield Table("months_by_amount", page.t("rates.amount_table"), columns, on_page=False)


def _sentences(result: Rates, page: Page) -> Iterator[str]:
    def by_amount(rate: Estimate) -> str:
        return "" if rate.value is None else t("rates.by_amount", value=rate.value, low=rate.low, high=rate.high)

    t = page.t
    now = result.approval
    if now.rate is not None:
        interval = {"rate": now.rate, "low": now.low, "high": now.high}
        yield t(
            "rates.approval",
            month=page.results.period,
            approved=now.approved,
            applications=now.applications,
            **interval,
        )
    yield by_amount(now.by_amount)
    judged = result.delinquency
    if judged.rate is not None:
        interval = {"rate": judged.rate, "low": judged.low, "high": judged.high}
        yield t(
            "rates.delinquency", months=Months(judged.from_, judged.to), bad=judged.bad, good=judged.good, **interval
        )
    yield by_amount(judged.by_amount)
    if page.basis.outcome:
        yield t("rates.never_repaid")
    if page.basis.outcome == "status" and page.results.period != "all":
        yield t("appendix.outcome.status")


def _approval_chart(result: Rates, page: Page) -> Chart:
    t = page.t
    now = result.approval
    key = "rates.approval_chart"
    if now.status.is_alert:
        key = "rates.approval_lower" if (now.change or 0) < 0 else "rates.approval_higher"
    by_amount = [(row.month, row.approval_by_amount.value) for row in result.months]
    layers = (
        page.baseline_zone(),
        Band([(row.month, row.approval_low, row.approval_high) for row in result.months], t("legend.interval")),
        Line(by_amount, t("legend.by_amount"), "second", dash="dashed", width=1),
        Line([(row.month, row.approval_rate) for row in result.months], t("legend.by_count")),
        page.amber_level(now.amber_at),
    )
    return Chart(t(key, rate=now.rate, baseline_rate=now.baseline_rate), "month", "pct", layers, y_includes=[])


def _delinquency_chart(result: Rates, page: Page) -> Chart:
    t = page.t
    judged = result.delinquency
    key = "rates.delinquency_higher" if judged.status.is_alert else "rates.delinquency_chart"
    by_amount = [(row.month, row.delinquency_by_amount.value) for row in result.months]
    layers: Sequence[Layer] = (
        page.baseline_zone(),
        Band([(row.month, row.delinquency_low, row.delinquency_high) for row in result.months], t("legend.interval")),
        Line(by_amount, t("legend.by_amount"), "second", dash="dashed", width=1),
        Line([(row.month, row.delinquency_rate) for row in result.months], t("legend.by_count")),
        page.amber_level(judged.amber_at),
        *(Zone(row.month, row.month, t("legend.immature"), "held") for row in result.months if not row.mature),
    )
    title = t(key, rate=judged.rate, baseline_rate=judged.baseline_rate, recent_rate=judged.recent_rate)
    return Chart(title, "month", "pct", layers)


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
    return Table("months", page.t("rates.table"), columns, shown=latest, marks=marks, note=note)


SECTION = Section(
    Rates, analyse, view, requests=[DeclineReasons()], checks=(*approval.CHECKS, *delinquency.CHECKS), tiles=tiles
)
