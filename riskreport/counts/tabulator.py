"""Grouping applications in the engine and bringing the counts back as cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from riskreport.counts.cells import Cells
from riskreport.loans.applications import mass_name
from riskreport.loans.calendar import Calendar
from riskreport.loans.queries import (
    Columns,
    count_groups,
    dated_within,
    exactly_summable,
    fetch_columns,
    number,
    rounded_up,
)
from riskreport.loans.states import DecisionCode, OutcomeCode, State
from riskreport.metrics.tally import Mass
from riskreport.sources import Frame

Sums = dict[str, nw.Expr]

SAMPLE = 100_000  # rows


@dataclass(frozen=True)
class Tabulator:
    """Counts the rows of a frame of applications by any keys."""

    frame: Frame
    calendar: Calendar
    measures: Mapping[str, nw.Expr]  # what a row adds to `rows`, `mass`, `squares` and `amount`, where it is not 1
    scales: Mapping[str, float]  # each measure's total over all rows read
    lines: int  # rows read
    max_groups: int  # that may come back from the engine
    known_for_all: bool
    keys_rarely_repeat: bool = False  # grouping would then cost more than it saves, so each row is its own group

    @property
    def weight(self) -> nw.Expr | None:
        """What a row counts for, unless that is 1 throughout."""
        return self.measures.get(mass_name(self.measures))

    def where(self, *conditions: nw.Expr) -> "Tabulator":
        return replace(self, frame=self.frame.filter(*conditions)) if conditions else self

    def mature(self) -> "Tabulator":
        return self.where(self.calendar.is_mature(nw.col("month")))

    def with_columns(self, **columns: nw.Expr) -> "Tabulator":
        return replace(self, frame=self.frame.with_columns(**columns)) if columns else self

    def keeping(self, *columns: str) -> "Tabulator":
        """With only these columns and those that every count needs: planning a query on a wide frame is slow."""
        needed = {"date", "month", "decision", "outcome", "count", "weight"} & set(self.frame.columns)
        return replace(self, frame=self.frame.select(*sorted(needed - set(columns)), *columns))

    def during(self, months: Sequence[int]) -> "Tabulator":
        """From the first of the months to the last."""
        if not months:
            return self.where(nw.col("month") < 0)
        if not self.calendar.is_dated:
            return self
        return self.where(dated_within(months[0], months[-1]))

    def fitted(
        self, column: str, keys: Sequence[str] = (), breaks: Iterable[float] = (), limit: int = 0
    ) -> "Tabulator":
        """Itself, if the column and keys make few enough groups; else with the column rounded up just enough.

        No value crosses one of the `breaks`, so the figures at a cutoff stay exact.
        """
        if self.fits(*keys, column, limit=limit):
            return self
        values = nw.col(column)
        for bits in range(20, 0, -4):
            rounded = rounded_up(values, bits)
            for edge in map(number, sorted(breaks, reverse=True)):
                rounded = nw.when((values <= edge) & (rounded > edge)).then(edge).otherwise(rounded)
            if (coarser := self.with_columns(**{column: rounded})).fits(*keys, column, limit=limit):
                break
        return coarser

    def rarely_repeats(self, column: str, fewest_lines: int = SAMPLE) -> bool:
        """Judged from a sample, and only where every row may come back."""
        if not fewest_lines < self.lines <= self.max_groups:
            return False
        return count_groups(self.frame.head(SAMPLE), [column]) > 0.9 * SAMPLE

    def fits(self, *keys: str, limit: int = 0) -> bool:
        limit = limit or self.max_groups
        return self.lines <= limit or count_groups(self.frame, keys) <= limit

    def amount(self, name: str = "amount") -> nw.Expr:
        return exactly_summable(self.measures[name], self.scales[name])

    def weighted(self, fraction: nw.Expr) -> nw.Expr:
        """A row's mass times a value from 0 to 1."""
        total = self.scales[mass_name(self.measures)]
        return exactly_summable(fraction if self.weight is None else fraction * self.weight, total)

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
        each_row = Mass.ones(len(columns[keys[0]])).total
        counted = each_row if self.keys_rarely_repeat else columns.pop("lines").astype(np.float64)
        rows = columns.pop("rows", counted)
        mass = Mass(columns.pop("mass"), columns.pop("squares"), rows) if "mass" in own else Mass.of(rows)
        return columns | ({"lines": counted} if lines else {}), mass

    def cells(
        self, *keys: str, sums: Sums | None = None, labels: Sequence[str] = (), order: Sequence[str] = ()
    ) -> Cells:
        """Counts by month, state and the keys."""
        # One narrow column in place of two, since every row may come back.
        kind = (nw.col("decision") * len(OutcomeCode) + nw.col("outcome")).cast(nw.Int8)
        narrow = self.with_columns(month=nw.col("month").cast(nw.Int16), kind=kind)
        if self.weight is not None:
            narrow = narrow.where(self.weight > 0)
        columns, mass = narrow.by("month", "kind", *keys, sums=sums, labels=labels, order=order)
        kinds = columns.pop("kind")
        decision = kinds // np.int8(len(OutcomeCode))
        outcome = kinds - decision * np.int8(len(OutcomeCode))
        return Cells(columns | self.states(columns["month"], decision, outcome), mass)

    def states(self, month: NDArray[Any], decision: NDArray[Any], outcome: NDArray[Any]) -> Columns:
        """Each group's state, and its outcome where that may be used."""
        is_mature = self.calendar.is_mature(month)
        is_booked = decision == DecisionCode.BOOKED.value
        of_loan = np.where(is_mature, outcome, np.int8(State.IMMATURE))
        of_other = np.where(
            decision == DecisionCode.NOT_TAKEN_UP.value, np.int8(State.NOT_TAKEN_UP), np.int8(State.DECLINED)
        )
        is_usable = is_mature & (is_booked | self.known_for_all)
        return {
            "month": month,
            "state": np.where(is_booked, of_loan, of_other),
            "outcome": np.where(is_usable, outcome, np.int8(OutcomeCode.UNKNOWN)),
        }
