"""A bureau's outcome, as a gauge of how far the applicants who got no loan leave the trend. It is never our own."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from riskreport.metrics.tally import Floats, Mass, quantile_starts
from riskreport.metrics.trend import Trend, firth

LINKS = (0.5, 2)
MOST_LINK_ERROR = 0.25  # of the link
MOST_BANDS = 8
BADS_A_BAND = 100
WITH_RECORD, WITHOUT_RECORD = 1.5, 3  # how many times the odds may still differ from the gauged ones


@dataclass(frozen=True)
class Records:
    """At each score, those who went bad elsewhere and those who did not."""

    bad: Mass
    good: Mass


@dataclass(frozen=True)
class Gauge:
    link: float | None  # how many times as steeply our own outcome follows the score as the bureau's does
    problem: str | None
    shift: Floats | None = None  # from the trend's log-odds, at each score


def gauge(trend: Trend, loans: Mass, booked: Records, unbooked: Records) -> Gauge:
    """`loans` are those that the trend was fitted on."""
    if min(booked.bad.size, booked.good.size, unbooked.bad.size, unbooked.good.size) < BADS_A_BAND:
        return Gauge(None, "too_few")
    theirs = Trend(trend.design, *firth(trend.design, booked.bad, booked.good))
    if theirs.coefficients[1] <= 0:
        return Gauge(None, "unlike")
    link = float(trend.coefficients[1] / theirs.coefficients[1])
    error = math.hypot(_slope_error(trend, loans), _slope_error(theirs, booked.bad + booked.good))
    if not LINKS[0] <= link <= LINKS[1]:
        return Gauge(link, "unlike")
    if error > MOST_LINK_ERROR:
        return Gauge(link, "unsure")
    starts = quantile_starts(unbooked.bad.rows, min(MOST_BANDS, int(unbooked.bad.size // BADS_A_BAND)))
    shift = np.zeros(len(trend.design))
    for start, end in zip(starts, [*starts[1:], len(shift)], strict=True):
        band = slice(start, end)
        ones = np.ones((end - start, 1))
        shift[band] = link * firth(ones, unbooked.bad[band], unbooked.good[band], theirs.log_odds[band])[0][0]
    return Gauge(link, None, shift)


def _slope_error(fit: Trend, cases: Mass) -> float:
    """As a share of the slope."""
    weight = cases.total * cases.effective_size / float(cases) * fit.chance * (1 - fit.chance)
    covariance = np.linalg.pinv(fit.design.T @ (fit.design * weight[:, None]))
    return math.sqrt(covariance[1, 1]) / float(fit.coefficients[1])


def gauged_chances(log_odds: Floats, with_record: Floats, reach: float = 1) -> tuple[Floats, Floats]:
    """The lowest and highest chance at each score, of which a share has a record. A `reach` of 0 gives the centre."""

    def end(side: float) -> Floats:
        known, unknown = (expit(log_odds + side * math.log(factor)) for factor in (WITH_RECORD, WITHOUT_RECORD))
        mixed: Floats = with_record * known + (1 - with_record) * unknown
        return mixed

    return end(-reach), end(reach)
