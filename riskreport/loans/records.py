"""Outcomes kept in a source of their own: one row a loan, or a tape with one row a loan and month."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

import narwhals.stable.v2 as nw

from riskreport.config.data import Outcome
from riskreport.loans.month_ends import month_ends
from riskreport.loans.outcomes import (
    Arrears,
    is_loan,
    outcome_columns,
    outcome_fields,
    outcome_labels,
    outcome_rules,
)
from riskreport.loans.queries import count_rows, month_of
from riskreport.loans.snapshots import Dropped, latest_rows
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.survey import Rule, Survey, finite, take_survey
from riskreport.months import UNDATED
from riskreport.sources import Engine, Field, Frame, Kind, Request, Table, Unit

FEW_BALANCES = 20


@dataclass(frozen=True)
class Records:
    table: Table
    survey: Survey
    frame: Frame
    dropped: Dropped


def read_records(engine: Engine, outcome: Outcome, period_end: datetime, timezone: str | None) -> Records:
    fields = {"id": Field(str(outcome.id), Kind.ID, "outcome.id")} | outcome_fields(outcome)
    rules = outcome_rules(outcome)
    totals = {}
    if outcome.date:
        fields["date"] = Field(outcome.date.column or "the file's name", Kind.DATE, "outcome.date")
        rules.append(Rule("date", nw.col("date").is_null(), "is blank. Fill it in, or remove the row."))
    if outcome.balance:
        fields["balance"] = Field(outcome.balance, Kind.NUMBER, "outcome.balance", unit=Unit.BALANCE)
        rules.append(finite("balance"))
        balance = nw.col("balance")
        totals = {
            "balances": balance.abs(),
            "debits": (balance > 0).cast(nw.Int8),
            "credits": (balance < 0).cast(nw.Int8),
        }
    request = Request(fields, period_end, timezone, outcome.date.from_file_name if outcome.date else None)
    table = engine.load(outcome.source or (), request)
    month = month_of("date") if outcome.date else nw.lit(UNDATED, nw.Int32)
    table = replace(table, frame=table.frame.with_columns(month=month))

    survey = take_survey(table, outcome_labels(table), rules, totals)
    columns = outcome_columns(outcome, table, survey, may_be_current=nw.lit(True))
    if outcome.balance:
        columns["balance"] = _owed(survey)
    table = replace(table, frame=table.frame.with_columns(**columns))
    if not outcome.date:
        return Records(table, survey, *latest_rows(engine, table, ["id"], survey))
    endings = [nw.col(alias) for alias in ("also_bad", "closed") if alias in fields]
    endings += [nw.col("balance") <= 0] if outcome.balance and not outcome.closed else []
    has_ended = nw.any_horizontal(*endings, ignore_nulls=True) if endings else nw.lit(False)
    return Records(table, survey, *month_ends(engine, table, survey, has_ended))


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
    key = "loan_id" if "loan_id" in table.fields else "id"
    loan, record = nw.col(key), nw.col("id")
    if not (applications.collect_schema()[key].is_integer() and records.collect_schema()["id"].is_integer()):
        loan, record = loan.cast(nw.String), record.cast(nw.String)
    applications = applications.with_columns(loan=loan)
    if key == "loan_id":
        _refuse_shared_loans(applications, table)
    return applications, records.with_columns(loan=record)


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
    if not outcome.date:
        joined = joined.with_columns(nw.col("arrears").fill_null(int(Arrears.BLANK)))
        if outcome.blank_means == "current":
            lacking = nw.when(is_loan(outcome)).then(nw.lit(int(OutcomeCode.GOOD))).otherwise(lacking)
    return joined.with_columns(outcome=nw.coalesce(nw.col("outcome"), lacking).cast(nw.Int16))


def count_orphans(applications: Frame, records: Frame) -> tuple[int, int]:
    """How many loans the records have, and how many of those have no application."""
    loans = records.select("loan").unique()
    return count_rows(loans), count_rows(loans.join(applications.select("loan"), on="loan", how="anti"))
