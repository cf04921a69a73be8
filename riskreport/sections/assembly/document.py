"""The results as one document of blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from riskreport.blocks import STATUS, Block, Document, Item, Summary, Table, Text, Word, columns_of, paragraph
from riskreport.blocks.document import EVIDENCE_SHOWN
from riskreport.config import Settings
from riskreport.names import shortened
from riskreport.sections import NAMES, stability
from riskreport.sections.assembly.layout import chapters_of, leading_chart, split_technical, with_events
from riskreport.sections.assembly.overview import overview_document
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.assembly.summary import as_item, summarise, told
from riskreport.sections.core import Page, Status
from riskreport.sections.core.results import Results
from riskreport.sections.core.scope import conditions_text

LONGEST_VALUE = 120


def _page(results: Results, settings: Settings) -> Page:
    return Page(results, settings, settings.words, results.basis.headline_model)


def summary_of(results: Results, settings: Settings) -> Summary:
    return overview_document(results, settings).summary if results.is_summary else summarise(_page(results, settings))


def document_of(results: Results, settings: Settings, names: Sequence[str] | None = None) -> Document:
    """With the sections of these `names`, or with all."""
    if results.is_summary:
        return overview_document(results, settings)
    page = _page(results, settings)
    views = {name: list(with_events(_view(name, page), page)) for name in (*NAMES, "appendix")}
    # In the appendix, a scorecard's table would lose its heading.
    has_several = len(results.basis.scorecards) > 1
    chosen = {
        name: (views[name], [])
        if has_several and load_sections()[name].is_of_each_scorecard
        else split_technical(views[name])
        for name in (NAMES if names is None else names)
    }
    worst = next((finding for finding in told(page) if finding.action), None)
    summary = replace(summarise(page), chart=leading_chart(worst, views))
    return Document(
        summary=summary,
        findings=list(_findings(page, summary)),
        sections={name: own for name, (own, _) in chosen.items()},
        appendix=views["appendix"],
        chapters=chapters_of(list(chosen)),
        technical={name: tables for name, (_, tables) in chosen.items() if tables},
    )


def _view(name: str, page: Page) -> Iterable[Block]:
    section = load_sections()[name]
    view = partial(section.view, page.results.of(section.result))
    return (
        _for_each_scorecard(view, page)
        if section.is_of_each_scorecard and len(page.basis.scorecards) > 1
        else view(page)
    )


def _for_each_scorecard(view: Callable[[Page], Iterable[Block]], page: Page) -> Iterator[Block]:
    for name in page.basis.scorecards:
        if blocks := list(view(replace(page, model=name))):
            conditions = page.settings.models[name].applies_to
            rows = conditions_text(conditions, page) if conditions else page.t("scope.the_rest")
            yield Text(page.t("scope.scorecard", model=name, rows=rows), "heading")
            yield from blocks


def _findings(page: Page, summary: Summary) -> Iterator[Block]:
    """Those that page one has no room for, and what has changed since earlier reports."""
    t = page.t
    results = page.results
    items = [(one, as_item(one, page)) for one in results.findings if not one.standing and not one.cause]
    rest = [(one, item) for one, item in items if item not in summary.in_full or len(item.evidence) > EVIDENCE_SHOWN]
    if any(item.action for _, item in rest):
        yield paragraph(t("findings_page.continued"))
    else:
        yield paragraph(t("findings_page.none_left" if summary.alerts else "findings_page.no_alert"))
    yield from (item for _, item in rest if item.action)
    yield paragraph(summary.resolved, summary.lapsed)
    column = columns_of(results.findings)
    columns = [
        column("status", STATUS, lambda row: row.status),
        column("title", "text", lambda row: row.title),
        column("message", "text", lambda row: row.message),
        column("action", "text", lambda row: row.action),
        column("trend", Word("trend"), lambda row: row.trend),
        column("accepted", "text", lambda row: as_item(row, page).accepted or None),
        column("id", "text", lambda row: row.id),
        column("cause", "text", lambda row: row.cause),
    ]
    yield Table("findings", t("page.findings"), columns, on_page=False)
    steady = [item for one, item in rest if one.check == stability.FEATURE_PSI.id and one.status is Status.GREEN]
    others = [item for _, item in rest if not item.action and item not in steady]
    yield _passed(page, others, note=t("findings_page.steady_features", count=len(steady)) if steady else "")
    restated = columns_of(results.restated)
    columns = [
        restated("month", "month", lambda row: row.month),
        restated("figure", Word("figure"), lambda row: row.figure),
        restated("was", "count", lambda row: row.was),
        restated("now", "count", lambda row: row.now),
        restated("reported_in", "month", lambda row: row.reported_in),
    ]
    yield Table("restated", t("findings_page.restated"), columns, shown=slice(-12, None), anchor="restated")
    yield from _log(page)


def _log(page: Page) -> Iterator[Table]:
    def text(value: object) -> str:
        written = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        return page.t("findings_page.unset") if value is None else shortened(written, LONGEST_VALUE)

    change = columns_of(page.results.config_changes)
    columns = [
        change("setting", "text", lambda row: row.key),
        change("was", "text", lambda row: text(row.before)),
        change("now", "text", lambda row: text(row.after)),
    ]
    title = page.t("findings_page.config_changes", month=page.results.previous_period)
    yield Table("config_changes", title, columns, shown=slice(20))
    event = columns_of(page.results.events)
    columns = [event("month", "month", lambda row: row.month), event("event", "text", lambda row: row.text)]
    yield Table("events", page.t("findings_page.events"), columns, shown=slice(-12, None))


def _passed(page: Page, items: Sequence[Item], note: str) -> Table:
    column = columns_of(items)
    columns = [
        column("title", "text", lambda row: row.title),
        column("message", "text", lambda row: row.message),
        column("status", STATUS, lambda row: row.status),
    ]
    links = [item.section for item in items]
    return Table(None, page.t("findings_page.others"), columns, shown=slice(40), note=note, links=links)
