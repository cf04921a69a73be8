"""The figures for each value of each segment, and which values moved the portfolio's rates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.exposures import Exposures
from riskreport.counts.segments import ScoredLoans, Segment, SegmentRolls, Segments, SegmentsByCutoff, SegmentScores
from riskreport.loans.standing import BUCKETS
from riskreport.metrics.ranking import tie_error
from riskreport.metrics.rates import Estimate, wilson
from riskreport.metrics.tally import Tally
from riskreport.sections.core import Status, Study, Verdict
from riskreport.sections.core.auroc import Auroc, auroc_of
from riskreport.sections.segments import trends
from riskreport.sections.segments.limits import against_limits
from riskreport.sections.segments.measures import Measure, Split, measures_of
from riskreport.sections.segments.trends import MonthRow, RollOn, VintagePoint, of_values
from riskreport.sections.segments.verdicts import Judge

T = TypeVar("T")

MOST_ROWS = 20  # the rest fold into "other", unless they raise an alert or drove a change


@dataclass(frozen=True)
class ValueRow:
    value: str | None  # "" is blank; None is the folded tail
    applications: float  # in the period
    approval_rate: Estimate
    approval_change: float | None
    loans: float  # of the judged months
    delinquency_rate: Estimate
    delinquency_change: float | None
    auroc: Auroc | None
    status: Status
    months: list[MonthRow] = field(default_factory=list)
    vintage: list[VintagePoint] = field(default_factory=list)
    roll_rates: list[RollOn] = field(default_factory=list)
    baseline_delinquency_rate: float | None = None  # the change is from this, to that of the months since
    recent_delinquency_rate: float | None = None
    open_loans: float | None = None  # with an arrears figure, in the tape's last month
    past_due_rate: float | None = None  # 30 days or more


@dataclass(frozen=True)
class Breakdown:
    name: str
    values: list[ValueRow]
    folded: int
    approval: Split | None
    delinquency: Split | None
    grouping_error: float | None  # in any AUROC, if the scores had to be grouped


@dataclass(frozen=True)
class Breakdowns:
    segments: list[Breakdown]


def analyse(study: Study) -> tuple[Breakdowns, list[Verdict]]:
    def each(counted: Sequence[T]) -> Sequence[T | None]:
        return counted or [None] * len(segments)

    segments = study.counts(Segments())
    outcome = study.settings.outcome
    has_arrears = bool(study.portfolio.book and outcome and outcome.bad_at_least)
    on_tape = each(study.counts(Exposures()) if has_arrears else [])
    moves = each(study.counts(SegmentRolls()) if has_arrears and not study.has_short_tape else [])
    scored = each(study.counts(SegmentScores()))
    by_cutoff = each(study.counts(SegmentsByCutoff()))
    measures = [measures_of(study, segment) for segment in segments]
    judges = [Judge.of(study, segment, by_cutoff[at], measures[at][1]) for at, segment in enumerate(segments)]
    checks = max(1, sum(judge.tests for judge in judges))
    breakdowns = []
    verdicts = []
    for at, segment in enumerate(segments):
        statuses, found = judges[at].verdicts(checks)
        breakdowns.append(_breakdown(study, segment, scored[at], measures[at], statuses, on_tape[at], moves[at]))
        verdicts += [*found, *against_limits(study, segment, scored[at], moves[at])]
    return Breakdowns(breakdowns), verdicts


def _breakdown(
    study: Study,
    segment: Segment,
    scored: ScoredLoans | None,
    measures: tuple[Measure, Measure],
    statuses: dict[int, Status],
    on_tape: Cells | None,
    moves: Cells | None,
) -> Breakdown:
    approval, delinquency = measures
    volume = approval.shown.cases.total + delinquency.shown.cases.total
    if moves is not None and not study.portfolio.span.judged:
        volume = volume + moves.mass.where(moves["now"] < len(BUCKETS)).by(moves["value"], len(volume)).total
    by_volume = [int(index) for index in np.argsort(-volume, kind="stable") if volume[index]]
    named = [index for index in by_volume if segment.values[index] is not None]
    tail = (named[MOST_ROWS - 1 :] if len(by_volume) > MOST_ROWS else []) + sorted(set(by_volume) - set(named))
    splits = approval.split(segment.values), delinquency.split(segment.values)
    drivers = {driver.value for split in splits if split for driver in split.drivers}
    alerts = [index for index in tail if statuses.get(index, Status.GREEN).is_alert][:MOST_ROWS]
    folded = sorted(index for index in tail if index not in alerts and segment.values[index] not in drivers)
    groups = [[index] for index in sorted(set(by_volume) - set(folded))] + ([folded] if folded else [])
    tallies = _tallies(scored.cells, len(segment.values), groups) if scored else {}
    rows = []
    for position, group in enumerate(groups):
        changes = approval.change(group), delinquency.change(group)
        loans = None if on_tape is None else of_values(on_tape, group)
        book = None if moves is None else of_values(moves, group)
        past_due = None if book is None else trends.past_due(book)
        rows.append(
            ValueRow(
                value=None if group is folded else segment.values[group[0]],
                applications=float(approval.shown.cases[group]),
                approval_rate=wilson(approval.shown.rate(group) if study.sees_declines else None),
                approval_change=changes[0].difference if changes[0] else None,
                loans=float(delinquency.shown.cases[group]),
                delinquency_rate=wilson(delinquency.shown.rate(group)),
                delinquency_change=changes[1].difference if changes[1] else None,
                auroc=auroc_of(tallies[position], study.thresholds.min_outcomes) if position in tallies else None,
                status=Status.UNASSESSED if group is folded else statuses.get(group[0], Status.UNASSESSED),
                months=trends.by_month(study, of_values(segment.cells, group), loans) if study.period else [],
                vintage=[] if loans is None else trends.vintage(study, loans),
                roll_rates=[] if book is None else trends.rolls(book),
                baseline_delinquency_rate=changes[1].before.value if changes[1] else None,
                recent_delinquency_rate=changes[1].after.value if changes[1] else None,
                open_loans=None if book is None else book.total(book["now"] < len(BUCKETS)),
                past_due_rate=past_due.value if past_due else None,
            )
        )
    error = (
        max((tie_error(tally) or 0 for tally in tallies.values()), default=0) if scored and scored.is_grouped else None
    )
    return Breakdown(segment.name, rows, len(folded), *splits, error)


def _tallies(loans: Cells, values: int, groups: list[list[int]]) -> dict[int, Tally]:
    row_of = np.zeros(values, dtype=np.int16)
    for position, group in enumerate(groups):
        row_of[group] = position
    rows = loans.with_columns(value=row_of[loans["value"]])
    return {position: cells.ranked_loans() for position, cells in rows.split("value")}
