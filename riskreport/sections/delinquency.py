"""The delinquency rate of the judged months, against the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from riskreport.blocks import Band, Block, Chart, Layer, Line, Pair, Tile, Zone, aside, paragraph
from riskreport.loans.states import State
from riskreport.metrics.rates import Estimate, Rate, ratio, wilson
from riskreport.months import Months
from riskreport.sections.core import Change, Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.months import MonthRow, amount_of, rate_by_amount
from riskreport.sections.core.scope import bad_rule, filter_text
from riskreport.sections.rates import Rates, by_amount

AMOUNT_STRICTNESS = 5  # a few large loans make a sum less regular than its variance suggests
DELINQUENCY_RATE = Check("delinquency_rate", Topic.DELINQUENCY, ("delinquency_ratio",))
DELINQUENCY_LIMIT = Check("delinquency_limit", Topic.DELINQUENCY, ("max_delinquency_rate",))
UNKNOWN_OUTCOMES = Check("unknown_outcomes", Topic.DELINQUENCY, ("unknown_share",))
UNKNOWN_BASELINE = Check("unknown_baseline", Topic.DELINQUENCY, ("unknown_share",))
NO_BAD_LOANS = Check("no_bad_loans", Topic.DELINQUENCY)
BY_AMOUNT = Check("delinquency_by_amount", Topic.DELINQUENCY, ("delinquency_ratio",))
UNRESOLVED = Check("unresolved_months", Topic.DELINQUENCY)
CHECKS = DELINQUENCY_RATE, BY_AMOUNT, UNRESOLVED, DELINQUENCY_LIMIT, UNKNOWN_OUTCOMES, UNKNOWN_BASELINE, NO_BAD_LOANS


@dataclass(frozen=True)
class Delinquency:
    good: float
    bad: float
    unknown: float
    rate: float | None
    low: float | None
    high: float | None
    from_: str | None
    to: str | None
    by_amount: Estimate
    possible: Estimate  # if the unknown outcomes were all good, or all bad
    baseline_rate: float | None
    recent: Months  # the judged months outside the baseline
    recent_rate: float | None
    change: float | None
    amber_at: float | None
    status: Status
    in_doubt: bool = False  # so many are unknown that `possible` is the figure to quote


@dataclass(frozen=True)
class Delinquencies:
    delinquency: Delinquency


def analyse(study: Study) -> tuple[Delinquencies, list[Verdict]]:
    cells = study.judged
    span = study.portfolio.span
    good, bad, unknown = (cells.total(cells.are(state)) for state in (State.GOOD, State.BAD, State.UNKNOWN))
    rate = wilson(cells.delinquency_rate)
    months = Months.of(span.judged)
    possible = Estimate(None, ratio(bad, good + bad + unknown), ratio(bad + unknown, good + bad + unknown))
    change, verdict = _against_the_baseline(study)
    verdict = _with_its_start(study, verdict)
    amber = study.thresholds.delinquency_ratio.amber
    is_doubted = study.unknown_doubt == UNKNOWN_OUTCOMES.id or study.early_doubt
    delinquency = Delinquency(
        good=good,
        bad=bad,
        unknown=unknown,
        rate=rate.value,
        low=rate.low,
        high=rate.high,
        from_=months.from_,
        to=months.to,
        by_amount=rate_by_amount(cells, cells.bad, cells.good),
        possible=possible,
        baseline_rate=change.before.value if change else None,
        recent=Months.of(span.recent),
        recent_rate=change.after.value if change else None,
        change=change.difference if change else None,
        amber_at=change.before.value * amber if change and amber else None,
        status=verdict.status,
        in_doubt=bool(study.settings.outcome and unknown and is_doubted),
    )
    return Delinquencies(delinquency), [
        verdict,
        *_by_amount(study, verdict),
        *_against_the_limit(study, rate.value),
        *_held_back(study),
        *_doubts(study, possible),
    ]


def _against_the_baseline(study: Study) -> tuple[Change | None, Verdict]:
    span = study.portfolio.span
    if reason := study.why_not_comparable():
        return None, DELINQUENCY_RATE.unassessed(reason)
    before, after = (
        study.portfolio.totals.during(side).delinquency_rate for side in (span.mature_baseline, span.recent)
    )
    change = Change.of(before, after)
    status = study.portfolio_rise_status(change)
    if not change or status is Status.UNASSESSED:
        return change, DELINQUENCY_RATE.unassessed("too_few")
    verdict = DELINQUENCY_RATE.verdict(
        status,
        "rose" if status.is_alert else "steady",
        recent=Months.of(span.recent),
        baseline=Months.of(span.mature_baseline),
        **change.values,
    )
    return change, study.on_outcomes(verdict)


def _with_its_start(study: Study, verdict: Verdict) -> Verdict:
    """Without a tape there is no early warning, so a step in all loans is told here."""
    steps = [one for one in study.search.causes if not one.column]
    if study.portfolio.book or not steps:
        return verdict
    told = study.of_cause(DELINQUENCY_RATE, steps[0])
    if not verdict.status.is_alert:
        return told
    status = Status.worst((verdict.status, told.status))
    return replace(verdict, status=status, more=(told.wording, *told.more), values={**verdict.values, **told.values})


def _by_amount(study: Study, by_count: Verdict) -> list[Verdict]:
    """Large loans can go bad while the count hardly moves. It is a finding only where the count raises none."""
    if study.why_not_comparable():
        return []
    span = study.portfolio.span
    rates = []
    for cells in map(study.portfolio.totals.during, (span.mature_baseline, span.recent)):
        bad, good = amount_of(cells, cells.bad), amount_of(cells, cells.good)
        rates.append(None if bad is None or good is None else Rate.of(bad, good))
    change = Change.of(*rates)
    if not change:
        return []
    status = study.portfolio_rise_status(change, checks=AMOUNT_STRICTNESS)
    verdict = study.on_outcomes(BY_AMOUNT.verdict(status, recent=Months.of(span.recent), **change.values))
    return [replace(verdict, is_quiet=by_count.status.is_alert or not status.is_alert)]


def _held_back(study: Study) -> list[Verdict]:
    count = study.portfolio.ledger.unresolved_months
    return [UNRESOLVED.verdict(Status.UNASSESSED, count=count)] if count else []


def _against_the_limit(study: Study, rate: float | None) -> list[Verdict]:
    cells = study.judged
    is_thin = cells.mass[cells.good | cells.bad].size < study.thresholds.min_segment
    return [
        DELINQUENCY_LIMIT.unassessed("too_few")
        if is_thin and not verdict.status.is_alert
        else study.on_outcomes(verdict)
        for verdict in DELINQUENCY_LIMIT.against_limit(rate, study.thresholds.max_delinquency_rate)
    ]


def _doubts(study: Study, possible: Estimate) -> list[Verdict]:
    """Only the first that holds is a finding; those after it are not looked at."""
    if not (study.settings.outcome and study.portfolio.span.judged):
        return []
    judged = study.judged_unknowns
    wording = "result" if study.settings.outcome.source else "open"
    if judged.hide_bad_loans:
        wording = "left_late"
    elif float(judged.lost) > float(judged.unknown) / 2:
        wording = "lost"
    doubt = study.unknown_doubt
    verdicts = [
        UNKNOWN_OUTCOMES.flag(
            doubt == UNKNOWN_OUTCOMES.id, wording, low=possible.low, high=possible.high, **judged.values
        ),
        UNKNOWN_BASELINE.flag(doubt == UNKNOWN_BASELINE.id, **study.baseline_unknowns.values),
        NO_BAD_LOANS.flag(doubt == NO_BAD_LOANS.id, loans=judged.loans),
    ]
    last = next((index for index, verdict in enumerate(verdicts) if verdict.status.is_alert), len(verdicts))
    return verdicts[: last + 1]


def tiles(result: Delinquencies, page: Page) -> Iterator[Tile]:
    if page.basis.outcome:
        yield _tile(result.delinquency, page.results.of(Rates).months, page)


def _tile(judged: Delinquency, months: list[MonthRow], page: Page) -> Tile:
    t = page.t
    possible = judged.possible
    notes = []
    if judged.change is not None and judged.recent.from_ == judged.from_:
        notes.append(t("tiles.against_baseline", change=judged.change))
    elif judged.change is not None:  # the comparison leaves out the judged months that are in the baseline
        notes.append(
            t("tiles.recent_against_baseline", month=judged.recent.from_, rate=judged.recent_rate, change=judged.change)
        )
    if judged.rate is not None:
        notes.append(t("tiles.bad_loans", bad=judged.bad, good=judged.good))

    value = page.show(judged.rate, "pct")
    if judged.in_doubt:
        value = t("tiles.between", low=possible.low, high=possible.high)
        notes = [] if judged.rate is None else [t("tiles.where_known", rate=judged.rate)]
        notes.append(t("tiles.bad_good_unknown", bad=judged.bad, good=judged.good, unknown=judged.unknown))
    elif judged.unknown > judged.bad / 10:
        notes.append(t("tiles.with_unknown", unknown=judged.unknown, low=possible.low, high=possible.high))
    if page.basis.outcome == "status":
        as_of = page.basis.outcomes_as_of
        notes.append(t("tiles.status_as_of", outcomes_as_of=as_of) if as_of else t("tiles.status_undated"))
    notes.append(bad_rule(page, is_short=True))
    dates = t("tiles.loans_of", months=Months(judged.from_, judged.to)) if judged.from_ else t("tiles.none_mature")
    if 0 < judged.bad + judged.good < page.thresholds.min_outcomes and not judged.in_doubt:
        return page.thin_tile(t("tiles.delinquency"), dates, judged.bad + judged.good)
    return Tile(t("tiles.delinquency"), value, dates, notes, [row.delinquency_rate for row in months if row.mature])


def view(result: Delinquencies, page: Page) -> Iterator[Block]:
    t = page.t
    judged = result.delinquency
    if not page.basis.outcome:
        return
    interval = {"rate": judged.rate, "low": judged.low, "high": judged.high}
    figures = paragraph(
        page.why("none_mature") if judged.rate is None else "",
        ""
        if judged.rate is None
        else t("rates.delinquency", months=page.basis.judged, bad=judged.bad, good=judged.good, **interval),
        by_amount(judged.by_amount, page),
    )
    rule = aside(bad_rule(page), filter_text(page), t("rates.never_repaid"))
    months = page.results.of(Rates).months
    if len(months) > 1 and judged.rate is not None:
        yield Pair([_chart(judged, months, page)], [figures, rule])
    else:
        yield from (figures, rule)


def _chart(judged: Delinquency, months: list[MonthRow], page: Page) -> Chart:
    t = page.t
    key = "rates.delinquency_higher" if judged.status.is_alert and judged.change else "rates.delinquency_chart"
    amounts = [(row.month, row.delinquency_by_amount.value) for row in months]
    layers: Sequence[Layer] = (
        page.baseline_zone(),
        Band([(row.month, row.delinquency_low, row.delinquency_high) for row in months], t("legend.interval")),
        Line(amounts, t("legend.by_amount"), "second", dash="dashed", width=1),
        Line([(row.month, row.delinquency_rate) for row in months], t("legend.by_count")),
        page.amber_level(judged.amber_at),
        *(Zone(row.month, row.month, t("legend.immature"), "held") for row in months if not row.mature),
    )
    title = t(key, rate=judged.rate, baseline_rate=judged.baseline_rate, recent_rate=judged.recent_rate)
    return Chart(title, "month", "pct", layers, shows=[DELINQUENCY_RATE.id])


SECTION = Section(Delinquencies, analyse, view, checks=CHECKS, tiles=tiles)
