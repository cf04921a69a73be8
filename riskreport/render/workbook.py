"""Every table as a sheet, with real numbers and formats."""

import io
import re
from collections.abc import Mapping
from datetime import datetime
from itertools import count
from typing import Any

import xlsxwriter

from riskreport.blocks import Table
from riskreport.blocks.table import NumberStyle
from riskreport.config import Settings
from riskreport.render.tables import flat_columns, is_number
from riskreport.wording import Words

HEADER_ROW = 2
LONGEST_NAME = 31  # of a sheet
NUMBER_FORMATS: dict[NumberStyle, str] = {
    "int": "#,##0",
    "count": "#,##0.0",
    "signed": "+#,##0;-#,##0;0",
    "money": "#,##0",
    "money_change": "+#,##0;-#,##0;0",
    "pct": "0.00%",
    "pct0": "0%",
    "points": "+0.00%;-0.00%;0.00%",
    "auc": "0.000",
    "auc_change": "+0.000;-0.000;0.000",
    "two": "0.00",
    "p": "0.0000",
    "score": "General",
}


def render_workbook(tables: Mapping[str, Table], settings: Settings) -> bytes:
    words = settings.words
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # A fixed date, so that the same results give the same bytes.
        book.set_properties({"title": settings.title or settings.name, "created": datetime(2000, 1, 1)})
        formats = {str(style): book.add_format({"num_format": pattern}) for style, pattern in NUMBER_FORMATS.items()}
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
        for row, (full_name, table) in enumerate(tables.items()):
            name = _sheet_name(full_name, taken)
            contents.write_url(row, 0, f"internal:'{name}'!A1", string=name)
            contents.write_string(row, 1, words.label(table.title))
            _write(book.add_worksheet(name), table, formats, words)
    return content.getvalue()


def _sheet_name(name: str, taken: set[str]) -> str:
    safe = re.sub(r"[^\w .-]", "_", name)
    unique = safe[:LONGEST_NAME]
    suffixes = (f" {number}" for number in count(2))
    while unique.lower() in taken:
        suffix = next(suffixes)
        unique = safe[: LONGEST_NAME - len(suffix)] + suffix
    taken.add(unique.lower())
    return unique


def _write(sheet: Any, table: Table, formats: dict[str, Any], words: Words) -> None:
    """Text always goes through write_string, so that =1+1 stays text."""
    sheet.write_string(0, 0, words.label(table.title), formats["title"])
    sheet.freeze_panes(HEADER_ROW + 1, 1)
    for index, column in enumerate(flat_columns(table, words)):
        sheet.write_string(HEADER_ROW, index, column.label, formats["header"])
        width = 14
        for row, value in enumerate(column.cells, HEADER_ROW + 1):
            if is_number(column) and isinstance(value, int | float):
                sheet.write_number(row, index, value, formats[str(column.style)])
            elif value is not None:
                text = str(value) if column.style == "month" else words.format_field(value, str(column.style))
                sheet.write_string(row, index, text)
                width = max(width, min(len(text) + 2, 90))
        sheet.set_column(index, index, width)
