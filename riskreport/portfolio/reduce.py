"""From the sources to the fixed set of aggregates that every section works from."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

import narwhals as nw
import numpy as np

from riskreport.config import Config, Settings
from riskreport.config.data import Outcome
from riskreport.errors import DataError
from riskreport.months import first_day, month_name, month_of
from riskreport.names import name_key
from riskreport.portfolio import breakdowns
from riskreport.portfolio.applications import Applications, measures, read_applications
from riskreport.portfolio.breakdowns import Classes, Segment
from riskreport.portfolio.calendar import Calendar, Span, make_calendar, portfolio_span
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.distributions import Distribution, count_features
from riskreport.portfolio.ledger import Ledger, count_totals, read_from
from riskreport.portfolio.records import Records, count_orphans, join_outcomes, read_records, with_shared_key
from riskreport.portfolio.scores import Scores, count_scores, grouped_to_fit
from riskreport.portfolio.states import Decided, Happened
from riskreport.portfolio.tape import Book, count_book, loan_outcomes
from riskreport.sources import Engine, Frame, open_engine


@dataclass(frozen=True)
class Portfolio:
    calendar: Calendar
    span: Span
    ledger: Ledger
    totals: Cells  # by month and state, with amounts
    scores: dict[str, Scores]
    live: Scores | None  # the first model whose months cover the period
    headline: Scores | None  # the live model, or until it has a judged month, the first that has
    pairs: dict[str, Cells]  # the headline model against each other one
    segments: list[Segment]
    features: list[Distribution]
    classes: dict[str, Classes]
    book: Book | None
    vintages: Cells | None  # booked loans on the tape, by `first_bad` and `first_late`


def reduce_portfolio(config: Config, period: int | None, today: date) -> Portfolio:
    with open_engine(config.settings.engine, config.folder) as engine:
        return _reduce(engine, config.settings, period, month_of(today))


def _reduce(engine: Engine, settings: Settings, period: int | None, this_month: int) -> Portfolio:
    outcome = settings.outcome
    period_end = datetime.combine(first_day(period + 1 if period else this_month) - timedelta(1), time.max)
    applications = read_applications(engine, settings, period_end)
    records = read_records(engine, outcome, period_end) if outcome and outcome.source else None
    is_tape = bool(outcome and outcome.date)
    _refuse_unrefreshed_outcomes(settings, applications, records)
    application_months = [month for month in applications.survey.rows_by("month") if month is not None]
    tape_months = records.survey.rows_by("month") if records and is_tape else ()
    calendar = make_calendar(settings, application_months, tape_months, period, this_month)

    frame, book, ledger = applications.frame, None, read_from(applications, records)
    if outcome and records:
        frame, outcomes = with_shared_key(frame, applications.table, records.frame)
        outcomes = outcomes.filter(nw.col("month") <= calendar.period)
        ledger = replace(ledger, accounts=count_orphans(frame, outcomes))
        if is_tape and outcome.bad_at_least and calendar.tape_months:
            own = measures(applications.table)
            booked = frame.filter(nw.col("decision") == int(Decided.BOOKED))
            masses = next((booked.select("loan", mass=own[name]) for name in ("mass", "rows") if name in own), None)
            book = count_book(outcomes, outcome, calendar.tape_months[-1], masses)
        outcomes = loan_outcomes(frame, outcomes, outcome) if is_tape else outcomes.select("loan", "outcome")
        frame = engine.keep(join_outcomes(frame, outcomes).drop("loan", "id", "loan_id", strict=False))

    everything = _counter(applications, calendar, settings, frame)
    totals, ledger = count_totals(everything, ledger, len(settings.models))
    months = np.unique(totals["month"]).tolist()
    if not months:
        raise DataError(
            f"No application is left to count up to {month_name(calendar.period)}: every row is later or excluded. "
            "Check --period and applications.decision.exclude."
        )
    span = portfolio_span(settings, calendar, months)
    counter = everything.where(nw.col("decision") != int(Decided.EXCLUDED)).during(span.months)

    scores = {}
    for index, (name, model) in enumerate(settings.models.items()):
        cutoffs = [model.risk_of(cutoff) for cutoff in model.cutoff.values()]
        rounded = grouped_to_fit(counter, f"risk_{index}", engine.max_scores, ["month"], cutoffs)
        counter = counter if rounded is None else counter.with_columns(**{f"risk_{index}": rounded})
        scores[name] = count_scores(
            counter, index, name, model, span, engine.max_scores, is_grouped=rounded is not None
        )
    live = next((one for one in scores.values() if one.model.covers(calendar.period)), None)
    headline = next((one for one in (live, *scores.values()) if one and one.span.judged), live)
    rivals = [one for one in scores.values() if headline and one is not headline]

    table = applications.table
    segments, features = (
        [alias for alias in table.fields if alias.startswith(kind)] for kind in ("segment_", "feature_")
    )
    on_tape = (
        counter.where(nw.col("decision") == int(Decided.BOOKED), ~nw.col("first_bad").is_null()) if is_tape else None
    )
    return Portfolio(
        calendar,
        span,
        ledger,
        totals,
        scores,
        live,
        headline,
        pairs={
            rival.name: breakdowns.count_pair(counter, headline, rival)
            for rival in rivals
            if headline and set(rival.span.judged) & set(headline.span.judged)
        },
        segments=breakdowns.count_segments(counter, table, segments, headline),
        features=count_features(counter, table, features, span.baseline, engine.max_scores),
        classes={
            name: breakdowns.count_classes(
                _with_known_class(counter, task.actual, outcome), table, index, list(task.predicted)
            )
            for index, (name, task) in enumerate(settings.classifiers.items())
        },
        book=book,
        vintages=on_tape.cells("first_bad", "first_late") if on_tape else None,
    )


def _with_known_class(counter: Counter, actual: str, outcome: Outcome | None) -> Counter:
    """When the class is the loan's outcome, declined and immature applications do not have one."""
    if not outcome or outcome.source or name_key(actual) != name_key(outcome.column):
        return counter
    mature = nw.col("month").is_between(counter.calendar.first_covered, counter.calendar.last_mature)
    known = counter.where(mature, nw.col("outcome") != int(Happened.UNKNOWN))
    return known if outcome.known_for_all else known.where(nw.col("decision") == int(Decided.BOOKED))


def _counter(applications: Applications, calendar: Calendar, settings: Settings, frame: Frame) -> Counter:
    survey, own = applications.survey, measures(applications.table)
    lines = survey.total("rows")
    scales = {"rows": lines} | {name: survey.total(f"scale_{name}") for name in own}
    return Counter(frame, calendar, own, scales, int(lines), bool(settings.outcome and settings.outcome.known_for_all))


def _refuse_unrefreshed_outcomes(settings: Settings, applications: Applications, records: Records | None) -> None:
    outcome = settings.outcome
    if not (outcome and outcome.is_status and settings.applications.date and outcome.as_of is None):
        return
    groups = (records or applications).survey.groups
    files = {group["snapshot"] for group in groups if records or group["file"] in applications.files_with_loans}
    if len(files) > 1:
        raise DataError(
            f"The outcome comes from {len(files)} files and has no date, so the older files may show loans as they "
            "were, not as they are. Set outcome.as_of (a month, or today) if every file was refreshed then, or "
            "outcome.date if each file is one month's tape."
        )
