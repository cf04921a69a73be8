"""Selection bias on the page: its section, and page one's AUROC and standing caveat."""

from collections.abc import Iterator

from riskreport.blocks import (
    Band,
    Bars,
    Block,
    Chart,
    Column,
    Level,
    Line,
    Pair,
    Rule,
    Table,
    Tile,
    columns_of,
    paragraph,
)
from riskreport.blocks.chart import Colour
from riskreport.metrics.rates import Estimate
from riskreport.sections.core import Page, Status
from riskreport.sections.core.selection import ModelSelection, MonthRow, Selection, SelectionBias
from riskreport.sections.decay import Decays
from riskreport.sections.ranking import ModelRanking, Ranking, has_band
from riskreport.sections.selection_bias.flag import SELECTION_BIAS

TILE_SCORECARDS = 5
USEFUL_WORST_CASE = 0.15  # the width of its range of AUROC


def _ranked(page: Page) -> ModelRanking:
    return page.results.of(Ranking).models[page.model or ""]


def caveat(page: Page) -> Iterator[str]:
    """What selection bias means for this report, in plain sentences."""
    t = page.t
    result = page.results.of(Selection)
    finding = next(finding for finding in page.results.findings if finding.id == SELECTION_BIAS.id)
    if len(page.basis.scorecards) > 1:
        yield t("caveat.of_scorecard", model=page.model)
    if finding.status is Status.UNASSESSED and result.selection_bias.unobserved_share is not None:
        yield t("caveat.share", share=result.selection_bias.unobserved_share)
    yield finding.message
    model = page.of_model(result.models)
    if not model or model.selection_bias.evidence == "complete":
        return
    flag = model.selection_bias
    approved = _ranked(page).auroc.value
    if flag.evidence == "measured" and flag.sample:
        interval = {"value": flag.auroc.value, "low": flag.auroc.low, "high": flag.auroc.high}
        yield t(
            "caveat.measured",
            approved=approved,
            covered=flag.sample.covered_share,
            months=flag.sample.months,
            **interval,
        )
    if flag.bureau and (gauged := flag.bureau.range):
        yield t("caveat.bureau", approved=approved, low=gauged.auroc.low, high=gauged.auroc.high)
    elif flag.what_if:
        widest = flag.what_if[-1].auroc
        key = "caveat.what_if_too" if flag.evidence == "measured" else "caveat.what_if"
        yield t(key, approved=approved, low=widest.low, high=widest.high)
    if flag.bureau and flag.bureau.problem:
        yield t(f"selection.bureau.{flag.bureau.problem}")
    worst = flag.worst_case
    if worst.low is not None and worst.high is not None and worst.high - worst.low < USEFUL_WORST_CASE:
        yield t("caveat.worst_case", low=worst.low, high=worst.high)


def tiles(result: Selection, page: Page) -> Iterator[Tile]:
    """AUROC on all applicants where their outcomes are known, and otherwise on approved loans."""
    t = page.t
    name = page.model
    if not (name and page.basis.outcome):
        return
    model = _ranked(page)
    flag = result.models[name].selection_bias
    decay = page.results.of(Decays).models[name].decay
    is_complete = flag.evidence == "complete"
    auroc = flag.auroc if is_complete else model.auroc
    band = flag.band if is_complete else model.auroc.band
    if not is_complete and 0 < model.loans < page.thresholds.min_outcomes:
        yield page.thin_tile(t("tiles.auroc"), t("tiles.loans_of", months=model.judged), model.loans)
        return
    notes = [] if decay.change is None else [t("tiles.like_for_like", change=decay.change)]
    if band and not model.auroc.reason:
        key = "tiles.auroc_band" if is_complete or has_band(name, page) else "tiles.auroc_interval"
        notes.append(t(key, model=name, band=band, low=auroc.low, high=auroc.high))
    if flag.evidence == "measured" and not flag.what_if:
        notes.append(t("tiles.auroc_measured", value=flag.auroc.value, band=flag.band))
    for other in page.basis.scorecards[1:TILE_SCORECARDS]:
        own = result.models[other].selection_bias.auroc if is_complete else page.results.of(Ranking).models[other].auroc
        notes.append(t("tiles.other_scorecard", model=other, value=own.value))
    yield Tile(
        label=t("tiles.auroc_all" if is_complete else "tiles.auroc"),
        value=page.show(auroc.value, "auc"),
        dates=t("tiles.loans_of", months=model.judged) if model.judged.from_ else t("tiles.none_mature"),
        notes=notes or [page.why(model.auroc.reason)],
        section="ranking",
        trend=[] if is_complete and flag.gap.value else [row.auroc.value for row in model.months],
    )


def view(result: Selection, page: Page) -> Iterator[Block]:
    t = page.t
    model = page.of_model(result.models)
    if not model or model.selection_bias.retained is None:
        return
    flag = model.selection_bias
    yield paragraph(
        t("selection.intro"),
        t(f"selection.evidence.{flag.evidence}"),
        page.why(flag.reason),
        *_on_the_sample(flag, page),
    )
    yield Pair(list(_bars_chart(model, page)), list(_narrowing_chart(model.narrowing, page)))
    if flag.worst_case.low is not None:
        yield _estimates_table(flag, page)
    yield Pair(list(_span_chart(model.narrowing, page)), [_planner_table(flag, page)])

    month = columns_of(model.narrowing)
    columns = [
        month("month", "month", lambda row: row.month),
        month("approval_rate", "pct", lambda row: row.approval_rate),
        month("retained", "pct", lambda row: row.retained),
        month("score_p01", "score", lambda row: row.score_p01),
        month("score_p99", "score", lambda row: row.score_p99),
        month("cutoff", "score", lambda row: row.cutoff),
    ]
    yield Table(page.table_name("narrowing"), t("findings.narrowing.title"), columns, on_page=False)
    bar = columns_of(flag.by_score)
    columns = [
        bar("score", "score", lambda row: row.score),
        bar("observed", "count", lambda row: row.observed),
        bar("unobserved", "count", lambda row: row.unobserved),
    ]
    yield Table(page.table_name("observed_by_score"), t("legend.observed"), columns, on_page=False)


