"""Losses in money: write-offs and recoveries by month and by vintage, and the flow of balances in arrears."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from riskreport.blocks import Block, Chart, Line, Pair, Table, columns_of, paragraph
from riskreport.blocks.chart import Colour
from riskreport.loans.book import Book
from riskreport.loans.money import Money
from riskreport.loans.queries import Columns
from riskreport.loans.standing import BLANK, BUCKETS, CLOSED, GONE, WRITTEN_OFF
from riskreport.metrics.rates import ratio
from riskreport.months import Months, month_name
from riskreport.sections.core import Page, Section, Study, Verdict
from riskreport.sections.core.months import amount_of

YEAR = 12
YEAR_COLOURS: tuple[Colour, ...] = ("second", "main", "faint", "third")  # newest first


@dataclass(frozen=True)
class LossMonth:
    month: str
    written_off: float | None  # None in a first month that holds earlier write-offs too
    recovered: float | None
    net_loss_rate: float | None  # a year, on the mean of the opening and closing open balance


@dataclass(frozen=True)
class ArrearsFlow:
    """opening + new - cured - written_off - closed - lost - paid_down = closing, in balances 30 days late or more."""

    month: str
    opening: float
    new: float
    cured: float
    written_off: float
    closed: float
    lost: float  # no record, or no arrears figure
    paid_down: float
    closing: float


@dataclass(frozen=True)
class VintageLoss:
    cohort: str
    months_on_book: int
    net_loss: float  # so far
    rate: float | None  # of the amount lent


@dataclass(frozen=True)
class Losses:
    losses: list[LossMonth] = field(default_factory=list)
    arrears_flows: list[ArrearsFlow] = field(default_factory=list)
    vintage_losses: list[VintageLoss] = field(default_factory=list)


def analyse(study: Study) -> tuple[Losses, list[Verdict]]:
    book = study.portfolio.book
    if not (book and book.money):
        return Losses(), []
    months = study.portfolio.calendar.tape_months
    months = months[:-1] if study.has_short_tape else months
    money = book.money
    flows = [_flow(book, money.arrears, *pair) for pair in pairwise(months)] if money.arrears else []
    if money.written_off is None or not months:
        return Losses([], [flow for flow in flows if flow]), []
    by_month = [_month(book, money, before, month) for before, month in pairwise((None, *months)) if month]
    return Losses(by_month, [flow for flow in flows if flow], list(_by_vintage(study, money, months[-1]))), []


def _sum(amounts: Columns | None, month: int) -> float | None:
    return None if amounts is None else float(amounts["amount"][amounts["month"] == month].sum())


def _month(book: Book, money: Money, before: int | None, month: int) -> LossMonth:
    written_off, recovered = _sum(money.written_off, month), _sum(money.recovered, month)
    if before is None:
        return LossMonth(month_name(month), None if money.unseen_write_offs else written_off, recovered, None)
    opening, closing = (book.balance_in(one, slice(CLOSED)) for one in (before, month))
    rate = None
    if opening is not None and closing is not None:
        rate = ratio(YEAR / (month - before) * ((written_off or 0) - (recovered or 0)), (opening + closing) / 2)
    return LossMonth(month_name(month), written_off, recovered, rate)


def _flow(book: Book, moves: Columns, before: int, month: int) -> ArrearsFlow | None:
    late = slice(1, len(BUCKETS))
    opening, closing = (book.balance_in(one, late) for one in (before, month))
    if opening is None or closing is None:
        return None
    own = moves["month"] == month
    was, now = (np.bincount(moves["bucket"][own], moves[name][own], GONE + 1) for name in ("opening", "closing"))
    return ArrearsFlow(
        month=month_name(month),
        opening=opening,
        new=closing - float(now[late].sum()),
        cured=float(was[0]),
        written_off=float(was[WRITTEN_OFF]),
        closed=float(was[CLOSED]),
        lost=float(was[BLANK] + was[GONE]),
        paid_down=float(was[late].sum() - now[late].sum()),
        closing=closing,
    )


def _by_vintage(study: Study, money: Money, last: int) -> Iterator[VintageLoss]:
    calendar = study.portfolio.calendar
    for month, cells in study.by_month.items():
        oldest = last - month - calendar.lags.get(month, 0)
        if month < calendar.first_covered or oldest < 0 or not cells.booked.any():
            continue
        net = np.zeros(oldest + 1)
        for amounts, sign in ((money.written_off, 1), (money.recovered, -1)):
            if amounts is not None:
                own = (amounts["applied"] == month) & (amounts["age"] <= oldest)
                net += sign * np.bincount(amounts["age"][own].clip(0), amounts["amount"][own], oldest + 1)
        lent = amount_of(cells, cells.booked)
        for age, loss in enumerate(np.cumsum(net).tolist()):
            yield VintageLoss(month_name(month), age, loss, None if lent is None else ratio(loss, lent))


def view(result: Losses, page: Page) -> Iterator[Block]:
    t = page.t
    if year := [row for row in result.losses[-YEAR:] if row.written_off is not None]:
        months = Months(year[0].month, year[-1].month)
        recovered = None if year[0].recovered is None else sum(row.recovered or 0 for row in year)
        yield paragraph(
            t("losses.intro", months=months, written_off=sum(row.written_off or 0 for row in year)),
            t("losses.gross") if recovered is None else t("losses.recovered", recovered=recovered),
            t("losses.rate"),
        )
        yield Pair([_rate_chart(result.losses, page)], list(_vintage_chart(result.vintage_losses, page)))
    flow = columns_of(result.arrears_flows)
    columns = [
        flow("month", "month", lambda row: row.month),
        flow("opening", "money", lambda row: row.opening),
        flow("new", "money", lambda row: row.new),
        flow("cured", "money", lambda row: row.cured),
        flow("written_off", "money", lambda row: row.written_off),
        flow("closed", "money", lambda row: row.closed),
        flow("lost", "money", lambda row: row.lost),
        flow("paid_down", "money", lambda row: row.paid_down),
        flow("closing", "money", lambda row: row.closing),
    ]
    yield Table("arrears_flows", t("losses.flows"), columns, shown=slice(-3, None))
    month = columns_of(result.losses)
    columns = [
        month("month", "month", lambda row: row.month),
        month("written_off", "money", lambda row: row.written_off),
        month("recovered", "money", lambda row: row.recovered),
        month("net_loss_rate", "pct", lambda row: row.net_loss_rate),
    ]
    yield Table("losses", t("losses.table"), columns, on_page=False)
    point = columns_of(result.vintage_losses)
    columns = [
        point("cohort", "month", lambda row: row.cohort),
        point("months_on_book", "int", lambda row: row.months_on_book),
        point("net_loss", "money", lambda row: row.net_loss),
        point("of_amount_lent", "pct", lambda row: row.rate),
    ]
    yield Table("vintage_losses", t("losses.vintages"), columns, on_page=False)


def _rate_chart(months: list[LossMonth], page: Page) -> Chart:
    line = Line([(row.month, row.net_loss_rate) for row in months], page.t("columns.net_loss_rate"))
    return Chart(page.t("losses.chart", month=months[-1].month, rate=months[-1].net_loss_rate), "month", "pct", [line])


def _vintage_chart(rows: list[VintageLoss], page: Page) -> Iterator[Chart]:
    """A curve for each month, in the colour of its year."""
    years = [(year, list(own)) for year, own in groupby(rows, key=lambda row: row.cohort[:4])][::-1]
    lines = [
        Line([(row.months_on_book, row.rate) for row in curve], year, colour, width=0.7)
        for (year, own), colour in zip(years, YEAR_COLOURS, strict=False)
        for _, curve in groupby(own, key=lambda row: row.cohort)
    ]
    if any(row.net_loss for row in rows):
        yield Chart(page.t("losses.vintages"), "int", "pct", lines[::-1], x_label=page.t("columns.months_on_book"))


SECTION = Section(Losses, analyse, view)
