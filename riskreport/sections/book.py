"""The open book on the tape: how much of it is past due, and how loans came, moved and left."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from riskreport.blocks import Block, Chart, Column, Line, Pair, Table, Tile, Word, columns_of, paragraph
from riskreport.loans.book import Book
from riskreport.loans.standing import ABSENT, BLANK, BUCKETS, CLOSED, GONE, WRITTEN_OFF
from riskreport.metrics.rates import ratio
from riskreport.months import month_name
from riskreport.sections.core import Check, Page, Section, Study, Topic, Verdict

STATES = len(BUCKETS)
PAST_DUE_LIMIT = Check("past_due_limit", Topic.BOOK, ("max_past_due_rate",))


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


@dataclass(frozen=True)
class OpenBook:
    book: BookMonth | None  # in the tape's last month
    book_months: list[BookMonth]
    roll_rates: list[Roll]
    roll_exits: float
    book_flows: list[Flow] = field(default_factory=list)


def analyse(study: Study) -> tuple[OpenBook, list[Verdict]]:
    result = _count(study)
    rate = result.book.past_due[0].rate if result.book else None
    doubt = "short_tape" if study.has_short_tape else study.early_doubt
    verdicts = PAST_DUE_LIMIT.against_limit(rate, study.thresholds.max_past_due_rate)
    return result, [verdict.not_green_under(doubt) for verdict in verdicts]


def _count(study: Study) -> OpenBook:
    book = study.portfolio.book
    outcome = study.settings.outcome
    if not (book and outcome and (outcome.bad_at_least or outcome.balance or outcome.closed)):
        return OpenBook(None, [], [], 0)
    tape_months = study.portfolio.calendar.tape_months
    flows = [
        _flow(book, earlier, month, is_short=month == study.period and study.has_short_tape)
        for earlier, month in pairwise(tape_months)
    ]
    if not outcome.bad_at_least:  # labels alone say who is open, but not how late
        return OpenBook(None, [], [], 0, flows)
    months: dict[int, BookMonth] = {}
    for month in tape_months:
        months[month] = _standing(book, month, months.get(month - 1), bool(outcome.balance))
    rolls, exits = _rolls(book)
    return OpenBook(months[tape_months[-1]], list(months.values()), rolls, exits, flows)


def _standing(book: Book, month: int, before: BookMonth | None, has_balance: bool) -> BookMonth:
    def balance_in(buckets: slice) -> float | None:
        return book.balance_in(month, buckets) if has_balance else None

    loans = book.by_bucket(month, "loans")
    past_due = []
    for index, days in enumerate(BUCKETS[1:], 1):
        late = slice(index, STATES)
        owed, other = balance_in(late), balance_in(slice(index))
        by_balance = None if owed is None or other is None else ratio(owed, owed + other)
        past_due.append(PastDue(days, loans[late].sum(), ratio(loans[late].sum(), loans[:STATES].sum()), by_balance))
    now = past_due[0].rate
    then = before.past_due[0].rate if before else None
    return BookMonth(
        month=month_name(month),
        loans=loans[:CLOSED].sum(),
        balance=balance_in(slice(CLOSED)),
        blank=loans[BLANK],
        written_off=loans[WRITTEN_OFF],
        past_due=past_due,
        change=None if now is None or then is None else now - then,
    )


def _flow(book: Book, earlier: int, month: int, is_short: bool) -> Flow:
    chosen = book.exits["month"] == month
    exits = np.zeros((CLOSED, ABSENT + 1))
    np.add.at(exits, (book.exits["before"][chosen], book.exits["bucket"][chosen]), book.exits["loans"][chosen])
    # On a tape that has no closing records, a current loan that stops was repaid.
    repaid = 0 if book.shows_closings or is_short else exits[[0, BLANK], GONE].sum()
    opening, closing = (book.by_bucket(one, "loans")[:CLOSED].sum() for one in (earlier, month))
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


def tiles(result: OpenBook, page: Page) -> Iterator[Tile]:
    t = page.t
    book = result.book
    if not book:
        return
    if book.month == page.results.period and "tape" in page.results.incomplete:
        yield Tile(t("tiles.book"), page.show(None, "pct"), t("tiles.incomplete", month=book.month))
        return
    notes = [] if book.change is None else [t("tiles.month_change", change=book.change)]
    notes.append(t("tiles.by_count", rates=" / ".join(page.show(row.rate, "pct") for row in book.past_due)))
    if book.past_due[0].balance_rate is not None:
        notes.append(
            t("tiles.by_balance", rates=" / ".join(page.show(row.balance_rate, "pct") for row in book.past_due))
        )
    dates = t("tiles.open_loans", loans=book.loans, month=book.month)
    if book.loans < page.thresholds.min_outcomes:
        yield page.thin_tile(t("tiles.book"), dates, book.loans)
        return
    trend = [row.past_due[0].rate for row in result.book_months]
    yield Tile(t("tiles.book"), page.show(book.past_due[0].rate, "pct"), dates, notes, trend)


def view(result: OpenBook, page: Page) -> Iterator[Block]:
    t = page.t
    if book := result.book:
        yield paragraph(
            t("book.incomplete", month=page.results.period) if "tape" in page.results.incomplete else "",
            t("book.intro", loans=book.loans, month=book.month),
            t("book.blank", blank=book.blank) if book.blank else "",
        )
        yield Pair([_chart(result.book_months, page)], [_past_due_table(book, page), _rolls_table(result, book, page)])
        month = columns_of(result.book_months)
        columns = [
            month("month", "month", lambda row: row.month),
            month("loans", "int", lambda row: row.loans),
            month("balance", "money", lambda row: row.balance),
            month("days_30", "pct", lambda row: row.past_due[0].rate),
            month("days_60", "pct", lambda row: row.past_due[1].rate),
            month("days_90", "pct", lambda row: row.past_due[2].rate),
        ]
        yield Table("book_months", t("book.history"), columns, on_page=False)
    flow = columns_of(result.book_flows)
    columns = [
        flow("month", "month", lambda row: row.month),
        flow("opening", "int", lambda row: row.opening),
        flow("new", "int", lambda row: row.new),
        flow("closed", "int", lambda row: row.closed),
        flow("written_off", "int", lambda row: row.written_off),
        flow("lost", "int", lambda row: row.lost),
        flow("closing", "int", lambda row: row.closing),
    ]
    yield Table(
        "book_flows", t("book.flows"), columns, shown=slice(-3, None), note=t("book.flows_note"), is_technical=True
    )


def _chart(months: list[BookMonth], page: Page) -> Chart:
    def rates(bucket: int) -> list[tuple[str, float | None]]:
        return [(row.month, row.past_due[bucket].rate) for row in months]

    t = page.t
    layers = (
        Line(rates(0), t("legend.days", days=30)),
        Line(rates(1), t("legend.days", days=60), "second", dash="dashed"),
        Line(rates(2), t("legend.days", days=90), "reference", dash="dotted"),
        page.amber_level(page.thresholds.max_past_due_rate.amber),
    )
    return Chart(
        t("book.chart", rate=months[-1].past_due[0].rate),
        "month",
        "pct",
        layers,
        shows=["past_due_limit", "seasoned_arrears"],
    )


def _past_due_table(book: BookMonth, page: Page) -> Table:
    column = columns_of(book.past_due)
    columns = [
        column("at_least", Word("bucket"), lambda row: row.at_least),
        column("loans", "int", lambda row: row.loans),
        column("by_count", "pct", lambda row: row.rate),
        column("balance_rate", "pct", lambda row: row.balance_rate),
    ]
    return Table("book", page.t("book.table"), columns)


def _rolls_table(result: OpenBook, book: BookMonth, page: Page) -> Table:
    rolls = result.roll_rates
    origins = list(dict.fromkeys(roll.from_ for roll in rolls))
    columns = [
        Column("from", Word("roll"), origins),
        Column("loans", "int", [sum(roll.loans for roll in rolls if roll.from_ == days) for days in origins]),
        *(Column(f"to_{days}", "pct", [roll.rate for roll in rolls if roll.to == days]) for days in BUCKETS),
    ]
    note = page.t("book.exits", count=result.roll_exits)
    return Table("roll_rates", page.t("book.rolls", month=book.month), columns, note=note)


SECTION = Section(OpenBook, analyse, view, checks=[PAST_DUE_LIMIT], tiles=tiles)
