"""When each month's report is due, and when a failed one is tried again."""

import calendar
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from riskreport.archive.record import Month
from riskreport.config.delivery import Schedule
from riskreport.months import first_day, month_name, month_of

FIRST_PAUSE, LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=1)


def due_at(schedule: Schedule, period: int) -> datetime:
    """In the month after the period. A time that a clock change repeats is the first; one that it skips, just after."""
    first = first_day(period + 1)
    day = first.replace(day=min(schedule.day, calendar.monthrange(first.year, first.month)[1]))
    return datetime.combine(day, schedule.at, ZoneInfo(schedule.timezone)).astimezone(UTC)


def local_time(schedule: Schedule, moment: datetime) -> datetime:
    return moment.astimezone(ZoneInfo(schedule.timezone))


def newest_due(schedule: Schedule, now: datetime) -> int:
    period = month_of(local_time(schedule, now)) - 1
    return period if due_at(schedule, period) <= now else period - 1


def next_run(schedule: Schedule, now: datetime) -> str:
    """When the next report is due and for which month, for a log or `check`."""
    period = newest_due(schedule, now) + 1
    return f"{local_time(schedule, due_at(schedule, period)):%Y-%m-%d %H:%M %Z}, for {month_name(period)}"


def pause_after(attempts: int) -> timedelta:
    return min(FIRST_PAUSE * 2 ** min(attempts - 1, 10), LONGEST_PAUSE)


def is_resting(month: Month, now: datetime) -> bool:
    return month.last_attempt is not None and month.last_attempt <= now < month.last_attempt + pause_after(
        month.attempts
    )
