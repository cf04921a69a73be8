"""Signs that the data, not the portfolio, has changed. A check that finds nothing says nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from riskreport.analysis.completeness import earlier_short_months, volumes
from riskreport.analysis.findings import Figure, Finding, Results, Status
from riskreport.analysis.study import Change, Study
from riskreport.metrics.rates import Rate
from riskreport.months import month_name
from riskreport.portfolio.distributions import Distribution, score_distribution, segment_distribution

NAMED = 5


@dataclass(frozen=True)
class ColumnRow:
    column: str
    baseline_blank: float | None
    blank: float | None
    unseen_share: float | None  # of the period's applications, in categories that the baseline lacks
    status: Status


def analyse(study: Study) -> Results:
    portfolio = study.portfolio
    yield from _volume(study)
    yield from _ledger(study)
    yield from _gaps(study)
    if study.sees_declines and not portfolio.totals.declined.any():
        yield Finding("no_declines", Status.AMBER)

    columns = [(segment_distribution(segment), portfolio.span.baseline) for segment in portfolio.segments]
    columns += [(feature, portfolio.span.baseline) for feature in portfolio.features]
    if live := portfolio.live:
        columns.append((score_distribution(live, live.span.baseline, live.model.score), live.span.baseline))
    rows = []
    for column, baseline in {column.name: (column, baseline) for column, baseline in columns}.values():
        row, findings = _column(study, column, baseline, len(columns))
        rows.append(row)
        yield from findings
    yield Figure("data_quality", rows)


def _volume(study: Study) -> Results:
    yield Figure("incomplete", [one.role for one in study.shortfalls])
    for one in study.shortfalls:
        yield Finding("freshness", Status.AMBER, one.wording, one.values, one.role)
    now, usual = volumes(study.portfolio)
    if now > study.thresholds.volume_jump * usual and now - usual > 4 * (2 * usual) ** 0.5:
        yield Finding("volume", Status.AMBER, values={"month": study.period, "now": now, "usual": usual})


def _gaps(study: Study) -> Results:
    portfolio, tape = study.portfolio, study.portfolio.calendar.tape_months
    short = earlier_short_months(portfolio.book, tape) if portfolio.book else []
    for check, months, partial in (("month_gaps", portfolio.span.months, []), ("tape_gaps", tape, short)):
        missing = set(range(months[0], months[-1])) - set(months) if months else set()
        if gaps := sorted(missing.union(partial)):
            values = {"count": len(gaps), "latest": [month_name(month) for month in gaps[-NAMED:]]}
            yield Finding(check, Status.AMBER, values=values)


def _ledger(study: Study) -> Results:
    ledger = study.portfolio.ledger
    for role, dropped in ledger.dropped.items():
        if dropped.collapsed:
            yield Finding("duplicates", Status.AMBER, values={"rows": dropped.collapsed, "role": role}, subject=role)
    if ledger.ignored_outcomes:
        yield Finding("ignored_outcomes", Status.AMBER, values={"count": ledger.ignored_outcomes})
    if ledger.absent_columns:
        columns = list(dict.fromkeys(column for _, column in ledger.absent_columns))
        yield Finding("absent_columns", Status.AMBER, values={"file": ledger.absent_columns[0][0], "columns": columns})
    accounts, orphans = ledger.accounts
    if orphans:
        status = Status.AMBER if orphans > study.thresholds.orphan_share * accounts else Status.GREEN
        yield Finding("orphans", status, values={"count": orphans, "share": orphans / accounts})


def _column(
    study: Study, column: Distribution, baseline: Sequence[int], checks: int
) -> tuple[ColumnRow, list[Finding]]:
    before, now = column.during(baseline), column.during([study.period])
    blank_before, blank_now = (Rate.of(mass[-1:], mass[:-1]) for mass in (before, now))
    change, findings, unseen_share = Change.of(blank_before, blank_now), [], None
    if (
        change
        and change.difference >= study.thresholds.blank_jump
        and change.p * checks < study.thresholds.significance
    ):
        findings.append(Finding("blanks", Status.AMBER, values=change.values, subject=column.name))
    if change and column.edges is None:
        unseen = (before.total == 0) & (now.total > 0)
        unseen[-1] = False
        unseen_share = float(now[unseen]) / float(now)
        # A long tail always brings new values: about as many as the baseline saw only once (Good-Turing).
        by_chance = 2 * float((before.rows == 1).sum()) / before.size
        if unseen_share >= study.thresholds.unseen_share + by_chance and now[unseen].size >= NAMED:
            largest = sorted(unseen.nonzero()[0], key=lambda index: -now.total[index])[:NAMED]
            names = [name for index in largest if (name := column.values[index])]
            values = {"share": unseen_share, "names": names}
            findings.append(Finding("unseen", Status.AMBER, "result" if names else "rare", values, column.name))
    status = Status.AMBER if findings else Status.GREEN if change else Status.UNASSESSED
    shares = [rate.value if rate else None for rate in (blank_before, blank_now)]
    return ColumnRow(column.name, shares[0], shares[1], unseen_share, status), findings
