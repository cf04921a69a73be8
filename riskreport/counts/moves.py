"""Each month's loans by their moves between states of arrears, at every age of the window."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.counts.planner import Among, Planner, Request
from riskreport.loans.histories import Sight
from riskreport.loans.paths import DEGREES, Digit, digits_of, path_names
from riskreport.loans.queries import Columns
from riskreport.metrics import outlook
from riskreport.metrics.tally import Floats, Integers, Mass

MOST_COHORTS = 120
STATES = outlook.FIRST_LATE + DEGREES
_STATE_OF = {Digit.CLOSED: outlook.CLOSED, Digit.BAD: outlook.BAD, Digit.CURRENT: outlook.CURRENT}


@dataclass(frozen=True)
class Weighed:
    """Moves as `outlook.Chain` takes them, scaled so that they are as certain as that many loans would be."""

    moves: Floats
    unit: float  # what one of them stands for


@dataclass(frozen=True)
class CohortMoves:
    months: list[int]
    starts: Integers  # the month in which all of each one's loans had been booked
    by_count: Weighed
    by_amount: Weighed | None


@dataclass(frozen=True)
class Moves(Request[CohortMoves | None]):
    """None without a tape, or if the window is too long."""

    def plan(self, planner: Planner) -> Callable[[], CohortMoves | None]:
        return lambda: _count(planner)


def _count(planner: Planner) -> CohortMoves | None:
    outcome = planner.settings.outcome
    window = (outcome and outcome.window_months) or 0
    months = [month for month in planner.span.months if month >= planner.joined.calendar.first_covered][-MOST_COHORTS:]
    if not (planner.joined.book and months and path_names(window)):
        return None
    loans = planner.rows.during(months).where(*Among.LOANS_ON_TAPE.conditions())
    sums = {name: loans.amount(name) for name in ("amount", "amount_squares") if name in loans.measures}
    keys = ["month", "sight", "followed", *path_names(window)]
    columns, mass = loans.with_columns(followed=nw.col("followed").clip(0, window)).by(*keys, sums=sums, order=keys)
    if not float(mass):
        return None
    states = _states(columns, window)
    cohort = np.searchsorted(months, columns["month"])

    def weighed(by: Mass) -> Weighed:
        unit = float(by) / by.effective_size
        moves = [
            np.bincount((cohort * STATES + before) * STATES + after, by.total / unit, len(months) * STATES**2)
            for before, after in pairwise(states)
        ]
        return Weighed(np.array(moves, np.float64).reshape(window, len(months), STATES, STATES).swapaxes(0, 1), unit)

    has_amounts = sums and columns["amount"].any()
    amounts = Mass(columns["amount"], columns["amount_squares"], mass.rows) if has_amounts else None
    starts = np.array([month + planner.joined.calendar.lags.get(month, 0) for month in months])
    return CohortMoves(months, starts, weighed(mass), None if amounts is None else weighed(amounts))


def _states(columns: Columns, window: int) -> Integers:
    """A row for each age. A month with no figure leaves a loan as it was, and it ends as the report counts it."""
    digits = digits_of([columns[name] for name in path_names(window)], window)
    state_of = np.array([_STATE_OF.get(Digit(min(one, Digit.LATE)), -1) for one in range(Digit.LATE + DEGREES)])
    state_of[Digit.LATE :] = outlook.FIRST_LATE + np.arange(DEGREES)
    last_record, last_known = (window - np.argmax(digits[::-1] > one, axis=0) for one in (Digit.NO_RECORD, Digit.BLANK))
    is_lost = np.isin(columns["sight"], (Sight.LOST, Sight.LEFT_LATE))
    state = np.full(digits.shape[1], outlook.UNKNOWN)
    states = []
    for age, digit in enumerate(digits):
        now = np.where(digit > Digit.BLANK, state_of[digit], state)
        now[(age > last_record) & (age > columns["followed"]) & (now != outlook.UNKNOWN)] = outlook.CLOSED
        now[(age > last_known) & is_lost] = outlook.LOST
        now[(columns["sight"] == Sight.FIRST_SEEN_LATE)] = outlook.UNKNOWN
        state = np.where(state == outlook.BAD, state, now)
        states.append(state)
    return np.array(states)
