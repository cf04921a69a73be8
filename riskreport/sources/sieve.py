"""Which rows of a sheet or text file are data, among empty rows, notes and totals in any language."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from riskreport.metrics.tally import Mask
from riskreport.names import label_key
from riskreport.sources.fields import Fields, Kind
from riskreport.sources.numbers import loose_numbers
from riskreport.sources.sums import Sums

LEADING_COLUMNS = 4  # the word that marks a totals row is in one of these
SAMPLE = 400
FEW_SHAPES = 50
_WORD = "(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt(?:summe)?|average|합 ?계|총 ?계|소 ?계|총합계?|계)"
_TOTAL = rf"(?i)^[ *(\[]*{_WORD}(?:[ :(]|$)| {_WORD}[ :]*$"
_ONLY_TOTAL = rf"(?i)^[ *(\[]*{_WORD}[ :)\]]*$"
_NOTE = r"^[^;|\t]*(?:[^\s\d]{2,} [^\s\d]{2,} |[^\s\d]{2,} ?: )[^;|\t]*$"

Indexes = NDArray[np.int64]


def is_remark(cells: Sequence[str]) -> bool:
    """Whether the filled cells of a short row are a total or a sentence rather than data."""
    start = cells[0].strip()[:200]  # the patterns are slow on very long text
    return bool(re.search(_TOTAL, start) or (len(cells) == 1 and re.search(_NOTE, start)))


@dataclass(frozen=True)
class Rows:
    """Some rows below the header."""

    filled: Mask  # a line for each column
    text: Callable[[int], pa.Array]  # a column's cells
    numbers: Indexes  # as the user's editor has them

    def cells(self, position: int, rows: Indexes) -> pa.Array:
        trimmed = pc.utf8_trim_whitespace(self.text(position).take(rows))
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


@dataclass(frozen=True)
class _Sorted:
    empty: Mask
    remarks: Mask  # notes, and totals that say so
    suspects: Mask  # unlike the rows of data; totals if they add others up


class Sieve:
    """For one file. `read_again` gives all its rows, and is called only if some row may be a total."""

    def __init__(self, fields: Fields, positions: Mapping[str, int], read_again: Callable[[], Iterable[Rows]]) -> None:
        self.read_again = read_again
        needed = {alias: at for alias, at in positions.items() if not fields[alias].optional}
        self.dates = [at for alias, at in needed.items() if fields[alias].kind is Kind.DATE]
        self.ids = [at for alias, at in needed.items() if fields[alias].kind is Kind.ID]
        self.labels = {at: set(map(label_key, fields[alias].labels)) for alias, at in needed.items()}

    def sift(self, rows: Rows) -> tuple[Mask, int]:
        """Which rows hold data, and how many others are not empty. A doubtful row is kept, and meets the checks."""
        found = self._sort(rows)
        not_data = found.remarks
        if found.suspects.any():
            not_data = not_data | np.isin(rows.numbers, self._totals)
        return ~found.empty & ~not_data, int(not_data.sum())

    @cached_property
    def _totals(self) -> Indexes:
        columns: dict[int, Sums] = {}
        headings: list[int] = []
        for rows in self.read_again():
            found = self._sort(rows)
            kept = np.flatnonzero(~found.empty & ~found.remarks)
            headings += rows.numbers[found.suspects & (rows.filled.sum(axis=0) == 1)].tolist()
            for position in np.flatnonzero(rows.filled.any(axis=1)).tolist():
                cells = rows.text(position).take(kept).dictionary_encode()
                values = loose_numbers(cells.dictionary).take(cells.indices).to_numpy(zero_copy_only=False)
                columns.setdefault(position, Sums()).add(values, found.suspects[kept], rows.numbers[kept])
        totals = [row for sums in columns.values() for row in sums.totals()]
        return np.array(totals + headings if len(totals) > 1 else totals, np.int64)  # groups with subtotals have them

    def _sort(self, rows: Rows) -> _Sorted:
        filled = rows.filled
        empty = np.asarray(~filled.any(axis=0))
        found = _Sorted(empty, np.zeros_like(empty), np.zeros_like(empty))
        if empty.all():
            return found
        usual = np.count_nonzero(filled, axis=1) >= 0.7 * np.count_nonzero(~empty)
        blanks = usual.sum() - filled[usual].sum(axis=0, dtype=np.int32)
        keys = list(dict.fromkeys([*self.ids, *self.dates, int(usual.argmax())]))
        is_odd = ~empty & ((blanks > 0) | _ends_oddly(rows.text(keys[0])))
        is_odd[np.flatnonzero(~empty)[-1]] = True
        odd, plain = np.flatnonzero(is_odd), np.flatnonzero(~empty & ~is_odd)

        leading = np.flatnonzero(filled.any(axis=1))[:LEADING_COLUMNS].tolist()
        first = pc.coalesce(*(rows.cells(position, odd) for position in leading))
        found.remarks[odd] = self._are_remarks(rows, odd, first, blanks[odd], int(usual.sum()))
        if found.remarks.any():  # a rating may be "Average", and then full rows have it too
            in_full_rows = pc.utf8_trim_whitespace(rows.text(leading[0]).take(plain).unique())
            found.remarks[odd] &= ~np.asarray(pc.is_in(first, in_full_rows)) | (blanks[odd] > usual.sum() / 2)
        # Spaces alone do not fill a row; only one whose leading cells are blank can be such a row.
        spaces = odd[np.asarray(first.is_null())]
        for position in range(len(filled)) if len(spaces) else ():
            spaces = spaces[np.asarray(rows.cells(position, spaces).is_null())]
        empty[spaces] = True

        odd = odd[~found.remarks[odd] & ~empty[odd]]
        for position, labels in self.labels.items():
            if labels:
                odd = odd[~_by_value(rows.cells(position, odd), lambda cell: label_key(cell) in labels)]  # noqa: B023
        if len(odd) and len(plain):
            sample = plain[np.linspace(0, len(plain) - 1, min(SAMPLE, len(plain)), dtype=np.int64)]
            for position in keys:
                found.suspects[odd] |= _are_unlike(rows.cells(position, odd), rows.cells(position, sample))
        return found

    def _are_remarks(self, rows: Rows, odd: Indexes, first: pa.Array, blanks: Indexes, usual: int) -> Mask:
        encoded = first.dictionary_encode()

        def starts_with(pattern: str) -> Mask:
            return _matches(encoded.dictionary, pattern, encoded.indices)

        if self.dates:
            is_total = starts_with(_TOTAL) & ~_matches(rows.cells(self.dates[0], odd), r"\d\d")
            if self.ids:
                is_total |= _matches(rows.cells(self.ids[0], odd), _TOTAL) & (blanks > 0)
        else:  # "Total Finance" may be a broker, whose rows are as full as any other
            is_total = starts_with(_ONLY_TOTAL) | (starts_with(_TOTAL) & (blanks > usual / 3))
        is_alone = rows.filled[:, odd].sum(axis=0) == 1
        is_remark: Mask = is_total | (is_alone & (blanks > 1) & starts_with(_NOTE))
        return is_remark


def _matches(text: pa.Array, pattern: str, indices: pa.Array | None = None) -> Mask:
    matches = pc.match_substring_regex(text, pattern)
    return np.asarray((matches if indices is None else matches.take(indices)).fill_null(False))


def _by_value(text: pa.Array, test: Callable[[str | None], bool]) -> Mask:
    encoded = text.dictionary_encode(null_encoding="encode")
    return np.array([test(value) for value in encoded.dictionary.to_pylist()], bool).take(np.asarray(encoded.indices))


def _ends_oddly(text: pa.Array) -> Mask:
    """Where most cells end in a digit, those that do not, or that start otherwise. On bytes, for speed."""
    _, offsets, characters = text.buffers()
    ends = np.frombuffer(offsets, np.int32, len(text) + 1, text.offset * 4)
    if ends[0] == ends[-1]:
        return np.zeros(len(text), bool)
    data = np.frombuffer(characters, np.uint8)
    starts_with_digit = data.take(ends[:-1], mode="clip") - ord("0") < 10
    ends_with_digit = data.take(ends[1:] - 1, mode="clip") - ord("0") < 10
    is_usual: Mask = ends_with_digit & (starts_with_digit == (starts_with_digit.mean() > 0.5))
    return ~is_usual if is_usual.mean() >= 0.6 else np.zeros(len(text), bool)


def _are_unlike(cells: pa.Array, sample: pa.Array) -> Mask:
    """Whether each cell has a shape that no cell of the sample has. L0042 has the shape L9."""
    for pattern, replacement in ((r"\d+", "9"), (r"[\pL\d]+", "a")):  # the second, for names and random ids
        cells, sample = (pc.replace_substring_regex(text, pattern, replacement) for text in (cells, sample))
        if len(sample.unique()) <= FEW_SHAPES:
            break
    return np.asarray(pc.invert(pc.is_in(cells, sample.unique())))
