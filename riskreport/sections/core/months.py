"""One month's rates, by count and by amount."""

from dataclasses import dataclass

from riskreport.counts.cells import Cells
from riskreport.loans.states import State
from riskreport.metrics.rates import Estimate, Rate, wilson
from riskreport.metrics.tally import Mask, Mass
from riskreport.months import month_name
from riskreport.sections.core import Study


@dataclass(frozen=True)
class MonthRow:
    month: str
    applications: float
    approved: float
    approval_rate: float | None
    approval_low: float | None
    approval_high: float | None
    approval_by_amount: Estimate
    booked: float
    booked_amount: float | None
    mature: bool
    good: float
    bad: float
    unknown: float
    delinquency_rate: float | None
    delinquency_low: float | None
    delinquency_high: float | None
    delinquency_by_amount: Estimate


def amount_of(cells: Cells, chosen: Mask) -> Mass | None:
    if not cells.has_amounts(chosen):
        return None
    return Mass(cells["amount"][chosen], cells["amount_squares"][chosen], cells.mass.rows[chosen])


def rate_by_amount(cells: Cells, yes: Mask, no: Mask) -> Estimate:
    one = amount_of(cells, yes)
    other = amount_of(cells, no)
    return Estimate() if one is None or other is None else wilson(Rate.of(one, other))


def month_row(study: Study, month: int, cells: Cells) -> MonthRow:
    approval = wilson(cells.approval_rate if study.sees_declines else None)
    by_amount = rate_by_amount(cells, ~cells.declined, cells.declined) if study.sees_declines else Estimate()
    delinquency = wilson(cells.delinquency_rate)
    booked_amount = amount_of(cells, cells.booked)
    return MonthRow(
        month=month_name(month),
        applications=cells.total(),
        approved=cells.total(~cells.declined),
        approval_rate=approval.value,
        approval_low=approval.low,
        approval_high=approval.high,
        approval_by_amount=by_amount,
        booked=cells.total(cells.booked),
        booked_amount=None if booked_amount is None else float(booked_amount),
        mature=study.portfolio.calendar.is_mature(month),
        good=cells.total(cells.good),
        bad=cells.total(cells.bad),
        unknown=cells.total(cells.are(State.UNKNOWN)),
        delinquency_rate=delinquency.value,
        delinquency_low=delinquency.low,
        delinquency_high=delinquency.high,
        delinquency_by_amount=rate_by_amount(cells, cells.bad, cells.good),
    )
