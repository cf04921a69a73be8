"""A finished report, as Python sees it."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskreport.config import Settings
from riskreport.render.pages import render_page
from riskreport.wording import Words

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Report:
    period: str
    status: str
    paths: dict[str, Path]  # by format: html, pdf, xlsx, json
    results: dict[str, Any] = field(repr=False)  # as in results.json
    settings: Settings = field(repr=False)

    @cached_property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Every table of every section, by name, with unrounded numbers."""
        import pandas as pd

        page = render_page(self.results, self.settings.model_copy(update={"sections": None}), with_charts=False)
        flat = [table.flat(Words(self.settings.language)) for table in page.tables]
        return {
            table.name: pd.DataFrame(table.rows, columns=[column.key for column in table.columns]) for table in flat
        }

    def _repr_html_(self) -> str:
        """The whole report in a notebook, in a frame so that its styles stay its own."""
        page = html.escape(render_page(self.results, self.settings).html)
        return f'<iframe title="riskreport" sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


def stale_reasons(results: Mapping[str, Any]) -> list[str]:
    return [finding["message"] for finding in results["findings"] if finding["check"] == "freshness"]
