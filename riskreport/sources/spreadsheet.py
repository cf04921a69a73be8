"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from datetime import datetime
from itertools import compress
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from riskreport import limits
from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.names import did_you_mean, name_key, quoted
from riskreport.sources.convert import as_text
from riskreport.sources.fields import Block, Fields, as_typed, find_columns, to_array
from riskreport.sources.files import File
from riskreport.sources.layout import data_rows, find_header


def header_of(file: File, source: Source) -> list[str]:
    return _sheet(file, source, {})[0]


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    header, first, rows = _sheet(file, source, fields)
    if len(rows) == (65_536 if file.suffix == ".xls" else 1_048_576):
        raise DataError(
            f"{file.name} fills Excel's last row, {len(rows):,}, so the export was probably cut short. "
            "Export it as CSV or Parquet."
        )
    positions = find_columns(header, fields, file.name)
    columns = [[_cell(value) for value in column] for column in zip(*rows[first:], strict=True)]
    if len(columns) <= max(positions.values(), default=0):
        return
    filled = np.array([[value is not None for value in column] for column in columns])
    kept = data_rows(filled, lambda at: as_text(to_array(columns[at])), fields, positions)
    cells = {alias: to_array(list(compress(columns[at], kept))) for alias, at in positions.items()}
    yield Block(cells, np.flatnonzero(kept) + first + 1, header)


def _cell(value: Any) -> Any:
    kind = type(value)
    if kind is datetime:
        return value.date()
    # An error such as #REF! is read as its text, and so refused where a number or label is needed.
    return value.value if kind is CellError else float(value) if kind is int else None if value == "" else value


def _all_rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell merged down several rows has its value in each."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _sheet(file: File, source: Source, fields: Fields) -> tuple[list[str], int, list[list[Any]]]:
    """The header, the index of the first row of data, and every row of the sheet that has the wanted columns."""
    try:
        with CalamineWorkbook.from_path(file.path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            chosen = [name for name in names if not source.sheet or name_key(name) == name_key(source.sheet)]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=file.suffix != ".ods") for name in chosen}
    except (CalamineError, OSError):
        raise DataError(f"{file.name} is damaged, locked with a password or not a workbook. Save it again.") from None
    if source.sheet and not sheets:
        mend = did_you_mean(source.sheet, names) or f" Set sheet to one of {', '.join(map(quoted, names))}."
        raise DataError(f"{file.name} has no sheet {quoted(source.sheet)}.{mend}")
    tops = {
        name: [[as_typed(cell) for cell in row] for row in sheet.to_python(False, limits.TITLE_ROWS + 1)]
        for name, sheet in sheets.items()
        if sheet.height
    }
    if not tops:
        raise DataError(f"{file.name} is empty. Export it again, or leave it out of source.")
    found = {name: find_header(top, fields) for name, top in tops.items()}
    best = max(found, key=lambda name: found[name][0])
    rivals = [name for name, (fit, _) in found.items() if fit[0] == found[best][0][0]]
    if len(rivals) > 1 and (found[best][0][0] or source.columns):
        raise DataError(
            f"{file.name} has the columns on several sheets: {', '.join(map(quoted, rivals))}. Set sheet in the "
            "source; to read them all, list the file once for each."
        )
    index = -1 if source.columns else found[best][1]
    return list(source.columns) or tops[best][index], index + 1, _all_rows(sheets[best])
