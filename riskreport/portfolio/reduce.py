"""From the sources to the fixed set of aggregates that every section works from."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config import Config, Settings
from riskreport.config.data import Outcome
from riskreport.errors import RiskReportError
from riskreport.months import month_of
from riskreport.names import name_key
from riskreport.portfolio.applications import measures
from riskreport.portfolio.book import Book
from riskreport.portfolio.breakdowns import Classes, Pair, Segment, count_classes, count_pair, count_segments
from riskreport.portfolio.calendar import USUAL_MONTHS, Calendar, Span, portfolio_span
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.distributions import Distribution
from riskreport.portfolio.features import Features
from riskreport.portfolio.joining import Joined, read_and_join
from riskreport.portfolio.ledger import Ledger, count_totals
from riskreport.portfolio.outcomes import refuse_unexplained_blanks
from riskreport.portfolio.queries import dated_within, fetch
from riskreport.portfolio.scores import Scores, count_scores, refuse_unusable_scores
from riskreport.portfolio.states import Decided, Happened, State
from riskreport.sources import Engine, Table, open_engine
from riskreport.sources.remote import ChangedError, with_retries


@dataclass(frozen=True)
class Portfolio:
    calendar: Calendar
    span: Span
    ledger: Ledger
    totals: Cells  # by month and state, with amounts
    scores: dict[str, Scores]
    live: Scores | None  # the first model whose months cover the period
    headline: Scores | None  # the live model, or until it has a judged month, the first that has
    pairs: dict[str, Pair]  # the headline model against each other one
    segments: list[Segment]
    features: list[Distribution]
    classes: dict[str, Classes]
    book: Book | None
    vintages: Cells | None  # booked loans on the tape, by `first_bad`, `first_late` and `sight`
    days: dict[str, dict[date, int]]  # the rows of each recent date, of the applications and of the tape


def reduce_portfolio(config: Config, period: int | None, today: date) -> Portfolio:
    try:
        portfolio = with_retries(lambda: _from_steady_files(config, period, today), ChangedError)
    except RiskReportError as error:
        error.reword(config.hide)
        raise
    return replace(portfolio, ledger=portfolio.ledger.renamed(config.hide))


def _from_steady_files(config: Config, period: int | None, today: date) -> Portfolio:
    """A file is read more than once, so one that is replaced meanwhile would give a mixture, or any error at all."""
    with open_engine(config.settings.engine, config.folder) as engine:
        try:
            return _reduce(engine, config.settings, period, today)
        finally:
            if changed := [name for listing in engine.listings for name in listing.changed()]:
                raise ChangedError(f"{changed[0]} kept changing while it was read. Run again once it is written.")


def _reduce(engine: Engine, settings: Settings, period: int | None, today: date) -> Portfolio:
    joined = read_and_join(engine, settings, period, month_of(today))
    calendar, table = joined.calendar, joined.applications.table
    everything = _counter(joined, settings, engine.max_scores)
    totals, ledger = count_totals(everything, joined.ledger, len(settings.models))
    span = portfolio_span(settings, calendar, np.unique(totals["month"]).tolist())
    counter = everything.where(nw.col("decision") != int(Decided.EXCLUDED)).during(span.months)
    if settings.outcome and not settings.outcome.date and totals.are(State.UNKNOWN).any():
        is_mature = nw.col("month").is_between(calendar.first_covered, calendar.last_mature)
        loans = counter.where(is_mature, nw.col("decision") == int(Decided.BOOKED)).frame
        refuse_unexplained_blanks(loans, settings.outcome, (joined.records or joined.applications).table)

    scores = {
        name: count_scores(counter, index, name, model, span)
        for index, (name, model) in enumerate(settings.models.items())
    }
    live = next((one for one in scores.values() if one.model.covers(calendar.period)), None)
    headline = next((one for one in (live, *scores.values()) if one and one.span.judged), live)
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.map(Scores.prepare, scores.values())
        portfolio = Portfolio(
            calendar,
            span,
            ledger,
            totals,
            scores,
            live,
            headline,
            pairs={
                name: count_pair(counter, headline, rival)
                for name, rival in scores.items()
                if headline and rival is not headline and set(rival.span.judged) & set(headline.span.judged)
            },
            segments=count_segments(counter, table, _aliases(table, "segment_"), headline),
            features=Features(counter, table, settings.applications, span.baseline).count(_aliases(table, "feature_")),
            classes={
                name: count_classes(
                    _with_known_class(counter, task.actual, settings.outcome), table, index, list(task.predicted)
                )
                for index, (name, task) in enumerate(settings.classifiers.items())
            },
            book=joined.book,
            vintages=_count_vintages(counter) if joined.book else None,
            days=_count_days(joined, counter),
        )
    for index, one in enumerate(scores.values()):
        refuse_unusable_scores(one, table, index, calendar.period)
    return portfolio


def _count_days(joined: Joined, counter: Counter) -> dict[str, dict[date, int]]:
    frames, period = {}, joined.calendar.period
    if joined.calendar.is_dated:
        frames["applications"] = counter.frame
    if joined.book and joined.records:
        frames["tape"] = joined.records.table.frame
    days = {}
    for role, frame in frames.items():
        recent = (
            frame.filter(dated_within(period - USUAL_MONTHS, period))
            .select(nw.col("date").cast(nw.Date))
            .group_by("date")
            .agg(rows=nw.len())
        )
        days[role] = dict(zip(*fetch(recent).to_pydict().values(), strict=True))
    return days


def _aliases(table: Table, prefix: str) -> list[str]:
    return [alias for alias in table.fields if alias.startswith(prefix)]


def _count_vintages(counter: Counter) -> Cells:
    on_tape = counter.where(nw.col("decision") == int(Decided.BOOKED), ~nw.col("first_bad").is_null())
    return on_tape.cells("first_bad", "first_late", "sight")


def _with_known_class(counter: Counter, actual: str, outcome: Outcome | None) -> Counter:
    """When the class is the loan's outcome, declined and immature applications do not have one."""
    if not outcome or outcome.source or name_key(actual) != name_key(outcome.column):
        return counter
    mature = nw.col("month").is_between(counter.calendar.first_covered, counter.calendar.last_mature)
    known = counter.where(mature, nw.col("outcome") != int(Happened.UNKNOWN))
    return known if outcome.known_for_all else known.where(nw.col("decision") == int(Decided.BOOKED))


def _counter(joined: Joined, settings: Settings, max_groups: int) -> Counter:
    applications, known_for_all = joined.applications, bool(settings.outcome and settings.outcome.known_for_all)
    own, lines = measures(applications.table), applications.survey.total("rows")
    scales = {"rows": lines} | {name: applications.survey.total(f"scale_{name}") for name in own}
    return Counter(applications.frame, joined.calendar, own, scales, int(lines), max_groups, known_for_all)
