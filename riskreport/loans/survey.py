"""The first pass over a table: its months, its labels, and whether every value is possible."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw

from riskreport import limits
from riskreport.errors import DataError
from riskreport.loans.labels import too_many
from riskreport.loans.queries import fetch
from riskreport.months import month_name
from riskreport.sources import Table

MOST_GROUPS = 1_000_000


@dataclass(frozen=True)
class Rule:
    alias: str
    broken: nw.Expr
    problem: str


def finite(alias: str) -> Rule:
    return Rule(alias, nw.col(alias).abs() > 1e100, "is infinite or absurdly large. Correct it or leave it blank.")


@dataclass(frozen=True)
class Survey:
    """Rows by file, month and label, with the totals that were asked for."""

    groups: list[dict[str, Any]]

    def rows_by(self, *keys: str) -> Counter[Any]:
        rows: Counter[Any] = Counter()
        for group in self.groups:
            values = tuple(_NAN if group[key] != group[key] else group[key] for key in keys)
            rows[values if len(keys) > 1 else values[0]] += group["rows"]
        return rows

    @property
    def kept(self) -> "Survey":
        return Survey([group for group in self.groups if group.get("kept", True)])

    def total(self, name: str) -> float:
        return float(sum(group[name] or 0 for group in self.groups))


_NAN = float("nan")  # one object, so that every NaN is the same dictionary key


def kept(table: Table) -> Table:
    """Without the rows that the filter leaves out. Their values are nobody's concern."""
    return replace(table, frame=table.frame.filter(nw.col("kept"))) if "kept" in table.frame.columns else table


def take_survey(table: Table, labels: Sequence[str], rules: Sequence[Rule], totals: Mapping[str, nw.Expr]) -> Survey:
    keys = ["file", "snapshot", "month", *labels, *(["kept"] if "kept" in table.frame.columns else [])]
    faults = {f"fault_{index}": rule.broken for index, rule in enumerate(rules)}
    measured = table.frame.select(*keys, **faults, **totals)
    aggregates = [nw.col(name).max() for name in faults] + [nw.col(name).sum() for name in totals]
    groups = fetch(measured.group_by(keys).agg(*aggregates, rows=nw.len()).head(MOST_GROUPS + 1))
    if len(groups) > MOST_GROUPS:
        raise too_many(table, max(labels, key=lambda alias: len(groups[alias].unique())), limits.CLASSES)
    if not len(groups):
        raise DataError(f"{table.inputs[0].name} has no rows of data. Export it again.", code="no_rows")
    counted = groups.filter(groups["kept"]) if "kept" in keys else groups
    enforce(kept(table), rules, {name: True in counted[name].unique().to_pylist() for name in faults})
    survey = Survey(groups.drop_columns(list(faults)).to_pylist())
    _refuse_stray_months(kept(table), [month for month in survey.kept.rows_by("month") if month is not None])
    return survey


def enforce(table: Table, rules: Sequence[Rule], broken: Mapping[str, bool] | None = None) -> None:
    """Raise one error for all the rules that some row breaks. `broken` saves the query, where it is known."""
    if broken is None:
        faults = {f"fault_{index}": rule.broken for index, rule in enumerate(rules)}
        broken = fetch(table.frame.select(**faults).select(nw.all().max())).to_pylist()[0] if rules else {}
    errors = [
        table.error_at(rule.broken, rule.alias, rule.problem)
        for index, rule in enumerate(rules)
        if broken[f"fault_{index}"]
    ]
    if errors:
        raise DataError.of_all(errors)


def _refuse_stray_months(table: Table, months: list[int]) -> None:
    if "date" not in table.fields or not months:
        return
    middle = statistics.median_high(months)
    stray = max(months, key=lambda month: (not 1950 <= month // 12 <= 2200, abs(month - middle)))
    if max(months) - min(months) >= limits.MONTHS or not 1950 <= stray // 12 <= 2200:
        raise table.error_at(
            nw.col("month") == stray,
            "date",
            f"a date in {month_name(stray)} is implausible, or makes the data span more than the limit of "
            f"{limits.MONTHS} months. Correct it, or remove the row.",
        )
