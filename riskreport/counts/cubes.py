"""The request that serves most sections: applications by month, state and a few keys."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport import limits
from riskreport.counts.cells import Cells
from riskreport.counts.planner import Among, Dimension, Planner, Request
from riskreport.counts.tabulator import Tabulator
from riskreport.loans.labels import categories, refuse_names, too_many
from riskreport.loans.queries import bin_of, fetch
from riskreport.metrics.tally import Integers
from riskreport.sources import Table


@dataclass(frozen=True)
class Axis:
    dimension: Dimension
    names: Sequence[str | None] = ()  # of categories: "" is blank, and None is too rare to be named


@dataclass(frozen=True)
class Key(Request[Axis]):
    field: str  # of the applications, such as amount, segment_0, feature_0 or first_late

    def plan(self, planner: Planner) -> Callable[[], Axis]:
        axis = self.axis(planner)
        return lambda: axis

    @abstractmethod
    def axis(self, planner: Planner) -> Axis: ...


@dataclass(frozen=True)
class Category(Key):
    """Each value's position among the axis's names."""

    def axis(self, planner: Planner) -> Axis:
        table = planner.joined.applications.table
        values, sizes = spellings(planner.accounts, table, self.field, limits.CATEGORIES)
        names, positions = categories(values, sizes, table.fields[self.field].order)
        decode = partial(positions_of, values=values, positions=positions)
        return Axis(Dimension(self.field, len(values), nw.col(self.field), decode), names)


@dataclass(frozen=True)
class Band(Key):
    """0 up to the first edge, inclusive; then 1, and so on. Blanks come last."""

    edges: tuple[float, ...]

    def axis(self, planner: Planner) -> Axis:
        bands = len(self.edges) + 1
        return Axis(Dimension(self.field, bands + 1, bin_of(self.field, np.array(self.edges), blank=bands)))


@dataclass(frozen=True)
class Whole(Key):
    """A code or a small whole number, such as months on book, as it is."""

    size: int

    def axis(self, planner: Planner) -> Axis:
        return Axis(Dimension(self.field, self.size, nw.col(self.field)))


@dataclass(frozen=True)
class Cube(Request[Cells | None]):
    """Its cells have a column for each key, under the key's field. There are none if the config lacks a field."""

    keys: tuple[Key, ...]
    among: Among = Among.APPLICATIONS

    def plan(self, planner: Planner) -> Callable[[], Cells | None]:
        if any(key.field not in planner.rows.frame.columns for key in self.keys):
            return lambda: None
        return planner.cells({key.field: planner.now(key).dimension for key in self.keys}, self.among)


def spellings(rows: Tabulator, table: Table, field: str, limit: int) -> tuple[list[Any], list[float]]:
    """A column's distinct values and their applications. A column of ids is refused without being brought back."""
    size = nw.col("count").sum() if "count" in table.fields else nw.len()
    found = fetch(rows.frame.group_by(field).agg(size=size).head(limit + 1))
    if len(found) > limit:
        raise too_many(table, field, limit)
    values = found[field].to_pylist()
    sizes = found["size"].to_pylist()
    refuse_names(table, field, values, sizes)
    return values, sizes


def positions_of(column: Any, values: list[Any], positions: list[int]) -> Integers:
    """The category of each value in an Arrow column."""
    indexes = pc.index_in(column, pa.array(values, column.type), skip_nulls=False).to_numpy()
    found: Integers = np.array(positions, dtype=np.int16)[indexes]
    return found
