"""Each model's predicted probabilities against what happened to its booked loans."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from riskreport.blocks import STATUS, Band, Block, Chart, Column, Line, Pair, Table, columns_of, paragraph
from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.counts.segments import Segments, SegmentScores
from riskreport.metrics.calibration import brier, hosmer_lemeshow, jeffreys_p
from riskreport.metrics.rates import Estimate, Rate, wilson
from riskreport.metrics.tally import quantile_positions
from riskreport.months import month_name
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.ranking import Ranking

FEW_SCORES = 20  # each is then a band of its own
CALIBRATION = Check("calibration", Topic.MODEL, ("calibration_ratio",))


@dataclass(frozen=True)
class Fit:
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
class HosmerLemeshow:
    statistic: float
    p: float


@dataclass(frozen=True)
class Calibration:
    overall: Fit
    bands: list[Fit]
    months: list[Fit]
    hosmer_lemeshow: HosmerLemeshow | None
    brier: float
    status: Status
    reason: str | None = None  # why no verdict can be given, however many loans there are


@dataclass(frozen=True)
class ModelCalibration:
    calibration: Calibration | None


@dataclass(frozen=True)
class Calibrations:
    models: dict[str, ModelCalibration]


def analyse(study: Study) -> tuple[Calibrations, list[Verdict]]:
    models = {}
    verdicts = []
    for name, scores in study.portfolio.scores.items():
        calibration = None
        if scores.model.pd and (loans := _with_pd(scores.judged)):
            calibration, verdict = _calibrate(study, scores, loans)
            verdicts.append(verdict)
        elif scores.model.pd and scores.is_live:
            verdicts.append(CALIBRATION.unassessed(study.why_no_outcomes(scores.span.judged) or "too_few", name))
        models[name] = ModelCalibration(calibration)
    return Calibrations(models), verdicts


def _calibrate(study: Study, scores: Scores, loans: Cells) -> tuple[Calibration, Verdict]:
    overall = _fit(study, scores, loans, checks=1)
    bands = _bands(scores, loans)
    score_of = scores.model.score_of
    by_band = [
        replace(
            _fit(study, scores, band, len(bands)), safest=score_of(band["risk"][0]), riskiest=score_of(band["risk"][-1])
        )
        for band in bands
    ]
    months = {month: _with_pd(cells) for month, cells in scores.by_month.items()}
    test = hosmer_lemeshow(
        [(fit.expected, rate) for fit, band in zip(by_band, bands, strict=True) if (rate := band.delinquency_rate)]
    )
    totals = study.portfolio.totals.during(scores.span.judged)
    pd_squared = float(totals[f"pd_squared_{scores.index}"] @ (totals.bad | totals.good))
    verdict = _verdict(study, scores, overall, by_band)
    calibration = Calibration(
        overall=overall,
        bands=by_band,
        months=[
            replace(_fit(study, scores, cells, len(months)), month=month_name(month))
            for month, cells in months.items()
            if cells
        ],
        hosmer_lemeshow=HosmerLemeshow(*test) if test else None,
        brier=brier(overall.loans, overall.bad, float(loans["pd"] @ loans.bad), pd_squared),
        status=verdict.status,
        reason=_why_no_verdict(study, scores),
    )
    return calibration, verdict


def _with_pd(cells: Cells) -> Cells:
    return cells.only("risk", "pd").take(cells["has_pd"] & (cells.bad | cells.good))


def _bands(scores: Scores, loans: Cells) -> list[Cells]:
    """Grades, or tenths of the loans by score with ties kept together."""
    edges = scores.loans.risk
    if not scores.model.order and len(edges) > FEW_SCORES:
        edges = loans["risk"][quantile_positions(loans.mass.total, np.arange(1, 11) / 10)]
    ends = np.unique(np.r_[0, np.searchsorted(loans["risk"], edges, "right"), len(loans)])
    return [loans.take(slice(start, end)) for start, end in pairwise(ends)]


def _fit(study: Study, scores: Scores, loans: Cells, checks: int) -> Fit:
    actual = loans.delinquency_rate or Rate(0, 0)
    expected = float(loans["pd"].sum()) / loans.total()
    p = jeffreys_p(expected, actual)
    levels = study.thresholds.calibration_ratio
    too_low = study.alert(actual.value / max(expected, 1e-12), levels, p, 2 * checks)
    too_high = study.alert(expected / max(actual.value, 1e-12), levels, 1 - p, 2 * checks).at_most_amber()
    status = Status.worst((too_low, too_high))
    is_small = max(expected, actual.value) * actual.size < study.thresholds.min_outcomes
    if is_small or _why_no_verdict(study, scores) or (study.outcome_doubt and not status.is_alert):
        status = Status.UNASSESSED
    return Fit(
        loans=loans.total(),
        bad=loans.total(loans.bad),
        expected=expected,
        actual=wilson(actual),
        jeffreys_p=p,
        status=status,
    )


def _verdict(study: Study, scores: Scores, overall: Fit, bands: list[Fit]) -> Verdict:
    if overall.status is Status.UNASSESSED:
        return CALIBRATION.unassessed(_why_no_verdict(study, scores) or study.outcome_doubt or "too_few", scores.name)
    off = sum(band.status.is_alert for band in bands)
    if overall.status.is_alert:
        status = study.of_model(scores, overall.status)
        wording = "too_low" if (overall.actual.value or 0) > overall.expected else "too_high"
    else:
        status = Status.AMBER if off else Status.GREEN
        wording = "bands" if off else "close"
    verdict = CALIBRATION.verdict(
        status, wording, subject=scores.name, expected=overall.expected, actual=overall.actual.value, bands=off
    )
    is_too_low = status.is_alert and (overall.actual.value or 0) > overall.expected
    place = _only_place(study) if is_too_low and scores is study.portfolio.headline else None
    return replace(verdict, wording="one_segment", values={**verdict.values, **place}) if place else verdict


def _why_no_verdict(study: Study, scores: Scores) -> str | None:
    if study.is_status_only:
        return "status_only"
    window = study.settings.outcome.window_months if study.settings.outcome else None
    return (
        "other_horizon" if scores.model.pd_months and window is not None and scores.model.pd_months != window else None
    )


def _only_place(study: Study) -> dict[str, Any] | None:
    """The value of a segment, with at most half of the loans, outside which the PD is right."""
    levels = study.thresholds.calibration_ratio
    close = math.sqrt(levels.amber or levels.red or 1)
    found = []
    for segment, scored in zip(study.counts(Segments()), study.counts(SegmentScores()), strict=False):
        cells = scored.cells
        own = np.array(
            [np.bincount(cells["value"], one) for one in (cells["with_pd"], cells["with_pd"] * cells.bad, cells["pd"])]
        )
        loans, bad, expected = own.sum(axis=1, keepdims=True) - own
        for index in np.flatnonzero((own[0] > 0) & (own[0] <= loans) & (expected > 0)).tolist():
            if segment.values[index] is not None and 1 / close < bad[index] / expected[index] < close:
                place = {"column": segment.name, "value": segment.values[index]}
                rates = {"own_actual": own[1, index] / own[0, index], "own_expected": own[2, index] / own[0, index]}
                found.append(((own[1, index] - own[2, index]) / own[0, index], place | rates))
    return max(found, key=lambda one: one[0])[1] if found else None


def view(result: Calibrations, page: Page) -> Iterator[Block]:
    t = page.t
    with_pd = {name: model.calibration for name, model in result.models.items() if model.calibration}
    shown = page.model if page.model in with_pd or len(page.basis.scorecards) > 1 else next(iter(with_pd), None)
    if shown not in with_pd:
        return
    for name, calibration in with_pd.items():
        if name == shown:
            yield from _introduction(name, calibration, page)
        column = columns_of(calibration.bands)
        ends = [
            column("safest", "score", lambda row: row.safest),
            column("riskiest", "score", lambda row: row.riskiest),
        ]
        columns = ends + _columns(calibration.bands)
        yield Table(
            f"calibration.{name}",
            t("calibration.table"),
            columns,
            note=t("calibration.rule"),
            on_page=name == shown,
            is_technical=True,
        )
        columns = [Column("month", "month", [row.month for row in calibration.months]), *_columns(calibration.months)]
        yield Table(f"calibration_months.{name}", t("calibration.monthly", name=name), columns, on_page=False)


def _introduction(name: str, calibration: Calibration, page: Page) -> Iterator[Block]:
    t = page.t
    overall = calibration.overall
    test = calibration.hosmer_lemeshow
    is_small_gap = overall.status is Status.GREEN and min(overall.jeffreys_p, 1 - overall.jeffreys_p) < 0.025
    yield paragraph(
        t(
            "calibration.intro",
            name=name,
            months=page.results.of(Ranking).models[name].judged,
            expected=overall.expected,
            actual=overall.actual.value,
            p=overall.jeffreys_p,
            brier=calibration.brier,
        ),
        t("calibration.hosmer_lemeshow", statistic=test.statistic, p=test.p) if test else "",
        page.why(calibration.reason),
        t("calibration.small_gap", limit=page.thresholds.calibration_ratio.amber) if is_small_gap else "",
    )
    by_band = []
    if len(calibration.bands) > 1:
        last = calibration.bands[-1]
        title = t("calibration.bands_chart", expected=last.expected, actual=last.actual.value)
        layers = _layers(list(enumerate(calibration.bands, 1)), page)
        by_band.append(Chart(title, "int", "pct", layers, x_label=t("calibration.safest_first")))
    by_month = []
    if len(calibration.months) > 1:
        last = calibration.months[-1]
        title = t("calibration.months_chart", month=last.month, expected=last.expected, actual=last.actual.value)
        by_month.append(
            Chart(title, "month", "pct", _layers([(str(fit.month), fit) for fit in calibration.months], page))
        )
    yield Pair(by_band, by_month)


def _layers(fits: Sequence[tuple[int | str, Fit]], page: Page) -> list[Band | Line]:
    return [
        Band([(x, fit.actual.low, fit.actual.high) for x, fit in fits], page.t("legend.interval")),
        Line([(x, fit.expected) for x, fit in fits], page.t("columns.expected"), "second", dash="dashed"),
        Line([(x, fit.actual.value) for x, fit in fits], page.t("columns.actual")),
    ]


def _columns(fits: list[Fit]) -> list[Column]:
    column = columns_of(fits)
    return [
        column("loans", "int", lambda row: row.loans),
        column("bad", "int", lambda row: row.bad),
        column("expected", "pct", lambda row: row.expected),
        column("actual", "pct", lambda row: row.actual),
        column("jeffreys_p", "p", lambda row: row.jeffreys_p),
        column("status", STATUS, lambda row: row.status),
    ]


SECTION = Section(
    Calibrations, analyse, view, requests=[Segments(), SegmentScores()], checks=[CALIBRATION], is_of_each_scorecard=True
)
