"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from riskreport import limits
from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.names import did_you_mean, name_key, quoted
from riskreport.sources.fields import Block, Fields, find_columns, to_array
from riskreport.sources.files import File
from riskreport.sources.layout import empty_rows, find_header, without_totals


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
    leftmost = next(position for position, name in enumerate(header) if name.strip())
    included = sorted({leftmost, *positions.values()})
    if len(rows) <= first or included[-1] >= len(rows[0]):
        return
    columns = [to_array([_cell(row[position]) for row in rows[first:]]) for position in included]
    filled = ~empty_rows(columns)
    columns, numbers = without_totals(
        [column.filter(pa.array(filled)) for column in columns], np.flatnonzero(filled) + first + 1
    )
    yield Block({alias: columns[included.index(position)] for alias, position in positions.items()}, numbers, header)


def _cell(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()[:10]
    return None if value == "" else float(value) if type(value) is int else value


def _text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _sheet(file: File, source: Source, fields: Fields) -> tuple[list[str], int, list[list[Any]]]:
    """The header, the index of the first row of data, and every row of the sheet that has the wanted columns."""
    try:
        with CalamineWorkbook.from_path(file.path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            chosen = [name for name in names if not source.sheet or name_key(name) == name_key(source.sheet)]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen}
    except (CalamineError, OSError):
        raise DataError(f"{file.name} is damaged, locked with a password or not a workbook. Save it again.") from None
    if source.sheet and not sheets:
        mend = did_you_mean(source.sheet, names) or f" Set sheet to one of {', '.join(map(quoted, names))}."
        raise DataError(f"{file.name} has no sheet {quoted(source.sheet)}.{mend}")
    tops = {
        name: [[_text(cell) for cell in row] for row in sheet.to_python(False, limits.TITLE_ROWS + 1)]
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
    return list(source.columns) or tops[best][index], index + 1, sheets[best].to_python(skip_empty_area=False)
