"""Counts by the values of each segment."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.counts.cells import Cells
from riskreport.counts.cubes import Axis, Category
from riskreport.counts.planner import Among, Planner, Request, packed
from riskreport.loans.states import OutcomeCode

JOINT_VALUES = 200  # segments' scores are counted in one pass while their combinations are this few


@dataclass(frozen=True)
class Segment:
    name: str
    values: Sequence[str | None]  # "" is blank, and None is too rare to be named
    cells: Cells  # by `value`, an index into values


@dataclass(frozen=True)
class ScoredLoans:
    cells: Cells  # by `value`, `risk` and `state`
    is_grouped: bool  # the scores had to be rounded


@dataclass(frozen=True)
class Segments(Request[list[Segment]]):
    def plan(self, planner: Planner) -> Callable[[], list[Segment]]:
        names = planner.settings.applications.segments
        axes = _axes(planner)
        counted = [planner.cells({"value": axis.dimension}) for axis in axes]
        return lambda: [
            Segment(name, axis.names, cells()) for name, axis, cells in zip(names, axes, counted, strict=True)
        ]


@dataclass(frozen=True)
class SegmentScores(Request[list[ScoredLoans]]):
    """The headline model's judged loans, for each segment. Empty if it has no judged month."""

    def plan(self, planner: Planner) -> Callable[[], list[ScoredLoans]]:
        return lambda: self._count(planner)

    def _count(self, planner: Planner) -> list[ScoredLoans]:
        scores = planner.headline
        if not scores or not scores.span.judged:
            return []
        risk = nw.col(scores.column)
        is_observed = nw.col("outcome") != int(OutcomeCode.UNKNOWN)
        loans = planner.rows.during(scores.span.judged).where(*Among.LOANS.conditions(), is_observed, ~risk.is_null())
        loans = loans.with_columns(risk=risk)
        dimensions = [axis.dimension for axis in _axes(planner)]
        found = {}
        for batch in packed(dimensions, lambda some: math.prod(one.size for one in some), JOINT_VALUES):
            fields = [one.field for one in batch]
            fitted = loans.fitted("risk", fields)
            counted = replace(fitted, keys_rarely_repeat=scores.rarely_repeat)
            columns, mass = counted.by("outcome", "risk", *fields, labels=fields)
            for one in batch:
                assert one.decode
                keys = {"state": columns["outcome"], "risk": columns["risk"], "value": one.decode(columns[one.field])}
                found[one] = ScoredLoans(Cells(keys, mass), is_grouped=fitted is not loans)
        return [found[one] for one in dimensions]


def _axes(planner: Planner) -> list[Axis]:
    return [planner.now(Category(f"segment_{index}")) for index in range(len(planner.settings.applications.segments))]
