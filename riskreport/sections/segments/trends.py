"""A segment's values month by month, and on a tape their vintages and roll rates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.loans.standing import BUCKETS, WRITTEN_OFF
from riskreport.metrics.rates import Rate, ratio
from riskreport.months import month_name
from riskreport.sections.core import Study

FIRST_PAYMENT = 2  # months on book, by which a missed first payment is 30 days late
EARLY = 3
AGES = (FIRST_PAYMENT, EARLY, 6, 12)
LATEST_COHORTS = 12


@dataclass(frozen=True)
class MonthRow:
    month: str
    applications: float
    approval_rate: float | None
    loans: float
    delinquency_rate: float | None
    # Ever 30 days late, by each of `AGES`; None until all of the month's loans are that old.
    first_payment_default: float | None
    early_arrears: float | None
    late_by_6: float | None
    late_by_12: float | None


@dataclass(frozen=True)
class VintagePoint:
    """Of the latest months that have reached this age."""

    months_on_book: int
    loans: float
    late_rate: float | None


@dataclass(frozen=True)
class RollOn:
    """Into the tape's last month, from this bucket to a later one."""

    from_: int
    loans: float
    rate: float | None


def of_values(cells: Cells, values: Sequence[int]) -> Cells:
    return cells.take(np.isin(cells["value"], values))


def _is_old_enough(study: Study, month: int, age: int) -> bool:
    calendar = study.portfolio.calendar
    last = calendar.tape_months[-1] - study.has_short_tape
    return month >= calendar.first_covered and last - month - calendar.lags.get(month, 0) >= age


def by_month(study: Study, applications: Cells, on_tape: Cells | None) -> list[MonthRow]:
    def sums(cells: Cells, chosen: object = True) -> list[float]:
        position = np.searchsorted(months, cells["month"])
        return list(np.bincount(position, cells.mass.total * np.asarray(chosen), len(months)).tolist())

    def late_by(age: int) -> list[float | None]:
        if on_tape is None:
            return [None] * len(months)
        shares = map(ratio, sums(on_tape, on_tape["first_late"] <= age), sums(on_tape))
        return [rate if _is_old_enough(study, month, age) else None for month, rate in zip(months, shares, strict=True)]

    months = list(study.by_month)
    everyone, declined, loans, bad, good = (
        sums(applications, chosen)
        for chosen in (True, applications.declined, applications.booked, applications.bad, applications.good)
    )
    late = list(map(late_by, AGES))
    return [
        MonthRow(
            month=month_name(month),
            applications=everyone[at],
            approval_rate=ratio(everyone[at] - declined[at], everyone[at]) if study.sees_declines else None,
            loans=loans[at],
            delinquency_rate=ratio(bad[at], bad[at] + good[at]),
            first_payment_default=late[0][at],
            early_arrears=late[1][at],
            late_by_6=late[2][at],
            late_by_12=late[3][at],
        )
        for at, month in enumerate(months)
    ]


def vintage(study: Study, on_tape: Cells) -> list[VintagePoint]:
    points = []
    for age in AGES:
        cells = on_tape.during(
            [month for month in study.by_month if _is_old_enough(study, month, age)][-LATEST_COHORTS:]
        )
        points.append(VintagePoint(age, cells.total(), ratio(cells.total(cells["first_late"] <= age), cells.total())))
    return points


def past_due(moves: Cells) -> Rate | None:
    return moves.rate((moves["now"] > 0) & (moves["now"] < len(BUCKETS)), moves["now"] == 0)


def rolls(moves: Cells) -> list[RollOn]:
    """As in the book, a write-off rolls on, and loans that close are left out."""
    stays = (moves["now"] < len(BUCKETS)) | (moves["now"] == WRITTEN_OFF)
    found = []
    for bucket, days in enumerate(BUCKETS[:-1]):
        were = stays & (moves["before"] == bucket)
        loans = moves.total(were)
        found.append(RollOn(days, loans, ratio(moves.total(were & (moves["now"] > bucket)), loans)))
    return found
