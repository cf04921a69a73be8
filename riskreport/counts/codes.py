"""Codes among numbers, such as 9999 for no score: repeated values that lie far from all the others."""

import numpy as np

from riskreport import limits
from riskreport.metrics.tally import Floats

MOST_CODES = 20  # at each end
MANY_VALUES = 20


def far_codes(values: Floats, rows: Floats) -> Floats:
    """`values` rise strictly, and `rows` is how many applications have each."""
    if len(values) < 4 or (values[0] >= 0 and values[-1] <= 1):  # a PD of 1 is no code
        return values[:0]
    # Each end is judged without the other's codes, which would stretch the range.
    high = _count_above(values[min(MOST_CODES, len(values) // 4) :])
    low = _count_above(-values[: len(values) - high][::-1])
    high = _count_above(values[low:])
    codes = []
    if not high and _is_nines(values[-1]) and values[-1] - values[-2] > (values[-2] - values[low]) / 2:
        high = 1
    if not low and (values[0] == -1 or _is_nines(-values[0])) and values[1] >= 0 and values[1] - values[0] > 1:
        low = 1
    for end in (slice(0, low), slice(len(values) - high, None)):
        repeated = rows[end] >= 2
        if rows[end][repeated].sum() >= limits.FEWEST_NAMED and repeated.mean() >= 0.5:
            codes += values[end][repeated].tolist()
    return np.array(codes)


def _is_nines(value: float) -> bool:
    """As codes usually are, so less of a gap is enough."""
    return value >= 99 and value % 1 == 0 and set(str(int(value))) == {"9"}


def _count_above(values: Floats) -> int:
    """How many of the highest values lie beyond a gap that the others make implausible."""
    for count in range(min(MOST_CODES, len(values) - 4), 0, -1):
        real = values[:-count]
        gap = values[-count] - real[-1]
        if gap > 3 * (real[-1] - real[0]):
            return count
        if len(real) >= MANY_VALUES:
            spread, step = real[3 * len(real) // 4] - real[len(real) // 4], (real[-1] - real[-6]) / 5
            if gap > spread / 2 and gap > 10 * step:
                return count
    return 0
