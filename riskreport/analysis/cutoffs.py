"""What other cutoffs would have done to the judged months' applicants, against today's."""

from dataclasses import dataclass

import numpy as np

from riskreport.analysis.evidence import Evidence
from riskreport.analysis.findings import Figure, Results
from riskreport.analysis.selection_bias import FACTORS
from riskreport.analysis.study import Study
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.selection import chance_range
from riskreport.metrics.tally import FINE_BINS, Floats, Mask, quantile_positions
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.scores import Scores
from riskreport.portfolio.states import Happened

NEAR = 0.02  # of the applicants; practice this close to the configured cutoff confirms it
STEPS = np.array([-0.20, -0.15, -0.10, -0.05, 0.05, 0.10, 0.15, 0.20])  # in the share of applicants inside the cutoff


@dataclass(frozen=True)
class CutoffRow:
    """Where `unobserved`, each estimate is a range with no value."""

    cutoff: float | str
    today: bool
    unobserved: bool
    approval_rate: float | None
    delinquency_rate: Estimate
    extra_good: Estimate
    extra_bad: Estimate
    extra_amount: float | None


def analyse(study: Study) -> Results:
    for name, scores in study.portfolio.scores.items():
        yield Figure("cutoff", scores.model.cutoff_score(study.period), name)
        yield Figure("cutoffs", _table(study, scores) if len(scores.loans.risk) > 1 else [], name)


def _table(study: Study, scores: Scores) -> list[CutoffRow]:
    cells, model, evidence = scores.judged, scores.model, study.evidence[scores.name]
    # Up to `seen_to`, every judged month approved as a matter of course.
    in_force = [risk for month in scores.span.judged if (risk := model.cutoff_risk(month)) is not None]
    in_practice = _where_approvals_end(cells)
    seen_to = min(in_force, default=in_practice)
    if cells.up_to(np.array([in_practice, max(seen_to, in_practice)]), cells.mass.total)[1] > NEAR * cells.total():
        seen_to = in_practice
    today = model.cutoff_risk(study.period)
    if today is None:
        today = in_practice
    candidates = _candidates(scores, today, can_loosen=bool(cells.declined.any()))
    edges = np.unique(np.r_[candidates, seen_to])

    def per_slice(chosen: Mask) -> Floats:
        return cells.up_to(edges, cells.mass.total * chosen)

    approved, declined, bad, good = map(per_slice, (~cells.declined, cells.declined, cells.bad, cells.good))
    seen = edges <= seen_to
    # Beyond it, applicants would be approved, and take up their loans, as often as those inside.
    pass_rate = ratio(approved @ seen, (approved + declined) @ seen) or 0
    added = np.where(seen, 0, np.maximum(pass_rate * (approved + declined) - approved, 0))
    added_loans = added * (ratio((bad + good) @ seen, approved @ seen) or 0)
    is_range = (added > 0) & (evidence.level != "complete")
    bads = [np.cumsum(bad + added_loans * chance) for chance in _chances(evidence, cells, edges)]
    loans, applicants = np.cumsum(bad + good + added_loans), cells.total()
    amount = _amounts(cells, edges, added_loans, declined)

    now, rows = int(np.searchsorted(edges, today)), []
    for at in np.searchsorted(edges, candidates).tolist():
        unobserved = bool(is_range[: at + 1].any())
        extra_is_range = bool(is_range[min(at, now) + 1 : max(at, now) + 1].any())
        extra_bad = [float(side[at] - side[now]) for side in bads]
        rows.append(
            CutoffRow(
                model.score_of(edges[at]),
                at == now,
                unobserved,
                float((approved + added)[: at + 1].sum() / applicants) if cells.declined.any() else None,
                _estimate([side[at] / loans[at] for side in bads], unobserved) if loans[at] else Estimate(),
                _estimate([loans[at] - loans[now] - extra for extra in extra_bad], extra_is_range),
                _estimate(extra_bad, extra_is_range),
                None if amount is None else float(amount[at] - amount[now]),
            )
        )
    return rows


def _where_approvals_end(cells: Cells) -> float:
    """The riskiest score before the approval rate falls to under half that of the safer applicants."""
    risk, mass = cells["risk"], cells.mass.total
    edges = np.unique(risk[::-1][:: max(1, len(risk) // FINE_BINS)]) if len(risk) > 100 * FINE_BINS else np.unique(risk)
    approved, everyone = np.cumsum(cells.up_to(edges, mass * ~cells.declined)), np.cumsum(cells.up_to(edges, mass))
    usual = max(approved[at] / everyone[at] for at in (-1, np.searchsorted(everyone, everyone[-1] / 10)))
    return float(edges[np.argmax(approved - usual / 2 * everyone)])


def _estimate(ends: list[float], is_range: bool) -> Estimate:
    return Estimate(None, float(min(ends)), float(max(ends))) if is_range else Estimate(float(ends[0]))


def _candidates(scores: Scores, today: float, can_loosen: bool) -> Floats:
    tally = scores.tally
    everyone = tally.everyone.total
    shares = everyone[: np.searchsorted(tally.risk, today, "right")].sum() / everyone.sum() + STEPS
    risks = tally.risk[quantile_positions(everyone, shares[shares > 0].clip(max=1))]
    steps = np.diff(np.unique(np.r_[risks, today]))
    if len(steps) and len(tally.risk) > 100:  # a cutoff that someone could set
        risks = risks.round(-int(np.floor(np.log10(steps.min() / 2))))
    return np.unique(np.r_[risks if can_loosen else risks[risks < today], today])


def _chances(evidence: Evidence, cells: Cells, edges: Floats) -> list[Floats]:
    """The lowest and highest chance of going bad for the declined applicants of each slice, some perhaps known."""
    bad, good, unknown = (
        cells.up_to(edges, cells.mass.total * (cells.declined & cells.went(kind)))
        for kind in (Happened.BAD, Happened.GOOD, Happened.UNKNOWN)
    )
    if evidence.level == "complete":
        return [bad / np.maximum(bad + good, 1e-300)] * 2
    return [(bad + unknown * chance) / np.maximum(bad + good + unknown, 1e-300) for chance in _what_if(evidence, edges)]


def _what_if(evidence: Evidence, edges: Floats) -> list[Floats]:
    fine = evidence.fine
    if not fine or not evidence.trends:
        return [np.zeros(len(edges)), np.ones(len(edges))]
    measured = evidence.test.measured if evidence.test else None
    centres = [measured.log_odds] if measured else [trend.log_odds for trend in evidence.trends]
    ranges = np.array([end for log_odds in centres for end in chance_range(log_odds, FACTORS[-1])])

    def per_slice(values: Floats) -> Floats:
        return np.diff(np.interp(edges, fine.risk, np.cumsum(values), left=0), prepend=0)

    unobserved = fine.unobserved.total
    weight = np.maximum(per_slice(unobserved), 1e-300)
    return [per_slice(unobserved * chance) / weight for chance in (ranges.min(axis=0), ranges.max(axis=0))]


def _amounts(cells: Cells, edges: Floats, added_loans: Floats, declined: Floats) -> Floats | None:
    """The running amount lent. Added loans are as large as the declined applicants asked for, where that is known."""
    if "amount" not in cells.columns:
        return None
    observed = cells.bad | cells.good
    lent, asked = (cells.up_to(edges, cells["amount"] * chosen) for chosen in (observed, cells.declined))
    usual = ratio(cells["amount"] @ observed, cells.total(observed)) or 0
    running: Floats = np.cumsum(lent + added_loans * np.where(asked > 0, asked / np.maximum(declined, 1e-300), usual))
    return running
