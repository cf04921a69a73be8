"""Grouping applications in the engine and bringing the counts back as cells."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.metrics.tally import Mass
from riskreport.portfolio.calendar import Calendar
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.queries import Columns, count_groups, dated_within, fetch_columns, number
from riskreport.portfolio.states import Decided, Happened, State
from riskreport.sources import Frame

Sums = dict[str, nw.Expr]


def exactly_summable(values: nw.Expr, total: float) -> nw.Expr:
    """Values rounded to the last bit that their total can hold.

    Their sums are then exact, so no figure depends on the order of rows, the number of threads or the engine.
    """
    shift = number(1.5 * 2.0 ** math.ceil(math.log2(max(total, 1e-30) * 2.1)))
    return (values + shift) - shift


@dataclass(frozen=True)
class Counter:
    """Counts the rows of a frame of applications by any keys."""

    frame: Frame
    calendar: Calendar
    measures: Mapping[str, nw.Expr]  # what a row adds to `rows`, `mass`, `squares` and `amount`, where it is not 1
    scales: Mapping[str, float]  # each measure's total over all rows read
    lines: int  # rows read
    max_groups: int  # that may come back from the engine
    known_for_all: bool
    keys_rarely_repeat: bool = False  # grouping would then cost more than it saves, so each row is its own group

    def where(self, *conditions: nw.Expr) -> "Counter":
        return replace(self, frame=self.frame.filter(*conditions))

    def with_columns(self, **columns: nw.Expr) -> "Counter":
        return replace(self, frame=self.frame.with_columns(**columns))

    def keeping(self, *columns: str) -> "Counter":
        """With only these columns and those that every count needs: planning a query on a wide frame is slow."""
        needed = {"date", "month", "decision", "outcome", "count", "weight"} & set(self.frame.columns)
        return replace(self, frame=self.frame.select(*sorted(needed), *columns))

    def during(self, months: Sequence[int]) -> "Counter":
        """From the first of the months to the last."""
        if not months:
            return self.where(nw.col("month") < 0)
        if not self.calendar.is_dated:
            return self
        return self.where(dated_within(months[0], months[-1]))

    def fitted(self, column: str, keys: Sequence[str] = (), breaks: Iterable[float] = (), limit: int = 0) -> "Counter":
        """Itself, if the column and keys make few enough groups; else with the column rounded up just enough.

        No value crosses one of the `breaks`, so the figures at a cutoff stay exact.
        """
        if self.fits(*keys, column, limit=limit):
            return self
        values = nw.col(column)
        magnitude = (values.abs() + number(1e-300)).log(2).floor()
        for bits in range(20, 0, -4):
            step = number(2) ** (magnitude - bits)
            rounded = (values / step).ceil() * step
            for edge in map(number, sorted(breaks, reverse=True)):
                rounded = nw.when((values <= edge) & (rounded > edge)).then(edge).otherwise(rounded)
            if (coarser := self.with_columns(**{column: rounded})).fits(*keys, column, limit=limit):
                break
        return coarser

    def fits(self, *keys: str, limit: int = 0) -> bool:
        limit = limit or self.max_groups
        return self.lines <= limit or count_groups(self.frame, keys) <= limit

    def amount(self, name: str = "amount") -> nw.Expr:
        return exactly_summable(self.measures[name], self.scales[name])

    def weighted(self, fraction: nw.Expr) -> nw.Expr:
        """A row's mass times a value from 0 to 1."""
        name = "mass" if "mass" in self.measures else "rows"
        return exactly_summable(
            fraction * self.measures[name] if name in self.measures else fraction, self.scales[name]
        )

    def by(
        self,
        *keys: str,
        sums: Sums | None = None,
        lines: bool = False,
        labels: Sequence[str] = (),
        order: Sequence[str] = (),
    ) -> tuple[Columns, Mass]:
        """The keys and sums of each group, and its mass.

        `lines` adds the number of rows in the source, `labels` are keys to bring back as in `fetch_columns`,
        and `order` are keys to sort by.
        """
        sums = {name: total.fill_null(0.0) for name, total in (sums or {}).items()}
        own = {name: self.amount(name) for name in ("rows", "mass", "squares") if name in self.measures}
        groups = self.frame.select(*keys, **own, **sums)
        if not self.keys_rarely_repeat:
            groups = groups.group_by(keys).agg(*(nw.col(name).sum() for name in own | sums), lines=nw.len())
        columns = fetch_columns(groups.sort(*order, nulls_last=True) if order else groups, labels)
        counted = np.ones(len(columns[keys[0]])) if self.keys_rarely_repeat else columns.pop("lines").astype(np.float64)
        rows = columns.pop("rows", counted)
        mass = Mass(columns.pop("mass"), columns.pop("squares"), rows) if "mass" in own else Mass.of(rows)
        return columns | ({"lines": counted} if lines else {}), mass

    def cells(self, *keys: str, sums: Sums | None = None, order: Sequence[str] = ()) -> Cells:
        """Counts by month, state and the keys."""
        kind = (nw.col("decision") * 4 + nw.col("outcome")).cast(nw.Int8)
        narrow = self.with_columns(month=nw.col("month").cast(nw.Int16), kind=kind)
        columns, mass = narrow.by("month", "kind", *keys, sums=sums, order=order)
        packed = columns.pop("kind")
        cells = Cells(columns | self.states(columns["month"], packed >> 2, packed & 3), mass)
        return cells.take(mass.total > 0) if self.measures.keys() & {"rows", "mass"} else cells

    def states(self, month: Any, decision: Any, happened: Any) -> Columns:
        mature = (month >= self.calendar.first_covered) & (month <= self.calendar.last_mature)
        booked = decision == Decided.BOOKED.value
        unbooked = decision + np.int8(State.NOT_TAKEN_UP - Decided.NOT_TAKEN_UP)
        state = np.where(booked, np.where(mature, happened, np.int8(State.IMMATURE)), unbooked)
        outcome = np.where(mature & (booked | self.known_for_all), happened, np.int8(Happened.UNKNOWN))
        return {"month": month, "state": state, "outcome": outcome}
