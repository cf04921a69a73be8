"""Drift of each score and feature from the baseline, on all applicants."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from riskreport.analysis.findings import RED_STRICTNESS, Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics.stability import shift
from riskreport.months import month_name
from riskreport.portfolio.distributions import Distribution, score_distribution
from riskreport.portfolio.scores import Scores

MOST_BINS = 15


@dataclass(frozen=True)
class Bin:
    """A category or code, a range of numbers (over `above`, up to `up_to`), or the blanks."""

    baseline: float
    period: float
    psi: float
    blank: bool = False
    rare: bool = False  # a category that too few applications have for it to be named
    category: str | None = None
    above: float | None = None
    up_to: float | None = None


@dataclass(frozen=True)
class Psi:
    name: str
    value: float | None = None
    status: Status = Status.UNASSESSED
    reason: str | None = None
    months: list[dict[str, str | float]] = field(default_factory=list)
    bins: list[Bin] = field(default_factory=list)
    moved_most: Bin | None = None


def analyse(study: Study) -> Results:
    for name, scores in study.portfolio.scores.items():
        if scores.model.covers(study.period):
            psi = _psi(study, score_distribution(scores, scores.span.baseline), scores.span.baseline, checks=1)
            yield _finding("score_psi", psi, study.of_model(scores, psi.status), study.period)
        else:
            psi = Psi(name, reason="other_months")
        yield Figure("psi", psi, name)
        yield from _score_break(study, scores)
    features, baseline = study.portfolio.features, study.portfolio.span.baseline
    drift = [_psi(study, feature, baseline, len(features)) for feature in features]
    yield Figure("features", drift)
    yield from (_finding("feature_psi", psi, psi.status, study.period) for psi in drift)


def _psi(study: Study, column: Distribution, baseline: Sequence[int], checks: int) -> Psi:
    if reason := study.why_no_baseline(baseline):
        return Psi(column.name, reason=reason)
    expected, actual = column.during(baseline), column.during([study.period])
    if not (expected + actual).total[:-1].any():
        return Psi(column.name, reason="all_blank")
    shifts = {month: shift(expected, mass) for month, mass in column.by_month.items()}
    months: list[dict[str, str | float]] = [
        {"month": month_name(m), "value": one.psi} for m, one in shifts.items() if one
    ]
    now = shifts.get(study.period)
    if not now:
        return Psi(column.name, reason="too_few", months=months)
    present = np.flatnonzero((expected + actual).total)
    shown = np.sort(present[np.argsort(-now.parts[present], kind="stable")[:MOST_BINS]]).tolist()
    shares = expected.total / float(expected), actual.total / float(actual)
    bins = [_bin(column, index, shares[0][index], shares[1][index], now.parts[index]) for index in shown]
    enough = min(expected.size, actual.size) >= study.thresholds.min_outcomes
    status = study.alert(now.psi, study.thresholds.psi, now.p, checks) if enough else Status.UNASSESSED
    return Psi(
        column.name, now.psi, status, None if enough else "too_few", months, bins, max(bins, key=lambda one: one.psi)
    )


def _bin(column: Distribution, index: int, baseline: float, period: float, psi: float) -> Bin:
    if index == column.bins - 1:
        return Bin(baseline, period, psi, blank=True)
    if column.edges is None or index >= column.ranges:
        name = column.values[index - column.ranges]
        return Bin(baseline, period, psi, rare=name is None, category=name)
    ends = [None, *column.edges.tolist(), None]
    return Bin(baseline, period, psi, above=ends[index], up_to=ends[index + 1])


def _finding(check: str, psi: Psi, status: Status, month: int) -> Finding:
    if psi.reason:
        return unassessed(check, psi.reason, psi.name)
    return Finding(
        check, status, "moved" if status.is_alert else "steady", {"value": psi.value, "month": month}, psi.name
    )


def _score_break(study: Study, scores: Scores) -> Results:
    """Two scales pooled as one rank far worse than either does."""
    if len(scores.span.judged) < 2:
        return
    by_month = score_distribution(scores, scores.span.judged).by_month
    months = [month for month in scores.span.judged if month in by_month and by_month[month][:-1].size]
    breaks = [
        (step.psi, before, after)
        for before, after in pairwise(months)
        if (step := shift(by_month[before][:-1], by_month[after][:-1]))
        and step.psi >= study.thresholds.score_break
        and step.p * len(months) < study.thresholds.significance / RED_STRICTNESS
    ]
    if breaks:
        psi, before, after = max(breaks)
        values = {"value": psi, "before": month_name(before), "after": month_name(after)}
        yield Finding("score_break", Status.AMBER, values=values, subject=scores.name)
