"""The metrics for plain arrays. Input is checked here, at the public edge."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from riskreport.metrics import ranking
from riskreport.metrics.classes import Confusion
from riskreport.metrics.ranking import GainRow
from riskreport.metrics.rates import Estimate
from riskreport.metrics.stability import decile_edges, psi_test
from riskreport.metrics.tally import Floats, Mask, Mass, Tally

Direction = Literal["safer", "riskier"]


def auroc(bad: ArrayLike, score: ArrayLike, *, higher_is: Direction, weight: ArrayLike | None = None) -> Estimate:
    """AUROC with DeLong's 95% interval; all None if there is only one class.

    `bad` is 1 for a bad loan and 0 for a good one. Rows with a NaN outcome or score are left out.
    `weight` is a sampling weight.

    >>> auroc([0, 0, 1, 1], [720, 640, 660, 580], higher_is="safer").value
    0.75
    """
    return ranking.auroc(_tally(*_loans(bad, score, higher_is, weight)))


def ks(bad: ArrayLike, score: ArrayLike, *, weight: ArrayLike | None = None) -> float | None:
    """The Kolmogorov-Smirnov distance between the scores of bad and good loans.

    >>> ks([0, 0, 1, 1], [720, 640, 660, 580])
    0.5
    """
    return ranking.ks(_tally(*_loans(bad, score, "riskier", weight)))


def gains(bad: ArrayLike, score: ArrayLike, *, higher_is: Direction, weight: ArrayLike | None = None) -> list[GainRow]:
    """The decile gain table, riskiest tenth first.

    >>> gains([1] + [0] * 9, range(10), higher_is="safer")[0].lift
    10.0
    """
    return ranking.gains(_tally(*_loans(bad, score, higher_is, weight)))


def confusion(
    bad: ArrayLike, score: ArrayLike, *, cutoff: float, higher_is: Direction, weight: ArrayLike | None = None
) -> Confusion:
    """Confusion figures at a cutoff. A score equal to it is approved; positive means beyond it.

    They describe the loans given. With approved loans alone they say nothing of the live cutoff.

    >>> confusion([0, 0, 1, 1], [720, 640, 660, 580], cutoff=640, higher_is="safer").recall
    0.5
    """
    is_bad, risk, weights = _loans(bad, score, higher_is, weight)
    beyond = risk > (-cutoff if higher_is == "safer" else cutoff)
    tn, fn, fp, tp = np.bincount(2 * beyond + is_bad, weights, 4).tolist()
    return Confusion.of(tp, fp, tn, fn)


def psi(baseline: ArrayLike, current: ArrayLike) -> float | None:
    """The population stability index over the baseline's deciles, with a bin for NaN.

    >>> psi(range(100), range(100))
    0.0
    """
    before, after = (np.asarray(values, dtype=np.float64).ravel() for values in (baseline, current))
    values, counts = np.unique(before[~np.isnan(before)], return_counts=True)
    edges = decile_edges(values, counts.astype(np.float64))

    def binned(values: Floats) -> Mass:
        bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        return Mass.of(np.bincount(bins, minlength=len(edges) + 2))

    change = psi_test(binned(before), binned(after))
    return change.psi if change else None


def _loans(
    bad: ArrayLike, score: ArrayLike, higher_is: Direction, weight: ArrayLike | None
) -> tuple[Mask, Floats, Floats | None]:
    """Which loans are bad, their risk and their weight, for the rows that have an outcome and a score."""
    if higher_is not in ("safer", "riskier"):
        raise ValueError("higher_is must be 'safer' or 'riskier'")
    outcome, risk = np.asarray(bad), np.asarray(score, dtype=np.float64)
    weights = None if weight is None else np.asarray(weight, dtype=np.float64)
    if outcome.ndim != 1 or outcome.shape != risk.shape or (weights is not None and weights.shape != risk.shape):
        raise ValueError("bad, score and weight must be one-dimensional and of one length")
    if weights is not None and not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError("weights must be positive numbers")
    if outcome.dtype.kind not in "biuf":
        outcome = np.asarray(bad, dtype=np.float64)
    is_bad = outcome == 1
    known = is_bad | (outcome == 0)
    if not known.all() and not np.isnan(outcome[~known]).all():
        raise ValueError("bad must hold only 1, 0 and NaN")
    known &= ~np.isnan(risk)
    if not known.all():
        is_bad = is_bad[known]
        risk = risk[known]
        weights = None if weights is None else weights[known]
    return is_bad, -risk if higher_is == "safer" else risk, weights


def _tally(is_bad: Mask, risk: Floats, weights: Floats | None) -> Tally:
    return Tally.of_loans(is_bad, risk, None if weights is None else Mass(weights, weights**2, np.ones(len(risk))))
