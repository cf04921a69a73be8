"""Where the blocks go: sections into chapters, technical tables to the appendix, and one chart to page one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from riskreport.blocks import Block, Chart, Line, Pair, Rule, Table, leaves
from riskreport.names import shortened
from riskreport.sections import CHAPTERS
from riskreport.sections.core import Page
from riskreport.sections.core.results import Finding

MOST_EVENTS = 6  # on a chart
LONGEST_EVENT = 40


def chapters_of(names: Sequence[str]) -> list[tuple[str | None, list[str]]]:
    """In the order given. One that leaves a chapter and comes back to it has no chapters."""
    chapter_of = {name: chapter for chapter, own in CHAPTERS.items() for name in own}
    runs: list[tuple[str | None, list[str]]] = [(key, list(own)) for key, own in groupby(names, chapter_of.get)]
    keys = [key for key, _ in runs]
    return runs if len(set(keys)) == len(keys) and "appendix" not in keys[:-1] else [(None, list(names))]


def split_technical(blocks: Iterable[Block]) -> tuple[list[Block], list[Block]]:
    """Those for the section, and those for the appendix. A pair goes whole."""
    sides: tuple[list[Block], list[Block]] = [], []
    for block in blocks:
        parts = list(leaves([block]))
        sides[bool(parts) and all(isinstance(part, Table) and part.is_technical for part in parts)].append(block)
    return sides


def leading_chart(worst: Finding | None, sections: Mapping[str, Sequence[Block]]) -> Chart | None:
    """The one that shows the worst finding; with none, where the loans are heading."""
    charts = {name: [one for one in leaves(blocks) if isinstance(one, Chart)] for name, blocks in sections.items()}
    with_data = [chart for own in charts.values() for chart in own if chart.has_data]
    for key in (worst.id, worst.check) if worst else ("forecast", "delinquency_rate", "approval_rate"):
        if found := next((chart for chart in with_data if key in chart.shows), None):
            return found
    return next((chart for chart in charts.get(worst.section, []) if chart.has_data), None) if worst else None


def with_events(blocks: Iterable[Block], page: Page) -> Iterator[Block]:
    """The team's events, marked on each chart over time that reaches them."""
    for block in blocks:
        if isinstance(block, Pair):
            yield Pair(list(with_events(block.left, page)), list(with_events(block.right, page)))
        elif isinstance(block, Chart) and block.x_style == "month":
            lines = [layer for layer in block.layers if isinstance(layer, Line)]
            months = [str(x) for line in lines for x, y in line.points if y is not None]
            events = [one for one in page.results.events if months and min(months) <= one.month <= max(months)]
            rules = [
                Rule(
                    one.month,
                    page.t("legend.event", month=one.month, text=shortened(one.text, LONGEST_EVENT)),
                    "reference",
                )
                for one in events[-MOST_EVENTS:]
            ]
            yield replace(block, layers=[*block.layers, *rules])
        else:
            yield block
