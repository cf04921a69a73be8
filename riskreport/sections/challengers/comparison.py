"""Each challenger's figures against the champion's, and its verdict, which rests on the fairest of them."""

from dataclasses import dataclass, replace

import numpy as np

from riskreport.counts.pairs import Pair, Pairs
from riskreport.loans.states import OutcomeCode
from riskreport.metrics import ranking
from riskreport.metrics.ranking import PairedTest
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.tally import Integers, Mass, Tally
from riskreport.sections.challengers.fair import Contest, Tested
from riskreport.sections.core import Check, Status, Study, Topic, Verdict
from riskreport.sections.core.evidence import Evidence

CHALLENGER = Check("challenger", Topic.MODEL, ("auroc_change",))


@dataclass(frozen=True)
class Gain:
    decile: int
    champion: float | None
    challenger: float | None


@dataclass(frozen=True)
class SwapGroup:
    group: str  # both, swapped_out or swapped_in
    applicants: float
    observed: float
    bad_rate: float | None  # None for those swapped in, unless all outcomes are known or a random test covers them
    measured: Estimate = Estimate()  # by that test


@dataclass(frozen=True)
class Comparison:
    champion: str
    challenger: str
    loans: float
    champion_auroc: float | None
    challenger_auroc: float | None
    difference: Estimate  # challenger minus champion, on the approved loans
    z: float | None
    p: float | None
    gains: list[Gain]
    swap_set: list[SwapGroup]
    grouping_error: float | None  # in either AUROC, if the scores had to be grouped
    status: Status = Status.UNASSESSED
    basis: str | None = None  # all_applicants or both_approve
    fair_difference: Estimate = Estimate()


@dataclass(frozen=True)
class Challengers:
    challengers: list[Comparison]


def analyse(study: Study) -> tuple[Challengers, list[Verdict]]:
    comparisons = []
    verdicts = []
    for pair in study.counts(Pairs()):
        name = pair.challenger.name
        subject = name if len(study.portfolio.leads) == 1 else f"{name}/{pair.champion.name}"
        if pair.cells.bad.any() and pair.cells.good.any():
            comparison, verdict = _compare(study, pair)
            comparisons.append(replace(comparison, status=verdict.status))
        else:
            verdict = CHALLENGER.unassessed("too_few")
        verdicts.append(replace(verdict, subject=subject))
    return Challengers(comparisons), verdicts


def _compare(study: Study, pair: Pair) -> tuple[Comparison, Verdict]:
    cells = pair.cells
    contest = Contest.of(cells)
    evidence = study.evidence[pair.champion.name]
    tested = Tested.of(contest, evidence)
    bad, good = cells.mass.where(cells.bad), cells.mass.where(cells.good)
    first, second = (_tally(rank, bad, good) for rank in (contest.champion, contest.challenger))
    test = ranking.paired_delong(contest.champion, contest.challenger, bad, good)
    basis, fair, cases = _fairest(study, pair, contest, evidence, tested)
    comparison = Comparison(
        champion=pair.champion.name,
        challenger=pair.challenger.name,
        loans=float(first.observed),
        champion_auroc=ranking.auroc_value(first),
        challenger_auroc=ranking.auroc_value(second),
        difference=test.difference,
        z=test.z,
        p=test.p,
        gains=[
            Gain(one.decile, one.cumulative_gain, other.cumulative_gain)
            for one, other in zip(ranking.gains(first), ranking.gains(second), strict=True)
        ],
        swap_set=_swap_set(contest, tested, is_complete=evidence.level == "complete"),
        grouping_error=max(ranking.tie_error(one) or 0 for one in (first, second)) if pair.is_grouped else None,
        basis=basis,
        fair_difference=fair.difference if fair else Estimate(),
    )
    if basis is None and (test.difference.value or 0) >= study.thresholds.auroc_change:
        return comparison, CHALLENGER.unassessed("no_fair_basis")
    if min(cases, bad.size, good.size) < study.thresholds.min_outcomes:
        return comparison, CHALLENGER.unassessed("too_few")
    return comparison, _verdict(study, comparison, fair or test, has_declines=bool(cells.declined.any()))


def _fairest(
    study: Study, pair: Pair, contest: Contest, evidence: Evidence, tested: Tested | None
) -> tuple[str | None, PairedTest | None, float]:
    """The basis, the test on it, and the cases in its smaller class."""
    cells = contest.cells
    everyone = pair.champion.totals.during(pair.months)
    declines = everyone.total(everyone.declined)
    is_selected = bool(declines or pair.champion.model.cutoff)
    if evidence.level == "complete" and cells.total(cells.declined) >= 0.9 * declines:
        basis, found = "all_applicants", contest.among(np.ones(len(cells)), all_outcomes=True)
    elif is_selected and cells.total(cells.declined) <= declines / 2:  # who else it would approve is not known
        return None, None, np.inf
    elif tested and evidence.test and evidence.test.speaks_for_all and cells.total(cells.declined) >= 0.9 * declines:
        return "all_applicants", tested.on_all_applicants(contest), np.inf
    else:
        both = np.minimum(contest.approved_by(contest.champion), contest.approved_by(contest.challenger))
        basis, found = "both_approve", contest.among(both)
    return (basis, *found) if found else (basis, None, 0)


def _verdict(study: Study, comparison: Comparison, test: PairedTest, has_declines: bool) -> Verdict:
    thresholds = study.thresholds
    change = test.difference
    status = Status.GREEN
    if (change.value or 0) >= thresholds.auroc_change:
        is_significant = test.p is not None and test.p * len(study.counts(Pairs())) < thresholds.significance
        status = Status.AMBER if is_significant else Status.UNASSESSED
    verdict = CHALLENGER.verdict(
        status,
        "better" if status.is_alert else "not_better",
        champion=comparison.champion,
        first=comparison.champion_auroc,
        second=comparison.challenger_auroc,
        basis=comparison.basis if has_declines and comparison.basis else "approved",
        change=change.value,
        low=change.low,
        high=change.high,
    )
    if status.is_alert and comparison.basis == "both_approve":
        verdict = verdict.adding("less_fair" if has_declines else "no_declines")
    return study.on_outcomes(verdict)


def _tally(rank: Integers, bad: Mass, good: Mass) -> Tally:
    levels = int(rank.max()) + 1
    risk = np.arange(levels, dtype=np.float64)
    return Tally(risk, bad.by(rank, levels), good.by(rank, levels), Mass.of(np.zeros(levels)))


def _swap_set(contest: Contest, tested: Tested | None, is_complete: bool) -> list[SwapGroup]:
    cells = contest.cells
    if not cells.declined.any():
        return []
    mass = cells.mass.total
    champion, challenger = map(contest.approved_by, (contest.champion, contest.challenger))
    both = np.minimum(champion, challenger)
    bad, observed = mass * cells.went(OutcomeCode.BAD), mass * ~cells.went(OutcomeCode.UNKNOWN)
    groups = []
    for group, share in (("both", both), ("swapped_out", champion - both), ("swapped_in", challenger - both)):
        is_seen = is_complete or group != "swapped_in"
        measured = tested.bad_rate(contest, share) if tested and not is_seen else Estimate()
        rate = ratio(bad @ share, observed @ share) if is_seen else measured.value
        groups.append(SwapGroup(group, float(mass @ share), float(observed @ share), rate, measured))
    return groups
