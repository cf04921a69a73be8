"""Where the young months' delinquency rate will end, and how such forecasts have fared on this lender."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riskreport.blocks import Band, Block, Chart, Level, Line, Pair, Table, Tile, columns_of, paragraph
from riskreport.counts.moves import CohortMoves, Moves, Weighed
from riskreport.loans.paths import LONGEST_WINDOW
from riskreport.metrics.outlook import BAD, FIRST_LATE, LOST, Chain, Parts, Record, first_age, record_of
from riskreport.metrics.rates import Estimate, wilson
from riskreport.months import Months, month_name
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.months import amount_of
from riskreport.sections.core.unknowns import FEWEST_LEFT_LATE, MATERIAL_RISE
from riskreport.sections.delinquency import Delinquencies
from riskreport.sections.rates import Rates

FORECAST = Check("forecast", Topic.EARLY_WARNING, ("delinquency_ratio",))


@dataclass(frozen=True)
class Cohort:
    cohort: str
    months_on_book: int
    loans: float
    bad_so_far: float
    rate: Estimate
    by_amount: Estimate


@dataclass(frozen=True)
class Forecast:
    """Each interval is of 90%."""

    from_: str
    to: str
    loans: float
    rate: Estimate
    by_amount: Estimate
    bad_loans: float
    bad_amount: float | None  # lent to those loans
    backtest: list[Record]
    cohorts: list[Cohort]

    @property
    def months(self) -> Months:
        return Months(self.from_, self.to)


@dataclass(frozen=True)
class Outlook:
    forecast: Forecast | None = None
    no_forecast: str | None = None  # why


def analyse(study: Study) -> tuple[Outlook, list[Verdict]]:
    outcome = study.settings.outcome
    if not outcome or not outcome.window_months or not study.portfolio.calendar.is_dated:
        return Outlook(), []
    counted = study.counts(Moves())
    if not counted:
        reason = (
            "no_tape"
            if not outcome.is_tape
            else "long_window"
            if outcome.window_months > LONGEST_WINDOW
            else "short_history"
        )
        return Outlook(no_forecast=reason), []
    calendar = study.portfolio.calendar
    starts = counted.starts
    chain = Chain(counted.by_count.moves, starts)
    now = calendar.tape_months[-1 - (study.has_short_tape and len(calendar.tape_months) > 1)]
    young = [
        at
        for at, month in enumerate(counted.months)
        if not calendar.is_mature(month) and now - starts[at] >= first_age(chain.window) and chain.states(at, 1).any()
    ]
    if obstacle := _obstacle(study, chain, now, young):
        return Outlook(no_forecast=obstacle), []
    forecast = _forecast(study, counted, chain, now, young)
    return Outlook(forecast), [_verdict(study, forecast)]


def _obstacle(study: Study, chain: Chain, now: int, young: list[int]) -> str | None:
    tape = study.portfolio.calendar.tape_months
    recent = range(max(tape[0], now - 23), now + 1)
    if not chain.can_forecast(now):
        return "short_history"
    if sum(chain.states(at, chain.window)[BAD] for at in chain.mature_by(now)) < study.thresholds.min_outcomes:
        return "few_bad_loans"
    if len(set(recent) - set(tape)) > len(recent) / 4:
        return "many_gaps"
    latest = chain.moves_in(range(now - 11, now + 1))
    left_late = latest[FIRST_LATE + 1 :, LOST].sum()  # by 30 days or more
    if left_late >= max(FEWEST_LEFT_LATE, MATERIAL_RISE * (latest[:, BAD].sum() - latest[BAD, BAD])):
        return "left_late"
    return None if young else "no_young_months"


def _forecast(study: Study, counted: CohortMoves, chain: Chain, now: int, young: list[int]) -> Forecast:
    def parts_of(weighed: Weighed) -> list[Parts]:
        own = chain if weighed is counted.by_count else Chain(weighed.moves, chain.starts)
        return [own.forecast(at, now) for at in young]

    totals = study.portfolio.totals.during(counted.months)
    amounts = counted.by_amount if amount_of(totals, totals.booked) is not None else None
    by_count = parts_of(counted.by_count)
    by_amount = parts_of(amounts) if amounts else []
    unit = counted.by_count.unit
    cohorts = [
        Cohort(
            cohort=month_name(counted.months[at]),
            months_on_book=min(now - int(chain.starts[at]), chain.window),
            loans=round(float(chain.states(at, 1).sum()) * unit, 6),
            bad_so_far=round(by_count[row].so_far * unit, 6),
            rate=by_count[row].rate,
            by_amount=by_amount[row].rate if by_amount else Estimate(),
        )
        for row, at in enumerate(young)
    ]
    pooled = sum(by_count[1:], by_count[0])
    pooled_amount = sum(by_amount[1:], by_amount[0]) if by_amount else None
    return Forecast(
        from_=cohorts[0].cohort,
        to=cohorts[-1].cohort,
        loans=sum(one.loans for one in cohorts),
        rate=pooled.rate,
        by_amount=pooled_amount.rate if pooled_amount else Estimate(),
        bad_loans=pooled.bad * unit,
        bad_amount=pooled_amount.bad * amounts.unit if pooled_amount and amounts else None,
        backtest=record_of(chain, now),
        cohorts=cohorts,
    )


def _verdict(study: Study, forecast: Forecast) -> Verdict:
    mature = wilson(study.judged.delinquency_rate)
    rate = forecast.rate
    if not (mature.value and mature.high and rate.value and rate.low is not None):
        return FORECAST.unassessed("too_few")
    levels = study.thresholds.delinquency_ratio
    status = study.alert(rate.low / mature.value, levels, p=float(rate.low <= mature.high))
    limit = levels.amber or levels.red
    if not status.is_alert and rate.value / mature.value >= (limit or np.inf):
        status = Status.UNASSESSED
    wording = {Status.GREEN: "steady", Status.UNASSESSED: "unsure"}.get(status, "higher")
    verdict = FORECAST.verdict(
        status,
        wording,
        months=forecast.months,
        mature=mature.value,
        rate=rate.value,
        low=rate.low,
        high=rate.high,
        limit=limit,
    )
    return verdict.not_green_under(study.search_doubt)


def tiles(result: Outlook, page: Page) -> Iterator[Tile]:
    t = page.t
    if forecast := result.forecast:
        rate = forecast.rate
        notes = [t("tiles.forecast_interval", low=rate.low, high=rate.high)]
        if forecast.by_amount.value is not None:
            notes.append(t("tiles.forecast_amount", rate=forecast.by_amount.value))
        trend = [one.rate.value for one in forecast.cohorts]
        yield Tile(
            t("tiles.forecast"), page.show(rate.value, "pct"), t("tiles.loans_of", months=forecast.months), notes, trend
        )


def _fan(forecast: Forecast, last_mature: tuple[str, float | None] | None, page: Page) -> list[Band | Line]:
    """For a chart by month of application, from the last mature month on."""
    start = [(last_mature[0], Estimate(*[last_mature[1]] * 3))] if last_mature else []
    rates = [*start, *((one.cohort, one.rate) for one in forecast.cohorts)]
    return [
        Band(
            [(month, rate.low, rate.high) for month, rate in rates], page.t("legend.forecast_interval"), "second_band"
        ),
        Line([(month, rate.value) for month, rate in rates], page.t("legend.forecast"), "second", dash="dashed"),
    ]


def _chart(forecast: Forecast, page: Page) -> Chart:
    t = page.t
    rates = page.results.of(Rates)
    mature = [(row.month, row.delinquency_rate) for row in rates.months if row.mature][-36:]
    layers = (
        Level(page.results.of(Delinquencies).delinquency.rate, t("legend.judged_rate")),
        *_fan(forecast, mature[-1] if mature else None, page),
        Line(mature, t("legend.mature")),
    )
    return Chart(
        t("forecast.chart", months=forecast.months, rate=forecast.rate.value),
        "month",
        "pct",
        layers,
        shows=[FORECAST.id],
    )


def view(result: Outlook, page: Page) -> Iterator[Block]:
    t = page.t
    forecast = result.forecast
    if not forecast:
        if result.no_forecast:
            yield paragraph(t(f"forecast.none.{result.no_forecast}"))
        return
    interval = {"rate": forecast.rate.value, "low": forecast.rate.low, "high": forecast.rate.high}
    yield paragraph(
        t("forecast.intro", months=forecast.months, loans=forecast.loans, bad=forecast.bad_loans, **interval),
        _in_money(forecast, page),
        t("forecast.caution"),
    )
    record = columns_of(forecast.backtest)
    columns = [
        record("months_on_book", "int", lambda row: row.months_on_book),
        record("forecast", "pct", lambda row: row.forecast),
        record("actual", "pct", lambda row: row.actual),
        record("usual_miss", "pct0", lambda row: row.error),
        record("within_interval", "pct0", lambda row: row.coverage),
    ]
    past: Block = paragraph(t("forecast.no_record"))
    if forecast.backtest:
        title = t("forecast.record", count=forecast.backtest[0].cohorts)
        past = Table("forecast_backtest", title, columns, note=t("forecast.record_note"))
    yield Pair([_chart(forecast, page)], [past])
    month = columns_of(forecast.cohorts)
    columns = [
        month("cohort", "month", lambda row: row.cohort),
        month("months_on_book", "int", lambda row: row.months_on_book),
        month("loans", "int", lambda row: row.loans),
        month("bad_so_far", "int", lambda row: row.bad_so_far),
        month("forecast", "pct", lambda row: row.rate),
        month("forecast_by_amount", "pct", lambda row: row.by_amount),
    ]
    yield Table("forecast", t("forecast.table"), columns, shown=slice(-12, None), is_technical=True)


def _in_money(forecast: Forecast, page: Page) -> str:
    if forecast.bad_amount is None:
        return ""
    rate = forecast.by_amount
    text = page.t("forecast.by_amount", rate=rate.value, low=rate.low, high=rate.high, amount=forecast.bad_amount)
    if economics := page.settings.economics:
        share = economics.loss_given_default
        return f"{text} {page.t('forecast.loss', share=share, loss=share * forecast.bad_amount)}"
    return text


SECTION = Section(Outlook, analyse, view, requests=[Moves()], checks=[FORECAST], tiles=tiles)
