"""How a file lays loans out: one row each, one row a month, or a column a month."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath

from riskreport.draft import vocabulary
from riskreport.draft.profile import Column, Profile
from riskreport.months import month_of
from riskreport.sources.date_formats import MONTH_NAME, MONTH_NUMBERS

_MONTHS = (
    r"(?P<y>19\d\d|20\d\d)[-_/. m]?(?P<m>0[1-9]|1[0-2])(?:[-_/.]?\d\d)?",
    rf"(?P<m>{MONTH_NAME})[-_ ]?(?P<y>\d{{4}}|\d\d)",
)


@dataclass(frozen=True)
class Panel:
    id: Column
    month: Column | None
    file_name: str = ""  # a format, if the month is in the files' names


@dataclass(frozen=True)
class Family:
    """Columns whose names differ only in a month or a number."""

    stem: str
    columns: list[Column]
    months: list[int]  # empty if the names do not say


def by_name(columns: list[Column]) -> list[Column]:
    """The likeliest id first."""
    return sorted(columns, key=lambda one: (vocabulary.ID.rank(one.name) is None, -one.distinct))


def panel_of(profile: Profile) -> Panel | None:
    """An id that repeats, once a month and month after month. A customer's several loans do not."""
    repeating = [
        one
        for one in profile.columns
        if one.filled == one.rows >= 1.2 * one.distinct and one.distinct > 1 and (one.is_whole or not one.is_number)
    ]
    dated = [one for one in profile.columns if one.dates and one.filled == one.rows]
    named = [one for one in repeating if vocabulary.ID.hints(one.name) or not profile.has_header]
    for key in by_name(named)[:4]:
        monthly = [one for one in dated if one is not key and _is_monthly(profile, key, one)]
        if monthly:
            reporting = [one for one in monthly if not re.search(vocabulary.LATER_DATE, one.name.lower())]
            return Panel(key, reporting[0] if len(reporting) == 1 else None)
    has_arrears = any(vocabulary.ARREARS.rank(one.name) is not None for one in profile.columns)
    for key in by_name([one for one in named if vocabulary.ID.rank(one.name) is not None])[:1]:
        if not profile.is_unique_in_each_file(key):
            return Panel(key, None) if key.rows >= 3 * key.distinct else None
        if has_arrears and (file_name := _format_of(profile.files[0])):
            return Panel(key, None, file_name)
    return None


def _is_monthly(profile: Profile, key: Column, when: Column) -> bool:
    assert when.dates
    fewest = 4 if vocabulary.ID.rank(key.name) is None else 1.2  # records a loan
    days: dict[str | None, list[date]] = defaultdict(list)
    for reading in range(len(when.dates.formats)):
        days.clear()
        for loan, text in profile.rows_of(key, when):
            bare = " ".join(re.sub(r"[T ]\d\d?:\d\d.*", "", text or "").split())
            days[loan] += when.dates.dates.get(bare, [])[reading : reading + 1]
        months = [sorted(set(map(month_of, own))) for own in days.values() if own]
        records = sum(map(len, months))
        is_once_a_day = sum(len(set(own)) for own in days.values()) >= 0.9 * sum(map(len, days.values()))
        is_unbroken = records >= 0.8 * sum(1 + own[-1] - own[0] for own in months)
        if records > fewest * len(months) and is_once_a_day and is_unbroken:
            return True
    return False


def _format_of(file: str) -> str:
    name = PurePath(file).name.partition(".")[0].replace("%", "%%")
    pattern = r"(?<!\d)(?:19|20)\d\d([-_]?)(?:0[1-9]|1[0-2])(?:([-_]?)([0-3]\d))?(?!\d)"
    match = re.search(pattern, name)
    if not match:
        return ""
    return name[: match.start()] + f"%Y{match[1]}%m" + (f"{match[2]}%d" if match[3] else "") + name[match.end() :]


def families_of(profile: Profile) -> list[Family]:
    found: dict[tuple[str, bool], list[tuple[Column, int | None]]] = defaultdict(list)
    for column in profile.columns if profile.has_header else ():
        stem, month = _split(column.name.lower())
        if stem is not None:
            found[stem, month is None].append((column, month))
    return [
        Family(stem, [column for column, _ in members], [month for _, month in members if month])
        for (stem, _), members in found.items()
        if len(members) >= 3
    ]


def _split(name: str) -> tuple[str | None, int | None]:
    for pattern in _MONTHS:
        if match := re.search(rf"(?<!\d){pattern}(?!\d)", name):
            year = int(match["y"]) + 2000 * (len(match["y"]) == 2)
            month = MONTH_NUMBERS.get(match["m"]) or int(match["m"])
            return (name[: match.start()] + name[match.end() :]).strip("-_ ."), year * 12 + month - 1
    match = re.fullmatch(rf"(.*?)[-_ .]*(m?\d{{1,2}}|(?<![a-z])(?:{MONTH_NAME}))", name)
    return (match[1] if match else None), None


def holds_arrears(family: Family) -> bool:
    is_named = vocabulary.ARREARS.hints(family.stem) or (family.months and not family.stem)
    is_money = vocabulary.AMOUNT.hints(family.stem) or vocabulary.BALANCE.hints(family.stem)
    fits = all(one.labels or (one.is_whole and abs(one.numbers).max() < 5000) for one in family.columns)
    return bool(is_named and fits and not is_money)
