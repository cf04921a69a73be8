"""What other cutoffs would have done to the judged months' applicants, against today's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riskreport.blocks import (
    Band,
    Block,
    Chart,
    Column,
    Line,
    Pair,
    Rule,
    Table,
    Zone,
    aside,
    columns_of,
    paragraph,
)
from riskreport.counts.cells import Cells
from riskreport.counts.scores import Scores
from riskreport.loans.states import OutcomeCode
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.selection import chance_range
from riskreport.metrics.tally import FINE_BINS, Floats, Mask, quantile_positions
from riskreport.sections.core import Page, Section, Study, Verdict
from riskreport.sections.core.evidence import Evidence
from riskreport.sections.ranking import Ranking
from riskreport.sections.selection_bias.flag import FACTORS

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


@dataclass(frozen=True)
class ModelCutoffs:
    cutoff: float | str | None  # in the period
    cutoffs: list[CutoffRow]


@dataclass(frozen=True)
class Cutoffs:
    models: dict[str, ModelCutoffs]


def analyse(study: Study) -> tuple[Cutoffs, list[Verdict]]:
    models = {
        name: ModelCutoffs(
            scores.model.cutoff_score(study.period), _rows(study, scores) if len(scores.loans.risk) > 1 else []
        )
        for name, scores in study.portfolio.scores.items()
    }
    return Cutoffs(models), []


def _rows(study: Study, scores: Scores) -> list[CutoffRow]:
    cells = scores.judged
    model = scores.model
    evidence = study.evidence[scores.name]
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
    loans = np.cumsum(bad + good + added_loans)
    applicants = cells.total()
    amount = _amounts(cells, edges, added_loans, declined)

    now = int(np.searchsorted(edges, today))
    rows = []
    for at in np.searchsorted(edges, candidates).tolist():
        unobserved = bool(is_range[: at + 1].any())
        extra_is_range = bool(is_range[min(at, now) + 1 : max(at, now) + 1].any())
        extra_bad = [float(side[at] - side[now]) for side in bads]
        rows.append(
            CutoffRow(
                cutoff=model.score_of(edges[at]),
                today=at == now,
                unobserved=unobserved,
                approval_rate=float((approved + added)[: at + 1].sum() / applicants) if cells.declined.any() else None,
                delinquency_rate=_estimate([side[at] / loans[at] for side in bads], unobserved)
                if loans[at]
                else Estimate(),
                extra_good=_estimate([loans[at] - loans[now] - extra for extra in extra_bad], extra_is_range),
                extra_bad=_estimate(extra_bad, extra_is_range),
                extra_amount=None if amount is None else float(amount[at] - amount[now]),
            )
        )
    return rows


def _where_approvals_end(cells: Cells) -> float:
    """The riskiest score before the approval rate falls to under half that of the safer applicants."""
    risk = cells["risk"]
    mass = cells.mass.total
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
        for kind in (OutcomeCode.BAD, OutcomeCode.GOOD, OutcomeCode.UNKNOWN)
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


def view(result: Cutoffs, page: Page) -> Iterator[Block]:
    t = page.t
    headline = page.model
    if not headline or len(result.models[headline].cutoffs) < 2:
        return
    model = result.models[headline]
    rows = model.cutoffs
    today = next(row for row in rows if row.today)
    yield paragraph(t("cutoffs.intro", months=page.results.of(Ranking).models[headline].judged))
    caution = "cutoffs.loosening" if any(row.unobserved for row in rows) else "cutoffs.all_observed"
    yield Pair([_chart(model, today, page)], [aside(t(caution), t("cutoffs.overrides"))])
    title = t("cutoffs.table_unset" if model.cutoff is None else "cutoffs.table", cutoff=today.cutoff)
    marks = [("today " if row.today else "") + ("held" if row.unobserved else "") for row in rows]
    yield Table(f"cutoffs.{headline}", title, _columns(rows), marks=marks)
    for name, other in result.models.items():
        if name != headline:
            yield Table(f"cutoffs.{name}", name, _columns(other.cutoffs), on_page=False)


def _columns(rows: list[CutoffRow]) -> list[Column]:
    column = columns_of(rows)
    return [
        column("cutoff", "score", lambda row: row.cutoff),
        column("approval_rate", "pct", lambda row: row.approval_rate),
        column("delinquency_rate", "pct", lambda row: row.delinquency_rate),
        column("extra_good", "signed", lambda row: row.extra_good),
        column("extra_bad", "signed", lambda row: row.extra_bad),
        column("extra_amount", "money_change", lambda row: row.extra_amount),
    ]


def _chart(model: ModelCutoffs, today: CutoffRow, page: Page) -> Chart:
    def label(row: CutoffRow) -> str:
        return page.show(row.cutoff, "score")

    t = page.t
    rows = model.cutoffs
    seen = [(label(row), row.delinquency_rate.value) for row in rows if not row.unobserved]
    unseen = [(label(row), row.delinquency_rate.low, row.delinquency_rate.high) for row in rows if row.unobserved]
    fans_from = [(cutoff, rate, rate) for cutoff, rate in seen[-1:]] if unseen else []
    layers = (
        Zone(unseen[0][0] if unseen else None, label(rows[-1]), t("legend.few_outcomes"), "held"),
        Band(fans_from + unseen, t("legend.what_if"), "second_band"),
        Line(seen, t("legend.observed"), dots=True),
        Rule(label(today), t("legend.approvals_end" if model.cutoff is None else "legend.today")),
    )
    return Chart(
        t(
            "cutoffs.chart" if seen else "cutoffs.chart_unseen",
            cutoff=rows[0].cutoff,
            rate=rows[0].delinquency_rate.value,
        ),
        "category",
        "pct",
        layers,
        x_label=t("cutoffs.axis"),
        y_label=t("columns.delinquency_rate"),
        categories=list(map(label, rows)),
        height=140,
    )


SECTION = Section(Cutoffs, analyse, view, is_of_each_scorecard=True)
