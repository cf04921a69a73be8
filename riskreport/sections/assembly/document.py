"""The results as one document of blocks."""

from collections.abc import Iterator, Sequence

from riskreport.blocks import STATUS, Block, Document, Item, Summary, Table, Word, columns_of, paragraph
from riskreport.config import Settings
from riskreport.sections import NAMES, stability
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.assembly.summary import as_item, fitting_page_one, summarise
from riskreport.sections.core import Page, Status
from riskreport.sections.core.results import Results
from riskreport.wording import Words


def _page(results: Results, settings: Settings) -> Page:
    return Page(results, settings, Words(settings.language, settings.currency))


def summary_of(results: Results, settings: Settings) -> Summary:
    return summarise(_page(results, settings))


def document_of(results: Results, settings: Settings, names: Sequence[str] | None = None) -> Document:
    """With the sections of these `names`, or with all."""
    page = _page(results, settings)
    sections = load_sections()

    def view(name: str) -> list[Block]:
        return list(sections[name].view(results.of(sections[name].result), page))

    summary = summarise(page)
    chosen = {name: view(name) for name in (NAMES if names is None else names)}
    return Document(summary, list(_findings(page, summary)), chosen, view("appendix"))


def _findings(page: Page, summary: Summary) -> Iterator[Block]:
    """Those that page one has no room for, and what has changed since earlier reports."""
    t = page.t
    results = page.results
    in_full, _ = fitting_page_one(results.findings)
    rest = [finding for finding in results.findings if not finding.standing and finding not in in_full]
    yield paragraph(t("findings_page.continued" if rest else "findings_page.none_left"))
    yield from (as_item(finding) for finding in rest if finding.action)
    yield paragraph(summary.resolved)

    column = columns_of(results.findings)
    columns = [
        column("status", STATUS, lambda row: row.status),
        column("title", "text", lambda row: row.title),
        column("message", "text", lambda row: row.message),
        column("action", "text", lambda row: row.action),
        column("trend", Word("trend"), lambda row: row.trend),
        column("id", "text", lambda row: row.id),
    ]
    yield Table("findings", t("page.findings"), columns, on_page=False)

    steady = [one for one in rest if one.check == stability.FEATURE_PSI.id and one.status is Status.GREEN]
    others = [as_item(one) for one in rest if not one.action and one not in steady]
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


def _passed(page: Page, items: Sequence[Item], note: str) -> Table:
    column = columns_of(items)
    columns = [
        column("status", STATUS, lambda row: row.status),
        column("title", "text", lambda row: row.title),
        column("message", "text", lambda row: row.message),
    ]
    return Table(None, page.t("findings_page.others"), columns, shown=slice(40), note=note)
