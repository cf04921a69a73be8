"""Where loans got worse, and since when. Its alerts are told by the early warning, the segments or the bad rate."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from riskreport.blocks import STATUS, Block, Chart, Level, Line, Pair, Rule, Table, Word, columns_of, paragraph
from riskreport.metrics.hazards import Kind
from riskreport.months import month_name
from riskreport.sections.core import Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.causes import Found

CHARTED = 2
SEASONED_ARREARS = Check("seasoned_arrears", Topic.BOOK, ("early_warning_ratio",))


@dataclass(frozen=True)
class MonthRatio:
    month: str
    ratio: float


@dataclass(frozen=True)
class Cause:
    kind: Kind
    column: str | None  # None if it is in all loans
    value: str | None
    since: str
    ratio: float
    status: Status
    months: list[MonthRatio]  # of application for new loans, and of the calendar for the whole book


@dataclass(frozen=True)
class Causes:
    causes: list[Cause] = field(default_factory=list)


def analyse(study: Study) -> tuple[Causes, list[Verdict]]:
    verdicts = []
    if seasoned := study.search.seasoned:
        verdicts.append(
            study.of_cause(SEASONED_ARREARS, seasoned).not_green_under(study.search_doubt).quiet_unless_alert()
        )
    return Causes(list(map(_cause, study.search.causes))), verdicts


def _cause(found: Found) -> Cause:
    return Cause(
        kind=found.step.kind,
        column=found.column,
        value=found.value,
        since=month_name(found.step.since),
        ratio=found.step.ratio,
        status=found.status,
        months=[MonthRatio(month_name(month), ratio) for month, ratio in found.months.items()],
    )


def view(result: Causes, page: Page) -> Iterator[Block]:
    if not result.causes:
        return
    t = page.t
    yield paragraph(t("causes.intro_tape" if page.basis.outcome == "tape" else "causes.intro"))
    column = columns_of(result.causes)
    columns = [
        column("where", "text", lambda row: _place(row, page)),
        column("kind", Word("cause_kind"), lambda row: row.kind),
        column("since", "month", lambda row: row.since),
        column("ratio", "two", lambda row: row.ratio),
        column("status", STATUS, lambda row: row.status),
    ]
    table = Table("causes", t("causes.table"), columns, note=t("causes.note"))
    charts = [_chart(cause, page) for cause in result.causes[:CHARTED]]
    if len(charts) == 1:
        yield Pair(charts, [table])
    else:
        yield table
        yield Pair(charts[:1], charts[1:])


def _place(cause: Cause, page: Page) -> str:
    return page.t("causes.value", column=cause.column, value=cause.value) if cause.column else page.t("causes.all")


def _chart(cause: Cause, page: Page) -> Chart:
    t = page.t
    points = [(row.month, row.ratio) for row in cause.months]
    is_drawn = points and cause.since <= points[-1][0]
    is_logged = any(event.month == cause.since for event in page.results.events)  # and so has a rule already
    layers = (
        Level(1, t("legend.as_expected")),
        Line(points, t(f"legend.{cause.kind}"), dots=True),
        Rule(cause.since if is_drawn and not is_logged else None, t("legend.start")),
    )
    return Chart(
        t("causes.chart", place=_place(cause, page), ratio=cause.ratio, since=cause.since),
        "month",
        "two",
        layers,
        shows=[f"segment_delinquency:{cause.column}={cause.value}"]
        if cause.column
        else ["early_warning", *["delinquency_rate"] * (page.basis.outcome != "tape")],
    )


SECTION = Section(Causes, analyse, view, checks=[SEASONED_ARREARS])
