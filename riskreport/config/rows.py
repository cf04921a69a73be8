"""Settings that choose rows, and that make new columns from others."""

import calendar
import math
import re
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import combinations, pairwise
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator, model_validator

from riskreport.config.values import Block, Label, Labels, Name, as_list
from riskreport.names import label_key, name_key, quoted


def _bound(value: Any, *, is_upper: bool) -> float | date:
    text = str(value).strip()
    try:
        if month := re.fullmatch(r"(\d{4})-(\d\d)", text):
            year, number = map(int, month.groups())
            return date(year, number, calendar.monthrange(year, number)[1] if is_upper else 1)
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise ValueError("must be a number such as 1000, a month such as 2026-03, or a date such as 2026-03-15")


class Condition(Block):
    """A column has one of some values, or lies in a range that includes its ends."""

    values: Labels = ()
    at_least: float | date | None = None
    at_most: float | date | None = None

    @field_validator("at_least", mode="before", json_schema_input_type=float | str)
    @classmethod
    def _lower(cls, value: Any) -> float | date:
        return _bound(value, is_upper=False)

    @field_validator("at_most", mode="before", json_schema_input_type=float | str)
    @classmethod
    def _upper(cls, value: Any) -> float | date:
        return _bound(value, is_upper=True)

    @model_validator(mode="after")
    def _one_kind(self) -> "Condition":
        ends: list[Any] = [end for end in (self.at_least, self.at_most) if end is not None]
        if bool(ends) == bool(self.values):
            raise ValueError("must be a list of values, or a range such as {at_least: 1000}")
        if len({type(end) for end in ends}) > 1:
            raise ValueError("has a number at one end and a date at the other")
        if ends != sorted(ends):
            raise ValueError("has at_least above at_most, which no row can meet")
        return self

    @property
    def is_on_dates(self) -> bool:
        return isinstance(self.at_least, date) or isinstance(self.at_most, date)


def _as_condition(value: Any) -> Any:
    return value if isinstance(value, dict) else {"values": value}


Conditions = dict[
    Name,
    Annotated[Condition, BeforeValidator(_as_condition, json_schema_input_type=Condition | list[Any] | str | float)],
]


def population_of(conditions: Mapping[str, Condition]) -> frozenset[object]:
    """The same for conditions that are only typed differently."""
    return frozenset(
        (name_key(column), frozenset(map(label_key, one.values)), one.at_least, one.at_most)
        for column, one in conditions.items()
    )


class Derived(Block):
    """A column made from another: a ratio, bands or groups."""

    of: Name
    divided_by: Name | None = Field(default=None, description="A column. Division by zero is blank.")
    edges: Annotated[tuple[float, ...], BeforeValidator(as_list)] | None = Field(
        default=None, min_length=1, max_length=100, description="An edge belongs to the band above it."
    )
    groups: dict[Name, Labels] | None = Field(default=None, description="Each group's name and its values.")
    otherwise: Label | None = Field(default=None, description="The group of all other values. By default, their own.")

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        for lower, upper in pairwise(edges):
            if lower >= upper:
                raise ValueError(f"must be in rising order, but {lower:.12g} comes before {upper:.12g}")
        return edges

    @field_validator("groups")
    @classmethod
    def _each_value_once(cls, groups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for first, second in combinations(groups, 2):
            for value in set(map(label_key, groups[first])) & set(map(label_key, groups[second])):
                raise ValueError(f"lists {quoted(value)} under both {first} and {second}")
        return groups

    @model_validator(mode="after")
    def _one_way(self) -> "Derived":
        if (self.groups is not None) == bool(self.divided_by or self.edges):
            raise ValueError("needs divided_by, edges or both; or else groups")
        if self.otherwise is not None and self.groups is None:
            raise ValueError("has otherwise, which needs groups")
        return self

    @property
    def inputs(self) -> list[str]:
        return [self.of, self.divided_by] if self.divided_by else [self.of]


def refuse_circles(derived: Mapping[str, Derived]) -> None:
    names = {name_key(name): name for name in derived}

    def inputs(name: str) -> Iterator[str]:
        return (names[key] for key in map(name_key, derived[name].inputs) if key in names)

    left = dict.fromkeys(derived)
    while free := [name for name in left if not left.keys() & set(inputs(name))]:
        for name in free:
            del left[name]
    if not left:
        return
    path = [next(iter(left))]
    while path[-1] not in path[:-1]:
        path.append(next(name for name in inputs(path[-1]) if name in left))
    circle = " > ".join(path[path.index(path[-1]) :])
    raise ValueError(f"has a circle: {circle}. Make each from the data's columns, and give it a name of its own")
