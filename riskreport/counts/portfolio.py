"""From the sources to the counts that every section shares, and to those that sections asked for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config import Config, Settings
from riskreport.counts.cells import Cells
from riskreport.counts.planner import Among, Answers, Planner, Request
from riskreport.counts.scores import Scores, count_scores, refuse_unusable_scores
from riskreport.counts.tabulator import Tabulator
from riskreport.counts.totals import count_totals, unresolved_months
from riskreport.errors import RiskReportError
from riskreport.loans.applications import measures
from riskreport.loans.book import Book
from riskreport.loans.calendar import Calendar, Span, portfolio_span
from riskreport.loans.joining import Joined, for_counting, read_and_join
from riskreport.loans.ledger import Ledger
from riskreport.loans.outcomes import refuse_unexplained_blanks
from riskreport.loans.states import DecisionCode, State
from riskreport.months import month_of
from riskreport.sources import Engine, open_engine
from riskreport.sources.remote import ChangedError, with_retries

# Up to this size, holding the rows costs less than reading them for each count. A join holds them already.
KEPT_ROWS, KEPT_CELLS = 2_000_000, 150_000_000


@dataclass(frozen=True)
class Portfolio:
    calendar: Calendar
    span: Span
    ledger: Ledger
    totals: Cells  # by month and state, with amounts
    book: Book | None
    scores: dict[str, Scores]
    leads: list[Scores]  # each live model; or until it has a judged month, the first for its rows that has
    counts: Answers

    @property
    def live(self) -> list[Scores]:
        return [one for one in self.scores.values() if one.is_live]

    @property
    def headline(self) -> Scores | None:
        """The model that page one leads with."""
        return next(iter(self.leads), None)


def count_portfolio(config: Config, requests: Sequence[Request[Any]], period: int | None, today: date) -> Portfolio:
    try:
        portfolio = with_retries(lambda: _from_steady_files(config, requests, period, today), ChangedError)
    except RiskReportError as error:
        error.reword(config.hide)
        raise
    return replace(portfolio, ledger=portfolio.ledger.renamed(config.hide))


def _from_steady_files(config: Config, requests: Sequence[Request[Any]], period: int | None, today: date) -> Portfolio:
    """A file is read more than once, so one that is replaced meanwhile would give a mixture, or any error at all."""
    with open_engine(config.settings.engine, config.folder) as engine:
        try:
            joined = read_and_join(engine, config.settings, period, month_of(today))
            return _count(engine, config.settings, joined, requests)
        finally:
            if changed := [name for listing in engine.listings for name in listing.changed()]:
                raise ChangedError(
                    f"{changed[0]} kept changing while it was read. Run again once it is written.", code="file_changing"
                )


def _count(engine: Engine, settings: Settings, joined: Joined, requests: Sequence[Request[Any]]) -> Portfolio:
    frame = for_counting(joined.applications.frame)
    lines = joined.applications.survey.total("rows")
    if not joined.records and lines <= KEPT_ROWS and lines * len(frame.columns) <= KEPT_CELLS:
        joined = joined.with_frame(engine.keep(frame))
    everything = _tabulator(joined, settings, engine.max_scores)
    totals, ledger = count_totals(everything, joined.ledger, len(settings.models))
    if held := unresolved_months(totals, settings):
        joined = replace(joined, calendar=replace(joined.calendar, last_mature=held[0] - 1))
        everything = _tabulator(joined, settings, engine.max_scores)
        totals, ledger = count_totals(everything, replace(ledger, unresolved_months=len(held)), len(settings.models))
    calendar = joined.calendar
    span = portfolio_span(settings, calendar, np.unique(totals["month"]).tolist())
    rows = everything.where(nw.col("decision") < int(DecisionCode.EXCLUDED)).during(span.months)
    accounts = rows
    if ledger.left_out["older_than_tape"][0]:
        accounts = everything.where(nw.col("month") <= calendar.period)
    if settings.outcome and not settings.has_tape and totals.are(State.UNKNOWN).any():
        loans = rows.mature().where(*Among.LOANS.conditions())
        refuse_unexplained_blanks(loans.frame, settings.outcome, (joined.records or joined.applications).table)

    live = joined.applications.scorecards.live(settings, calendar.period)
    scores = {
        name: count_scores(
            rows, index, name, model, span, totals, is_live=name in live, has_economics=bool(settings.economics)
        )
        for index, (name, model) in enumerate(settings.models.items())
    }
    leads = _leads(list(scores.values()))
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.map(Scores.prepare, scores.values())
        answers = Planner(settings, joined, rows, accounts, span, scores, leads).answer(requests)
    for one in scores.values():
        refuse_unusable_scores(one, joined.applications.table, calendar.period)
    return Portfolio(calendar, span, ledger, totals, joined.book, scores, leads, answers)


def _leads(models: list[Scores]) -> list[Scores]:
    """Those with a judged month come first."""
    judged = [one for one in models if one.span.judged]
    leads = {}
    for live in (one for one in models if one.is_live):
        stand_ins = [one for one in judged if not one.is_live and one.model.population <= live.model.population]
        lead = live if live.span.judged else next(iter(stand_ins), live)
        leads[lead.name] = lead
    return sorted(leads.values(), key=lambda one: not one.span.judged) or judged[:1]


def _tabulator(joined: Joined, settings: Settings, max_groups: int) -> Tabulator:
    applications = joined.applications
    sums = measures(applications.table)
    lines = applications.survey.total("rows")
    return Tabulator(
        applications.frame,
        joined.calendar,
        measures=sums,
        scales={"rows": lines} | {name: applications.survey.total(f"scale_{name}") for name in sums},
        lines=int(lines),
        max_groups=max_groups,
        known_for_all=bool(settings.outcome and settings.outcome.known_for_all),
    )
