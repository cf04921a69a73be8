"""Why the approval rate moved: the cutoff, the applicants, the rules or overrides, and the reasons for declines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from riskreport.blocks import Block, Column, Pair, Table, Word, columns_of
from riskreport.counts.reasons import DeclineReasons
from riskreport.counts.scores import Scores
from riskreport.metrics.rates import ratio
from riskreport.metrics.tally import Floats
from riskreport.sections.core import Page, Study

REASONS_SHOWN = 8


@dataclass(frozen=True)
class Bridge:
    """The parts add up to the change from the baseline."""

    cutoff: float
    applicants: float
    rules: float
    overrides: float
    unscored: float


@dataclass(frozen=True)
class Reason:
    reason: str | None  # "" is none given, and None is those too rare to be named
    share: float | None  # of all applications
    baseline_share: float | None

    @property
    def growth(self) -> float | None:
        return None if self.share is None or self.baseline_share is None else self.share - self.baseline_share


@dataclass(frozen=True)
class _Scored:
    """Scored applications, and those approved, on each side of their own month's cutoff."""

    inside: float
    beyond: float
    approved_inside: float
    approved_beyond: float

    @classmethod
    def of(cls, scores: Scores, months: Sequence[int]) -> "_Scored":
        sums = np.zeros(4)
        for cells in (scores.by_month[month] for month in months if month in scores.by_month):
            beyond = scores.sides(cells)[1]
            sides = ~beyond, beyond
            sums += [cells.total(chosen) for chosen in (*sides, *(side & ~cells.declined for side in sides))]
        return cls(*sums.tolist())

    @property
    def size(self) -> float:
        return self.inside + self.beyond


def bridge_to(study: Study, months: Sequence[int], change: float) -> tuple[Bridge, float] | None:
    """With the share of the months' applicants that have a score. It needs a cutoff in every month compared."""
    live = study.portfolio.live
    baseline = study.portfolio.span.baseline
    with_cutoff = [one for one in live if one.model.cutoff_risk(study.period) is not None]
    if not with_cutoff or any(not one.model.covers(month) for one in live for month in baseline):
        return None
    if any(one.model.cutoff_risk(month) is None for one in with_cutoff for month in baseline):
        return None
    sides = [(_Scored.of(scores, baseline), _Scored.of(scores, months)) for scores in live]
    before, after = np.array([(earlier.size, later.size) for earlier, later in sides]).T
    if not (before.all() and after.any()):
        return None
    parts = np.zeros(4)
    for scores, (earlier, later), was, now in zip(live, sides, before / before.sum(), after / after.sum(), strict=True):
        if now:
            parts += now * _parts(study, scores, earlier, later)
        # Applicants who move between scorecards are a change in who applied.
        parts[1] += (now - was) * (earlier.approved_inside + earlier.approved_beyond) / earlier.size
    cutoff, applicants, rules, overrides = parts.tolist()
    bridge = Bridge(cutoff, applicants, rules, overrides, unscored=change - float(parts.sum()))
    return bridge, after.sum() / study.portfolio.totals.during(months).total()


def _parts(study: Study, scores: Scores, before: _Scored, after: _Scored) -> Floats:
    """The letters are those of docs/causes.md."""
    cutoff = scores.model.cutoff_risk(study.period)
    earlier = [cells for month, cells in scores.by_month.items() if month in study.portfolio.span.baseline]
    i0 = before.inside / before.size
    i1 = after.inside / after.size
    j = 1 if cutoff is None else sum(cells.total(cells["risk"] <= cutoff) for cells in earlier) / before.size
    p0, p1 = (ratio(side.approved_inside, side.inside) or 0 for side in (before, after))
    o0, o1 = (ratio(side.approved_beyond, side.beyond) or 0 for side in (before, after))
    return np.array([(j - i0) * (p0 - o0), (i1 - j) * (p0 - o0), i1 * (p1 - p0), (1 - i1) * (o1 - o0)])


def decline_reasons(study: Study, months: Sequence[int]) -> list[Reason]:
    """The commonest first."""
    counted = study.counts(DeclineReasons())
    if not counted:
        return []
    shares = []
    for side in (months, study.portfolio.span.baseline):
        cells = counted.cells.during(side)
        declines = cells.mass.by(cells["reason"], len(counted.names)).total
        applications = study.portfolio.totals.during(side).total()
        shares.append([ratio(count, applications) for count in declines])
    rows = [Reason(*row) for row in zip(counted.names, *shares, strict=True) if any(row[1:])]
    return sorted(rows, key=lambda row: -(row.share or 0))


def view(bridge: Bridge | None, reasons: list[Reason], page: Page) -> Iterator[Block]:
    t = page.t
    parts = vars(bridge) if bridge else {}
    columns = [Column("part", Word("bridge"), list(parts)), Column("approval_change", "points", list(parts.values()))]
    why = Table("approval_bridge", t("rates.bridge", change=sum(parts.values())), columns)
    column = columns_of(reasons)
    columns = [
        column("decline_reason", "segment", lambda row: t("labels.rare") if row.reason is None else row.reason),
        column("baseline", "pct", lambda row: row.baseline_share),
        column("period", "pct", lambda row: row.share),
        column("raw_change", "points", lambda row: row.growth),
    ]
    yield Pair([why], [Table("decline_reasons", t("rates.reasons"), columns, shown=slice(REASONS_SHOWN))])
