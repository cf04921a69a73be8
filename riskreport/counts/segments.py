"""Counts by the values of each segment."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.counts.cells import Cells
from riskreport.counts.cubes import Axis, Category, Whole
from riskreport.counts.planner import Among, Dimension, Planner, Request, packed
from riskreport.counts.scores import Scores, usable_pd
from riskreport.loans.queries import number
from riskreport.loans.standing import GONE
from riskreport.loans.states import OutcomeCode

JOINT_VALUES = 200  # segments' scores are counted in one pass while their combinations are this few
POOLED_MONTHS = 6


@dataclass(frozen=True)
class Segment:
    name: str
    values: Sequence[str | None]  # "" is blank, and None is too rare to be named
    cells: Cells  # by `value`, an index into values


@dataclass(frozen=True)
class ScoredLoans:
    cells: Cells  # by `value`, `risk` and `state`; with the sums `pd` and `with_pd` if the model has a PD
    is_grouped: bool  # the scores had to be rounded


@dataclass(frozen=True)
class Segments(Request[list[Segment]]):
    def plan(self, planner: Planner) -> Callable[[], list[Segment]]:
        names = planner.settings.applications.segments
        axes = segment_axes(planner)
        counted = [planner.cells({"value": axis.dimension}) for axis in axes]
        return lambda: [
            Segment(name, axis.names, cells()) for name, axis, cells in zip(names, axes, counted, strict=True)
        ]


@dataclass(frozen=True)
class SegmentScores(Request[list[ScoredLoans]]):
    """The headline model's judged loans, for each segment. Empty if it has no judged month."""

    def plan(self, planner: Planner) -> Callable[[], list[ScoredLoans]]:
        return lambda: scored_loans(planner, planner.leads[0], segment_axes(planner)) if planner.leads else []


def scored_loans(planner: Planner, scores: Scores, axes: Sequence[Axis]) -> list[ScoredLoans]:
    """A model's judged loans by the values of each axis. Empty if it has no judged month."""
    if not scores.span.judged:
        return []
    risk = nw.col(scores.column)
    is_observed = nw.col("outcome") != int(OutcomeCode.UNKNOWN)
    loans = planner.rows.during(scores.span.judged).where(*Among.LOANS.conditions(), is_observed, ~risk.is_null())
    loans = loans.with_columns(risk=risk)
    dimensions = [axis.dimension for axis in axes]
    sums = {}
    if scores.model.pd:
        pd = usable_pd(scores.index)
        sums = {"pd": loans.weighted(pd), "with_pd": loans.weighted((~pd.is_null()).cast(nw.Float64))}
    found = {}
    for batch in packed(dimensions, lambda some: math.prod(one.size for one in some), JOINT_VALUES):
        fields = [one.field for one in batch]
        fitted = loans.fitted("risk", fields)
        counted = replace(fitted, keys_rarely_repeat=scores.rarely_repeat)
        columns, mass = counted.by("outcome", "risk", *fields, sums=sums, labels=fields)
        for one in batch:
            assert one.decode
            keys = {"state": columns["outcome"], "risk": columns["risk"], "value": one.decode(columns[one.field])}
            keys |= {name: columns[name] for name in sums}
            found[one] = ScoredLoans(Cells(keys, mass), is_grouped=fitted is not loans)
    return [found[one] for one in dimensions]


@dataclass(frozen=True)
class SegmentsByCutoff(Request[list[Cells]]):
    """By `value`, and `side`, which is 1 beyond the tightest cutoff that is compared. Empty if it has not moved."""

    def plan(self, planner: Planner) -> Callable[[], list[Cells]]:
        months = *planner.span.baseline, *planner.span.months[-POOLED_MONTHS:]
        beyond = {}
        for live in (one for one in planner.scores.values() if one.is_live):
            cutoffs = {cutoff for month in months if (cutoff := live.model.cutoff_risk(month)) is not None}
            if len(cutoffs) > 1:
                beyond[live.column] = (nw.col(live.column) > number(min(cutoffs))).fill_null(False)
        if not beyond:
            return list
        first, *others = beyond
        is_beyond = nw.any_horizontal(*beyond.values(), ignore_nulls=False).cast(nw.Int8)
        side = Dimension(first, 2, is_beyond, other_fields=tuple(others))
        counted = [planner.cells({"value": axis.dimension, "side": side}) for axis in segment_axes(planner)]
        return lambda: [cells() for cells in counted]


@dataclass(frozen=True)
class SegmentRolls(Request[list[Cells]]):
    """The loans by `value`, and their buckets `before` and `now` in the tape's last two months."""

    def plan(self, planner: Planner) -> Callable[[], list[Cells]]:
        if not planner.joined.book:
            return list
        buckets = {name: planner.now(Whole(f"bucket_{name}", GONE // 2)).dimension for name in ("before", "now")}
        asks = [buckets | {"value": axis.dimension} for axis in segment_axes(planner)]
        among = Among.LOANS_ON_TAPE if planner.accounts is planner.rows else Among.ACCOUNTS
        counted = [planner.cells(keys, among, by_state=False) for keys in asks]
        return lambda: [cells() for cells in counted]


@dataclass(frozen=True)
class Overlaps(Request[Cells | None]):
    """The latest months' loans by all the segments at once, each under its position. None with under two."""

    def plan(self, planner: Planner) -> Callable[[], Cells | None]:
        return lambda: self._count(planner)

    def _count(self, planner: Planner) -> Cells | None:
        dimensions = [axis.dimension for axis in segment_axes(planner)]
        months = planner.span.months if planner.joined.book else planner.span.judged
        if len(dimensions) < 2 or not months or not planner.joined.calendar.is_dated:
            return None
        fields = [one.field for one in dimensions]
        loans = planner.rows.keeping(*fields).during(months[-3:]).where(*Among.LOANS.conditions())
        columns, mass = loans.by(*fields, labels=fields)
        return Cells({str(at): one.decode(columns[one.field]) for at, one in enumerate(dimensions) if one.decode}, mass)


def segment_axes(planner: Planner) -> list[Axis]:
    return [planner.now(Category(f"segment_{index}")) for index in range(len(planner.settings.applications.segments))]
