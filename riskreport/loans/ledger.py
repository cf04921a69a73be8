"""The account of every row read: which were counted, and why the others were not."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from riskreport.config.outcome import Outcome
from riskreport.loans.applications import Applications
from riskreport.loans.outcomes import unmatched_markers
from riskreport.loans.queries import count_rows
from riskreport.loans.records import Records
from riskreport.loans.snapshots import Dropped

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
    filtered: dict[str, int]  # by role: the rows that keep and drop leave out
    accounts: tuple[int, int] = (0, 0)  # loans in the outcome's own source, and those with no application
    left_out: dict[str, tuple[int, float]] = field(default_factory=dict)  # rows and applications, by reason
    ignored_outcomes: float = 0  # on applications that never became loans
    unmatched: list[tuple[str, str]] = field(default_factory=list)  # a setting, and a label of it that no row has
    unresolved_months: int = 0  # the newest, held back because most of their loans are still open

    def renamed(self, rename: Callable[[str], str]) -> "Ledger":
        inputs = [replace(one, name=rename(one.name)) for one in self.inputs]
        return replace(
            self, inputs=inputs, absent_columns=[(rename(file), column) for file, column in self.absent_columns]
        )


def _filtered(applications: Applications) -> int:
    if applications.filtered is not None and applications.dropped != Dropped():
        return count_rows(applications.filtered)
    return sum(applications.rows_read.values()) - int(applications.survey.total("rows"))


def read_from(applications: Applications, records: Records | None, outcome: Outcome | None) -> Ledger:
    read = {"applications": applications, "outcome": records}
    inputs = []
    for role, one in read.items():
        rows = one.rows_read if one else {}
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
    filtered = {"applications": _filtered(applications), "outcome": records.filtered if records else 0}
    unmatched = unmatched_markers(outcome, (records or applications).survey) if outcome else []
    return Ledger(inputs, dropped, not_data, list(dict.fromkeys(absent)), filtered, unmatched=unmatched)
