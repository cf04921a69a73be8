"""Counts by actual and predicted class."""

from collections.abc import Callable
from dataclasses import dataclass

import narwhals.stable.v2 as nw

from riskreport import limits
from riskreport.config.data import Classifier
from riskreport.counts.cubes import positions_of, spellings
from riskreport.counts.planner import Among, Planner, Request
from riskreport.counts.tabulator import Tabulator
from riskreport.loans.labels import spelt
from riskreport.loans.states import OutcomeCode
from riskreport.metrics.tally import Integers, Mass
from riskreport.names import name_key, quoted
from riskreport.sources.fields import cell_error


@dataclass(frozen=True)
class Classes:
    labels: list[str]
    actual: Integers  # an index into labels for each group; -1 is blank
    predicted: dict[str, Integers]
    mass: Mass


@dataclass(frozen=True)
class Predictions(Request[dict[str, Classes]]):
    """For each entry under classifiers."""

    def plan(self, planner: Planner) -> Callable[[], dict[str, Classes]]:
        tasks = planner.settings.classifiers.items()
        return lambda: {name: _count(planner, index, task) for index, (name, task) in enumerate(tasks)}


def _with_known_class(planner: Planner, actual: str) -> Tabulator:
    """When the class is the loan's outcome, declined and immature applications do not have one."""
    outcome = planner.settings.outcome
    if not outcome or outcome.source or name_key(actual) != name_key(outcome.column_name):
        return planner.rows
    known = planner.rows.mature().where(nw.col("outcome") != int(OutcomeCode.UNKNOWN))
    return known if outcome.known_for_all else known.where(*Among.LOANS.conditions())


def _count(planner: Planner, index: int, task: Classifier) -> Classes:
    rows = _with_known_class(planner, task.actual)
    table = planner.joined.applications.table
    fields = [f"class_{index}_{position}" for position in range(len(task.predicted) + 1)]
    found = [spellings(rows, table, field, limits.CLASSES) for field in fields]
    all_values = [value for values, _ in found for value in values]
    labels, positions = spelt(all_values, [size for _, sizes in found for size in sizes])
    has_blank = labels[:1] == [""]  # it sorts first
    columns, mass = rows.by(*fields, labels=fields)
    remaining = iter(positions)
    actual, *predicted = (
        positions_of(columns[field], values, [next(remaining) - has_blank for _ in values])
        for field, (values, _) in zip(fields, found, strict=True)
    )
    classes = set(actual.tolist()) - {-1}
    for field, codes in zip(fields[1:], predicted, strict=True):
        guesses = set(codes.tolist()) - {-1}
        if classes and guesses and not classes & guesses:
            problem = f"shares no label with {quoted(task.actual)}. Spell the classes alike in both."
            raise cell_error(table.inputs[0].name, None, table.fields[field].column, problem)
    return Classes(labels[has_blank:], actual, dict(zip(task.predicted, predicted, strict=True)), mass)
