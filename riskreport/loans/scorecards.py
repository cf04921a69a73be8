"""Which rows each model scores, when several are live at once."""

from dataclasses import dataclass

import narwhals.stable.v2 as nw

from riskreport import limits
from riskreport.config import Settings
from riskreport.errors import DataError, private
from riskreport.loans.conditions import tests_of
from riskreport.loans.queries import fetch
from riskreport.loans.states import DecisionCode
from riskreport.names import label_key, quoted
from riskreport.sources import Frame, Kind, Table

SHOWN = 5


@dataclass(frozen=True)
class Scorecards:
    rows: dict[str, nw.Expr]  # of the models that do not score every row
    in_charge: set[str]  # those that are the first to apply to some row; the others only challenge

    def live(self, settings: Settings, period: int) -> list[str]:
        """For each population, the first model whose months cover the period."""
        taken: set[frozenset[object]] = set()
        live = []
        for name, model in settings.models.items():
            if name in self.in_charge and model.covers(period) and not taken & {model.population, frozenset()}:
                taken.add(model.population)
                live.append(name)
        return live


def assign_rows(table: Table, counted: Frame, settings: Settings) -> Scorecards:
    """A row that several scorecards apply to is the first one's, so one with no `applies_to` takes the rest."""
    models = settings.models
    if not any(model.applies_to for model in models.values()):
        return Scorecards({}, set(models))
    tests = {name: tests_of(table, model.applies_to, f"models.{name}.applies_to") for name, model in models.items()}
    applies = {name: nw.all_horizontal(*own.values(), ignore_nulls=False) for name, own in tests.items() if own}
    counted = counted.filter(nw.col("decision") != int(DecisionCode.EXCLUDED))
    if len(applies) == len(models):
        uncovered = counted.filter(~nw.any_horizontal(*applies.values(), ignore_nulls=False))
        _refuse_uncovered(table, uncovered, [alias for own in tests.values() for alias in own])
    in_use = {name: nw.col("month").is_between(*model.months) for name, model in models.items()}
    scores = {name: in_use[name] & applies[name] if name in applies else in_use[name] for name in models}
    first = nw.lit(-1)
    for position, test in reversed(list(enumerate(scores.values()))):
        first = nw.when(test).then(nw.lit(position)).otherwise(first)
    positions = fetch(counted.select(first=first).unique())["first"].to_pylist()
    in_charge = [name for position, name in enumerate(models) if position in positions]
    rows = dict(applies)
    for position, name in enumerate(in_charge):
        for earlier in in_charge[:position]:
            if earlier in applies and models[earlier].population != models[name].population:
                rows[name] = rows[name] & ~scores[earlier] if name in rows else ~scores[earlier]
    return Scorecards(rows, set(in_charge))


def _refuse_uncovered(table: Table, uncovered: Frame, aliases: list[str]) -> None:
    columns = {table.fields[alias].column: alias for alias in aliases}
    labels = {column: alias for column, alias in columns.items() if table.fields[alias].kind is Kind.LABEL}
    keyed = uncovered.with_columns(all=nw.lit(0)).group_by("all", *labels.values())
    groups = fetch(keyed.agg(rows=nw.len()).sort("rows", descending=True).head(limits.CATEGORIES)).to_pylist()
    if not groups:
        return
    kinds = []
    for group in groups[:SHOWN] if labels else ():
        values = (quoted(group[alias]) if label_key(group[alias]) else "blank" for alias in labels.values())
        text = " and ".join(f"{column} {value}" for column, value in zip(labels, values, strict=True))
        kinds.append(text if group["rows"] >= limits.FEWEST_NAMED else private(text, "a rare value"))
    rows = sum(group["rows"] for group in groups)
    raise DataError(
        f"{table.inputs[0].name}: {rows:,} row{'s fall' if rows > 1 else ' falls'} under no model's applies_to, by "
        f"{', '.join(map(quoted, columns))}{': ' if kinds else ''}{'; '.join(kinds)}. Add them to a model's applies_to "
        "(those with no score then count as unscored), or leave them out with applications.drop.",
        code="no_model_applies",
        subject=", ".join(columns),
    )
