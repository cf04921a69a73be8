"""A table of unformatted values, with the style that each output gives them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Generic, Literal, TypeVar

from riskreport.metrics.rates import Estimate as Estimate

Row = TypeVar("Row")

NumberStyle = Literal[
    "int", "count", "signed", "money", "money_change", "pct", "pct0", "points", "auc", "auc_change", "two", "p", "score"
]


@dataclass(frozen=True)
class Word:
    """The style of a value that is a key in this table of the catalogue."""

    table: str

    def __str__(self) -> str:
        return self.table


STATUS = Word("status")
Style = NumberStyle | Literal["text", "month", "segment"] | Word
Cell = float | str | Estimate | None


def is_empty(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, Estimate) and cell.value is None and cell.low is None)


@dataclass(frozen=True)
class Column:
    key: str  # its name in a DataFrame
    style: Style
    cells: Sequence[Cell]
    label: str | None = None  # by default, columns.KEY in the catalogue


@dataclass(frozen=True)
class Table:
    name: str | None  # in the workbook and `report.tables`; None for an excerpt of another table
    title: str
    columns: Sequence[Column]
    _: KW_ONLY
    note: str = ""
    on_page: bool = True
    is_technical: bool = False  # it is printed in the appendix
    shown: slice | None = None  # the rows on the page, if not all
    marks: Sequence[str] = ()  # for each row: today, held, both or neither
    stacked: bool = False  # intervals go under their values
    anchor: str = ""
    links: Sequence[str] = ()  # for each row, the section that its first cell leads to

    @property
    def filled(self) -> list[Column]:
        """A column with nothing in it is left out, and so is a table with no such column."""
        return [column for column in self.columns if not all(map(is_empty, column.cells))]


@dataclass(frozen=True)
class _ColumnMaker(Generic[Row]):
    rows: Sequence[Row]

    def __call__(self, key: str, style: Style, cell: Callable[[Row], Cell]) -> Column:
        return Column(key, style, [cell(row) for row in self.rows])


def columns_of(rows: Sequence[Row]) -> _ColumnMaker[Row]:
    """With `column = columns_of(months)`, a column is `column("rate", "pct", lambda row: row.rate)`."""
    return _ColumnMaker(rows)
