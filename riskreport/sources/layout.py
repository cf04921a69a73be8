"""Where the data sits in a sheet or text file: below any title, and among empty rows, totals and notes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport import limits
from riskreport.metrics.tally import Mask
from riskreport.names import name_key
from riskreport.sources.fields import CellError, Fields, Kind
from riskreport.sources.numbers import NumberColumn

LEADING_COLUMNS = 4  # the word that marks a totals row is in one of these
_WORD = "(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt(?:summe)?|average|합 ?계|총 ?계|소 ?계|총합계?|계)"
_TOTAL = rf"(?i)^[ *(\[]*{_WORD}(?:[ :(]|$)| {_WORD}[ :]*$"
_ONLY_TOTAL = rf"(?i)^[ *(\[]*{_WORD}[ :)\]]*$"
_NOTE = r"^[^;|\t]*(?:[^\s\d]{2,} [^\s\d]{2,} |[^\s\d]{2,} ?: )[^;|\t]*$"


def is_remark(cells: Sequence[str]) -> bool:
    """Whether the filled cells of a short row are a total or a sentence rather than data."""
    start = cells[0].strip()[:200]  # the patterns are slow on very long text
    return bool(re.search(_TOTAL, start) or (len(cells) == 1 and re.search(_NOTE, start)))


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


def data_rows(filled: Mask, text: Callable[[int], pa.Array], fields: Fields, positions: Mapping[str, int]) -> Mask:
    """Which rows hold data. `filled` has a line for each column, and `text` gives a column's cells as text.

    A row that has its date is always data. Any other doubtful row is kept too, and meets the usual checks.
    """
    is_data: Mask = np.asarray(filled.any(axis=0))
    if not is_data.any():
        return is_data
    usual = np.count_nonzero(filled, axis=1) >= 0.7 * np.count_nonzero(is_data)
    blanks = usual.sum() - filled[usual].sum(axis=0, dtype=np.int32)
    dates, labels = (
        [positions[alias] for alias in positions if fields[alias].kind is kind] for kind in (Kind.DATE, Kind.LABEL)
    )
    last = int(np.flatnonzero(is_data)[-1])
    odd = is_data & (blanks > 0)
    odd[last] = True
    rows = np.flatnonzero(odd)

    def cells(position: int) -> pa.Array:
        trimmed = pc.utf8_trim_whitespace(text(position).take(rows))
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed)

    leading = np.flatnonzero(filled.any(axis=1))[:LEADING_COLUMNS].tolist()
    first = pc.coalesce(*map(cells, leading)).dictionary_encode()

    def starts_with(pattern: str) -> Mask:
        matches = pc.match_substring_regex(first.dictionary, pattern).take(first.indices).fill_null(False)
        return np.asarray(matches.to_numpy(zero_copy_only=False))

    if dates:
        is_total = starts_with(_TOTAL) & ~np.asarray(
            pc.match_substring_regex(cells(dates[0]), r"\d\d").fill_null(False)
        )
    else:  # "Total Finance" may be a broker, whose rows are as full as any other
        is_total = starts_with(_ONLY_TOTAL) | (starts_with(_TOTAL) & (blanks[rows] > usual.sum() / 3))
    is_alone = filled[:, rows].sum(axis=0) == 1
    is_note = is_alone & (blanks[rows] > 1) & starts_with(_NOTE)
    # Spaces alone do not fill a row; only one whose leading cells are blank can be such a row.
    is_spaces = np.asarray(first.is_null())
    for position in range(len(filled)) if is_spaces.any() else ():
        is_spaces = is_spaces & np.asarray(cells(position).is_null())
    is_data[rows[is_total | is_note | is_spaces]] = False
    if is_data[last] and blanks[last] and not filled[dates + labels, last].any():
        is_data[last] = not any(_ends_with_its_sum(text(position).filter(is_data)) for position in positions.values())
    return is_data


def _ends_with_its_sum(column: pa.Array) -> bool:
    try:
        numbers = np.nan_to_num(NumberColumn(None, ()).read(column, point_is_usual=True).to_numpy(zero_copy_only=False))
    except CellError:
        return False
    return bool(
        np.count_nonzero(numbers[:-1]) >= 3 and numbers.min() >= 0 and np.isclose(numbers[:-1].sum(), numbers[-1])
    )
