"""The confusion matrix at the cutoff, with the half that a lender cannot see left empty."""

from dataclasses import asdict, dataclass

import numpy as np

from riskreport.analysis.findings import Figure, Results
from riskreport.analysis.study import Study
from riskreport.metrics.classes import Confusion
from riskreport.metrics.tally import quantile_positions
from riskreport.portfolio.scores import Scores
from riskreport.portfolio.states import Happened

STRICTER_KEEPS = 0.9  # of the booked loans


@dataclass(frozen=True)
class CutoffConfusion(Confusion):
    basis: str = "no_cutoff"  # or complete, measured, not_identifiable, approved
    cutoffs: tuple[float | str, ...] = ()  # those in force in the judged months


def analyse(study: Study) -> Results:
    for name, scores in study.portfolio.scores.items():
        yield Figure("confusion", _at_the_cutoff(study, scores), name)
        yield Figure("stricter_confusion", _at_a_stricter_cutoff(scores, scores.model.cutoff_risk(study.period)), name)


def _at_the_cutoff(study: Study, scores: Scores) -> CutoffConfusion:
    evidence = study.evidence[scores.name]
    months = evidence.test.months if evidence.test and evidence.test.speaks_for_all else scores.span.judged
    cutoffs = tuple(one for one in dict.fromkeys(map(scores.model.cutoff_score, months)) if one is not None)
    if not cutoffs or not study.settings.outcome:
        return CutoffConfusion()
    cells = scores.judged
    inside, beyond = scores.sides(cells)
    if evidence.level == "complete":
        bad, good = cells.went(Happened.BAD), cells.went(Happened.GOOD)
        basis, counts = (
            "complete",
            Confusion.of(*map(cells.total, (beyond & bad, beyond & good, inside & good, inside & bad))),
        )
    elif evidence.test and evidence.test.speaks_for_all:
        basis, counts = "measured", Confusion.of(*evidence.test.beyond, *evidence.test.inside[::-1])
    else:  # overrides are not a fair sample of those beyond the cutoff, so they do not fill that half
        basis, counts = (
            "not_identifiable",
            Confusion(tn=cells.total(inside & cells.good), fn=cells.total(inside & cells.bad)),
        )
    return CutoffConfusion(**asdict(counts), basis=basis, cutoffs=cutoffs)


def _at_a_stricter_cutoff(scores: Scores, today: float | None) -> CutoffConfusion | None:
    """Among booked loans every figure can be had: here, declining about a tenth of those inside today's cutoff."""
    tally = scores.loans
    allowed = tally.observed.total[: len(tally.risk) if today is None else np.searchsorted(tally.risk, today, "right")]
    if len(allowed) < 2:
        return None
    last = min(int(quantile_positions(allowed, STRICTER_KEEPS)), len(allowed) - 2)
    inside, beyond = tally[: last + 1], tally[last + 1 :]
    counts = Confusion.of(float(beyond.bad), float(beyond.good), float(inside.good), float(inside.bad))
    cutoff = scores.model.score_of(tally.risk[last])
    return CutoffConfusion(**asdict(counts), basis="approved", cutoffs=(cutoff,))
