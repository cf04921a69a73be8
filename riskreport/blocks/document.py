"""The other blocks, and a whole report in them. All text is plain, and in the reader's language."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from riskreport.blocks.chart import Chart
from riskreport.blocks.table import Table

ACCEPTED_SHOWN = 4  # on page one
EVIDENCE_SHOWN = 3  # there, under one finding


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["paragraph", "aside", "heading"] = "paragraph"
    lead: str = ""  # in bold, before it


def paragraph(*sentences: str, lead: str = "") -> Text:
    """Of the sentences that are not empty."""
    return Text(" ".join(filter(None, sentences)), lead=lead)


def aside(*sentences: str) -> Text:
    return Text(paragraph(*sentences).text, "aside")


@dataclass(frozen=True)
class Matrix:
    """A small grid whose cells each have a name and a count; None cannot be known."""

    title: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[tuple[str, float | None]]]


@dataclass(frozen=True)
class Item:
    """A finding."""

    status: str
    trend: str | None
    title: str
    message: str
    action: str | None
    accepted: str = ""  # by whom, and until when
    section: str = ""  # that has its evidence
    evidence: "Sequence[Item]" = ()  # other alerts with the same cause


@dataclass(frozen=True)
class Pair:
    """Side by side on a page, and stacked on a phone. An empty side takes no room."""

    left: "Sequence[Block]"
    right: "Sequence[Block]"


Block = Text | Table | Chart | Pair | Matrix | Item


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    dates: str
    notes: Sequence[str] = ()
    trend: Sequence[float | None] = ()
    section: str = ""  # that has its evidence


@dataclass(frozen=True)
class Card:
    """One portfolio in a summary."""

    title: str
    status: str
    link: str | None
    problem: str
    figures: Sequence[Tile]
    findings: Sequence[Item]
    more: str


@dataclass(frozen=True)
class Summary:
    """Page one, which the email and the console repeat."""

    period: str
    status: str
    verdict: str
    baseline: str = ""
    scope: str = ""  # the filter, if there is one
    story: Sequence[str] = ()
    chart: Chart | None = None
    tiles: Sequence[Tile] = ()
    alerts: Sequence[Item] = ()
    in_full: Sequence[Item] = ()  # the findings that page one has room for, worst first
    named: Sequence[Item] = ()  # the further alerts that it has room to name
    accepted: Sequence[Item] = ()
    more_alerts: str = ""
    lapsed: str = ""
    resolved: str = ""
    restated: str = ""
    caveat_status: str = ""
    caveat: Sequence[str] = ()
    cards: Sequence[Card] = ()  # in place of all those, for several portfolios


@dataclass(frozen=True)
class Document:
    summary: Summary
    findings: Sequence[Block]
    sections: Mapping[str, Sequence[Block]]
    appendix: Sequence[Block]
    chapters: Sequence[tuple[str | None, Sequence[str]]] = ()  # each with the names of its sections
    technical: Mapping[str, Sequence[Block]] = field(default_factory=dict)  # the sections' tables for the appendix

    @property
    def tables(self) -> dict[str, Table]:
        """Those that have a name and something in them."""
        parts = (*self.sections.values(), *self.technical.values(), self.findings, self.appendix)
        tables = [block for part in parts for block in leaves(part) if isinstance(block, Table)]
        return {table.name: table for table in tables if table.name and table.filled}


def leaves(blocks: Iterable[Block]) -> Iterator[Block]:
    """With each pair opened."""
    for block in blocks:
        yield from leaves((*block.left, *block.right)) if isinstance(block, Pair) else [block]
