"""How well each model orders the booked loans: AUROC, Gini, KS and the ROC curve."""

from collections.abc import Iterator
from dataclasses import dataclass

from riskreport.blocks import Band, Block, Chart, Column, Line, Pair, Table, Word, columns_of, paragraph
from riskreport.config.thresholds import Levels
from riskreport.counts.scores import Scores
from riskreport.metrics import ranking
from riskreport.metrics.rates import Z95, Estimate, two_sided_p
from riskreport.months import Months, month_name
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.auroc import Auroc, auroc_of, ranking_power
from riskreport.sections.core.selection import Selection

DIRECTION = Check("direction", Topic.RANKING)
TWO_VALUES = Check("two_values", Topic.RANKING)
AUROC = Check("auroc", Topic.RANKING)
RANKING_POWER = Check("ranking_power", Topic.RANKING)
DEVELOPMENT = Check("development_auroc", Topic.RANKING, ("auroc_change",))
AUROC_LIMIT = Check("auroc_limit", Topic.RANKING, ("min_auroc",), is_of_each_scorecard=True)


@dataclass(frozen=True)
class MonthRow:
    month: str
    loans: float
    bad: float
    auroc: Auroc
    gini: float | None
    ks: float | None


@dataclass(frozen=True)
class RocPoint:
    fpr: float
    tpr: float


@dataclass(frozen=True)
class ModelRanking:
    population: str
    live: bool
    judged: Months
    baseline: Months
    loans: float
    bad: float
    unscored_loans: float
    auroc: Auroc
    gini: float | None
    ks: float | None
    grouping_error: float | None  # in AUROC, if the scores had to be grouped
    roc: list[RocPoint]
    months: list[MonthRow]


@dataclass(frozen=True)
class Ranking:
    models: dict[str, ModelRanking]


def analyse(study: Study) -> tuple[Ranking, list[Verdict]]:
    models = {}
    verdicts: list[Verdict] = []
    for name, scores in study.portfolio.scores.items():
        models[name] = _rank(study, scores)
        verdicts += _sanity(study, scores, models[name].auroc)
        verdicts += _against_development(study, scores, models[name].auroc)
        if any(scores is lead for lead in study.portfolio.leads):
            verdicts += _on_all_applicants(study, scores, models[name].auroc)
    return Ranking(models), verdicts


def _gini(auroc: Auroc) -> float | None:
    return None if auroc.value is None else 2 * auroc.value - 1


def _rank(study: Study, scores: Scores) -> ModelRanking:
    tally = scores.loans
    judged = study.portfolio.span.judged
    no_loans = "other_months" if judged and not scores.span.judged else "no_loans"
    auroc = auroc_of(tally, study.thresholds.min_outcomes, study.why_no_outcomes(judged) or no_loans)
    unscored = scores.unscored.during(scores.span.judged)
    return ModelRanking(
        population="approved",
        live=scores.is_live,
        judged=Months.of(scores.span.judged),
        baseline=Months.of(scores.span.baseline),
        loans=float(tally.observed),
        bad=float(tally.bad),
        unscored_loans=unscored.total(unscored.good | unscored.bad),
        auroc=auroc,
        gini=_gini(auroc),
        ks=ranking.ks(tally),
        grouping_error=ranking.tie_error(tally) if scores.is_grouped else None,
        roc=[] if auroc.value is None else list(map(RocPoint, *ranking.roc_curve(tally))),
        months=list(_by_month(study, scores)),
    )


def _by_month(study: Study, scores: Scores) -> Iterator[MonthRow]:
    for month, cells in scores.by_month.items():
        if study.settings.outcome and study.portfolio.calendar.is_mature(month):
            tally = cells.ranked_loans()
            auroc = auroc_of(tally, study.thresholds.min_outcomes)
            yield MonthRow(
                month=month_name(month),
                loans=float(tally.observed),
                bad=float(tally.bad),
                auroc=auroc,
                gini=_gini(auroc),
                ks=ranking.ks(tally),
            )


