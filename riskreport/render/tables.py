"""A table's cells, as the page words them and as the workbook and DataFrames hold them."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, get_args

from riskreport.blocks.table import STATUS, Cell, Column, Estimate, NumberStyle, Table, is_empty
from riskreport.names import plain_number
from riskreport.wording import BLANK, Words

SHORT_TEXT = 13  # characters; it is kept on one line
LONG_WORD = 20
UNBROKEN_ROWS = 13  # so few are kept on one page


def is_number(column: Column) -> bool:
    return column.style in get_args(NumberStyle)


def label_of(column: Column, words: Words) -> str:
    return words(f"columns.{column.key}") if column.label is None else words.label(column.label)


def flat_columns(table: Table, words: Words) -> list[Column]:
    """Labelled and plain, with the ends of each interval in columns of their own."""

    def plain(cell: Any) -> Any:
        return cell.value if isinstance(cell, Enum) else plain_number(cell)

    flat = []
    for column in table.filled:
        label = label_of(column, words)
        estimates = [cell if isinstance(cell, Estimate) else None for cell in column.cells]
        values = [estimate.value if estimate else cell for cell, estimate in zip(column.cells, estimates, strict=True)]
        flat.append(replace(column, cells=list(map(plain, values)), label=label))
        if any(estimates):
            lows = [plain(estimate and estimate.low) for estimate in estimates]
            highs = [plain(estimate and estimate.high) for estimate in estimates]
            flat.append(Column(f"{column.key}_low", column.style, lows, words("columns.low", of=label)))
            flat.append(Column(f"{column.key}_high", column.style, highs, words("columns.high", of=label)))
    return flat


@dataclass(frozen=True)
class CellText:
    text: str
    css: str = ""
    interval: str = ""
    status: str = ""


@dataclass(frozen=True)
class RowText:
    css: str
    cells: list[CellText]
    section: str = ""  # that its first cell leads to


@dataclass(frozen=True)
class TableText:
    title: str
    css: str
    anchor: str
    header: list[CellText]
    rows: list[RowText]
    notes: list[str]


def table_text(table: Table, words: Words) -> TableText:
    columns = table.filled
    size = len(columns[0].cells)
    shown = range(size)[table.shown or slice(None)]
    shortened = words("page.rows_shown", shown=len(shown), total=size) if len(shown) < size else ""
    return TableText(
        title=words.label(table.title),
        css="table"
        + " whole" * (len(shown) <= UNBROKEN_ROWS)
        + " stacked" * table.stacked
        + " judged" * (columns[-1].style == STATUS),
        anchor=table.anchor,
        header=[CellText(label_of(column, words), "" if is_number(column) else "l") for column in columns],
        rows=[
            RowText(
                table.marks[row] if table.marks else "",
                [_text(one.cells[row], one, words) for one in columns],
                table.links[row] if table.links else "",
            )
            for row in shown
        ],
        notes=[note for note in (shortened, table.note) if note],
    )


def _text(cell: Cell, column: Column, words: Words) -> CellText:
    if isinstance(cell, Estimate):
        return _estimate_text(cell, str(column.style), words)
    text = words.format_field(plain_number(cell), str(column.style))
    if column.style == STATUS and cell:
        return CellText(text, "l", status=str(cell))
    if is_number(column):
        return CellText(text, "w" if isinstance(cell, str) else "")
    if column.style == "month" or len(text) < SHORT_TEXT:
        return CellText(text, "l")
    # Laying out a cell that may break anywhere is slow, so only a long word gets that.
    return CellText(text, "l w anywhere" if max(map(len, text.split()), default=0) > LONG_WORD else "l w")


def _estimate_text(estimate: Estimate, style: str, words: Words) -> CellText:
    if is_empty(estimate):
        return CellText(BLANK)
    value, low, high = (words.format_field(end, style) for end in (estimate.value, estimate.low, estimate.high))
    if estimate.value is None:
        return CellText(words("units.range", low=low, high=high))
    if estimate.low is None or estimate.low == estimate.high:
        return CellText(value)
    between = "units.signed_interval" if style in ("auc_change", "signed", "money_change") else "units.interval"
    return CellText(value, interval=words(between, low=low.rstrip("%"), high=high.rstrip("%")))
