"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import compress
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from riskreport import limits
from riskreport.config.source import Source
from riskreport.errors import DataError
from riskreport.names import did_you_mean, name_key, quoted
from riskreport.sources.convert import as_text
from riskreport.sources.fields import Block, Fields, as_typed, cell_error, find_columns, to_array
from riskreport.sources.files import File
from riskreport.sources.layout import find_header
from riskreport.sources.sieve import Rows, Sieve
from riskreport.sources.xlsx import Package, Place

LAST_ROW = 1_048_576
LAST_ROW_OF_XLS = 65_536


@dataclass(frozen=True)
class _Sheet:
    header: list[str]
    first: int  # the index of the first row of data
    rows: list[list[Any]]
    uncalculated: list[Place]


def header_of(file: File, source: Source) -> list[str]:
    return _sheet(file, source, {}).header


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    sheet = _sheet(file, source, fields)
    positions = find_columns(sheet.header, fields, file.name)
    columns = [[_cell(value) for value in column] for column in zip(*sheet.rows[sheet.first :], strict=True)]
    numbers = np.arange(sheet.first, len(sheet.rows)) + 1
    filled = np.array([[value is not None for value in column] for column in columns])
    rows = Rows(filled, cache(lambda at: as_text(to_array(columns[at]))), numbers)
    if len(columns) <= max(positions.values(), default=0):
        _refuse_uncalculated(sheet, set(numbers.tolist()), positions, file)
        return
    kept, not_data = Sieve(fields, positions, lambda: [rows]).sift(rows)
    _refuse_uncalculated(sheet, set(numbers[kept].tolist()), positions, file)
    cells = {alias: to_array(list(compress(columns[at], kept))) for alias, at in positions.items()}
    yield Block(cells, numbers[kept], sheet.header, not_data=not_data)


def _refuse_uncalculated(sheet: _Sheet, rows: set[int], positions: dict[str, int], file: File) -> None:
    for row, column in sheet.uncalculated:
        if row in rows and column - 1 in positions.values():
            problem = "is a formula with no saved value. Open the workbook in a spreadsheet program and save it."
            raise cell_error(file.name, row, sheet.header[column - 1], problem)


def _cell(value: Any) -> Any:
    kind = type(value)
    if kind is datetime:
        return value.date()
    # An error such as #REF! is read as its text, and so refused where a number or label is needed.
    return value.value if kind is CellError else float(value) if kind is int else None if value == "" else value


def _all_rows(sheet: CalamineSheet, file: File) -> list[list[Any]]:
    """A cell merged down several rows has its value in each."""
    height, width = (end + 1 for end in sheet.end or (0, 0))
    if height == (LAST_ROW_OF_XLS if file.suffix == ".xls" else LAST_ROW):
        raise _cut_short(file, height)
    if height * width > limits.SHEET_CELLS and width > 5 * np.median(list(map(_filled, _top(sheet)))):
        raise _mostly_empty(file, sheet.name, (height, width))
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _top(sheet: CalamineSheet) -> list[list[str]]:
    return [[as_typed(cell) for cell in row] for row in sheet.to_python(False, limits.TITLE_ROWS + 1)]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _cut_short(file: File, rows: int) -> DataError:
    return DataError(
        f"{file.name} fills Excel's last row, {rows:,}, so the export was probably cut short. "
        "Export it as CSV or Parquet, or delete a stray cell in that row.",
        code="cut_short",
        subject=file.name,
    )


def _mostly_empty(file: File, sheet: str, corner: Place) -> DataError:
    if corner[0] == LAST_ROW:
        return _cut_short(file, LAST_ROW)
    return DataError(
        f"{file.name}: the sheet {quoted(sheet)} reaches row {corner[0]:,} and column {corner[1]:,}, which is over the "
        f"limit of {limits.SHEET_CELLS:,} cells for a mostly empty sheet. Delete the stray cells outside the table.",
        code="over_limit",
        subject=file.name,
    )


def _sheet(file: File, source: Source, fields: Fields) -> _Sheet:
    """The sheet that has the wanted columns."""
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            chosen = [name for name in names if not source.sheet or name_key(name) == name_key(source.sheet)]
            if source.sheet and not chosen:
                fix = did_you_mean(source.sheet, names) or f" Set sheet to one of {', '.join(map(quoted, names))}."
                raise DataError(
                    f"{file.name} has no sheet {quoted(source.sheet)}.{fix}", code="no_sheet", subject=file.name
                )
            package = Package(file.path)
            for name in chosen:  # before loading, which takes memory for every empty cell too
                if corner := package.stray_corner(name, limits.SHEET_CELLS):
                    raise _mostly_empty(file, name, corner)
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=file.suffix != ".ods") for name in chosen}
        name, header, first = _with_the_columns(sheets, file, source, fields)
        return _Sheet(header, first, _all_rows(sheets[name], file), package.uncalculated(name))
    except (CalamineError, OSError, zipfile.BadZipFile, zlib.error, ParseError):
        raise DataError(
            f"{file.name} is not a workbook, or is locked with a password. Exports with this suffix are often web "
            "pages or text: open it in Excel and save it as .xlsx or CSV, or for text set delimiter in the source.",
            code="damaged",
            subject=file.name,
        ) from None


def _with_the_columns(
    sheets: dict[str, CalamineSheet], file: File, source: Source, fields: Fields
) -> tuple[str, list[str], int]:
    """The sheet's name, its header, and the index of its first row of data."""
    tops = {name: _top(sheet) for name, sheet in sheets.items() if sheet.height}
    if not tops:
        raise DataError(
            f"{file.name} is empty. Export it again, or leave it out of source.", code="empty_file", subject=file.name
        )
    found = {name: find_header(top, fields) for name, top in tops.items()}
    best = max(found, key=lambda name: found[name][0])
    rivals = [name for name, (fit, _) in found.items() if fit[0] == found[best][0][0]]
    given = source.header_for(max(map(len, tops[best])))
    if len(rivals) > 1 and (found[best][0][0] or given):
        raise DataError(
            f"{file.name} has the columns on several sheets: {', '.join(map(quoted, rivals))}. Set sheet in the "
            "source; to read them all, list the file once for each.",
            code="several_sheets",
            subject=file.name,
        )
    index = -1 if given else found[best][1]
    return best, given or tops[best][index], index + 1
