"""Reading an outcome column, wherever it is kept."""

import re
from enum import IntEnum

import narwhals.stable.v2 as nw

from riskreport import limits
from riskreport.config.outcome import Marker, Outcome
from riskreport.loans.labels import match_labels, spellings_of
from riskreport.loans.queries import among, coded, fetch, number, small, without_codes
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.survey import Rule, Survey
from riskreport.months import month_name
from riskreport.names import label_key, quoted
from riskreport.sources import Frame, Table
from riskreport.sources.fields import cell_error, quoted_cell

FEWEST_BLANKS = 5
MANY_BLANKS = 20
WORD_CODE = -1e99  # what a word under `exclude` is read as, so that it stays apart from a blank
_BLANK = len(OutcomeCode)


class Arrears(IntEnum):
    """What the outcome's own cell says."""

    CURRENT = 0
    LATE = 1
    EXCLUDED = 2
    BLANK = 3


def markers(outcome: Outcome) -> dict[str, Marker]:
    return {alias: marker for alias, marker in (("also_bad", outcome.also_bad), ("closed", outcome.closed)) if marker}


def outcome_labels(table: Table) -> list[str]:
    return [alias for alias in ("status", "also_bad", "closed") if alias in table.fields]


def outcome_rules(outcome: Outcome | None) -> list[Rule]:
    if not outcome or outcome.bad_at_least is None:
        return []
    problem = (
        f"is over the limit of {limits.DAYS_PAST_DUE:,} past due. Give it in days or months, "
        "or list a code under outcome.exclude."
    )
    return [Rule("past_due", _past_due(outcome).abs() > limits.DAYS_PAST_DUE, problem)]


def _past_due(outcome: Outcome) -> nw.Expr:
    values = without_codes("past_due", outcome.exclude)
    has_words = outcome.exclude or markers(outcome)
    return nw.when(nw.col("past_due") != WORD_CODE).then(values) if has_words else values


def unmatched_markers(outcome: Outcome, survey: Survey) -> list[tuple[str, str]]:
    """Each setting that marks no row at all, with its values."""
    unmatched = []
    for alias, marker in markers(outcome).items():
        found = set(map(label_key, survey.rows_by(alias)))
        if not found & spellings_of(marker.values, found):
            unmatched.append((f"outcome.{alias}", ", ".join(marker.values)))
    return unmatched


def _is_marked(table: Table, survey: Survey, alias: str, marker: Marker) -> nw.Expr:
    """A value may rightly be absent from the data, but hardly beside one that means the same."""
    found = survey.rows_by(alias)
    keys = set(map(label_key, found))
    listed = spellings_of(marker.values, keys)
    missing = {re.sub(r"[\W_]", "", key): key for key in listed - keys}
    for label in found:
        if label_key(label) not in listed and (key := missing.get(re.sub(r"[\W_]", "", label_key(label)))):
            problem = (
                f"has {quoted_cell(label)} where outcome.{alias}.values has {quoted(key)}. Spell it as the data does."
            )
            raise table.error_at(among(alias, [label]), alias, problem)
    return among(alias, [label for label in found if label_key(label) in listed])


def is_loan(outcome: Outcome) -> nw.Expr:
    """Of an application: it can have an outcome."""
    return nw.lit(True) if outcome.known_for_all else nw.col("decision") == int(DecisionCode.BOOKED)


def outcome_columns(outcome: Outcome, table: Table, survey: Survey, may_be_current: nw.Expr) -> dict[str, nw.Expr]:
    """`outcome` as a `OutcomeCode` code and `arrears`, with `past_due` and the markers made plain where there are any.

    A blank can mean current only where `may_be_current`.
    """
    good, bad, unknown = (nw.lit(int(code), nw.Int16) for code in OutcomeCode)
    is_current = may_be_current if outcome.blank_means == "current" else nw.lit(False)
    columns = {}
    if outcome.bad_at_least is None:
        listed = dict(enumerate((outcome.good, outcome.bad, outcome.exclude)))  # in the order of `OutcomeCode`
        for code, marker in ((OutcomeCode.GOOD, outcome.closed), (OutcomeCode.BAD, outcome.also_bad)):
            if marker and not marker.column:
                listed[code] += marker.values
        fix = "Add each to bad, good or exclude under outcome."
        codes = match_labels(table, "status", survey.rows_by("status"), listed, _BLANK, fix)
        columns["status"] = arrears = coded("status", codes, _BLANK)
        stated_codes = {label: code for label, code in codes.items() if code != _BLANK}
        outcome_code = coded("status", stated_codes, OutcomeCode.UNKNOWN)
        if outcome.blank_means == "current":
            outcome_code = nw.when(is_current & (arrears == _BLANK)).then(good).otherwise(outcome_code)
    else:
        is_blank = nw.col("past_due").is_null()
        stated = _past_due(outcome)
        arrears = nw.when(stated.is_null()).then(small(Arrears.EXCLUDED)).otherwise((stated > 0).cast(nw.Int8))
        arrears = nw.when(is_blank).then(small(Arrears.BLANK)).otherwise(arrears)
        past_due = columns["past_due"] = nw.when(is_blank & is_current).then(number(0)).otherwise(stated)
        is_bad = past_due >= number(outcome.bad_at_least)
        outcome_code = nw.when(past_due.is_null()).then(unknown).otherwise(nw.when(is_bad).then(bad).otherwise(good))
    for alias, marker in markers(outcome).items():
        columns[alias] = _is_marked(table, survey, alias, marker)
    if outcome.also_bad:
        outcome_code = nw.when(columns["also_bad"]).then(bad).otherwise(outcome_code)
    return columns | {"outcome": outcome_code, "arrears": arrears}


def refuse_unexplained_blanks(loans: Frame, outcome: Outcome, table: Table) -> None:
    """Where arrears are given for late loans alone, leaving out the blanks would make nearly every loan bad."""
    if outcome.blank_means:
        return
    if outcome.closed:
        loans = loans.filter(~nw.col("closed"))
    marks = {one.name: (nw.col("arrears") == int(one)).fill_null(False).cast(nw.Float64) for one in Arrears}
    by_month = loans.select("month", **marks).group_by("month").agg(nw.col(*marks).sum())
    months = fetch(by_month.sort("month")).to_pylist()
    whole = {name: sum(month[name] for month in months) for name in marks}
    # A servicer may change its habit, so each month of a tape is judged too.
    parts = [month for month in months if outcome.is_tape and month["BLANK"] >= MANY_BLANKS]
    for counts in (whole, *parts):
        blank = counts["BLANK"]
        current = counts["CURRENT"]
        if blank < FEWEST_BLANKS or min(blank, counts["LATE"]) <= current:
            continue
        when = f" in {month_name(counts['month'])}" if "month" in counts else ""
        problem = (
            f"is blank or missing {blank:,.0f} times{when}, and shows a loan as current only {current:,.0f} times. "
            "Set outcome.blank_means to current if only late loans have a figure, or else to unknown."
        )
        raise cell_error(table.inputs[0].name, None, outcome.column_name, problem)
