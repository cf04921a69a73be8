"""From the sources to the fixed set of aggregates that every section works from."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date

import narwhals as nw
import numpy as np

from riskreport.config import Config, Settings
from riskreport.config.data import Outcome
from riskreport.errors import RiskReportError
from riskreport.months import month_of
from riskreport.names import name_key
from riskreport.portfolio.applications import measures
from riskreport.portfolio.breakdowns import Classes, Pair, Segment, count_classes, count_pair, count_segments
from riskreport.portfolio.calendar import Calendar, Span, portfolio_span
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.distributions import Distribution, count_features
from riskreport.portfolio.joining import Joined, read_and_join
from riskreport.portfolio.ledger import Ledger, count_totals
from riskreport.portfolio.scores import Scores, count_scores
from riskreport.portfolio.states import Decided, Happened
from riskreport.portfolio.tape import Book
from riskreport.sources import Table, open_engine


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
    vintages: Cells | None  # booked loans on the tape, by `first_bad` and `first_late`


def reduce_portfolio(config: Config, period: int | None, today: date) -> Portfolio:
    try:
        portfolio = _reduce(config, period, today)
    except RiskReportError as error:
        error.args = (config.hide(str(error)),)
        raise
    return replace(portfolio, ledger=portfolio.ledger.renamed(config.hide))


def _reduce(config: Config, period: int | None, today: date) -> Portfolio:
    settings = config.settings
    with open_engine(settings.engine, config.folder) as engine, ThreadPoolExecutor(1) as meanwhile:
        joined = read_and_join(engine, settings, period, month_of(today))
        calendar, table = joined.calendar, joined.applications.table
        everything = _counter(joined, settings, engine.max_scores)
        totals, ledger = count_totals(everything, joined.ledger, len(settings.models))
        span = portfolio_span(settings, calendar, np.unique(totals["month"]).tolist())
        counter = everything.where(nw.col("decision") != int(Decided.EXCLUDED)).during(span.months)

        scores = {
            name: count_scores(counter, index, name, model, span)
            for index, (name, model) in enumerate(settings.models.items())
        }
        meanwhile.map(Scores.prepare, scores.values())
        live = next((one for one in scores.values() if one.model.covers(calendar.period)), None)
        headline = next((one for one in (live, *scores.values()) if one and one.span.judged), live)
        return Portfolio(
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
            features=count_features(counter, table, _aliases(table, "feature_"), span.baseline),
            classes={
                name: count_classes(
                    _with_known_class(counter, task.actual, settings.outcome), table, index, list(task.predicted)
                )
                for index, (name, task) in enumerate(settings.classifiers.items())
            },
            book=joined.book,
            vintages=_count_vintages(counter) if settings.outcome and settings.outcome.date else None,
        )


def _aliases(table: Table, prefix: str) -> list[str]:
    return [alias for alias in table.fields if alias.startswith(prefix)]


def _count_vintages(counter: Counter) -> Cells:
    on_tape = counter.where(nw.col("decision") == int(Decided.BOOKED), ~nw.col("first_bad").is_null())
    return on_tape.cells("first_bad", "first_late")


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
