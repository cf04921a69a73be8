"""A team's absolute limits on single values of a segment."""

from collections.abc import Iterator
from dataclasses import replace

from riskreport.config.thresholds import Limits
from riskreport.counts.cells import Cells
from riskreport.counts.segments import ScoredLoans, Segment
from riskreport.metrics.rates import Rate
from riskreport.names import label_key, name_key
from riskreport.sections.core import Check, Study, Topic, Verdict
from riskreport.sections.core.auroc import auroc_of
from riskreport.sections.segments.trends import of_values, past_due

APPROVAL = Check("segment_approval_limit", Topic.SEGMENTS, ("segments",))
DELINQUENCY = Check("segment_delinquency_limit", Topic.SEGMENTS, ("segments",))
PAST_DUE = Check("segment_past_due_limit", Topic.SEGMENTS, ("segments",))
AUROC = Check("segment_auroc_limit", Topic.SEGMENTS, ("segments",))
UNMATCHED = Check("unmatched_limit", Topic.OTHER, ("segments",))
CHECKS = APPROVAL, DELINQUENCY, PAST_DUE, AUROC, UNMATCHED


def against_limits(
    study: Study, segment: Segment, scored: ScoredLoans | None, moves: Cells | None
) -> Iterator[Verdict]:
    positions = {label_key(value): index for index, value in enumerate(segment.values) if value is not None}
    for column, by_value in study.thresholds.segments.items():
        for typed, limits in by_value.items() if name_key(column) == name_key(segment.name) else ():
            index = positions.get(label_key(typed))
            value = typed if index is None else segment.values[index]
            found = [UNMATCHED.flag(index is None)]
            if index is not None:
                found += _verdicts(study, limits, [index], segment.cells, scored, moves)
            for verdict in found:
                values = {**verdict.values, "column": segment.name, "label": value}
                yield replace(verdict, subject=f"{segment.name}={value}", values=values)


def _verdicts(
    study: Study, limits: Limits, value: list[int], cells: Cells, scored: ScoredLoans | None, moves: Cells | None
) -> Iterator[Verdict]:
    def if_enough(rate: Rate | None) -> float | None:
        return rate.value if rate and rate.size >= study.thresholds.min_outcomes else None

    own = of_values(cells, value)
    approval = if_enough(own.during([study.period]).approval_rate) if study.sees_declines else None
    yield from APPROVAL.against_limit(approval, limits.min_approval_rate, is_floor=True)

    bad_rate = own.during(study.portfolio.span.judged).delinquency_rate
    is_thin = not bad_rate or bad_rate.size < study.thresholds.min_segment
    on_outcomes = DELINQUENCY.against_limit(if_enough(bad_rate), limits.max_delinquency_rate)
    on_outcomes = [verdict.not_green_under("too_few" if is_thin else None) for verdict in on_outcomes]

    late = None if moves is None else if_enough(past_due(of_values(moves, value)))
    on_outcomes += PAST_DUE.against_limit(late, limits.max_past_due_rate)

    auroc = auroc_of(of_values(scored.cells, value).ranked_loans(), study.thresholds.min_outcomes) if scored else None
    on_outcomes += AUROC.against_limit(
        auroc.value if auroc and not auroc.reason else None, limits.min_auroc, is_floor=True
    )
    yield from map(study.on_outcomes, on_outcomes)
