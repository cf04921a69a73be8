"""The population stability index and its bins."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri, chndtr

from riskreport.metrics.tally import Floats, Mass, quantile_positions


def decile_edges(values: Floats, mass: Floats) -> Floats:
    """The upper ends, inclusive, of the baseline's bins; the last bin is open. `values` rise strictly.

    A value that holds a tenth of the rows gets a bin of its own, so a move away from it shows either way.
    """
    if not len(values):
        return values
    heavy = values[mass >= mass.sum() / 10 * (1 - 1e-12)]
    deciles = values[quantile_positions(mass, np.arange(1, 10) / 10)]
    # Not the neighbouring float: next to 0 that is subnormal, which SQL engines may read as 0.
    just_below = heavy - np.maximum(np.abs(heavy) * 1e-12, 1e-300)
    return np.unique(np.r_[deciles, heavy, just_below])


@dataclass(frozen=True)
class PsiTest:
    """PSI between two sets of counts in the same bins."""

    parts: Floats  # each bin's contribution
    p: float  # the chance of a PSI this large with no real shift
    freedom: int
    size: float  # times the PSI is the chi-square statistic

    def p_beyond(self, ordinary: float) -> float:
        """The chance of a PSI this large when the real shift is only an `ordinary` one."""
        return 1 - float(chndtr(self.psi * self.size, self.freedom, ordinary * self.size)) if self.freedom else 1.0

    def power(self, psi: float, significance: float) -> float:
        """The chance of finding a shift of this PSI."""
        if not self.freedom:
            return 1.0
        return 1 - float(chndtr(chdtri(self.freedom, significance), self.freedom, psi * self.size))

    @property
    def psi(self) -> float:
        return float(self.parts.sum())


def psi_test(expected: Mass, actual: Mass) -> PsiTest | None:
    if not (float(expected) and float(actual)):
        return None
    used = (expected.total > 0) | (actual.total > 0)

    def shares(mass: Mass) -> Floats:
        counts = np.where(mass.total > 0, mass.total, 0.5 * float(mass) / mass.size)[used]
        result: Floats = counts / counts.sum()
        return result

    e, a = shares(expected), shares(actual)
    parts = np.zeros(len(used))
    parts[used] = (a - e) * np.log(a / e)
    freedom = int(used.sum()) - 1
    size = 1 / (1 / expected.effective_size + 1 / actual.effective_size)
    return PsiTest(parts, float(chdtrc(freedom, parts.sum() * size)) if freedom else 1.0, freedom, size)
