"""Conditions on rows, as `keep`, `drop` and `applies_to` state them."""

from collections.abc import Mapping
from datetime import date, timedelta

import narwhals.stable.v2 as nw

from riskreport import limits
from riskreport.config import Settings
from riskreport.config.rows import Condition
from riskreport.errors import DataError
from riskreport.loans.labels import found_labels, spellings_of
from riskreport.loans.queries import among, number, without_codes
from riskreport.names import did_you_mean, label_key, quoted
from riskreport.sources import Field, Kind, Table


def condition_fields(settings: Settings, conditions: Mapping[str, Condition], setting: str) -> dict[str, Field]:
    """No file may lack them, not even one of declines: its rows would go unseen."""
    fields = {}
    for index, (column, condition) in enumerate(conditions.items()):
        kind = Kind.LABEL if condition.values else Kind.DATE if condition.is_on_dates else Kind.NUMBER
        codes = settings.codes_of(column) if kind is Kind.NUMBER else ()
        fields[_alias(setting, index)] = Field(column, kind, setting, codes=codes)
    return fields


def _alias(setting: str, index: int) -> str:
    return f"if_{setting.encode().hex()}_{index}"  # a model's name may hold any character


def tests_of(table: Table, conditions: Mapping[str, Condition], setting: str) -> dict[str, nw.Expr]:
    """By the alias of its column, whether a row meets each condition. A blank lies in no range."""
    tests = {}
    for index, condition in enumerate(conditions.values()):
        alias = _alias(setting, index)
        tests[alias] = _has_value(table, alias, condition) if condition.values else _is_within(table, alias, condition)
    return tests


def rows_kept(table: Table, settings: Settings) -> nw.Expr | None:
    """None if there is no filter."""
    given = settings.applications
    tests = list(tests_of(table, given.keep, "applications.keep").values())
    tests += [~test for test in tests_of(table, given.drop, "applications.drop").values()]
    return nw.all_horizontal(*tests, ignore_nulls=False) if tests else None


def nothing_left(table: Table, settings: Settings) -> DataError:
    given = settings.applications
    keys = " and ".join(f"applications.{key}" for key in ("keep", "drop") if getattr(given, key))
    columns = ", ".join(map(quoted, dict.fromkeys([*given.keep, *given.drop])))
    return DataError(
        f"{table.inputs[0].name}: no row is left after the filter on {columns}. Loosen {keys}. "
        "A row must meet all of keep, and none of drop.",
        code="filter_leaves_nothing",
    )


def _has_value(table: Table, alias: str, condition: Condition) -> nw.Expr:
    field = table.fields[alias]
    found = found_labels(table.frame, alias, condition.values)
    keys = set(map(label_key, found))
    for value in condition.values:
        if not keys & spellings_of([value], keys):
            named = [str(label) for label, rows in found.items() if label_key(label) and rows >= limits.FEWEST_NAMED]
            listed = f" Its values: {', '.join(map(quoted, sorted(named)))}." if 0 < len(named) <= 12 else ""
            raise DataError(
                f"{table.inputs[0].name}, column {quoted(field.column)}: no row has {quoted(value)}, which "
                f"{field.setting} lists. Spell it as the data does, or remove it."
                f"{did_you_mean(value, named) or listed}",
                code="value_not_in_data",
                subject=field.column,
            )
    wanted = spellings_of(condition.values, keys)
    return among(alias, [label for label in found if label_key(label) in wanted])


def _is_within(table: Table, alias: str, condition: Condition) -> nw.Expr:
    values = without_codes(alias, table.fields[alias].codes)
    low, high = condition.at_least, condition.at_most
    tests = []
    if low is not None:
        tests.append(values >= (low if isinstance(low, date) else number(low)))
    if high is not None:  # a date may still have its time of day
        tests.append(values < high + timedelta(1) if isinstance(high, date) else values <= number(high))
    return nw.all_horizontal(*tests, ignore_nulls=False).fill_null(False)
