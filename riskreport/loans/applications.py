"""The applications: read, checked, decoded and freed of repeats."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.config import Settings
from riskreport.config.data import Model
from riskreport.loans.bands import with_banded_segments
from riskreport.loans.bureau import bureau_codes
from riskreport.loans.conditions import nothing_left, rows_kept
from riskreport.loans.labels import match_labels
from riskreport.loans.outcomes import is_loan, outcome_columns, outcome_labels, outcome_rules
from riskreport.loans.queries import coded, count_rows, month_of, number, rows_by, without_codes
from riskreport.loans.repeats import refuse_repeated_files, refuse_repeated_rows
from riskreport.loans.scorecards import Scorecards, assign_rows
from riskreport.loans.snapshots import LOST_DIGITS, Dropped, latest_rows
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.survey import Rule, Survey, enforce, finite, kept, take_survey
from riskreport.months import UNDATED
from riskreport.sources import Engine, Frame, Table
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
    rows_read: Mapping[int, int]  # by file. The table and its survey are without the rows that the filter leaves out
    filtered: Frame | None  # those rows, once later snapshots have replaced earlier ones
    scorecards: Scorecards


def read_applications(engine: Engine, settings: Settings, whole: Table) -> Applications:
    month = month_of("date") if "date" in whole.fields else nw.lit(UNDATED, nw.Int32)
    whole = whole.with_columns(month=month, **({"booked": month_of("booked")} if "booked" in whole.fields else {}))
    is_kept = rows_kept(whole, settings)
    if is_kept is not None:
        whole = whole.with_columns(kept=is_kept)
    labels = [alias for alias in ("decided", "bureau") if alias in whole.fields] + outcome_labels(whole)
    totals = {"scale_" + name: measure.abs() for name, measure in measures(whole).items()}
    whole_survey = take_survey(whole, labels, _value_rules(settings, whole), totals)
    survey = whole_survey.kept
    if not survey.groups:
        raise nothing_left(whole, settings)

    decisions = _decisions(settings, kept(whole), survey)
    whole = whole.with_columns(**_decision_columns(whole, decisions))
    columns = {"outcome": nw.lit(int(OutcomeCode.UNKNOWN), nw.Int16)}
    if settings.outcome and not settings.outcome.source:
        columns |= outcome_columns(settings.outcome, kept(whole), survey, is_loan(settings.outcome))
    if settings.outcome and settings.outcome.bureau:
        columns["bureau"] = bureau_codes(settings.outcome.bureau, kept(whole), survey, decisions)
    whole = whole.with_columns(**columns)
    enforce(kept(whole), _rules_by_decision(whole, survey))
    files_with_loans = set(survey.rows_by("file"))
    if decisions:
        by_decision = survey.rows_by("file", "decided")
        files_with_loans = {file for file, label in by_decision if decisions[label] == DecisionCode.BOOKED}
    _refuse_absent_columns(whole, files_with_loans)

    latest, dropped = _without_repeats(engine, whole, whole_survey)
    table = kept(replace(whole, frame=latest))
    if is_kept is not None and dropped.replaced and not count_rows(table.frame):
        raise nothing_left(whole, settings)
    scorecards = assign_rows(whole, table.frame, settings)
    table = table.with_columns(**_score_columns(table, settings, scorecards))
    table, frame = with_banded_segments(table, table.frame, settings)
    return Applications(
        table=table,
        survey=survey,
        frame=frame,
        dropped=dropped,
        files_with_loans=files_with_loans,
        rows_read=whole_survey.rows_by("file"),
        filtered=None if is_kept is None else latest.filter(~nw.col("kept")),
        scorecards=scorecards,
    )


def _without_repeats(engine: Engine, whole: Table, survey: Survey) -> tuple[Frame, Dropped]:
    if "id" in whole.fields:
        return latest_rows(engine, whole, survey)
    lasting = [alias for alias in whole.fields if alias not in ("status", "past_due", "also_bad", "bureau")]
    refuse_repeated_files(kept(whole), survey.kept, lasting)
    refuse_repeated_rows(kept(whole), survey.kept)
    return whole.frame, Dropped()


def _decision_columns(table: Table, decisions: dict[object, int]) -> dict[str, nw.Expr]:
    if decisions:
        return dict.fromkeys(("decision", "decided"), coded("decided", decisions, DecisionCode.BOOKED))
    decision = nw.lit(int(DecisionCode.BOOKED), nw.Int16)
    if "is_older" in table.frame.columns:
        decision = nw.when(nw.col("is_older")).then(nw.lit(int(DecisionCode.BOOK_ONLY), nw.Int16)).otherwise(decision)
    return {"decision": decision}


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


def mass_name(measures: Container[str]) -> str:
    """Of the measure that says what a row counts for."""
    return "mass" if "mass" in measures else "rows"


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
    for index, model in enumerate(settings.models.values()):
        pd = without_codes(f"pd_{index}", tuple(code for code in model.missing if code not in ("0", "1")))
        rules.append(Rule(f"pd_{index}", outside(pd), f"a PD {fraction}"))
        if not model.order:
            rules.append(finite(f"score_{index}"))
    return [rule for rule in rules if rule.alias in table.fields]


def _rules_by_decision(table: Table, survey: Survey) -> list[Rule]:
    decision, chance = nw.col("decision"), nw.col("chance")
    rules = []
    if None in survey.rows_by("month"):
        undated = nw.col("date").is_null() & (decision < int(DecisionCode.EXCLUDED))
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


def _score_columns(table: Table, settings: Settings, scorecards: Scorecards) -> dict[str, nw.Expr]:
    """Each model's `risk_N`, and `scored_by_N` if it scores only some rows."""
    columns = {}
    for index, (name, model) in enumerate(settings.models.items()):
        alias = f"score_{index}"
        in_use = nw.col("month").is_between(*model.months)
        if name in scorecards.rows:
            columns[f"scored_by_{index}"] = scorecards.rows[name]
            in_use &= scorecards.rows[name]
        if model.scale:
            is_real = without_codes(alias, model.missing).is_between(min(model.scale), max(model.scale))
            problem = f"is outside models.{name}.scale. Correct it, or list a code for no score under missing."
            enforce(table, [Rule(alias, in_use & ~is_real, problem)])
        risk = _risk(model, alias, replace(table, frame=table.frame.filter(in_use)))
        is_limited = model.first or model.last or name in scorecards.rows
        columns[f"risk_{index}"] = nw.when(in_use).then(risk) if is_limited else risk
    return columns


def _risk(model: Model, alias: str, used: Table) -> nw.Expr:
    """Higher is riskier; null where there is no score."""
    if not model.order:
        return without_codes(alias, model.missing) * number(model.sign)
    found = rows_by(used.frame, alias)
    listed = {-1: model.missing} | {rank: (grade,) for rank, grade in enumerate(model.order)}
    fix = f"Add each to order or missing beside {used.fields[alias].setting}."
    rank = coded(alias, match_labels(used, alias, found, listed, -1, fix), -1)
    return nw.when(rank >= 0).then(rank.cast(nw.Float64))


def _refuse_absent_columns(table: Table, files_with_loans: set[int]) -> None:
    """Only a file with no booked loan may lack a column: elsewhere blanks would pass for data."""
    problems = [
        error
        for file in sorted(files_with_loans)
        for alias, error in table.inputs[file].absent.items()
        if not alias.startswith(("reason_", "bureau"))
    ]
    if problems:
        raise header_error(problems)
