"""Where each loan stands in each month of the tape: how late it is, or closed, or written off."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome
from riskreport.loans.accounts import Accounts, accounts_with
from riskreport.loans.queries import fetch, fetch_row, number, small
from riskreport.loans.runs import AMOUNTS
from riskreport.loans.states import OutcomeCode
from riskreport.sources import Engine, Frame

BUCKETS = (0, 30, 60, 90)  # days past due, at least
# BLANK is open too. GONE has no later record; ABSENT lacks this month's but comes back.
BLANK, CLOSED, WRITTEN_OFF, GONE, ABSENT = range(len(BUCKETS), len(BUCKETS) + 5)
FEWEST_MASKED = 5
CHARGE_OFF_DAYS = 120  # the earliest at which lenders usually write a loan off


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
        spans = engine.keep(_balance_spans(followed).join(accounts.followed, on="loan"))
        is_closed = (balance <= 0).fill_null(False)
        if _zeroes_late_loans(spans, months):
            is_closed &= ~(days > 0).fill_null(False)
        if (masks := _masks(spans, months)) is not None:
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


def _balance_spans(records: Frame) -> Frame:
    """For each loan, when it owed something, and when it owed nothing while late or while not."""
    month, days = nw.col("month"), nw.col("days")
    is_zero = (nw.col("balance") <= 0) & ~nw.col("is_written_off")
    is_late = (days > 0).fill_null(False)
    marked = records.select(
        "loan",
        "month",
        owing=nw.when(nw.col("balance") > 0).then(month),
        zero=nw.when(is_zero & ~is_late).then(month),
        late_zero=nw.when(is_zero & is_late).then(month),
        zero_days=nw.when(is_zero & is_late).then(days),
    )
    return marked.group_by("loan").agg(
        nw.col("zero", "late_zero").min(),
        last=month.max(),
        first_owing=nw.col("owing").min(),
        last_owing=nw.col("owing").max(),
        fewest_days=nw.col("zero_days").min(),
        most_days=nw.col("zero_days").max(),
    )


def _zeroes_late_loans(spans: Frame, months: Sequence[int]) -> bool:
    """Whether a late loan with no balance is still open: it is, unless most such were charged off or end there."""
    zero = nw.col("zero")
    late_zero = nw.col("late_zero")
    last = nw.col("last")
    was_zeroed = late_zero < months[-1]
    lives_on = (nw.col("most_days") > nw.col("fewest_days")) | (nw.col("last_owing") > late_zero).fill_null(False)
    counts = fetch_row(
        spans,
        zeroed=accounts_with(was_zeroed),
        living=accounts_with(was_zeroed & lives_on),
        living_or_kept=accounts_with(was_zeroed & (lives_on | (last > late_zero))),
        charged_off=accounts_with(was_zeroed & (nw.col("fewest_days") >= CHARGE_OFF_DAYS)),
        repaid=accounts_with(zero < months[-1]),
        repaid_and_kept=accounts_with(zero < last),
    )
    if counts["charged_off"] > counts["zeroed"] / 2:
        return False
    keeps_closed_loans = counts["repaid_and_kept"] > counts["repaid"] / 2
    return counts["living" if keeps_closed_loans else "living_or_kept"] >= counts["zeroed"] / 2


def _masks(spans: Frame, months: Sequence[int]) -> Frame | None:
    """Some tapes show no balance in a loan's first months. For each such `loan`, the month `masked_until`."""
    first = nw.col("first")
    last = nw.col("last")
    first_owing = nw.col("first_owing")
    starts_at_zero = ((nw.col("zero") == first) | (nw.col("late_zero") == first)).fill_null(False)
    unmasked = spans.filter(starts_at_zero, ~first_owing.is_null()).select("accounts", lead=first_owing - first)
    leads = fetch(unmasked.group_by("lead").agg(loans=nw.col("accounts").sum().cast(nw.Int64)).sort("lead")).to_pydict()
    counts = fetch_row(
        spans,
        owing=accounts_with(~first_owing.is_null()),
        oldest=accounts_with(first == months[0]),
        oldest_at_zero=accounts_with((first == months[0]) & starts_at_zero),
        young_at_zero=accounts_with((first > months[0]) & starts_at_zero & (last > first)),
        young=accounts_with((first > months[0]) & (last > first)),
    )
    masked_until = first_owing
    if sum(leads["loans"]) >= FEWEST_MASKED:
        usual = max(lead for lead, loans in zip(*leads.values(), strict=True) if loans >= max(leads["loans"]) / 10)
    elif not counts["owing"] or counts["young_at_zero"] > max(counts["young"] / 2, FEWEST_MASKED):
        usual = len(months) + months[-1] - months[0]  # the tape is shorter than the mask
    elif leads["loans"]:
        return spans.filter(starts_at_zero).select("loan", masked_until=masked_until)
    else:
        return None
    # A loan that has not shown a balance yet is open while it is young and still reported.
    is_young = last < first + usual
    if counts["oldest_at_zero"] <= counts["oldest"] / 2:  # so those closed before the tape began
        is_young &= first > months[0]
    never_owing = nw.when(is_young).then(nw.when(last == months[-1]).then(last + 1).otherwise(last))
    return spans.filter(starts_at_zero).select("loan", masked_until=nw.coalesce(masked_until, never_owing))
