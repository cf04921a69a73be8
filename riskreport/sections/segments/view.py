"""Each segment's tables, and its values' months in charts."""

from collections.abc import Callable, Iterator, Sequence

from riskreport.blocks import STATUS, Block, Chart, Column, Line, Pair, Table, columns_of, paragraph
from riskreport.blocks.chart import Colour, Dash
from riskreport.blocks.table import NumberStyle
from riskreport.sections.core import Page
from riskreport.sections.delinquency import Delinquencies
from riskreport.sections.segments.breakdowns import Breakdown, Breakdowns, ValueRow
from riskreport.sections.segments.measures import Split
from riskreport.sections.segments.trends import AGES, MonthRow

WORTH_TELLING = 0.001  # a change in a rate
LEADING = 1.5  # times a value's share of the cases
CHARTED_SEGMENTS = 4
CHARTED_MONTHS = 36
LOOKS: Sequence[tuple[Colour, Dash]] = (
    ("main", "solid"),
    ("second", "dashed"),
    ("third", "solid"),
    ("fourth", "dashed"),
    ("reference", "dotted"),
)


def view(result: Breakdowns, page: Page) -> Iterator[Block]:
    if not result.segments:
        return
    t = page.t
    yield paragraph(
        t("segments.intro", month=page.results.period, months=page.basis.judged, size=page.thresholds.min_segment),
        t("segments.of_scorecard", model=page.model) if len(page.basis.scorecards) > 1 else "",
    )
    flagged = [one for one in result.segments if any(row.status.is_alert for row in one.values)]
    for segment in result.segments:
        yield _table(segment, page)
        if segment in (flagged[:CHARTED_SEGMENTS] or result.segments[:1]):
            yield from _charts(segment, page)
        yield _tape_table(segment, page)
        yield _months_table(segment, page)
    drivers = [
        (segment.name, t(f"columns.{measure}_rate"), driver)
        for segment in result.segments
        for measure, split in (("approval", segment.approval), ("delinquency", segment.delinquency))
        for driver in (split.drivers if split else [])
    ]
    column = columns_of([driver for _, _, driver in drivers])
    columns = [
        Column("column", "text", [name for name, _, _ in drivers]),
        Column("figure", "text", [figure for _, figure, _ in drivers]),
        column("value", "segment", lambda row: row.value),
        column("mix", "points", lambda row: row.mix),
        column("own_rate", "points", lambda row: row.rate),
    ]
    yield Table("drivers", t("segments.drivers_table"), columns, on_page=False)


def _table(segment: Breakdown, page: Page) -> Table:
    column = columns_of(segment.values)
    overlaps = page.results.of(Delinquencies).delinquency.recent != page.basis.judged
    has_dashes = any(row.auroc and row.auroc.value is None for row in segment.values)
    columns = [
        column("value", "segment", lambda row: _label(row, segment, page)),
        column("applications", "int", lambda row: row.applications),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("approval_change", "points", lambda row: row.approval_change),
        column("loans", "int", lambda row: row.loans),
        column("delinquency_rate", "pct", lambda row: row.delinquency_rate),
        column("baseline", "pct", lambda row: row.baseline_delinquency_rate),
        column("since_baseline", "pct", lambda row: row.recent_delinquency_rate if overlaps else None),
        column("delinquency_change", "points", lambda row: row.delinquency_change),
        column("auroc", "auc", lambda row: row.auroc),
        column("stands_out", STATUS, lambda row: row.status),
    ]
    note = paragraph(
        *_sentences("segments.delinquency", segment.delinquency, segment.name, page),
        *_sentences("segments.approval", segment.approval, segment.name, page),
        page.t("ranking.dash") if has_dashes else "",
        page.t("ranking.grouped", error=segment.grouping_error) if segment.grouping_error else "",
    )
    return Table(f"segments.{segment.name}", segment.name, columns, note=note.text, stacked=True)


