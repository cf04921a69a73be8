"""The applications by month and state: the count that the calendar and the ledger rest on."""

from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config import Settings
from riskreport.counts.cells import Cells
from riskreport.counts.scores import usable_pd
from riskreport.counts.tabulator import Tabulator
from riskreport.loans.ledger import Ledger
from riskreport.loans.states import DecisionCode, OutcomeCode, State

RESOLVED_RUN = 3  # months


def count_totals(everything: Tabulator, ledger: Ledger, models: int) -> tuple[Cells, Ledger]:
    """The counted applications by month and state, and the ledger with the rest entered."""
    present = everything.frame.collect_schema()
    keys = {"month": nw.col("month").fill_null(0)}  # only excluded rows may be undated
    if everything.weight is not None:
        keys["is_counted"] = everything.weight > 0  # so that rows which count for 0 have cells of their own
    sums = {}
    if "amount" in present:
        sums = {name: everything.amount(name) for name in ("amount", "amount_squares")}
        keys["has_amount"] = ~nw.col("amount").is_null()
    for index in range(models):
        if f"pd_{index}" in present:
            sums[f"pd_squared_{index}"] = everything.weighted(usable_pd(index) * usable_pd(index))
    columns, mass = everything.with_columns(**keys).by(*keys, "decision", "outcome", lines=True, sums=sums)
    decision = columns.pop("decision")
    outcome = columns["outcome"]
    cells = Cells(columns | everything.states(columns["month"], decision, outcome), mass)

    later = cells["month"] > everything.calendar.period
    excluded = (decision == DecisionCode.EXCLUDED) & ~later
    older = (decision == DecisionCode.BOOK_ONLY) & ~later
    counted = ~later & ~excluded & ~older
    left_out = {
        reason: (int(cells["lines"] @ chosen), cells.total(chosen))
        for reason, chosen in (("after_period", later), ("excluded_decision", excluded), ("older_than_tape", older))
    }
    ignored = counted & ~cells.booked & (outcome != OutcomeCode.UNKNOWN) & (not everything.known_for_all)
    totals = cells.take(np.flatnonzero(counted & (mass.total > 0)))
    left_out["zero_count"] = (int(cells["lines"] @ (counted & (mass.total == 0))), 0.0)
    return totals, replace(ledger, left_out=left_out, ignored_outcomes=cells.total(ignored))


def unresolved_months(totals: Cells, settings: Settings) -> list[int]:
    """The newest mature months, if most of their loans are still open and older months are resolved.

    Loans that go bad resolve early, so the few that are resolved in such a month are no fair sample.
    """
    outcome = settings.outcome
    if not outcome or outcome.is_tape or not outcome.exclude:
        return []
    months = []
    counts = []
    for month, cells in totals.split("month"):
        unknown = cells.total(cells.are(State.UNKNOWN))
        if loans := unknown + cells.total(cells.good | cells.bad):
            months.append(month)
            counts.append((unknown, loans))

    def unknown_share(start: int, end: int) -> float:
        unknown, loans = np.sum(counts[max(start, 0) : end], axis=0)
        return float(unknown / loans)

    if not months or unknown_share(len(months) - 1, len(months)) <= 0.5:
        return []
    for end in range(len(months) - 1, 0, -1):
        if (
            max(unknown_share(end - 1, end), unknown_share(end - RESOLVED_RUN, end))
            <= settings.thresholds.unknown_share
        ):
            return months[end:]
    return []
