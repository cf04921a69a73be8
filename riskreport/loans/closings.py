"""Whether a tape shows its closings. If it does, a loan that just stops is lost from view, and not repaid."""

import numpy as np

from riskreport.loans.queries import Columns
from riskreport.loans.standing import BLANK, CLOSED, GONE
from riskreport.metrics.tally import Integers

CLOSINGS_SHOWN = 0.25  # of the current loans that leave; not a half, since more than that may be sold
MANY = 50


def shows_closings(exits: Columns, last_month: int, *, has_marker: bool) -> bool:
    """`has_marker` if the config says how a closed loan is marked."""
    current = exits["accounts"] * np.isin(exits["before"], (0, BLANK))
    closed = current * (exits["bucket"] == CLOSED)
    # The last month may be cut short, so it says nothing of the tape's habits.
    stopped = current * ((exits["bucket"] == GONE) & (exits["month"] < last_month))
    matured = (stopped @ exits["has_run_off"]) / max(stopped.sum(), 1)
    if stopped.sum() >= MANY and matured >= 0.9:
        return False
    if has_marker or closed.sum() >= CLOSINGS_SHOWN * max((closed + stopped).sum(), 1):
        return True
    if closed.sum() < MANY or matured >= 0.5 or _stop_at_one_term(exits["age"], closed, stopped):
        return False
    # Sales can outnumber the closings, but they come in a few months or at a few ages, and closings come in all.
    return any(_median_share(exits[key], closed, stopped) >= CLOSINGS_SHOWN for key in ("month", "age"))


def _stop_at_one_term(ages: Integers, closed: Integers, stopped: Integers) -> bool:
    """Most stop at about one age, and few close later. Loans that are repaid in one sum show no other sign."""
    term = np.bincount(ages, stopped).argmax()
    return bool(stopped @ (abs(ages - term) <= 1) > stopped.sum() / 2 and closed @ (ages > term) < closed.sum() / 4)


def _median_share(keys: Integers, closed: Integers, stopped: Integers) -> float:
    closings, leavers = np.bincount(keys, closed), np.bincount(keys, closed + stopped)
    return float(np.median(closings[leavers > 0] / leavers[leavers > 0]))
