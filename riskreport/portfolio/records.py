"""Outcomes kept in a source of their own: one row a loan, or a tape with one row a loan and month."""

from dataclasses import dataclass, replace
from datetime import datetime

import narwhals as nw

from riskreport.config.data import Outcome
from riskreport.months import UNDATED
from riskreport.portfolio.outcomes import outcome_columns, outcome_fields, outcome_labels, outcome_rules
from riskreport.portfolio.queries import count_rows, month_of
from riskreport.portfolio.snapshots import Dropped, latest_rows
from riskreport.portfolio.states import Decided, Happened
from riskreport.portfolio.survey import Rule, Survey, finite, take_survey
from riskreport.sources import Engine, Field, Frame, Kind, Request, Table


@dataclass(frozen=True)
class Records:
    table: Table
    survey: Survey
    frame: Frame
    dropped: Dropped


def read_records(engine: Engine, outcome: Outcome, period_end: datetime) -> Records:
    fields = {"id": Field(str(outcome.id), Kind.ID, "outcome.id")} | outcome_fields(outcome)
    if outcome.date:
        fields["date"] = Field(outcome.date.column or "the file's name", Kind.DATE, "outcome.date")
    if outcome.balance:
        fields["balance"] = Field(outcome.balance, Kind.NUMBER, "outcome.balance")
    request = Request(fields, period_end, outcome.date.from_file_name if outcome.date else None)
    table = engine.load(outcome.source or (), request)
    month = month_of("date") if outcome.date else nw.lit(UNDATED, nw.Int32)
    table = replace(table, frame=table.frame.with_columns(month=month))

    rules = [Rule("date", nw.col("date").is_null(), "is blank. Fill it in, or remove the row.")] if outcome.date else []
    rules += outcome_rules(table) + ([finite("balance")] if outcome.balance else [])
    survey = take_survey(table, outcome_labels(table), rules, {})
    table = replace(table, frame=table.frame.with_columns(**outcome_columns(outcome, table, survey)))
    frame, dropped = latest_rows(engine, table, ["id", "month"] if outcome.date else ["id"], survey)
    return Records(table, survey, frame, dropped)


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
    booked = applications.filter(nw.col("decision") == int(Decided.BOOKED), ~nw.col("loan").is_null())
    shared = booked.group_by("loan").agg(n=nw.len()).filter(nw.col("n") > 1).select("loan")
    if count_rows(shared):
        raise replace(table, frame=booked.join(shared, on="loan", how="semi")).error_at(
            ~nw.col("loan").is_null(),
            "loan_id",
            "another booked application has the same loan, whose outcome would count twice. Keep one of them.",
        )


def join_outcomes(applications: Frame, outcomes: Frame) -> Frame:
    """`outcomes` has one row a `loan`. An application that it lacks has an unknown outcome."""
    joined = applications.drop("outcome").join(outcomes, on="loan", how="left")
    return joined.with_columns(nw.col("outcome").fill_null(int(Happened.UNKNOWN)).cast(nw.Int16))


def count_orphans(applications: Frame, records: Frame) -> tuple[int, int]:
    """How many loans the records have, and how many of those have no application."""
    loans = records.select("loan").unique()
    return count_rows(loans), count_rows(loans.join(applications.select("loan"), on="loan", how="anti"))
