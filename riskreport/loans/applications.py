"""The applications: read, checked, decoded and freed of repeats."""

from dataclasses import dataclass, replace
from datetime import datetime

import narwhals.stable.v2 as nw

from riskreport.config import Settings
from riskreport.config.data import Model
from riskreport.errors import DataError
from riskreport.loans.labels import match_labels
from riskreport.loans.outcomes import (
    is_loan,
    outcome_columns,
    outcome_fields,
    outcome_labels,
    outcome_rules,
    without_codes,
)
from riskreport.loans.queries import coded, fetch, month_of, number
from riskreport.loans.repeats import refuse_repeated_files, refuse_repeated_rows
from riskreport.loans.snapshots import LOST_DIGITS, Dropped, latest_rows
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.survey import Rule, Survey, enforce, finite, take_survey
from riskreport.months import UNDATED
from riskreport.sources import Engine, Field, Frame, Kind, Request, Table, Unit
from riskreport.sources.fields import header_error
from riskreport.sources.table import lost_digits


@dataclass(frozen=True)
class Applications:
    """`frame` has `month`, `decision`, `outcome`, a `risk_N` for each model, and the other fields as they were read."""

    table: Table
    survey: Survey
    frame: Frame
    dropped: Dropped
    files_with_loans: set[int]


def read_applications(engine: Engine, settings: Settings, period_end: datetime) -> Applications:
    table = engine.load(settings.applications.source, Request(_fields(settings), period_end, settings.timezone))
    month = month_of("date") if "date" in table.fields else nw.lit(UNDATED, nw.Int32)
    months = {"month": month, "booked": month_of("booked")} if "booked" in table.fields else {"month": month}
    table = replace(table, frame=table.frame.with_columns(**months))
    labels = [alias for alias in ("decided",) if alias in table.fields] + outcome_labels(table)
    totals = {"scale_" + name: measure.abs() for name, measure in measures(table).items()}
    survey = take_survey(table, labels, _value_rules(settings, table), totals)

    decisions = _decisions(settings, table, survey)
    decision = (
        coded("decided", decisions, DecisionCode.BOOKED) if decisions else nw.lit(int(DecisionCode.BOOKED), nw.Int16)
    )
    decided = {"decision": decision, "decided": decision} if decisions else {"decision": decision}
    table = replace(table, frame=table.frame.with_columns(**decided))
    columns = {"outcome": nw.lit(int(OutcomeCode.UNKNOWN), nw.Int16)}
    if settings.outcome and not settings.outcome.source:
        columns |= outcome_columns(settings.outcome, table, survey, is_loan(settings.outcome))
    for index, model in enumerate(settings.models.values()):
        columns[f"risk_{index}"] = _risk(model, f"score_{index}", table)
    table = replace(table, frame=table.frame.with_columns(**columns))
    enforce(table, _rules_by_decision(table, survey))
    files_with_loans = set(survey.rows_by("file"))
    if decisions:
        files_with_loans = {
            file for file, label in survey.rows_by("file", "decided") if decisions[label] == DecisionCode.BOOKED
        }
    _refuse_absent_columns(table, files_with_loans)

    if "id" in table.fields:
        frame, dropped = latest_rows(engine, table, ["id"], survey)
    else:
        lasting = [alias for alias in table.fields if alias not in ("status", "past_due", "also_bad")]
        refuse_repeated_files(table, survey, lasting)
        refuse_repeated_rows(table, survey)
        frame = table.frame
        dropped = Dropped()
    return Applications(table, survey, frame, dropped, files_with_loans)


def measures(table: Table) -> dict[str, nw.Expr]:
    """What a row adds to each sum, where that is not simply one."""
    count, weight = (nw.col(alias) if alias in table.fields else None for alias in ("count", "weight"))
    rows = number(1) if count is None else count
    mass = rows if weight is None else rows * weight
    squares = rows if weight is None else mass * weight
    sums = {} if count is None else {"rows": rows}
    if weight is not None:
        sums |= {"mass": mass, "squares": squares}
    if "amount" in table.fields:
        sums |= {"amount": mass * nw.col("amount"), "amount_squares": squares * nw.col("amount") * nw.col("amount")}
    return sums


def _fields(settings: Settings) -> dict[str, Field]:
    given, outcome = settings.applications, settings.outcome
    mixed = given.decision is not None and given.decision.declined != ()  # some files may hold declines alone
    fields = {}
    for alias, key, kind, optional, unit in (
        ("id", "id", Kind.ID, False, None),
        ("loan_id", "loan_id", Kind.ID, mixed, None),
        ("date", "date", Kind.DATE, False, None),
        ("booked", "booked_on", Kind.DATE, mixed, None),
        ("amount", "amount", Kind.NUMBER, mixed, Unit.AMOUNT),
        ("count", "count", Kind.NUMBER, False, Unit.COUNT),
        ("weight", "weight", Kind.NUMBER, False, None),
        ("chance", "approval_probability", Kind.NUMBER, mixed, None),
    ):
        if column := getattr(given, key):
            fields[alias] = Field(column, kind, f"applications.{key}", optional, unit=unit)
    if decision := given.decision:
        labels = decision.approved + decision.not_taken_up + decision.declined + decision.exclude
        fields["decided"] = Field(decision.column, Kind.LABEL, "applications.decision.column", labels=labels)
    for index, column in enumerate(given.segments):
        fields[f"segment_{index}"] = Field(column, Kind.LABEL, "applications.segments", mixed)
    for index, column in enumerate(given.decline_reason):
        fields[f"reason_{index}"] = Field(column, Kind.LABEL, "applications.decline_reason", optional=True)
    for index, column in enumerate(given.features):
        fields[f"feature_{index}"] = Field(column, Kind.FEATURE, "applications.features", mixed)
    for index, (name, model) in enumerate(settings.models.items()):
        kind = Kind.LABEL if model.order else Kind.NUMBER
        fields[f"score_{index}"] = Field(model.score, kind, f"models.{name}.score", mixed, model.missing)
        if model.pd:
            fields[f"pd_{index}"] = Field(model.pd, Kind.NUMBER, f"models.{name}.pd", mixed, model.missing)
    for index, (name, task) in enumerate(settings.classifiers.items()):
        for position, column in enumerate((task.actual, *task.predicted.values())):
            fields[f"class_{index}_{position}"] = Field(column, Kind.LABEL, f"classifiers.{name}", mixed)
    if outcome and not outcome.source:
        fields |= outcome_fields(outcome, optional=mixed and not outcome.known_for_all)
    if not fields:
        raise DataError(
            "The config names no column. Give applications a date or a decision, or add an outcome.", code="no_columns"
        )
    return fields


