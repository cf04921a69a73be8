"""Outcomes kept in a source of their own: one row a loan, or a tape with one row a loan and month."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome
from riskreport.errors import DataError
from riskreport.loans.applications import Applications
from riskreport.loans.month_ends import month_ends
from riskreport.loans.outcomes import Arrears, is_loan, markers, outcome_columns, outcome_labels, outcome_rules
from riskreport.loans.queries import count_rows, joinable, month_of, rows_by
from riskreport.loans.runs import AMOUNTS, signature_terms
from riskreport.loans.snapshots import Dropped, latest_rows
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.survey import Rule, Survey, finite, take_survey
from riskreport.months import UNDATED
from riskreport.sources import Engine, Frame, Table

FEW_BALANCES = 20


@dataclass(frozen=True)
class Records:
    table: Table
    survey: Survey
    frame: Frame
    runs: Frame | None  # of a tape
    dropped: Dropped
    rows_read: Mapping[int, int]  # by file
    filtered: int  # rows that went with their applications


def read_records(engine: Engine, outcome: Outcome, table: Table, applications: Applications) -> Records:
    rules = outcome_rules(outcome)
    totals = {}
    if outcome.is_tape:
        rules.append(Rule("date", nw.col("date").is_null(), "is blank. Fill it in, or remove the row."))
    rules += [finite(alias) for alias in AMOUNTS if alias in table.fields]
    if outcome.balance:
        rules.append(finite("balance"))
        balance = nw.col("balance")
        totals = {
            "balances": balance.abs(),
            "debits": (balance > 0).cast(nw.Int8),
            "credits": (balance < 0).cast(nw.Int8),
        }
    table = table.with_columns(month=month_of("date") if outcome.is_tape else nw.lit(UNDATED, nw.Int32))
    rows_read = None
    if applications.filtered is not None:
        rows_read = rows_by(table.frame, "file")
        table = _without_filtered(engine, table, applications, applications.filtered) if rows_read else table
    survey = take_survey(table, outcome_labels(table), rules, totals)
    rows_read = rows_read or survey.rows_by("file")
    columns = outcome_columns(outcome, table, survey, may_be_current=nw.lit(True))
    if outcome.balance:
        columns["balance"] = _owed(survey)
    table = table.with_columns(**columns)
    runs = None
    if outcome.is_tape:
        marked = table.with_columns(signature=signature_terms(outcome))
        frame, runs, dropped = month_ends(engine, marked, survey, _has_ended(outcome, survey))
    else:
        frame, dropped = latest_rows(engine, table, survey)
    return Records(table, survey, frame, runs, dropped, rows_read, sum(rows_read.values()) - int(survey.total("rows")))


def _without_filtered(engine: Engine, table: Table, applications: Applications, filtered: Frame) -> Table:
    """Without the loans of the applications that the filter leaves out."""
    key = loan_key(applications.table)
    left_out, records = joinable(filtered, key, table.frame)
    loans = left_out.select("loan")
    if key == "loan_id":  # a decline may carry the loan id of an application that stays
        staying = applications.frame.filter(nw.col("decision") == int(DecisionCode.BOOKED))
        loans = loans.join(joinable(staying, key, records)[0].select("loan"), on="loan", how="anti")
    records = records.join(engine.keep(loans), on="loan", how="anti").drop("loan")
    if applications.survey.total("rows") < sum(applications.rows_read.values()) / 2:  # few rows, after a slow join
        records = engine.keep(records)
    if not count_rows(records.head(1)):
        raise DataError(
            f"{table.inputs[0].name} has no row of any loan that applications.keep and drop leave. "
            "Check the filter, and that the ids match.",
            code="filter_leaves_nothing",
        )
    return replace(table, frame=records)


def _has_ended(outcome: Outcome, survey: Survey) -> nw.Expr:
    endings = [nw.col(alias) for alias in markers(outcome)]
    if outcome.balance and not outcome.closed:
        blanks_are_few = survey.total("debits") + survey.total("credits") > 0.75 * survey.total("rows")
        endings.append((nw.col("balance") <= 0).fill_null(blanks_are_few))  # some tapes close a loan with a blank
    return nw.any_horizontal(*endings, ignore_nulls=True) if endings else nw.lit(False)


def loan_key(applications: Table) -> str:
    return "loan_id" if "loan_id" in applications.fields else "id"


def _owed(survey: Survey) -> nw.Expr:
    """A ledger shows a debt as negative. A file with few balances has the sign of the whole tape."""
    excess: Counter[int] = Counter()  # of negative balances over positive ones
    for group in survey.groups:
        excess[group["file"]] += int((group["credits"] or 0) - (group["debits"] or 0))
    usual = excess.total() > 0
    negative = [file for file, count in excess.items() if (count > 0 if abs(count) >= FEW_BALANCES else usual)]
    balance = nw.col("balance")
    return nw.when(nw.col("file").is_in(negative)).then(balance * -1).otherwise(balance) if negative else balance


def with_shared_key(applications: Frame, table: Table, records: Frame) -> tuple[Frame, Frame]:
    """Both frames with a column `loan`, of one type, to join them on."""
    applications, records = joinable(applications, loan_key(table), records)
    if loan_key(table) == "loan_id":
        _refuse_shared_loans(applications, table)
    return applications, records


def _refuse_shared_loans(applications: Frame, table: Table) -> None:
    booked = applications.filter(nw.col("decision") == int(DecisionCode.BOOKED), ~nw.col("loan").is_null())
    shared = booked.group_by("loan").agg(n=nw.len()).filter(nw.col("n") > 1).select("loan")
    if count_rows(shared):
        raise replace(table, frame=booked.join(shared, on="loan", how="semi")).error_at(
            ~nw.col("loan").is_null(),
            "loan_id",
            "another booked application has the same loan, whose outcome would count twice. Keep one of them.",
        )


def join_outcomes(applications: Frame, outcomes: Frame, outcome: Outcome) -> Frame:
    """`outcomes` has one row a `loan`. Unless it is from a tape, a loan that it lacks is as if blank in it."""
    joined = applications.drop("outcome").join(outcomes, on="loan", how="left")
    lacking = nw.lit(int(OutcomeCode.UNKNOWN))
    if not outcome.is_tape:
        joined = joined.with_columns(nw.col("arrears").fill_null(int(Arrears.BLANK)))
        if outcome.blank_means == "current":
            lacking = nw.when(is_loan(outcome)).then(nw.lit(int(OutcomeCode.GOOD))).otherwise(lacking)
    return joined.with_columns(outcome=nw.coalesce(nw.col("outcome"), lacking).cast(nw.Int16))


def count_orphans(applications: Frame, records: Frame) -> tuple[int, int]:
    """How many loans the records have, and how many of those have no application."""
    loans = records.select("loan").unique()
    return count_rows(loans), count_rows(loans.join(applications.select("loan"), on="loan", how="anti"))
