"""Money on the tape: write-offs and recoveries, and how balances came into arrears and left them."""

from dataclasses import dataclass

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome
from riskreport.errors import DataError
from riskreport.loans.queries import Columns, exactly_summable, fetch_columns, fetch_row, number, tally
from riskreport.loans.standing import BLANK, GONE, Tape
from riskreport.names import quoted
from riskreport.sources import Engine, Frame

FEWEST_RUNS = 5  # loans with an amount in several months, to tell a running total from monthly amounts


@dataclass(frozen=True)
class Money:
    """Each is None where the tape does not show it."""

    written_off: Columns | None  # month, applied (0 with no application), age, amount
    recovered: Columns | None
    arrears: Columns | None  # month, bucket, opening, closing: the balances that were 30 days late in the month before
    unseen_write_offs: bool  # the tape begins with some, whose month it cannot show


def count_money(engine: Engine, tape: Tape, histories: Frame, outcome: Outcome) -> Money | None:
    """Only loans that were in trouble have any, and each of those is followed for itself."""
    if not (outcome.balance or outcome.written_off_amount):
        return None
    records = tape.followed.join(histories.select("loan", "applied", "written_off_in", "mass"), on="loan")
    records = records.with_columns(balance=nw.col("balance") * nw.col("mass"))
    written_off = recovered = None
    has_unseen = False
    if outcome.written_off_amount:
        written_off, has_unseen = _monthly(records, "written_off_amount", tape, outcome)
    elif outcome.also_bad:
        written_off = _last_balances(records).filter(nw.col("month") > tape.months[0])
        has_unseen = bool(fetch_row(histories, old=tally(nw.col("written_off_in") == tape.months[0]))["old"])
    if outcome.recovered:
        recovered = _monthly(records, "recovered", tape, outcome)[0]
    return Money(
        written_off=None if written_off is None else _by_month(engine, written_off),
        recovered=None if recovered is None else _by_month(engine, recovered),
        arrears=_arrears(records, tape) if outcome.balance and outcome.bad_at_least else None,
        unseen_write_offs=has_unseen,
    )


def _last_balances(records: Frame) -> Frame:
    """Of each loan that was written off, in the month in which it first was."""
    owing = records.filter(nw.col("month") <= nw.col("written_off_in"), nw.col("balance") > 0)
    last = owing.join(owing.group_by("loan").agg(nw.col("month").max()), on=["loan", "month"], how="semi")
    return last.select("applied", "start", month=nw.col("written_off_in"), amount=nw.col("balance"))


def _monthly(records: Frame, column: str, tape: Tape, outcome: Outcome) -> tuple[Frame, bool]:
    """Each month's own amount, and whether the tape begins with some whose month is not known."""
    values = nw.col(column)
    sign = -1 if fetch_row(records, total=values.sum())["total"] < 0 else 1  # as a ledger shows them
    records = records.filter(~values.is_null()).with_columns(amount=values * nw.col("mass") * sign)
    month = nw.col("month")
    stated = records.filter(nw.col("amount") != 0)
    if not _is_running_total(_with_steps(records), column, outcome):
        return stated, False
    has_unseen = bool(fetch_row(stated, old=tally(month == tape.months[0]))["old"])
    steps = _with_steps(stated).filter(nw.col("step") != 0, month > tape.months[0])
    return steps.with_columns(amount=nw.col("step")), has_unseen


def _with_steps(records: Frame) -> Frame:
    amount = nw.col("amount")
    return records.with_columns(step=amount - amount.shift(1).over("loan", order_by="month").fill_null(0.0))


def _is_running_total(steps: Frame, column: str, outcome: Outcome) -> bool:
    """One never falls. Level recoveries could be either; a write-off that repeats is the same one."""
    if column == "recovered" and outcome.recovered_is:
        return outcome.recovered_is == "to_date"
    amount, step = nw.col("amount"), nw.col("step")
    follows = step != amount  # an earlier amount
    marked = steps.select(
        "loan",
        "amount",
        follows=follows.cast(nw.Int32),
        falls=(step < 0).cast(nw.Int32),
        rises=(follows & (step > 0)).cast(nw.Int32),
        most=nw.max_horizontal("balance", "amount"),
    )
    loans = marked.group_by("loan").agg(nw.col("follows", "falls", "rises", "most").max(), amount.sum())
    is_run = nw.col("follows") > 0
    counts = fetch_row(
        loans,
        runs=tally(is_run),
        falls=nw.col("falls").sum(),
        rises=nw.col("rises").sum(),
        too_much=tally(is_run & (amount > 1.5 * nw.col("most"))),
    )
    if not counts["runs"] or counts["falls"] > counts["runs"] / 20:
        return False
    if counts["rises"] >= 2 * FEWEST_RUNS:
        return True
    if column != "recovered":
        return counts["rises"] <= counts["runs"] / 2 or counts["too_much"] > counts["runs"] / 2
    if outcome.balance and counts["too_much"] >= max(min(FEWEST_RUNS, counts["runs"]), counts["runs"] / 10):
        raise DataError(
            f"Column {quoted(outcome.recovered)} repeats a loan's amount month after month, until it adds up to "
            "more than was owed. Set outcome.recovered_is to to_date for a running total, or else to monthly.",
            code="bad_column",
            subject=str(outcome.recovered),
        )
    return False


def _by_month(engine: Engine, amounts: Frame) -> Columns:
    age = (nw.col("month") - nw.col("start")).fill_null(0)
    amounts = engine.keep(amounts.select("month", "amount", nw.col("applied").fill_null(0), age=age))
    total = fetch_row(amounts, total=nw.col("amount").abs().sum())["total"]
    exact = amounts.with_columns(amount=exactly_summable(nw.col("amount"), total))
    return fetch_columns(exact.group_by("month", "applied", "age").agg(nw.col("amount").sum()))


def _arrears(records: Frame, tape: Tape) -> Columns:
    bucket = nw.col("bucket")
    total = fetch_row(records, total=nw.col("balance").sum())["total"]
    records = records.select("loan", "month", "bucket", balance=exactly_summable(nw.col("balance"), total))
    late = records.filter(bucket > 0, bucket < BLANK, nw.col("month") < tape.months[-1])
    before = late.select("loan", month=tape.after(nw.col("month")), opening=nw.col("balance"))
    moves = before.join(records, on=["loan", "month"], how="left")
    moves = moves.select("month", "opening", bucket.fill_null(GONE), closing=nw.col("balance").fill_null(number(0)))
    return fetch_columns(moves.group_by("month", "bucket").agg(nw.col("opening", "closing").sum()))
