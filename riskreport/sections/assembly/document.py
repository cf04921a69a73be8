"""The results as one document of blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from riskreport.blocks import (
    STATUS,
    Block,
    Chart,
    Document,
    Item,
    Line,
    Pair,
    Rule,
    Summary,
    Table,
    Text,
    Word,
    columns_of,
    paragraph,
)
from riskreport.config import Settings
from riskreport.sections import NAMES, stability
from riskreport.sections.assembly.overview import overview_document
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.assembly.summary import as_item, fitting_page_one, summarise
from riskreport.sections.core import Page, Status
from riskreport.sections.core.results import Results
from riskreport.sections.core.scope import conditions_text
from riskreport.wording import Words

LONGEST_VALUE = 120
MOST_EVENTS = 6  # on a chart


def _page(results: Results, settings: Settings) -> Page:
    return Page(results, settings, Words(settings.language, settings.currency), results.basis.headline_model)


def summary_of(results: Results, settings: Settings) -> Summary:
    return overview_document(results, settings).summary if results.is_summary else summarise(_page(results, settings))


def document_of(results: Results, settings: Settings, names: Sequence[str] | None = None) -> Document:
    """With the sections of these `names`, or with all."""
    if results.is_summary:
        return overview_document(results, settings)
    page = _page(results, settings)
    sections = load_sections()

    def view(name: str) -> list[Block]:
        section = sections[name]
        result = results.of(section.result)
        if section.is_of_each_scorecard and len(results.basis.scorecards) > 1:
            return _with_events(_for_each_scorecard(partial(section.view, result), page), page)
        return _with_events(section.view(result, page), page)

    summary = summarise(page)
    chosen = {name: view(name) for name in (NAMES if names is None else names)}
    return Document(summary, list(_findings(page, summary)), chosen, view("appendix"))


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
    in_full, _ = fitting_page_one(results.findings)
    rest = [finding for finding in results.findings if not finding.standing and finding not in in_full]
    yield paragraph(t("findings_page.continued" if rest else "findings_page.none_left"))
    yield from (as_item(finding, t) for finding in rest if finding.action)
    yield paragraph(summary.resolved, summary.lapsed)

    column = columns_of(results.findings)
    columns = [
        column("status", STATUS, lambda row: row.status),
        column("title", "text", lambda row: row.title),
        column("message", "text", lambda row: row.message),
        column("action", "text", lambda row: row.action),
        column("trend", Word("trend"), lambda row: row.trend),
        column("accepted", "text", lambda row: as_item(row, t).accepted or None),
        column("id", "text", lambda row: row.id),
    ]
    yield Table("findings", t("page.findings"), columns, on_page=False)

    steady = [one for one in rest if one.check == stability.FEATURE_PSI.id and one.status is Status.GREEN]
    others = [as_item(one, t) for one in rest if not one.action and one not in steady]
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
        return page.t("findings_page.unset") if value is None else _shortened(written, LONGEST_VALUE)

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


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _with_events(blocks: Iterable[Block], page: Page) -> list[Block]:
    """The team's events, marked on each chart over time that reaches them."""
    marked = []
    for block in blocks:
        if isinstance(block, Pair):
            block = Pair(_with_events(block.left, page), _with_events(block.right, page))
        elif isinstance(block, Chart) and block.x_style == "month":
            months = [
                str(x) for layer in block.layers if isinstance(layer, Line) for x, y in layer.points if y is not None
            ]
            events = [one for one in page.results.events if months and min(months) <= one.month <= max(months)]
            rules = [
                Rule(one.month, page.t("legend.event", month=one.month, text=_shortened(one.text, 40)), "reference")
                for one in events[-MOST_EVENTS:]
            ]
            block = replace(block, layers=[*block.layers, *rules])
        marked.append(block)
    return marked


def _passed(page: Page, items: Sequence[Item], note: str) -> Table:
    column = columns_of(items)
    columns = [
        column("status", STATUS, lambda row: row.status),
        column("title", "text", lambda row: row.title),
        column("message", "text", lambda row: row.message),
    ]
    return Table(None, page.t("findings_page.others"), columns, shown=slice(40), note=note)
