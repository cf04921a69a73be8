"""Page one's opening: what happened, where, since when, and where it is heading."""

from collections.abc import Iterator, Sequence

from riskreport.sections.core import Page
from riskreport.sections.core.results import Finding
from riskreport.sections.delinquency import Delinquencies
from riskreport.sections.forecast import Outlook
from riskreport.sections.rates import Rates

MOST_NAMED = 3


def story_of(alerts: Sequence[Finding], page: Page) -> list[str]:
    """`alerts` are those that are no evidence for another, worst first."""
    return [_what_happened(alerts, page), *_where_it_is_heading(page)]


def _what_happened(alerts: Sequence[Finding], page: Page) -> str:
    t = page.t
    if alerts and "kind" in (step := alerts[0].values):
        key = "seasoned" if alerts[0].check == "seasoned_arrears" else step["kind"]
        return t(f"story.{key}{'_in_segment' * bool(step['column'])}", **step)
    if alerts:
        named = [
            t("story.since", title=one.title, start=one.values["start"]) if "start" in one.values else one.title
            for one in alerts[:MOST_NAMED]
        ]
        return t("story.alerts", titles=t("story.separator").join(named))
    approval = page.results.of(Rates).approval
    if not approval.applications:
        return t("story.no_applications", month=page.results.period)
    if approval.rate is None or approval.applications < page.thresholds.min_outcomes:
        return t("story.booked", month=page.results.period, booked=approval.booked)
    return t("story.approved", month=page.results.period, rate=approval.rate, applications=approval.applications)


def _where_it_is_heading(page: Page) -> Iterator[str]:
    t = page.t
    mature = page.results.of(Delinquencies).delinquency
    forecast = page.results.of(Outlook).forecast
    judged = page.basis.judged
    if mature.rate is None or mature.bad + mature.good < page.thresholds.min_outcomes:
        yield t("story.no_outcomes")
        return
    if mature.in_doubt:
        yield t("story.in_doubt", months=judged, low=mature.possible.low, high=mature.possible.high)
    elif not forecast:
        yield t("story.mature", months=judged, rate=mature.rate)
    if not forecast:
        return
    key = "story.heading_where_known" if mature.in_doubt else "story.heading"
    yield t(key, months=forecast.months, rate=forecast.rate.value, judged=judged, mature=mature.rate)
    economics = page.settings.economics
    if economics and forecast.bad_amount is not None and not mature.in_doubt:
        loss = economics.loss_given_default * forecast.bad_amount
        if forecast.by_amount.value and mature.by_amount.value is not None:
            usual = loss * mature.by_amount.value / forecast.by_amount.value
            yield t("story.cost_more" if loss >= usual else "story.cost_less", loss=loss, gap=abs(loss - usual))
