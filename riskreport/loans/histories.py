"""Each loan's history on the tape: when it began, whether it went bad, and whether it was seen through its window."""

from enum import IntEnum

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome
from riskreport.loans.accounts import UNSEEN_MONTHS
from riskreport.loans.paths import path_names, path_terms
from riskreport.loans.queries import small
from riskreport.loans.standing import BUCKETS, CLOSED, GONE, WRITTEN_OFF, Tape
from riskreport.loans.states import OutcomeCode
from riskreport.sources import Engine, Frame

NEVER = 9999  # months on book


class Sight(IntEnum):
    """How a loan that is not known to be bad went out of view within its window."""

    SEEN = 0
    LOST = 1  # while it was current
    LEFT_LATE = 2
    FIRST_SEEN_LATE = 3


def loan_histories(engine: Engine, tape: Tape, outcome: Outcome) -> Frame:
    """A row for each followed loan. One with no application has no `start`, and so no ages."""
    window = outcome.window_months or 0
    age = nw.col("age")
    month = nw.col("month")
    days = nw.col("days")
    bucket = nw.col("bucket")
    in_window = (age >= 0) & (age <= window)
    is_bad = (age >= 0) & (nw.col("outcome") == int(OutcomeCode.BAD))
    is_known = (nw.col("outcome") != int(OutcomeCode.UNKNOWN)) | nw.col("is_repaid")
    is_paid_off = nw.col("is_repaid") | ((bucket == CLOSED) & (days < BUCKETS[1]))
    marked = tape.followed.with_columns(age=month - nw.col("start")).select(
        "loan",
        last=month,
        peak_balance=nw.col("balance"),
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
        written_off_in=nw.when(bucket == WRITTEN_OFF).then(month),
        **path_terms(window, is_bad, is_known),
    )
    summary = marked.group_by("loan").agg(
        nw.col("first_bad", "first_late", "first_known", "written_off_in").min(),
        *(nw.col(name).sum() for name in path_names(window)),
        nw.col("last", "last_seen", "last_known", "last_past_due", "last_closed", "last_open").max(),
        nw.col("bucket_before", "bucket_now", "peak_balance").max(),
        months_open=nw.col("last_open").count(),
    )
    return engine.keep(summary.join(tape.accounts.followed, on="loan"))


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
        .with_columns(nw.col("followed", "lag", "first_bad", "first_late").cast(nw.Int16))
    )
