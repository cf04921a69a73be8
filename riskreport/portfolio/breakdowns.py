"""Counts by segment, by class, and by two scores at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport import limits
from riskreport.metrics.tally import Integers, Mass
from riskreport.names import quoted
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.labels import categories, refuse_names, spelt, too_many
from riskreport.portfolio.queries import Columns, fetch
from riskreport.portfolio.scores import Scores
from riskreport.portfolio.states import Decided, Happened
from riskreport.sources import Table
from riskreport.sources.fields import cell_error

JOINT_VALUES = 200  # segments are counted in one pass while their combinations are this few


@dataclass(frozen=True)
class Segment:
    name: str
    values: list[str | None]  # "" is blank, and None is too rare to be named
    cells: Cells  # by `value`, an index into values
    scored: Cells | None = None  # the headline model's judged loans by `value` and `risk`
    is_grouped: bool = False  # their scores had to be rounded


@dataclass(frozen=True)
class Pair:
    cells: Cells  # the applicants whom two models scored in months that both are judged on, by `risk` and `rival` risk
    is_grouped: bool


@dataclass(frozen=True)
class Classes:
    labels: list[str]
    actual: Integers  # an index into labels for each group; -1 is blank
    predicted: dict[str, Integers]
    mass: Mass


def _spellings(counter: Counter, table: Table, alias: str, limit: int) -> tuple[list[Any], list[float]]:
    """A column's distinct values and their applications. A column of ids is refused without being brought back."""
    rows = nw.col("count").sum() if "count" in table.fields else nw.len()
    found = fetch(counter.frame.group_by(alias).agg(rows=rows).head(limit + 1))
    if len(found) > limit:
        raise too_many(table, alias, limit)
    values, sizes = found[alias].to_pylist(), found["rows"].to_pylist()
    refuse_names(table, alias, values, sizes)
    return values, sizes


def _positions(column: Any, spellings: list[Any], positions: list[int]) -> Integers:
    """The category of each value in an Arrow column."""
    indexes = pc.index_in(column, pa.array(spellings, column.type), skip_nulls=False).to_numpy()
    found: Integers = np.array(positions, dtype=np.int16)[indexes]
    return found


def count_segments(
    counter: Counter, table: Table, aliases: Sequence[str], headline: Scores | None = None
) -> list[Segment]:
    spellings = {alias: _spellings(counter, table, alias, limits.CATEGORIES) for alias in aliases}
    passes: list[list[str]] = []
    for alias in aliases:
        if not passes or math.prod(len(spellings[one][0]) for one in (*passes[-1], alias)) > JOINT_VALUES:
            passes.append([])
        passes[-1].append(alias)
    segments = []
    for chosen in passes:
        columns, mass = counter.by("month", "decision", "outcome", *chosen, labels=chosen)
        cells = Cells(counter.states(columns["month"], columns["decision"], columns["outcome"]), mass)
        loans = _scored_loans(counter, headline, chosen) if headline and headline.span.judged else None
        for alias in chosen:
            names, positions = categories(*spellings[alias])
            values = partial(_positions, spellings=spellings[alias][0], positions=positions)
            segment = Segment(table.fields[alias].column, names, cells.with_columns(value=values(columns[alias])))
            if loans:
                found, loan_mass, is_grouped = loans
                keys = {"state": found["outcome"], "risk": found["risk"], "value": values(found[alias])}
                segment = replace(segment, scored=Cells(keys, loan_mass), is_grouped=is_grouped)
            segments.append(segment)
    return segments


def _scored_loans(counter: Counter, scores: Scores, aliases: Sequence[str]) -> tuple[Columns, Mass, bool]:
    risk = nw.col(scores.column)
    observed = (nw.col("decision") == int(Decided.BOOKED)) & (nw.col("outcome") != int(Happened.UNKNOWN))
    loans = counter.during(scores.span.judged).where(observed, ~risk.is_null()).with_columns(risk=risk)
    fitted = loans.fitted("risk", aliases)
    columns, mass = replace(fitted, keys_rarely_repeat=scores.rarely_repeat).by(
        "outcome", "risk", *aliases, labels=aliases
    )
    return columns, mass, fitted is not loans


def count_classes(counter: Counter, table: Table, index: int, models: Sequence[str]) -> Classes:
    aliases = [f"class_{index}_{position}" for position in range(len(models) + 1)]
    spellings = [_spellings(counter, table, alias, limits.CLASSES) for alias in aliases]
    labels, positions = spelt(*([item for found in spellings for item in found[side]] for side in (0, 1)))
    has_blank = labels[:1] == [""]  # it sorts first
    columns, mass = counter.by(*aliases, labels=aliases)
    codes, remaining = [], iter(positions)
    for alias, (values, _) in zip(aliases, spellings, strict=True):
        codes.append(_positions(columns[alias], values, [next(remaining) - has_blank for _ in values]))
    actual = set(codes[0].tolist()) - {-1}
    for alias, own in zip(aliases[1:], codes[1:], strict=True):
        if actual and (predicted := set(own.tolist()) - {-1}) and not actual & predicted:
            problem = (
                f"shares no label with {quoted(table.fields[aliases[0]].column)}. Spell the classes alike in both."
            )
            raise cell_error(table.inputs[0].name, None, table.fields[alias].column, problem)
    return Classes(labels[has_blank:], codes[0], dict(zip(models, codes[1:], strict=True)), mass)


def count_pair(counter: Counter, champion: Scores, challenger: Scores) -> Pair:
    months = [month for month in champion.span.judged if month in challenger.span.judged]
    both = counter.during(months).with_columns(risk=nw.col(champion.column), rival=nw.col(challenger.column))
    both = both.where(~nw.col("risk").is_null(), ~nw.col("rival").is_null())
    if is_grouped := not both.fits("risk", "rival"):
        each = math.isqrt(both.max_groups)
        both = both.fitted("risk", limit=each).fitted("rival", limit=each)
    both = replace(both, keys_rarely_repeat=champion.rarely_repeat or challenger.rarely_repeat)
    # The months are all mature and are not told apart, so one of them stands for all. The order
    # keeps the rounding of later sums from depending on the engine.
    cells = both.with_columns(month=nw.lit(months[0])).cells("risk", "rival", order=["risk", "rival", "kind"])
    return Pair(cells, is_grouped)
