"""Pooling a small lender's latest months until a check could see a material change."""

import math
from collections.abc import Callable, Sequence

from scipy.special import ndtr, ndtri

from riskreport.counts.segments import POOLED_MONTHS
from riskreport.sections.core.checks import Status
from riskreport.sections.core.study import Change, Study

WANTED_POWER = 0.8
LEAST_POWER = 0.5  # for green
LOOKS = 2  # at the period, and at the pooled months
SUSPICIOUS = 0.2  # the p-value at which a material change in the period is not pooled away

# From some months and the number of looks that are taken, to the status, p-value and power.
Test = Callable[[Sequence[int], int], tuple[Status, float, float]]


def pools(study: Study, baseline: Sequence[int]) -> list[list[int]]:
    """The period, then with the month before, and so on. None reaches into the baseline."""
    months = [study.period]
    while len(months) < POOLED_MONTHS and months[0] - 1 in study.by_month and months[0] - 1 not in baseline:
        months.insert(0, months[0] - 1)
    return [months[-count:] for count in range(1, len(months) + 1)]


def judge_pooled(candidates: Sequence[Sequence[int]], test: Test) -> tuple[Status, Sequence[int]]:
    """The status, and the months that it rests on. A change in the period alone is never diluted."""
    alone, p, power = test(candidates[0], 1)
    if power < WANTED_POWER and len(candidates) > 1:
        alone, _, _ = test(candidates[0], LOOKS)
    status = alone
    months = candidates[0]
    for more in () if alone.is_alert else candidates[1:]:
        if power >= WANTED_POWER:
            break
        months = more
        status, _, power = test(months, LOOKS)
    if status is Status.GREEN and alone is Status.UNASSESSED and p < SUSPICIOUS:
        return alone, candidates[0]
    return (Status.UNASSESSED if status is Status.GREEN and power < LEAST_POWER else status), months


def approval_test(study: Study, change: Change | None, checks: int = 1, looks: int = 1) -> tuple[Status, float, float]:
    if not change:
        return Status.UNASSESSED, 1, 0
    levels = study.thresholds.approval_change
    rate = min(max(change.before.value, 0.05), 0.95)
    error = math.sqrt(rate * (1 - rate) * (1 / change.before.size + 1 / change.after.size))
    power = ndtr((levels.amber or levels.red or 1) / error + ndtri(study.thresholds.significance / checks / 2))
    return study.approval_status(change, checks * looks), change.p, float(power)
