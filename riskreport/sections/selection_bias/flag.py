"""May the AUROC on approved loans be read as the AUROC on all applicants?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from riskreport.counts.scores import Scores
from riskreport.loans.states import OutcomeCode
from riskreport.metrics import ranking, selection
from riskreport.metrics.bureau import WITH_RECORD
from riskreport.metrics.rates import Estimate, Rate, ratio, wilson
from riskreport.metrics.selection import WhatIf
from riskreport.metrics.tally import quantile_positions
from riskreport.months import Months
from riskreport.sections.core import Check, Status, Study, Topic, Verdict
from riskreport.sections.core.evidence import FACTORS, Evidence, is_complete
from riskreport.sections.core.selection import Bureau, Sample, ScoreBar, SelectionBias
from riskreport.sections.selection_bias.narrowing import retained_in

BARS = 30
SELECTION_BIAS = Check(
    "selection_bias", Topic.SELECTION, ("retained", "bias_tolerance"), is_standing=True, is_of_each_scorecard=True
)


def verdict_on(flag: SelectionBias) -> Verdict:
    if flag.status is Status.UNASSESSED:
        return SELECTION_BIAS.unassessed(flag.reason or "too_few")
    wording = "narrow" if flag.unobserved_share is None else flag.status.value
    if flag.evidence == "complete":
        wording = "complete"
    return SELECTION_BIAS.verdict(flag.status, wording, share=flag.unobserved_share, retained=flag.retained)


def without_a_model(study: Study) -> SelectionBias:
    cells = study.judged
    outcome = study.settings.outcome
    share = ratio(cells.total(cells.went(OutcomeCode.UNKNOWN)), cells.total()) if outcome else None
    if is_complete(study.settings, share):
        return SelectionBias("complete", Status.GREEN, None, share, None)
    if not study.portfolio.totals.declined.any():
        return SelectionBias("unknown", Status.UNASSESSED, "no_declines", None, None)
    return SelectionBias("unknown", Status.UNASSESSED, "no_model", share, None)


def assess(study: Study, scores: Scores) -> SelectionBias:
    flag = _weigh(study, scores)
    return replace(flag, band=ranking.band(flag.auroc.value))


def _weigh(study: Study, scores: Scores) -> SelectionBias:
    evidence = study.evidence[scores.name]
    cells = scores.judged if scores.span.judged else scores.pooled(scores.span.months, "risk")
    flag = SelectionBias(
        evidence.level,
        Status.UNASSESSED,
        evidence.reason,
        evidence.unobserved_share,
        retained_in(cells) if cells.declined.any() else None,
        observed_bad_rate=wilson(Rate.of(scores.loans.bad, scores.loans.good)),
        by_score=_bars(scores, evidence),
    )
    if (tally := evidence.tally) and float(tally.observed):
        everyone, bad = float(tally.everyone), float(tally.bad)
        flag = replace(
            flag,
            worst_case=selection.worst_case(tally) if ranking.has_both_classes(tally) else Estimate(),
            worst_bad_rate=Estimate(None, bad / everyone, (bad + float(tally.unobserved)) / everyone),
        )
        if evidence.level == "complete":
            auroc = ranking.auroc(tally)
            observed = ranking.auroc(scores.loans).value
            gap = Estimate(None if auroc.value is None or observed is None else auroc.value - observed)
            return replace(
                flag, status=Status.GREEN, auroc=auroc, bad_rate=wilson(Rate.of(tally.bad, tally.good)), gap=gap
            )
    if test := evidence.test:
        sample = Sample(
            months=Months.of(test.months),
            loans=test.loans,
            bad=test.bad,
            covered_share=test.covered_share,
            declines_without_chance=test.declines_without_chance,
            problem=test.problem,
            take_up=test.measured.labels.take_up if test.measured else None,
        )
        flag = replace(flag, sample=sample)
    if (fine := evidence.fine) and evidence.trends:
        declined = cells.up_to(fine.risk, cells.mass.total * cells.declined)
        take_up = cells.total(cells.bad | cells.good) / cells.total(~cells.declined)
        take_ups = take_up, (flag.sample and flag.sample.take_up) or take_up
        widths = study.thresholds.auroc_widths
        flag = replace(
            flag, sample_plan=[selection.plan_sample(fine, declined, evidence.trends[0], w, *take_ups) for w in widths]
        )
        if evidence.booked and not (test and test.speaks_for_all):
            what_if = partial(selection.what_if, fine, evidence.booked, evidence.trends)
            flag = replace(flag, what_if=list(map(what_if, FACTORS)), bureau=_bureau(evidence, what_if))
    return _with_verdict(study, flag, evidence)


def _bureau(evidence: Evidence, what_if: Callable[..., WhatIf]) -> Bureau | None:
    found = evidence.bureau
    if not (found and evidence.fine):
        return None
    unobserved = evidence.fine.unobserved.total
    bureau = Bureau(float(unobserved @ found.with_record / unobserved.sum()), found.gauges[0].link, found.problem)
    if found.problem:
        return bureau
    centre, widest = (what_if(WITH_RECORD**reach, found.ranges(evidence.trends, reach)) for reach in (0, 1))
    return replace(bureau, centre=centre, range=widest)


def _with_verdict(study: Study, flag: SelectionBias, evidence: Evidence) -> SelectionBias:
    tolerance = study.thresholds.bias_tolerance

    def ends(gap: Estimate) -> tuple[float, float]:
        return gap.low or 0, gap.high or 0

    def outside(gap: Estimate) -> bool:
        return ends(gap)[0] > tolerance or ends(gap)[1] < -tolerance

    def inside(gap: Estimate) -> bool:
        return -tolerance <= ends(gap)[0] and ends(gap)[1] <= tolerance

    is_narrow = flag.retained is not None and flag.retained <= study.thresholds.retained
    if evidence.test and (measured := evidence.test.measured):
        flag = replace(flag, auroc=measured.auroc, bad_rate=measured.bad_rate, gap=measured.gap)
        is_red = outside(measured.gap)
        is_green = inside(measured.gap) and not flag.what_if
    elif flag.what_if:
        on_trend, widest = flag.what_if[0], flag.what_if[-1]
        if flag.bureau and flag.bureau.centre and flag.bureau.range:
            on_trend, widest = flag.bureau.centre, flag.bureau.range
        flag = replace(flag, auroc=widest.auroc, bad_rate=widest.bad_rate, gap=widest.gap)
        is_red = outside(on_trend.gap) or is_narrow
        is_green = inside(widest.gap)
    else:
        return replace(flag, status=Status.RED) if flag.evidence == "what_if" and is_narrow else flag
    return replace(flag, status=Status.RED if is_red else Status.GREEN if is_green else Status.AMBER)


def _bars(scores: Scores, evidence: Evidence) -> list[ScoreBar]:
    """A histogram of the judged applicants in bars of a round width; the outer bars take the tails."""
    tally = evidence.tally or scores.tally
    model = scores.model
    if not len(tally.risk):
        return []
    if model.order or len(tally.risk) <= BARS:
        bars = zip(tally.risk, tally.observed.total, tally.unobserved.total, strict=True)
        return [ScoreBar(model.score_of(risk), *counts) for risk, *counts in bars][:: model.sign]
    score = (tally.risk * model.sign)[:: model.sign]
    low, high = score[quantile_positions(tally.everyone.total[:: model.sign], [0.003, 0.997])]
    rough = ((high - low) or (score[-1] - score[0])) / BARS
    width = next(step for step in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough)) if step >= rough)
    lowest = np.array([float(f"{step * width:.12g}") for step in range(int(low // width), int(high // width) + 1)])
    bounds = np.r_[0, np.searchsorted(score, lowest[1:]), len(score)]
    observed, unobserved = (mass.total[:: model.sign] for mass in (tally.observed, tally.unobserved))
    return [
        ScoreBar(
            float(f"{edge + width / 2:.12g}"), float(observed[start:end].sum()), float(unobserved[start:end].sum())
        )
        for edge, start, end in zip(lowest, bounds, bounds[1:], strict=False)
    ]
