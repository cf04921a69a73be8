"""The appendix: every row read, in exactly one state; the months and thresholds; and the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from riskreport.blocks import Block, Column, Pair, Table, Text, Word, aside, columns_of, paragraph
from riskreport.loans.ledger import InputRecord
from riskreport.loans.states import State
from riskreport.sections.assembly.findings import UNMATCHED_ACCEPTANCE
from riskreport.sections.core import Page, Section, Study, Verdict
from riskreport.sections.core.scope import bad_rule, filter_text

INPUTS_SHOWN = 2  # of each role
HASH_SHOWN = 24


@dataclass(frozen=True)
class StateRow:
    state: str
    reason: str | None  # why it is excluded
    rows: int
    applications: float | None = None  # differs from rows under count or weight
    judged: float | None = None  # applications of the judged months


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
    set_aside: list[SetAside] = field(default_factory=list)


@dataclass(frozen=True)
class Appendix:
    reconciliation: Reconciliation


def analyse(study: Study) -> tuple[Appendix, list[Verdict]]:
    ledger = study.portfolio.ledger
    totals = study.portfolio.totals
    dropped = ledger.dropped["applications"]
    dropped_rows = {"duplicate": (dropped.collapsed, None), "replaced": (dropped.replaced, None)}
    excluded = {**dropped_rows, "filtered": (ledger.filtered["applications"], None), **ledger.left_out}
    states = [StateRow("excluded", reason, rows, mass) for reason, (rows, mass) in excluded.items() if rows]
    for state in reversed(State):
        chosen = totals.are(state)
        judged = study.judged.total(study.judged.are(state))
        states.append(StateRow(state.name.lower(), None, int(totals["lines"] @ chosen), totals.total(chosen), judged))

    set_aside = [SetAside(role, "not_data", rows) for role, rows in ledger.not_data.items()]
    if records := ledger.dropped.get("outcome"):
        set_aside.append(SetAside("outcome", "duplicate", records.collapsed))
        set_aside.append(SetAside("outcome", "replaced", records.replaced))
        set_aside.append(SetAside("outcome", "filtered", ledger.filtered["outcome"]))
    reconciliation = Reconciliation(
        rows_read=sum(one.rows for one in ledger.inputs if one.role == "applications"),
        rows_counted=int(totals["lines"].sum()),
        states=states,
        set_aside=[one for one in set_aside if one.rows],
    )
    return Appendix(reconciliation), []


def view(result: Appendix, page: Page) -> Iterator[Block]:
    t = page.t
    ledger = result.reconciliation
    yield _basis(page)
    column = columns_of([*ledger.states, StateRow("total", None, ledger.rows_read)])
    columns = [
        column("state", Word("state"), lambda row: row.reason or row.state),
        column("rows", "int", lambda row: row.rows),
        column("applications", "count", lambda row: row.applications),
        column("judged", "count", lambda row: row.judged),
    ]
    title = t("appendix.reconciliation", read=ledger.rows_read, counted=ledger.rows_counted)
    yield Table("reconciliation", title, columns, marks=[""] * len(ledger.states) + ["today"])

    other = columns_of(ledger.set_aside)
    columns = [
        other("role", Word("role"), lambda row: row.role),
        other("reason", Word("set_aside"), lambda row: row.reason),
        other("rows", "int", lambda row: row.rows),
    ]
    yield Table("set_aside", t("appendix.set_aside"), columns)
    yield Pair([_thresholds(page)], [aside(t("appendix.other_thresholds", **page.thresholds.model_dump()))])
    yield from _provenance(page)


def _basis(page: Page) -> Text:
    t = page.t
    basis = page.basis
    months = t("appendix.months", months=basis.months, judged=basis.judged, baseline=basis.baseline)
    return paragraph(
        page.why("undated") if page.results.period == "all" else months,
        bad_rule(page),
        t("appendix.as_of", outcomes_as_of=basis.outcomes_as_of) if basis.outcomes_as_of else "",
        filter_text(page),
        t("appendix.statuses"),
    )


def _thresholds(page: Page) -> Table:
    limits = page.thresholds
    pairs = {
        "approval_change": (limits.approval_change, "points"),
        "delinquency_ratio": (limits.delinquency_ratio, "two"),
        "early_warning_ratio": (limits.early_warning_ratio, "two"),
        "calibration_ratio": (limits.calibration_ratio, "two"),
        "psi": (limits.psi, "two"),
        "override_share": (limits.override_share, "pct"),
        "min_approval_rate": (limits.min_approval_rate, "pct"),
        "max_delinquency_rate": (limits.max_delinquency_rate, "pct"),
        "max_past_due_rate": (limits.max_past_due_rate, "pct"),
        "min_auroc": (limits.min_auroc, "auc"),
    }
    in_use = {name: (levels, style) for name, (levels, style) in pairs.items() if levels.amber or levels.red}
    columns = [
        Column("title", Word("threshold"), list(in_use)),
        Column("amber", "score", [page.show(levels.amber, style).lstrip("+") for levels, style in in_use.values()]),
        Column("red", "score", [page.show(levels.red, style).lstrip("+") for levels, style in in_use.values()]),
    ]
    return Table("thresholds", page.t("appendix.thresholds"), columns)


def _provenance(page: Page) -> Iterator[Table]:
    def columns(inputs: Sequence[InputRecord], hashes: Sequence[str | None]) -> list[Column]:
        column = columns_of(inputs)
        return [
            column("role", Word("role"), lambda row: row.role),
            column("file", "text", lambda row: row.name),
            column("rows", "int", lambda row: row.rows),
            Column("sha256", "text", hashes),
        ]

    t = page.t
    provenance = page.results.provenance
    inputs = provenance.inputs
    yield Table("inputs", t("appendix.inputs"), columns(inputs, [one.sha256 for one in inputs]), on_page=False)

    latest = []
    for role in ("applications", "outcome"):
        latest += [one for one in inputs if one.role == role][-INPUTS_SHOWN:]
    note = paragraph(
        t("appendix.inputs_shown", shown=len(latest), total=len(inputs)) if latest != inputs else "",
        t("appendix.provenance", version=provenance.version, config_sha256=provenance.config_sha256),
    )
    shortened = [one.sha256 and one.sha256[:HASH_SHOWN] + "…" for one in latest]
    yield Table(None, t("appendix.inputs"), columns(latest, shortened), note=note.text)


SECTION = Section(Appendix, analyse, view, checks=[UNMATCHED_ACCEPTANCE])
