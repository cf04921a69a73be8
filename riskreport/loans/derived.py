"""Derived columns. Wherever a field names one, its inputs are read in its place."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import narwhals.stable.v2 as nw

from riskreport.config import Settings
from riskreport.config.rows import Derived
from riskreport.config.source import Source
from riskreport.errors import ConfigError
from riskreport.loans.bands import band_names, in_bands
from riskreport.loans.labels import found_labels, spellings_of
from riskreport.loans.queries import among, count_rows, number, without_codes
from riskreport.names import BLANKS, label_key, name_key, numbers_among, quoted
from riskreport.sources import Engine, Field, Kind, Request, Table
from riskreport.sources.fields import cell_error


def load_with_derived(engine: Engine, sources: Sequence[Source], request: Request, settings: Settings) -> Table:
    plan = _Plan(settings)
    for alias, wanted in request.fields.items():
        plan.add(alias, wanted)
    table = engine.load(sources, replace(request, fields=plan.stored))
    if not plan.steps:
        return table
    for step in plan.steps:
        table = replace(table, frame=table.frame.with_columns(**{step.alias: _values(step, table)}))
    orders = {step.alias: step.labels for step in plan.steps}
    fields = {alias: replace(wanted, order=orders.get(alias, ())) for alias, wanted in request.fields.items()}
    return replace(table, frame=table.frame.select(*fields, "file", "snapshot", "row"), fields=fields)


@dataclass(frozen=True)
class _Step:
    alias: str
    wanted: Field
    rule: Derived
    inputs: dict[str, Field]

    @property
    def labels(self) -> tuple[str, ...]:
        if self.rule.edges:
            return band_names(self.rule.edges)
        return tuple(self.rule.groups or ())


@dataclass
class _Plan:
    settings: Settings
    stored: dict[str, Field] = field(default_factory=dict)
    steps: list[_Step] = field(default_factory=list)  # each after those that it is made from

    def add(self, alias: str, wanted: Field) -> None:
        rules = {name_key(name): rule for name, rule in self.settings.applications.derived.items()}
        rule = rules.get(name_key(wanted.column))
        if not rule:
            self.stored[alias] = wanted
            return
        _refuse_misuse(wanted, rule)
        inputs = {}
        for column in rule.inputs:
            kind, codes = (Kind.NUMBER, self.settings.codes_of(column)) if rule.groups is None else (Kind.LABEL, ())
            one = Field(column, kind, f"applications.derived.{wanted.column}", wanted.optional, codes)
            inputs[self._input(one)] = one
        self.steps.append(_Step(alias, wanted, rule, inputs))

    def _input(self, wanted: Field) -> str:
        alias = f"input_{name_key(wanted.column).encode().hex()}_{wanted.kind.value}_{wanted.optional:d}"
        if alias not in self.stored and all(step.alias != alias for step in self.steps):
            self.add(alias, wanted)
        return alias


def _refuse_misuse(wanted: Field, rule: Derived) -> None:
    names = [*(rule.groups or ()), *filter(None, [rule.otherwise])]
    has_labels = bool(rule.edges) or (rule.groups is not None and not 0 < len(names) == len(numbers_among(names)))
    if wanted.kind in (Kind.DATE, Kind.ID) or (wanted.kind is Kind.NUMBER and has_labels):
        needs = {Kind.DATE: "dates", Kind.ID: "ids", Kind.NUMBER: "numbers"}[wanted.kind]
        raise ConfigError(
            f"{wanted.setting} needs {needs}, which the derived column {quoted(wanted.column)} does not hold.",
            code="config_invalid",
            subject=wanted.setting,
        )


def _values(step: _Step, table: Table) -> nw.Expr:
    if step.rule.groups is not None:
        return _grouped(step, table)
    numbers = [without_codes(alias, one.codes) for alias, one in step.inputs.items()]
    values, divisor = numbers[0], numbers[-1]
    if step.rule.divided_by:
        values = nw.when(divisor != 0).then(values / divisor)
    return in_bands(values, step.rule.edges) if step.rule.edges else values


def _grouped(step: _Step, table: Table) -> nw.Expr:
    [(alias, read)] = step.inputs.items()
    groups = step.rule.groups or {}
    listed = [value for values in groups.values() for value in values]
    found = found_labels(table.frame, alias, [*listed, *BLANKS])
    present = set(map(label_key, found))
    if listed and not present & spellings_of(listed, present):
        problem = f"has none of the values that the groups of {read.setting} list. Spell them as the data does."
        raise cell_error(table.inputs[0].name, None, read.column, problem)
    as_numbers = step.wanted.kind is Kind.NUMBER

    def value_of(group: str) -> nw.Expr:
        return number(numbers_among([group])[0]) if as_numbers else nw.lit(group)

    def has(values: Sequence[str]) -> nw.Expr:
        keys = spellings_of(values, present)
        return among(alias, [None] * ("" in keys) + [label for label in found if label_key(label) in keys])

    grouped: nw.Expr
    if step.rule.otherwise is not None:
        grouped = nw.when(~has([""])).then(value_of(step.rule.otherwise))
    elif as_numbers:
        unlisted = ~has([*listed, *BLANKS])
        if count_rows(table.frame.filter(unlisted)):
            problem = f"is in none of the groups of {read.setting}, which must give a number. Add it, or set otherwise."
            raise replace(table, fields={alias: read}).error_at(unlisted, alias, problem)
        grouped = nw.lit(None, nw.Float64)
    else:
        grouped = nw.col(alias).cast(nw.String)
    for group, values in groups.items():
        grouped = nw.when(has(values)).then(value_of(group)).otherwise(grouped)
    return grouped
