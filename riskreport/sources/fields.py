"""The columns that a run asks a source for, and how they are found in its header."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from riskreport.config.source import Source
from riskreport.errors import DataError, private
from riskreport.names import did_you_mean, name_key, quoted

MIXED = pa.struct({"text": pa.string(), "number": pa.float64()})
_ANY_DECIMAL = pa.decimal256(76, 38)  # to infer a type from each value is ten times as slow


class Kind(Enum):
    ID = auto()
    LABEL = auto()
    NUMBER = auto()
    DATE = auto()
    FEATURE = auto()  # numbers if the column holds numbers, else labels


class Unit(Enum):
    AMOUNT = auto()
    BALANCE = auto()
    COUNT = auto()
    DAYS = auto()
    MONTHS = auto()


@dataclass(frozen=True)
class Field:
    column: str
    kind: Kind
    setting: str  # the config key that names the column
    optional: bool = False  # a file of declined applications may lack it
    codes: tuple[str, ...] = ()  # words that mean no number
    codes_read_as: float | None = None
    unit: Unit | None = None
    labels: tuple[str, ...] = ()  # a row that has one of these is data, and no total
    order: tuple[str, ...] = ()  # of its labels, where that is not the natural one
    may_be_text: bool = False  # a number that even Spark should read from text


Fields = Mapping[str, Field]


@dataclass(frozen=True)
class Request:
    fields: Fields  # by the name that each gets in the table
    period_end: datetime
    timezone: str | None = None  # for a source that names none
    date_from_file_name: str | None = None  # a strptime format that gives the field "date"

    def with_zone(self, source: Source) -> Source:
        return source if source.timezone else source.model_copy(update={"timezone": self.timezone})


@dataclass(frozen=True)
class Block:
    """Some rows of a source, as it stores them."""

    cells: dict[str, pa.Array]  # by field
    rows: NDArray[np.int64]  # as the user's editor numbers them
    header: Sequence[str] = ()
    point_is_usual: bool = True  # 1.234 can be taken at its word
    not_data: int = 0  # totals, notes and control records that were passed over


class CellError(Exception):
    """A cell of the array being converted cannot be read. The caller knows its file and row."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


class ReadAgainError(Exception):
    """Later rows ruled out the format that earlier rows were read with."""


def first_true(mask: pa.Array) -> int:
    return int(pc.index(mask, True).as_py())


def quoted_cell(value: object) -> str:
    """A wrong cell may hold anything, such as a name."""
    return private(quoted(value))


def cell_error(file: str, row: int | None, column: str, problem: str) -> DataError:
    return DataError(
        f"{file}, {f'row {row}, ' if row else ''}column {quoted(column)}: {problem}", code="bad_column", subject=column
    )


def header_error(problems: Iterable[str]) -> DataError:
    message = "\n".join(list(dict.fromkeys(problems))[:20])
    return DataError(message, code="header", subject=message)


def find_columns(header: Sequence[str], fields: Fields, file: str) -> dict[str, int]:
    """Each field's position in the header. Optional fields that are absent are left out."""
    keys = [name_key(name) for name in header]
    positions = {}
    problems = []
    for alias, field in fields.items():
        key = name_key(field.column)
        if keys.count(key) > 1:
            problems.append(f"{file} has two columns named {quoted(field.column)}. Rename or remove one.")
        elif key in keys:
            positions[alias] = keys.index(key)
        elif not field.optional:
            problems.append(_missing_column(file, field, header))
    if problems:
        raise header_error(problems)
    return positions


def _missing_column(file: str, field: Field, header: Sequence[str] = ()) -> str:
    # The header is not listed: in a file that has none it would be an applicant's row.
    fix = did_you_mean(field.column, header) or (
        " Correct the name; for a source that lacks the column, names it otherwise or has no header,"
        " see constants, rename and columns."
    )
    return f"{file} has no column {quoted(field.column)}, which {field.setting} names.{fix}"


def absent_fields(found: Container[str], fields: Fields, file: str, header: Sequence[str]) -> dict[str, str]:
    """For each field that was not found, the error to raise if it turns out to be needed."""
    return {alias: _missing_column(file, field, header) for alias, field in fields.items() if alias not in found}


def to_array(values: Sequence[Any]) -> pa.Array:
    """Python values as one array. Mixed types give a struct of each value's `text`, and its `number` if it is one."""
    if len(types := set(map(type, values)) - {type(None)}) <= 1:
        try:
            return pa.array(values, _ANY_DECIMAL if Decimal in types else None)
        except (pa.ArrowException, OverflowError):
            pass  # such as an integer of more than 64 bits
    text = pa.array([None if value is None or value != value else as_typed(value) for value in values], pa.string())
    numbers = [float(value) if type(value) in (int, float, Decimal) else None for value in values]
    return pa.StructArray.from_arrays([text, pa.array(numbers, pa.float64())], type=MIXED)


def as_typed(value: Any) -> str:
    """A float from 1e15 on has lost digits, which its exponent then shows."""
    return f"{value:.15g}" if isinstance(value, float) and value.is_integer() else str(value)
