"""Month by month, how much of the score range the approved loans still span."""

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.metrics.selection import retained
from riskreport.metrics.tally import FINE_BINS, quantile_positions
from riskreport.months import month_name
from riskreport.sections.core import Change, Check, Status, Study, Topic, Verdict
from riskreport.sections.core.selection import MonthRow

NARROWING = Check("narrowing", Topic.SELECTION, ("narrowing",))


def retained_in(cells: Cells) -> float | None:
    risk = cells["risk"]
    mass = cells.mass.total
    edges = np.unique(risk[::-1][:: max(1, len(risk) // (10 * FINE_BINS))])
    return retained(cells.up_to(edges, mass * ~cells.declined), cells.up_to(edges, mass))


def by_month(study: Study, scores: Scores) -> dict[int, MonthRow]:
    return {month: _month_row(study, scores, month, cells) for month, cells in scores.by_month.items()}


def _month_row(study: Study, scores: Scores, month: int, cells: Cells) -> MonthRow:
    model = scores.model
    approved = cells.mass.total * ~cells.declined
    ends: list[float | str | None] = [None, None]
    if approved.any():
        risks = cells["risk"][quantile_positions(approved, [0.01, 0.99])][:: model.sign]
        ends = [model.score_of(risk) for risk in risks]
    return MonthRow(
        month=month_name(month),
        approval_rate=float(approved.sum()) / cells.total() if study.sees_declines else None,
        retained=retained_in(cells) if study.sees_declines else None,
        score_p01=ends[0],
        score_p99=ends[1],
        cutoff=model.cutoff_score(month),
    )


def verdict_on(study: Study, scores: Scores, rows: dict[int, MonthRow]) -> Verdict:
    baseline = [row.retained for month, row in rows.items() if month in scores.span.baseline and row.retained]
    now = rows[study.period].retained if study.period in rows else None
    totals = scores.totals
    change = Change.of(totals.during(scores.span.baseline).approval_rate, totals.during([study.period]).approval_rate)
    if now is None or not baseline or not change or study.approval_status(change) is Status.UNASSESSED:
        return NARROWING.unassessed(study.why_no_baseline(scores.span.baseline) or "too_few", scores.name)
    before = sum(baseline) / len(baseline)
    # `retained` is about the approval rate under a hard cutoff, so it is about as noisy.
    noise = 3 * np.sqrt(before * max(1 - before, 0.05) * (1 / change.before.size + 1 / change.after.size))
    narrowed = before - now >= max(study.thresholds.narrowing, noise)
    status, wording = (Status.AMBER, "narrowed") if narrowed else (Status.GREEN, "steady")
    cutoffs = {scores.model.cutoff_risk(month) for month in scores.span.baseline} - {None}
    cutoff = scores.model.cutoff_risk(study.period)
    if narrowed and cutoff is not None and any(one is not None and cutoff < one for one in cutoffs):
        status = Status.GREEN
        wording = "planned"
    return NARROWING.verdict(status, wording, subject=scores.name, before=before, after=now)
