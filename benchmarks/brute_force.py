"""How far the product's AUROC and worst case are from slow, obvious calculations, on a seeded random tally."""

import itertools

import numpy as np
from scipy.optimize import minimize_scalar

from riskreport.metrics.ranking import Influence
from riskreport.metrics.selection import worst_case
from riskreport.metrics.tally import Mass, Tally


def pairwise_auroc(bad, good):
    order = np.arange(len(bad))
    return bad @ (np.sign(order[:, None] - order) + 1) @ good / (2 * bad.sum() * good.sum())


def auroc_error(seed):
    bad, good = np.random.default_rng(seed).random((2, 12))
    return abs(Influence.of(bad, good).value - pairwise_auroc(bad, good))


def worst_case_error(seed, scores=5):
    """Tries every corner of the box of possible outcomes, and searches along every edge."""
    bad, good, unobserved = np.random.default_rng(seed).integers(0, 3, (3, scores)).astype(float)
    bad[seed % scores] += 1
    good[seed % (scores - 1)] += 1

    def area(part, corner, score, sign):
        filling = np.where(np.arange(scores) == score, part, corner)
        return sign * pairwise_auroc(bad + filling, good + unobserved - filling)

    def least(sign):
        found = []
        for corner in itertools.product(*({0, mass} for mass in unobserved)):
            found.append(area(corner[0], corner, 0, sign))
            for score in np.flatnonzero(unobserved > corner):
                search = {"bounds": (0, unobserved[score]), "args": (corner, score, sign), "options": {"xatol": 1e-10}}
                found.append(minimize_scalar(area, **search).fun)
        return sign * min(found)

    ours = worst_case(Tally(np.arange(float(scores)), *map(Mass.of, (bad, good, unobserved))))
    return max(abs(ours.low - least(1)), abs(ours.high - least(-1)))
