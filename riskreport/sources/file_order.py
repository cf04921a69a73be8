"""The dates in files' names, which say which snapshot is the later one."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from functools import cache
from itertools import chain
from pathlib import PurePosixPath

from babel.dates import get_month_names

from riskreport.errors import DataError
from riskreport.names import natural_order, quoted
from riskreport.sources.date_formats import MONTH_NAME, MONTH_NUMBERS, PATTERNS, Pattern, stated_format

_YEAR_ALONE = Pattern("%Y", r"(?P<y>199\d|20\d\d)")  # as in Q4_2024
_YEAR_THEN_NAME = Pattern("%y-%b", rf"(?P<y>\d\d)[-. ]?(?P<m>{MONTH_NAME})")
_WITH_TIME = [
    Pattern("%d%m%Y%H%M", r"(?P<d>\d\d)(?P<m>\d\d)(?P<y>20\d\d)\d{4}(?:\d\d)?"),
    Pattern("%m%d%Y%H%M", r"(?P<m>\d\d)(?P<d>\d\d)(?P<y>20\d\d)\d{4}(?:\d\d)?"),
    Pattern("%Y%m%d%H%M", r"(?P<y>20\d\d)(?P<m>\d\d)(?P<d>\d\d)\d{4}"),
]
_QUARTERS = [  # a quarter's number does for a month, since only the order counts
    Pattern("Q%m-%y", r"q(?P<m>[1-4])[-. ]?(?:fy)?(?P<y>\d\d)"),
    Pattern("%mQ%y", r"(?P<m>[1-4])q[-. ]?(?P<y>\d\d)"),
]
_READINGS = (*PATTERNS, *_WITH_TIME, *_QUARTERS, _YEAR_THEN_NAME, _YEAR_ALONE)
_MAYBE_MONTH = Pattern("%m%y", r"(?P<m>\d\d)[-. ]?(?P<y>[123]\d)")  # or a sequence number
_LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pl", "pt", "id", "tr")


def date_in_name(name: str, date_format: str) -> date:
    stem = PurePosixPath(name.partition("?")[0]).name
    while not (day := stated_format(date_format).read(stem)):
        if "." not in stem:
            raise DataError(
                f"The name of {name} does not fit from_file_name {quoted(date_format)}. "
                "Rename the file, or correct the format.",
                code="file_name",
                subject=name,
            )
        stem = stem.rpartition(".")[0]
    return day


def in_date_order(names: Mapping[str, str]) -> tuple[list[str], str | None]:
    """The keys, oldest name first, and the error to raise if that order is in doubt and turns out to matter.

    Names without dates, and those of one date, are in natural order.
    """
    natural = sorted(names, key=lambda key: natural_order(re.sub(r"(\.[A-Za-z]\w*)+$", "", names[key])))
    if len(names) < 2:
        return natural, None
    texts = {key: re.sub(r"_|(?<=[a-z])(?=[A-Z])", "-", names[key]).lower() for key in natural}
    readings = [_dates_in(texts, pattern) for pattern in _READINGS]
    # A date that all names share says nothing. Of the rest, the reading that explains the most of them counts.
    telling = [found for found in readings if len({day for day, _ in found.values()}) > 1]
    fits = [(len(found), sum(length for _, length in found.values())) for found in telling]
    best = [found for found, fit in zip(telling, fits, strict=True) if fit == max(fits)]
    orders = [sorted(found, key=lambda key: found[key][0]) for found in best]

    if orders and len(orders[0]) == len(natural):
        order = orders[0]
        rivals = orders
    else:
        order = natural
        rivals = [[key for key in natural if key in found] for found in best[:1]] + orders
        if len(months := _dates_in(texts, _MAYBE_MONTH)) == len(natural):
            rivals = [natural, sorted(months, key=lambda key: months[key][0]), *orders]
    is_unsure = any(rival != rivals[0] for rival in rivals) or _has_unread_months(texts, best)
    doubt = (
        f"The names {names[natural[0]]} to {names[natural[-1]]} do not settle which file is the later one, and some "
        "replace rows of others. List the files oldest first under path, or put dates like 2024-01-31 in their names."
    )
    return order, doubt if is_unsure else None


def _dates_in(texts: Mapping[str, str], pattern: Pattern) -> dict[str, tuple[date, int]]:
    """For each name that has a date in this format: the date, and the length of its text."""
    standing_apart = re.compile(rf"(?<!\d)(?=({pattern.pattern})(?!\d))")
    candidates = {}
    for key, text in texts.items():
        days = [(pattern.read(match[1]), len(match[1])) for match in standing_apart.finditer(text)]
        candidates[key] = [(day, length) for day, length in days if day and 1980 <= day.year < 2100]
    # Such as a dated folder above dated files.
    shared = set.intersection(*map(set, candidates.values()))
    own = {key: [one for one in found if one not in shared] or found for key, found in candidates.items()}
    return {key: max(found, key=lambda one: one[1]) for key, found in own.items() if found}


def _has_unread_months(texts: Mapping[str, str], best: list[dict[str, tuple[date, int]]]) -> bool:
    """Names of one date that differ in a month's name: Jan and Feb with no year, or Januar and Februar."""
    months: dict[date | None, set[tuple[str, ...]]] = {}
    for key, text in texts.items():
        day = best[0][key][0] if best and key in best[0] else None
        months.setdefault(day, set()).add(tuple(re.findall(r"[a-z]{3,}", _unaccented(text))))
    differing = [words for words in months.values() if len(words) > 1]
    return any(len({tuple(filter(_is_month, one)) for one in words} - {()}) > 1 for words in differing)


def _is_month(word: str) -> bool:
    return word.endswith(tuple(MONTH_NUMBERS)) or any(name.startswith(word) for name in _month_names())


@cache
def _month_names() -> set[str]:
    names = (get_month_names("wide", "stand-alone", language).values() for language in _LANGUAGES)
    return {_unaccented(name.lower()) for name in chain.from_iterable(names)}


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
