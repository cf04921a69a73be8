"""The ways that people write a date, in a cell or in a file's name."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Protocol

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (9, 4, 3)}
MONTH_NAME = "|".join(MONTH_NUMBERS)

_Y = r"(?P<y>\d{4})"
_YY = r"(?P<y>\d{4}|\d\d)"
_M = r"(?P<m>\d\d?)"
_D = r"(?P<d>\d\d?)"
_MM = r"(?P<m>\d\d)"
_DD = r"(?P<d>\d\d)"
_RECENT = r"(?P<y>19[5-9]\d|20\d\d)"
_NAME = rf"(?P<m>{MONTH_NAME})"
_GAP = r"[-/., ]*"
_SEPARATOR = r" ?[-/.] ?"


class Format(Protocol):
    @property
    def setting(self) -> str:
        """The value of `date_format` that chooses it, as an example for messages."""

    def read(self, text: str) -> date | None: ...


@dataclass(frozen=True)
class Pattern:
    setting: str
    pattern: str  # with the groups y, and perhaps m and d

    def read(self, text: str) -> date | None:
        match = re.fullmatch(self.pattern, text.lower())
        if not match:
            return None
        year = int(match["y"])
        month = match.groupdict().get("m") or "1"
        if len(match["y"]) == 2:
            year += 2000 if year < 69 else 1900
        try:
            return date(year, MONTH_NUMBERS.get(month) or int(month), int(match.groupdict().get("d") or 1))
        except ValueError:
            return None


@dataclass(frozen=True)
class DayNumber:
    setting: str
    day_zero: date
    days: range

    def read(self, text: str) -> date | None:
        match = re.fullmatch(r"(0|-?[1-9]\d{0,9})([.,]\d+)?", text)
        if not match:
            return None
        days = int(match[1])
        if self is SAS and days > 10**8:  # a SAS datetime, in seconds
            days //= 86_400
        return self.day_zero + timedelta(days) if days in self.days else None


@dataclass(frozen=True)
class Strptime:
    setting: str

    def read(self, text: str) -> date | None:
        without_time = re.sub(r"(?:T|:|,?\s+)(?:%p\s*)?%[HI].*", "", self.setting)
        if text.isdecimal() and re.fullmatch(r"(%[Yymd])+", without_time):
            # strptime would read 202411 as 2024-1-1. Only the first zero may be missing, as in a number.
            width = len(without_time) + 2 * without_time.count("%Y")
            if len(text) == width - 1 and not without_time.startswith("%Y"):
                text = "0" + text
            elif len(text) < width and "%d" in without_time:
                return None
        for pattern in (without_time, self.setting):
            with suppress(ValueError, re.error):
                return datetime.strptime(text, pattern).date()
        return None


_EXCEL_ZERO, _SAS_ZERO = date(1899, 12, 30), date(1960, 1, 1)
EXCEL = DayNumber("excel", _EXCEL_ZERO, range(61, 2_958_466))
SAS = DayNumber("sas", _SAS_ZERO, range(-36_500, 2_936_550))
# These numbers are also Excel's for the years before 1990, so they are never read without being asked for.
MAYBE_SAS = DayNumber("sas", _SAS_ZERO, range(10_000, 32_874))

PATTERNS = [
    # Not 2024.1, which a spreadsheet makes of 2024.10.
    Pattern("%Y-%m-%d", rf"(?!\d{{4}}\.\d$){_Y} ?[-/.년] ?{_M} ?(?:[-/.월] ?(?:{_D} ?[.일]?)?)?"),
    Pattern("%Y%m", rf"(?P<y>19\d\d|2[01]\d\d|9999){_MM}(?:{_DD}(?:t?\d{{6}}z?)?)?"),
    Pattern("%d/%m/%Y", rf"{_D}{_SEPARATOR}{_M}{_SEPARATOR}{_YY}\.?"),
    Pattern("%m/%d/%Y", rf"{_M}{_SEPARATOR}{_D}{_SEPARATOR}{_YY}\.?"),
    Pattern("%y/%m/%d", rf"(?P<y>\d\d){_SEPARATOR}{_M}{_SEPARATOR}{_D}\.?"),
    Pattern("%m/%Y", rf"{_M}{_SEPARATOR}{_Y}"),
    Pattern("%b-%y", rf"{_NAME}{_GAP}{_YY}"),
    Pattern("%d-%b-%y", rf"{_D}{_GAP}{_NAME}{_GAP}{_YY}"),
    Pattern("%b %d, %Y", rf"(?:[a-z]+day,? |(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_NAME}{_GAP}{_D}[-/, ]+{_Y}"),
    Pattern("%Y-%b", rf"{_Y}{_GAP}{_NAME}(?:{_GAP}{_D})?"),
    Pattern("%m%Y", rf"{_M}{_RECENT}"),
    Pattern("%d%m%Y", rf"{_D}{_MM}{_RECENT}"),
    Pattern("%m%d%Y", rf"{_M}{_DD}{_RECENT}"),
    Pattern("%y%m%d", rf"(?P<y>\d\d){_MM}{_DD}"),
    Pattern("%d%m%y", rf"{_DD}{_MM}(?P<y>\d\d)"),
    Pattern("%m%d%y", rf"{_MM}{_DD}(?P<y>\d\d)"),
]
USUAL: list[Format] = [*PATTERNS, DayNumber("excel", _EXCEL_ZERO, range(32_874, 73_051)), MAYBE_SAS]


def stated_format(date_format: str) -> Format:
    return {"sas": SAS, "excel": EXCEL}.get(date_format.lower()) or Strptime(date_format)
