"""Small helpers over Narwhals, so that the same code runs on DuckDB and on Spark."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from riskreport.months import first_day
from riskreport.names import numbers_among
from riskreport.sources import Frame

Columns = dict[str, NDArray[Any]]

UNBRANCHED_EDGES = 12  # comparing with each of so few is quicker than a search


def fetch(frame: Frame) -> Any:
    """An aggregate's rows, as an Arrow table."""
    return frame.collect("pyarrow").to_native()


def fetch_columns(frame: Frame, labels: Sequence[str] = ()) -> Columns:
    """An aggregate's columns. Each of `labels` comes as Arrow holds it: millions of Python strings would be slow."""
    table = fetch(frame)
    columns = {}
    for name in table.column_names:  # one at a time, so that two whole copies never exist
        columns[name] = table[name] if name in labels else table[name].to_numpy()
        table = table.drop_columns(name)
    return columns


def fetch_row(frame: Frame, **aggregates: nw.Expr) -> dict[str, float]:
    return {name: float(value or 0) for name, value in fetch(frame.select(**aggregates)).to_pylist()[0].items()}


def tally(condition: nw.Expr) -> nw.Expr:
    """How many rows meet it."""
    return condition.cast(nw.Int32).sum()


def count_rows(frame: Frame) -> int:
    return int(fetch(frame.select(nw.len()))[0][0].as_py())


def rows_by(frame: Frame, key: str, most: int | None = None) -> dict[Any, int]:
    """The rows of each value; of any `most` values, if it has more."""
    groups = frame.group_by(key).agg(rows=nw.len())
    return dict(zip(*fetch(groups.head(most) if most else groups).to_pydict().values(), strict=True))


def count_groups(frame: Frame, keys: Sequence[str]) -> int:
    return count_rows(frame.group_by(keys).agg(nw.len()))


def month_of(column: str) -> nw.Expr:
    day = nw.col(column).dt
    return (day.year().cast(nw.Int32) * 12 + day.month() - 1).cast(nw.Int32)


def dated_within(first: int, last: int) -> nw.Expr:
    """On the date rather than the month, so that the engine can skip row groups."""
    return (nw.col("date") >= first_day(first)) & (nw.col("date") < first_day(last + 1))


def small(value: int) -> nw.Expr:
    return nw.lit(int(value), nw.Int8)


def number(value: float) -> nw.Expr:
    return nw.lit(float(value), nw.Float64)


def exactly_summable(values: nw.Expr, total: float) -> nw.Expr:
    """Values rounded to the last bit that their total can hold.

    Their sums are then exact, so no figure depends on the order of rows, the number of threads or the engine.
    """
    shift = number(1.5 * 2.0 ** math.ceil(math.log2(max(total, 1e-30) * 2.1)))
    return (values + shift) - shift


def among(column: str, values: Sequence[Any]) -> nw.Expr:
    """Like `is_in`, but never null, and true of a blank if None is among the values."""
    return _is_among(column, values).fill_null(False)


def _is_among(column: str, values: Sequence[Any]) -> nw.Expr:
    """Null may stand for false, which is quicker and does for a `when`."""
    present = [value for value in values if value is not None and value == value]
    matches = nw.col(column).is_in(present) if present else nw.lit(False)
    if any(value != value for value in values):
        matches = matches | nw.col(column).is_nan()
    return matches | nw.col(column).is_null() if any(value is None for value in values) else matches


def without_codes(alias: str, codes: Sequence[str]) -> nw.Expr:
    """A number column in which the codes that mean "none" are blank."""
    numbers = numbers_among(codes)
    return nw.when(~nw.col(alias).is_in(numbers)).then(nw.col(alias)) if numbers else nw.col(alias)


def rounded_up(values: nw.Expr, bits: int) -> nw.Expr:
    """To so many significant bits."""
    step = number(2) ** ((values.abs() + number(1e-300)).log(2).floor() - bits)
    return (values / step).ceil() * step


def joinable(applications: Frame, key: str, records: Frame) -> tuple[Frame, Frame]:
    """Both frames with a column `loan`, of one type, from the applications' `key` and the records' id."""
    loan, record = nw.col(key), nw.col("id")
    if not (applications.collect_schema()[key].is_integer() and records.collect_schema()["id"].is_integer()):
        loan, record = loan.cast(nw.String), record.cast(nw.String)
    return applications.with_columns(loan=loan), records.with_columns(loan=record)


def coded(column: str, codes: Mapping[Any, int], otherwise: int) -> nw.Expr:
    """Each value's code."""
    expression = nw.lit(int(otherwise), nw.Int16)
    for code in sorted(set(codes.values()) - {otherwise}):
        values = [value for value, its_code in codes.items() if its_code == code]
        expression = nw.when(_is_among(column, values)).then(nw.lit(int(code), nw.Int16)).otherwise(expression)
    return expression


def bin_of(column: str, edges: NDArray[np.float64], blank: int) -> nw.Expr:
    """The bin whose upper end, inclusive, is the first edge not below the value."""

    def search(low: int, high: int) -> nw.Expr:
        if high - low < UNBRANCHED_EDGES:
            above = [(nw.col(column) > number(edge)).cast(nw.Float32) for edge in edges[low:high]]
            return sum(above, nw.lit(float(low), nw.Float32)).cast(nw.Int8)
        middle = (low + high) // 2
        return (
            nw.when(nw.col(column) <= number(edges[middle]))
            .then(search(low, middle))
            .otherwise(search(middle + 1, high))
        )

    return nw.when(nw.col(column).is_null()).then(small(blank)).otherwise(search(0, len(edges)))
