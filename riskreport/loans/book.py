"""The book: every account on the tape, with or without an application, by month, and how accounts left it."""

from collections.abc import Iterable
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config.outcome import Outcome
from riskreport.loans.closings import shows_closings
from riskreport.loans.money import Money, count_money
from riskreport.loans.outcomes import MANY_BLANKS
from riskreport.loans.queries import Columns, exactly_summable, fetch_columns, fetch_row, number, small
from riskreport.loans.standing import ABSENT, BLANK, CLOSED, GONE, Tape
from riskreport.metrics.tally import Floats
from riskreport.sources import Engine, Frame

AMOUNT_COVERAGE = 0.95


@dataclass(frozen=True)
class Book:
    """`accounts` are counted one each, and `loans` with their applications' counts and weights."""

    standing: Columns  # month, bucket, accounts, loans, balance, and the loans `with_balance`
    # Open in the tape's month before, but not in this one.
    exits: Columns  # month, age, has_run_off, before, bucket, accounts, loans
    moves: Columns  # before, bucket, loans: into the tape's last month
    shows_closings: bool  # so a loan that just stops is lost from view, and not repaid
    money: Money | None

    def accounts_in(self, month: int, buckets: Iterable[int]) -> float:
        is_chosen = (self.standing["month"] == month) & np.isin(self.standing["bucket"], list(buckets))
        return float(self.standing["accounts"] @ is_chosen)

    def by_bucket(self, month: int, name: str) -> Floats:
        chosen = self.standing["month"] == month
        return np.bincount(self.standing["bucket"][chosen], self.standing[name][chosen], GONE).astype(np.float64)

    def balance_in(self, month: int, buckets: slice) -> float | None:
        """A sum means nothing where many balances are masked or blank."""
        loans, with_balance, balance = (
            float(self.by_bucket(month, name)[buckets].sum()) for name in ("loans", "with_balance", "balance")
        )
        return balance if with_balance >= AMOUNT_COVERAGE * loans else None

    def is_blank(self, month: int) -> bool:
        """It has open accounts, and no arrears figure for any of them."""
        return self.accounts_in(month, [BLANK]) >= MANY_BLANKS and not self.accounts_in(month, range(BLANK))

    def accounts_added(self, earlier: int, month: int) -> float:
        """Open in the month, and not in the tape's month before it."""
        were_open = self.standing["accounts"] * (self.standing["bucket"] < CLOSED)
        opening, closing = (were_open @ (self.standing["month"] == one) for one in (earlier, month))
        return float(closing - opening + self.exits["accounts"] @ (self.exits["month"] == month))


def count_book(engine: Engine, tape: Tape, histories: Frame, balances: float, outcome: Outcome) -> Book:
    """`balances` is the sum of the tape's balances."""
    records = tape.records.with_columns(loans=number(1))
    mass = nw.col("mass")
    if tape.accounts.has_masses:
        records = tape.records.join(tape.accounts.every.select("loan", "mass"), on="loan")
        records = records.with_columns(balance=nw.col("balance") * mass)
        totals = fetch_row(records, loans=mass.sum(), balances=nw.col("balance").sum())
        mass = exactly_summable(mass, totals["loans"])
        records = records.with_columns(loans=mass)
        balances = totals["balances"]
    histories = histories.with_columns(loans=mass * nw.col("accounts"))

    summed = records.with_columns(
        balance=exactly_summable(nw.col("balance"), balances),
        with_balance=nw.col("has_balance").cast(nw.Float64) * nw.col("loans"),
    )
    by_bucket = summed.group_by("month", "bucket")
    standing = fetch_columns(by_bucket.agg(nw.col("loans", "balance", "with_balance").sum(), accounts=nw.len()))

    last = tape.months[-1]
    moves = histories.select("loans", before="bucket_before", bucket=nw.col("bucket_now").fill_null(GONE))
    moves = moves.filter(~nw.col("before").is_null())
    moved = fetch_columns(moves.group_by("before", "bucket").agg(nw.col("loans").sum()))
    exits = _exits(engine, tape, histories)
    return Book(
        standing,
        exits,
        moved,
        shows_closings(exits, last, has_marker=bool(outcome.closed)),
        count_money(engine, tape, histories, outcome),
    )


def _exits(engine: Engine, tape: Tape, histories: Frame) -> Columns:
    # Most loans are open without a break. Then only their last open month and the next can hold an exit.
    month, last_open = nw.col("month"), nw.col("last_open")
    is_unbroken = nw.col("months_open") == last_open - nw.col("first") + 1
    since = nw.when(is_unbroken).then(last_open).otherwise(nw.col("first"))
    leaving = histories.filter(~is_unbroken | (last_open < tape.months[-1]))
    leaving = leaving.select("loan", "accounts", "loans", "first", "last", "peak_balance", since=since)
    ends = tape.followed.select("loan", "month", "bucket", "balance").join(leaving, on="loan")
    ends = engine.keep(ends.filter(month >= nw.col("since")))
    were_open = ends.filter(nw.col("bucket") < CLOSED, month < tape.months[-1])
    earlier = were_open.with_columns(has_run_off=_has_run_off(), month=tape.after(month)).rename({"bucket": "before"})
    moves = earlier.join(ends.select("loan", "month", "bucket"), on=["loan", "month"], how="left")
    moves = moves.with_columns(nw.col("bucket").fill_null(GONE))
    comes_back = (nw.col("bucket") == GONE) & (nw.col("last") > month)
    moves = moves.with_columns(bucket=nw.when(comes_back).then(small(ABSENT)).otherwise(nw.col("bucket")))
    moves = moves.with_columns(age=month - nw.col("first"))
    exits = moves.filter(nw.col("bucket") >= CLOSED).group_by("month", "age", "has_run_off", "before", "bucket")
    return fetch_columns(exits.agg(nw.col("loans").sum(), nw.col("accounts").sum().cast(nw.Int64)))


def _has_run_off() -> nw.Expr:
    """Two of its usual instalments would repay it."""
    balance, months = nw.col("balance"), nw.col("month") - nw.col("first")
    return (balance > 0) & (months > 0) & (balance * months <= 2 * (nw.col("peak_balance") - balance))
