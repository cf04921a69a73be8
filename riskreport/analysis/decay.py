"""Has the model decayed, or has a tighter cutoff only made it look so?"""

from dataclasses import dataclass, replace

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.overrides import override_masks
from riskreport.analysis.study import Change, Months, Study
from riskreport.config.thresholds import Levels
from riskreport.metrics import ranking
from riskreport.metrics.decay import like_for_like
from riskreport.metrics.rates import Z95, two_sided_p
from riskreport.portfolio.scores import Scores

MANY_OVERRIDES = 0.02  # of decisions
APPROVAL_MOVED = 0.05


@dataclass(frozen=True)
class Decay:
    status: Status = Status.UNASSESSED
    reason: str | None = None
    baseline: Months | None = None
    recent: Months | None = None
    baseline_auroc: float | None = None
    recent_auroc: float | None = None
    raw_change: float | None = None
    change: float | None = None  # like for like: the model's part
    low: float | None = None
    high: float | None = None
    from_selection: float | None = None  # the rest: who was approved
    kept_share: float | None = None


def analyse(study: Study) -> Results:
    for name, scores in study.portfolio.scores.items():
        decay = _test(study, scores)
        if decay.status is Status.UNASSESSED:
            finding = unassessed("decay", decay.reason or "too_few", name)
        else:
            is_material = (decay.change or 0) <= -study.thresholds.auroc_change
            wording = decay.reason or ("decayed" if decay.status.is_alert else "noise" if is_material else "none")
            finding = study.on_outcomes(
                Finding("decay", study.of_model(scores, decay.status), wording, vars(decay), name)
            )
        yield Figure(
            "decay", replace(decay, status=finding.status, reason=finding.reason) if finding.reason else decay, name
        )
        if scores.span.judged or scores is study.portfolio.live:
            yield finding


def _test(study: Study, scores: Scores) -> Decay:
    if reason := study.why_not_comparable(scores):
        return Decay(reason=reason)
    months = scores.span.mature_baseline, scores.span.recent
    before, after = (scores.tally_of(side, all_outcomes=True) for side in months)
    first, second = ranking.area(before), ranking.area(after)
    if first is None or second is None:
        return Decay(reason="too_few")
    raw = Decay(Status.UNASSESSED, "too_few", Months.of(months[0]), Months.of(months[1]), first, second, second - first)
    matched = like_for_like(before, after, study.thresholds.min_outcomes)
    if not matched:
        return raw
    margin, level = Z95 * matched.standard_error, study.thresholds.auroc_change
    p = two_sided_p(matched.change / matched.standard_error) if matched.standard_error else float(not matched.change)
    status = study.alert(-matched.change, Levels(amber=level, red=level), p)
    is_in_doubt = status.is_alert and _underwriters_may_explain_it(study, scores)
    return replace(
        raw,
        status=status.at_most_amber() if is_in_doubt else status,
        reason="overrides" if is_in_doubt else None,
        change=matched.change,
        low=matched.change - margin,
        high=matched.change + margin,
        from_selection=second - first - matched.change,
        kept_share=matched.kept_share,
    )


def _underwriters_may_explain_it(study: Study, scores: Scores) -> bool:
    """Overrides select on what the score does not see, which no reweighting by score can undo."""
    span, totals = scores.span, study.portfolio.totals
    change = Change.of(totals.during(span.mature_baseline).approval_rate, totals.during(span.recent).approval_rate)
    if not change or abs(change.difference) <= APPROVAL_MOVED or study.evidence[scores.name].level == "complete":
        return False
    months = [cells for month, cells in scores.by_month.items() if month in (*span.mature_baseline, *span.recent)]
    overrides = sum(cells.total(mask) for cells in months for mask in override_masks(scores, cells))
    return overrides > MANY_OVERRIDES * sum(cells.total() for cells in months)
