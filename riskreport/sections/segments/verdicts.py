"""Which values of a segment stand out. A change that the whole portfolio shares is the portfolio's finding."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.segments import Segment
from riskreport.metrics.rates import Rate, two_sided_p
from riskreport.months import Months
from riskreport.sections.core import Change, Check, Status, Study, Topic, Verdict
from riskreport.sections.core.pooling import approval_test, judge_pooled, pools
from riskreport.sections.segments.measures import Measure, Sides

SEGMENTS = Check("segments", Topic.SEGMENTS, ("min_segment",))
SEGMENT_DELINQUENCY = Check(
    "segment_delinquency", Topic.EARLY_WARNING, ("delinquency_ratio", "early_warning_ratio", "min_segment")
)
SEGMENT_APPROVAL = Check("segment_approval", Topic.SEGMENTS, ("approval_change", "min_segment"))
CHECKS = SEGMENTS, SEGMENT_DELINQUENCY, SEGMENT_APPROVAL


def testable(study: Study, measure: Measure) -> list[int]:
    smaller = np.minimum(measure.before.cases.rows, measure.after.cases.rows)
    return [int(index) for index in np.flatnonzero(smaller >= study.thresholds.min_segment)]


@dataclass(frozen=True)
class Judge:
    study: Study
    segment: Segment
    approvals: dict[tuple[int, ...], Measure]  # for the period, and for it with more and more months
    unplanned: dict[tuple[int, ...], Measure]  # the same, as if the cutoff had not moved; empty if it has not
    delinquency: Measure

    @classmethod
    def of(cls, study: Study, segment: Segment, by_cutoff: Cells | None, delinquency: Measure) -> "Judge":
        unplanned = _approvals(study, replace(segment, cells=by_cutoff)) if by_cutoff else {}
        return cls(study, segment, _approvals(study, segment), unplanned, delinquency)

    @property
    def tests(self) -> int:
        return len(testable(self.study, self.delinquency)) + len(testable(self.study, [*self.approvals.values()][-1]))

    def verdicts(self, checks: int) -> tuple[dict[int, Status], list[Verdict]]:
        """A value is green only if each rate that the data has was tested."""
        study = self.study
        judged = {}
        if study.settings.outcome:
            judged[SEGMENT_DELINQUENCY] = dict(self._on_delinquency(checks))
        if study.sees_declines:
            judged[SEGMENT_APPROVAL] = dict(self._on_approval(checks))
        verdicts: list[Verdict] = []
        statuses = {}
        for index, value in enumerate(self.segment.values):
            if value is not None:
                untested = {check: check.unassessed("too_few", self._subject(index)) for check in judged}
                own = [found.get(index, untested[check]) for check, found in judged.items()]
                statuses[index] = Status.worst(verdict.status for verdict in own)
                verdicts += (verdict.quiet_unless_alert() for verdict in own)
        return statuses, [*verdicts, self._overall(list(statuses.values()))]

    def _overall(self, statuses: Sequence[Status]) -> Verdict:
        name = self.segment.name
        if any(status.is_alert for status in statuses):
            return replace(SEGMENTS.unassessed("too_few", name), is_quiet=True)
        if Status.GREEN in statuses:
            verdict = SEGMENTS.verdict(Status.GREEN, subject=name)
            untested = statuses.count(Status.UNASSESSED)
            return verdict.adding("untested", count=untested) if untested else verdict
        study = self.study
        on_outcomes = (study.why_not_comparable() or study.outcome_doubt) if study.settings.outcome else None
        return SEGMENTS.unassessed(
            study.why_no_baseline(study.portfolio.span.baseline) or on_outcomes or "too_few", name
        )

    def _subject(self, index: int) -> str:
        return f"{self.segment.name}={self.segment.values[index]}"

    def _changes(self, measure: Measure, index: int) -> tuple[Change, Change] | None:
        """The value's own, and the rest's."""
        own = measure.change([index])
        rest = measure.change(np.arange(len(self.segment.values)) != index)
        return (own, rest) if own and rest else None

    def _verdict(self, check: Check, status: Status, index: int, own: Change, rest: Change) -> Verdict:
        values = {"column": self.segment.name, "value": self.segment.values[index], "rest": rest.after.value}
        return check.verdict(status, "result", subject=self._subject(index), **own.values, **values)

    def _on_delinquency(self, checks: int) -> Iterator[tuple[int, Verdict]]:
        study = self.study
        name = self.segment.name
        mature = {}
        for index in testable(study, self.delinquency):
            if changes := self._changes(self.delinquency, index):
                status = _delinquency_status(study, *changes, checks)
                if status is Status.GREEN:
                    status = study.search.values.get((name, str(self.segment.values[index])), status)
                mature[index] = study.on_outcomes(self._verdict(SEGMENT_DELINQUENCY, status, index, *changes))
        yield from mature.items()
        for cause in study.search.causes:
            if cause.column == name and (at := cause.step.value) is not None:
                verdict = study.of_cause(SEGMENT_DELINQUENCY, cause, self._subject(at))
                if at in mature and mature[at].status.is_alert:
                    verdict = verdict.adding("mature", **mature[at].values)
                    verdict = replace(verdict, status=Status.worst((verdict.status, mature[at].status)))
                yield at, verdict

    def _on_approval(self, checks: int) -> Iterator[tuple[int, Verdict]]:
        for index in testable(self.study, [*self.approvals.values()][-1]):
            status, months = judge_pooled([*self.approvals], partial(self._test, index, checks))
            if changes := self._changes(self.approvals[tuple(months)], index):
                verdict = self._verdict(SEGMENT_APPROVAL, status, index, *changes)
                yield index, verdict.adding("months", months=Months.of(months))

    def _test(self, index: int, checks: int, months: Sequence[int], looks: int) -> tuple[Status, float, float]:
        checks *= looks
        measure = self.approvals[tuple(months)]
        changes = self._changes(measure, index)
        if not changes or measure.after.cases.rows[index] < self.study.thresholds.min_segment:
            return Status.UNASSESSED, 1, 0
        own, p, _ = approval_test(self.study, changes[0], checks)
        statuses = [own, _approval_lead(self.study, *changes, checks)]
        if self.unplanned and (level := self._changes(self.unplanned[tuple(months)], index)):
            statuses.append(_approval_lead(self.study, *level, checks))
        return _if_it_stands_out(*statuses), p, approval_test(self.study, changes[0])[2]


def _approvals(study: Study, segment: Segment) -> dict[tuple[int, ...], Measure]:
    cells = segment.cells
    baseline = study.portfolio.span.baseline if study.sees_declines else ()
    is_approved = ~cells.declined & (cells.columns.get("side", 0) != 1)
    before = Sides.of(segment, baseline, is_approved, ~is_approved)
    after = {tuple(months): Sides.of(segment, months, is_approved, ~is_approved) for months in pools(study, baseline)}
    return {months: Measure(sides, before, sides) for months, sides in after.items()}


def _if_it_stands_out(own: Status, *leads: Status) -> Status:
    """Its own change, if that is also beyond the rest's."""
    if Status.GREEN in (own, *leads):
        return Status.GREEN
    return max((own, *leads), key=lambda status: status.order)  # the mildest


