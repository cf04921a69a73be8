"""The account of every row read: which were counted, and why the others were not."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.portfolio.applications import Applications
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.records import Records
from riskreport.portfolio.scores import usable_pd
from riskreport.portfolio.snapshots import Dropped
from riskreport.portfolio.states import Decided, Happened

_EXPECTED_ON_DECLINES = ("amount", "score", "pd", "segment", "feature", "class")


@dataclass(frozen=True)
class InputRecord:
    role: str  # applications or outcome
    name: str
    rows: int
    sha256: str | None


@dataclass(frozen=True)
class Ledger:
    inputs: list[InputRecord]
    dropped: dict[str, Dropped]  # by role
    not_data: dict[str, int]  # by role: totals, notes and control records, which are not among the rows read
    absent_columns: list[tuple[str, str]]  # a file of declines, and a column that it lacks
    accounts: tuple[int, int] = (0, 0)  # loans in the outcome's own source, and those with no application
    left_out: dict[str, tuple[int, float]] = field(default_factory=dict)  # rows and applications, by reason
    ignored_outcomes: float = 0  # on applications that never became loans

    def renamed(self, rename: Callable[[str], str]) -> "Ledger":
        inputs = [replace(one, name=rename(one.name)) for one in self.inputs]
        return replace(
            self, inputs=inputs, absent_columns=[(rename(file), column) for file, column in self.absent_columns]
        )


def read_from(applications: Applications, records: Records | None) -> Ledger:
    read = {"applications": applications, "outcome": records}
    inputs = []
    for role, one in read.items():
        rows = one.survey.rows_by("file") if one else {}
        for index, file in enumerate(one.table.inputs if one else ()):
            inputs.append(InputRecord(role, file.name, rows.get(index, 0), file.sha256))
    table = applications.table
    absent = [
        (file.name, table.fields[alias].column)
        for file in table.inputs
        for alias in file.absent
        if alias.startswith(_EXPECTED_ON_DECLINES)
    ]
    dropped = {role: one.dropped for role, one in read.items() if one}
    not_data = {role: sum(file.not_data for file in one.table.inputs) for role, one in read.items() if one}
    return Ledger(inputs, dropped, not_data, list(dict.fromkeys(absent)))


def count_totals(everything: Counter, ledger: Ledger, models: int) -> tuple[Cells, Ledger]:
    """The counted applications by month and state, and the ledger with the rest entered."""
    present, sums = everything.frame.collect_schema(), {}
    if "amount" in present:
        sums = {name: everything.amount(name) for name in ("amount", "amount_squares")}
        sums["with_amount"] = everything.weighted((~nw.col("amount").is_null()).cast(nw.Float64))
    for index in range(models):
        if f"pd_{index}" in present:
            sums[f"pd_squared_{index}"] = everything.weighted(usable_pd(index) * usable_pd(index))
    dated = everything.with_columns(month=nw.col("month").fill_null(0))  # only excluded rows may be undated
    columns, mass = dated.by("month", "decision", "outcome", lines=True, sums=sums)
    decision, happened = columns.pop("decision"), columns["outcome"]
    cells = Cells(columns | everything.states(columns["month"], decision, happened), mass)

    later = cells["month"] > everything.calendar.period
    excluded = (decision == Decided.EXCLUDED) & ~later
    counted = ~later & ~excluded
    left_out = {
        reason: (int(cells["lines"] @ chosen), cells.total(chosen))
        for reason, chosen in (("after_period", later), ("excluded_decision", excluded))
    }
    ignored = counted & ~cells.booked & (happened != Happened.UNKNOWN) & (not everything.known_for_all)
    totals = cells.take(np.flatnonzero(counted & (mass.total > 0)))
    left_out["zero_count"] = (int(cells["lines"] @ (counted & (mass.total == 0))), 0.0)
    return totals, replace(ledger, left_out=left_out, ignored_outcomes=cells.total(ignored))
