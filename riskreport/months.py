"""A calendar month is one integer, so that months add, subtract and compare."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

UNDATED = 0  # the only month of data that has no date
LAST_MONTH = 2**15 - 1  # a month fits in 16 bits


def month_of(day: date) -> int:
    return day.year * 12 + day.month - 1


def first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)


def parse_month(text: str) -> int:
    match = re.fullmatch(r"([12]\d{3})-(0?[1-9]|1[0-2])", text.strip())
    if not match:
        raise ValueError("must be a month, written like 2026-03")
    return int(match[1]) * 12 + int(match[2]) - 1


def month_name(month: int) -> str:
    return "all" if month == UNDATED else f"{month // 12:04d}-{month % 12 + 1:02d}"


@dataclass(frozen=True)
class Months:
    """The first and last of some months, by name."""

    from_: str | None
    to: str | None

    @classmethod
    def of(cls, months: Sequence[int]) -> "Months":
        return cls(month_name(months[0]), month_name(months[-1])) if months else cls(None, None)
