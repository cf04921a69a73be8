"""Every table as a sheet, with real numbers and formats."""

import io
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from riskreport.config import Settings
from riskreport.render.tables import NUMBER_FORMATS, Table
from riskreport.wording import Words

HEADER_ROW = 2


def render_workbook(tables: Sequence[Table], settings: Settings) -> bytes:
    words, content = Words(settings.language, settings.currency), io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # A fixed date, so that the same results give the same bytes.
        book.set_properties({"title": settings.title or settings.name, "created": datetime(2000, 1, 1)})
        formats = {style: book.add_format({"num_format": pattern}) for style, pattern in NUMBER_FORMATS.items()}
        formats["title"] = book.add_format({"bold": True, "font_size": 12})
        formats["header"] = book.add_format(
            {
                "bold": True,
                "font_color": "white",
                "bg_color": settings.branding.accent,
                "text_wrap": True,
                "valign": "top",
            }
        )
        contents = book.add_worksheet("contents")
        contents.set_column(0, 0, 32)
        taken = {"contents", "history"}  # Excel reserves the second
        for row, table in enumerate(tables):
            name = _sheet_name(table.name, taken)
            contents.write_url(row, 0, f"internal:'{name}'!A1", string=name)
            contents.write_string(row, 1, table.title)
            _write(book.add_worksheet(name), table.flat(words), formats, words)
    return content.getvalue()


def _sheet_name(name: str, taken: set[str]) -> str:
    safe = re.sub(r"[^\w .-]", "_", name)
    suffixes = ("" if number == 1 else f" {number}" for number in range(1, len(taken) + 2))
    unique = next(one for suffix in suffixes if (one := safe[: 31 - len(suffix)] + suffix).lower() not in taken)
    taken.add(unique.lower())
    return unique


def _write(sheet: Any, table: Table, formats: dict[str, Any], words: Words) -> None:
    """Text always goes through write_string, so that =1+1 stays text."""
    sheet.write_string(0, 0, table.title, formats["title"])
    sheet.freeze_panes(HEADER_ROW + 1, 1)
    for index, column in enumerate(table.columns):
        sheet.write_string(HEADER_ROW, index, column.label, formats["header"])
        width = 14
        for row, cells in enumerate(table.rows, HEADER_ROW + 1):
            value = cells[index]
            if column.is_number and isinstance(value, int | float):
                sheet.write_number(row, index, value, formats[column.style])
            elif value is not None:
                text = value if column.style == "month" else words.format_field(value, column.style)
                sheet.write_string(row, index, text)
                width = max(width, min(len(text) + 2, 90))
        sheet.set_column(index, index, width)
