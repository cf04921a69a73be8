"""AUROC as a report gives it: with its band, or with why it gets no verdict."""

from dataclasses import dataclass

from riskreport.metrics import ranking
from riskreport.metrics.rates import Estimate
from riskreport.metrics.tally import Tally
from riskreport.sections.core.checks import Status

BARELY_RANKS = 0.55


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


def ranking_power(auroc: Auroc) -> Status:
    """An alert if the score is surely little better than a coin toss. One that runs backwards is another finding."""
    if auroc.reason or auroc.value is None or auroc.high is None or auroc.high < 0.5:
        return Status.UNASSESSED
    if auroc.value >= BARELY_RANKS:
        return Status.GREEN
    if auroc.high < BARELY_RANKS:
        return Status.RED
    return Status.AMBER if auroc.high < 0.6 else Status.UNASSESSED
