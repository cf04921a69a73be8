"""Protected groups: their approval rates against the best-placed group's, and how well the model serves each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from riskreport.blocks import STATUS, Block, Column, Table, columns_of, paragraph
from riskreport.counts.cells import Cells
from riskreport.counts.protected import Groups, Protected
from riskreport.metrics.rates import Estimate, Rate, ratio, two_sided_p, wilson
from riskreport.metrics.ratios import rate_ratio, standardised_ratio
from riskreport.metrics.tally import Integers, Mass
from riskreport.months import Months
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.auroc import Auroc, auroc_of

MOST_GROUPS = 30  # of one column, unless more are large enough for a verdict

FAIRNESS = Check("fairness", Topic.APPROVAL, ("fairness_ratio", "min_segment"))
ALL_GROUPS = Check("fairness_groups", Topic.APPROVAL, ("fairness_ratio", "min_segment"))


@dataclass(frozen=True)
class Served:
    """One model on a group's judged loans."""

    model: str
    loans: float
    auroc: Auroc
    expected: float | None  # by the PD
    actual: Estimate


@dataclass(frozen=True)
class Group:
    column: str
    value: str
    applications: float
    approval_rate: float | None
    is_reference: bool
    ratio: Estimate
    ratio_at_equal_score: Estimate
    status: Status
    models: list[Served]


@dataclass(frozen=True)
class Fairness:
    fairness: list[Group] = field(default_factory=list)
    fairness_months: Months | None = None


def analyse(study: Study) -> tuple[Fairness, list[Verdict]]:
    columns = study.counts(Protected())
    rows = [row for groups in columns for row in _groups(study, groups)]
    verdicts: list[Verdict] = []
    for groups in columns:
        verdicts += _verdicts(study, groups.column, [row for row in rows if row.column == groups.column])
    return Fairness(rows, Months.of(columns[0].months) if columns else None), verdicts


