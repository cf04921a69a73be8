"""The vintage curves, carried on by the forecast, and the young months against older ones."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from riskreport.blocks import STATUS, Band, Block, Chart, Layer, Level, Line, Pair, Table, Tile, columns_of, paragraph
from riskreport.blocks.chart import Colour
from riskreport.months import Months
from riskreport.sections.core import Page
from riskreport.sections.forecast import Cohort, Outlook
from riskreport.sections.vintages.warning import EARLY_WARNING, VintageRow, Vintages

MATURE_COLOURS: Sequence[Colour] = ("main", "reference")  # newest first, a year each
YOUNG_COLOURS: Sequence[Colour] = ("second", "fourth", "third")


def _at_the_same_age(result: Vintages) -> list[VintageRow]:
    return [row for row in result.vintages if row.months_on_book == result.early_warning[-1].months_on_book]


def tiles(result: Vintages, page: Page) -> Iterator[Tile]:
    if not result.early_warning:
        return
    t = page.t
    newest = result.early_warning[-1]
    dates = t("tiles.loans_of", months=Months(newest.cohort, newest.cohort))
    if newest.loans < page.thresholds.min_outcomes:
        yield page.thin_tile(
            t("tiles.vintage_bad" if newest.late_rate.value is None else "tiles.vintage"), dates, newest.loans
        )
        return
    if newest.late_rate.value is None:  # the tape has labels alone
        notes = [t("tiles.ever_bad", months_on_book=newest.months_on_book)]
        trend = [row.rate for row in _at_the_same_age(result)]
        yield Tile(t("tiles.vintage_bad"), page.show(newest.bad_rate, "pct"), dates, notes, trend)
        return
    notes = [] if newest.change is None else [t("tiles.against_older", change=newest.change)]
    notes.append(t("tiles.ever_late", months_on_book=newest.months_on_book))
    late_trend = [row.late_rate for row in _at_the_same_age(result)]
    yield Tile(t("tiles.vintage"), page.show(newest.late_rate.value, "pct"), dates, notes, late_trend)


def view(result: Vintages, page: Page) -> Iterator[Block]:
    if not result.vintages:
        return
    t = page.t
    yield paragraph(t("vintages.intro"))
    yield Pair([_curves_chart(result, page)], list(_same_age_chart(result, page)))
    young = columns_of(result.early_warning)
    columns = [
        young("cohort", "month", lambda row: row.cohort),
        young("months_on_book", "int", lambda row: row.months_on_book),
        young("loans", "int", lambda row: row.loans),
        young("late_rate", "pct", lambda row: row.late_rate),
        young("older_late_rate", "pct", lambda row: row.older_late_rate),
        young("ever_bad", "pct", lambda row: row.bad_rate),
        young("older_bad_rate", "pct", lambda row: row.older_bad_rate),
        young("status", STATUS, lambda row: row.status),
    ]
    yield Table(
        "early_warning",
        t("vintages.table"),
        columns,
        shown=slice(-12, None),
        is_technical=True,
        note=t("vintages.note"),
    )
    point = columns_of(result.vintages)
    columns = [
        point("cohort", "month", lambda row: row.cohort),
        point("months_on_book", "int", lambda row: row.months_on_book),
        point("loans", "count", lambda row: row.loans),
        point("bad", "count", lambda row: row.bad),
        point("ever_bad", "pct", lambda row: row.rate),
        point("late_rate", "pct", lambda row: row.late_rate),
    ]
    yield Table("vintages", t("sections.vintages"), columns, on_page=False)


def _curves_chart(result: Vintages, page: Page) -> Chart:
    """Months are pooled, so that each curve can have a name."""
    t = page.t
    window = page.basis.window_months or 0
    curves = {cohort: list(rows) for cohort, rows in groupby(result.vintages, key=lambda row: row.cohort)}
    forecast = page.results.of(Outlook).forecast
    ends = {one.cohort: one for one in forecast.cohorts} if forecast else {}
    mature = [cohort for cohort, rows in curves.items() if len(rows) > window and cohort not in ends]
    young = list(ends) or [cohort for cohort, rows in curves.items() if cohort not in mature and len(rows) > 1]
    groups = [
        *_newest_first(mature, 12, MATURE_COLOURS),
        *_newest_first(young, math.ceil(len(young) / 3), YOUNG_COLOURS),
    ]
    layers: list[Layer] = []
    for cohorts, colour in sorted(groups):
        by_age = list(zip(*(curves[cohort] for cohort in cohorts), strict=False))[: window + 1]
        points = [
            (age, sum(row.bad for row in rows) / sum(row.loans for row in rows)) for age, rows in enumerate(by_age)
        ]
        layers.append(Line(points, page.show(Months(cohorts[0], cohorts[-1]), "months"), colour))
        if cohorts[0] in ends:
            layers += _fan(points[-1], window, [ends[cohort] for cohort in cohorts], colour, page)
    return Chart(t("vintages.curves"), "int", "pct", layers, x_label=t("columns.months_on_book"))


def _newest_first(cohorts: list[str], size: int, colours: Sequence[Colour]) -> list[tuple[list[str], Colour]]:
    ends = range(len(cohorts), 0, -max(size, 1))
    return [(cohorts[max(end - size, 0) : end], colour) for end, colour in zip(ends, colours, strict=False)]


def _fan(start: tuple[int, float], window: int, cohorts: list[Cohort], colour: Colour, page: Page) -> list[Layer]:
    loans = sum(one.loans for one in cohorts)
    rates = [(one.loans / loans, one.rate) for one in cohorts]
    end = sum(share * (rate.value or 0) for share, rate in rates)
    low = sum(share * (rate.low or 0) for share, rate in rates)
    high = sum(share * (rate.high or 0) for share, rate in rates)
    return [
        Band([(*start, start[1]), (window, low, high)], page.t("legend.forecast_fan"), "held"),
        Line([start, (window, end)], "", colour, dash="dashed", width=1),
    ]


def _same_age_chart(result: Vintages, page: Page) -> Iterator[Chart]:
    """At the age of the month that the early warning names, or else of the newest."""
    t = page.t
    named = next((one.values for one in page.results.findings if one.check == EARLY_WARNING.id), {})
    month = next((row for row in result.early_warning if row.cohort == named.get("month")), None)
    for shown in [month] if month else result.early_warning[-1:]:
        is_late = shown.late_rate.value is not None and named.get("measure") != "first_bad"
        rows = [row for row in result.vintages if row.months_on_book == shown.months_on_book]
        rates = {row.cohort: row.late_rate if is_late else row.rate for row in rows}
        layers = (
            page.baseline_zone(),
            Line(list(rates.items()), t("columns.late_rate" if is_late else "columns.ever_bad"), dots=True),
            Level(shown.older_late_rate if is_late else shown.older_bad_rate, t("legend.older")),
        )
        values = {"months_on_book": shown.months_on_book, "cohort": shown.cohort, "rate": rates.get(shown.cohort)}
        title = t("vintages.same_age", measure="first_late" if is_late else "first_bad", **values)
        yield Chart(title, "month", "pct", layers, shows=[EARLY_WARNING.id] if month else [])
