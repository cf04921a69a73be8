"""Bands of score, in which applicants are alike. Each scorecard has bands of its own."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.planner import Dimension
from riskreport.counts.scores import Scores
from riskreport.loans.queries import bin_of
from riskreport.metrics.tally import FINE_BINS, Floats, quantile_positions


def thinned(cells: Cells) -> Cells:
    """Enough of them for quantiles."""
    return cells.only("risk").take(slice(None, None, max(1, len(cells) // (100 * FINE_BINS))))


def equal_edges(cells: Cells, bands: int) -> Floats:
    if not len(cells):
        return np.zeros(0)
    order = np.argsort(cells["risk"], kind="stable")
    ends = quantile_positions(cells.mass.total[order], np.arange(1, bands) / bands)
    edges: Floats = np.unique(cells["risk"][order][ends])
    return edges


def score_bands(edges: Sequence[tuple[Scores, Floats]]) -> dict[str, Dimension]:
    """The key `band`, if there is a scorecard. The last band is for no score."""
    if not edges:
        return {}
    starts = np.cumsum([0, *(len(own) + 1 for _, own in edges)]).tolist()
    band = nw.lit(starts[-1], nw.Int16)
    for (scores, own), start in zip(edges, starts, strict=False):
        its_band = bin_of(scores.column, own, blank=0).cast(nw.Int16) + start
        band = nw.when(nw.col(scores.column).is_null()).then(band).otherwise(its_band)
    first, *others = (scores.column for scores, _ in edges)
    return {"band": Dimension(first, starts[-1] + 1, band, other_fields=tuple(others))}
