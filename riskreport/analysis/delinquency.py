"""The delinquency rate of the judged months, against the baseline."""

from dataclasses import dataclass

from riskreport.analysis.approval import rate_by_amount
from riskreport.analysis.findings import Figure, Finding, Results, Status, limit_finding, unassessed
from riskreport.analysis.study import Change, Months, Study
from riskreport.analysis.unknowns import among_mature
from riskreport.metrics.rates import Estimate, ratio, wilson
from riskreport.portfolio.states import State


@dataclass(frozen=True)
class Delinquency:
    good: float
    bad: float
    unknown: float
    rate: float | None
    low: float | None
    high: float | None
    from_: str | None
    to: str | None
    by_amount: Estimate
    possible: Estimate  # if the unknown outcomes were all good, or all bad
    in_doubt: bool  # so many are unknown that `possible` is the figure to quote
    baseline_rate: float | None
    recent: Months  # the judged months outside the baseline
    recent_rate: float | None
    change: float | None
    amber_at: float | None
    status: Status


def analyse(study: Study) -> Results:
    cells, span, totals = study.judged, study.portfolio.span, study.portfolio.totals
    good, bad, unknown = (cells.total(cells.are(state)) for state in (State.GOOD, State.BAD, State.UNKNOWN))
    rate, months = wilson(cells.delinquency_rate), Months.of(span.judged)
    possible = Estimate(None, ratio(bad, good + bad + unknown), ratio(bad + unknown, good + bad + unknown))

    reason, change = study.why_not_comparable(), None
    if not reason:
        change = Change.of(*(totals.during(side).delinquency_rate for side in (span.mature_baseline, span.recent)))
    status = study.rise_status(change, study.thresholds.delinquency_ratio)
    if change and status is not Status.UNASSESSED:
        values = change.values | {"recent": span.recent, "baseline": span.mature_baseline}
        finding = study.on_outcomes(
            Finding("delinquency_rate", status, "rose" if status.is_alert else "steady", values)
        )
    else:
        finding = unassessed("delinquency_rate", reason or "too_few")
    amber = study.thresholds.delinquency_ratio.amber
    yield finding
    yield Figure(
        "delinquency",
        Delinquency(
            good,
            bad,
            unknown,
            rate.value,
            rate.low,
            rate.high,
            months.from_,
            months.to,
            rate_by_amount(cells, cells.bad, cells.good),
            possible,
            in_doubt=bool(
                study.settings.outcome and unknown and (study.unknown_doubt == "unknown_outcomes" or study.early_doubt)
            ),
            baseline_rate=change.before.value if change else None,
            recent=Months.of(span.recent),
            recent_rate=change.after.value if change else None,
            change=change.difference if change else None,
            amber_at=change.before.value * amber if change and amber else None,
            status=finding.status,
        ),
    )

    if limit := limit_finding("delinquency_limit", rate.value, study.thresholds.max_delinquency_rate):
        is_thin = cells.mass[cells.good | cells.bad].size < study.thresholds.min_segment
        yield unassessed(limit.check, "too_few") if is_thin and not limit.status.is_alert else study.on_outcomes(limit)
    if study.settings.outcome and study.unknown_doubt:
        yield _doubt(study, study.unknown_doubt, possible)


def _doubt(study: Study, doubt: str, possible: Estimate) -> Finding:
    span = study.portfolio.span
    found = among_mature(study.portfolio, span.mature_baseline if doubt == "unknown_baseline" else span.judged)
    wording = "result"
    if doubt == "unknown_outcomes" and found.hide_bad_loans:
        wording = "left_late"
    elif doubt == "unknown_outcomes" and float(found.lost) > float(found.unknown) / 2:
        wording = "lost"
    return Finding(doubt, Status.AMBER, wording, found.values | {"low": possible.low, "high": possible.high})
