"""A row for each cutoff: today's, some steps either way, the team's candidates and the most profitable."""

from dataclasses import dataclass

import numpy as np

from riskreport.config.data import Economics
from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.metrics.rates import Estimate
from riskreport.metrics.tally import FINE_BINS, Floats, quantile_positions
from riskreport.sections.core import Study, Verdict
from riskreport.sections.cutoffs.profit import peak_of, profit_of
from riskreport.sections.cutoffs.slices import Slices

NEAR = 0.02  # of the applicants; practice this close to the configured cutoff confirms it
STEPS = np.array([-0.20, -0.15, -0.10, -0.05, 0.05, 0.10, 0.15, 0.20])  # in the share of applicants inside the cutoff


@dataclass(frozen=True)
class CutoffRow:
    """Where `unobserved`, each estimate is a range with no value. Where `measured`, it rests on the random test."""

    cutoff: float | str
    today: bool
    unobserved: bool
    approval_rate: float | None
    delinquency_rate: Estimate
    extra_good: Estimate
    extra_bad: Estimate
    extra_amount: float | None
    extra_profit: Estimate = Estimate()
    measured: bool = False


@dataclass(frozen=True)
class BestCutoff:
    """Among the observed scores. Those from `tightest` to `loosest` earn less by no more than chance."""

    cutoff: float | str
    extra_profit: Estimate
    tightest: float | str
    loosest: float | str
    beats_today: bool  # by more than chance
    may_be_looser: bool  # the profit had not begun to fall where the observed scores end


@dataclass(frozen=True)
class ModelCutoffs:
    cutoff: float | str | None  # in the period
    cutoffs: list[CutoffRow]
    best_cutoff: BestCutoff | None = None
    profit: Estimate = Estimate()  # of the judged months' loans at today's cutoff


@dataclass(frozen=True)
class Cutoffs:
    models: dict[str, ModelCutoffs]


def analyse(study: Study) -> tuple[Cutoffs, list[Verdict]]:
    return Cutoffs({name: _of_model(study, scores) for name, scores in study.portfolio.scores.items()}), []


def _of_model(study: Study, scores: Scores) -> ModelCutoffs:
    model = scores.model
    if len(scores.loans.risk) < 2:
        return ModelCutoffs(model.cutoff_score(study.period), [])
    cells = scores.judged
    evidence = study.evidence[scores.name]
    in_practice = _where_approvals_end(cells)
    seen_to = _seen_to(scores, in_practice)
    today = model.cutoff_risk(study.period)
    if today is None:
        today = in_practice
    economics = study.settings.economics if cells.has_amounts(cells.bad | cells.good) else None
    peak = None
    if economics and min(scores.loans.bad.size, scores.loans.good.size) >= study.thresholds.min_outcomes:
        peak = peak_of(cells, seen_to, economics, is_complete=evidence.level == "complete")
    own = [*map(model.risk_of, model.candidate_cutoffs), *([peak.best] if peak else [])]
    candidates = np.union1d(_steps(scores, today, can_loosen=bool(cells.declined.any())), own)
    if not cells.declined.any():  # nothing says who else would have come
        candidates = candidates[candidates <= max(today, scores.loans.risk[-1])]
    slices = Slices.of(cells, np.union1d(candidates, [seen_to]), seen_to, evidence)
    now = int(np.searchsorted(slices.edges, today))
    rows = {
        slices.edges[at]: _row(scores, slices, at, now, economics)
        for at in np.searchsorted(slices.edges, candidates).tolist()
    }
    best = None
    if peak:
        extra = rows[peak.best].extra_profit
        best = BestCutoff(
            cutoff=model.score_of(peak.best),
            extra_profit=extra,
            tightest=model.score_of(peak.tightest),
            loosest=model.score_of(peak.loosest),
            beats_today=(extra.low or 0) > 0 and not peak.tightest <= today <= peak.loosest,
            may_be_looser=peak.is_last and evidence.level != "complete",
        )
    profit = profit_of(slices, slice(now + 1), economics) if economics else Estimate()
    return ModelCutoffs(model.cutoff_score(study.period), list(rows.values()), best, profit)


def _row(scores: Scores, slices: Slices, at: int, now: int, economics: Economics | None) -> CutoffRow:
    cells = slices.cells
    inside = slice(at + 1)
    between = slice(min(at, now) + 1, max(at, now) + 1)
    sign = 1 if at >= now else -1
    bad, good = slices.bad, slices.good
    loans = float((bad + good + slices.added)[inside].sum())
    amount = None
    if slices.has_amounts:
        amount = sign * float(sum(slices.good_and_bad_amounts, slices.added_amounts)[between].sum())
    return CutoffRow(
        cutoff=scores.model.score_of(slices.edges[at]),
        today=at == now,
        unobserved=slices.is_guessed(inside),
        approval_rate=float(slices.approvals[inside].sum()) / cells.total() if cells.declined.any() else None,
        delinquency_rate=_times(slices.estimate(inside, bad, slices.added), 1 / loans) if loans else Estimate(),
        extra_good=_times(slices.estimate(between, good + slices.added, -slices.added), sign),
        extra_bad=_times(slices.estimate(between, bad, slices.added), sign),
        extra_amount=amount,
        extra_profit=_times(profit_of(slices, between, economics), sign) if economics else Estimate(),
        measured=slices.is_measured(inside),
    )


def _times(estimate: Estimate, factor: float) -> Estimate:
    value, *ends = (
        None if one is None else one * factor + 0.0 for one in (estimate.value, estimate.low, estimate.high)
    )
    return Estimate(value, *(ends if factor > 0 else ends[::-1]))


def _seen_to(scores: Scores, in_practice: float) -> float:
    """The riskiest score that every judged month approved as a matter of course."""
    cells = scores.judged
    in_force = [risk for month in scores.span.judged if (risk := scores.model.cutoff_risk(month)) is not None]
    stated = min(in_force, default=in_practice)
    between = cells.up_to(np.array([in_practice, max(stated, in_practice)]), cells.mass.total)[1]
    return in_practice if between > NEAR * cells.total() else stated


def _where_approvals_end(cells: Cells) -> float:
    """The riskiest score before the approval rate falls to under half that of the safer applicants."""
    risk = cells["risk"]
    mass = cells.mass.total
    edges = np.unique(risk[::-1][:: max(1, len(risk) // FINE_BINS)]) if len(risk) > 100 * FINE_BINS else np.unique(risk)
    approved, everyone = np.cumsum(cells.up_to(edges, mass * ~cells.declined)), np.cumsum(cells.up_to(edges, mass))
    usual = max(approved[at] / everyone[at] for at in (-1, np.searchsorted(everyone, everyone[-1] / 10)))
    return float(edges[np.argmax(approved - usual / 2 * everyone)])


def _steps(scores: Scores, today: float, can_loosen: bool) -> Floats:
    tally = scores.tally
    everyone = tally.everyone.total
    shares = everyone[: np.searchsorted(tally.risk, today, "right")].sum() / everyone.sum() + STEPS
    risks = tally.risk[quantile_positions(everyone, shares[shares > 0].clip(max=1))]
    steps = np.diff(np.unique(np.r_[risks, today]))
    if len(steps) and len(tally.risk) > 100:  # a cutoff that someone could set
        risks = risks.round(-int(np.floor(np.log10(steps.min() / 2))))
    return np.unique(np.r_[risks if can_loosen else risks[risks < today], today])
