"""The open book on the tape: how much of it is past due, and how loans came, moved and left."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from riskreport.analysis.approval import AMOUNT_COVERAGE
from riskreport.analysis.findings import Figure, Results, Status, limit_finding, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics.rates import ratio
from riskreport.metrics.tally import Floats
from riskreport.months import month_name
from riskreport.portfolio.book import Book
from riskreport.portfolio.standing import ABSENT, BLANK, BUCKETS, CLOSED, GONE, WRITTEN_OFF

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
class Flow:
    """opening + new - closed - written_off - lost = closing, in open loans."""

    month: str
    opening: float
    new: float  # or back after a break
    closed: float
    written_off: float
    lost: float  # from view: no record says what became of them
    closing: float


@dataclass(frozen=True)
class Roll:
    from_: int
    to: int
    loans: float
    rate: float | None


def analyse(study: Study) -> Results:
    book, outcome = study.portfolio.book, study.settings.outcome
    tape_months, months, flows = study.portfolio.calendar.tape_months, list[BookMonth](), []
    rolls, left = list[Roll](), 0.0
    if book and outcome and outcome.bad_at_least:
        for month in tape_months:
            before = months[-1] if months and months[-1].month == month_name(month - 1) else None
            months.append(_standing(book, month, before, bool(outcome.balance)))
        rolls, left = _rolls(book)
    if book and outcome and (outcome.bad_at_least or outcome.balance or outcome.closed):
        for earlier, month in pairwise(tape_months):
            flows.append(_flow(book, earlier, month, is_short=month == study.period and study.has_short_tape))
    yield Figure("book", months[-1] if months else None)
    yield Figure("book_months", months)
    yield Figure("book_flows", flows)
    yield Figure("roll_rates", rolls)
    yield Figure("roll_exits", left)
    rate = months[-1].past_due[0].rate if months else None
    if limit := limit_finding("past_due_limit", rate, study.thresholds.max_past_due_rate):
        doubt = "short_tape" if study.has_short_tape else study.early_doubt
        yield unassessed(limit.check, doubt) if doubt and limit.status is Status.GREEN else limit


def _by_bucket(book: Book, month: int, name: str) -> Floats:
    chosen = book.standing["month"] == month
    return np.bincount(book.standing["bucket"][chosen], book.standing[name][chosen], GONE).astype(np.float64)


def _standing(book: Book, month: int, before: BookMonth | None, has_balance: bool) -> BookMonth:
    loans, balance, with_balance = (_by_bucket(book, month, name) for name in ("loans", "balance", "with_balance"))

    def is_covered(buckets: slice) -> bool:
        """A sum means nothing where many balances are masked or blank."""
        return has_balance and bool(with_balance[buckets].sum() >= AMOUNT_COVERAGE * loans[buckets].sum())

    past_due = []
    for index, days in enumerate(BUCKETS[1:], 1):
        late = slice(index, STATES)
        has_balances = is_covered(late) and is_covered(slice(index))
        by_balance = ratio(balance[late].sum(), balance[:STATES].sum()) if has_balances else None
        past_due.append(PastDue(days, loans[late].sum(), ratio(loans[late].sum(), loans[:STATES].sum()), by_balance))
    now, then = past_due[0].rate, before.past_due[0].rate if before else None
    return BookMonth(
        month_name(month),
        loans[:CLOSED].sum(),
        balance[:CLOSED].sum() if is_covered(slice(CLOSED)) else None,
        loans[BLANK],
        loans[WRITTEN_OFF],
        past_due,
        None if now is None or then is None else now - then,
    )


def _flow(book: Book, earlier: int, month: int, is_short: bool) -> Flow:
    chosen = book.exits["month"] == month
    exits = np.zeros((CLOSED, ABSENT + 1))
    np.add.at(exits, (book.exits["before"][chosen], book.exits["bucket"][chosen]), book.exits["loans"][chosen])
    # On a tape that has no closing records, a current loan that stops was repaid.
    repaid = 0 if book.shows_closings or is_short else exits[[0, BLANK], GONE].sum()
    opening, closing = (_by_bucket(book, one, "loans")[:CLOSED].sum() for one in (earlier, month))
    return Flow(
        month_name(month),
        opening=opening,
        new=closing - (opening - exits.sum()),
        closed=exits[:, CLOSED].sum() + repaid,
        written_off=exits[:, WRITTEN_OFF].sum(),
        lost=exits[:, [GONE, ABSENT]].sum() - repaid,
        closing=closing,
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
