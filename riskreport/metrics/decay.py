"""AUROC in two periods, compared on loans that both periods would have approved."""

import math
from dataclasses import dataclass

import numpy as np

from riskreport.metrics.ranking import Influence
from riskreport.metrics.tally import Floats, Integers, Mask, Mass, Tally, fine_starts, quantile_positions

BINS = 20
SHARE_TOLERANCE = 0.05


@dataclass(frozen=True)
class LikeForLike:
    baseline: float
    current: float
    standard_error: float
    kept_share: float  # of the current period's observed loans

    @property
    def change(self) -> float:
        return self.current - self.baseline


def like_for_like(baseline: Tally, current: Tally, min_outcomes: int) -> LikeForLike | None:
    """None when either period keeps under `min_outcomes` bad or good loans."""
    if not (float(baseline.observed) and float(current.observed)):
        return None
    seen = [(tally.risk, tally.observed.total > 0) for tally in (baseline, current)]
    safest = max(risk[has_loans.argmax()] for risk, has_loans in seen)
    riskiest = min(risk[-1 - has_loans[::-1].argmax()] for risk, has_loans in seen)
    sides = [
        tally[np.searchsorted(tally.risk, safest) : np.searchsorted(tally.risk, riskiest, "right")]
        for tally in (baseline, current)
    ]
    if not all(float(side.bad) + float(side.good) for side in sides):
        return None

    edges = _pooled_edges(sides)
    sides = [side.merged(_needed_starts(side, edges)) for side in sides]
    bins: list[Integers] = [np.searchsorted(edges, side.risk) for side in sides]
    loans = [side.observed.by(index, len(edges) + 1) for side, index in zip(sides, bins, strict=True)]
    applicants = [side.everyone.by(index, len(edges) + 1) for side, index in zip(sides, bins, strict=True)]
    shared = _divide(loans[0].total * loans[1].total, loans[0].total + loans[1].total)
    if not shared.any():
        return None
    shared *= _selected_alike(loans, applicants, shared)

    values = []
    variance = 0.0
    for side, index, count in zip(sides, bins, loans, strict=True):
        weight = _divide(shared, count.total)[index]
        bad, good = side.bad.reweighted(weight), side.good.reweighted(weight)
        if min(bad.size, good.size) < min_outcomes:
            return None
        influence = Influence.of(bad.total, good.total)
        values.append(influence.value)
        variance += float(bad.squares @ influence.of_bad**2 + good.squares @ influence.of_good**2)
    kept_share = float(loans[1][shared > 0]) / float(current.observed)
    return LikeForLike(values[0], values[1], math.sqrt(variance), kept_share)


def _pooled_edges(sides: list[Tally]) -> Floats:
    fine = [side.merged(fine_starts(side)) for side in sides]
    risk, level = np.unique(np.concatenate([side.risk for side in fine]), return_inverse=True)
    loans = np.bincount(level, np.concatenate([side.observed.total for side in fine])).astype(np.float64)
    return np.unique(risk[quantile_positions(loans, np.arange(1, BINS) / BINS)])


def _needed_starts(tally: Tally, edges: Floats) -> Integers:
    """Inside a bin, neighbouring scores with no bad loan can count as one without changing AUROC."""
    has_bad = tally.bad.total > 0
    starts = np.r_[True, has_bad[1:] | has_bad[:-1], False]
    starts[np.searchsorted(tally.risk, edges, "right")] = True
    return np.flatnonzero(starts[:-1])


def _selected_alike(loans: list[Mass], applicants: list[Mass], shared: Floats) -> Mask:
    """The bins in which the same share of applicants was observed in both periods.

    Extra declines at random thin every bin by one factor, so shares are compared after dividing by the
    typical bin's factor. A difference that sampling noise explains does not drop a bin.
    """
    shares = [_divide(seen.total, everyone.total) for seen, everyone in zip(loans, applicants, strict=True)]
    factors = _divide(shares[1], shares[0])
    order = np.argsort(factors)
    typical = float(factors[order][quantile_positions(shared[order], 0.5)])
    scales = [1.0, 1 / typical] if typical < 1 else [typical, 1.0]
    difference = np.abs(shares[0] * scales[0] - shares[1] * scales[1])
    variance = sum(
        scale**2 * share * (1 - share) * _divide(everyone.squares, everyone.total**2)
        for scale, share, everyone in zip(scales, shares, applicants, strict=True)
    )
    alike: Mask = difference <= np.maximum(SHARE_TOLERANCE, 2 * np.sqrt(np.maximum(variance, 0)))
    return alike


def _divide(top: Floats, bottom: Floats) -> Floats:
    quotient: Floats = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    return quotient