def _on_the_sample(flag: SelectionBias, page: Page) -> Iterator[str]:
    if sample := flag.sample:
        yield page.t(
            "selection.sample",
            months=sample.months,
            loans=sample.loans,
            bad=sample.bad,
            covered_share=sample.covered_share,
        )
        if sample.problem:
            yield page.t(f"selection.problem.{sample.problem}")
        elif sample.take_up is not None and sample.take_up < 0.995:
            yield page.t("selection.take_up", take_up=sample.take_up)
    if bureau := flag.bureau:
        yield page.t(f"selection.bureau.{bureau.problem or 'used'}", share=bureau.found_share, link=bureau.link)


def _bars_chart(model: ModelSelection, page: Page) -> Iterator[Chart]:
    t = page.t
    flag = model.selection_bias
    if flag.unobserved_share is None or not flag.by_score:
        return
    bars = flag.by_score
    judged = page.basis.judged
    in_force = {
        row.cutoff: row.month for row in model.narrowing[::-1] if str(judged.from_) <= row.month <= str(judged.to)
    }
    colours: tuple[Colour, ...] = ("red", "second", "third")
    cutoffs = zip([one for one in in_force.items() if one[0] is not None], colours, strict=False)
    layers: tuple[Bars | Rule, ...] = (
        Bars([(bar.score, 0, bar.observed) for bar in bars], t("legend.observed")),
        Bars(
            [(bar.score, bar.observed, bar.observed + bar.unobserved) for bar in bars], t("legend.unobserved"), "faint"
        ),
        *(
            Rule(cutoff, t("legend.cutoff_from", cutoff=cutoff, month=month), colour)
            for (cutoff, month), colour in cutoffs
        ),
    )
    yield Chart(
        t("selection.bars", share=flag.unobserved_share, months=judged),
        "category" if isinstance(bars[0].score, str) else "score",
        "int",
        layers,
        x_label=t("columns.score"),
        categories=[bar.score for bar in bars],
    )


def _narrowing_chart(months: list[MonthRow], page: Page) -> Iterator[Chart]:
    t = page.t
    if len(months) > 1:
        approval = [(row.month, row.approval_rate) for row in months]
        layers = (
            Line([(row.month, row.retained) for row in months], t("columns.retained")),
            Line(approval, t("columns.approval_rate"), "second", dash="dashed", width=1),
            Level(page.thresholds.retained, t("legend.red_under"), "red", "dotted"),
        )
        yield Chart(
            t("selection.narrowing", retained=months[-1].retained),
            "month",
            "pct",
            layers,
            y_includes=[1],
            shows=["narrowing"],
        )


def _span_chart(months: list[MonthRow], page: Page) -> Iterator[Chart]:
    def number(score: float | str | None) -> float | None:
        return None if isinstance(score, str) else score

    t = page.t
    if len(months) > 1 and number(months[-1].score_p01) is not None:
        layers = (
            Band(
                [(row.month, number(row.score_p01), number(row.score_p99)) for row in months],
                t("legend.approved_scores"),
            ),
            Line(
                [(row.month, number(row.cutoff)) for row in months], t("legend.cutoff"), "red", dash="dashed", width=0.9
            ),
        )
        title = t("selection.span", score_p01=months[-1].score_p01, score_p99=months[-1].score_p99)
        yield Chart(title, "month", "score", layers, y_includes=[])


def _estimates_table(flag: SelectionBias, page: Page) -> Table:
    t = page.t
    rows: list[tuple[str, Estimate, Estimate]] = [
        (t("selection.rows.approved"), _ranked(page).auroc, flag.observed_bad_rate)
    ]
    if flag.evidence in ("complete", "measured"):
        rows.append((t(f"selection.rows.{flag.evidence}"), flag.auroc, flag.bad_rate))
    if flag.bureau and (gauged := flag.bureau.range):
        rows.append((t("selection.rows.bureau"), gauged.auroc, gauged.bad_rate))
    for one in flag.what_if:
        key = "selection.rows.on_trend" if one.factor == 1 else "selection.rows.what_if"
        rows.append((t(key, factor=one.factor), one.auroc, one.bad_rate))
    rows.append((t("selection.rows.worst_case"), flag.worst_case, flag.worst_bad_rate))
    bases, aurocs, bad_rates = zip(*rows, strict=True)
    columns = [Column("basis", "text", bases), Column("auroc", "auc", aurocs), Column("bad_rate", "pct", bad_rates)]
    return Table(
        page.table_name("selection_bias"),
        t("selection.table"),
        columns,
        note=t("selection.ranges") if flag.what_if else "",
    )


def _planner_table(flag: SelectionBias, page: Page) -> Table:
    t = page.t
    column = columns_of(flag.sample_plan)
    columns = [
        column("width", "two", lambda row: row.width),
        column("of_declines", "pct", lambda row: t("selection.out_of_reach") if row.share is None else row.share),
        column("test_loans", "int", lambda row: row.loans),
        column("extra_bad", "int", lambda row: row.bad),
    ]
    note = t("selection.planner_note", months=_ranked(page).judged)
    return Table(page.table_name("sample_plan"), t("selection.planner"), columns, note=note)
