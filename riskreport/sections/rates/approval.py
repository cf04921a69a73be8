"""The approval rate of the period, against the baseline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from riskreport.blocks import Tile
from riskreport.counts.scores import Scores
from riskreport.metrics.rates import Estimate, Rate, ratio
from riskreport.months import Months, month_name
from riskreport.sections.core import Change, Check, Page, Status, Study, Topic, Verdict
from riskreport.sections.core.months import MonthRow, month_row
from riskreport.sections.core.pooling import approval_test, judge_pooled, pools
from riskreport.sections.rates.bridge import Bridge, bridge_to, decline_reasons

WORTH_TELLING = 0.005
APPROVAL_RATE = Check("approval_rate", Topic.APPROVAL, ("approval_change",))
APPROVAL_LIMIT = Check("approval_limit", Topic.APPROVAL, ("min_approval_rate",))
CHECKS = APPROVAL_RATE, APPROVAL_LIMIT


@dataclass(frozen=True)
class Approval:
    applications: float
    approved: float
    declined: float
    booked: float
    rate: float | None
    low: float | None
    high: float | None
    take_up_rate: float | None
    by_amount: Estimate
    booked_amount: float | None
    booked_amount_change: float | None  # against the month before, as a fraction
    baseline_rate: float | None
    change: float | None
    amber_at: float | None  # on the side that the rate has moved to, and after any change of cutoff
    status: Status
    bridge: Bridge | None = None


def analyse(study: Study) -> tuple[Approval, list[Verdict]]:
    totals = study.portfolio.totals
    cells = totals.during([study.period])
    now = month_row(study, study.period, cells)
    before = month_row(study, study.period - 1, totals.during([study.period - 1]))
    growth = None if now.booked_amount is None else ratio(now.booked_amount, before.booked_amount or 0)
    baseline = totals.during(study.portfolio.span.baseline).approval_rate if study.sees_declines else None
    move = _Move.of(study, [study.period]) if study.sees_declines else None
    change = move.change if move else None
    verdict = _verdict(study)
    approval = Approval(
        applications=now.applications,
        approved=now.approved,
        declined=cells.total(cells.declined),
        booked=now.booked,
        rate=now.approval_rate,
        low=now.approval_low,
        high=now.approval_high,
        take_up_rate=ratio(now.booked, now.approved) if study.settings.applications.decision else None,
        by_amount=now.approval_by_amount,
        booked_amount=now.booked_amount,
        booked_amount_change=None if growth is None else growth - 1,
        baseline_rate=baseline.value if baseline else None,
        change=change.difference if change else None,
        amber_at=_amber_at(move.unplanned if move else None, study.thresholds.approval_change.amber),
        status=verdict.status,
        bridge=move.bridge if move else None,
    )
    return approval, [
        verdict,
        *APPROVAL_LIMIT.against_limit(approval.rate, study.thresholds.min_approval_rate, is_floor=True),
    ]


def _amber_at(change: Change | None, level: float | None) -> float | None:
    if not (change and level):
        return None
    return min(max(change.before.value + math.copysign(level, change.difference), 0), 1)


@dataclass(frozen=True)
class _Move:
    """Some months' approval rate against the baseline's."""

    change: Change
    bridge: Bridge | None
    planned: float  # the cutoff's part, among all applicants

    @classmethod
    def of(cls, study: Study, months: Sequence[int]) -> "_Move | None":
        sides = study.portfolio.span.baseline, months
        change = Change.of(*(study.portfolio.totals.during(side).approval_rate for side in sides))
        if not change:
            return None
        bridge, scored_share = bridge_to(study, months, change.difference) or (None, 0)
        return cls(change, bridge, bridge.cutoff * scored_share if bridge else 0)

    @property
    def unplanned(self) -> Change:
        before = self.change.before
        return Change(Rate(min(max(before.value + self.planned, 0), 1), before.size), self.change.after)


def _verdict(study: Study) -> Verdict:
    def test(months: Sequence[int], looks: int) -> tuple[Status, float, float]:
        move = _Move.of(study, months)
        return approval_test(study, move.unplanned if move else None, looks=looks)

    baseline = study.portfolio.span.baseline
    if not study.sees_declines:
        return APPROVAL_RATE.unassessed("no_declines")
    if reason := study.why_no_baseline(baseline):
        return APPROVAL_RATE.unassessed(reason)
    status, months = judge_pooled(_under_one_cutoff(study, pools(study, baseline)), test)
    move = _Move.of(study, months)
    if not move or status is Status.UNASSESSED:
        return APPROVAL_RATE.unassessed("too_few")
    is_planned = abs(move.planned) >= WORTH_TELLING
    wording = "rose" if move.change.difference > 0 else "fell"
    if not status.is_alert and not is_planned:
        wording = "steady"
    verdict = APPROVAL_RATE.verdict(
        status, wording, months=Months.of(months), baseline=Months.of(baseline), **move.change.values
    )
    if is_planned:
        rest = move.unplanned.difference
        verdict = verdict.adding("beyond_plan" if status.is_alert else "planned", cutoff=move.planned, rest=rest)
    if not status.is_alert:
        return verdict
    direction = math.copysign(1, move.unplanned.difference)
    rates = {month: direction * rate.value for month, cells in study.by_month.items() if (rate := cells.approval_rate)}
    return _explained(study, verdict if is_planned else verdict.starting(rates), move, months)


def _under_one_cutoff(study: Study, candidates: list[list[int]]) -> list[list[int]]:
    def cutoffs(month: int) -> tuple[float | None, ...]:
        return tuple(live.model.cutoff_risk(month) for live in study.portfolio.live)

    return [months for months in candidates if len(set(map(cutoffs, months))) == 1]


def _explained(study: Study, verdict: Verdict, move: _Move, months: Sequence[int]) -> Verdict:
    """With the largest part of the bridge, and the reason for a decline that moved most."""
    direction = math.copysign(1, move.unplanned.difference)
    if move.bridge:
        parts = {name: part for name, part in vars(move.bridge).items() if name != "cutoff"}
        largest = max(parts, key=lambda name: direction * parts[name])
        verdict = verdict.adding("largest_part", part=largest, part_change=parts[largest])
    elif new := [live for live in study.portfolio.live if not live.model.covers(study.portfolio.span.baseline[0])]:
        verdict = verdict.adding("new_model", model=new[0].name, first=month_name(new[0].model.months[0]))
    for live in study.portfolio.live:
        if _is_losing_scores(study, live, months, move.unplanned.difference):
            echoes = f"blanks:{study.score_name(live)}", f"score_psi:{live.name}"
            verdict = replace(verdict, explains=(*verdict.explains, *echoes))
    named = [one for one in decline_reasons(study, months) if one.reason]
    most = max(named, key=lambda one: -direction * (one.growth or 0), default=None)
    if most and -direction * (most.growth or 0) >= WORTH_TELLING:
        return verdict.adding("reason", reason=most.reason, share=most.share, baseline_share=most.baseline_share)
    return verdict


def _is_losing_scores(study: Study, live: Scores, months: Sequence[int], change: float) -> bool:
    """Declines that it did not score have grown by half of the fall in approvals or more."""
    shares = []
    for side in (study.portfolio.span.baseline, months):
        unscored = live.unscored.during(side)
        shares.append(unscored.total(unscored.declined) / study.portfolio.totals.during(side).total())
    return shares[1] - shares[0] >= -change / 2 > 0


def tiles(approval: Approval, months: list[MonthRow], page: Page) -> Iterator[Tile]:
    t = page.t
    dates = page.show(page.results.period, "month")
    if "applications" in page.results.incomplete:
        dates = t("tiles.incomplete", month=page.results.period)
    notes = [] if approval.change is None else [t("tiles.against_baseline", change=approval.change)]
    if approval.bridge and abs(approval.bridge.cutoff) >= WORTH_TELLING:
        notes.append(t("tiles.from_cutoff", change=approval.bridge.cutoff))
    if approval.rate is None:
        notes.append(t("tiles.no_declines" if approval.applications else "tiles.no_applications"))
    else:
        notes.append(t("tiles.of_applications", approved=approval.approved, applications=approval.applications))
    if approval.rate is not None and approval.applications < page.thresholds.min_outcomes:
        yield page.thin_tile(t("tiles.approval"), dates, approval.applications)
    else:
        trend = [row.approval_rate for row in months]
        yield Tile(t("tiles.approval"), page.show(approval.rate, "pct"), dates, notes, trend)

    if approval.booked_amount is None:
        yield Tile(t("tiles.booked"), page.show(approval.booked, "int"), dates, trend=[row.booked for row in months])
        return
    notes = [t("tiles.in_loans", booked=approval.booked)]
    if approval.booked_amount_change is not None:
        notes.insert(0, t("tiles.amount_change", booked_amount_change=approval.booked_amount_change))
    amount = page.show(approval.booked_amount, "money")
    yield Tile(t("tiles.booked_amount"), amount, dates, notes, [row.booked_amount for row in months])
