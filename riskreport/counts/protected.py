"""Counts by the groups of each protected column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from riskreport.counts.cells import Cells
from riskreport.counts.cubes import Category
from riskreport.counts.planner import Planner, Request
from riskreport.counts.score_bands import equal_edges, score_bands, thinned
from riskreport.counts.segments import ScoredLoans, scored_loans

MONTHS = 12
SCORE_BANDS = 20


@dataclass(frozen=True)
class Groups:
    column: str
    values: Sequence[str | None]  # "" is blank, and None is too rare to be named
    months: list[int]  # of the last year
    applications: Cells  # of those, by `value`, and by `band` if there is a live model
    loans: dict[str, ScoredLoans]  # of the judged months, by model


@dataclass(frozen=True)
class Protected(Request[list[Groups]]):
    def plan(self, planner: Planner) -> Callable[[], list[Groups]]:
        columns = planner.settings.applications.protected
        if not columns:
            return list
        months = [month for month in planner.span.months if month > planner.joined.calendar.period - MONTHS]
        edges = []
        for scores in planner.scores.values():
            if scores.is_live or any(scores.model.cutoff_risk(month) is not None for month in months):
                # No band may straddle a cutoff, where approvals jump.
                cutoffs = list(map(scores.model.risk_of, scores.model.cutoff.values()))
                edges.append(
                    (scores, np.union1d(equal_edges(thinned(scores.cells).during(months), SCORE_BANDS), cutoffs))
                )
        band = score_bands(sorted(edges, key=lambda one: one[0].is_live))  # the last that has a score counts
        axes = [planner.now(Category(f"protected_{index}")) for index in range(len(columns))]
        counted = [planner.cells({"value": axis.dimension} | band) for axis in axes]

        def finish() -> list[Groups]:
            loans = {lead.name: scored_loans(planner, lead, axes) for lead in planner.leads}
            return [
                Groups(
                    column,
                    axes[at].names,
                    months,
                    counted[at]().during(months),
                    {name: own[at] for name, own in loans.items() if own},
                )
                for at, column in enumerate(columns)
            ]

        return finish
