"""Loans whose outcome is not known, weighed against all loans and against the bad ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from riskreport.config.thresholds import Thresholds
from riskreport.counts.histories import Histories
from riskreport.counts.portfolio import Portfolio
from riskreport.loans.histories import Sight
from riskreport.loans.states import State
from riskreport.metrics.rates import ratio
from riskreport.metrics.tally import Mass

MATERIAL_RISE = 0.25
FEWEST_LEFT_LATE = 5  # a few loans are repaid straight from arrears


@dataclass(frozen=True)
class Unknowns:
    loans: float
    bad: float
    unknown: Mass
    lost: Mass  # of those: they left the tape while current
    left_late: Mass

    @property
    def share(self) -> float:
        return ratio(float(self.unknown), self.loans) or 0

    @property
    def values(self) -> dict[str, Any]:
        counts = {"loans": self.loans, "bad": self.bad, "lost": float(self.lost), "left_late": float(self.left_late)}
        return {"share": self.share, **counts}

    @property
    def hide_bad_loans(self) -> bool:
        """Counting those that left while late as bad would raise the rate materially."""
        return self.left_late.size >= FEWEST_LEFT_LATE and float(self.left_late) >= MATERIAL_RISE * self.bad

    def are_material(self, thresholds: Thresholds) -> bool:
        return self.share > thresholds.unknown_share or self.hide_bad_loans

    def could_double_the_rate(self, thresholds: Thresholds) -> bool:
        return self.unknown.size >= thresholds.min_outcomes and float(self.unknown) >= self.bad


def among_mature(portfolio: Portfolio, months: Sequence[int]) -> Unknowns:
    cells = portfolio.totals.during(months)
    unknown = cells.mass[cells.are(State.UNKNOWN)]
    return Unknowns(cells.total(cells.booked), cells.total(cells.bad), unknown, *_out_of_sight(portfolio, months))


def among_young(portfolio: Portfolio, window: int) -> Unknowns | None:
    """The loans of the immature months, so far."""
    histories = portfolio.counts[Histories()]
    if histories is None:
        return None
    months = [month for month in portfolio.span.months if month > portfolio.calendar.last_mature]
    cells = histories.during(months)
    lost, left_late = _out_of_sight(portfolio, months)
    bad = cells.total(cells["first_bad"] <= window)
    return Unknowns(cells.total(), bad, Mass.joined([lost, left_late]), lost, left_late)


def _out_of_sight(portfolio: Portfolio, months: Sequence[int]) -> tuple[Mass, Mass]:
    histories = portfolio.counts[Histories()]
    if histories is None:
        return Mass.of([]), Mass.of([])
    cells = histories.during(months)
    return cells.mass[cells["sight"] == Sight.LOST], cells.mass[cells["sight"] == Sight.LEFT_LATE]
