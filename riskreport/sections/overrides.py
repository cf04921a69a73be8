"""Decisions that went against the cutoff, and how the approved ones performed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from riskreport.blocks import Block, Chart, Line, Pair, Table, Text, Word, columns_of, paragraph
from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.metrics.rates import Estimate, Rate, ratio, wilson
from riskreport.metrics.tally import Mask
from riskreport.months import month_name
from riskreport.sections.core import Check, Page, Section, Study, Topic, Verdict

OVERRIDES = Check("overrides", Topic.OTHER, ("override_share",), is_of_each_scorecard=True)


@dataclass(frozen=True)
class MonthRow:
    month: str
    approved_beyond: float
    approved_beyond_share: float | None  # of scored approvals
    declined_inside: float
    declined_inside_share: float | None  # of the applicants inside the cutoff


@dataclass(frozen=True)
class Performance:
    group: str  # inside, overrides or random_test
    loans: float
    bad: float
    rate: Estimate


@dataclass(frozen=True)
class Overrides:
    model: str
    months: list[MonthRow]
    performance: list[Performance]


@dataclass(frozen=True)
class AgainstTheCutoff:
    overrides: Overrides | None
    other_overrides: list[Overrides] = field(default_factory=list)  # of further live scorecards


def override_masks(scores: Scores, cells: Cells) -> tuple[Mask, Mask]:
    """Approvals beyond the cutoff and declines inside it. A random test's approvals are not overrides."""
    inside, beyond = scores.sides(cells)
    approved_beyond = beyond & ~cells.declined
    if "chance" in cells.columns:
        approved_beyond &= cells["chance"] == 1
    return approved_beyond, inside & cells.declined


def analyse(study: Study) -> tuple[AgainstTheCutoff, list[Verdict]]:
    live = [one for one in study.portfolio.live if one.model.cutoff and study.settings.applications.decision]
    found = [_overrides(study, scores) for scores in live]
    results = [result for result, _ in found]
    return AgainstTheCutoff(next(iter(results), None), results[1:]), [verdict for _, verdict in found]


def _overrides(study: Study, scores: Scores) -> tuple[Overrides, Verdict]:
    rows = []
    shares = {}
    latest = None
    for month, cells in scores.by_month.items():
        if scores.model.cutoff_risk(month) is not None:
            beyond, inside = override_masks(scores, cells)
            approved, declined = cells.total(beyond), cells.total(inside)
            of_approvals = ratio(approved, cells.total(~cells.declined))
            of_those_inside = ratio(declined, cells.total(scores.sides(cells)[0]))
            rows.append(MonthRow(month_name(month), approved, of_approvals, declined, of_those_inside))
            shares[month] = of_approvals
            if month == study.period:
                latest = cells.rate(beyond, ~cells.declined & ~beyond)
    verdict = _verdict(study, latest, study.if_several(scores)).starting(shares)
    return Overrides(scores.name, rows, _performance(scores)), verdict


def _performance(scores: Scores) -> list[Performance]:
    cells = scores.judged
    is_tested = cells["chance"] < 1 if "chance" in cells.columns else np.zeros(len(cells), bool)
    inside = scores.sides(cells)[0] & ~is_tested
    overridden = override_masks(scores, cells)[0]
    rows = []
    for group, chosen in (("inside", inside), ("overrides", overridden), ("random_test", is_tested)):
        bad, good = cells.mass[chosen & cells.bad], cells.mass[chosen & cells.good]
        if rate := Rate.of(bad, good):
            rows.append(Performance(group, float(bad) + float(good), float(bad), wilson(rate)))
    return rows


def _verdict(study: Study, share: Rate | None, subject: str) -> Verdict:
    if not share or share.size < study.thresholds.min_segment:
        return OVERRIDES.unassessed("too_few", subject)
    status = study.alert(wilson(share).low or 0, study.thresholds.override_share, p=0)
    return OVERRIDES.verdict(status, subject=subject, share=share.value, month=month_name(study.period))


def view(result: AgainstTheCutoff, page: Page) -> Iterator[Block]:
    for overrides in (result.overrides, *result.other_overrides):
        if overrides and overrides.months:
            if result.other_overrides:
                yield Text(overrides.model, "heading")
            yield from _blocks(overrides, "" if overrides is result.overrides else f".{overrides.model}", page)


def _blocks(overrides: Overrides, suffix: str, page: Page) -> Iterator[Block]:
    t = page.t
    months = overrides.months
    now = months[-1]
    yield paragraph(
        t("overrides.intro", month=now.month, approved_beyond=now.approved_beyond, declined_inside=now.declined_inside)
    )
    group = columns_of(overrides.performance)
    columns = [
        group("group", Word("group"), lambda row: row.group),
        group("loans", "int", lambda row: row.loans),
        group("bad", "int", lambda row: row.bad),
        group("delinquency_rate", "pct", lambda row: row.rate),
    ]
    performance = Table(f"override_performance{suffix}", t("overrides.table"), columns, note=t("overrides.not_random"))
    has_trend = len(months) > 1 and any(row.approved_beyond or row.declined_inside for row in months)
    yield Pair([_chart(months, page)] if has_trend else [], [performance])
    month = columns_of(months)
    columns = [
        month("month", "month", lambda row: row.month),
        month("approved_beyond", "count", lambda row: row.approved_beyond),
        month("approved_beyond_share", "pct", lambda row: row.approved_beyond_share),
        month("declined_inside", "count", lambda row: row.declined_inside),
        month("declined_inside_share", "pct", lambda row: row.declined_inside_share),
    ]
    yield Table(f"overrides{suffix}", t("sections.overrides"), columns, on_page=False)


def _chart(months: list[MonthRow], page: Page) -> Chart:
    t = page.t
    declined = [(row.month, row.declined_inside_share) for row in months]
    layers = (
        Line(declined, t("columns.declined_inside"), "second", dash="dashed"),
        Line([(row.month, row.approved_beyond_share) for row in months], t("columns.approved_beyond")),
        page.amber_level(page.thresholds.override_share.amber),
    )
    title = t("overrides.chart", approved_beyond_share=months[-1].approved_beyond_share)
    return Chart(title, "month", "pct", layers, height=105)


SECTION = Section(AgainstTheCutoff, analyse, view, checks=[OVERRIDES])
