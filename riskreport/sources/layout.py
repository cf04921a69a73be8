"""Where the data sits in a sheet or text file: below any title, above any totals."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport import limits
from riskreport.names import name_key
from riskreport.sources.fields import Fields

FOOTER_ROWS = 5
_TOTAL = re.compile(
    r"\W*(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt\w*|average|"
    r"합 ?계|총 ?계|소 ?계|총합계?|계)(?:[\s:(]|$)"
)


def is_total(cell: str | None) -> bool:
    return bool(cell and _TOTAL.match(name_key(cell)))


def find_header(rows: Sequence[Sequence[str]], fields: Fields) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, and its index: the first row that names the most wanted columns.

    When no row names any, it is the first row as full as the rows of data.
    """
    wanted = {name_key(field.column) for field in fields.values()}
    top = rows[: limits.TITLE_ROWS + 1]
    filled = [sum(1 for cell in row if cell.strip()) for row in top]
    usual = next((count for count, _ in Counter(filled).most_common() if count), 0)
    named = [len(wanted & {name_key(cell) for cell in row}) for row in top]
    index = max(range(len(top)), key=lambda i: (named[i], min(filled[i], usual), -i), default=0)
    return (named[index] if top else 0, usual), index


def empty_rows(columns: Sequence[pa.Array]) -> np.ndarray:
    """Which rows are blank in every one of the columns."""
    empty = np.ones(len(columns[0]), dtype=bool)
    for column in sorted(columns, key=lambda column: column.null_count):
        if pa.types.is_string(column.type):
            column = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
        else:
            column = column.is_null()
        empty &= column.to_numpy(zero_copy_only=False)
        if not empty.any():
            break
    return empty


def without_totals(columns: list[pa.Array], rows: np.ndarray) -> tuple[list[pa.Array], np.ndarray]:
    """The columns, which start with the file's first, and their row numbers, less any totals among the last rows."""
    start, kept = max(0, len(rows) - FOOTER_ROWS), np.ones(len(rows), dtype=bool)
    tail = [[None if cell is None else str(cell).strip() for cell in column[start:].to_pylist()] for column in columns]
    for index, row in enumerate(zip(*tail, strict=True), start):
        position, word = next(((position, cell) for position, cell in enumerate(row) if cell), (0, ""))
        if is_total(word):
            # "Total Finance" may be a broker's name: then the row is about as full as a loan's, or others share it.
            is_a_name = not _TOTAL.fullmatch(name_key(word)) and sum(map(bool, row)) > len(row) / 2
            cells = pc.utf8_trim_whitespace(columns[position].cast(pa.string()))
            kept[index] = is_a_name or pc.sum(pc.equal(cells, word)).as_py() > 1
    if len(rows) and kept.all():
        kept[-1] = not _ends_with_sums(columns)
    return (columns, rows) if kept.all() else ([column.filter(pa.array(kept)) for column in columns], rows[kept])


def _ends_with_sums(columns: Sequence[pa.Array]) -> bool:
    """Whether the last row is a totals row with no word on it: it has a blank, and the sum of a column."""
    last = [column[-1].as_py() for column in columns]
    if all(cell not in (None, "") for cell in last):
        return False
    for column, cell in zip(columns, last, strict=True):
        if cell in (None, ""):
            continue
        try:
            numbers = np.nan_to_num(column.cast(pa.float64()).to_numpy(zero_copy_only=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            continue
        if np.count_nonzero(numbers[:-1]) >= 3 and numbers.min() >= 0 and np.isclose(numbers[:-1].sum(), numbers[-1]):
            return True
    return False