def _value_rules(settings: Settings, table: Table) -> list[Rule]:
    def outside(values: nw.Expr) -> nw.Expr:
        return (values < 0) | (values > 1)

    count, weight = nw.col("count"), nw.col("weight")
    fraction = "must be from 0 to 1. Write 0.05 or 5%, not 5."
    rules = [
        Rule("amount", nw.col("amount") < 0, "is negative. Correct it or leave it blank."),
        Rule(
            "count", count.is_null() | (count < 0) | (count % 1 != 0), "must be a whole number; fractions are weights."
        ),
        Rule("weight", weight.is_null() | (weight <= 0), "must be a number above 0. Correct it, or remove the row."),
        Rule("chance", outside(nw.col("chance")), f"a probability {fraction}"),
        *(finite(alias) for alias in ("amount", "count", "weight")),
        *outcome_rules(settings.outcome),
    ]
    if "loan_id" in table.fields:
        rules.append(Rule("loan_id", lost_digits(table, "loan_id"), LOST_DIGITS))
    for index, (name, model) in enumerate(settings.models.items()):
        if model.scale:
            is_real = without_codes(f"score_{index}", model.missing).is_between(min(model.scale), max(model.scale))
            problem = f"is outside models.{name}.scale. Correct it, or list a code for no score under missing."
            rules.append(Rule(f"score_{index}", ~is_real, problem))
        pd = without_codes(f"pd_{index}", tuple(code for code in model.missing if code not in ("0", "1")))
        rules.append(Rule(f"pd_{index}", outside(pd), f"a PD {fraction}"))
        if not model.order:
            rules.append(finite(f"score_{index}"))
    return [rule for rule in rules if rule.alias in table.fields]


def _rules_by_decision(table: Table, survey: Survey) -> list[Rule]:
    decision, chance = nw.col("decision"), nw.col("chance")
    rules = []
    if None in survey.rows_by("month"):
        undated = nw.col("date").is_null() & (decision != int(DecisionCode.EXCLUDED))
        rules.append(Rule("date", undated, "the date is blank. Fill it in, or remove the row."))
    if "booked" in table.fields:
        is_early = (decision == int(DecisionCode.BOOKED)) & (nw.col("booked") < nw.col("month"))
        rules.append(Rule("booked", is_early, "is in a month before the application's. Correct one of the dates."))
    if "chance" in table.fields:
        impossible = ((decision <= int(DecisionCode.NOT_TAKEN_UP)) & (chance == 0)) | (
            (decision == int(DecisionCode.DECLINED)) & (chance == 1)
        )
        problem = (
            "an approval cannot have had a chance of 0, nor a decline a chance of 1. Leave it blank outside the test."
        )
        rules.append(Rule("chance", impossible, problem))
    return rules


def _decisions(settings: Settings, table: Table, survey: Survey) -> dict[object, int]:
    decision = settings.applications.decision
    if not decision:
        return {}
    listed = dict(enumerate((decision.approved, decision.not_taken_up, decision.declined, decision.exclude)))
    fix = "Add each to approved, not_taken_up, declined or exclude under applications.decision."
    return match_labels(table, "decided", survey.rows_by("decided"), listed, None, fix)


def _risk(model: Model, alias: str, table: Table) -> nw.Expr:
    """Higher is riskier; null where there is no score, and outside the model's months."""
    in_use = nw.col("month").is_between(*model.months)
    if model.order:
        used = table.frame.filter(in_use)
        found = dict(zip(*fetch(used.group_by(alias).agg(nw.len())).to_pydict().values(), strict=True))
        listed = {-1: model.missing} | {rank: (grade,) for rank, grade in enumerate(model.order)}
        fix = f"Add each to order or missing beside {table.fields[alias].setting}."
        rank = coded(alias, match_labels(replace(table, frame=used), alias, found, listed, -1, fix), -1)
        return nw.when(in_use & (rank >= 0)).then(rank.cast(nw.Float64))
    risk = without_codes(alias, model.missing) * number(model.sign)
    return nw.when(in_use).then(risk) if model.first or model.last else risk


def _refuse_absent_columns(table: Table, files_with_loans: set[int]) -> None:
    """Only a file with no booked loan may lack a column: elsewhere blanks would pass for data."""
    problems = [
        error
        for file in sorted(files_with_loans)
        for alias, error in table.inputs[file].absent.items()
        if not alias.startswith("reason_")
    ]
    if problems:
        raise header_error(problems)
