"""A table as a template declares it. The page, the workbook and the Python API all show this one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from riskreport.wording import BLANK, Words

NUMBER_FORMATS = {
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


@dataclass(frozen=True)
class Column:
    key: str
    style: str  # of `Words.format_field`
    label: str

    @property
    def is_number(self) -> bool:
        return self.style in NUMBER_FORMATS


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: list[Column]
    rows: list[list[Any]]  # a cell is a value, or a mapping of value, low and high

    def flat(self, words: Words) -> "Table":
        """With the ends of each interval in columns of their own."""
        columns, cells = [], []
        for index, column in enumerate(self.columns):
            values = [row[index] for row in self.rows]
            columns.append(column)
            cells.append([value["value"] if isinstance(value, Mapping) else value for value in values])
            for end in ("low", "high") if any(isinstance(value, Mapping) for value in values) else ():
                columns.append(Column(f"{column.key}_{end}", column.style, words(f"columns.{end}", of=column.label)))
                cells.append([value[end] if isinstance(value, Mapping) else None for value in values])
        return Table(self.name, self.title, columns, [list(row) for row in zip(*cells, strict=True)])


def make_table(name: str, title: str, rows: Iterable[Any], specs: Sequence[Any], words: Words) -> Table:
    """A spec is "PATH:STYLE[:LABEL_KEY]", or (PATH, STYLE, LABEL). A column with nothing in it is left out."""
    rows = list(rows)
    columns, cells = [], []
    for spec in specs:
        if isinstance(spec, str):
            path, style, *named = spec.split(":")
            key = named[0] if named else path.rpartition(".")[2]
            column = Column(key, style, words(f"columns.{key}"))
        else:
            path, style, label = spec
            column = Column(label, style, label)
        values = [pick(row, path) for row in rows]
        if not all(map(_is_empty, values)):
            columns.append(column)
            cells.append(values)
    return Table(name, title, columns, [list(row) for row in zip(*cells, strict=True)])


def pick(row: Any, path: str | int) -> Any:
    """The value at a dotted path, or None if there is none on the way."""
    for step in str(path).split("."):
        if row is None:
            return None
        row = row.get(step) if isinstance(row, Mapping) else row[int(step)]
    return row


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, Mapping) and value["value"] is None and value["low"] is None)


def cell_text(value: Any, style: str, words: Words) -> tuple[str, str]:
    """A cell's main text, and its interval if it has one."""
    if not isinstance(value, Mapping):
        return words.format_field(value, style), ""
    if _is_empty(value):
        return BLANK, ""
    low, high = (words.format_field(value[end], style) for end in ("low", "high"))
    if value["value"] is None:
        return words("units.range", low=low, high=high), ""
    between = "units.signed_interval" if style == "auc_change" else "units.interval"
    interval = "" if value["low"] is None else words(between, low=low.rstrip("%"), high=high.rstrip("%"))
    return words.format_field(value["value"], style), interval
