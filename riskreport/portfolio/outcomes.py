"""Reading an outcome column, wherever it is kept."""

import re
from collections.abc import Iterable
from typing import Any

import narwhals as nw

from riskreport.config.data import Outcome
from riskreport.names import label_key, quoted
from riskreport.portfolio.labels import match_labels
from riskreport.portfolio.queries import among, coded, number
from riskreport.portfolio.states import Happened
from riskreport.portfolio.survey import Rule, Survey, finite
from riskreport.sources import Field, Kind, Table


def outcome_fields(outcome: Outcome, optional: bool = False) -> dict[str, Field]:
    if outcome.bad_at_least is None:
        fields = {"status": Field(outcome.column, Kind.LABEL, "outcome.column", optional)}
    else:
        fields = {"past_due": Field(outcome.column, Kind.NUMBER, "outcome.column", optional, outcome.exclude)}
    if outcome.also_bad:
        fields["also_bad"] = Field(outcome.also_bad.column, Kind.LABEL, "outcome.also_bad.column", optional)
    return fields


def outcome_labels(table: Table) -> list[str]:
    return [alias for alias in ("status", "also_bad") if alias in table.fields]


def outcome_rules(table: Table) -> list[Rule]:
    return [finite("past_due")] if "past_due" in table.fields else []


def without_codes(alias: str, codes: tuple[str, ...]) -> nw.Expr:
    """A number column in which the codes that mean "none" are blank."""
    numbers = [float(key) for key in map(label_key, codes) if key.lstrip("-").replace(".", "", 1).isdecimal()]
    return nw.when(~nw.col(alias).is_in(numbers)).then(nw.col(alias)) if numbers else nw.col(alias)


def _refuse_misspelling(table: Table, listed: set[str], found: Iterable[Any]) -> None:
    """A value may rightly be absent from the data, but hardly beside one that differs only in punctuation."""
    missing = {re.sub(r"[\W_]", "", key): key for key in listed - set(map(label_key, found))}
    for label in found:
        if label_key(label) not in listed and (key := missing.get(re.sub(r"[\W_]", "", label_key(label)))):
            problem = f"has {quoted(label)} where outcome.also_bad.values has {quoted(key)}. Spell it as the data does."
            raise table.error_at(among("also_bad", [label]), "also_bad", problem)


def outcome_columns(outcome: Outcome, table: Table, survey: Survey) -> dict[str, nw.Expr]:
    """`outcome` as a `Happened` code, with `past_due` and `also_bad` made plain where the table has them."""
    good, bad, unknown = (nw.lit(int(code), nw.Int16) for code in Happened)
    columns = {}
    if outcome.bad_at_least is None:
        listed = dict(enumerate((outcome.good, outcome.bad, outcome.exclude)))  # in the order of `Happened`
        mend = "Add each to bad, good or exclude under outcome."
        codes = match_labels(table, "status", survey.rows_by("status"), listed, Happened.UNKNOWN, mend)
        happened = columns["status"] = coded("status", codes, Happened.UNKNOWN)
    else:
        past_due = columns["past_due"] = without_codes("past_due", outcome.exclude)
        limit = number(outcome.bad_at_least)
        happened = (
            nw.when(past_due.is_null()).then(unknown).otherwise(nw.when(past_due >= limit).then(bad).otherwise(good))
        )
    if outcome.also_bad:
        keys = {label_key(value) for value in outcome.also_bad.values}
        _refuse_misspelling(table, keys, survey.rows_by("also_bad"))
        columns["also_bad"] = among(
            "also_bad", [label for label in survey.rows_by("also_bad") if label_key(label) in keys]
        )
        happened = nw.when(columns["also_bad"]).then(bad).otherwise(happened)
    return columns | {"outcome": happened}
