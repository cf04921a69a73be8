"""What a model's data can say about the applicants who were never observed."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial

import numpy as np

from riskreport.config import Settings
from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.loans.states import OutcomeCode, State
from riskreport.metrics.bureau import Gauge, Records, gauge, gauged_chances
from riskreport.metrics.random_test import Applicants, Labels, Measured, draw_is_plausible, measure
from riskreport.metrics.rates import ratio
from riskreport.metrics.selection import chance_range
from riskreport.metrics.tally import Floats, Integers, Mask, Mass, Tally, fine_starts
from riskreport.metrics.trend import Trend, fit_trends, natural_scale

FACTORS = (1, 2, 3)  # of the what-if ranges
COMPLETE_SHARE = 0.99
MOST_UNSCORED = 0.05
MOST_WITHOUT_CHANCE = 0.10
MIN_SAMPLE = 50
MIN_SAMPLE_CLASS = 5


class Side(IntEnum):
    NO_CUTOFF = 0
    INSIDE = 1
    BEYOND = 2


@dataclass(frozen=True)
class Sampled:
    """The test's months, at each fine score."""

    applicants: Floats  # would-be declines who had a chance
    bad: Floats  # estimated
    variances: tuple[Floats, Floats]  # of that: as modelled, and as found
    declines: Floats
    declines_with_chance: Floats


@dataclass(frozen=True)
class RandomTest:
    months: list[int]
    loans: float
    bad: float
    good: float
    covered_share: float  # of those months' applicants
    declines_without_chance: float
    problem: str | None  # why it measures nothing
    measured: Measured | None = None
    beyond: tuple[float, float] = (0, 0)  # estimated bad and good applicants beyond the cutoff
    inside: tuple[float, float] = (0, 0)
    by_score: Sampled | None = None

    @property
    def speaks_for_all(self) -> bool:
        """A test near the cutoff alone says little of the declines that had no chance."""
        return self.measured is not None and self.declines_without_chance <= MOST_WITHOUT_CHANCE


@dataclass(frozen=True)
class BureauEvidence:
    gauges: list[Gauge]  # one for each trend
    with_record: Floats  # the share of the unobserved, at each fine score

    @property
    def problem(self) -> str | None:
        return next((one.problem for one in self.gauges if one.problem), None)

    def ranges(self, trends: list[Trend], reach: float = 1) -> list[tuple[Floats, Floats]]:
        shifts = [one.shift for one in self.gauges if one.shift is not None]
        return [
            gauged_chances(trend.log_odds + shift, self.with_record, reach)
            for trend, shift in zip(trends, shifts, strict=True)
        ]


@dataclass(frozen=True)
class Evidence:
    level: str  # complete, measured, bureau, what_if or unknown
    unobserved_share: float | None
    reason: str | None = None  # why there is no estimate or range
    tally: Tally | None = None  # with every outcome that may be used
    fine: Tally | None = None  # the same in fine bins, to which the trends refer
    booked: Tally | None = None  # in those bins, with booked loans alone observed
    trends: list[Trend] = field(default_factory=list)
    test: RandomTest | None = None
    bureau: BureauEvidence | None = None

    def chance_range(self) -> tuple[Floats, Floats]:
        """The widest what-if for the unobserved, at each fine score."""
        if self.bureau and not self.bureau.problem:
            ranges = self.bureau.ranges(self.trends)
        elif self.test and self.test.measured:
            ranges = [chance_range(self.test.measured.labels.log_odds, FACTORS[-1])]
        else:
            ranges = [chance_range(trend.log_odds, FACTORS[-1]) for trend in self.trends]
        return np.min([low for low, _ in ranges], axis=0), np.max([high for _, high in ranges], axis=0)


