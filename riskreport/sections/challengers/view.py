"""The challengers' table, and for each its gains and its swap set."""

from collections.abc import Iterator

from riskreport.blocks import STATUS, Block, Chart, Line, Pair, Table, Word, aside, columns_of, paragraph
from riskreport.metrics.rates import Estimate
from riskreport.sections.challengers.comparison import Challengers, Comparison, Gain
from riskreport.sections.core import Page


def view(result: Challengers, page: Page) -> Iterator[Block]:
    own = [one for one in result.challengers if one.champion == page.model]
    if not own:
        return
    t = page.t
    yield paragraph(t("challengers.intro", champion=page.model))
    column = columns_of(own)
    bases = [t("challengers.basis", name=one.challenger, basis=one.basis) for one in own if one.basis]
    columns = [
        column("challenger", "text", lambda row: row.challenger),
        column("loans", "int", lambda row: row.loans),
        column("champion_auroc", "auc", lambda row: row.champion_auroc),
        column("challenger_auroc", "auc", lambda row: row.challenger_auroc),
        column("difference", "auc_change", lambda row: row.difference),
        column("p", "p", lambda row: row.p),
        column("fair_difference", "auc_change", lambda row: row.fair_difference),
        column("status", STATUS, lambda row: row.status),
    ]
    yield Table(page.table_name("challengers"), t("challengers.table"), columns, stacked=True, note=" ".join(bases))
    for comparison in own:
        if comparison.grouping_error:
            yield aside(t("ranking.grouped", error=comparison.grouping_error))
        yield Pair([_chart(comparison, page)], [_swap_table(comparison, page)])
        gain = columns_of(comparison.gains)
        columns = [
            gain("decile", "int", lambda row: row.decile),
            gain("champion", "pct", lambda row: row.champion),
            gain("challenger", "pct", lambda row: row.challenger),
        ]
        yield Table(
            page.table_name(f"challenger_gains.{comparison.challenger}"),
            t("gains.caught_table"),
            columns,
            on_page=False,
        )


def _chart(comparison: Comparison, page: Page) -> Chart:
    t = page.t
    gains = [Gain(0, 0, 0), *comparison.gains]
    layers = (
        Line([(0, 0), (10, 1)], t("legend.random"), "reference", dash="dotted", width=0.8),
        Line([(row.decile, row.challenger) for row in gains], comparison.challenger, "second", dash="dashed"),
        Line([(row.decile, row.champion) for row in gains], comparison.champion),
    )
    title = t(
        "challengers.chart", name=comparison.challenger, champion=gains[3].champion, challenger=gains[3].challenger
    )
    return Chart(
        title, "int", "pct", layers, x_label=t("gains.riskiest_first"), shows=[f"challenger:{comparison.challenger}"]
    )


def _swap_table(comparison: Comparison, page: Page) -> Table:
    column = columns_of(comparison.swap_set)
    columns = [
        column("group", Word("group"), lambda row: row.group),
        column("applicants", "int", lambda row: row.applicants),
        column("observed", "int", lambda row: row.observed),
        column("bad_rate", "pct", lambda row: row.bad_rate if row.measured == Estimate() else row.measured),
    ]
    swapped_in = next((row for row in comparison.swap_set if row.group == "swapped_in"), None)
    note = ""
    if swapped_in and swapped_in.bad_rate is None:
        note = page.t("challengers.unobserved")
    elif swapped_in and swapped_in.measured.value is not None:
        note = page.t("challengers.measured")
    title = page.t("challengers.swap", name=comparison.challenger)
    return Table(
        page.table_name(f"swap_set.{comparison.challenger}"),
        title,
        columns,
        note=note,
    )
