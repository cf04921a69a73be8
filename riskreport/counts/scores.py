"""Each model's scores, counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config.data import Model
from riskreport.counts.cells import Cells
from riskreport.counts.codes import far_codes
from riskreport.counts.tabulator import Tabulator
from riskreport.loans.calendar import Span, model_span
from riskreport.loans.queries import fetch_row
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.metrics.tally import Mask, Tally
from riskreport.names import label_key
from riskreport.sources import Table
from riskreport.sources.fields import cell_error


@dataclass(frozen=True)
class Scores:
    name: str
    model: Model
    index: int  # among the config's models
    span: Span
    cells: Cells  # in the order of month, then risk; with `pd`, `has_pd`, amounts, `chance` and `bureau` if configured
    unscored: Cells
    is_grouped: bool  # there were too many distinct scores to bring back
    rarely_repeat: bool
    is_live: bool
    totals: Cells  # the applications that it applies to, by month and state
    _tallies: dict[tuple[tuple[int, ...], bool], Tally] = field(default_factory=dict)

    @property
    def column(self) -> str:
        """Of the risk, in the engine."""
        return f"risk_{self.index}"

    @cached_property
    def by_month(self) -> dict[int, Cells]:
        """Each month's cells, in risk order."""
        ends = np.searchsorted(self.cells["month"], np.array(self.span.months, dtype=np.int16), "right")
        return {
            month: self.cells.take(slice(start, end))
            for month, (start, end) in zip(self.span.months, pairwise([0, *ends]), strict=True)
            if end > start
        }

    def pooled(self, months: Sequence[int], *columns: str) -> Cells:
        """The months' cells in risk order; with only `columns` beside the risk and state, if any are named."""
        cells = self.cells.only(*columns) if columns else self.cells
        first, last = np.searchsorted(
            cells["month"], np.array([months[0], months[-1] + 1] if months else [0, 0], np.int16)
        )
        cells = cells.take(slice(first, last)).during(months)
        return cells.take(np.argsort(cells["risk"], kind="stable"))  # which merges the sorted months

    @cached_property
    def judged(self) -> Cells:
        return self.pooled(self.span.judged)

    def tally_of(self, months: Sequence[int], *, all_outcomes: bool = False) -> Tally:
        """Only booked loans are observed, unless `all_outcomes`."""
        key = tuple(months), all_outcomes and self._has_unbooked_outcomes
        if key not in self._tallies:
            cells = self.judged if key[0] == self.span.judged else self.pooled(months, "risk")
            self._tallies[key] = cells.tally(all_outcomes=key[1])
        return self._tallies[key]

    @cached_property
    def _has_unbooked_outcomes(self) -> bool:
        return bool((~self.cells.booked & ~self.cells.went(OutcomeCode.UNKNOWN)).any())

    @property
    def tally(self) -> Tally:
        return self.tally_of(self.span.judged)

    @cached_property
    def loans(self) -> Tally:
        """The judged tally without the scores at which no loan was observed."""
        return self.tally[np.flatnonzero((self.tally.bad.total > 0) | (self.tally.good.total > 0))]

    @cached_property
    def test_months(self) -> list[int]:
        """The judged months in which some applicants were approved at random."""
        cells = self.judged
        if "chance" not in cells.columns:
            return []
        months: list[int] = np.unique(cells["month"][(cells["chance"] > 0) & (cells["chance"] < 1)]).tolist()
        return months

    def prepare(self) -> None:
        """Make the tallies that several sections need. It takes one core, so it can overlap the engine's work."""
        _ = self.loans, self.tally.everyone, self.tally_of(self.span.baseline).everyone

    @cached_property
    def _cutoffs(self) -> np.ndarray:
        cutoffs = np.full(max(self.span.months, default=0) + 1, np.nan)
        cutoffs[list(self.span.months)] = np.array([self.model.cutoff_risk(month) for month in self.span.months], float)
        return cutoffs

    def sides(self, cells: Cells) -> tuple[Mask, Mask]:
        """Which cells are inside their month's cutoff, and which beyond it. With no cutoff, neither."""
        cutoff = self._cutoffs[cells["month"]]
        return cells["risk"] <= cutoff, cells["risk"] > cutoff


