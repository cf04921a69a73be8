"""Decile gains: the bad loans caught from the riskiest tenth down, and the repaid ones from the safest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from riskreport.blocks import Block, Chart, Line, Pair, Table, columns_of, paragraph
from riskreport.counts.scores import Scores
from riskreport.metrics import ranking
from riskreport.metrics.ranking import GainRow
from riskreport.metrics.rates import ratio
from riskreport.metrics.tally import quantile_positions
from riskreport.sections.core import Page, Section, Study, Verdict
from riskreport.sections.ranking import Ranking


@dataclass(frozen=True)
class RepaymentRow:
    decile: int
    loans: float
    good: float
    cumulative_good: float
    cumulative_gain: float | None
    repayment_rate: float  # of all the loans down to this cutoff
    score_cutoff: float | str  # the riskiest score included


@dataclass(frozen=True)
class ModelGains:
    gains: list[GainRow]
    repayment_gains: list[RepaymentRow]


@dataclass(frozen=True)
class Gains:
    models: dict[str, ModelGains]


def analyse(study: Study) -> tuple[Gains, list[Verdict]]:
    scores = study.portfolio.scores
    return Gains({name: ModelGains(ranking.gains(one.loans), _repayments(one)) for name, one in scores.items()}), []


def _repayments(scores: Scores) -> list[RepaymentRow]:
    tally = scores.loans
    tenth = float(tally.observed) / 10
    if not tenth:
        return []
    gathered = ranking.gathered_by_tenths(tally.observed.total, tally.good.total).tolist()
    cutoffs = tally.risk[quantile_positions(tally.observed.total, ranking.TENTHS)]
    return [
        RepaymentRow(
            decile=decile,
            loans=tenth,
            good=gathered[decile] - gathered[decile - 1],
            cumulative_good=gathered[decile],
            cumulative_gain=ratio(gathered[decile], gathered[-1]),
            repayment_rate=min(1.0, gathered[decile] / (decile * tenth)),
            score_cutoff=scores.model.score_of(cutoffs[decile]),
        )
        for decile in range(1, 11)
    ]


def view(result: Gains, page: Page) -> Iterator[Block]:
    t = page.t
    for name, model in result.models.items():
        ranked = page.results.of(Ranking).models[name]
        if ranked.auroc.value is None:
            continue
        is_headline = name == page.model
        if is_headline:
            yield paragraph(t("gains.intro", name=name, months=ranked.judged))
            caught = t("gains.caught", share=model.gains[2].cumulative_gain)
            safest, riskiest = (row.good / row.loans for row in model.repayment_gains[::9])
            gathered = t("gains.gathered", safest=safest, riskiest=riskiest)
            yield Pair(
                [_curve(caught, model.gains, name, t("gains.riskiest_first"), page)],
                [_curve(gathered, model.repayment_gains, name, t("gains.safest_first"), page)],
            )
        yield Pair(
            [_caught_table(name, model.gains, is_headline, page)],
            [_gathered_table(name, model.repayment_gains, is_headline, page)],
        )


def _curve(title: str, rows: Sequence[GainRow | RepaymentRow], name: str, x_label: str, page: Page) -> Chart:
    repaid = [(row.decile, row.good / row.loans) for row in rows if isinstance(row, RepaymentRow)]
    layers = (
        Line([(0, 0), (10, 1)], page.t("legend.random"), "reference", dash="dashed", width=0.8),
        Line([(0, 0), *((row.decile, row.cumulative_gain) for row in rows)], name, dots=True),
        Line(repaid, page.t("legend.repaid_in_tenth"), "second", dash="dashed", dots=True),
    )
    return Chart(title, "int", "pct", layers, x_label=x_label)


def _caught_table(name: str, rows: list[GainRow], on_page: bool, page: Page) -> Table:
    column = columns_of(rows)
    columns = [
        column("decile", "int", lambda row: row.decile),
        column("loans", "count", lambda row: row.loans),
        column("bad", "count", lambda row: row.bad),
        column("bad_rate", "pct", lambda row: row.bad_rate),
        column("caught", "pct", lambda row: row.cumulative_gain),
        column("lift", "two", lambda row: row.lift),
    ]
    return Table(f"gains.{name}", page.t("gains.caught_table"), columns, on_page=on_page, is_technical=True)


def _gathered_table(name: str, rows: list[RepaymentRow], on_page: bool, page: Page) -> Table:
    column = columns_of(rows)
    columns = [
        column("decile", "int", lambda row: row.decile),
        column("score_cutoff", "score", lambda row: row.score_cutoff),
        column("cumulative_good", "count", lambda row: row.cumulative_good),
        column("gathered", "pct", lambda row: row.cumulative_gain),
        column("repayment_rate", "pct", lambda row: row.repayment_rate),
    ]
    return Table(f"repayment_gains.{name}", page.t("gains.gathered_table"), columns, on_page=on_page, is_technical=True)


SECTION = Section(Gains, analyse, view, is_of_each_scorecard=True)
