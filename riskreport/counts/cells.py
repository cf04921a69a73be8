"""Applications counted by a few keys: the form in which data leaves the engine."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskreport.loans.book import AMOUNT_COVERAGE
from riskreport.loans.states import OutcomeCode, State
from riskreport.metrics.rates import Rate
from riskreport.metrics.tally import Floats, Integers, Mask, Mass, Tally
from riskreport.months import LAST_MONTH


@dataclass(frozen=True)
class Cells:
    """One entry a group. `state` is always a key, and `outcome` is the outcome where it may be used."""

    columns: dict[str, NDArray[Any]]
    mass: Mass

    def __len__(self) -> int:
        return len(self.mass.total)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def take(self, index: Mask | Integers | slice) -> "Cells":
        if not isinstance(index, slice) and index.dtype == bool:
            if index.all():
                return self
            index = np.flatnonzero(index)
        return Cells({name: column[index] for name, column in self.columns.items()}, self.mass[index])

    def with_columns(self, **columns: NDArray[Any]) -> "Cells":
        return Cells(self.columns | columns, self.mass)

    def only(self, *names: str) -> "Cells":
        """Fewer columns, to make `take` cheaper."""
        return Cells({name: self[name] for name in ("month", "state", "outcome", *names)}, self.mass)

    def during(self, months: Iterable[int]) -> "Cells":
        chosen = np.zeros(LAST_MONTH + 1, dtype=bool)
        chosen[list(months)] = True
        return self.take(chosen[self["month"]])

    def split(self, name: str) -> Iterator[tuple[int, "Cells"]]:
        """The cells of each value of a small integer key, in their present order."""
        order = np.argsort(self[name].astype(np.int16, copy=False), kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self[name][order])) + 1) if len(self) else ():
            yield int(self[name][rows[0]]), self.take(rows)

    @cached_property
    def good(self) -> Mask:
        return self.are(State.GOOD)

    @cached_property
    def bad(self) -> Mask:
        return self.are(State.BAD)

    @cached_property
    def declined(self) -> Mask:
        return self.are(State.DECLINED)

    @cached_property
    def booked(self) -> Mask:
        booked: Mask = self["state"] <= State.IMMATURE.value
        return booked

    def are(self, state: State) -> Mask:
        matching: Mask = self["state"] == state.value
        return matching

    def went(self, outcome: OutcomeCode) -> Mask:
        """Unlike `good` and `bad`, this includes declined applicants whose outcomes are known."""
        matching: Mask = self["outcome"] == outcome.value
        return matching

    def total(self, chosen: Mask | None = None) -> float:
        if self.mass.is_ones:
            return float(len(self) if chosen is None else np.count_nonzero(chosen))
        return float(self.mass.total.sum() if chosen is None else np.einsum("i,i", self.mass.total, chosen))

    def has_amounts(self, chosen: Mask) -> bool:
        """False where too many of theirs are blank for a sum to mean anything."""
        is_given = "amount" in self.columns
        return is_given and self.total(chosen & self["has_amount"]) >= AMOUNT_COVERAGE * self.total(chosen)

    def rate(self, yes: Mask, no: Mask) -> Rate | None:
        return Rate.of(self.mass[yes], self.mass[no])

    @property
    def approval_rate(self) -> Rate | None:
        return self.rate(~self.declined, self.declined)

    @property
    def delinquency_rate(self) -> Rate | None:
        return self.rate(self.bad, self.good)

    def tally(self, *, all_outcomes: bool = False) -> Tally:
        """Of cells in `risk` order. Only booked loans are observed, unless `all_outcomes`."""
        bad, good = (self.went(OutcomeCode.BAD), self.went(OutcomeCode.GOOD)) if all_outcomes else (self.bad, self.good)
        return Tally.from_sorted(self["risk"], self.mass, bad, good)

    def ranked_loans(self) -> Tally:
        """Enough of a tally for AUROC and KS, from cells in any order."""
        observed = self.bad | self.good
        return Tally.of_loans(self.bad[observed], self["risk"][observed], self.mass[observed])

    def up_to(self, edges: Floats, values: NDArray[Any]) -> Floats:
        """Of cells in `risk` order: the sum of `values` from each edge, exclusive, to the next, inclusive."""
        bounds = np.r_[0, np.searchsorted(self["risk"], edges, "right")]
        filled = np.diff(bounds) > 0
        sums = np.zeros(len(edges))
        if filled.any():
            sums[filled] = np.add.reduceat(values[: bounds[-1]], bounds[:-1][filled])
        return sums