def count_scores(
    rows: Tabulator,
    index: int,
    name: str,
    model: Model,
    span: Span,
    totals: Cells,
    *,
    is_live: bool,
    has_economics: bool,
) -> Scores:
    column = f"risk_{index}"
    present = rows.frame.collect_schema()
    if f"scored_by_{index}" in present:
        rows = rows.where(nw.col(f"scored_by_{index}"))
        totals = rows.cells()
    keys = {"risk": nw.col(column)}
    sums = {}
    if "amount" in present:
        sums = {name: rows.amount(name) for name in ("amount", "amount_squares")[: 1 + has_economics]}
        keys["has_amount"] = ~nw.col("amount").is_null()
    if "bureau" in present:
        keys["bureau"] = nw.col("bureau")
    if "chance" in present:
        keys["chance"] = chance_of_approval()
    if model.pd:
        pd = usable_pd(index)
        keys["has_pd"] = ~pd.is_null()
        sums["pd"] = rows.weighted(pd)
    own = rows.during([month for month in span.months if model.covers(month)]).with_columns(**keys)
    rarely_repeat = own.rarely_repeats("risk")
    fitted = own.fitted("risk", ["month"], model.stated_risks)
    is_grouped = fitted is not own
    cells = replace(fitted, keys_rarely_repeat=rarely_repeat).cells(*keys, sums=sums, order=["month", "risk"])
    is_blank = np.isnan(cells["risk"])
    scored = cells.take(~is_blank)
    unscored = cells.take(is_blank)
    months = max(span.months, default=0) + 1
    everyone, without = (part.mass.by(part["month"], months).total for part in (totals, unscored))
    shares = {
        month: 1 - without[month] / everyone[month]
        for month in span.months
        if model.covers(month) and everyone[month] > without[month]
    }
    return Scores(
        name=name,
        model=model,
        index=index,
        span=model_span(model, rows.calendar, span, shares),
        cells=scored,
        unscored=unscored,
        is_grouped=is_grouped,
        rarely_repeat=rarely_repeat,
        is_live=is_live,
        totals=totals,
    )


def chance_of_approval() -> nw.Expr:
    """Outside a random test it was 1 or 0."""
    approved = nw.col("decision") < int(DecisionCode.DECLINED)
    return nw.col("chance").fill_null(approved.cast(nw.Float64))


def usable_pd(index: int) -> nw.Expr:
    """The PD of scored rows. Anything outside 0 to 1 that passed the checks is a code for "missing"."""
    pd = nw.col(f"pd_{index}")
    return nw.when(~nw.col(f"risk_{index}").is_null() & pd.is_between(0, 1)).then(pd)


def refuse_unusable_scores(scores: Scores, table: Table, period: int) -> None:
    """A column with no score at all, or with codes for no score that would be ranked as the safest or riskiest."""
    alias = f"score_{scores.index}"
    model = scores.model
    file = table.inputs[0].name
    column = table.fields[alias].column
    if not len(scores.cells):
        in_use = table.frame.filter(nw.col("month").is_between(*model.months))
        counts = fetch_row(in_use, rows=nw.len(), scored=nw.col(scores.column).count())
        if counts["rows"] and not counts["scored"]:
            problem = f"has no score in any row. Export it again with its values, or remove models.{scores.name}."
            raise cell_error(file, None, column, problem)
    if model.order or model.scale:
        return
    codes: set[float] = set()
    for months in (scores.span.judged, scores.span.baseline, [period]):
        tally = scores.tally_of(months)
        codes.update((far_codes((tally.risk * model.sign)[:: model.sign], tally.everyone.rows[:: model.sign])).tolist())
    if codes:
        listed = ", ".join(label_key(f"{code:f}") for code in sorted(codes))
        problem = (
            f"has repeated values far from all other scores: {listed}. If they are codes for no score, list them under "
            f"models.{scores.name}.missing. If they are real, give the lowest and highest score under scale."
        )
        raise cell_error(file, None, column, problem)
