"""How well a score orders loans: AUROC, KS, the ROC curve and decile gains."""

import math
from dataclasses import dataclass

import numpy as np

from riskreport.metrics.rates import Z95, Estimate, normal_interval, two_sided_p
from riskreport.metrics.tally import Floats, Integers, Mass, Tally, midranks, quantile_positions

TENTHS = np.arange(11) / 10


@dataclass(frozen=True)
class Influence:
    """AUROC, with the influence on it of one bad and of one good loan at each score."""

    value: float
    of_bad: Floats
    of_good: Floats

    @classmethod
    def of(cls, bad: Floats, good: Floats) -> "Influence":
        bads, goods = bad.sum(), good.sum()
        safer_goods = midranks(good) / goods
        riskier_bads = 1 - midranks(bad) / bads
        value = float(bad @ safer_goods / bads)
        return cls(value, (safer_goods - value) / bads, (riskier_bads - value) / goods)

    def of_label(self, label: Floats, at: Integers | slice = slice(None)) -> Floats:
        """The influence of a row that is `label` parts bad."""
        return label * self.of_bad[at] + (1 - label) * self.of_good[at]


def has_both_classes(tally: Tally) -> bool:
    return float(tally.bad) > 0 and float(tally.good) > 0


def delong_variance(bad: Mass, good: Mass, of_bad: Floats, of_good: Floats) -> float | None:
    if min(bad.size, good.size) < 2:
        return None
    return sum(
        float(mass.squares @ influence**2) * mass.size / (mass.size - 1)
        for mass, influence in ((bad, of_bad), (good, of_good))
    )


def auroc_value(tally: Tally) -> float | None:
    """AUROC alone, which is quicker than with its interval."""
    if not has_both_classes(tally):
        return None
    return float(tally.bad.total @ midranks(tally.good.total)) / (float(tally.bad) * float(tally.good))


def auroc(tally: Tally) -> Estimate:
    """AUROC on the observed loans, with DeLong's 95% interval."""
    if not has_both_classes(tally):
        return Estimate()
    curve = Influence.of(tally.bad.total, tally.good.total)
    variance = delong_variance(tally.bad, tally.good, curve.of_bad, curve.of_good)
    return Estimate(curve.value) if variance is None else normal_interval(curve.value, variance)


def band(value: float | None) -> str | None:
    if value is None:
        return None
    return "excellent" if value >= 0.8 else "good" if value >= 0.7 else "sub-optimal"


def tie_error(tally: Tally) -> float | None:
    """The most that AUROC could move if the ties within each score were resolved."""
    if not has_both_classes(tally):
        return None
    return float(tally.bad.total @ tally.good.total) / (2 * float(tally.bad) * float(tally.good))


def ks(tally: Tally) -> float | None:
    """The largest gap between the cumulative shares of bad and of good loans."""
    if not has_both_classes(tally):
        return None
    return float(np.abs(np.cumsum(tally.bad.total / float(tally.bad) - tally.good.total / float(tally.good))).max())


def roc_curve(tally: Tally, points: int = 100) -> tuple[Floats, Floats]:
    """False and true positive rates at up to `points` cutoffs, riskiest first."""
    bad, good = tally.bad.total[::-1] / float(tally.bad), tally.good.total[::-1] / float(tally.good)
    corners = np.unique(quantile_positions(bad + good, np.arange(1, points + 1) / points))
    return np.r_[0, np.cumsum(good)[corners]], np.r_[0, np.cumsum(bad)[corners]]


def gathered_by_tenths(loans: Floats, wanted: Floats) -> Floats:
    """The mass of `wanted` within the first 0, 1, ... 10 exact tenths of the loans.

    A tied score that straddles a boundary is shared out in proportion, so row order changes nothing.
    """
    running = np.r_[0, np.cumsum(loans)]
    gathered: Floats = np.interp(TENTHS * running[-1], running, np.r_[0, np.cumsum(wanted)])
    return gathered


@dataclass(frozen=True)
class GainRow:
    decile: int
    loans: float
    bad: float
    bad_rate: float
    cumulative_gain: float | None
    lift: float | None


def gains(tally: Tally) -> list[GainRow]:
    """Bad loans caught, from the riskiest tenth down."""
    tenth = float(tally.observed) / 10
    bads = float(tally.bad)
    if not tenth:
        return []
    caught = gathered_by_tenths(tally.observed.total[::-1], tally.bad.total[::-1]).tolist()
    rows = []
    for decile in range(1, 11):
        bad = caught[decile] - caught[decile - 1]
        gain, lift = (caught[decile] / bads, 10 * bad / bads) if bads else (None, None)
        rows.append(GainRow(decile=decile, loans=tenth, bad=bad, bad_rate=bad / tenth, cumulative_gain=gain, lift=lift))
    return rows


@dataclass(frozen=True)
class PairedTest:
    difference: Estimate  # the second AUROC minus the first
    z: float | None
    p: float | None


def paired_delong(first: Integers, second: Integers, bad: Mass, good: Mass) -> PairedTest:
    """Compare two scores on the same loans. Each group of loans has a rank under each score."""
    influences = [Influence.of(bad.by(rank, 0).total, good.by(rank, 0).total) for rank in (first, second)]
    change = influences[1].value - influences[0].value
    variance = delong_variance(
        bad,
        good,
        influences[1].of_bad[second] - influences[0].of_bad[first],
        influences[1].of_good[second] - influences[0].of_good[first],
    )
    return paired_test(change, variance)


def paired_test(change: float, variance: float | None) -> PairedTest:
    if not variance:
        return PairedTest(Estimate(change), None, None)
    z, half = change / math.sqrt(variance), Z95 * math.sqrt(variance)
    return PairedTest(Estimate(change, change - half, change + half), z, two_sided_p(z))
