"""Counts by segment, by class, and by two scores at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from riskreport import limits
from riskreport.metrics.tally import Integers, Mass
from riskreport.names import label_key
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.labels import categories, too_many
from riskreport.portfolio.queries import count_groups
from riskreport.portfolio.scores import Scores
from riskreport.portfolio.states import Decided, Happened
from riskreport.sources import Table


@dataclass(frozen=True)
class Segment:
    name: str
    values: list[str]  # "" is blank
    cells: Cells  # by `value`, an index into values
    positions: dict[Any, int]  # of each spelling in the data
    scored: Cells | None = None  # the headline model's judged loans by `value` and `risk`


@dataclass(frozen=True)
class Classes:
    labels: list[str]
    actual: Integers  # an index into labels for each group; -1 is blank
    predicted: dict[str, Integers]
    mass: Mass


def _refuse_long_tail(counter: Counter, table: Table, alias: str, limit: int) -> None:
    """Asked of the engine first, so that a column of ids is never brought back."""
    if counter.lines > limit and count_groups(counter.frame, [alias]) > limit:
        raise too_many(table, alias, limit)


def _values(column: Any) -> list[Any]:
    return [None if value != value else value for value in column.tolist()]


def count_categories(counter: Counter, table: Table, alias: str) -> Segment:
    _refuse_long_tail(counter, table, alias, limits.CATEGORIES)
    cells = counter.cells(alias)
    stored = _values(cells[alias])
    names, positions = categories(stored, cells.mass.total.tolist())
    cells = cells.only().with_columns(value=np.array(positions, dtype=np.int16))
    return Segment(table.fields[alias].column, names, cells, dict(zip(stored, positions, strict=True)))


def count_segment(counter: Counter, table: Table, alias: str, headline: Scores | None) -> Segment:
    segment = count_categories(counter, table, alias)
    if not (headline and headline.span.judged):
        return segment
    risk = nw.col(headline.column)
    observed = (nw.col("decision") == int(Decided.BOOKED)) & (nw.col("outcome") != int(Happened.UNKNOWN))
    loans = counter.during(headline.span.judged).where(observed, ~risk.is_null()).with_columns(risk=risk)
    columns, mass = loans.by("outcome", "risk", alias, encode=alias)
    position = np.array([segment.positions.get(value, 0) for value in _values(columns[f"{alias}_values"])], np.int16)
    scored = {"state": columns["outcome"].astype(np.int8), "risk": columns["risk"], "value": position[columns[alias]]}
    return replace(segment, scored=Cells(scored, mass).take(mass.total > 0))


def count_classes(counter: Counter, table: Table, index: int, models: Sequence[str]) -> Classes:
    aliases = [f"class_{index}_{position}" for position in range(len(models) + 1)]
    for alias in aliases:
        _refuse_long_tail(counter, table, alias, limits.CLASSES)
    columns, mass = counter.by(*aliases)
    stored = [value for alias in aliases for value in _values(columns[alias])]
    labels, positions = categories(stored, mass.total.tolist() * len(aliases))
    codes = np.array(positions, dtype=np.int64).reshape(len(aliases), -1)
    if any(not label_key(label) for label in labels):
        labels, codes = labels[1:], codes - 1
    return Classes(labels, codes[0], dict(zip(models, codes[1:], strict=True)), mass)


def count_pair(counter: Counter, champion: Scores, challenger: Scores) -> Cells:
    """The applicants whom both models scored in months that both are judged on, by `risk` and `rival` risk."""
    months = [month for month in champion.span.judged if month in challenger.span.judged]
    both = counter.during(months).with_columns(risk=nw.col(champion.column), rival=nw.col(challenger.column))
    # The months are all mature and are not told apart, so one of them stands for all.
    both = both.where(~nw.col("risk").is_null(), ~nw.col("rival").is_null())
    return both.with_columns(month=nw.lit(months[0], nw.Int32)).cells("risk", "rival")