def _sentences(key: str, split: Split | None, column: str, page: Page) -> Iterator[str]:
    if not split or abs(split.change) < WORTH_TELLING:
        return
    yield page.t(key, change=split.change, mix=split.mix, rate=split.rate)
    # The largest value has the largest part of a change that all of them share, and leads nothing.
    for one in split.drivers[:1]:
        if (one.mix + one.rate) / split.change >= max(0.5, LEADING * one.share):
            yield page.t("segments.leader", column=column, value=one.value, part=one.mix + one.rate, share=one.share)


def _label(row: ValueRow, segment: Breakdown, page: Page) -> str:
    return (
        page.t("segments.other", count=segment.folded) if row.value is None else page.t.label(row.value, segment.name)
    )


def _charts(segment: Breakdown, page: Page) -> Iterator[Pair]:
    """Of the flagged values, and then the largest."""

    def chart(key: str, style: NumberStyle, figure: Callable[[MonthRow], float | None]) -> list[Chart]:
        lines = [
            Line(
                [(one.month, figure(one)) for one in row.months[-CHARTED_MONTHS:]],
                page.show(_label(row, segment, page), "segment"),
                colour,
                dash=dash,
                width=1.8 if row.status.is_alert else 1,
            )
            for row, (colour, dash) in zip(ranked, LOOKS, strict=False)
        ]
        if not any(sum(y is not None for _, y in line.points) > 1 for line in lines):
            return []
        title = page.t(f"segments.{key}_chart", name=segment.name)
        shows = [f"segment_{key}:{segment.name}={row.value}" for row in ranked[: len(LOOKS)]]
        return [
            Chart(title, "month", style, lines, y_includes=[] if key == "approval" else [0], height=96, shows=shows)
        ]

    named = [row for row in segment.values if row.value is not None]
    ranked = sorted(named, key=lambda row: (not row.status.is_alert, -sum(one.applications for one in row.months)))
    charts = [
        *chart("volume", "int", lambda one: one.applications),
        *chart("approval", "pct", lambda one: one.approval_rate),
        *chart("early_arrears", "pct", lambda one: one.early_arrears),
        *chart("delinquency", "pct", lambda one: one.delinquency_rate),
    ]
    yield from (Pair(charts[at : at + 1], charts[at + 1 : at + 2]) for at in range(0, len(charts), 2))


def _tape_table(segment: Breakdown, page: Page) -> Table:
    rows = [row for row in segment.values if row.vintage]
    columns = [Column("value", "segment", [_label(row, segment, page) for row in rows])]
    keys = ("first_payment_default", "early_arrears", "late_by_6", "late_by_12")
    for age, key in zip(AGES, keys, strict=True):
        columns.append(
            Column(key, "pct", [one.late_rate for row in rows for one in row.vintage if one.months_on_book == age])
        )
    if all(row.roll_rates for row in rows):
        columns.append(Column("days_30", "pct", [row.past_due_rate for row in rows]))
        for at, key in enumerate(("roll_0", "roll_30", "roll_60")):
            columns.append(Column(key, "pct", [row.roll_rates[at].rate for row in rows]))
    title = page.t("segments.tape_table", name=segment.name)
    return Table(
        f"segment_vintages.{segment.name}",
        title,
        columns,
        note=page.t("segments.tape_note"),
        is_technical=bool(page.basis.judged.to),
    )


def _months_table(segment: Breakdown, page: Page) -> Table:
    column = columns_of([one for row in segment.values for one in row.months])
    columns = [
        Column("value", "segment", [_label(row, segment, page) for row in segment.values for _ in row.months]),
        column("month", "month", lambda row: row.month),
        column("applications", "int", lambda row: row.applications),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("loans", "int", lambda row: row.loans),
        column("first_payment_default", "pct", lambda row: row.first_payment_default),
        column("early_arrears", "pct", lambda row: row.early_arrears),
        column("late_by_6", "pct", lambda row: row.late_by_6),
        column("late_by_12", "pct", lambda row: row.late_by_12),
        column("delinquency_rate", "pct", lambda row: row.delinquency_rate),
    ]
    title = page.t("segments.months_table", name=segment.name)
    return Table(f"segment_months.{segment.name}", title, columns, on_page=False)
