"""The champion against each other model, on the same loans."""

from dataclasses import dataclass, replace

import numpy as np

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics import ranking
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.tally import Floats, Integers, Mass, Tally
from riskreport.portfolio.breakdowns import Pair
from riskreport.portfolio.cells import Cells
from riskreport.portfolio.states import Happened


@dataclass(frozen=True)
class SwapGroup:
    group: str  # both, swapped_out or swapped_in
    applicants: float
    observed: float
    bad_rate: float | None  # None for those swapped in, unless outcomes are known for all


@dataclass(frozen=True)
class Contest:
    champion: str
    challenger: str
    loans: float
    champion_auroc: float | None
    challenger_auroc: float | None
    difference: Estimate  # challenger minus champion
    z: float | None
    p: float | None
    gains: list[dict[str, float | None]]
    swap_set: list[SwapGroup]
    grouping_error: float | None  # in either AUROC, if the scores had to be grouped
    status: Status = Status.UNASSESSED


def analyse(study: Study) -> Results:
    contests, champion = [], study.portfolio.headline
    for name, pair in study.portfolio.pairs.items():
        if not (champion and pair.cells.bad.any() and pair.cells.good.any()):
            yield unassessed("challenger", "too_few", name)
            continue
        contest = _contest(pair, champion.name, name, is_complete=study.evidence[champion.name].level == "complete")
        finding = _finding(study, contest, pair.cells)
        contests.append(replace(contest, status=finding.status))
        yield finding
    yield Figure("challengers", contests)


def _contest(pair: Pair, champion: str, challenger: str, is_complete: bool) -> Contest:
    cells = pair.cells
    bad, good = cells.mass.where(cells.bad), cells.mass.where(cells.good)
    ranks: list[Integers] = [np.unique(cells[column], return_inverse=True)[1] for column in ("risk", "rival")]
    first, second = (_tally(rank, bad, good) for rank in ranks)
    test = ranking.paired_delong(ranks[0], ranks[1], bad, good)
    return Contest(
        champion,
        challenger,
        float(first.observed),
        ranking.area(first),
        ranking.area(second),
        test.difference,
        test.z,
        test.p,
        gains=[
            {"decile": one.decile, "champion": one.cumulative_gain, "challenger": other.cumulative_gain}
            for one, other in zip(ranking.gains(first), ranking.gains(second), strict=True)
        ],
        swap_set=_swap_set(cells, ranks, is_complete),
        grouping_error=max(ranking.tie_error(one) or 0 for one in (first, second)) if pair.is_grouped else None,
    )


def _finding(study: Study, contest: Contest, cells: Cells) -> Finding:
    thresholds = study.thresholds
    if min(cells.mass[cells.bad].size, cells.mass[cells.good].size) < thresholds.min_outcomes:
        return unassessed("challenger", "too_few", contest.challenger)
    is_significant = contest.p is not None and contest.p * len(study.portfolio.pairs) < thresholds.significance
    is_better = is_significant and (contest.difference.value or 0) >= thresholds.auroc_change
    status, wording = (Status.AMBER, "better") if is_better else (Status.GREEN, "not_better")
    values = {"champion": contest.champion, "first": contest.champion_auroc, "second": contest.challenger_auroc}
    return study.on_outcomes(Finding("challenger", status, wording, values, contest.challenger))


def _tally(rank: Integers, bad: Mass, good: Mass) -> Tally:
    levels = int(rank.max()) + 1
    return Tally(
        np.arange(levels, dtype=np.float64), bad.by(rank, levels), good.by(rank, levels), Mass.of(np.zeros(levels))
    )


def _swap_set(cells: Cells, ranks: list[Integers], is_complete: bool) -> list[SwapGroup]:
    """If each model approved its safest applicants, as many as were really approved."""
    if not cells.declined.any():
        return []
    mass, approvals = cells.mass.total, cells.total(~cells.declined)

    def approved_share(rank: Integers) -> Floats:
        at_score = np.bincount(rank, mass)
        shares: Floats = ((approvals - np.cumsum(at_score)) / at_score + 1).clip(0, 1)[rank]
        return shares

    champion, challenger = map(approved_share, ranks)
    both = np.minimum(champion, challenger)
    bad, observed = mass * cells.went(Happened.BAD), mass * ~cells.went(Happened.UNKNOWN)
    return [
        SwapGroup(
            group,
            float(mass @ share),
            float(observed @ share),
            ratio(bad @ share, observed @ share) if is_complete or group != "swapped_in" else None,
        )
        for group, share in (("both", both), ("swapped_out", champion - both), ("swapped_in", challenger - both))
    ]