def _rates(own: Change, rest: Change) -> list[Rate]:
    """With half a case added to each side, so that a rate of 0 is not taken as certain."""
    rates = own.after, own.before, rest.after, rest.before
    return [Rate((rate.value * rate.size + 0.5) / (rate.size + 1), rate.size + 1) for rate in rates]


def _approval_lead(study: Study, own: Change, rest: Change, checks: int) -> Status:
    lead = (own.difference - rest.difference) * math.copysign(1, own.difference)
    variance = sum(rate.value * (1 - rate.value) / rate.size for rate in _rates(own, rest))
    return study.alert(lead, study.thresholds.approval_change, two_sided_p(lead / math.sqrt(variance)), checks)


def _delinquency_status(study: Study, own: Change, rest: Change, checks: int) -> Status:
    levels = study.thresholds.delinquency_ratio
    status = study.rise_status(own, levels, checks)
    if not status.is_alert:
        return status
    rates = _rates(own, rest)
    lead = rates[0].value / rates[1].value / (rates[2].value / rates[3].value)
    variance = sum((1 - rate.value) / (rate.value * rate.size) for rate in rates)
    return _if_it_stands_out(
        status, study.alert(lead, levels, two_sided_p(math.log(lead) / math.sqrt(variance)), checks)
    )
