"""Requests for counts, and the planner that answers them all in few passes over the rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, Generic, TypeVar, cast

import narwhals.stable.v2 as nw
from numpy.typing import NDArray

from riskreport.config import Settings
from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.counts.tabulator import Tabulator
from riskreport.loans.calendar import Span
from riskreport.loans.joining import Joined
from riskreport.loans.queries import number
from riskreport.loans.states import ON_THE_BOOK, DecisionCode

T = TypeVar("T")
Item = TypeVar("Item")

JOINT_GROUPS = 7000  # in a month; a pass that would make more is slower than two
USUAL_STATES = 4


class Request(ABC, Generic[T]):
    """Something that a section wants counted. It must be hashable: equal requests are answered once."""

    @abstractmethod
    def plan(self, planner: "Planner") -> Callable[[], T]:
        """Ask the planner for cells, and return what makes the answer once they have been counted."""


class Answers:
    def __init__(self, answers: Mapping[Request[Any], object]) -> None:
        self._answers = answers

    def __getitem__(self, request: Request[T]) -> T:
        if request not in self._answers:
            raise LookupError(f"No section listed {request} among its requests.")
        return cast(T, self._answers[request])


class Among(Enum):
    """Which rows, of the applications that are counted up to the period."""

    APPLICATIONS = auto()
    LOANS = auto()
    LOANS_ON_TAPE = auto()  # with a record that is not blank
    ACCOUNTS = auto()  # those, and any that count in the book alone

    def conditions(self) -> list[nw.Expr]:
        if self is Among.ACCOUNTS:
            return [nw.col("decision").is_in(ON_THE_BOOK), ~nw.col("first_bad").is_null()]
        is_booked = nw.col("decision") == int(DecisionCode.BOOKED)
        if self is Among.LOANS_ON_TAPE:
            return [is_booked, ~nw.col("first_bad").is_null()]
        return [is_booked] if self is Among.LOANS else []


@dataclass(frozen=True, eq=False)
class Dimension:
    """A key to count by."""

    field: str
    size: int  # about how many values it has
    values: nw.Expr
    decode: Callable[[Any], NDArray[Any]] | None = None  # from the labels, as Arrow holds them
    other_fields: tuple[str, ...] = ()  # that the values are made from


@dataclass(eq=False)
class _Ask:
    dimensions: Mapping[str, Dimension]
    among: Among
    by_state: bool
    cells: Cells | None = None


@dataclass
class Planner:
    settings: Settings
    joined: Joined
    rows: Tabulator  # the counted applications
    accounts: Tabulator  # those, and any loans that count in the book alone
    span: Span
    scores: Mapping[str, Scores]
    leads: Sequence[Scores]
    _planned: dict[Request[Any], Callable[[], Any]] = field(default_factory=dict)
    _asks: list[_Ask] = field(default_factory=list)

    def answer(self, requests: Iterable[Request[Any]]) -> Answers:
        planned = {request: self.plan(request) for request in requests}
        for among in Among:
            for asks in packed([ask for ask in self._asks if ask.among is among], _groups, JOINT_GROUPS):
                self._count(asks, among)
        return Answers({request: finish() for request, finish in planned.items()})

    def plan(self, request: Request[T]) -> Callable[[], T]:
        if request not in self._planned:
            self._planned[request] = request.plan(self)
        return self._planned[request]

    def now(self, request: Request[T]) -> T:
        """For a request that asks for no cells, and that others' plans depend on."""
        return self.plan(request)()

    def cells(
        self, dimensions: Mapping[str, Dimension], among: Among = Among.APPLICATIONS, *, by_state: bool = True
    ) -> Callable[[], Cells]:
        """Counts by month, state and the dimensions. A group may come in several pieces, so add them up."""
        self._asks.append(_Ask(dimensions, among, by_state))
        return partial(_cells_of, self._asks[-1])

    def _count(self, asks: Sequence[_Ask], among: Among) -> None:
        dimensions = dict.fromkeys(one for ask in asks for one in ask.dimensions.values())
        names = {one: f"key_{position}" for position, one in enumerate(dimensions)}
        fields = dict.fromkeys(field for one in names for field in (one.field, *one.other_fields))
        rows = (self.accounts if among is Among.ACCOUNTS else self.rows).where(*among.conditions()).keeping(*fields)
        # Parquet's numbers come as keys of a dictionary. A product looks them up once, and not for each edge of a bin.
        schema = rows.frame.collect_schema()
        rows = rows.with_columns(**{one: nw.col(one) * number(1) for one in fields if schema[one] == nw.Float64})
        rows = rows.with_columns(**{name: one.values for one, name in names.items()})
        labels = [name for one, name in names.items() if one.decode]
        if any(ask.by_state for ask in asks):
            counted = rows.cells(*names.values(), labels=labels)
        else:
            counted = Cells(*rows.by("month", *names.values(), labels=labels))
        shared = {name: column for name, column in counted.columns.items() if name not in names.values()}
        keys = {one: one.decode(counted[name]) if one.decode else counted[name] for one, name in names.items()}
        for ask in asks:
            ask.cells = Cells(shared | {name: keys[one] for name, one in ask.dimensions.items()}, counted.mass)


def packed(items: Sequence[Item], size_of: Callable[[Sequence[Item]], int], limit: int) -> list[list[Item]]:
    """Each item in the first batch that stays within the limit with it."""
    batches: list[list[Item]] = []
    for item in items:
        batch = next((batch for batch in batches if size_of([*batch, item]) <= limit), None)
        if batch is None:
            batches.append([item])
        else:
            batch.append(item)
    return batches


def _groups(asks: Sequence[_Ask]) -> int:
    dimensions = {one for ask in asks for one in ask.dimensions.values()}
    states = USUAL_STATES if any(ask.by_state for ask in asks) else 1
    return states * math.prod(one.size for one in dimensions)


def _cells_of(ask: _Ask) -> Cells:
    assert ask.cells is not None
    return ask.cells
