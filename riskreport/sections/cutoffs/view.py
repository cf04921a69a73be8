"""The cutoff table, its chart, and the most profitable cutoff in words."""

from collections.abc import Iterator

from riskreport.blocks import Band, Block, Chart, Column, Line, Pair, Rule, Table, Zone, aside, columns_of, paragraph
from riskreport.metrics.rates import Estimate
from riskreport.months import UNDATED, month_name
from riskreport.sections.core import Page
from riskreport.sections.cutoffs.table import CutoffRow, Cutoffs, ModelCutoffs
from riskreport.sections.delinquency import Delinquencies
from riskreport.sections.ranking import Ranking


def view(result: Cutoffs, page: Page) -> Iterator[Block]:
    t = page.t
    headline = page.model
    if not headline or len(result.models[headline].cutoffs) < 2:
        return
    model = result.models[headline]
    rows = model.cutoffs
    today = next(row for row in rows if row.today)
    months = page.results.of(Ranking).models[headline].judged
    yield paragraph(t("cutoffs.intro", months=months), *_in_money(model, page))
    cautions = [t("cutoffs.measured")] if any(row.measured for row in rows) else []
    cautions += [t("cutoffs.loosening")] if any(row.unobserved for row in rows) else []
    cautions = [*cautions, t("cutoffs.new_applicants")] if cautions else [t("cutoffs.all_observed")]
    yield Pair([_chart(model, today, page)], [aside(*cautions)])
    title = t(
        "cutoffs.table_unset" if model.cutoff is None else "cutoffs.table", cutoff=today.cutoff, since=_since(page)
    )
    marks = [("today " if row.today else "") + ("held" if row.unobserved else "") for row in rows]
    yield Table(f"cutoffs.{headline}", title, _columns(rows), marks=marks, note=_against_the_headline(today, page))
    for name, other in result.models.items():
        if name != headline:
            yield Table(f"cutoffs.{name}", name, _columns(other.cutoffs), on_page=False)


def _since(page: Page) -> str:
    """The month in which today's cutoff came into force, if the config dates it."""
    model = page.settings.models.get(page.model or "")
    starts = [month_name(month) for month in (model.cutoff if model else ()) if month != UNDATED]
    since = max((month for month in starts if month <= page.results.period), default=None)
    return page.t("cutoffs.since", month=since) if since else ""


def _against_the_headline(today: CutoffRow, page: Page) -> str:
    actual = page.results.of(Delinquencies).delinquency.rate
    rate = today.delinquency_rate.value
    if rate is None or page.show(rate, "pct") == page.show(actual, "pct"):
        return ""
    return page.t("cutoffs.differs", rate=rate, actual=actual)


def _in_money(model: ModelCutoffs, page: Page) -> Iterator[str]:
    t = page.t
    economics = page.settings.economics
    if not economics:
        return
    best = model.best_cutoff
    if model.profit == Estimate():
        yield t("cutoffs.no_amounts")
        return
    yield t("cutoffs.economics", margin=economics.margin, loss=economics.loss_given_default)
    if not best:
        return
    extra = best.extra_profit
    values = {"cutoff": best.cutoff, "value": extra.value, "low": extra.low, "high": extra.high}
    if extra.value is None:
        yield t("cutoffs.best_unseen", **values)
    elif any(row.today and row.cutoff == best.cutoff for row in model.cutoffs):
        yield t("cutoffs.best_today")
    else:
        yield t("cutoffs.best" if best.beats_today else "cutoffs.best_unsure", **values)
    if best.tightest != best.loosest:
        yield t("cutoffs.as_good", tightest=best.tightest, loosest=best.loosest)
    if best.may_be_looser:
        yield t("cutoffs.may_be_looser")


def _columns(rows: list[CutoffRow]) -> list[Column]:
    column = columns_of(rows)
    return [
        column("cutoff", "score", lambda row: row.cutoff),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("delinquency_rate", "pct", lambda row: row.delinquency_rate),
        column("extra_good", "signed", lambda row: row.extra_good),
        column("extra_bad", "signed", lambda row: row.extra_bad),
        column("extra_amount", "money_change", lambda row: row.extra_amount),
        column("extra_profit", "money_change", lambda row: row.extra_profit),
    ]


def _chart(model: ModelCutoffs, today: CutoffRow, page: Page) -> Chart:
    def label(row: CutoffRow) -> str:
        return page.show(row.cutoff, "score")

    t = page.t
    rows = model.cutoffs
    seen = [(label(row), row.delinquency_rate.value) for row in rows if not row.unobserved]
    unseen = [label(row) for row in rows if row.unobserved]
    unsure = [
        (label(row), row.delinquency_rate.low, row.delinquency_rate.high)
        for row in rows
        if row.unobserved or row.measured
    ]
    fans_from = [(cutoff, rate, rate) for cutoff, rate in seen[: len(rows) - len(unsure)][-1:]] if unsure else []
    layers = (
        Zone(next(iter(unseen), None), label(rows[-1]), t("legend.few_outcomes"), "held"),
        Band(fans_from + unsure, t("legend.what_if" if unseen else "legend.interval"), "second_band"),
        Line(seen, t("legend.observed"), dots=True),
        Rule(label(today), t("legend.approvals_end" if model.cutoff is None else "legend.today")),
    )
    return Chart(
        t(
            "cutoffs.chart" if seen else "cutoffs.chart_unseen",
            cutoff=rows[0].cutoff,
            rate=rows[0].delinquency_rate.value,
        ),
        "category",
        "pct",
        layers,
        x_label=t("cutoffs.axis"),
        y_label=t("columns.delinquency_rate"),
        categories=list(map(label, rows)),
        height=124,
    )
