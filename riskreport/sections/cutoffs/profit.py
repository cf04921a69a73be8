"""What a cutoff is worth in money, and the best one among the observed scores."""

from dataclasses import dataclass

import numpy as np

from riskreport.config.data import Economics
from riskreport.counts.cells import Cells
from riskreport.loans.states import OutcomeCode
from riskreport.metrics.rates import Z95, Estimate
from riskreport.metrics.tally import Floats
from riskreport.sections.cutoffs.slices import Slices


@dataclass(frozen=True)
class Peak:
    """In risks. The others from `tightest` to `loosest` earn less by no more than chance."""

    best: float
    tightest: float
    loosest: float
    is_last: bool  # of the observed scores, so a looser one might earn more


def profit_of(slices: Slices, within: slice, economics: Economics) -> Estimate:
    swing = economics.margin + economics.loss_given_default  # between a good loan and a bad one
    good, bad = slices.good_and_bad_amounts
    added = slices.added_amounts
    known = economics.margin * (good + added) - economics.loss_given_default * bad
    chance = (slices.bad + 0.5) / (slices.bad + slices.good + 1)
    noise = swing**2 * chance * (1 - chance) * slices.amount_squares
    return slices.estimate(within, known, -swing * added, noise)


def peak_of(cells: Cells, seen_to: float, economics: Economics, *, is_complete: bool) -> Peak | None:
    """Of cells in risk order. It uses the loans up to `seen_to`, and beyond it all outcomes if they are complete."""
    is_bad = cells.went(OutcomeCode.BAD)
    is_known = (is_bad | cells.went(OutcomeCode.GOOD)) & is_complete
    chosen = np.flatnonzero(np.where(cells["risk"] <= seen_to, cells.bad | cells.good, is_known))
    if not len(chosen):
        return None
    risk = cells["risk"][chosen]
    ends = np.flatnonzero(np.r_[risk[1:] != risk[:-1], True])
    earns: Floats = np.where(is_bad[chosen], -economics.loss_given_default, economics.margin)
    profit = np.cumsum(earns * cells["amount"][chosen])[ends]
    # Near the peak a loan earns nothing on average, and then its variance is margin x loss x its amount squared.
    squares = np.cumsum(cells["amount_squares"][chosen])[ends] * economics.margin * economics.loss_given_default
    best = int(np.argmax(profit))
    is_close = profit[best] - profit <= Z95 * np.sqrt(np.abs(squares - squares[best]))
    close = np.flatnonzero(is_close)
    tightest, loosest = risk[ends[close[[0, -1]]]].tolist()
    return Peak(float(risk[ends[best]]), tightest, loosest, is_last=bool(is_close[-1]))
