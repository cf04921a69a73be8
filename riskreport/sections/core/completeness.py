"""Whether the period's data is all there. If not it is stale, and the schedule holds the report."""

import calendar
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import bdtrc

from riskreport.config import Settings
from riskreport.counts.days import RecentDays
from riskreport.counts.portfolio import Portfolio
from riskreport.loans.book import Book
from riskreport.loans.calendar import USUAL_LAG, USUAL_MONTHS
from riskreport.loans.standing import ABSENT, BLANK, BUCKETS, CLOSED, GONE
from riskreport.months import first_day, month_name, month_of

DAYS_EARLY = 5  # a long weekend at the month's end is fewer
FEWEST_MISSING = 10  # rows that the days after the last one usually have
LEAST_EXCESS = 0.03  # of the open loans, beyond those that usually leave with no record
BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Shortfall:
    role: str  # applications or tape
    wording: str
    values: Mapping[str, Any]


def shortfalls(settings: Settings, portfolio: Portfolio) -> list[Shortfall]:
    """The first reason, if there is any, for each of the applications and the tape."""
    reasons = _of_applications(settings, portfolio), _of_tape(settings, portfolio)
    return [first for found in reasons if (first := next(found, None))]


def volumes(portfolio: Portfolio) -> tuple[float, float]:
    """The period's applications, and those of a usual month."""
    by_month = {month: cells.total() for month, cells in portfolio.totals.split("month")}
    now = by_month.pop(portfolio.calendar.period, 0)
    return now, statistics.median(list(by_month.values())[-USUAL_MONTHS:] or [now])


def _of_applications(settings: Settings, portfolio: Portfolio) -> Iterator[Shortfall]:
    period = portfolio.calendar.period
    freshness = settings.thresholds.freshness
    now, usual = volumes(portfolio)
    is_chance = usual - now < 3.5 * usual**0.5 and now > usual / 5  # as a very small lender's months vary
    if now < freshness * usual and not is_chance:
        yield Shortfall("applications", "applications", {"month": month_name(period), "now": now, "usual": usual})
    if freshness and (days := _early_stop(portfolio.counts[RecentDays()].applications, period)):
        yield Shortfall("applications", "applications_stop", days)


def _of_tape(settings: Settings, portfolio: Portfolio) -> Iterator[Shortfall]:
    period = portfolio.calendar.period
    months = portfolio.calendar.tape_months
    book = portfolio.book
    if not settings.has_tape:
        return
    if not book or period not in months:
        yield Shortfall("tape", "tape", {"month": month_name(period)})
        return
    if days := _early_stop(portfolio.counts[RecentDays()].tape, period):
        yield Shortfall("tape", "tape_stop", days)
    missing = _unrecorded(book, months, (GONE, ABSENT))
    if (
        period in missing
        and _is_far_more(missing[period], [missing[month] for month in months[1:-1][-12:]])
        and not _is_seasonal(book, months, missing[period])
    ):
        count, before, _ = missing[period]
        yield Shortfall("tape", "tape_short", {"month": month_name(period), "missing": count, "before": before})
    late = [book.accounts_in(month, range(1, len(BUCKETS))) for month in months[-USUAL_MONTHS - 1 :]]
    usual_late = statistics.median(late[:-1] or late)
    if book.is_blank(period) or (usual_late >= 2 * FEWEST_MISSING and late[-1] < usual_late / 10):
        yield Shortfall("tape", "tape_arrears", {"month": month_name(period), "now": late[-1], "usual": usual_late})
    if settings.thresholds.freshness and len(months) > 2:
        # A file in the order of booking that is cut short lacks only its newest loans.
        *earlier, now = (book.accounts_added(before, month) for before, month in pairwise(months[-USUAL_MONTHS - 2 :]))
        booked = [portfolio.totals.during([period - lag]) for lag in range(USUAL_LAG)]
        usual = min(statistics.median(earlier), *(cells.mass[cells.booked].size for cells in booked))
        if usual >= 2 * FEWEST_MISSING and now < usual * settings.thresholds.freshness / 2:
            yield Shortfall("tape", "tape_new_loans", {"month": month_name(period), "now": now, "usual": usual})


def earlier_short_months(book: Book, months: tuple[int, ...]) -> list[int]:
    """Those that lack many loans which later months have again."""
    absent = _unrecorded(book, months, (ABSENT,))
    return [month for month, share in absent.items() if _is_far_more(share, list(absent.values()))]


_Share = tuple[float, float, int]  # so many, of so many, over so many months


def _unrecorded(book: Book, months: tuple[int, ...], exits: tuple[int, ...]) -> dict[int, _Share]:
    """For each month, the accounts open in the month before that have no record. Bad ones may be sold in batches."""
    performing = [*range(len(BUCKETS) - 1), BLANK]
    left = book.exits["accounts"] * (np.isin(book.exits["bucket"], exits) & np.isin(book.exits["before"], performing))
    were_open = book.standing["accounts"] * (book.standing["bucket"] < CLOSED)
    return {
        month: (
            left[book.exits["month"] == month].sum(),
            were_open[book.standing["month"] == before].sum(),
            month - before,
        )
        for before, month in pairwise(months)
    }


def _is_seasonal(book: Book, months: tuple[int, ...], now: _Share) -> bool:
    """Short loans from a peak month all leave together, and with no record if the tape shows no closings."""
    year_ago = _unrecorded(book, months, (GONE,)).get(months[-1] - 12)
    return not book.shows_closings and year_ago is not None and not _is_far_more(now, [year_ago])


def _is_far_more(now: _Share, earlier: list[_Share]) -> bool:
    count, size, months = now
    shares = [1 - (1 - gone / before) ** (1 / steps) for gone, before, steps in earlier if before] or [0.1]
    monthly = statistics.median(shares)
    swing = statistics.median(abs(share - monthly) for share in shares)
    usual = 1 - (1 - monthly) ** months
    allowed = usual + (1 - usual) * max(LEAST_EXCESS, min(usual, 0.2), min(4 * swing, 0.2))
    return bool(count > allowed * size and bdtrc(int(count) - 1, int(size), max(usual, 0.01)) < BY_CHANCE)


def _early_stop(rows: Mapping[date, int], period: int) -> dict[str, Any] | None:
    """The day on which the period stops, if that is well before the day on which earlier months do."""
    months: dict[int, dict[int, int]] = {}
    for day in sorted(rows):
        months.setdefault(month_of(day), {})[day.day] = rows[day]
    now = months.pop(period, None)
    if not now or not months:
        return None
    start = first_day(period)
    stops = sorted(min(_last_day(days), calendar.monthrange(start.year, start.month)[1]) for days in months.values())
    stop, usual = _last_day(now), stops[1 if len(stops) > 3 else 0]  # one of them may have been short too
    is_regular = stops[-1] - usual <= 3 or statistics.median(map(len, months.values())) > 1  # not one batch on any day
    later = statistics.median(sum(count for day, count in days.items() if day > stop) for days in months.values())
    if usual - stop >= DAYS_EARLY and is_regular and later >= FEWEST_MISSING:
        return {"month": month_name(period), "day": stop, "usual": usual}
    return None


def _last_day(days: Mapping[int, int]) -> int:
    """But for a few stray rows."""
    so_far = np.cumsum(list(days.values()))
    return list(days)[int(np.searchsorted(so_far, 0.99 * so_far[-1]))]
