"""A document as one self-contained HTML page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from riskreport.blocks import Block, Chart, Definitions, Document, Item, Matrix, Pair, Table, Text
from riskreport.blocks.document import ACCEPTED_SHOWN
from riskreport.config import Settings
from riskreport.render.plot import FONTS, plot_of, tint
from riskreport.render.tables import table_text
from riskreport.render.templating import context, data_uri, fill, logo_uri
from riskreport.render.tiles import sparkline, tile_rows

LONG_TITLE = 45  # characters
FEW_FINDINGS = 4  # with fewer, the contents follow on page one


def render_page(document: Document, stored: Mapping[str, Any], settings: Settings) -> str:
    """`stored` is results.json, which a team's own templates have as `r`."""
    summary = document.summary
    values = context(summary, stored, settings)
    values |= {"fonts": Markup(FONTS), "accent_tint": tint(settings.branding.accent, 0.06), "logo": logo_uri(settings)}
    values |= {"has_long_title": len(values["title"]) > LONG_TITLE, "sparkline": sparkline}
    if summary.cards:
        return fill("overview.html", settings, values)
    writer = _Writer(settings, values)
    sections = {name: writer.section(name, blocks) for name, blocks in document.sections.items()}
    values |= {
        "has_short_summary": len(summary.in_full) < FEW_FINDINGS and not summary.named,
        "tile_rows": tile_rows(summary.tiles),
        "page_one_alerts": [item for item in summary.in_full if item.action],
        "page_one_others": [item for item in summary.in_full if not item.action],
        "page_one_accepted": summary.accepted[:ACCEPTED_SHOWN],
        "paragraphs": values["commentary"].strip().split("\n\n"),
        "findings_body": writer.blocks(document.findings),
        "sections": {name: body for name, body in sections.items() if body},
        "appendix_body": writer.blocks(document.appendix),
    }
    return fill("report.html", settings, values)


@dataclass(frozen=True)
class _Writer:
    settings: Settings
    values: Mapping[str, Any]

    def section(self, name: str, blocks: Iterable[Block]) -> Markup:
        built_in = self.blocks(blocks)
        own = self.settings.branding.templates
        if own and Path(own, "sections", f"{name}.html").is_file():
            return self._fill(f"sections/{name}.html", built_in=built_in)
        return built_in

    def blocks(self, blocks: Iterable[Block]) -> Markup:
        return Markup("\n").join(filter(None, map(self._block, blocks)))

    def _block(self, block: Block) -> Markup:
        match block:
            case Text():
                return self._fill("blocks/text.html", block=block) if block.text else Markup()
            case Table():
                is_shown = block.on_page and block.filled
                return (
                    self._fill("blocks/table.html", table=table_text(block, self.values["t"])) if is_shown else Markup()
                )
            case Chart():
                return self._chart(block)
            case Pair():
                first, second = sorted((self.blocks(block.left), self.blocks(block.right)), key=lambda side: not side)
                return self._fill("blocks/pair.html", left=first, right=second) if first else Markup()
            case Matrix():
                return self._fill("blocks/matrix.html", matrix=block)
            case Definitions():
                return self._fill("blocks/definitions.html", title=block.title, terms=self.blocks(block.terms))
            case Item():
                return self._fill("blocks/finding.html", finding=block)

    def _chart(self, chart: Chart) -> Markup:
        plot = plot_of(chart, self.settings.branding.accent)
        if not plot.has_data:
            return Markup()
        from riskreport.render.charts import draw

        image = data_uri(draw(plot, self.values["t"]), "image/svg+xml")
        return self._fill("blocks/chart.html", title=chart.title, image=image, legend=plot.legend)

    def _fill(self, template: str, **own: Any) -> Markup:
        return Markup(fill(template, self.settings, {**self.values, **own}).strip())
