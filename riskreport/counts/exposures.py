"""Loans at risk and first events, by month, age, band of score and a segment's value."""

from collections.abc import Callable
from dataclasses import dataclass

import narwhals.stable.v2 as nw

from riskreport.counts.cells import Cells
from riskreport.counts.cubes import Whole
from riskreport.counts.planner import Among, Dimension, Planner, Request
from riskreport.counts.score_bands import equal_edges, score_bands, thinned
from riskreport.counts.segments import segment_axes
from riskreport.loans.histories import NEVER
from riskreport.loans.queries import small

SCORE_BANDS = 8
OLDEST = 24  # months on book
OLDEST_SEASONED = 120


@dataclass(frozen=True)
class Exposures(Request[list[Cells]]):
    """One set of cells for each segment, or a single one if there is none, by `band` and `value`.

    On a tape they are by `lag`, `first_late` and `followed` too, and otherwise by state.
    """

    def plan(self, planner: Planner) -> Callable[[], list[Cells]]:
        outcome = planner.settings.outcome
        if not (outcome and planner.joined.calendar.is_dated) or outcome.is_status:
            return list
        keys = _band(planner)
        among = Among.APPLICATIONS
        if planner.joined.book:
            keys |= _ages(planner, OLDEST)
            among = Among.LOANS_ON_TAPE
        values = [{"value": axis.dimension} for axis in segment_axes(planner)] or [{}]
        counted = [planner.cells(keys | value, among, by_state=not planner.joined.book) for value in values]
        return lambda: [cells() for cells in counted]


@dataclass(frozen=True)
class SeasonedExposures(Request[Cells | None]):
    """The loans on a tape up to a far greater age, by `lag`, `first_late` and `followed` alone."""

    def plan(self, planner: Planner) -> Callable[[], Cells | None]:
        if not planner.joined.book:
            return lambda: None
        return planner.cells(_ages(planner, OLDEST_SEASONED), Among.LOANS_ON_TAPE, by_state=False)


def _ages(planner: Planner, oldest: int) -> dict[str, Dimension]:
    first_late = nw.col("first_late")
    is_late = first_late <= oldest
    followed = nw.when(is_late).then(small(0)).otherwise(nw.col("followed").clip(0, oldest))  # one says it all
    return {
        "lag": planner.now(Whole("lag", 2)).dimension,
        "first_late": Dimension("first_late", 2, nw.when(is_late).then(first_late).otherwise(nw.lit(NEVER))),
        "followed": Dimension("followed", oldest, followed),
    }


def _band(planner: Planner) -> dict[str, Dimension]:
    edges = []
    for scores in planner.leads:
        cells = thinned(scores.cells)
        if cells.booked.any():
            edges.append((scores, equal_edges(cells.take(cells.booked), SCORE_BANDS)))
    return score_bands(edges)
