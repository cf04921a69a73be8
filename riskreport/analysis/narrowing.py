"""Month by month, how much of the score range the approved loans still span."""

from dataclasses import dataclass

import numpy as np

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Change, Study
from riskreport.metrics.selection import retained
from riskreport.metrics.tally import FINE_BINS, quantile_positions
from riskreport.months import month_name
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.scores import Scores


@dataclass(frozen=True)
class MonthRow:
    month: str
    approval_rate: float | None  # of scored applicants
    retained: float | None
    score_p01: float | str | None  # of approved applicants
    score_p99: float | str | None
    cutoff: float | str | None


def retained_in(cells: Cells) -> float | None:
    risk, mass = cells["risk"], cells.mass.total
    edges = np.unique(risk[::-1][:: max(1, len(risk) // (10 * FINE_BINS))])
    return retained(cells.up_to(edges, mass * ~cells.declined), cells.up_to(edges, mass))


def analyse(study: Study) -> Results:
    for name, scores in study.portfolio.scores.items():
        rows = {month: _month_row(study, scores, month, cells) for month, cells in scores.by_month.items()}
        yield Figure("narrowing", list(rows.values()), name)
        if scores is study.portfolio.live and study.sees_declines:
            yield _finding(study, scores, rows)


def _month_row(study: Study, scores: Scores, month: int, cells: Cells) -> MonthRow:
    model, approved = scores.model, cells.mass.total * ~cells.declined
    ends: list[float | str | None] = [None, None]
    if approved.any():
        risks = cells["risk"][quantile_positions(approved, [0.01, 0.99])][:: model.sign]
        ends = [model.score_of(risk) for risk in risks]
    return MonthRow(
        month_name(month),
        float(approved.sum()) / cells.total() if study.sees_declines else None,
        retained_in(cells) if study.sees_declines else None,
        ends[0],
        ends[1],
        model.cutoff_score(month),
    )


def _finding(study: Study, scores: Scores, rows: dict[int, MonthRow]) -> Finding:
    baseline = [row.retained for month, row in rows.items() if month in scores.span.baseline and row.retained]
    now = rows[study.period].retained if study.period in rows else None
    totals = study.portfolio.totals
    change = Change.of(totals.during(scores.span.baseline).approval_rate, totals.during([study.period]).approval_rate)
    if now is None or not baseline or not change or study.approval_status(change) is Status.UNASSESSED:
        return unassessed("narrowing", study.why_no_baseline(scores.span.baseline) or "too_few", scores.name)
    before = sum(baseline) / len(baseline)
    # `retained` is about the approval rate under a hard cutoff, so it is about as noisy.
    noise = 2 * np.sqrt(before * max(1 - before, 0.05) * (1 / change.before.size + 1 / change.after.size))
    narrowed = before - now >= max(study.thresholds.narrowing, noise)
    status, wording = (Status.AMBER, "narrowed") if narrowed else (Status.GREEN, "steady")
    return Finding("narrowing", status, wording, {"before": before, "after": now}, scores.name)
