"""Declined applications by month and reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw
import numpy as np

from riskreport import limits
from riskreport.counts.cells import Cells
from riskreport.counts.cubes import positions_of, spellings
from riskreport.counts.planner import Planner, Request
from riskreport.loans.labels import categories
from riskreport.loans.states import DecisionCode
from riskreport.metrics.tally import Mass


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
    names, positions = categories(
        [None, *(value for values, _ in found for value in values)],
        [0, *(size for _, sizes in found for size in sizes)],
    )
    if None in names:  # the rare ones are one reason
        positions = [names.index(None) if names[position] is None else position for position in positions]
    columns, mass = replace(declined, keys_rarely_repeat=False).by("month", *fields, labels=fields)
    ends = np.cumsum([1, *(len(values) for values, _ in found)]).tolist()
    given = [
        positions_of(columns[field], values, positions[start:end])
        for field, (values, _), start, end in zip(fields, found, ends, ends[1:], strict=False)
    ]
    in_order = np.sort(given, axis=0)[::-1]
    is_counted = np.vstack([np.ones_like(in_order[:1], bool), (in_order[1:] != in_order[:-1]) & (in_order[1:] > 0)])
    month = np.broadcast_to(columns["month"], in_order.shape)
    masses = Mass.joined([mass[chosen] for chosen in is_counted])
    return Reasons(names, Cells({"month": month[is_counted], "reason": in_order[is_counted]}, masses))
