"""Segments: where a rate moved, and whether from the mix of values or from their own rates."""

from collections.abc import Iterator

from riskreport.blocks import STATUS, Block, Column, Table, columns_of, paragraph
from riskreport.counts.segments import Segments, SegmentScores
from riskreport.sections.core import Page, Section
from riskreport.sections.segments.breakdowns import (
    SEGMENT_APPROVAL,
    SEGMENT_DELINQUENCY,
    SEGMENTS,
    Breakdown,
    Breakdowns,
    Split,
    analyse,
)

WORTH_TELLING = 0.001  # a change in a rate


def view(result: Breakdowns, page: Page) -> Iterator[Block]:
    if not result.segments:
        return
    t = page.t
    yield paragraph(
        t("segments.intro", month=page.results.period, months=page.basis.judged, size=page.thresholds.min_segment)
    )
    yield from (_table(segment, page) for segment in result.segments)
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
    other = page.t("segments.other", count=segment.folded)
    column = columns_of(segment.values)
    columns = [
        column("value", "segment", lambda row: other if row.value is None else row.value),
        column("applications", "int", lambda row: row.applications),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("approval_change", "points", lambda row: row.approval_change),
        column("loans", "int", lambda row: row.loans),
        column("delinquency_rate", "pct", lambda row: row.delinquency_rate),
        column("delinquency_change", "points", lambda row: row.delinquency_change),
        column("auroc", "auc", lambda row: row.auroc),
        column("stands_out", STATUS, lambda row: row.status),
    ]
    note = paragraph(
        *_sentences("segments.delinquency", segment.delinquency, page),
        *_sentences("segments.approval", segment.approval, page),
        page.t("ranking.grouped", error=segment.grouping_error) if segment.grouping_error else "",
    )
    return Table(f"segments.{segment.name}", segment.name, columns, note=note.text, stacked=True)


def _sentences(key: str, split: Split | None, page: Page) -> Iterator[str]:
    if not split or abs(split.change) < WORTH_TELLING:
        return
    yield page.t(key, change=split.change, mix=split.mix, rate=split.rate)
    leaders = [one for one in split.drivers if abs(one.mix + one.rate) >= WORTH_TELLING / 2][:2]
    if leaders:
        named = [page.t("segments.driver", value=one.value, mix=one.mix, rate=one.rate) for one in leaders]
        yield page.t("segments.drivers", drivers=named)


SECTION = Section(
    Breakdowns,
    analyse,
    view,
    requests=[Segments(), SegmentScores()],
    checks=[SEGMENTS, SEGMENT_DELINQUENCY, SEGMENT_APPROVAL],
)
