"""The counts and settings that every section starts from, with what several of them share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from scipy.special import ndtri

from riskreport.config import Settings
from riskreport.config.thresholds import Levels, Thresholds
from riskreport.counts.cells import Cells
from riskreport.counts.days import RecentDays
from riskreport.counts.exposures import Exposures, SeasonedExposures
from riskreport.counts.histories import Histories
from riskreport.counts.planner import Request
from riskreport.counts.portfolio import Portfolio
from riskreport.counts.scores import Scores
from riskreport.counts.segments import Overlaps, Segments
from riskreport.metrics.hazards import Kind
from riskreport.metrics.rates import Rate, difference_p, two_sided_p
from riskreport.months import UNDATED, month_name
from riskreport.sections.core.causes import Found, Search, Searcher, reliable_months
from riskreport.sections.core.checks import Check, Status, Verdict, alert
from riskreport.sections.core.completeness import Shortfall, earlier_short_months, shortfalls
from riskreport.sections.core.evidence import Evidence, weigh_evidence
from riskreport.sections.core.unknowns import Unknowns, among_mature, among_young

T = TypeVar("T")

LARGE_BOOK = 300  # loans; with no bad one among them, the rate is under 1% at 95% confidence
ORDINARY_SWING = 0.4  # of the amber level; seasons and the economy alone move a rate about this far


def _speaks_for_itself(value: str | None) -> bool:
    """As broker does, and B, 36 and true do not."""
    return bool(
        value
        and len("".join(filter(str.isalpha, value)).encode()) > 2
        and value.lower() not in ("true", "false", "yes")
    )


def _p_beyond(p: float, size: float, swing: float) -> float:
    """The p-value of a change of this `size`, once a `swing` is added to its standard error."""
    z = -float(ndtri(max(p, 1e-300) / 2))
    return two_sided_p(z / math.hypot(1, z * swing / size)) if size else p


@dataclass(frozen=True)
class Change:
    """A rate against its baseline."""

    before: Rate
    after: Rate

    @classmethod
    def of(cls, before: Rate | None, after: Rate | None) -> "Change | None":
        return cls(before, after) if before and after else None

    @property
    def difference(self) -> float:
        return self.after.value - self.before.value

    @property
    def times(self) -> float:
        if self.before.value:
            return self.after.value / self.before.value
        return math.inf if self.after.value else 1.0

    @property
    def p(self) -> float:
        return difference_p(self.before, self.after)

    def p_beyond(self, swing: float) -> float:
        """Allowing for an ordinary swing, in the log of the rate, that is nobody's fault."""
        return _p_beyond(self.p, math.log(self.times), swing) if self.times else self.p

    @property
    def values(self) -> dict[str, Any]:
        return {"before": self.before.value, "after": self.after.value, "change": self.difference}


