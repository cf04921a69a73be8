"""A document as one self-contained HTML page."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup

from riskreport.blocks import Block, Chart, Document, Item, Matrix, Pair, Table, Text
from riskreport.blocks.document import ACCEPTED_SHOWN, EVIDENCE_SHOWN
from riskreport.config import Settings
from riskreport.render.plot import fonts_for, plot_of, tint
from riskreport.render.tables import table_text
from riskreport.render.templating import context, data_uri, fill, logo_uri
from riskreport.render.terms import Terms
from riskreport.render.tiles import sparkline, tile_rows
from riskreport.wording import Words

LONG_TITLE = 45  # characters
FEW_FINDINGS = 4  # with fewer and no chart, the contents follow on page one


def render_page(document: Document, stored: Mapping[str, Any], settings: Settings) -> str:
    """`stored` is results.json, which a team's own templates have as `r`."""
    summary = document.summary
    terms = Terms(settings.words)
    values = context(summary, stored, settings)
    values |= {
        "fonts": Markup(fonts_for(settings.language)),
        "accent_tint": tint(settings.branding.accent, 0.06),
        "logo": logo_uri(settings),
        "footer": Markup(re.sub(r"[^\w .,]", lambda mark: f"\\{ord(mark[0]):06x} ", settings.branding.confidentiality)),
        "has_long_title": len(values["title"]) > LONG_TITLE,
        "sparkline": sparkline,
        "with_terms": terms.link,
    }
    if summary.cards:
        return fill("overview.html", settings, values)
    writer = _Writer(settings, values, terms)
    sections = {name: body for name, blocks in document.sections.items() if (body := writer.section(name, blocks))}
    technical = {name: body for name, blocks in document.technical.items() if (body := writer.part(blocks))}

    def link(section: str) -> str:
        """To the evidence, or else to the list of findings."""
        printed = (section, "delinquency") if section == "causes" else (section,)
        return "#" + next((name for name in printed if name in (*sections, "appendix")), "findings")

    values["link"] = link
    chapters = [(chapter, [name for name in names if name in sections]) for chapter, names in document.chapters]
    in_body = [(chapter, names) for chapter, names in chapters if names and chapter != "appendix"]
    on_page_one = [*summary.story, *summary.caveat, summary.baseline]
    on_page_one += [
        text for item in summary.in_full for one in (item, *item.evidence) for text in (one.title, one.message)
    ]
    on_page_one += [text for tile in summary.tiles for text in (tile.label, *tile.notes)]
    values |= {
        "has_short_summary": len(summary.in_full) < FEW_FINDINGS and not (summary.named or summary.chart),
        "tile_rows": tile_rows(summary.tiles),
        "page_one_chart": writer.part([summary.chart] if summary.chart else []),
        "beside_chart": 0 if not summary.chart else 1 if summary.alerts else 2,
        "page_one_accepted": summary.accepted[:ACCEPTED_SHOWN],
        "page_one_terms": terms.found_in(" ".join(on_page_one)),
        "evidence_shown": EVIDENCE_SHOWN,
        "paragraphs": values["commentary"].strip().split("\n\n"),
        "findings_body": writer.part(document.findings),
        "sections": sections,
        "chapters": in_body,
        "contents": list(_contents(in_body, settings.words)),
        "appendix_sections": [name for chapter, names in chapters if chapter == "appendix" for name in names],
        "technical": technical,
        "appendix_body": writer.part(document.appendix),
    }
    return fill("report.html", settings, values | {"glossary": terms.glossary})


def _contents(chapters: Sequence[tuple[str | None, Sequence[str]]], words: Words) -> Iterator[tuple[str, str, bool]]:
    """Each entry's anchor and title, and whether it is a chapter."""
    for chapter, names in chapters:
        if chapter:
            yield f"chapter-{chapter}", words.format_field(chapter, "chapters"), True
        for name in names:
            yield name, words.format_field(name, "sections"), False
    yield "appendix", words("page.appendix"), True


@dataclass(frozen=True)
class _Writer:
    settings: Settings
    values: Mapping[str, Any]
    terms: Terms
    drawn: dict[int, Markup] = field(default_factory=dict)  # page one's chart is a section's too

    def section(self, name: str, blocks: Iterable[Block]) -> Markup:
        built_in = self.part(blocks)
        own = self.settings.branding.templates
        if own and Path(own, "sections", f"{name}.html").is_file():
            return self._fill(f"sections/{name}.html", built_in=built_in)
        return built_in

    def part(self, blocks: Iterable[Block]) -> Markup:
        self.terms.linked.clear()
        return self._blocks(blocks)

    def _blocks(self, blocks: Iterable[Block]) -> Markup:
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
                if id(block) not in self.drawn:
                    self.drawn[id(block)] = self._chart(block) if block.has_data else Markup()
                return self.drawn[id(block)]
            case Pair():
                first, second = sorted((self._blocks(block.left), self._blocks(block.right)), key=lambda side: not side)
                return self._fill("blocks/pair.html", left=first, right=second) if first else Markup()
            case Matrix():
                return self._fill("blocks/matrix.html", matrix=block)
            case Item():
                return self._fill("blocks/finding.html", finding=block)

    def _chart(self, chart: Chart) -> Markup:
        from riskreport.render.charts import draw

        plot = plot_of(chart, self.settings.branding.accent)
        image = data_uri(draw(plot, self.values["t"]), "image/svg+xml")
        return self._fill("blocks/chart.html", title=chart.title, image=image, legend=plot.legend)

    def _fill(self, template: str, **own: Any) -> Markup:
        return Markup(fill(template, self.settings, {**self.values, **own}).strip())
