"""The header and trailer records that a mainframe puts around a file. The trailer's count shows if it is whole."""

import re
from collections.abc import Sequence

from riskreport.errors import DataError

FEWEST_ALIKE = 4
_HEADER = r"(?i)(h|hd|hdr|head|header|fh|0+1?)(?![^\W\d_])"
_TRAILER = r"(?i)\(?(t|tr|trl|trlr|trl?er|trailer|tail|eof|end|f|ft|ftr|footer|z+|count|rows|records|ctl)(?![^\W\d_])"


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", cell.strip())


def _stands_out(row: Sequence[str], neighbours: Sequence[Sequence[str]]) -> bool:
    """It is of another width than the rows of data, or two cells differ in shape and few filled ones agree."""
    if not neighbours or any(len(row) != len(other) for other in neighbours):
        return bool(neighbours)
    shapes = [{_shape(other[position]) for other in neighbours} for position in range(len(row))]
    unlike = sum(_shape(cell) not in known for cell, known in zip(row, shapes, strict=True))
    alike = sum(bool(cell.strip()) and _shape(cell) in known for cell, known in zip(row, shapes, strict=True))
    return unlike >= 2 and (alike < FEWEST_ALIKE or alike <= unlike)


def _starts_as_data(row: Sequence[str], neighbours: Sequence[Sequence[str]]) -> bool:
    """Such as the id T0360, on a row that was cut short. A code of digits alone is told by its value."""
    first = row[0].strip()
    firsts = {other[0].strip() for other in neighbours if other}
    return first in firsts or (not first.isdecimal() and _shape(first) in map(_shape, firsts))


def is_header_record(row: Sequence[str], following: Sequence[Sequence[str]]) -> bool:
    if not row or not re.match(_HEADER, row[0].strip()) or _starts_as_data(row, following):
        return False
    if row[0].strip().isdecimal() and all(len(row) == len(other) for other in following):
        return False  # the first id
    return _stands_out(row, following)


def _whole_numbers(cell: str) -> list[int]:
    """With or without thousands separators, and perhaps straight after a date."""
    cell = re.sub(r"(?<![\d.,])\d{1,3}(,\d{3})+(?![\d.,])", lambda found: found[0].replace(",", ""), cell)
    cell = re.sub(r"(?<!\d)20\d{6}(?=0\d{6})", " ", cell)
    return [int(digits) for digits in re.findall(r"(?<![\d.,-])\d{1,18}(?![\d.,-])", cell)]


def is_trailer(row: Sequence[str], preceding: Sequence[Sequence[str]], rows: int, file: str) -> bool:
    """Of a file's last row, after so many `rows`. Raises if it counts more rows than the file has."""
    if _starts_as_data(row, preceding) or not _stands_out(row, preceding):
        return False
    first = row[0].strip()
    is_ragged = len(row) != len(preceding[-1])
    marker = re.match(_TRAILER, first)
    rest = first[marker.end() :] if marker else first if re.search(r"\d (rows|records)", first) else ""
    counts = [count for cell in (rest, *row[1:]) for count in _whole_numbers(cell)]
    if any(0 <= count - rows <= 3 for count in counts):  # it may count the header, the column names and itself
        return bool(marker or is_ragged or re.fullmatch("9+", first))
    if not marker or not (is_ragged or len(marker[1]) > 1):
        return False
    if stated := [count for count in counts if rows / 2 <= count <= 50 * rows and count < 10**7]:
        raise DataError(
            f"{file} has {rows:,} rows, but its trailer record counts {min(stated):,}. Export or copy it again.",
            code="trailer_count",
            subject=file,
        )
    return True
