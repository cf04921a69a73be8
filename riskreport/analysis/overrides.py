"""Decisions that went against the cutoff, and how the approved ones performed."""

from dataclasses import dataclass

from riskreport.analysis.findings import Figure, Finding, Results, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics.rates import Estimate, Rate, ratio, wilson
from riskreport.metrics.tally import Mask
from riskreport.months import month_name
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.scores import Scores


@dataclass(frozen=True)
class MonthRow:
    month: str
    approved_beyond: float
    approved_beyond_share: float | None  # of scored approvals
    declined_inside: float
    declined_inside_share: float | None  # of the applicants inside the cutoff


@dataclass(frozen=True)
class Performance:
    group: str  # inside, overrides or random_test
    loans: float
    bad: float
    rate: Estimate


@dataclass(frozen=True)
class Overrides:
    model: str
    months: list[MonthRow]
    performance: list[Performance]


def override_masks(scores: Scores, cells: Cells) -> tuple[Mask, Mask]:
    """Approvals beyond the cutoff and declines inside it. A random test's approvals are not overrides."""
    inside, beyond = scores.sides(cells)
    approved_beyond = beyond & ~cells.declined
    if "chance" in cells.columns:
        approved_beyond &= cells["chance"] == 1
    return approved_beyond, inside & cells.declined


def analyse(study: Study) -> Results:
    scores = study.portfolio.live
    if not (scores and scores.model.cutoff and study.settings.applications.decision):
        yield Figure("overrides", None)
        return
    rows, latest = [], None
    for month, cells in scores.by_month.items():
        if scores.model.cutoff_risk(month) is not None:
            beyond, inside = override_masks(scores, cells)
            approved, declined = cells.total(beyond), cells.total(inside)
            shares = ratio(approved, cells.total(~cells.declined)), ratio(declined, cells.total(scores.sides(cells)[0]))
            rows.append(MonthRow(month_name(month), approved, shares[0], declined, shares[1]))
            if month == study.period:
                latest = cells.rate(beyond, ~cells.declined & ~beyond)
    yield Figure("overrides", Overrides(scores.name, rows, _performance(scores)))
    yield _finding(study, latest)


def _performance(scores: Scores) -> list[Performance]:
    cells = scores.judged
    inside, beyond = scores.sides(cells)
    overridden = override_masks(scores, cells)[0]
    rows = []
    for group, chosen in (("inside", inside), ("overrides", overridden), ("random_test", beyond & ~overridden)):
        bad, good = cells.mass[chosen & cells.bad], cells.mass[chosen & cells.good]
        if rate := Rate.of(bad, good):
            rows.append(Performance(group, float(bad) + float(good), float(bad), wilson(rate)))
    return rows


def _finding(study: Study, share: Rate | None) -> Finding:
    if not share or share.size < study.thresholds.min_segment:
        return unassessed("overrides", "too_few")
    status = study.alert(wilson(share).low or 0, study.thresholds.override_share, p=0)
    return Finding("overrides", status, values={"share": share.value, "month": study.period})
