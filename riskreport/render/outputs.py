"""The files of one report."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from riskreport.blocks import Document
from riskreport.config import Settings
from riskreport.errors import ConfigError, OutputError
from riskreport.render.pages import render_page

FILE_NAMES = {"html": "report.html", "pdf": "report.pdf", "xlsx": "report.xlsx", "json": "results.json"}


def chosen_formats(formats: str | Collection[str]) -> set[str]:
    chosen = {name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)}
    if unknown := chosen - FILE_NAMES.keys():
        raise ConfigError(f"{min(unknown)!r} is not a format. Choose from {', '.join(FILE_NAMES)}.", code="bad_option")
    return chosen


def render_files(
    document: Document, stored: Mapping[str, Any], settings: Settings, formats: Collection[str]
) -> tuple[dict[str, bytes], OutputError | None]:
    """Each file's content by its name, and why the PDF is missing if it is: the other files are still worth saving."""
    files = {"json": json.dumps(stored, ensure_ascii=False, allow_nan=False, indent=1).encode()}
    failure = None
    page = render_page(document, stored, settings) if "html" in formats or "pdf" in formats else ""
    if "html" in formats:
        files["html"] = page.encode()
    if "xlsx" in formats:
        from riskreport.render.workbook import render_workbook

        files["xlsx"] = render_workbook(document.tables, settings)
    if "pdf" in formats:
        from riskreport.render.pdf import render_pdf

        try:
            files["pdf"] = render_pdf(page)
        except OutputError as error:
            failure = error
    return {FILE_NAMES[name]: content for name, content in files.items()}, failure