@dataclass(frozen=True)
class Study:
    REQUESTS: ClassVar[Sequence[Request[Any]]] = (
        RecentDays(),
        Histories(),
        Segments(),
        Overlaps(),
        Exposures(),
        SeasonedExposures(),
    )

    settings: Settings
    portfolio: Portfolio

    def counts(self, request: Request[T]) -> T:
        """The answer to one of the section's requests."""
        return self.portfolio.counts[request]

    @property
    def thresholds(self) -> Thresholds:
        return self.settings.thresholds

    @property
    def period(self) -> int:
        return self.portfolio.calendar.period

    @property
    def sees_declines(self) -> bool:
        decision = self.settings.applications.decision
        return bool(decision and decision.declined)

    @property
    def is_status_only(self) -> bool:
        return bool(self.settings.outcome and self.settings.outcome.is_status)

    @cached_property
    def by_month(self) -> dict[int, Cells]:
        return dict(self.portfolio.totals.split("month"))

    @cached_property
    def judged(self) -> Cells:
        return self.portfolio.totals.during(self.portfolio.span.judged)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        return {name: weigh_evidence(scores, self.settings) for name, scores in self.portfolio.scores.items()}

    @cached_property
    def search(self) -> Search:
        """For where loans got worse, and since when."""
        outcome = self.settings.outcome
        if not outcome or self.is_status_only:
            return Search()
        book = self.portfolio.book
        tape = self.portfolio.calendar.tape_months
        short = [*(earlier_short_months(book, tape) if book else []), *([self.period] if self.has_short_tape else [])]
        levels = self.thresholds.early_warning_ratio if book else self.thresholds.delinquency_ratio
        searcher = Searcher(self.portfolio, levels, self.thresholds, reliable_months(tape, short))
        return searcher.search(outcome.window_months or 0)

    @cached_property
    def shortfalls(self) -> list[Shortfall]:
        return shortfalls(self.settings, self.portfolio)

    @property
    def has_short_tape(self) -> bool:
        """The period is on the tape, but only in part."""
        return self.period in self.portfolio.calendar.tape_months and any(one.role == "tape" for one in self.shortfalls)

    @cached_property
    def judged_unknowns(self) -> Unknowns:
        return among_mature(self.portfolio, self.portfolio.span.judged)

    @cached_property
    def baseline_unknowns(self) -> Unknowns:
        return among_mature(self.portfolio, self.portfolio.span.mature_baseline)

    @cached_property
    def young_unknowns(self) -> Unknowns | None:
        outcome = self.settings.outcome
        return among_young(self.portfolio, outcome.window_months or 0) if outcome else None

    @property
    def early_doubt(self) -> str | None:
        """Why no check of the young loans or of today's book may be green."""
        young = self.young_unknowns
        return "lost_loans" if young and young.are_material(self.thresholds) and not self.has_short_tape else None

    @property
    def search_doubt(self) -> str | None:
        """Why a search that found nothing may not be green."""
        is_stale = any(one.role == "tape" for one in self.shortfalls)
        return self.outcome_doubt or self.early_doubt or ("short_tape" if is_stale else None)

    @cached_property
    def outcome_doubt(self) -> str | None:
        """Why no outcome check may be green."""
        return self.unknown_doubt or ("short_tape" if self.has_short_tape else None)

    @cached_property
    def unknown_doubt(self) -> str | None:
        """What is amiss with the outcomes of the mature months."""
        judged = self.judged_unknowns
        if judged.are_material(self.thresholds) or judged.could_double_the_rate(self.thresholds):
            return "unknown_outcomes"
        if self.baseline_unknowns.are_material(self.thresholds):
            return "unknown_baseline"
        if not self.judged.bad.any() and self.judged.mass[self.judged.good].size >= LARGE_BOOK:
            return "no_bad_loans"
        return None

    def why_no_outcomes(self, judged: Sequence[int]) -> str | None:
        if not self.settings.outcome:
            return "no_outcome"
        return None if judged else "none_mature"

    def why_no_baseline(self, baseline: Sequence[int]) -> str | None:
        if self.period == UNDATED:
            return "undated"
        return None if baseline else "no_baseline"

    def why_not_comparable(self, scores: Scores | None = None) -> str | None:
        """Why the judged months' outcomes cannot be set against the baseline's."""
        span = (scores or self.portfolio).span
        return (
            self.why_no_outcomes(span.judged)
            or self.why_no_baseline(span.mature_baseline if span.recent else ())
            or ("status_only" if self.is_status_only else None)
        )

    def on_outcomes(self, verdict: Verdict) -> Verdict:
        return verdict.not_green_under(self.outcome_doubt)

    def alert(self, size: float, levels: Levels, p: float, checks: int = 1) -> Status:
        """`checks` is how many tests of the same kind are made, among which one may stand out by chance."""
        return alert(size, levels, p * checks, self.thresholds.significance)

    def approval_status(self, change: Change | None, checks: int = 1) -> Status:
        if not change or min(change.before.size, change.after.size) < self.thresholds.min_outcomes:
            return Status.UNASSESSED
        levels = self.thresholds.approval_change
        swing = ORDINARY_SWING * (levels.amber or levels.red or 0)
        return self.alert(abs(change.difference), levels, _p_beyond(change.p, change.difference, swing), checks)

    def rise_status(self, change: Change | None, levels: Levels, checks: int = 1) -> Status:
        """Of a bad rate. A few bad loans can show a rise, but not the lack of one."""
        if not change or min(change.before.size, change.after.size) < self.thresholds.min_outcomes:
            return Status.UNASSESSED
        status = self.alert(change.times, levels, change.p, checks)
        bad_loans = sum(rate.value * rate.size for rate in (change.before, change.after))
        return Status.UNASSESSED if status is Status.GREEN and bad_loans < self.thresholds.min_outcomes else status

    def portfolio_rise_status(self, change: Change | None, checks: int = 1) -> Status:
        """The whole portfolio's bad rate also swings with the economy."""
        levels = self.thresholds.delinquency_ratio
        status = self.rise_status(change, levels, checks)
        if not change or not status.is_alert:
            return status
        swing = ORDINARY_SWING * math.log(levels.amber or levels.red or 1)
        return self.alert(change.times, levels, change.p_beyond(swing), checks)

    def of_cause(self, check: Check, cause: Found, subject: str = "") -> Verdict:
        """An alert that says where and since when, with any event that the team logged near its start."""
        step = cause.step
        outcome = self.settings.outcome
        label = self.settings.words.label
        column = cause.column or ""
        verdict = check.verdict(
            cause.status,
            step.kind.value,
            subject=subject,
            column=cause.column,
            value=cause.value,
            kind=step.kind.value,
            share=cause.share,
            prefix="" if _speaks_for_itself(label(cause.value or "", column)) else f"{label(column)} = ",
            since=month_name(step.since),
            ratio=step.ratio,
            goes="late" if self.portfolio.book and outcome and outcome.bad_at_least else "bad",
            at="score" if self.search.has_scores else "any",
        )
        if cause.again:
            verdict = verdict.adding("again", again=month_name(cause.again))
        if step.kind is Kind.WHOLE_BOOK and step.since - 1 not in self.search.months:
            verdict = verdict.adding("after_gap")
        near = [month for month in self.settings.events if -2 <= month - step.since <= 1]
        if not near:
            return verdict
        month = min(near, key=lambda one: abs(one - step.since))
        return verdict.adding("event", event=self.settings.events[month], event_month=month_name(month))

    def of_model(self, scores: Scores, status: Status) -> Status:
        """Only a model in use can turn the report red."""
        return status if scores.is_live else status.at_most_amber()

    def score_name(self, scores: Scores) -> str:
        """Its column; with its own name too, if another live model reads the same."""
        sharing = [one for one in self.portfolio.live if one.model.score == scores.model.score]
        return f"{scores.model.score} ({scores.name})" if len(sharing) > 1 else scores.model.score

    def if_several(self, scores: Scores) -> str:
        """The subject of a check that is made once for each scorecard: none, where there is only one."""
        return scores.name if len(self.portfolio.live) > 1 else ""
