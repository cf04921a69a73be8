"""A segment's two rates for each of its values, in the baseline and since."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskreport.counts.segments import Segment
from riskreport.metrics.rates import Rate, mix_and_rate
from riskreport.metrics.tally import Mask, Mass
from riskreport.sections.core import Change, Study

DRIVERS = 3


@dataclass(frozen=True)
class Driver:
    value: str
    mix: float
    rate: float
    share: float = 0  # of the cases since the baseline


@dataclass(frozen=True)
class Split:
    """A rate's change from the baseline: from the mix of values, and from their own rates."""

    change: float
    mix: float
    rate: float
    drivers: list[Driver]


@dataclass(frozen=True)
class Sides:
    """Events and non-events for each value, in some months."""

    yes: Mass
    no: Mass

    @classmethod
    def of(cls, segment: Segment, months: Sequence[int], yes: Mask, no: Mask) -> "Sides":
        cells = segment.cells
        during = np.isin(segment.cells["month"], months)
        return cls(
            *(cells.mass[during & side].by(cells["value"][during & side], len(segment.values)) for side in (yes, no))
        )

    def rate(self, values: Sequence[int] | Mask) -> Rate | None:
        return Rate.of(self.yes[values], self.no[values])

    @property
    def cases(self) -> Mass:
        return self.yes + self.no


@dataclass(frozen=True)
class Measure:
    """One rate for each value: as shown, and on the two sides of its comparison."""

    shown: Sides
    before: Sides
    after: Sides

    def change(self, values: Sequence[int] | Mask) -> Change | None:
        return Change.of(self.before.rate(values), self.after.rate(values))

    def split(self, names: Sequence[str | None]) -> Split | None:
        if not (float(self.before.cases) and float(self.after.cases)):
            return None
        mix, rate = mix_and_rate(*((side.yes.total, side.cases.total) for side in (self.before, self.after)))
        shares = self.after.cases.total / float(self.after.cases)
        largest = np.argsort(-np.abs(mix + rate).round(12), kind="stable")
        drivers = [
            Driver(name, mix[index], rate[index], shares[index])
            for index in largest
            if (name := names[index]) is not None
        ]
        return Split(float(mix.sum() + rate.sum()), float(mix.sum()), float(rate.sum()), drivers[:DRIVERS])


def measures_of(study: Study, segment: Segment) -> tuple[Measure, Measure]:
    span = study.portfolio.span
    cells = segment.cells
    approval_months = ([study.period], span.baseline if study.sees_declines else (), [study.period])
    outcome_months = (span.judged, () if study.why_not_comparable() else span.mature_baseline, span.recent)
    return (
        Measure(*(Sides.of(segment, months, ~cells.declined, cells.declined) for months in approval_months)),
        Measure(*(Sides.of(segment, months, cells.bad, cells.good) for months in outcome_months)),
    )
