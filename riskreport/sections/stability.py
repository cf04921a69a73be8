"""Drift of each score and feature from the baseline, on all applicants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from riskreport.blocks import STATUS, Block, Chart, Column, Layer, Level, Line, Pair, Table, columns_of, paragraph
from riskreport.counts.distributions import Distribution, score_distribution
from riskreport.counts.features import Features
from riskreport.counts.scores import Scores
from riskreport.metrics.stability import psi_test
from riskreport.metrics.tally import Floats, Mass
from riskreport.months import Months, month_name, parse_month
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.bins import BinLimits, bin_name, limits_of
from riskreport.sections.core.checks import RED_STRICTNESS
from riskreport.sections.core.pooling import judge_pooled, pools

MOST_BINS = 15
ORDINARY_SHIFT = 0.35  # of the amber level; seasons alone move applicants about this far
SCORE_PSI = Check("score_psi", Topic.MODEL, ("psi",))
FEATURE_PSI = Check("feature_psi", Topic.MODEL, ("psi",))
SCORE_BREAK = Check("score_break", Topic.MODEL, ("score_break",))


@dataclass(frozen=True)
class Bin(BinLimits):
    baseline: float
    period: float
    psi: float


@dataclass(frozen=True)
class MonthPsi:
    month: str
    value: float


@dataclass(frozen=True)
class Psi:
    name: str
    value: float | None = None
    status: Status = Status.UNASSESSED
    reason: str | None = None
    months: list[MonthPsi] = field(default_factory=list)
    bins: list[Bin] = field(default_factory=list)
    moved_most: Bin | None = None
    tested: Months | None = None  # the period, or more months if it is small
    tested_value: float | None = None
    towards: str | None = None  # higher or lower, if numbers have moved one way


@dataclass(frozen=True)
class ModelPsi:
    psi: Psi


@dataclass(frozen=True)
class Stability:
    features: list[Psi]
    models: dict[str, ModelPsi]


def analyse(study: Study) -> tuple[Stability, list[Verdict]]:
    models = {}
    verdicts = []
    for name, scores in study.portfolio.scores.items():
        psi = Psi(name, reason="other_months")
        if scores.model.covers(study.period):
            scored = score_distribution(scores, scores.span.baseline).without_blanks()  # those are Data quality's
            psi = _psi(study, scored, scores.span.baseline, checks=1)
            verdicts.append(_verdict(SCORE_PSI, psi, study.of_model(scores, psi.status)))
        models[name] = ModelPsi(psi)
        verdicts += _score_break(study, scores)
    features = study.counts(Features())
    drift = [_psi(study, feature, study.portfolio.span.baseline, len(features)) for feature in features]
    verdicts += (_verdict(FEATURE_PSI, psi, psi.status) for psi in drift)
    return Stability(drift, models), verdicts


def _psi(study: Study, column: Distribution, baseline: Sequence[int], checks: int) -> Psi:
    if reason := study.why_no_baseline(baseline):
        return Psi(column.name, reason=reason)
    expected, actual = column.during(baseline), column.during([study.period])
    if not (expected + actual).total[:-1].any():
        return Psi(column.name, reason="all_blank")
    shifts = {month: psi_test(expected, mass) for month, mass in column.by_month.items()}
    months = [MonthPsi(month_name(month), one.psi) for month, one in shifts.items() if one]
    now = shifts.get(study.period)
    if not now:
        return Psi(column.name, reason="too_few", months=months)
    present = np.flatnonzero((expected + actual).total)
    shown = np.sort(present[np.argsort(-now.parts[present], kind="stable")[:MOST_BINS]]).tolist()
    shares = expected.total / float(expected), actual.total / float(actual)
    bins = [_bin(column, index, shares[0][index], shares[1][index], now.parts[index]) for index in shown]
    status, tested = judge_pooled(pools(study, baseline), partial(_test, study, column, expected, checks))
    pooled = psi_test(expected, column.during(tested))
    return Psi(
        name=column.name,
        value=now.psi,
        status=status,
        reason="too_few" if status is Status.UNASSESSED else None,
        months=months,
        bins=bins,
        moved_most=max(bins, key=lambda one: one.psi),
        tested=Months.of(tested),
        tested_value=pooled.psi if pooled else None,
        towards=_towards(column, shares[1] - shares[0]),
    )


def _towards(column: Distribution, growth: Floats) -> str | None:
    below = np.cumsum(growth[: column.ranges])[:-1]  # the change in the share under each edge
    if column.ranges < 3 or abs(below.sum()) <= 0.9 * np.abs(below).sum() or abs(growth[column.ranges :].sum()) > 0.02:
        return None
    return "lower" if below.sum() > 0 else "higher"


def _test(
    study: Study, column: Distribution, expected: Mass, checks: int, months: Sequence[int], looks: int
) -> tuple[Status, float, float]:
    actual = column.during(months)
    test = psi_test(expected, actual)
    levels = study.thresholds.psi
    if not test or min(expected.size, actual.size) < study.thresholds.min_outcomes:
        return Status.UNASSESSED, 1, 0
    material = levels.amber or levels.red or 1
    status = study.alert(test.psi, levels, test.p_beyond(ORDINARY_SHIFT * material), checks * looks)
    return status, test.p, test.power(material, study.thresholds.significance / checks)


def _bin(column: Distribution, index: int, baseline: float, period: float, psi: float) -> Bin:
    return Bin(baseline, period, psi, **vars(limits_of(column, index)))


def _verdict(check: Check, psi: Psi, status: Status) -> Verdict:
    if psi.reason:
        return check.unassessed(psi.reason, psi.name)
    wording = "moved" if status.is_alert else "steady"
    verdict = check.verdict(status, wording, subject=psi.name, value=psi.tested_value, months=psi.tested)
    if status.is_alert and psi.towards:
        verdict = verdict.adding("towards", towards=psi.towards)
    return verdict.starting({parse_month(row.month): row.value for row in psi.months})


def _score_break(study: Study, scores: Scores) -> Iterator[Verdict]:
    """Two scales pooled as one rank far worse than either does."""
    if len(scores.span.judged) < 2:
        return
    by_month = score_distribution(scores, scores.span.judged).by_month
    months = [month for month in scores.span.judged if month in by_month and by_month[month][:-1].size]
    breaks = [
        (step.psi, before, after)
        for before, after in pairwise(months)
        if (step := psi_test(by_month[before][:-1], by_month[after][:-1]))
        and step.psi >= study.thresholds.score_break
        and step.p_beyond(ORDINARY_SHIFT * study.thresholds.score_break) * len(months)
        < study.thresholds.significance / RED_STRICTNESS
    ]
    psi, before, after = max(breaks, default=(None, study.period, study.period))
    yield SCORE_BREAK.flag(breaks, subject=scores.name, value=psi, before=month_name(before), after=month_name(after))


def view(result: Stability, page: Page) -> Iterator[Block]:
    t = page.t
    columns = [model.psi for model in result.models.values() if model.psi.reason != "other_months"] + result.features
    if not columns or page.results.period == "all":
        return
    judged = sorted((one for one in columns if one.value is not None), key=lambda one: -(one.value or 0))
    ranked = judged + [one for one in columns if one.value is None]
    yield paragraph(t("stability.intro", month=page.results.period))
    if judged:
        yield Pair([_chart(judged, page)], [_bins_table(judged[0], page)])
    yield _ranking_table(ranked, page)
    yield from _workbook_tables(ranked, page)


def _chart(judged: list[Psi], page: Page) -> Chart:
    def points(psi: Psi) -> list[tuple[str, float]]:
        return [(row.month, row.value) for row in psi.months]

    t = page.t
    top = judged[0]
    layers: Sequence[Layer] = (
        page.baseline_zone(),
        *(Line(points(other), t("legend.other_columns"), "faint", width=0.8) for other in judged[1:10]),
        Line(points(top), top.name),
        page.amber_level(page.thresholds.psi.amber),
        Level(page.thresholds.psi.red, t("legend.red"), "red"),
    )
    return Chart(
        t("stability.chart", name=top.name, value=top.value),
        "month",
        "two",
        layers,
        height=150,
        shows=[f"feature_psi:{top.name}", f"score_psi:{top.name}"],
    )


def _shares(bins: list[Bin]) -> list[Column]:
    column = columns_of(bins)
    return [
        column("baseline", "pct", lambda row: row.baseline),
        column("period", "pct", lambda row: row.period),
        column("psi", "auc", lambda row: row.psi),
    ]


def _bins_table(psi: Psi, page: Page) -> Table:
    is_empty = any(not (one.baseline and one.period) for one in psi.bins)
    names = Column("bin", "text", [bin_name(one, psi.name, page) for one in psi.bins])
    return Table(
        None,
        page.t("stability.bins", name=psi.name),
        [names, *_shares(psi.bins)],
        note=page.t("stability.empty_bin") if is_empty else "",
    )


def _ranking_table(ranked: list[Psi], page: Page) -> Table:
    def detail(psi: Psi) -> str:
        most = psi.moved_most
        if psi.reason or not most:
            return page.why(psi.reason)
        return page.t(
            "stability.moved", name=bin_name(most, psi.name, page), baseline=most.baseline, period=most.period
        )

    column = columns_of(ranked)
    columns = [
        column("column", "text", lambda row: row.name),
        column("psi", "auc", lambda row: row.value),
        column("moved_most", "text", detail),
        column("status", STATUS, lambda row: row.status),
    ]
    return Table("psi", page.t("stability.table"), columns, shown=slice(30), is_technical=True)


def _workbook_tables(ranked: list[Psi], page: Page) -> Iterator[Table]:
    month = columns_of([row for psi in ranked for row in psi.months])
    columns = [
        Column("column", "text", [psi.name for psi in ranked for _ in psi.months]),
        month("month", "month", lambda row: row.month),
        month("psi", "auc", lambda row: row.value),
    ]
    yield Table("psi_months", page.t("stability.monthly"), columns, on_page=False)

    bins = [one for psi in ranked for one in psi.bins]
    column = columns_of(bins)
    columns = [
        Column("column", "text", [psi.name for psi in ranked for _ in psi.bins]),
        column("value", "text", lambda row: row.category),
        column("above", "score", lambda row: row.above),
        column("up_to", "score", lambda row: row.up_to),
        *_shares(bins),
    ]
    yield Table("psi_bins", page.t("stability.all_bins"), columns, on_page=False)


SECTION = Section(Stability, analyse, view, requests=[Features()], checks=[SCORE_PSI, FEATURE_PSI, SCORE_BREAK])
