"""A column's applications by month and bin, for drift and data quality."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from riskreport.counts.scores import Scores
from riskreport.counts.segments import Segment
from riskreport.loans.states import State
from riskreport.metrics.stability import decile_edges
from riskreport.metrics.tally import Floats, Integers, Mass


@dataclass(frozen=True)
class Distribution:
    """The bins are the ranges of numbers, then the categories or codes, then the blanks."""

    name: str
    edges: Floats | None  # of numbers: the bins' upper ends
    values: Sequence[str | None]  # None is too rare to be named
    month: Integers
    bin: Integers
    mass: Mass
    state: Integers | None = None  # for a feature, if there is an outcome

    @property
    def bins(self) -> int:
        return self.ranges + len(self.values) + 1

    @property
    def ranges(self) -> int:
        return 0 if self.edges is None else len(self.edges) + 1

    @cached_property
    def by_month(self) -> dict[int, Mass]:
        months, position = np.unique(self.month, return_inverse=True)
        table = self.mass.by(position * self.bins + self.bin, len(months) * self.bins)
        return {int(month): table[row * self.bins : (row + 1) * self.bins] for row, month in enumerate(months)}

    def during(self, months: Sequence[int]) -> Mass:
        return sum((self.by_month[month] for month in months if month in self.by_month), Mass.of(np.zeros(self.bins)))

    def loans_in(self, months: Sequence[int], state: State) -> Mass:
        assert self.state is not None
        chosen = np.isin(self.month, months) & (self.state == state.value)
        return self.mass[chosen].by(self.bin[chosen], self.bins)

    def without_blanks(self) -> "Distribution":
        return replace(self, mass=self.mass.where(self.bin < self.bins - 1))


def segment_distribution(segment: Segment) -> Distribution:
    values = segment.values
    position = segment.cells["value"]
    if values[:1] == [""]:  # the blank sorts first, and its bin is the last
        values, position = values[1:], (position - 1) % len(values)
    return Distribution(
        name=segment.name,
        edges=None,
        values=values,
        month=segment.cells["month"],
        bin=position,
        mass=segment.cells.mass,
        state=segment.cells.columns.get("state"),
    )


def score_distribution(scores: Scores, reference: Sequence[int], name: str = "") -> Distribution:
    """In the deciles of the reference months; each grade is its own bin."""
    model = scores.model
    edges = None
    if model.order:
        risk_edges = np.arange(len(model.order), dtype=np.float64)
    else:
        tally = scores.tally_of(reference)
        edges = decile_edges((tally.risk * model.sign)[:: model.sign], tally.everyone.total[:: model.sign])
        # A bin includes its highest score, which is its lowest risk when higher is safer.
        risk_edges = np.r_[edges if model.sign > 0 else np.nextafter(-edges[::-1], -np.inf), np.inf]
    binned = [cells.mass.map(partial(cells.up_to, risk_edges))[:: model.sign] for cells in scores.by_month.values()]
    blank = scores.unscored.during(scores.span.months)
    bins = len(risk_edges)
    return Distribution(
        name=name or scores.name,
        edges=edges,
        values=model.order,
        month=np.r_[np.repeat(np.array(list(scores.by_month), dtype=np.int64), bins), blank["month"]],
        bin=np.r_[np.tile(np.arange(bins), len(binned)), np.full(len(blank), bins)],
        mass=Mass.joined([*binned, blank.mass]),
    )
