"""AUROC as a report gives it: with its band, or with why it gets no verdict."""

from dataclasses import dataclass

from riskreport.metrics import ranking
from riskreport.metrics.rates import Estimate
from riskreport.metrics.tally import Tally


@dataclass(frozen=True)
class Auroc(Estimate):
    band: str | None = None
    reason: str | None = None


def auroc_of(tally: Tally, min_outcomes: int, no_loans: str = "no_loans") -> Auroc:
    estimate = ranking.auroc(tally)
    if estimate.value is None:
        return Auroc(reason="one_class" if float(tally.observed) else no_loans)
    reason = "too_few" if min(tally.bad.size, tally.good.size) < min_outcomes else None
    return Auroc(estimate.value, estimate.low, estimate.high, ranking.band(estimate.value), reason)
