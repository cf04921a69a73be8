"""The figures for each value of each segment, and which values moved the portfolio's rates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.segments import ScoredLoans, Segment, Segments, SegmentScores
from riskreport.metrics.ranking import tie_error
from riskreport.metrics.rates import Estimate, Rate, mix_and_rate, wilson
from riskreport.metrics.tally import Mask, Mass, Tally
from riskreport.sections.core import Change, Check, Status, Study, Topic, Verdict
from riskreport.sections.core.auroc import Auroc, auroc_of

MOST_ROWS = 20  # the rest fold into "other", unless they raise an alert or drove a change
DRIVERS = 3
SEGMENTS = Check("segments", Topic.SEGMENTS, ("min_segment",))
SEGMENT_DELINQUENCY = Check("segment_delinquency", Topic.SEGMENTS, ("delinquency_ratio", "min_segment"))
SEGMENT_APPROVAL = Check("segment_approval", Topic.SEGMENTS, ("approval_change", "min_segment"))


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


@dataclass(frozen=True)
class Driver:
    value: str
    mix: float
    rate: float


@dataclass(frozen=True)
class Split:
    """A rate's change from the baseline: from the mix of values, and from their own rates."""

    change: float
    mix: float
    rate: float
    drivers: list[Driver]


@dataclass(frozen=True)
class Breakdown:
    name: str
    values: list[ValueRow]
    folded: int
    approval: Split | None
    delinquency: Split | None
    grouping_error: float | None  # in any AUROC, if the scores had to be grouped


@dataclass(frozen=True)
class _Sides:
    """Events and non-events for each value, in some months."""

    yes: Mass
    no: Mass

    @classmethod
    def of(cls, segment: Segment, months: Sequence[int], yes: Mask, no: Mask) -> "_Sides":
        cells = segment.cells
        during = np.isin(segment.cells["month"], months)
        return cls(
            *(cells.mass[during & side].by(cells["value"][during & side], len(segment.values)) for side in (yes, no))
        )

    def rate(self, values: Sequence[int] | Mask) -> Rate | None:
        return Rate.of(self.yes[values], self.no[values])

    @property
    def cases(self) -> Mass:
        return self.yes + self.no


@dataclass(frozen=True)
class _Measure:
    """One rate for each value: as shown, and on the two sides of its comparison."""

    shown: _Sides
    before: _Sides
    after: _Sides

    def change(self, values: Sequence[int] | Mask) -> Change | None:
        return Change.of(self.before.rate(values), self.after.rate(values))

    def split(self, names: Sequence[str | None]) -> Split | None:
        if not (float(self.before.cases) and float(self.after.cases)):
            return None
        mix, rate = mix_and_rate(*((side.yes.total, side.cases.total) for side in (self.before, self.after)))
        largest = np.argsort(-np.abs(mix + rate).round(12), kind="stable")
        drivers = [Driver(name, mix[index], rate[index]) for index in largest if (name := names[index]) is not None]
        return Split(float(mix.sum() + rate.sum()), float(mix.sum()), float(rate.sum()), drivers[:DRIVERS])


@dataclass(frozen=True)
class Breakdowns:
    segments: list[Breakdown]


def analyse(study: Study) -> tuple[Breakdowns, list[Verdict]]:
    segments = study.counts(Segments())
    measures = [_measures(study, segment) for segment in segments]
    checks = max(1, sum(len(_testable(study, measure)) for pair in measures for measure in pair))
    breakdowns = []
    verdicts = []
    scored_loans = study.counts(SegmentScores())
    for index, (segment, (approval, delinquency)) in enumerate(zip(segments, measures, strict=True)):
        scored = scored_loans[index] if scored_loans else None
        statuses, found = _judge(study, segment, approval, delinquency, checks)
        breakdowns.append(_breakdown(study, segment, scored, (approval, delinquency), statuses))
        verdicts += found
    return Breakdowns(breakdowns), verdicts


def _measures(study: Study, segment: Segment) -> tuple[_Measure, _Measure]:
    span = study.portfolio.span
    cells = segment.cells
    approval_months = ([study.period], span.baseline if study.sees_declines else (), [study.period])
    outcome_months = (span.judged, () if study.why_not_comparable() else span.mature_baseline, span.recent)
    return (
        _Measure(*(_Sides.of(segment, months, ~cells.declined, cells.declined) for months in approval_months)),
        _Measure(*(_Sides.of(segment, months, cells.bad, cells.good) for months in outcome_months)),
    )


def _testable(study: Study, measure: _Measure) -> list[int]:
    smaller = np.minimum(measure.before.cases.rows, measure.after.cases.rows)
    return [int(index) for index in np.flatnonzero(smaller >= study.thresholds.min_segment)]


def _judge(
    study: Study, segment: Segment, approval: _Measure, delinquency: _Measure, checks: int
) -> tuple[dict[int, Status], list[Verdict]]:
    """Each value's status. A change that the whole portfolio shares is the portfolio's finding, not every value's."""
    statuses: dict[int, Status] = {}
    verdicts = []
    for check, measure, status_of in (
        (SEGMENT_DELINQUENCY, delinquency, _delinquency_status),
        (SEGMENT_APPROVAL, approval, _approval_status),
    ):
        for index in _testable(study, measure):
            value = segment.values[index]
            own = measure.change([index])
            rest = measure.change(np.arange(len(segment.values)) != index)
            if not own or not rest or value is None:
                continue
            status = status_of(study, own, rest, checks)
            statuses[index] = min(status, statuses.get(index, status), key=lambda one: one.order)
            values = own.values | {"column": segment.name, "value": value, "rest": rest.after.value}
            verdict = check.verdict(status, "result", subject=f"{segment.name}={value}", **values)
            verdicts.append(verdict.quiet_unless_alert())
    if any(status.is_alert for status in statuses.values()):
        return statuses, verdicts
    if Status.GREEN in statuses.values():
        return statuses, [*verdicts, study.on_outcomes(SEGMENTS.verdict(Status.GREEN, subject=segment.name))]
    reason = study.why_no_baseline(study.portfolio.span.baseline) or "too_few"
    return statuses, [*verdicts, SEGMENTS.unassessed(reason, segment.name)]


def _against_the_rest(own: Change, expected: float) -> Change:
    """The value's rate now, against what it would be had it moved as the rest did."""
    return Change(Rate(min(max(expected, 0), 1), own.before.size), own.after)


def _if_it_stands_out(status: Status, beyond_the_rest: Status) -> Status:
    return Status.GREEN if status.is_alert and not beyond_the_rest.is_alert else status


def _approval_status(study: Study, own: Change, rest: Change, checks: int) -> Status:
    lead = _against_the_rest(own, own.before.value + rest.difference)
    size = lead.difference * np.sign(own.difference)
    return _if_it_stands_out(
        study.approval_status(own, checks), study.alert(size, study.thresholds.approval_change, lead.p, checks)
    )


def _delinquency_status(study: Study, own: Change, rest: Change, checks: int) -> Status:
    levels = study.thresholds.delinquency_ratio
    lead = _against_the_rest(own, own.before.value * min(rest.times, 1e9))
    status = _if_it_stands_out(study.rise_status(own, levels, checks), study.alert(lead.times, levels, lead.p, checks))
    return Status.UNASSESSED if study.outcome_doubt and not status.is_alert else status


def _breakdown(
    study: Study,
    segment: Segment,
    scored: ScoredLoans | None,
    measures: tuple[_Measure, _Measure],
    statuses: dict[int, Status],
) -> Breakdown:
    approval, delinquency = measures
    volume = approval.shown.cases.total + delinquency.shown.cases.total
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
