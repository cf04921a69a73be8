"""The champion against each other model, on the same loans."""

from dataclasses import dataclass

import numpy as np

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics import ranking
from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.tally import Floats, Integers, Mass, Tally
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
    status: Status


def analyse(study: Study) -> Results:
    contests, champion = [], study.portfolio.headline
    for name, cells in study.portfolio.pairs.items():
        assert champion
        bad, good = cells.mass.where(cells.bad), cells.mass.where(cells.good)
        if not (float(bad) and float(good)):
            yield unassessed("challenger", "too_few", name)
            continue
        ranks: list[Integers] = [np.unique(cells[column], return_inverse=True)[1] for column in ("risk", "rival")]
        tallies = [_tally(rank, bad, good) for rank in ranks]
        test = ranking.paired_delong(ranks[0], ranks[1], bad, good)
        first, second = map(ranking.area, tallies)
        values = {
            "champion": champion.name,
            "first": first,
            "second": second,
            "change": test.difference.value,
            "p": test.p,
        }
        if min(bad.size, good.size) < study.thresholds.min_outcomes:
            finding = unassessed("challenger", "too_few", name)
        else:
            significant = test.p is not None and test.p * len(study.portfolio.pairs) < study.thresholds.significance
            better = significant and (test.difference.value or 0) >= study.thresholds.auroc_change
            status, wording = (Status.AMBER, "better") if better else (Status.GREEN, "not_better")
            finding = study.on_outcomes(Finding("challenger", status, wording, values, name))
        gains = [
            {"decile": one.decile, "champion": one.cumulative_gain, "challenger": other.cumulative_gain}
            for one, other in zip(*map(ranking.gains, tallies), strict=True)
        ]
        swap_set = _swap_set(cells, ranks, is_complete=study.evidence[champion.name].level == "complete")
        loans = float(bad) + float(good)
        contests.append(
            Contest(
                champion.name,
                name,
                loans,
                first,
                second,
                test.difference,
                test.z,
                test.p,
                gains,
                swap_set,
                finding.status,
            )
        )
        yield finding
    yield Figure("challengers", contests)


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
