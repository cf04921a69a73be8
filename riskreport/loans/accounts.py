"""The accounts on the tape: when each began, and which are so alike that one can be followed for them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw

from riskreport.config import Settings
from riskreport.loans.queries import number, rows_by
from riskreport.loans.runs import TROUBLED
from riskreport.loans.states import ON_THE_BOOK, DecisionCode
from riskreport.sources import Engine, Frame

UNSEEN_MONTHS = 3  # a loan can go bad and be cured, or leave, in any longer stretch that has no record
_ALIKE = ["signature", "first", "applied", "start", "mass"]


@dataclass(frozen=True)
class Accounts:
    """One with no application has no month in which it was `applied` for, and no `start`."""

    every: Frame  # loan, its application's mass, and the followed loan that it is `like`
    followed: Frame  # loan, first, applied, start, mass, and the `accounts` that are like it
    has_masses: bool  # other than 1

    def of_every(self, by_loan: Frame) -> Frame:
        """A row for each account, from one for each followed loan."""
        return self.every.select("loan", "like").join(by_loan.rename({"loan": "like"}), on="like").drop("like")


def accounts_with(condition: nw.Expr) -> nw.Expr:
    """How many meet it, from rows of followed loans."""
    return (condition.cast(nw.Int64) * nw.col("accounts")).sum()


def find_accounts(
    engine: Engine, applications: Frame, mass: nw.Expr | None, runs: Frame, months: Sequence[int], settings: Settings
) -> Accounts:
    """`mass` is what an application counts for. A loan that was ever in trouble is like no other."""
    loans = runs.filter(nw.col("first") <= months[-1]).select("loan", "first", "signature")
    if mass is not None:
        masses = applications.filter(nw.col("decision").is_in(ON_THE_BOOK)).select("loan", mass=mass)
        loans = loans.join(masses, on="loan", how="left")
    loans = engine.keep(loans.join(_applications_by_loan(applications, settings), on="loan", how="left"))
    loans = loans.with_columns(
        start=_start(loans, months, settings), mass=number(1) if mass is None else nw.col("mass").fill_null(1.0)
    )
    loan = nw.col("loan")
    is_troubled = nw.col("signature") > TROUBLED / 2
    like = nw.when(is_troubled).then(loan).otherwise(loan.min().over(_ALIKE))
    every = engine.keep(loans.select("loan", *_ALIKE[1:], like=like))
    followed = every.group_by("like", *_ALIKE[1:]).agg(accounts=nw.len()).rename({"like": "loan"})
    return Accounts(every, engine.keep(followed), has_masses=mass is not None)


def _applications_by_loan(applications: Frame, settings: Settings) -> Frame:
    """`loan`, the month it was `applied` for, and `booked` if that is given."""
    dates = ["month", "booked"] if settings.applications.booked_on else ["month"]
    if settings.applications.loan_id:
        # A declined application may carry the loan id of the one that was booked, from which the loan's age counts.
        furthest = applications.group_by("loan").agg(nw.col("decision").min())
        chosen = applications.join(furthest, on=["loan", "decision"], how="semi")
        applications = chosen.group_by("loan").agg(nw.col(*dates).min(), nw.col("decision").min())
    return applications.select("loan", "decision", *dates).rename({"month": "applied"})


def _start(loans: Frame, months: Sequence[int], settings: Settings) -> nw.Expr:
    """The month of booking, from which months on book count."""
    applied, first = nw.col("applied"), nw.col("first")
    start = applied
    if settings.applications.decision:
        is_soon = (first > applied) & (first <= applied + UNSEEN_MONTHS)
        # After a month that the tape lacks, a first record may be later than the booking.
        follows_a_gap = first.is_in([month for month in months if month - 1 not in months])
        usual = _usual_lag(loans.filter(~follows_a_gap, nw.col("decision") == int(DecisionCode.BOOKED)))
        booked = nw.when(follows_a_gap).then(nw.min_horizontal(first, applied + usual)).otherwise(first)
        start = nw.when(is_soon).then(booked).otherwise(applied)
    return nw.coalesce(nw.col("booked"), start) if settings.applications.booked_on else start


def _usual_lag(loans: Frame) -> int:
    lags = loans.select(lag=nw.col("first") - nw.col("applied")).filter(nw.col("lag").is_between(0, UNSEEN_MONTHS))
    found = rows_by(lags, "lag")
    return max(sorted(found), key=found.__getitem__, default=0)