def weigh_evidence(scores: Scores, settings: Settings) -> Evidence:
    if not settings.outcome or not scores.span.judged:
        problem = _why_unknown(scores.cells, scores.unscored)
        return Evidence(
            "unknown" if problem else "what_if", None, problem or ("none_mature" if settings.outcome else "no_outcome")
        )
    cells = scores.judged
    unscored = scores.unscored.during(scores.span.judged)
    unobserved = sum(part.total(part.went(OutcomeCode.UNKNOWN)) for part in (cells, unscored))
    share = ratio(unobserved, cells.total() + unscored.total())
    tally = scores.tally_of(scores.span.judged, all_outcomes=True)
    if is_complete(settings, share) and len(cells):
        return Evidence("complete", share, None, tally)
    problem = _why_unknown(cells, unscored)
    if not cells.declined.any():
        return Evidence("unknown", None if problem == "no_declines" else share, problem)

    starts = fine_starts(tally, scores.model.stated_risks)
    fine = tally.merged(starts)
    booked = fine if tally is scores.tally else scores.tally.merged(starts)
    trends: list[Trend] = []
    reason: str | None
    if min(booked.bad.size, booked.good.size) < settings.thresholds.min_outcomes:
        reason = "too_few"
    elif np.count_nonzero(fine.observed.total) < 3:
        reason = "too_few_scores"
    else:
        trends = fit_trends(fine, _scale(cells, tally, fine, has_grades=bool(scores.model.order)))
        reason = None if trends else "wrong_slope"
    test = _random_test(scores, unscored, fine, trends) if scores.test_months else None
    if problem and not (test and test.measured):
        return Evidence("unknown", share, problem, tally, fine, test=test)
    bureau = _bureau(cells, fine, trends) if trends and "bureau" in cells.columns else None
    return Evidence(
        level="measured" if test and test.measured else "bureau" if bureau and not bureau.problem else "what_if",
        unobserved_share=share,
        reason=reason,
        tally=tally,
        fine=fine,
        booked=booked,
        trends=trends,
        test=test,
        bureau=bureau,
    )


def is_complete(settings: Settings, unobserved_share: float | None) -> bool:
    known_for_all = bool(settings.outcome and settings.outcome.known_for_all)
    return known_for_all and unobserved_share is not None and unobserved_share <= 1 - COMPLETE_SHARE + 1e-12


def _why_unknown(scored: Cells, unscored: Cells) -> str | None:
    with_score, without = scored.total(scored.declined), unscored.total(unscored.declined)
    if not with_score + without:
        return "no_declines"
    return "unscored_declines" if without > MOST_UNSCORED * (with_score + without) else None


def _scale(cells: Cells, tally: Tally, fine: Tally, has_grades: bool) -> np.ndarray:
    risk = cells["risk"]
    mass = cells.mass.total
    pd = None
    if "pd" in cells.columns:
        with np.errstate(invalid="ignore"):
            pd = cells.up_to(fine.risk, cells["pd"]) / cells.up_to(fine.risk, mass * cells["has_pd"])
    is_probability = not has_grades and (0 < risk[0] <= risk[-1] < 1 or -1 < risk[0] <= risk[-1] < 0)
    starts = np.r_[0, np.searchsorted(tally.risk, fine.risk[:-1], "right")]
    mean_risk = np.add.reduceat(tally.risk * tally.everyone.total, starts) / fine.everyone.total
    return natural_scale(mean_risk, pd, is_probability)


def _bureau(cells: Cells, fine: Tally, trends: list[Trend]) -> BureauEvidence:
    def records(among: Mask) -> Records:
        sides = (among & (cells["bureau"] == code) for code in (OutcomeCode.BAD, OutcomeCode.GOOD))
        return Records(*(cells.mass.where(side).map(partial(cells.up_to, fine.risk)) for side in sides))

    is_observed = cells.bad | cells.good
    booked, unbooked = records(is_observed), records(~is_observed)
    with_record = (unbooked.bad + unbooked.good).total / np.maximum(fine.unobserved.total, 1e-300)
    return BureauEvidence([gauge(trend, fine.observed, booked, unbooked) for trend in trends], with_record)


