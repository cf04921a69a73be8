"""Telling a total from a loan by arithmetic: it is the sum of the rows above it, or of those below."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from riskreport.metrics.tally import Floats, Mask

FEWEST_ADDED = 3  # a loan may well equal one or two others


@dataclass(frozen=True)
class _Suspect:
    row: int
    value: float
    before: float  # the sum of all the rows before it that are no suspects
    added: int  # how many of those are not zero
    counted: int  # and how many there are


@dataclass
class Sums:
    """One column of a file, added block by block."""

    suspects: list[_Suspect] = field(default_factory=list)
    total: float = 0
    added: int = 0
    counted: int = 0

    def add(self, values: Floats, is_suspect: Mask, rows: NDArray[np.int64]) -> None:
        is_number = np.isfinite(values)
        plain = np.where(is_number & ~is_suspect, values, 0)
        totals = np.r_[0, plain.cumsum()] + self.total
        added = np.r_[0, (plain != 0).cumsum()] + self.added
        counted = np.r_[0, (is_number & ~is_suspect).cumsum()] + self.counted
        for at in np.flatnonzero(is_suspect & is_number):
            self.suspects.append(_Suspect(int(rows[at]), values[at], totals[at], added[at], counted[at]))
        self.total = totals[-1]
        self.added = added[-1]
        self.counted = counted[-1]

    def totals(self) -> list[int]:
        """The rows that are totals, if most of the suspects are: a few would match by chance."""
        upwards = [
            _Suspect(one.row, one.value, self.total - one.before, self.added - one.added, self.counted - one.counted)
            for one in self.suspects[::-1]
        ]
        found = max(_closing_totals(self.suspects), _closing_totals(upwards), key=len)
        return found if len(found) > len(self.suspects) / 2 else []


def _closing_totals(suspects: list[_Suspect]) -> list[int]:
    """Those that equal the sum of the rows since an earlier total, or since the start, and the averages beside them."""
    starts = [(0.0, 0, 0)]
    found = []
    is_sure = False
    loans = 0.0  # the sum of the suspects that turned out to be data
    for one in suspects:
        running = one.before + loans
        nearest = bisect_left(starts, (running - one.value, 0, 0))
        tolerance = 0.011 + abs(one.value) * 1e-4  # the rows shown may be rounded
        for start, added, _ in (starts[-1], starts[0], *starts[max(nearest - 1, 0) : nearest + 1]):
            if math.isclose(running - start, one.value, abs_tol=tolerance):
                found.append(one.row)
                starts.append((running, one.added, one.counted))
                is_sure |= one.added - added >= FEWEST_ADDED
                break
        else:
            groups = [(running - start, one.counted - counted) for start, _, counted in (starts[0], *starts[-3:])]
            if any(size and math.isclose(total / size, one.value, abs_tol=0.51) for total, size in groups):
                found.append(one.row)
            else:
                loans += one.value
    return found if is_sure else []
