"""Signs that the data, not the portfolio, has changed. A check that finds nothing says nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from riskreport.blocks import STATUS, Block, Column, Table, columns_of, paragraph
from riskreport.counts.distributions import Distribution, score_distribution, segment_distribution
from riskreport.counts.features import Features
from riskreport.counts.segments import Segments
from riskreport.metrics.rates import Rate, ratio
from riskreport.months import month_name
from riskreport.sections.core import Change, Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.completeness import earlier_short_months, volumes
from riskreport.sections.core.results import Results

NAMED = 5
FRESHNESS = Check("freshness", Topic.STALE_DATA, ("freshness",))
VOLUME = Check("volume", Topic.DATA_QUALITY, ("volume_jump",))
DUPLICATES = Check("duplicates", Topic.DATA_QUALITY)
IGNORED_OUTCOMES = Check("ignored_outcomes", Topic.DATA_QUALITY)
ABSENT_COLUMNS = Check("absent_columns", Topic.DATA_QUALITY)
ORPHANS = Check("orphans", Topic.DATA_QUALITY, ("orphan_share",))
UNMATCHED_LABEL = Check("unmatched_label", Topic.DATA_QUALITY)
MONTH_GAPS = Check("month_gaps", Topic.DATA_QUALITY)
TAPE_GAPS = Check("tape_gaps", Topic.DATA_QUALITY)
NO_DECLINES = Check("no_declines", Topic.DATA_QUALITY)
BLANKS = Check("blanks", Topic.DATA_QUALITY, ("blank_jump",))
UNSEEN = Check("unseen", Topic.DATA_QUALITY, ("unseen_share",))


@dataclass(frozen=True)
class ColumnRow:
    column: str
    baseline_blank: float | None
    blank: float | None
    unseen_share: float | None  # of the period's applications, in categories that the baseline lacks
    status: Status


@dataclass(frozen=True)
class DataQuality:
    data_quality: list[ColumnRow]


def analyse(study: Study) -> tuple[DataQuality, list[Verdict]]:
    portfolio = study.portfolio
    verdicts = [*_volume(study), *_ledger(study), *_gaps(study)]
    if study.sees_declines:
        verdicts.append(NO_DECLINES.flag(not portfolio.totals.declined.any()))

    monitored = [*map(segment_distribution, study.counts(Segments())), *study.counts(Features())]
    columns = [(column, portfolio.span.baseline) for column in monitored]
    for live in portfolio.live:
        columns.append((score_distribution(live, live.span.baseline, study.score_name(live)), live.span.baseline))
    rows = []
    for column, baseline in {column.name: (column, baseline) for column, baseline in columns}.values():
        row, found = _column(study, column, baseline, len(columns))
        rows.append(row)
        verdicts += found
    return DataQuality(rows), verdicts


def _volume(study: Study) -> Iterator[Verdict]:
    if not study.portfolio.calendar.is_dated:
        return
    short = {one.role: one for one in study.shortfalls}
    for role in ("applications", "tape") if study.settings.has_tape else ("applications",):
        if role in short:
            yield FRESHNESS.verdict(Status.AMBER, short[role].wording, subject=role, **short[role].values)
        else:
            yield FRESHNESS.flag(False, subject=role)
    now, usual = volumes(study.portfolio)
    has_jumped = now > study.thresholds.volume_jump * usual and now - usual > 4 * (2 * usual) ** 0.5
    yield VOLUME.flag(has_jumped, month=month_name(study.period), now=now, usual=usual)


def _gaps(study: Study) -> Iterator[Verdict]:
    portfolio = study.portfolio
    tape = portfolio.calendar.tape_months
    short = earlier_short_months(portfolio.book, tape) if portfolio.book else []
    for check, months, partial in ((MONTH_GAPS, portfolio.span.months, []), (TAPE_GAPS, tape, short)):
        if len(months) > 1:
            gaps = sorted(set(range(months[0], months[-1])).difference(months).union(partial))
            yield check.flag(gaps, count=len(gaps), latest=[month_name(month) for month in gaps[-NAMED:]])


def _ledger(study: Study) -> Iterator[Verdict]:
    ledger = study.portfolio.ledger
    for role, dropped in ledger.dropped.items():
        yield DUPLICATES.flag(dropped.collapsed, subject=role, rows=dropped.collapsed, role=role)
    if study.settings.outcome:
        yield IGNORED_OUTCOMES.flag(ledger.ignored_outcomes, count=ledger.ignored_outcomes)
    files = [file for file, _ in ledger.absent_columns]
    columns = list(dict.fromkeys(column for _, column in ledger.absent_columns))
    yield ABSENT_COLUMNS.flag(files, file=next(iter(files), None), columns=columns)
    for setting, labels in ledger.unmatched:
        yield UNMATCHED_LABEL.verdict(Status.UNASSESSED, subject=setting, labels=labels)
    accounts, orphans = ledger.accounts
    if accounts:
        status = Status.AMBER if orphans > study.thresholds.orphan_share * accounts else Status.GREEN
        verdict = ORPHANS.verdict(status, count=orphans, share=orphans / accounts)
        if study.settings.applications.keep or study.settings.applications.drop:
            verdict = verdict.adding("unfiltered")
        yield verdict if orphans else verdict.quiet_unless_alert()


def _column(
    study: Study, column: Distribution, baseline: Sequence[int], checks: int
) -> tuple[ColumnRow, list[Verdict]]:
    before = column.during(baseline)
    now = column.during([study.period])
    blank_before, blank_now = (Rate.of(mass[-1:], mass[:-1]) for mass in (before, now))
    row = ColumnRow(
        column.name,
        blank_before.value if blank_before else None,
        blank_now.value if blank_now else None,
        None,
        Status.UNASSESSED,
    )
    change = Change.of(blank_before, blank_now)
    if not change:
        return row, []
    thresholds = study.thresholds
    has_jumped = change.difference >= thresholds.blank_jump and change.p * checks < thresholds.significance
    shares = {month: ratio(mass[-1:], mass) for month, mass in column.by_month.items()}
    blanks = BLANKS.flag(has_jumped, subject=column.name, **change.values).starting(shares)
    if change.difference >= thresholds.blank_jump and not has_jumped:
        blanks = BLANKS.unassessed("too_few", column.name).quiet_unless_alert()
    drifts = [f"score_psi:{live.name}" for live in study.portfolio.live if column.name == study.score_name(live)]
    verdicts = [replace(blanks, explains=tuple(drifts))]
    if column.edges is None:
        unseen = (before.total == 0) & (now.total > 0)
        unseen[-1] = False
        share = float(now[unseen]) / float(now)
        # A long tail always brings new values: about as many as the baseline saw only once (Good-Turing).
        by_chance = 2 * float((before.rows == 1).sum()) / before.size
        is_many = share >= thresholds.unseen_share + by_chance and now[unseen].size >= NAMED
        largest = sorted(unseen.nonzero()[0], key=lambda index: -now.total[index])[:NAMED]
        names = [name for index in largest if (name := column.values[index])]
        verdicts.append(
            UNSEEN.flag(is_many, "result" if names else "rare", subject=column.name, share=share, names=names)
        )
        row = replace(row, unseen_share=share)
    return replace(row, status=Status.worst(verdict.status for verdict in verdicts)), verdicts


def stale_reasons(results: Results) -> list[str]:
    return [finding.message for finding in results.findings if finding.check == FRESHNESS.id]


def view(result: DataQuality, page: Page) -> Iterator[Block]:
    t = page.t
    assessed = [row for row in result.data_quality if row.status is not Status.UNASSESSED]
    if not assessed:
        return
    flagged = [row for row in assessed if row.status.is_alert]
    key = "data_quality.flagged" if flagged else "data_quality.clean"
    yield paragraph(t("data_quality.intro"), t(key, count=len(assessed), flagged=len(flagged)))
    title = t("data_quality.table", month=page.results.period)
    yield Table(None, title, _columns(flagged))
    yield Table("data_quality", title, _columns(result.data_quality), on_page=False)


def _columns(rows: list[ColumnRow]) -> list[Column]:
    column = columns_of(rows)
    return [
        column("column", "text", lambda row: row.column),
        column("baseline_blank", "pct", lambda row: row.baseline_blank),
        column("blank", "pct", lambda row: row.blank),
        column("unseen_share", "pct", lambda row: row.unseen_share),
        column("status", STATUS, lambda row: row.status),
    ]


SECTION = Section(
    DataQuality,
    analyse,
    view,
    requests=[Segments(), Features()],
    checks=[
        FRESHNESS,
        VOLUME,
        DUPLICATES,
        IGNORED_OUTCOMES,
        ABSENT_COLUMNS,
        ORPHANS,
        UNMATCHED_LABEL,
        MONTH_GAPS,
        TAPE_GAPS,
        NO_DECLINES,
        BLANKS,
        UNSEEN,
    ],
)
