"""Each feature's bad rate by bin, then and now: applicants may drift while the relationship holds, or the reverse."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from riskreport.blocks import STATUS, Block, Column, Pair, Table, columns_of, paragraph
from riskreport.config.thresholds import Levels
from riskreport.counts.distributions import Distribution
from riskreport.counts.features import Features
from riskreport.loans.states import State
from riskreport.metrics.information import information_value, same_pattern_p, weights_of_evidence
from riskreport.metrics.rates import ratio
from riskreport.metrics.tally import Mass
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.bins import BinLimits, bin_name, limits_of

MOST_BINS = 15
WEAKEST = 0.02  # an information value under this is taken to be none
RELATIONSHIP = Check("relationship", Topic.MODEL, ("information_loss",))


@dataclass(frozen=True)
class Bin(BinLimits):
    baseline_loans: float
    baseline_bad_rate: float | None
    loans: float
    bad_rate: float | None


@dataclass(frozen=True)
class Relationship:
    name: str
    baseline_information_value: float | None
    information_value: float | None
    kept: float | None  # the share of the baseline's pattern that still holds; under 0 if it has reversed
    status: Status
    bins: list[Bin]


@dataclass(frozen=True)
class Relationships:
    relationships: list[Relationship] = field(default_factory=list)


def analyse(study: Study) -> tuple[Relationships, list[Verdict]]:
    features = study.counts(Features()) if study.portfolio.span.judged else []
    found = [_relationship(study, feature, len(features)) for feature in features]
    verdicts = [
        RELATIONSHIP.verdict(
            one.status,
            "reversed" if (one.kept or 0) < -0.25 else "weakened",
            subject=one.name,
            before=one.baseline_information_value,
            after=one.information_value,
        ).quiet_unless_alert()
        for one in found
    ]
    return Relationships(found), verdicts


def _relationship(study: Study, column: Distribution, checks: int) -> Relationship:
    def information(bad: Mass, good: Mass) -> float | None:
        return information_value(bad, good) if min(bad.size, good.size) >= study.thresholds.min_outcomes else None

    span = study.portfolio.span
    sides = ((), span.judged) if study.why_not_comparable() else (span.mature_baseline, span.recent)
    before, after = ((column.loans_in(months, State.BAD), column.loans_in(months, State.GOOD)) for months in sides)
    then = information(*before)
    now = information(*after)
    kept = None
    status = Status.UNASSESSED
    if then is not None and now is not None:
        # Chance alone gives some information value, which would seem to have been lost.
        by_chance = (np.count_nonzero((before[0] + before[1]).total) - 1) * sum(
            1 / one.effective_size for one in before
        )
        if then - by_chance >= max(WEAKEST, by_chance):
            kept = information_value(*after, weights_of_evidence(*before)) / (then - by_chance)
            levels = Levels(amber=study.thresholds.information_loss)
            status = study.alert(1 - kept, levels, same_pattern_p(before, after), 2 * checks)
    if status is Status.GREEN and study.outcome_doubt:
        status = Status.UNASSESSED
    return Relationship(column.name, then, now, kept, status, _bins(column, before, after))


def _bins(column: Distribution, before: tuple[Mass, Mass], after: tuple[Mass, Mass]) -> list[Bin]:
    then = (before[0] + before[1]).total
    now = (after[0] + after[1]).total
    largest = np.argsort(-(then + now), kind="stable")[:MOST_BINS]
    limits = {index: limits_of(column, index) for index in sorted(largest.tolist()) if then[index] + now[index]}
    return [
        Bin(
            baseline_loans=then[index],
            baseline_bad_rate=ratio(before[0].total[index], then[index]),
            loans=now[index],
            bad_rate=ratio(after[0].total[index], now[index]),
            **vars(one),
        )
        for index, one in limits.items()
        if not one.rare
    ]


def view(result: Relationships, page: Page) -> Iterator[Block]:
    t = page.t
    known = [one for one in result.relationships if one.information_value is not None]
    if not known:
        return
    ranked = sorted(known, key=lambda one: (not one.status.is_alert, -(one.information_value or 0)))
    yield paragraph(t("relationships.intro"))
    column = columns_of(ranked)
    columns = [
        column("column", "text", lambda row: row.name),
        column("baseline_iv", "auc", lambda row: row.baseline_information_value),
        column("iv", "auc", lambda row: row.information_value),
        column("status", STATUS, lambda row: row.status),
    ]
    first = Table(
        None,
        t("relationships.bins", name=ranked[0].name),
        _columns([(ranked[0].name, one) for one in ranked[0].bins], page),
    )
    yield Pair([Table("information_values", t("relationships.table"), columns, shown=slice(12))], [first])
    names = Column("column", "text", [one.name for one in ranked for _ in one.bins])
    bins = [(relationship.name, one) for relationship in ranked for one in relationship.bins]
    yield Table("bad_rate_bins", t("relationships.all_bins"), [names, *_columns(bins, page)], on_page=False)


def _columns(bins: list[tuple[str, Bin]], page: Page) -> list[Column]:
    column = columns_of([one for _, one in bins])
    return [
        Column("bin", "text", [bin_name(one, name, page) for name, one in bins]),
        column("loans", "int", lambda row: row.loans),
        column("baseline", "pct", lambda row: row.baseline_bad_rate),
        column("bad_rate", "pct", lambda row: row.bad_rate),
    ]


SECTION = Section(Relationships, analyse, view, requests=[Features()], checks=[RELATIONSHIP])
