"""Text to dates, under one format for a whole column."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from riskreport.months import month_of
from riskreport.names import BLANKS, quoted
from riskreport.sources.fields import CellError, ReadAgainError
from riskreport.sources.numbers import first_true

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
# The calendar date is taken as written, so a time and its offset are dropped.
_TIME = r"(?i)(?:T|:|,?\s+)(?:오전\s*|오후\s*)?\d{1,2}:\d\d.*$"
_SERIALS = range(32874, 73051)  # 1990 to 2099; SAS day numbers for recent years fall below

_Y, _YY, _M, _D = r"(?P<y>\d{4})", r"(?P<y>\d{4}|\d\d)", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)"
_NAME, _GAP = r"(?P<m>[a-z]{3,9})", r"[-/., ]*"
_SEPARATOR = r" ?[-/.] ?"

Reading = Callable[[str], date]


def _by_pattern(pattern: str, text: str) -> date:
    match = re.fullmatch(pattern, text.lower())
    if not match:
        raise ValueError(text)
    year, month = int(match["y"]), match["m"]
    if len(match["y"]) == 2:
        year += 2000 if year < 69 else 1900
    number = int(month) if month.isdigit() else _MONTH_NUMBERS.get(month, 0)
    return date(year, number, int(match.groupdict().get("d") or 1))


def _serial(text: str) -> date:
    if not re.fullmatch(r"\d{5}([.,]\d+)?", text) or int(text[:5]) not in _SERIALS:
        raise ValueError(text)
    return date(1899, 12, 30) + timedelta(int(text[:5]))


def _by_format(date_format: str, text: str) -> date:
    with suppress(ValueError):
        return datetime.strptime(text, re.sub(r"(?:T|:|,?\s+)(?:%p\s*)?%[HI].*", "", date_format)).date()
    return datetime.strptime(text, date_format).date()


_READINGS: list[Reading] = [
    *(
        partial(_by_pattern, pattern)
        for pattern in (
            # Not 2024.1, which a spreadsheet makes of 2024.10.
            rf"(?!\d{{4}}\.\d$){_Y} ?[-/.년] ?{_M} ?(?:[-/.월] ?(?:{_D} ?[.일]?)?)?",
            rf"{_Y}(?P<m>\d\d)(?:(?P<d>\d\d)(?:t?\d{{6}}z?)?)?",
            rf"{_D}{_SEPARATOR}{_M}{_SEPARATOR}{_YY}\.?",
            rf"{_M}{_SEPARATOR}{_D}{_SEPARATOR}{_YY}\.?",
            rf"(?P<y>\d\d){_SEPARATOR}{_M}{_SEPARATOR}{_D}\.?",
            rf"{_M}{_SEPARATOR}{_Y}",
            rf"{_NAME}{_GAP}{_YY}",
            rf"{_D}{_GAP}{_NAME}{_GAP}{_YY}",
            rf"(?:[a-z]+,? )?{_NAME}{_GAP}{_D}[-/, ]+{_Y}",
            rf"{_Y}{_GAP}{_NAME}(?:{_GAP}{_D})?",
        )
    ),
    _serial,
]


def _attempt(reading: Reading, text: str) -> date | None:
    try:
        return reading(text)
    except (ValueError, re.error):
        return None


class DateColumn:
    """Reads one column, block by block, keeping the formats that fit every value so far."""

    def __init__(self, date_format: str | None) -> None:
        self.date_format = date_format
        self.readings: list[Reading] = [partial(_by_format, date_format)] if date_format else list(_READINGS)
        self.dates: dict[str, list[date]] = {}  # each text under each reading
        self.doubt: CellError | None = None  # the first cell that two readings put in different months

    @property
    def is_ambiguous(self) -> bool:
        return any(len({month_of(day) for day in days}) > 1 for days in self.dates.values())

    def read(self, text: pa.Array) -> pa.Array:
        cells = text.dictionary_encode()
        bare = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells.dictionary), _TIME, "").dictionary_encode()
        positions = bare.indices.take(cells.indices)
        values = [" ".join(value.split()) for value in bare.dictionary.to_pylist()]
        in_use, had_rows = self.readings[0], bool(self.dates)
        for position, value in enumerate(values):
            if value not in self.dates and value.lower() not in BLANKS and not self._learn(value):
                raise CellError(first_true(pc.equal(positions, position)), self._why_not(value))
        if had_rows and self.readings[0] is not in_use:
            raise ReadAgainError
        if len(self.readings) > 1 and not self.doubt:
            self._note_doubt(values, positions)
        return pa.array([self.dates.get(value, [None])[0] for value in values], pa.date32()).take(positions)

    def _learn(self, value: str) -> bool:
        days = [_attempt(reading, value) for reading in self.readings]
        kept = [index for index, day in enumerate(days) if day]
        if not kept:
            return False
        if len(kept) < len(days):
            self.readings = [self.readings[index] for index in kept]
            self.dates = {text: [known[index] for index in kept] for text, known in self.dates.items()}
        self.dates[value] = [day for day in days if day]
        return True

    def _note_doubt(self, values: list[str], positions: pa.Array) -> None:
        for position, value in enumerate(values):
            months = sorted({f"{day:%Y-%m}" for day in self.dates.get(value, [])})
            if len(months) > 1:
                self.doubt = CellError(
                    first_true(pc.equal(positions, position)),
                    f"{quoted(value)} could be in {' or '.join(months)}, and no other date settles it. Set "
                    "date_format in the source, such as '%d/%m/%Y' for day first or '%m/%d/%Y' for month first.",
                )
                return

    def _why_not(self, value: str) -> str:
        if self.date_format:
            return f"{quoted(value)} does not fit date_format {quoted(self.date_format)}. Correct one of them."
        if self.dates and any(_attempt(reading, value) for reading in _READINGS):
            return (
                f"{quoted(value)} is not in the date format of the rows before it. Write all the dates one way; "
                "files that differ go in separate entries under source, each with its own date_format if needed."
            )
        return f"{quoted(value)} is not a date. Correct it, or set date_format in the source, such as '%d/%m/%Y'."