def _sanity(study: Study, scores: Scores, auroc: Auroc) -> Iterator[Verdict]:
    if not auroc.reason and auroc.high is not None:
        status = study.of_model(scores, Status.RED if auroc.high < 0.5 else Status.GREEN)
        yield DIRECTION.verdict(status, subject=scores.name, value=auroc.value).quiet_unless_alert()
        status = study.of_model(scores, ranking_power(auroc))
        interval = {"value": auroc.value, "low": auroc.low, "high": auroc.high}
        yield RANKING_POWER.verdict(status, "result", subject=scores.name, **interval).quiet_unless_alert()
    risk = scores.cells["risk"]
    if len(risk):
        is_lowest = risk == risk.min()
        yield TWO_VALUES.flag(not is_lowest.all() and (is_lowest | (risk == risk.max())).all(), subject=scores.name)


def _against_development(study: Study, scores: Scores, approved: Auroc) -> Iterator[Verdict]:
    """A cutoff alone lowers AUROC, so only complete outcomes can make the fall red."""
    built = scores.model.development_auroc
    if built is None:
        return
    evidence = study.evidence[scores.name]
    is_complete = evidence.level == "complete"
    now = auroc_of(evidence.tally, study.thresholds.min_outcomes) if is_complete and evidence.tally else approved
    if now.reason or now.value is None or now.high is None:
        yield DEVELOPMENT.unassessed(now.reason or "too_few", scores.name)
        return
    level = study.thresholds.auroc_change
    p = two_sided_p(Z95 * (built - now.value) / max(now.high - now.value, 1e-9))
    status = study.alert(built - now.value, Levels(amber=level, red=level if is_complete else None), p)
    if status is Status.UNASSESSED:
        yield DEVELOPMENT.unassessed("too_few", scores.name)
        return
    verdict = DEVELOPMENT.verdict(study.of_model(scores, status), subject=scores.name, value=now.value, built=built)
    yield study.on_outcomes(verdict.adding("selection") if status.is_alert and not is_complete else verdict)


def _on_all_applicants(study: Study, scores: Scores, approved: Auroc) -> Iterator[Verdict]:
    """The bands were made for whole populations, so approved loans alone raise no alert from them."""
    evidence = study.evidence[scores.name]
    everyone = Estimate()
    if evidence.level == "complete" and evidence.tally:
        complete = auroc_of(evidence.tally, study.thresholds.min_outcomes)
        everyone = Estimate() if complete.reason else complete
    elif evidence.test and evidence.test.measured and evidence.test.speaks_for_all:
        everyone = evidence.test.measured.auroc
    band = ranking.band(everyone.value)
    if everyone.value is None or everyone.high is None:
        yield AUROC.unassessed(approved.reason or "approved_only", scores.name)
    elif band == "sub-optimal" and ranking.band(everyone.high) != band:
        yield AUROC.unassessed("wide_interval", scores.name)
    else:
        status = Status.AMBER if band == "sub-optimal" else Status.GREEN
        interval = {"value": everyone.value, "low": everyone.low, "high": everyone.high}
        yield study.on_outcomes(AUROC.verdict(status, "result", subject=scores.name, band=band, **interval))

    # A team's limit is on the figure that page one leads with.
    led_with = None if approved.reason else approved.value
    if evidence.level == "complete":
        led_with = everyone.value
    levels = study.thresholds.min_auroc
    on_the_limit = AUROC_LIMIT.against_limit(led_with, levels, is_floor=True, subject=study.if_several(scores))
    yield from map(study.on_outcomes, on_the_limit)


def has_band(name: str, page: Page) -> bool:
    """Where applicants were declined, the band is that of all applicants: a second one would seem to contradict it."""
    return page.results.of(Selection).models[name].selection_bias.retained is None


