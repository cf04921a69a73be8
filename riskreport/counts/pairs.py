"""Counts by two models' scores at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.counts.cells import Cells
from riskreport.counts.planner import Planner, Request
from riskreport.counts.scores import Scores, chance_of_approval
from riskreport.counts.tabulator import Tabulator
from riskreport.loans.queries import number


@dataclass(frozen=True)
class Pair:
    champion: Scores
    challenger: Scores
    months: list[int]
    cells: Cells  # the applicants whom two models scored in months that both are judged on, by `risk` and `rival` risk
    # With a random test, by `chance` too, which is -1 in the months without it.
    is_grouped: bool


@dataclass(frozen=True)
class Pairs(Request[list[Pair]]):
    """Each leading model against each of its challengers that shares a judged month with it."""

    def plan(self, planner: Planner) -> Callable[[], list[Pair]]:
        leads = [one.name for one in planner.leads]
        has_several = len(leads) > 1
        contests = [
            (champion, rival)
            for champion in planner.leads
            for rival in planner.scores.values()
            if rival.name not in leads and _shared_months(champion, rival) and not (has_several and rival.is_live)
        ]

        def counted() -> list[Pair]:
            pairs = [_count(planner.rows, champion, rival) for champion, rival in contests]
            return [pair for pair in pairs if len(pair.cells) or not has_several]

        return counted


def _shared_months(champion: Scores, challenger: Scores) -> list[int]:
    return [month for month in champion.span.judged if month in challenger.span.judged]


def _count(rows: Tabulator, champion: Scores, challenger: Scores) -> Pair:
    months = _shared_months(champion, challenger)
    both = rows.during(months).with_columns(risk=nw.col(champion.column), rival=nw.col(challenger.column))
    both = both.where(~nw.col("risk").is_null(), ~nw.col("rival").is_null())
    is_grouped = not both.fits("risk", "rival")
    if is_grouped:
        each = math.isqrt(both.max_groups)
        both = both.fitted("risk", limit=each).fitted("rival", limit=each)
    both = replace(both, keys_rarely_repeat=champion.rarely_repeat or challenger.rarely_repeat)
    keys = ["risk", "rival"]
    if champion.test_months:
        in_test = nw.col("month").is_in(champion.test_months)
        both = both.with_columns(chance=nw.when(in_test).then(chance_of_approval()).otherwise(number(-1)))
        keys.append("chance")
    # The months are all mature and are not told apart, so one of them stands for all. The order
    # keeps the rounding of later sums from depending on the engine.
    cells = both.with_columns(month=nw.lit(months[0])).cells(*keys, order=[*keys, "kind"])
    return Pair(champion, challenger, months, cells, is_grouped)