def _groups(study: Study, groups: Groups) -> Iterator[Group]:
    cells = groups.applications
    size = len(groups.values)
    everyone = cells.mass.by(cells["value"], size)
    approved, declined = (cells.mass.where(side).by(cells["value"], size) for side in (~cells.declined, cells.declined))
    named = [at for at in np.argsort(-everyone.total, kind="stable").tolist() if groups.values[at] is not None]
    shown = {*named[:MOST_GROUPS], *(at for at in named if everyone.rows[at] >= study.thresholds.min_segment)}
    rates = {at: Rate.of(approved[[at]], declined[[at]]) for at in sorted(shown) if everyone.total[at]}
    large = {
        at: rate
        for at, rate in rates.items()
        if rate and groups.values[at] and everyone.rows[at] >= study.thresholds.min_segment and cells.declined.any()
    }
    best = max(large, key=lambda at: large[at].value, default=None)
    strata = _strata(study, cells) if "band" in cells.columns else None
    for at, rate in rates.items():
        plain = at_equal_score = Estimate()
        status = Status.UNASSESSED
        if rate and best is not None:
            plain, error = rate_ratio(rate, large[best])
            if strata is not None:
                at_equal_score = standardised_ratio(*_approvals(cells, strata, at), *_approvals(cells, strata, best))
            if at in large and len(large) > 1:
                status = _status(study, plain, error, checks=len(large) * (len(large) - 1) // 2)
        yield Group(
            column=groups.column,
            value=str(groups.values[at]),
            applications=float(everyone.total[at]),
            approval_rate=rate.value if rate and study.sees_declines else None,
            is_reference=at == best,
            ratio=Estimate(1.0, 1.0, 1.0) if at == best else plain,
            ratio_at_equal_score=Estimate(1.0, 1.0, 1.0) if at == best and strata is not None else at_equal_score,
            status=status,
            models=[_served(study, name, loans.cells, at) for name, loans in groups.loans.items()],
        )


def _strata(study: Study, cells: Cells) -> Integers:
    """Bands of score, apart for each stretch of months under one set of cutoffs."""
    changes = sorted({month for model in study.settings.models.values() for month in (*model.cutoff, model.months[0])})
    bands = int(cells["band"].max(initial=0)) + 1
    strata: Integers = np.searchsorted(changes, cells["month"], "right") * bands + cells["band"]
    return strata


def _approvals(cells: Cells, strata: Integers, value: int) -> tuple[Mass, Mass]:
    own = cells["value"] == value
    size = int(strata.max()) + 1
    return cells.mass.where(own & ~cells.declined).by(strata, size), cells.mass.where(own).by(strata, size)


def _status(study: Study, found: Estimate, error: float, checks: int) -> Status:
    """The reference is the best of the groups, so every pair of them has had its chance to differ."""
    if found.value is None:
        return Status.UNASSESSED
    if found.value >= study.thresholds.fairness_ratio - 1e-12:
        return Status.GREEN
    p = two_sided_p(math.log(max(found.value, 1e-3)) / error)
    return Status.AMBER if p * checks < study.thresholds.significance else Status.UNASSESSED


def _served(study: Study, model: str, loans: Cells, value: int) -> Served:
    own = loans.take(loans["value"] == value)
    auroc = auroc_of(own.ranked_loans(), study.thresholds.min_outcomes)
    actual = own.delinquency_rate
    expected = None
    if "pd" in own.columns and actual and (with_pd := float(own["with_pd"].sum())):
        expected = ratio(own["pd"].sum(), with_pd)
        actual = Rate(min(float(own["with_pd"] @ own.bad) / with_pd, 1), actual.size * with_pd / own.total())
    if own.mass.size < study.thresholds.min_outcomes:  # its outcomes could be told to be one person's
        return Served(model, own.total(), Auroc(reason="too_few"), None, Estimate())
    return Served(model, own.total(), auroc, expected, wilson(actual))


def _verdicts(study: Study, column: str, rows: list[Group]) -> Iterator[Verdict]:
    reference = next((row for row in rows if row.is_reference), None)
    for row in rows if reference else ():
        verdict = FAIRNESS.verdict(
            row.status,
            subject=f"{column}={row.value}",
            column=column,
            value=row.value,
            rate=row.approval_rate,
            ratio=row.ratio.value,
            reference=reference and reference.value,
        )
        if row.ratio_at_equal_score.value is not None:
            verdict = verdict.adding("at_equal_score", at_equal_score=row.ratio_at_equal_score.value)
        yield verdict.quiet_unless_alert()
    statuses = [row.status for row in rows if not row.is_reference]
    if Status.AMBER in statuses:
        return
    limit = study.thresholds.fairness_ratio
    unsure = [row for row in rows if row.status is Status.UNASSESSED and (row.ratio.value or 0) < limit and row.value]
    if Status.GREEN in statuses and not any(row.applications >= study.thresholds.min_segment for row in unsure):
        yield ALL_GROUPS.verdict(Status.GREEN, subject=column, limit=limit)
    else:
        yield ALL_GROUPS.unassessed("too_few" if study.sees_declines else "no_declines", column)


def view(result: Fairness, page: Page) -> Iterator[Block]:
    if not result.fairness:
        return
    t = page.t
    limits = page.thresholds
    yield paragraph(
        t("fairness.intro", months=result.fairness_months, limit=limits.fairness_ratio, size=limits.min_segment)
    )
    column = columns_of(result.fairness)
    columns = [
        *_names(result.fairness, page),
        column("applications", "int", lambda row: row.applications),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("against_best", "two", lambda row: Estimate(1) if row.is_reference else row.ratio),
        column("at_equal_score", "two", lambda row: None if row.is_reference else row.ratio_at_equal_score),
        column("status", STATUS, lambda row: row.status),
    ]
    marks = ["today" if row.is_reference else "" for row in result.fairness]
    yield Table("fairness", t("fairness.table"), columns, marks=marks, note=t("fairness.note"))
    pairs = [(row, served) for row in result.fairness for served in row.models if served.loans]
    of_model = columns_of([served for _, served in pairs])
    columns = [
        *_names([row for row, _ in pairs], page),
        of_model("model", "text", lambda row: row.model),
        of_model("loans", "int", lambda row: row.loans),
        of_model("auroc", "auc", lambda row: row.auroc),
        of_model("expected", "pct", lambda row: row.expected),
        of_model("actual", "pct", lambda row: row.actual),
    ]
    yield Table("fairness_models", t("fairness.models", months=page.basis.judged), columns, note=t("fairness.dash"))


def _names(rows: list[Group], page: Page) -> list[Column]:
    column = columns_of(rows)
    return [
        column("column", "text", lambda row: row.column),
        column("value", "segment", lambda row: page.t.label(row.value, row.column)),
    ]


SECTION = Section(Fairness, analyse, view, requests=[Protected()], checks=[FAIRNESS, ALL_GROUPS])
