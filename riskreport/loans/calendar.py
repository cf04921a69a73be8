"""Which months are the period, which are mature, which are judged and which are the baseline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config import Settings
from riskreport.config.data import Model
from riskreport.errors import ConfigError, DataError
from riskreport.metrics.tally import Integers, Mask
from riskreport.months import LAST_MONTH, UNDATED, month_name

BASELINE_MONTHS = 12
USUAL_MONTHS = 6  # before the period: they show what a whole month's data looks like
USUAL_LAG, LONGEST_LAG = 3, 12  # months from application to booking
STRAGGLERS = 0.02


@dataclass(frozen=True)
class Calendar:
    period: int
    extracted: int  # the month that outcomes stand at; UNDATED where the config does not say
    tape_months: tuple[int, ...]  # up to the period
    first_covered: int  # the tape lacks the early losses of older months
    last_mature: int
    lags: Mapping[int, int] = field(default_factory=dict)  # how long after a month its last loans were booked

    @property
    def is_dated(self) -> bool:
        return self.period != UNDATED

    @overload
    def is_mature(self, month: int) -> bool: ...
    @overload
    def is_mature(self, month: Integers) -> Mask: ...
    @overload
    def is_mature(self, month: nw.Expr) -> nw.Expr: ...
    def is_mature(self, month: Any) -> Any:
        """Of one month, of an array of them, or of a column in the engine."""
        return (month >= self.first_covered) & (month <= self.last_mature)


def make_calendar(
    settings: Settings,
    application_months: Iterable[int],
    tape_months: Iterable[int],
    period: int | None,
    this_month: int,
) -> Calendar:
    outcome = settings.outcome
    tape = sorted(tape_months)
    as_of = this_month if outcome and outcome.as_of == "today" else int((outcome and outcome.as_of) or UNDATED)
    if not settings.is_dated:
        if period is not None:
            raise ConfigError(
                "A period needs applications.date: undated data is one snapshot.", code="period_needs_dates"
            )
        return Calendar(UNDATED, as_of, (), UNDATED, UNDATED)
    if period is None:
        period = max((month for month in (*application_months, *tape) if month < this_month), default=None)
    if period is None:
        raise DataError(
            f"No month of the data has ended. To report a month anyway, give --period {month_name(this_month)}.",
            code="no_month_ended",
        )
    if not outcome:
        return Calendar(period, period, (), UNDATED, UNDATED)
    covered = tuple(month for month in tape if month <= period)
    horizons = [period, *covered[-1:]]
    if as_of:
        horizons.append(as_of)
    if outcome.window_months:
        horizons.append(this_month - 1)  # a window cannot close in a month that has not ended
    outcomes_at = min(horizons)
    if tape and not covered:
        return Calendar(period, UNDATED, (), tape[0] - 1, UNDATED)
    # A status is as of its extraction, whatever period is reported.
    extracted = as_of if outcome.is_status else outcomes_at
    return Calendar(
        period, extracted, covered, tape[0] - 1 if tape else UNDATED, outcomes_at - (outcome.window_months or 0)
    )


def with_booking_lags(calendar: Calendar, month: Integers, lag: Integers, loans: Integers) -> Calendar:
    """From the `loans` of each month by their lag. A month waits for all of them, but for a few very late ones."""
    lags = {}
    for one in np.unique(month).tolist():
        own, sizes = lag[month == one], loans[month == one]
        is_common = np.array([sizes[own >= months].sum() > STRAGGLERS * sizes.sum() for months in own])
        lags[one] = int(own[(own <= USUAL_LAG) | (is_common & (own <= LONGEST_LAG))].max(initial=0))
    waiting = [one - 1 for one, months in lags.items() if one + months > calendar.last_mature]
    return replace(calendar, last_mature=min([calendar.last_mature, *waiting]), lags=lags)


@dataclass(frozen=True)
class Span:
    """The months that a figure may use. Each holds only months that have applications."""

    months: tuple[int, ...]
    judged: tuple[int, ...]
    baseline: tuple[int, ...]
    mature_baseline: tuple[int, ...]

    @property
    def recent(self) -> tuple[int, ...]:
        """The judged months that outcome comparisons set against the baseline."""
        return tuple(month for month in self.judged if month not in self.baseline)


def portfolio_span(settings: Settings, calendar: Calendar, months: Sequence[int]) -> Span:
    if not months and (settings.applications.date or not calendar.tape_months):  # a tape alone may have no new loan
        raise DataError(
            f"No application is left to count up to {month_name(calendar.period)}: every row is later or excluded. "
            "Check --period and applications.decision.exclude.",
            code="no_applications",
        )
    mature = [month for month in months if calendar.is_mature(month)]
    judged = mature[-settings.cohorts :] if settings.cohorts else mature
    if chosen := settings.baseline:
        baseline = [month for month in months if chosen.first <= month <= chosen.last and month != calendar.period]
    else:
        baseline = _rolling_baseline(calendar, months, judged) or _earliest_months(calendar, months)
    return _span(calendar, months, judged, baseline)


def model_span(model: Model, calendar: Calendar, portfolio: Span, scored_share: Mapping[int, float]) -> Span:
    """`scored_share` has the months in which it scored anyone. A few stray scores do not make a baseline."""
    months = [
        month for month in portfolio.months if model.covers(month) and month >= min(scored_share, default=LAST_MONTH)
    ]
    usual = max(scored_share.values(), default=0)
    scored = [month for month in months if scored_share.get(month, 0) >= usual / 10]
    baseline = [month for month in portfolio.baseline if month in scored] or _earliest_months(calendar, scored)
    return _span(calendar, months, [month for month in portfolio.judged if month in months], baseline)


def _rolling_baseline(calendar: Calendar, months: Sequence[int], judged: Sequence[int]) -> list[int]:
    """The year before the judged months; with none, the year before the latest. Empty if the data is too short."""
    usable = [month for month in months if calendar.is_mature(month)]
    if not judged:
        usable = [month for month in months if calendar.first_covered <= month <= calendar.period]
    before = usable[: -(len(judged) or BASELINE_MONTHS)]
    is_long_enough = len(usable) >= 2 * BASELINE_MONTHS and len(before) >= BASELINE_MONTHS
    return before[-BASELINE_MONTHS:] if is_long_enough else []


def _earliest_months(calendar: Calendar, months: Sequence[int]) -> list[int]:
    earlier = [month for month in months if calendar.first_covered <= month < calendar.period]
    pool = [month for month in months if calendar.is_mature(month)] or earlier
    return pool[: min(BASELINE_MONTHS, len(pool) // 2)]


def _span(calendar: Calendar, months: Sequence[int], judged: Sequence[int], baseline: Sequence[int]) -> Span:
    return Span(
        tuple(months), tuple(judged), tuple(baseline), tuple(month for month in baseline if calendar.is_mature(month))
    )
