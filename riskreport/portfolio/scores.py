"""Each model's scores, counted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import narwhals as nw
import numpy as np

from riskreport.config.data import Model
from riskreport.metrics.tally import Mask, Tally
from riskreport.portfolio.calendar import Span, model_span
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.queries import count_groups, number
from riskreport.portfolio.states import Decided, Happened


@dataclass(frozen=True)
class Scores:
    name: str
    model: Model
    column: str  # of the risk, in the engine
    span: Span
    cells: Cells  # by risk, in its order; with `pd`, `has_pd`, `amount` and `chance` where those are configured
    unscored: Cells
    is_grouped: bool  # there were too many distinct scores to bring back
    _tallies: dict[tuple[tuple[int, ...], bool], Tally] = field(default_factory=dict)

    @cached_property
    def judged(self) -> Cells:
        return self.cells.during(self.span.judged)

    def tally_of(self, months: Sequence[int], *, all_outcomes: bool = False) -> Tally:
        """Only booked loans are observed, unless `all_outcomes`."""
        key = tuple(months), all_outcomes and self._has_unbooked_outcomes
        if key not in self._tallies:
            cells = self.judged if key[0] == self.span.judged else self.cells.only("risk").during(months)
            self._tallies[key] = cells.tally(all_outcomes=key[1])
        return self._tallies[key]

    @cached_property
    def _has_unbooked_outcomes(self) -> bool:
        return bool((~self.cells.booked & ~self.cells.went(Happened.UNKNOWN)).any())

    @property
    def tally(self) -> Tally:
        return self.tally_of(self.span.judged)

    @cached_property
    def loans(self) -> Tally:
        """The judged tally without the scores at which no loan was observed."""
        return self.tally[np.flatnonzero(self.tally.observed.total)]

    @cached_property
    def by_month(self) -> dict[int, Cells]:
        return dict(self.cells.only(*({"risk", "chance", "pd", "has_pd"} & self.cells.columns.keys())).split("month"))

    @cached_property
    def _cutoffs(self) -> np.ndarray:
        cutoffs = np.full(max(self.span.months, default=0) + 1, np.nan)
        cutoffs[list(self.span.months)] = np.array([self.model.cutoff_risk(month) for month in self.span.months], float)
        return cutoffs

    def sides(self, cells: Cells) -> tuple[Mask, Mask]:
        """Which cells are inside their month's cutoff, and which beyond it. With no cutoff, neither."""
        cutoff = self._cutoffs[cells["month"]]
        return cells["risk"] <= cutoff, cells["risk"] > cutoff


def count_scores(counter: Counter, index: int, name: str, model: Model, span: Span, is_grouped: bool) -> Scores:
    column, present = f"risk_{index}", counter.frame.collect_schema()
    keys = {"risk": nw.col(column)}
    sums = {"amount": counter.amount()} if "amount" in present else {}
    if "chance" in present:
        approved = nw.col("decision") < int(Decided.DECLINED)
        keys["chance"] = nw.col("chance").fill_null(approved.cast(nw.Float64))
    if model.pd:
        pd = usable_pd(index)
        keys["has_pd"], sums["pd"] = ~pd.is_null(), counter.weighted(pd)
    own_months = [month for month in span.months if model.covers(month)]
    cells = counter.during(own_months).with_columns(**keys).cells(*keys, **sums)
    order = np.argsort(cells["risk"])  # blanks sort last
    scored = len(cells) - int(np.isnan(cells["risk"]).sum())
    unscored = cells.take(order[scored:])
    for key, values in cells.columns.items():  # in place, so that two whole copies never exist
        cells.columns[key] = values[order[:scored]]
    cells = Cells(cells.columns, cells.mass[order[:scored]])
    scored_months = np.flatnonzero(np.bincount(cells["month"])).tolist()
    return Scores(
        name, model, column, model_span(model, counter.calendar, span, scored_months), cells, unscored, is_grouped
    )


def usable_pd(index: int) -> nw.Expr:
    """The PD of scored rows. Anything outside 0 to 1 that passed the checks is a code for "missing"."""
    pd = nw.col(f"pd_{index}")
    return nw.when(~nw.col(f"risk_{index}").is_null() & pd.is_between(0, 1)).then(pd)


def grouped_to_fit(
    counter: Counter, column: str, limit: int, keys: Sequence[str], breaks: Iterable[float] = ()
) -> nw.Expr | None:
    """The column rounded up to the most significant digits that leave `limit` groups; None if it needs no rounding.

    No value crosses one of the `breaks`, so the figures at a cutoff stay exact.
    """
    if counter.lines <= limit or count_groups(counter.frame, [*keys, column]) <= limit:
        return None
    values = nw.col(column)
    magnitude = (values.abs() + number(1e-300)).log(2).floor()
    for bits in range(20, 0, -4):
        step = number(2) ** (magnitude - bits)
        rounded = (values / step).ceil() * step
        for limit_value in sorted(breaks, reverse=True):
            edge = number(limit_value)
            rounded = nw.when((values <= edge) & (rounded > edge)).then(edge).otherwise(rounded)
        if count_groups(counter.frame.select(*keys, rounded=rounded), [*keys, "rounded"]) <= limit:
            break
    return rounded
