"""The applications joined to their outcomes, one row each, with the calendar that the data implies."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

import narwhals as nw

from riskreport.config import Settings
from riskreport.errors import DataError
from riskreport.months import first_day
from riskreport.portfolio.applications import Applications, measures, read_applications
from riskreport.portfolio.calendar import Calendar, make_calendar
from riskreport.portfolio.ledger import Ledger, read_from
from riskreport.portfolio.records import Records, count_orphans, join_outcomes, read_records, with_shared_key
from riskreport.portfolio.states import Decided
from riskreport.portfolio.tape import Book, count_book, loan_outcomes
from riskreport.sources import Engine


@dataclass(frozen=True)
class Joined:
    applications: Applications  # each with its outcome
    calendar: Calendar
    ledger: Ledger
    book: Book | None = None


def read_and_join(engine: Engine, settings: Settings, period: int | None, this_month: int) -> Joined:
    outcome = settings.outcome
    period_end = datetime.combine(first_day(period + 1 if period else this_month) - timedelta(1), time.max)
    applications = read_applications(engine, settings, period_end)
    records = read_records(engine, outcome, period_end) if outcome and outcome.source else None
    _refuse_unrefreshed_outcomes(settings, applications, records)
    months = [month for month in applications.survey.rows_by("month") if month is not None]
    tape_months = records.survey.rows_by("month") if records and outcome and outcome.date else ()
    calendar, ledger = (
        make_calendar(settings, months, tape_months, period, this_month),
        read_from(applications, records),
    )
    if not (outcome and records):
        return Joined(applications, calendar, ledger)

    frame, outcomes = with_shared_key(applications.frame, applications.table, records.frame)
    outcomes, book = outcomes.filter(nw.col("month") <= calendar.period), None
    ledger = replace(ledger, accounts=count_orphans(frame, outcomes))
    if outcome.bad_at_least and calendar.tape_months:
        own, booked = measures(applications.table), frame.filter(nw.col("decision") == int(Decided.BOOKED))
        masses = next((booked.select("loan", mass=own[name]) for name in ("mass", "rows") if name in own), None)
        book = count_book(outcomes, outcome, calendar.tape_months[-1], masses)
    outcomes = loan_outcomes(frame, outcomes, outcome) if outcome.date else outcomes.select("loan", "outcome")
    frame = engine.keep(join_outcomes(frame, outcomes).drop("loan", "id", "loan_id", strict=False))
    return Joined(replace(applications, frame=frame), calendar, ledger, book)


def _refuse_unrefreshed_outcomes(settings: Settings, applications: Applications, records: Records | None) -> None:
    outcome = settings.outcome
    if not (outcome and outcome.is_status and settings.applications.date and outcome.as_of is None):
        return
    groups = (records or applications).survey.groups
    files = {group["snapshot"] for group in groups if records or group["file"] in applications.files_with_loans}
    if len(files) > 1:
        raise DataError(
            f"The outcome comes from {len(files)} files and has no date, so the older files may show loans as they "
            "were, not as they are. Set outcome.as_of (a month, or today) if every file was refreshed then, or "
            "outcome.date if each file is one month's tape."
        )
