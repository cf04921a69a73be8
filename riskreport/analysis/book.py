"""The open book on the tape: how much of it is past due, and how loans moved between states."""

from dataclasses import dataclass

import numpy as np

from riskreport.analysis.findings import Figure, Results, limit_finding
from riskreport.analysis.study import Study
from riskreport.metrics.rates import ratio
from riskreport.months import month_name
from riskreport.portfolio.tape import BLANK, BUCKETS, CLOSED, GONE, WRITTEN_OFF, Book

STATES = len(BUCKETS)


@dataclass(frozen=True)
class PastDue:
    at_least: int
    loans: float
    rate: float | None
    balance_rate: float | None


@dataclass(frozen=True)
class BookMonth:
    month: str
    loans: float
    balance: float | None
    blank: float  # open loans whose arrears are blank; they are in no rate
    written_off: float
    past_due: list[PastDue]
    change: float | None  # of the 30+ rate, against the month before


@dataclass(frozen=True)
class Roll:
    from_: int
    to: int
    loans: float
    rate: float | None


def analyse(study: Study) -> Results:
    book, months = study.portfolio.book, list[BookMonth]()
    for month in study.portfolio.calendar.tape_months if book else ():
        assert book
        before = months[-1] if months and months[-1].month == month_name(month - 1) else None
        months.append(_standing(book, month, before, bool(study.settings.outcome and study.settings.outcome.balance)))
    yield Figure("book", months[-1] if months else None)
    yield Figure("book_months", months)
    rolls, left = _rolls(book) if book else ([], 0)
    yield Figure("roll_rates", rolls)
    yield Figure("roll_exits", left)
    rate = months[-1].past_due[0].rate if months else None
    if limit := limit_finding("past_due_limit", rate, study.thresholds.max_past_due_rate):
        yield limit


def _standing(book: Book, month: int, before: BookMonth | None, has_balance: bool) -> BookMonth:
    chosen = book.standing["month"] == month
    loans, balance = (
        np.bincount(book.standing["bucket"][chosen], book.standing[name][chosen], GONE) for name in ("loans", "balance")
    )
    past_due = [
        PastDue(
            days,
            float(loans[index:STATES].sum()),
            ratio(loans[index:STATES].sum(), loans[:STATES].sum()),
            ratio(balance[index:STATES].sum(), balance[:STATES].sum()),
        )
        for index, days in enumerate(BUCKETS[1:], 1)
    ]
    now, then = past_due[0].rate, before.past_due[0].rate if before else None
    return BookMonth(
        month_name(month),
        float(loans[:CLOSED].sum()),
        float(balance[:CLOSED].sum()) if has_balance else None,
        float(loans[BLANK]),
        float(loans[WRITTEN_OFF]),
        past_due,
        None if now is None or then is None else now - then,
    )


def _rolls(book: Book) -> tuple[list[Roll], float]:
    """The moves of loans open in the month before, and how many of those closed, left the tape or went blank."""
    moves = np.zeros((GONE + 1, GONE + 1))
    np.add.at(moves, (book.moves["before"], book.moves["bucket"]), book.moves["loans"])
    moves = moves[:STATES]
    moves[:, STATES - 1] += moves[:, WRITTEN_OFF]  # a write-off is no cure, whatever its arrears column says
    rolls = [
        Roll(before, after, float(moves[row, column]), ratio(moves[row, column], moves[row, :STATES].sum()))
        for row, before in enumerate(BUCKETS)
        for column, after in enumerate(BUCKETS)
    ]
    return rolls if moves.any() else [], float(moves[:, [BLANK, CLOSED, GONE]].sum())
