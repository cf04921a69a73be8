"""A source's rows as a lazy frame, with what is needed to point at one of them."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
from narwhals.stable.v2.dtypes import DType

from riskreport.errors import DataError
from riskreport.sources.fields import Field, Fields, Kind, cell_error, header_error
from riskreport.sources.listing import Listing

Frame = nw.LazyFrame[Any]
_PADDING = " \t\xa0"


@dataclass(frozen=True)
class Input:
    """One file, query or table."""

    name: str
    hashing: Future[str] | None
    absent: dict[str, str]  # the optional fields that it lacks, each with the error if it is needed
    not_data: int = 0  # rows of totals, notes and control records

    @property
    def sha256(self) -> str | None:
        return self.hashing.result() if self.hashing else None


@dataclass(frozen=True)
class Table:
    """`frame` has a column for each field, and `file` (an index into `inputs`), `snapshot` and `row`.

    A date may still have its time of day.
    """

    frame: Frame
    fields: Fields
    inputs: list[Input]
    order_doubt: str | None  # the error to raise if one snapshot replaces rows of another

    def with_columns(self, **columns: nw.Expr) -> "Table":
        return replace(self, frame=self.frame.with_columns(**columns)) if columns else self

    def part(self, aliases: Mapping[str, str]) -> "Table":
        """Only these fields, each under its new alias."""
        columns = {new: nw.col(old) for old, new in aliases.items()}
        inputs = [
            replace(one, absent={aliases[alias]: error for alias, error in one.absent.items() if alias in aliases})
            for one in self.inputs
        ]
        fields = {new: self.fields[old] for old, new in aliases.items()}
        return Table(self.frame.select("file", "snapshot", "row", **columns), fields, inputs, self.order_doubt)

    def with_plain_dates(self) -> "Table":
        schema = self.frame.collect_schema()
        dates = [nw.col(alias).cast(nw.Date) for alias in self.fields if schema[alias] == nw.Datetime]
        return replace(self, frame=self.frame.with_columns(*dates)) if dates else self

    def error_at(self, offending: nw.Expr, alias: str, problem: str) -> DataError:
        """An error that points at the first offending row."""
        first = self.frame.filter(offending).select("file", "row").sort("file", "row").head(1)
        file, row = first.collect("pyarrow").row(0)
        return cell_error(self.inputs[file].name, row, self.fields[alias].column, problem)


def joined(parts: list[Frame], fields: Fields, inputs: list[Input], listings: list[Listing]) -> Table:
    """One table from frames whose labels and ids may be stored as different types."""
    nowhere = [error for alias, error in inputs[0].absent.items() if all(alias in one.absent for one in inputs)]
    if nowhere:
        raise header_error(nowhere)
    if len(parts) > 1:
        schemas = [part.collect_schema() for part in parts]
        mixed = [alias for alias in fields if len({schema[alias] for schema in schemas}) > 1]
        casts = [nw.col(alias).cast(nw.Date if fields[alias].kind is Kind.DATE else nw.String) for alias in mixed]
        parts = [part.with_columns(*casts) for part in parts] if mixed else parts
    columns = [*fields, "file", "snapshot", "row"]
    doubt = next((listing.order_doubt for listing in listings if listing.order_doubt), None)
    return Table(nw.concat([part.select(columns) for part in parts]), fields, inputs, doubt)


def as_stored(field: Field, column: str, dtype: DType) -> nw.Expr | None:
    """The field, read straight from a typed column; None if the column needs converting first."""
    values = nw.col(column)
    is_text = dtype in (nw.String, nw.Categorical, nw.Enum)
    if field.kind is Kind.DATE:
        is_local = isinstance(dtype, nw.Datetime) and dtype.time_zone is None
        return values if is_local or dtype == nw.Date else None  # a cast would keep filters out of the scan
    if field.kind is Kind.ID:
        return values if dtype.is_integer() else text_id(values) if dtype == nw.String else None
    if field.kind is Kind.LABEL:
        return values if is_text or dtype.is_integer() or dtype in (nw.Boolean, nw.Float64) else None
    if dtype == nw.Float32:
        return values.cast(nw.String).cast(nw.Float64).fill_nan(None)  # so that 0.08 equals a cutoff of 0.08
    if dtype.is_numeric():
        return values.fill_nan(None) if dtype == nw.Float64 else values.cast(nw.Float64)
    return values if field.kind is Kind.FEATURE and dtype == nw.Boolean else None


def text_id(values: nw.Expr) -> nw.Expr:
    """Without padding, and 7.0 as 7: pandas and decimal columns write whole numbers so."""
    # Rewriting every id is slow, and few need it.
    is_odd = nw.any_horizontal(
        values < nw.lit("!"),
        values.str.contains(".", literal=True),
        values.str.contains("\xa0", literal=True),
        values.str.ends_with(" "),
        values.str.ends_with("\t"),
        ignore_nulls=False,
    )
    trimmed = values.str.strip_chars(_PADDING)
    whole = trimmed.str.replace_all(r"\.0+$", "")
    tidy = nw.when(trimmed.str.contains(r"^\d+\.0+$")).then(whole).otherwise(trimmed)
    return nw.when(is_odd).then(nw.when(trimmed != nw.lit("")).then(tidy)).otherwise(values)


def lost_digits(table: Table, alias: str) -> nw.Expr:
    """True of an id that was stored as a number too long to be exact, such as 1.23457E+15."""
    if table.frame.collect_schema()[alias] != nw.String:
        return nw.col(alias).is_null() & nw.lit(False)
    ids = nw.col(alias)
    is_rounded = ids.str.contains(r"^\d([.,]\d+)?[Ee]\+\d+$")
    return nw.when(ids.str.contains("+", literal=True)).then(is_rounded).otherwise(False)
