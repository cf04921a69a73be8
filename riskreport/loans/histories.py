"""Each loan's history on the tape: when it began, whether it went bad, and whether it was seen through its window."""

from enum import IntEnum

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config import Settings
from riskreport.config.outcome import Outcome
from riskreport.loans.money import trouble_marks
from riskreport.loans.paths import path_names, path_terms
from riskreport.loans.queries import fetch_columns, small
from riskreport.loans.standing import BUCKETS, CLOSED, GONE, Tape
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.sources import Engine, Frame

NEVER = 9999  # months on book
UNSEEN_MONTHS = 3  # a loan can go bad and be cured, or leave, in any longer stretch that has no record


class Sight(IntEnum):
    """How a loan that is not known to be bad went out of view within its window."""

    SEEN = 0
    LOST = 1  # while it was current
    LEFT_LATE = 2
    FIRST_SEEN_LATE = 3


def loan_histories(engine: Engine, applications: Frame, tape: Tape, settings: Settings, outcome: Outcome) -> Frame:
    """A row for each account on the tape. One with no application has no `start`, and so no ages."""
    window = outcome.window_months or 0
    loans = tape.spans.join(_applications_by_loan(applications, settings), on="loan", how="left")
    loans = engine.keep(loans.with_columns(start=_start(loans, tape, settings)))

    age = nw.col("age")
    month = nw.col("month")
    days = nw.col("days")
    bucket = nw.col("bucket")
    in_window = (age >= 0) & (age <= window)
    is_bad = (age >= 0) & (nw.col("outcome") == int(OutcomeCode.BAD))
    is_known = (nw.col("outcome") != int(OutcomeCode.UNKNOWN)) | nw.col("is_repaid")
    is_paid_off = nw.col("is_repaid") | ((bucket == CLOSED) & (days < BUCKETS[1]))
    marked = (
        tape.records.join(loans.select("loan", "start"), on="loan")
        .with_columns(age=month - nw.col("start"))
        .select(
            "loan",
            first_bad=nw.when(is_bad).then(age),
            first_late=nw.when(is_bad | ((age >= 0) & (days >= BUCKETS[1]))).then(age),
            first_known=nw.when((age >= 0) & is_known).then(age),
            last_seen=nw.when(in_window).then(age),
            last_known=nw.when(in_window & is_known).then(age),
            last_past_due=nw.when(in_window & (days > 0) & ~is_paid_off).then(age),
            last_closed=nw.when(in_window & (bucket >= CLOSED)).then(age),
            last_open=nw.when(bucket < CLOSED).then(month),
            bucket_before=nw.when(month == tape.months[-1] - 1).then(bucket),
            bucket_now=nw.when(month == tape.months[-1]).then(bucket),
            **trouble_marks(outcome),
            **path_terms(window, is_bad, is_known),
        )
    )
    summary = marked.group_by("loan").agg(
        nw.col("first_bad", "first_late", "first_known", "written_off_in").min(),
        *(nw.col(name).sum() for name in path_names(window)),
        nw.col("last_seen", "last_known", "last_past_due", "last_closed", "last_open").max(),
        nw.col("bucket_before", "bucket_now", "is_troubled").max(),
        months_open=nw.col("last_open").count(),
    )
    return engine.keep(summary.join(loans.select("loan", "start", "applied", "first", "last"), on="loan"))


def _applications_by_loan(applications: Frame, settings: Settings) -> Frame:
    """`loan`, the month it was `applied` for, and `booked` if that is given."""
    dates = ["month", "booked"] if settings.applications.booked_on else ["month"]
    if settings.applications.loan_id:
        # A declined application may carry the loan id of the one that was booked, from which the loan's age counts.
        furthest = applications.group_by("loan").agg(nw.col("decision").min())
        chosen = applications.join(furthest, on=["loan", "decision"], how="semi")
        applications = chosen.group_by("loan").agg(nw.col(*dates).min(), nw.col("decision").min())
    return applications.select("loan", "decision", *dates).rename({"month": "applied"})


def _start(loans: Frame, tape: Tape, settings: Settings) -> nw.Expr:
    """The month of booking, from which months on book count."""
    applied, first = nw.col("applied"), nw.col("first")
    start = applied
    if settings.applications.decision:
        is_soon = (first > applied) & (first <= applied + UNSEEN_MONTHS)
        # After a month that the tape lacks, a first record may be later than the booking.
        follows_a_gap = first.is_in([month for month in tape.months if month - 1 not in tape.months])
        usual = _usual_lag(loans.filter(~follows_a_gap, nw.col("decision") == int(DecisionCode.BOOKED)))
        booked = nw.when(follows_a_gap).then(nw.min_horizontal(first, applied + usual)).otherwise(first)
        start = nw.when(is_soon).then(booked).otherwise(applied)
    return nw.coalesce(nw.col("booked"), start) if settings.applications.booked_on else start


def _usual_lag(loans: Frame) -> int:
    lags = loans.select(lag=nw.col("first") - nw.col("applied")).filter(nw.col("lag").is_between(0, UNSEEN_MONTHS))
    found = fetch_columns(lags.group_by("lag").agg(loans=nw.len()).sort("lag"))
    return int(found["lag"][np.argmax(found["loans"])]) if len(found["lag"]) else 0


def loan_outcomes(histories: Frame, window: int, last_month: int, shows_closings: bool) -> Frame:
    """`loan`, `outcome`, `sight`, `lag` from application to booking, and the ages when first bad and first late.

    The ages are blank for a loan with only blank records. It was open and on the tape up to the age `followed`, and
    `bucket_before` and `bucket_now` are where it stood in the tape's last two months.
    """
    start = nw.col("start")
    last_seen = nw.col("last_seen")
    last_known = nw.col("last_known")
    end = nw.min_horizontal(nw.lit(window), last_month - start)  # of the window so far
    left_late = (nw.col("last_past_due") == last_known) & (last_known < end)
    was_open = (nw.col("last_closed") != last_seen).fill_null(True)
    stops = nw.col("last") < start + end
    is_lost = was_open & ((stops & nw.lit(shows_closings)) | (~stops & (last_seen < end - UNSEEN_MONTHS)))
    went_bad = nw.col("first_bad") <= window

    sight = nw.when(nw.col("first") > start + UNSEEN_MONTHS).then(small(Sight.FIRST_SEEN_LATE)).otherwise(small(0))
    sight = nw.when(is_lost).then(small(Sight.LOST)).otherwise(sight)
    sight = nw.when(left_late).then(small(Sight.LEFT_LATE)).otherwise(sight)
    sight = nw.when(went_bad).then(small(Sight.SEEN)).otherwise(sight)
    is_unknown = last_known.is_null() | (nw.col("sight") != int(Sight.SEEN))
    unless_bad = nw.when(is_unknown).then(small(OutcomeCode.UNKNOWN)).otherwise(small(OutcomeCode.GOOD))
    is_known = ~nw.col("first_known").is_null()
    return (
        histories.filter(~start.is_null())
        .with_columns(sight=sight)
        .select(
            "loan",
            "sight",
            *path_names(window),
            nw.col("bucket_before", "bucket_now").fill_null(GONE),
            outcome=nw.when(went_bad).then(small(OutcomeCode.BAD)).otherwise(unless_bad),
            followed=nw.min_horizontal(nw.col("last"), nw.coalesce(nw.col("last_open") + 1, nw.col("first"))) - start,
            lag=start - nw.col("applied"),
            first_bad=nw.when(is_known).then(nw.col("first_bad").fill_null(NEVER)),
            first_late=nw.when(is_known).then(nw.col("first_late").fill_null(NEVER)),
        )
    )
