"""A monthly tape: each loan's outcome within its window, the open book, and the moves between months."""

from dataclasses import dataclass

import narwhals as nw

from riskreport.config.data import Outcome
from riskreport.portfolio.counting import exactly_summable
from riskreport.portfolio.queries import Columns, fetch, fetch_columns, number, small
from riskreport.portfolio.states import Happened
from riskreport.sources import Frame

BUCKETS = (0, 30, 60, 90)  # days past due, at least
BLANK, CLOSED, WRITTEN_OFF, GONE = range(len(BUCKETS), len(BUCKETS) + 4)
NEVER = 9999  # months on book


@dataclass(frozen=True)
class Book:
    """Every account on the tape, with or without an application."""

    standing: Columns  # month, bucket, loans, balance
    moves: Columns  # before, bucket, loans: into the tape's last month


def loan_outcomes(applications: Frame, tape: Frame, outcome: Outcome) -> Frame:
    """For each loan with a non-blank record: `outcome`, and the ages at which it was first bad and first late."""
    age, happened = nw.col("age"), nw.col("outcome")
    is_bad = happened == int(Happened.BAD)
    in_window = age <= outcome.window_months
    has_arrears = outcome.bad_at_least is not None
    is_past_due = nw.col("past_due") > 0 if has_arrears else nw.lit(False)
    is_late = is_bad | (_days(outcome) >= BUCKETS[1]) if has_arrears else is_bad
    # A declined application may carry the loan id of the one that was booked; the loan's age counts from that one.
    starts = applications.select("loan", order=nw.col("decision").cast(nw.Int32) * 2**15 + nw.col("month"))
    starts = starts.group_by("loan").agg(nw.col("order").min()).select("loan", start=nw.col("order") % 2**15)
    loans = (
        tape.join(starts, on="loan")
        .with_columns(age=nw.col("month") - nw.col("start"))
        .filter(age >= 0, happened != int(Happened.UNKNOWN))
        .select(
            "loan",
            first_bad=nw.when(is_bad).then(age).otherwise(NEVER),
            first_late=nw.when(is_late).then(age).otherwise(NEVER),
            last_seen=nw.when(in_window).then(age).otherwise(-1),
            last_past_due=nw.when(in_window & is_past_due).then(age).otherwise(-1),
        )
        .group_by("loan")
        .agg(nw.col("first_bad", "first_late").min(), nw.col("last_seen", "last_past_due").max())
    )
    # With no record in the window both are -1; otherwise they are equal when the last record was past due.
    unresolved = (nw.col("last_seen") == nw.col("last_past_due")) & (nw.col("last_seen") < outcome.window_months)
    settled = nw.when(unresolved).then(small(Happened.UNKNOWN)).otherwise(small(Happened.GOOD))
    went_bad = nw.col("first_bad") <= outcome.window_months
    return loans.select(
        "loan", "first_bad", "first_late", outcome=nw.when(went_bad).then(small(Happened.BAD)).otherwise(settled)
    )


def _days(outcome: Outcome) -> nw.Expr:
    return nw.col("past_due") * 30 if outcome.unit == "months" else nw.col("past_due")


def count_book(tape: Frame, outcome: Outcome, last_month: int, masses: Frame | None) -> Book:
    """`masses` has the `mass` of each `loan` whose application has a count or weight; any other account is one loan."""
    bucket = nw.when(nw.col("past_due").is_null()).then(small(BLANK)).otherwise(small(0))
    for index, days in enumerate(BUCKETS[1:], 1):
        bucket = nw.when(_days(outcome) >= days).then(small(index)).otherwise(bucket)
    if outcome.balance:
        bucket = nw.when(nw.col("balance") <= 0).then(small(CLOSED)).otherwise(bucket)
    if outcome.also_bad:
        bucket = nw.when(nw.col("also_bad")).then(small(WRITTEN_OFF)).otherwise(bucket)
    loans = number(1) if masses is None else nw.col("mass").fill_null(1.0)
    tape = (tape if masses is None else tape.join(masses, on="loan", how="left")).with_columns(loans=loans)
    balance = nw.col("balance").fill_null(0.0) * nw.col("loans") if outcome.balance else number(0)
    tape = tape.select("loan", "month", "loans", bucket=bucket, balance=balance)
    totals = fetch(tape.select(nw.col("loans", "balance").abs().sum())).to_pylist()[0]
    tape = tape.with_columns(**{name: exactly_summable(nw.col(name), total) for name, total in totals.items()})
    standing = fetch_columns(tape.group_by("month", "bucket").agg(nw.col("loans", "balance").sum()))

    before = tape.filter(nw.col("month") == last_month - 1).select("loan", "loans", before=nw.col("bucket"))
    after = tape.filter(nw.col("month") == last_month).select("loan", "bucket")
    moves = before.join(after, on="loan", how="left").with_columns(nw.col("bucket").fill_null(GONE))
    return Book(standing, fetch_columns(moves.group_by("before", "bucket").agg(nw.col("loans").sum())))
