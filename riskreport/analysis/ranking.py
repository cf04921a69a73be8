"""How well each model orders the booked loans: AUROC, KS, the ROC curve and the two gain tables."""

from dataclasses import dataclass

from riskreport.analysis.findings import Figure, Finding, Results, Status, limit_finding, unassessed
from riskreport.analysis.study import Months, Study
from riskreport.metrics import ranking
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.tally import Tally, quantile_positions
from riskreport.months import month_name
from riskreport.portfolio.scores import Scores


@dataclass(frozen=True)
class Auroc:
    value: float | None
    low: float | None
    high: float | None
    band: str | None
    reason: str | None  # why it is undefined, or gets no verdict


@dataclass(frozen=True)
class MonthRow:
    month: str
    loans: float
    bad: float
    auroc: Auroc
    gini: float | None
    ks: float | None


@dataclass(frozen=True)
class RepaymentRow:
    decile: int
    loans: float
    good: float
    cumulative_good: float
    cumulative_gain: float | None
    repayment_rate: float  # of all the loans down to this cutoff
    score_cutoff: float | str  # the riskiest score included


def auroc_of(tally: Tally, min_outcomes: int, no_loans: str = "no_loans") -> Auroc:
    estimate = ranking.auroc(tally)
    reason: str | None
    if estimate.value is None:
        reason = "one_class" if float(tally.observed) else no_loans
    else:
        reason = "too_few" if min(tally.bad.size, tally.good.size) < min_outcomes else None
    return Auroc(estimate.value, estimate.low, estimate.high, ranking.band(estimate.value), reason)


def _gini(auroc: Auroc) -> float | None:
    return None if auroc.value is None else 2 * auroc.value - 1


def analyse(study: Study) -> Results:
    minimum = study.thresholds.min_outcomes
    for name, scores in study.portfolio.scores.items():
        tally, unscored = scores.loans, scores.unscored.during(scores.span.judged)
        no_loans = "other_months" if study.portfolio.span.judged and not scores.span.judged else "no_loans"
        auroc = auroc_of(tally, minimum, study.why_no_outcomes(study.portfolio.span.judged) or no_loans)
        curve = ranking.roc_curve(tally) if auroc.value is not None else ((), ())
        figures = {
            "population": "approved",
            "live": scores is study.portfolio.live,
            "judged": Months.of(scores.span.judged),
            "baseline": Months.of(scores.span.baseline),
            "loans": float(tally.observed),
            "bad": float(tally.bad),
            "unscored_loans": unscored.total(unscored.good | unscored.bad),
            "auroc": auroc,
            "gini": _gini(auroc),
            "ks": ranking.ks(tally),
            "grouping_error": ranking.tie_error(tally) if scores.is_grouped else None,
            "roc": [{"fpr": fpr, "tpr": tpr} for fpr, tpr in zip(*curve, strict=True)],
            "gains": ranking.gains(tally),
            "repayment_gains": _repayment_gains(scores),
            "months": _trend(study, scores),
        }
        yield from (Figure(key, value, name) for key, value in figures.items())
        yield from _findings(study, scores, auroc)


def _trend(study: Study, scores: Scores) -> list[MonthRow]:
    rows = []
    for month, cells in scores.by_month.items():
        if study.settings.outcome and study.portfolio.calendar.is_mature(month):
            tally = cells.ranked_loans()
            auroc = auroc_of(tally, study.thresholds.min_outcomes)
            loans, bad = float(tally.observed), float(tally.bad)
            rows.append(MonthRow(month_name(month), loans, bad, auroc, _gini(auroc), ranking.ks(tally)))
    return rows


def _repayment_gains(scores: Scores) -> list[RepaymentRow]:
    tally = scores.loans
    tenth = float(tally.observed) / 10
    if not tenth:
        return []
    gathered = ranking.gathered_by_tenths(tally.observed.total, tally.good.total).tolist()
    cutoffs = tally.risk[quantile_positions(tally.observed.total, ranking.TENTHS)]
    return [
        RepaymentRow(
            decile,
            tenth,
            gathered[decile] - gathered[decile - 1],
            gathered[decile],
            ratio(gathered[decile], gathered[-1]),
            min(1.0, gathered[decile] / (decile * tenth)),
            scores.model.score_of(cutoffs[decile]),
        )
        for decile in range(1, 11)
    ]


def _findings(study: Study, scores: Scores, auroc: Auroc) -> Results:
    values = {"value": auroc.value, "low": auroc.low, "high": auroc.high}
    if not auroc.reason and auroc.high is not None and auroc.high < 0.5:
        yield Finding("direction", study.of_model(scores, Status.RED), values=values, subject=scores.name)
    risk = scores.cells["risk"]
    if len(risk) and (low := risk.min()) < (high := risk.max()) and ((risk == low) | (risk == high)).all():
        yield Finding("two_values", Status.AMBER, subject=scores.name)
    if scores is not study.portfolio.headline:
        return

    # The bands were made for whole populations, so approved loans alone raise no alert from them.
    evidence, everyone = study.evidence[scores.name], Estimate()
    if evidence.level == "complete" and evidence.tally:
        complete = auroc_of(evidence.tally, study.thresholds.min_outcomes)
        everyone = everyone if complete.reason else Estimate(complete.value, complete.low, complete.high)
    elif evidence.test and evidence.test.measured and evidence.test.speaks_for_all:
        everyone = evidence.test.measured.auroc
    if everyone.value is None or everyone.high is None:
        yield unassessed("auroc", auroc.reason or "approved_only", scores.name)
    elif ranking.band(everyone.value) != ranking.band(everyone.high) and ranking.band(everyone.value) == "sub-optimal":
        yield unassessed("auroc", "wide_interval", scores.name)
    else:
        band = ranking.band(everyone.value)
        status = Status.AMBER if band == "sub-optimal" else Status.GREEN
        yield study.on_outcomes(Finding("auroc", status, values=vars(everyone) | {"band": band}, subject=scores.name))
    # A team's limit is on the figure that page one leads with.
    led_with = everyone.value if evidence.level == "complete" else None if auroc.reason else auroc.value
    if limit := limit_finding("auroc_limit", led_with, study.thresholds.min_auroc, is_floor=True):
        yield study.on_outcomes(limit)
