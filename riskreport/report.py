"""A finished report, as Python sees it."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskreport.config import Settings
from riskreport.render.pages import render_page
from riskreport.render.tables import flat_columns
from riskreport.sections.assembly.document import document_of
from riskreport.sections.assembly.overview import Overview
from riskreport.sections.core.results import Results
from riskreport.wording import Words

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Report:
    period: str
    status: str
    paths: dict[str, Path]  # by format: html, pdf, xlsx, json
    results: dict[str, Any] = field(repr=False)  # as in results.json
    typed: Results = field(repr=False)
    settings: Settings = field(repr=False)

    @property
    def problems(self) -> list[str]:
        """Of a summary: a line for each portfolio that failed or is stale."""
        return self.typed.of(Overview).problems if self.typed.is_summary else []

    @cached_property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Every table of every section, by name, with unrounded numbers."""
        import pandas as pd

        frames = {}
        for name, table in document_of(self.typed, self.settings).tables.items():
            columns = flat_columns(table, Words(self.settings.language))
            rows = list(zip(*(column.cells for column in columns), strict=True))
            frames[name] = pd.DataFrame(rows, columns=[column.key for column in columns])
        return frames

    def _repr_html_(self) -> str:
        """The whole report in a notebook, in a frame so that its styles stay its own."""
        document = document_of(self.typed, self.settings, self.settings.sections)
        page = html.escape(render_page(document, self.results, self.settings))
        return f'<iframe title="riskreport" sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'
