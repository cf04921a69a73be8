"""Where each loan stands in each month of the tape: how late it is, or closed, or written off."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome
from riskreport.loans.accounts import Accounts
from riskreport.loans.balances import balance_spans, last_month_of_blank_closings, masks_of, zeroes_late_loans
from riskreport.loans.queries import number, small
from riskreport.loans.runs import AMOUNTS
from riskreport.loans.states import OutcomeCode
from riskreport.sources import Engine, Frame

BUCKETS = (0, 30, 60, 90)  # days past due, at least
# BLANK is open too. GONE has no later record; ABSENT lacks this month's but comes back.
BLANK, CLOSED, WRITTEN_OFF, GONE, ABSENT = range(len(BUCKETS), len(BUCKETS) + 5)


@dataclass(frozen=True)
class Tape:
    records: Frame  # loan, month, bucket, balance and has_balance
    followed: Frame  # the records of the followed loans, with start, outcome, days, is_repaid and any of AMOUNTS
    accounts: Accounts
    months: Sequence[int]

    def after(self, month: nw.Expr) -> nw.Expr:
        """The tape's next month."""
        following = month + 1
        for before, after in pairwise(self.months):
            if after > before + 1:
                following = nw.when(month == before).then(nw.lit(after, nw.Int32)).otherwise(following)
        return following


def read_standing(engine: Engine, records: Frame, accounts: Accounts, outcome: Outcome, months: Sequence[int]) -> Tape:
    days, balance = nw.col("days"), nw.col("balance")
    amounts = [alias for alias in AMOUNTS if getattr(outcome, alias)]
    records = records.select(
        "loan",
        "month",
        "outcome",
        *amounts,
        *(["balance"] if outcome.balance else []),
        days=_days(outcome),
        is_written_off=nw.col("also_bad") if outcome.also_bad else nw.lit(False),
        is_repaid=nw.col("closed") if outcome.closed else nw.lit(False),
    )
    followed = engine.keep(records.join(accounts.followed.select("loan", "start"), on="loan"))
    has_balance = (balance > 0).fill_null(False) if outcome.balance else nw.lit(False)
    is_closed = nw.col("is_repaid")
    if outcome.balance and outcome.closed:  # an open card may owe nothing, but not while it is late
        has_balance |= ((balance <= 0) & (days <= 0)).fill_null(False)
    elif outcome.balance:
        spans = engine.keep(balance_spans(followed).join(accounts.followed, on="loan"))
        is_late = (days > 0).fill_null(False)
        is_closed = (balance <= 0).fill_null(False)
        if zeroes_late_loans(spans, months):
            is_closed &= ~is_late
        if until := last_month_of_blank_closings(spans, months):
            is_closed |= balance.is_null() & ~is_late & (nw.col("month") <= until)
        if (masks := masks_of(spans, months)) is not None:
            followed = followed.join(masks, on="loan", how="left")
            records = records.join(accounts.of_every(masks), on="loan", how="left")
            is_closed &= ~((nw.col("month") < nw.col("masked_until")).fill_null(False) & ~days.is_null())

    standing = {
        "bucket": _bucket(is_closed),
        "balance": nw.when(balance > 0).then(balance).otherwise(number(0)) if outcome.balance else number(0),
    }
    return Tape(
        records=records.select("loan", "month", has_balance=has_balance, **standing),
        followed=followed.select("loan", "month", "start", "outcome", "days", "is_repaid", *amounts, **standing),
        accounts=accounts,
        months=months,
    )


def _bucket(is_closed: nw.Expr) -> nw.Expr:
    """The commonest cases come first, so that few rows meet the other tests."""
    days = nw.col("days")
    bucket = nw.when(days.is_null()).then(small(BLANK)).otherwise(small(len(BUCKETS) - 1))
    for index, limit in reversed(list(enumerate(BUCKETS[1:]))):
        bucket = nw.when(days < limit).then(small(index)).otherwise(bucket)
    bucket = nw.when(is_closed).then(small(CLOSED)).otherwise(bucket)
    return nw.when(nw.col("is_written_off")).then(small(WRITTEN_OFF)).otherwise(bucket)


def _days(outcome: Outcome) -> nw.Expr:
    """Past due. With labels alone a loan is current or in the last bucket."""
    if outcome.bad_at_least is None:
        label = nw.col("outcome")
        return nw.when(label != int(OutcomeCode.UNKNOWN)).then(label.cast(nw.Float64) * BUCKETS[-1])
    return nw.col("past_due") * 30 if outcome.unit == "months" else nw.col("past_due")
