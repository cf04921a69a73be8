"""The one pass that groups the whole tape by loan."""

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome
from riskreport.loans.queries import number
from riskreport.loans.states import OutcomeCode
from riskreport.sources import Engine, Frame

AMOUNTS = ("written_off_amount", "recovered")
TROUBLED = 2.0**60  # far more than any other loan's signature
KINDS = 16


def signature_terms(outcome: Outcome) -> nw.Expr:
    """What a record adds to its loan's signature.

    Two loans that were never in trouble have one signature if their records say the same, month for month, in all
    but the size of the balance. Otherwise the chance is under one in a million million.
    """
    troubles = [nw.col("outcome") == int(OutcomeCode.BAD)]
    troubles += [nw.col("past_due") > 0] if outcome.bad_at_least else []
    troubles += [nw.col(alias) != 0 for alias in AMOUNTS if getattr(outcome, alias)]
    marks = [nw.col("outcome") == int(OutcomeCode.UNKNOWN)]
    marks += [nw.col("closed")] if outcome.closed else []
    marks += [nw.col("balance").is_null(), nw.col("balance") <= 0] if outcome.balance else []
    kind = nw.sum_horizontal(mark.cast(nw.Int32) * 2**place for place, mark in enumerate(marks))
    term = nw.when(_any(troubles)).then(number(TROUBLED)).otherwise(_scrambled(nw.col("month") * KINDS + kind))
    return nw.when(_any(troubles + marks)).then(term).otherwise(number(0))  # most records are neither


def _any(conditions: list[nw.Expr]) -> nw.Expr:
    return nw.any_horizontal(*conditions, ignore_nulls=False)


def runs_of(engine: Engine, records: Frame) -> Frame:
    """Each id's `signature`, its `first` month, and whether its records are one a month without a break."""
    # Over an unbroken run the steps cancel out, but for its two ends. That is far quicker than counting the months.
    month = nw.col("month")
    marked = records.select("id", "month", "signature", steps=_scrambled(month + 1) - _scrambled(month))
    runs = marked.group_by("id").agg(nw.col("steps", "signature").sum(), first=month.min(), last=month.max())
    is_unbroken = nw.col("steps") == _scrambled(nw.col("last") + 1) - _scrambled(nw.col("first"))
    return engine.keep(
        runs.select("id", "first", signature=nw.col("signature") + nw.col("steps"), is_unbroken=is_unbroken)
    )


def _scrambled(values: nw.Expr) -> nw.Expr:
    """Whole numbers that look random, and so small that a float holds the sum of a loan's exactly."""
    wide = values.cast(nw.Int64)
    mixed = wide * wide * 1_103_515 % (2**31 - 1)
    return (mixed * mixed % (2**43 - 57)).cast(nw.Float64)
