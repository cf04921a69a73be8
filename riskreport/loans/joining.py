"""The applications joined to their outcomes, one row each, with the calendar that the data implies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import groupby

import narwhals.stable.v2 as nw

from riskreport.config import Settings
from riskreport.config.outcome import Outcome
from riskreport.errors import DataError
from riskreport.loans.accounts import UNSEEN_MONTHS, accounts_with, find_accounts
from riskreport.loans.applications import Applications, mass_name, measures, read_applications
from riskreport.loans.book import Book, count_book
from riskreport.loans.calendar import Calendar, make_calendar, with_booking_lags
from riskreport.loans.histories import loan_histories, loan_outcomes
from riskreport.loans.ledger import Ledger, read_from
from riskreport.loans.outcomes import refuse_unexplained_blanks
from riskreport.loans.queries import fetch_columns, fetch_row, joinable
from riskreport.loans.records import Records, count_orphans, join_outcomes, read_records, with_shared_key
from riskreport.loans.standing import BLANK, read_standing
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.tables import load_tables
from riskreport.months import first_day, month_name
from riskreport.sources import Engine, Frame, Table
from riskreport.sources.fields import cell_error

_SPENT = re.compile(r"id|loan|loan_id|file|snapshot|row|kept|decided|status|past_due|score_\d+|if_.*")
_IS_BOOKED = nw.col("decision") == int(DecisionCode.BOOKED)


@dataclass(frozen=True)
class Joined:
    applications: Applications  # each with its outcome
    calendar: Calendar
    ledger: Ledger
    records: Records | None
    book: Book | None = None

    def with_frame(self, frame: Frame) -> "Joined":
        return replace(self, applications=replace(self.applications, frame=frame))


def read_and_join(engine: Engine, settings: Settings, period: int | None, this_month: int) -> Joined:
    outcome = settings.outcome
    period_end = datetime.combine(first_day(period + 1 if period else this_month) - timedelta(1), time.max)
    own, of_outcome = load_tables(engine, settings, period_end)
    applications = read_applications(engine, settings, own)
    records = read_records(engine, outcome, of_outcome, applications) if outcome and of_outcome else None
    _refuse_unrefreshed_outcomes(settings, applications, records)
    months = [month for month in applications.survey.rows_by("month") if month is not None]
    tape_months = records.survey.rows_by("month") if records and settings.has_tape else ()
    calendar = make_calendar(settings, months, tape_months, period, this_month)
    joined = Joined(applications, calendar, read_from(applications, records, outcome), records)
    if outcome and records:
        joined = _with_outcomes(engine, joined, records, settings, outcome)
    if settings.applications.booked_on:
        joined = joined.with_frame(joined.applications.frame.with_columns(lag=_stated_lag(joined)))
    has_lags = "lag" in joined.applications.frame.columns
    return _waiting_for_bookings(joined) if has_lags and outcome and outcome.window_months else joined


def for_counting(applications: Frame) -> Frame:
    """Without the columns that have done their work."""
    return applications.drop(*filter(_SPENT.fullmatch, applications.columns))


def _with_outcomes(engine: Engine, joined: Joined, records: Records, settings: Settings, outcome: Outcome) -> Joined:
    frame, known = with_shared_key(joined.applications.frame, joined.applications.table, records.frame)
    joined = joined.with_frame(frame)
    records = replace(records, frame=known.filter(nw.col("month") <= joined.calendar.period))
    if joined.calendar.tape_months:
        joined, outcomes = _from_the_tape(engine, joined, records, settings, outcome)
    else:
        joined = replace(joined, ledger=replace(joined.ledger, accounts=count_orphans(frame, records.frame)))
        outcomes = records.frame.select("loan", "outcome", "arrears")
    return joined.with_frame(engine.keep(for_counting(join_outcomes(frame, outcomes, outcome))))


def _from_the_tape(
    engine: Engine, joined: Joined, records: Records, settings: Settings, outcome: Outcome
) -> tuple[Joined, Frame]:
    """With the book, and each loan's outcome."""
    assert records.runs is not None
    applications, months = joined.applications, joined.calendar.tape_months
    runs = joinable(applications.frame, "loan", records.runs)[1]
    sums = measures(applications.table)
    accounts = find_accounts(engine, applications.frame, sums.get(mass_name(sums)), runs, months, settings)
    tape = read_standing(engine, records.frame, accounts, outcome, months)
    histories = loan_histories(engine, tape, outcome)
    book = count_book(engine, tape, histories, records.survey.total("balances") if outcome.balance else 0, outcome)
    if (book.standing["bucket"] == BLANK).any():
        owing = records.frame.filter((nw.col("balance") > 0).fill_null(True)) if outcome.balance else records.frame
        refuse_unexplained_blanks(owing, outcome, records.table)
        _refuse_blank_stretch(book, months, records.table, outcome)
    counts = fetch_row(histories, all=nw.col("accounts").sum(), orphans=accounts_with(nw.col("start").is_null()))
    ledger = replace(joined.ledger, accounts=(int(counts["all"]), int(counts["orphans"])))
    outcomes = loan_outcomes(histories, outcome.window_months or 0, months[-1], book.shows_closings)
    return replace(joined, ledger=ledger, book=book), accounts.of_every(outcomes)


def _refuse_blank_stretch(book: Book, months: Sequence[int], table: Table, outcome: Outcome) -> None:
    """Loans could go bad in it unseen, and would count as good."""
    for is_blank, run in groupby(months, book.is_blank):
        stretch = list(run)
        if is_blank and len(stretch) > UNSEEN_MONTHS:
            problem = (
                f"is blank for every open loan from {month_name(stretch[0])} to {month_name(stretch[-1])}. "
                "Export those months again, or leave them out of outcome.source."
            )
            raise cell_error(table.inputs[0].name, None, outcome.column_name, problem)


def _stated_lag(joined: Joined) -> nw.Expr:
    """Loans that are not on the tape yet have a booking date too."""
    stated = nw.col("booked") - nw.col("month")
    return nw.coalesce(stated, nw.col("lag")) if joined.book else stated


def _waiting_for_bookings(joined: Joined) -> Joined:
    """A window starts at booking, so a month matures later than its applications' dates suggest."""
    frame = joined.applications.frame
    lag = nw.col("lag")
    lags = fetch_columns(frame.filter(_IS_BOOKED, ~lag.is_null()).group_by("month", "lag").agg(loans=nw.len()))
    # The few loans that a month does not wait for have no outcome until their own window closes.
    is_open = (lag > 0) & (nw.col("month") + lag > joined.calendar.last_mature)
    outcome = nw.when(is_open).then(nw.lit(int(OutcomeCode.UNKNOWN), nw.Int16)).otherwise(nw.col("outcome"))
    calendar = with_booking_lags(joined.calendar, lags["month"], lags["lag"], lags["loans"])
    return replace(joined.with_frame(frame.with_columns(outcome=outcome)), calendar=calendar)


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
            "outcome.date if each file is one month's tape.",
            code="outcome_needs_date",
        )
