"""Every row read, in exactly one state; and the months that the figures use."""

from dataclasses import dataclass

from riskreport.analysis.findings import Figure, Results
from riskreport.analysis.study import Months, Study
from riskreport.months import month_name
from riskreport.portfolio.states import State


@dataclass(frozen=True)
class StateRow:
    state: str
    reason: str | None  # why it is excluded
    rows: int
    applications: float | None  # differs from rows under count or weight
    judged: float | None  # applications of the judged months


@dataclass(frozen=True)
class SetAside:
    """Rows that are in no state: those that are not data, and those of the outcome's source that are not used."""

    role: str
    reason: str
    rows: int


@dataclass(frozen=True)
class Reconciliation:
    rows_read: int
    rows_counted: int
    states: list[StateRow]
    set_aside: list[SetAside]


@dataclass(frozen=True)
class Basis:
    months: Months
    judged: Months
    baseline: Months
    outcome: str | None  # final, window, tape or status
    window_months: int | None
    outcomes_as_of: str | None
    headline_model: str | None


def analyse(study: Study) -> Results:
    portfolio, outcome, judged = study.portfolio, study.settings.outcome, study.judged
    ledger, totals, span, calendar = portfolio.ledger, portfolio.totals, portfolio.span, portfolio.calendar
    dropped = ledger.dropped["applications"]
    excluded = {"duplicate": (dropped.collapsed, None), "replaced": (dropped.replaced, None), **ledger.left_out}
    states = [StateRow("excluded", reason, rows, mass, None) for reason, (rows, mass) in excluded.items() if rows]
    for state in reversed(State):
        chosen = totals.are(state)
        lines = int(totals["lines"] @ chosen)
        states.append(StateRow(state.name.lower(), None, lines, totals.total(chosen), judged.total(judged.are(state))))
    read = sum(one.rows for one in ledger.inputs if one.role == "applications")
    aside = [SetAside(role, "not_data", rows) for role, rows in ledger.not_data.items()]
    if records := ledger.dropped.get("outcome"):
        aside += [
            SetAside("outcome", "duplicate", records.collapsed),
            SetAside("outcome", "replaced", records.replaced),
        ]
    counted = int(totals["lines"].sum())
    yield Figure("reconciliation", Reconciliation(read, counted, states, [one for one in aside if one.rows]))

    kind = None
    if outcome:
        kind = (
            "tape"
            if outcome.date
            else "status"
            if outcome.is_status
            else "window"
            if outcome.window_months
            else "final"
        )
    yield Figure(
        "basis",
        Basis(
            Months.of(span.months),
            Months.of(span.judged),
            Months.of(span.baseline),
            outcome=kind,
            window_months=outcome.window_months if outcome else None,
            outcomes_as_of=month_name(calendar.extracted) if outcome and calendar.extracted else None,
            headline_model=portfolio.headline.name if portfolio.headline else None,
        ),
    )
