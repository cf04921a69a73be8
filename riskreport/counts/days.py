"""The rows of each date in the period and the months just before it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import narwhals.stable.v2 as nw

from riskreport.counts.planner import Planner, Request
from riskreport.loans.calendar import USUAL_MONTHS
from riskreport.loans.queries import dated_within, rows_by
from riskreport.sources import Frame


@dataclass(frozen=True)
class Days:
    applications: dict[date, int]
    tape: dict[date, int]


@dataclass(frozen=True)
class RecentDays(Request[Days]):
    def plan(self, planner: Planner) -> Callable[[], Days]:
        joined = planner.joined
        period = joined.calendar.period

        def count(frame: Frame) -> dict[date, int]:
            recent = frame.filter(dated_within(period - USUAL_MONTHS, period)).select(nw.col("date").cast(nw.Date))
            return rows_by(recent, "date")

        return lambda: Days(
            applications=count(planner.rows.frame) if joined.calendar.is_dated else {},
            tape=count(joined.records.table.frame) if joined.book and joined.records else {},
        )