def view(result: Ranking, page: Page) -> Iterator[Block]:
    t = page.t
    name = page.model
    if not (name and page.basis.outcome):
        return
    model = result.models[name]
    auroc = model.auroc
    yield paragraph(
        ""
        if auroc.value is None
        else t("ranking.intro", name=name, months=model.judged, loans=model.loans, value=auroc.value),
        page.why(auroc.reason),
        t("ranking.unscored", count=model.unscored_loans) if model.unscored_loans else "",
        "" if model.grouping_error is None else t("ranking.grouped", error=model.grouping_error),
    )
    yield Pair(list(_roc_chart(name, model, page)), list(_trend_chart(model, page)))
    if name in page.basis.scorecards[:-1]:
        return
    yield _models_table(result, page)
    for name, model in result.models.items():
        column = columns_of(model.months)
        columns = [
            column("month", "month", lambda row: row.month),
            column("loans", "count", lambda row: row.loans),
            column("bad", "count", lambda row: row.bad),
            column("auroc", "auc", lambda row: row.auroc),
            column("gini", "auc", lambda row: row.gini),
            column("ks", "auc", lambda row: row.ks),
            column("reason", Word("reasons"), lambda row: row.auroc.reason),
        ]
        yield Table(f"auroc_months.{name}", t("ranking.monthly", name=name), columns, on_page=False)


def _roc_chart(name: str, model: ModelRanking, page: Page) -> Iterator[Chart]:
    t = page.t
    if model.roc:
        title = t(
            "ranking.roc_unsure"
            if model.auroc.reason
            else "ranking.roc"
            if has_band(name, page)
            else "ranking.roc_approved",
            value=model.auroc.value,
            band=model.auroc.band,
        )
        layers = (
            Line([(0, 0), (1, 1)], t("legend.random"), "reference", dash="dashed", width=0.8),
            Line([(point.fpr, point.tpr) for point in model.roc], name),
        )
        yield Chart(title, "pct", "pct", layers, x_label=t("ranking.fpr"), y_label=t("ranking.tpr"), height=130)


def _trend_chart(model: ModelRanking, page: Page) -> Iterator[Chart]:
    t = page.t
    known = [row.auroc.value for row in model.months if row.auroc.value is not None]
    if len(known) > 1:
        layers = (
            page.baseline_zone(model.baseline),
            Band([(row.month, row.auroc.low, row.auroc.high) for row in model.months], t("legend.interval")),
            Line([(row.month, row.gini) for row in model.months], t("columns.gini"), "second", dash="dashed", width=1),
            Line([(row.month, row.ks) for row in model.months], t("columns.ks"), "reference", dash="dotted", width=1),
            Line([(row.month, row.auroc.value) for row in model.months], t("columns.auroc")),
            page.amber_level(page.thresholds.min_auroc.amber),
        )
        title = t("ranking.trend", low=min(known), high=max(known))
        yield Chart(
            title,
            "month",
            "auc",
            layers,
            y_includes=[0.5],
            height=130,
            shows=["decay", "development_auroc", "auroc_limit"],
        )


def _models_table(result: Ranking, page: Page) -> Table:
    column = columns_of(list(result.models.values()))
    bands = [
        one.auroc.band if has_band(name, page) and not one.auroc.reason else None for name, one in result.models.items()
    ]
    dashes = page.t("ranking.dash") if any(one.auroc.value is None for one in result.models.values()) else ""
    columns = [
        Column("model", "text", list(result.models)),
        column("judged_months", "text", lambda row: page.show(row.judged, "months")),
        column("loans", "int", lambda row: row.loans),
        column("bad", "int", lambda row: row.bad),
        column("auroc", "auc", lambda row: row.auroc),
        Column("band", Word("band"), bands),
        column("gini", "auc", lambda row: row.gini),
        column("ks", "auc", lambda row: row.ks),
    ]
    return Table("models", page.t("ranking.table"), columns, note=paragraph(page.t("ranking.bands"), dashes).text)


SECTION = Section(
    Ranking,
    analyse,
    view,
    checks=(DIRECTION, TWO_VALUES, AUROC, RANKING_POWER, DEVELOPMENT, AUROC_LIMIT),
    is_of_each_scorecard=True,
)
