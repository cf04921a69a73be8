"""The champion against each other model, on the same loans."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from riskreport.blocks import (
    STATUS,
    Block,
    Chart,
    Line,
    Pair,
    Table,
    Word,
    aside,
    columns_of,
    paragraph,
)
from riskreport.counts import pairs
from riskreport.counts.cells import Cells
from riskreport.loans.states import OutcomeCode
from riskreport.metrics import ranking
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.tally import Floats, Integers, Mass, Tally
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.selection_bias.result import Selection

CHALLENGER = Check("challenger", Topic.MODEL, ("auroc_change",))


@dataclass(frozen=True)
class Gain:
    decile: int
    champion: float | None
    challenger: float | None


@dataclass(frozen=True)
class SwapGroup:
    group: str  # both, swapped_out or swapped_in
    applicants: float
    observed: float
    bad_rate: float | None  # None for those swapped in, unless outcomes are known for all


@dataclass(frozen=True)
class Comparison:
    champion: str
    challenger: str
    loans: float
    champion_auroc: float | None
    challenger_auroc: float | None
    difference: Estimate  # challenger minus champion
    z: float | None
    p: float | None
    gains: list[Gain]
    swap_set: list[SwapGroup]
    grouping_error: float | None  # in either AUROC, if the scores had to be grouped
    status: Status = Status.UNASSESSED


@dataclass(frozen=True)
class Challengers:
    challengers: list[Comparison]


def analyse(study: Study) -> tuple[Challengers, list[Verdict]]:
    contests = study.counts(pairs.Pairs())
    comparisons = []
    verdicts = []
    for pair in contests:
        champion = pair.champion.name
        name = pair.challenger.name
        subject = name if len(study.portfolio.leads) == 1 else f"{name}/{champion}"
        if not (pair.cells.bad.any() and pair.cells.good.any()):
            verdicts.append(CHALLENGER.unassessed("too_few", subject))
            continue
        comparison = _compare(pair, champion, name, is_complete=study.evidence[champion].level == "complete")
        verdicts.append(replace(_verdict(study, comparison, pair.cells), subject=subject))
        comparisons.append(replace(comparison, status=verdicts[-1].status))
    return Challengers(comparisons), verdicts


def _compare(pair: pairs.Pair, champion: str, challenger: str, is_complete: bool) -> Comparison:
    cells = pair.cells
    bad, good = cells.mass.where(cells.bad), cells.mass.where(cells.good)
    ranks: list[Integers] = [np.unique(cells[column], return_inverse=True)[1] for column in ("risk", "rival")]
    first, second = (_tally(rank, bad, good) for rank in ranks)
    test = ranking.paired_delong(ranks[0], ranks[1], bad, good)
    return Comparison(
        champion=champion,
        challenger=challenger,
        loans=float(first.observed),
        champion_auroc=ranking.auroc_value(first),
        challenger_auroc=ranking.auroc_value(second),
        difference=test.difference,
        z=test.z,
        p=test.p,
        gains=[
            Gain(one.decile, one.cumulative_gain, other.cumulative_gain)
            for one, other in zip(ranking.gains(first), ranking.gains(second), strict=True)
        ],
        swap_set=_swap_set(cells, ranks, is_complete),
        grouping_error=max(ranking.tie_error(one) or 0 for one in (first, second)) if pair.is_grouped else None,
    )


def _verdict(study: Study, comparison: Comparison, cells: Cells) -> Verdict:
    thresholds = study.thresholds
    if min(cells.mass[cells.bad].size, cells.mass[cells.good].size) < thresholds.min_outcomes:
        return CHALLENGER.unassessed("too_few", comparison.challenger)
    is_significant = (
        comparison.p is not None and comparison.p * len(study.counts(pairs.Pairs())) < thresholds.significance
    )
    is_better = is_significant and (comparison.difference.value or 0) >= thresholds.auroc_change
    status, wording = (Status.AMBER, "better") if is_better else (Status.GREEN, "not_better")
    if not is_better and (comparison.difference.value or 0) >= thresholds.auroc_change:
        status = Status.UNASSESSED
    values = {
        "champion": comparison.champion,
        "first": comparison.champion_auroc,
        "second": comparison.challenger_auroc,
    }
    return study.on_outcomes(CHALLENGER.verdict(status, wording, subject=comparison.challenger, **values))


def _tally(rank: Integers, bad: Mass, good: Mass) -> Tally:
    levels = int(rank.max()) + 1
    return Tally(
        np.arange(levels, dtype=np.float64), bad.by(rank, levels), good.by(rank, levels), Mass.of(np.zeros(levels))
    )


def _swap_set(cells: Cells, ranks: list[Integers], is_complete: bool) -> list[SwapGroup]:
    """If each model approved its safest applicants, as many as were really approved."""
    if not cells.declined.any():
        return []
    mass = cells.mass.total
    approvals = cells.total(~cells.declined)

    def approved_share(rank: Integers) -> Floats:
        at_score = np.bincount(rank, mass)
        shares: Floats = ((approvals - np.cumsum(at_score)) / at_score + 1).clip(0, 1)[rank]
        return shares

    champion, challenger = map(approved_share, ranks)
    both = np.minimum(champion, challenger)
    bad, observed = mass * cells.went(OutcomeCode.BAD), mass * ~cells.went(OutcomeCode.UNKNOWN)
    return [
        SwapGroup(
            group,
            float(mass @ share),
            float(observed @ share),
            ratio(bad @ share, observed @ share) if is_complete or group != "swapped_in" else None,
        )
        for group, share in (("both", both), ("swapped_out", champion - both), ("swapped_in", challenger - both))
    ]


def view(result: Challengers, page: Page) -> Iterator[Block]:
    own = [one for one in result.challengers if one.champion == page.model]
    if not own:
        return
    t = page.t
    yield paragraph(t("challengers.intro", champion=page.model))
    column = columns_of(own)
    columns = [
        column("challenger", "text", lambda row: row.challenger),
        column("loans", "int", lambda row: row.loans),
        column("champion_auroc", "auc", lambda row: row.champion_auroc),
        column("challenger_auroc", "auc", lambda row: row.challenger_auroc),
        column("difference", "auc_change", lambda row: row.difference),
        column("p", "p", lambda row: row.p),
        column("status", STATUS, lambda row: row.status),
    ]
    yield Table(page.table_name("challengers"), t("challengers.table"), columns)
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
    return Chart(title, "int", "pct", layers, x_label=t("gains.riskiest_first"))


def _swap_table(comparison: Comparison, page: Page) -> Table:
    column = columns_of(comparison.swap_set)
    columns = [
        column("group", Word("group"), lambda row: row.group),
        column("applicants", "int", lambda row: row.applicants),
        column("observed", "int", lambda row: row.observed),
        column("bad_rate", "pct", lambda row: row.bad_rate),
    ]
    is_complete = page.results.of(Selection).models[comparison.champion].selection_bias.evidence == "complete"
    title = page.t("challengers.swap", name=comparison.challenger)
    return Table(
        page.table_name(f"swap_set.{comparison.challenger}"),
        title,
        columns,
        note="" if is_complete else page.t("challengers.unobserved"),
    )


SECTION = Section(Challengers, analyse, view, requests=[pairs.Pairs()], checks=[CHALLENGER], is_of_each_scorecard=True)
