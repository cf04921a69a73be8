"""Declined applications by month and reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np

from riskreport import limits
from riskreport.counts.cells import Cells
from riskreport.counts.cubes import positions_of, spellings
from riskreport.counts.planner import Planner, Request
from riskreport.loans.labels import spelt
from riskreport.loans.states import DecisionCode
from riskreport.metrics.tally import Integers, Mass


@dataclass(frozen=True)
class Reasons:
    names: Sequence[str | None]  # "" is no reason at all, and None is too rare to be named
    cells: Cells  # by `month` and `reason`; an application counts once under each of its reasons


@dataclass(frozen=True)
class DeclineReasons(Request[Reasons | None]):
    def plan(self, planner: Planner) -> Callable[[], Reasons | None]:
        return lambda: _count(planner) if planner.settings.applications.decline_reason else None


def _count(planner: Planner) -> Reasons:
    fields = [f"reason_{index}" for index in range(len(planner.settings.applications.decline_reason))]
    declined = planner.rows.keeping(*fields).where(nw.col("decision") == int(DecisionCode.DECLINED))
    found = [spellings(declined, planner.joined.applications.table, field, limits.CATEGORIES) for field in fields]
    names, positions = spelt(
        [None, *(value for values, _ in found for value in values)],
        [0, *(size for _, sizes in found for size in sizes)],
    )
    columns, mass = declined.by("month", *fields, labels=fields)
    ends = np.cumsum([1, *(len(values) for values, _ in found)]).tolist()
    given = np.array(
        [
            positions_of(columns[field], values, positions[start:end])
            for field, (values, _), start, end in zip(fields, found, ends, ends[1:], strict=False)
        ]
    )
    each = _once_each(given, columns["month"], mass)
    is_rare = each.mass.by(each["reason"], len(names)).rows < limits.FEWEST_NAMED
    is_rare[0] = False  # the blank
    return Reasons([*names, None], _once_each(np.where(is_rare[given], len(names), given), columns["month"], mass))


def _once_each(given: Integers, months: Integers, mass: Mass) -> Cells:
    """`given` has a row for each column of reasons. A blank counts only where there is no other."""
    in_order = np.sort(given, axis=0)[::-1]
    is_counted = np.vstack([np.ones_like(in_order[:1], bool), (in_order[1:] != in_order[:-1]) & (in_order[1:] > 0)])
    month = np.broadcast_to(months, in_order.shape)
    masses = Mass.joined([mass[chosen] for chosen in is_counted])
    return Cells({"month": month[is_counted], "reason": in_order[is_counted]}, masses)
