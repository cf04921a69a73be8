"""Several portfolios on one page. Nothing is added up: their currencies may differ, and their loans overlap."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from riskreport.blocks import Card, Column, Document, Item, Summary, Table, Tile, Word, columns_of
from riskreport.config import Config, Settings
from riskreport.months import Months
from riskreport.sections.assembly.analysis import provenance_of
from riskreport.sections.book import OpenBook
from riskreport.sections.core import Status
from riskreport.sections.core.results import Basis, Results
from riskreport.sections.data_quality import stale_reasons
from riskreport.sections.delinquency import Delinquencies
from riskreport.sections.ranking import Ranking
from riskreport.sections.rates import Rates
from riskreport.version import RESULTS_FORMAT
from riskreport.wording import Words

FAILED, STALE = "failed", "stale"
TREND_MONTHS = 24
WORST = 3
ROOMY = 4  # with more portfolios, findings are only named


@dataclass(frozen=True)
class Alert:
    id: str
    status: Status
    trend: str | None
    title: str
    message: str


@dataclass(frozen=True)
class PortfolioRow:
    """One that failed or is stale has a `problem`, and no figures."""

    name: str
    title: str
    status: str  # its report's, or failed or stale
    problem: str | None = None
    period: str | None = None
    report: str | None = None  # its file, as seen from the summary's
    pdf_sha256: str | None = None
    currency: str | None = None
    booked_amount: float | None = None
    approval_rate: float | None = None
    approval_change: float | None = None
    delinquency_rate: float | None = None
    delinquency_change: float | None = None
    delinquency_in_doubt: bool = False
    judged: Months | None = None
    past_due_rate: float | None = None
    auroc: float | None = None
    trends: dict[str, list[float | None]] = field(default_factory=dict)
    alerts: int = 0
    worst: list[Alert] = field(default_factory=list)

    def as_stale(self, problem: str) -> "PortfolioRow":
        return PortfolioRow(self.name, self.title, STALE, problem, self.period, self.report, self.pdf_sha256)


@dataclass(frozen=True)
class Overview:
    portfolios: list[PortfolioRow] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [f"{row.title}: {row.problem}" for row in self.portfolios if row.problem]


def row_of(results: Results, settings: Settings, report: str, pdf_sha256: str | None) -> PortfolioRow:
    rates = results.of(Rates)
    delinquency = results.of(Delinquencies).delinquency
    book = results.of(OpenBook)
    model = results.of(Ranking).models.get(results.basis.headline_model or "")
    alerts = [one for one in results.findings if one.action and one.counts and not one.cause]
    trends = {
        "approval_rate": [row.approval_rate for row in rates.months],
        "delinquency_rate": [row.delinquency_rate for row in rates.months if row.mature],
        "past_due_rate": [row.past_due[0].rate for row in book.book_months],
    }
    row = PortfolioRow(
        name=results.name,
        title=settings.title or settings.name,
        status=results.status,
        period=results.period,
        report=report,
        pdf_sha256=pdf_sha256,
        currency=settings.currency,
        booked_amount=rates.approval.booked_amount,
        approval_rate=rates.approval.rate,
        approval_change=rates.approval.change,
        delinquency_rate=delinquency.rate,
        delinquency_change=delinquency.change,
        delinquency_in_doubt=delinquency.in_doubt,
        judged=results.basis.judged,
        past_due_rate=book.book.past_due[0].rate if book.book else None,
        auroc=model.auroc.value if model and len(results.basis.scorecards) < 2 else None,  # no one speaks for several
        trends={name: values[-TREND_MONTHS:] for name, values in trends.items()},
        alerts=len(alerts),
        worst=[Alert(one.id, one.status, one.trend, one.title, one.message) for one in alerts[:WORST]],
    )
    reasons = stale_reasons(results)
    return row.as_stale(" ".join(reasons)) if reasons else row


def summary_results(config: Config, period: str, rows: Sequence[PortfolioRow]) -> Results:
    """A portfolio with no verdict of its own makes the whole amber."""
    statuses = [Status.AMBER if row.problem else Status(row.status) for row in rows]
    none = Months.of(())
    return Results(
        format=RESULTS_FORMAT,
        name=config.settings.name,
        period=period,
        status=Status.worst(statuses),
        findings=[],
        basis=Basis(none, none, none, outcome=None, window_months=None, outcomes_as_of=None, headline_model=None),
        thresholds={},
        provenance=provenance_of(config, []),
        incomplete=[row.name for row in rows if row.problem],
        is_summary=True,
        _sections={Overview: Overview(list(rows))},
    )


def overview_document(results: Results, settings: Settings) -> Document:
    t = Words(settings.language)
    rows = results.of(Overview).portfolios
    statuses = [row.status for row in rows]
    order = [Status.RED, FAILED, STALE, Status.AMBER, Status.UNASSESSED, Status.GREEN]
    counts = [t("overview.count", count=statuses.count(one), status=one) for one in order if one in statuses]
    summary = Summary(
        period=results.period,
        status=results.status,
        verdict=t("overview.verdict", count=len(rows), counts=counts),
        cards=[_card(row, settings, is_roomy=len(rows) <= ROOMY) for row in rows],
    )
    return Document(summary, [], {"portfolios": [_table(rows, t)]}, [])


def _card(row: PortfolioRow, settings: Settings, is_roomy: bool) -> Card:
    t = Words(settings.language, row.currency)

    def rate(key: str, value: float | None, change: float | None = None) -> Tile:
        notes = [] if change is None else [t.format_field(change, "points")]
        return Tile(t(f"overview.{key}"), t.format_field(value, "pct"), "", notes, row.trends.get(key, ()))

    delinquency = rate("delinquency_rate", row.delinquency_rate, row.delinquency_change)
    figures = [
        rate("approval_rate", row.approval_rate, row.approval_change),
        replace(delinquency, notes=[t("overview.in_doubt")]) if row.delinquency_in_doubt else delinquency,
        rate("past_due_rate", row.past_due_rate),
        Tile(t("columns.auroc"), t.format_field(row.auroc, "auc"), ""),
        Tile(t("columns.booked_amount"), t.format_field(row.booked_amount, "money"), ""),
    ]
    shown = row.worst[: WORST - is_roomy]
    more = row.alerts - len(shown)
    return Card(
        title=row.title,
        status=row.status,
        link=row.report,
        problem=row.problem or "",
        figures=[] if row.problem else figures,
        findings=[Item(one.status, one.trend, one.title, one.message if is_roomy else "", None) for one in shown],
        more=t("overview.more", count=more) if more else "",
    )


def _table(rows: Sequence[PortfolioRow], t: Words) -> Table:
    column = columns_of(rows)
    columns = [
        Column("portfolio", "text", [row.title for row in rows]),
        column("status", Word("status"), lambda row: row.status),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("delinquency_rate", "pct", lambda row: row.delinquency_rate),
        column("days_30", "pct", lambda row: row.past_due_rate),
        column("approved_auroc", "auc", lambda row: row.auroc),
        column("booked_amount", "money", lambda row: row.booked_amount),
        column("currency", "text", lambda row: row.currency),
        column("alerts", "int", lambda row: None if row.problem else row.alerts),
        column("reason", "text", lambda row: row.problem),
    ]
    return Table("portfolios", t("overview.table"), columns)
