"""Each model's predicted probabilities against what happened to its booked loans."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics.calibration import brier, hosmer_lemeshow, jeffreys_p
from riskreport.metrics.rates import Estimate, Rate, wilson
from riskreport.metrics.tally import quantile_positions
from riskreport.months import month_name
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.scores import Scores

FEW_SCORES = 20  # each is then a band of its own


@dataclass(frozen=True)
class Comparison:
    loans: float
    bad: float
    expected: float
    actual: Estimate
    jeffreys_p: float
    status: Status
    month: str | None = None
    safest: float | str | None = None  # a band's scores
    riskiest: float | str | None = None


@dataclass(frozen=True)
class Calibration:
    overall: Comparison
    bands: list[Comparison]
    months: list[Comparison]
    hosmer_lemeshow: dict[str, float] | None
    brier: float
    status: Status


def analyse(study: Study) -> Results:
    for index, (name, scores) in enumerate(study.portfolio.scores.items()):
        loans = _with_pd(scores.judged) if scores.model.pd else None
        if not loans:
            yield Figure("calibration", None, name)
            if scores.model.pd and scores is study.portfolio.live:
                yield unassessed("calibration", study.why_no_outcomes(scores.span.judged) or "too_few", name)
            continue
        overall, bands = _compare(study, loans, checks=1), _bands(scores, loans)
        rows = [
            _compare(
                study,
                band,
                len(bands),
                safest=scores.model.score_of(band["risk"][0]),
                riskiest=scores.model.score_of(band["risk"][-1]),
            )
            for band in bands
        ]
        months = [(month, _with_pd(cells)) for month, cells in scores.by_month.items()]
        test = hosmer_lemeshow(
            [(row.expected, rate) for row, band in zip(rows, bands, strict=True) if (rate := band.delinquency_rate)]
        )
        totals = study.portfolio.totals.during(scores.span.judged)
        pd_squared = float(totals[f"pd_squared_{index}"] @ (totals.bad | totals.good))
        finding = _finding(study, scores, overall, rows)
        calibration = Calibration(
            overall,
            rows,
            [_compare(study, cells, len(months), month=month_name(month)) for month, cells in months if cells],
            {"statistic": test[0], "p": test[1]} if test else None,
            brier(overall.loans, overall.bad, float(loans["pd"] @ loans.bad), pd_squared),
            finding.status,
        )
        yield from (Figure("calibration", calibration, name), finding)


def _with_pd(cells: Cells) -> Cells:
    return cells.only("risk", "pd").take(cells["has_pd"] & (cells.bad | cells.good))


def _bands(scores: Scores, loans: Cells) -> list[Cells]:
    """Grades, or tenths of the loans by score with ties kept together."""
    edges = scores.loans.risk
    if not scores.model.order and len(edges) > FEW_SCORES:
        edges = loans["risk"][quantile_positions(loans.mass.total, np.arange(1, 11) / 10)]
    ends = np.unique(np.r_[0, np.searchsorted(loans["risk"], edges, "right"), len(loans)])
    return [loans.take(slice(start, end)) for start, end in pairwise(ends)]


def _compare(
    study: Study,
    loans: Cells,
    checks: int,
    month: str | None = None,
    safest: float | str | None = None,
    riskiest: float | str | None = None,
) -> Comparison:
    actual = loans.delinquency_rate or Rate(0, 0)
    expected = float(loans["pd"].sum()) / loans.total()
    p, levels = jeffreys_p(expected, actual), study.thresholds.calibration_ratio
    too_low = study.alert(actual.value / max(expected, 1e-12), levels, p, 2 * checks)
    too_high = study.alert(expected / max(actual.value, 1e-12), levels, 1 - p, 2 * checks).at_most_amber()
    status = too_low if too_low.is_alert else too_high
    is_small = max(expected, actual.value) * actual.size < study.thresholds.min_outcomes
    if is_small or study.is_status_only or (study.outcome_doubt and not status.is_alert):
        status = Status.UNASSESSED
    return Comparison(
        loans.total(), loans.total(loans.bad), expected, wilson(actual), p, status, month, safest, riskiest
    )


def _finding(study: Study, scores: Scores, overall: Comparison, bands: list[Comparison]) -> Finding:
    if overall.status is Status.UNASSESSED:
        return unassessed(
            "calibration", "status_only" if study.is_status_only else study.outcome_doubt or "too_few", scores.name
        )
    off = sum(band.status.is_alert for band in bands)
    values = {"expected": overall.expected, "actual": overall.actual.value, "bands": off}
    if overall.status.is_alert:
        wording = "too_low" if (overall.actual.value or 0) > overall.expected else "too_high"
        return Finding("calibration", study.of_model(scores, overall.status), wording, values, scores.name)
    return Finding(
        "calibration", Status.AMBER if off else Status.GREEN, "bands" if off else "close", values, scores.name
    )