def _random_test(scores: Scores, unscored: Cells, fine: Tally, trends: list[Trend]) -> RandomTest:
    cells = scores.judged.only("risk", "chance")
    months = scores.test_months
    cells, unscored = cells.during(months), unscored.during(months)
    had_chance = cells["chance"] > 0
    sampled = had_chance & (cells["chance"] < 1)
    bad = cells.mass[sampled & cells.bad].size
    good = cells.mass[sampled & cells.good].size
    declines = cells.total(cells.declined) + unscored.total(unscored.declined)
    covered = cells.total(had_chance) / (cells.total() + unscored.total())
    without_chance = 1 - (ratio(cells.total(cells.declined & had_chance), declines) or 0)

    applicants, side = _applicants(cells.take(had_chance), scores, fine)
    problem = None
    if bad + good < MIN_SAMPLE or min(bad, good) < MIN_SAMPLE_CLASS:
        problem = "small_sample"
    elif not draw_is_plausible(applicants):
        problem = "implausible_chances"
    elif not trends:
        problem = "no_trend"
    test = RandomTest(
        months,
        loans=bad + good,
        bad=bad,
        good=good,
        covered_share=covered,
        declines_without_chance=without_chance,
        problem=problem,
    )
    if problem:
        return test
    measured = measure(applicants, trends[0])

    def bad_and_good(chosen: Side) -> tuple[float, float]:
        mass = applicants.mass.total * (side == chosen)
        bad = float(np.clip(mass @ measured.labels.values, 0, mass.sum()))
        return bad, float(mass.sum()) - bad

    by_score = _sampled(cells, fine, applicants.level, measured.labels)
    return replace(
        test, measured=measured, beyond=bad_and_good(Side.BEYOND), inside=bad_and_good(Side.INSIDE), by_score=by_score
    )


def _sampled(cells: Cells, fine: Tally, level: Integers, labels: Labels) -> Sampled:
    def by_score(values: Floats) -> Floats:
        return np.bincount(level, values * labels.is_tested, len(fine.risk)).astype(np.float64)

    mass = labels.mass
    modelled = labels.expected * (1 - labels.expected) / labels.chance_seen
    declines = cells.mass.total * cells.declined
    return Sampled(
        applicants=by_score(mass.total),
        bad=by_score(mass.total * labels.values),
        variances=(by_score(mass.squares * modelled), by_score(mass.squares * (labels.values - labels.expected) ** 2)),
        declines=cells.up_to(fine.risk, declines),
        declines_with_chance=cells.up_to(fine.risk, declines * (cells["chance"] > 0)),
    )


def _applicants(cells: Cells, scores: Scores, fine: Tally) -> tuple[Applicants, np.ndarray]:
    """The cells regrouped by fine bin, and each group's `Side`."""
    inside, beyond = scores.sides(cells)
    chances = np.unique(cells["chance"])
    level = np.repeat(np.arange(len(fine.risk)), np.diff(np.r_[0, np.searchsorted(cells["risk"], fine.risk, "right")]))
    side = inside * np.int8(Side.INSIDE) + beyond * np.int8(Side.BEYOND)
    # An offer that was not taken up is as unseen as a loan whose outcome is unknown.
    state = np.where(cells.declined | cells.bad | cells.good, cells["state"], np.int8(State.UNKNOWN))
    shape = (len(chances), len(fine.risk), len(Side), len(State))
    key = np.ravel_multi_index((np.searchsorted(chances, cells["chance"]), level, side, state), shape)
    if np.prod(shape) <= len(key):
        keys = np.flatnonzero(np.bincount(key))
        mass: Mass = cells.mass.by(key, int(np.prod(shape)))[keys]
    else:
        keys, group = np.unique(key, return_inverse=True)
        mass = cells.mass.by(group, len(keys))
    chance, level, sides, states = np.unravel_index(keys, shape)
    applicants = Applicants(
        level,
        mass,
        chance=chances[chance],
        approved=states != State.DECLINED,
        bad=states == State.BAD,
        good=states == State.GOOD,
    )
    return applicants, sides
