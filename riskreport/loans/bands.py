"""Numbers in bands: at stated edges, or, for a segment with many values, at round ones near its fifths."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from riskreport import limits
from riskreport.config import Settings
from riskreport.loans.queries import among, fetch, fetch_columns, fetch_row, number, rounded_up, without_codes
from riskreport.metrics.tally import quantile_positions
from riskreport.names import BLANKS, label_key, name_key, words_of
from riskreport.sources import Field, Frame, Kind, Table
from riskreport.sources.numbers import loose_numbers

MOST_VALUES = 20  # of a segment that is not banded
FIRST_MONTHS = 12  # that set the edges, so that the bands and their findings stay the same from month to month
GLANCE = 2000  # rows
_SETTINGS = ("applications.segments", "applications.protected")
CODE_NAME = r"\b(id|no|nr|code|cd|zip\w*|post\w*|naics|sic|msa|branch|dealer|store|region|state)$|코드|번호|지점"


def band_names(edges: Sequence[float]) -> tuple[str, ...]:
    """In plain characters and no language, since a config may name them."""
    ends = [f"{edge + 0:,.12g}" for edge in edges]
    dash = " - " if edges[0] < 0 else "-"
    return f"<{ends[0]}", *(dash.join(pair) for pair in pairwise(ends)), f"{ends[-1]}+"


def in_bands(values: nw.Expr, edges: Sequence[float]) -> nw.Expr:
    """An edge belongs to the band above it."""
    names = band_names(edges)

    def search(low: int, high: int) -> nw.Expr:
        if low == high:
            return nw.lit(names[low])
        middle = (low + high) // 2
        return nw.when(values < number(edges[middle])).then(search(low, middle)).otherwise(search(middle + 1, high))

    return nw.when(~values.is_null()).then(search(0, len(edges)))


def numbers_to_read(table: Table, settings: Settings) -> dict[str, Field]:
    """A second field, of numbers, for each segment that holds many of them as text."""
    fields = {}
    schema = table.frame.collect_schema()
    for alias in _segments(table, settings):
        is_text = not schema[alias].is_numeric() and f"{alias}_number" not in schema
        if is_text and (words := _words_among_numbers(table.frame, alias)) is not None:
            field = table.fields[alias]
            codes = (*words, *settings.codes_of(field.column))
            fields[f"{alias}_number"] = replace(field, kind=Kind.NUMBER, codes=codes, may_be_text=True)
    return fields


def with_banded_segments(table: Table, rows: Frame, settings: Settings) -> tuple[Table, Frame]:
    """`rows` are the table's that count. Words and codes among the numbers stay values of their own."""
    schema = rows.collect_schema()
    fields = dict(table.fields)
    for alias in _segments(table, settings):
        numeric = alias if schema[alias].is_numeric() else f"{alias}_number"
        if numeric not in schema:
            continue
        codes = (*fields[numeric].codes, *settings.codes_of(fields[alias].column))
        values = without_codes(numeric, codes).cast(nw.Float64).fill_nan(None)
        numbers = rows.select("month", value=values).filter(nw.col("value").abs() < 1e100)
        if len(fetch(numbers.select("value").unique().head(MOST_VALUES + 1))) <= MOST_VALUES:
            continue
        edges = _round_edges(numbers)
        blanks = among(alias, [code for code in fields[numeric].codes if label_key(code) in BLANKS])
        own = nw.when(~blanks).then(nw.col(alias).cast(nw.String))
        rows = rows.with_columns(**{alias: nw.coalesce(in_bands(values, edges), own)})
        fields[alias] = replace(fields[alias], order=band_names(edges))
    return replace(table, fields=fields), rows


def _segments(table: Table, settings: Settings) -> list[str]:
    """Those that could be measurements."""
    grouped = {name_key(name) for name, rule in settings.applications.derived.items() if rule.groups is not None}
    return [
        alias
        for alias, field in table.fields.items()
        if field.setting in _SETTINGS
        and field.kind is Kind.LABEL
        and not field.order
        and name_key(field.column) not in grouped
        and not re.search(CODE_NAME, words_of(field.column))
    ]


def _words_among_numbers(frame: Frame, alias: str) -> list[str] | None:
    """None unless the column holds many numbers and few words."""

    def commonest(rows: Frame) -> dict[str, int]:
        counted = rows.group_by(alias).agg(rows=nw.len()).sort("rows", descending=True).head(limits.CATEGORIES)
        return {str(row[alias]): row["rows"] for row in fetch(counted).to_pylist() if row[alias] is not None}

    def non_numbers(found: dict[str, int]) -> list[str]:
        numbers = loose_numbers(pa.array(list(found), pa.string())).to_pylist()
        return [text for text, value in zip(found, numbers, strict=True) if value is None]

    glance = commonest(frame.select(alias).head(GLANCE))
    if len(set(map(label_key, glance)) - BLANKS) > 1 and len(non_numbers(glance)) == len(glance):
        return None
    found = commonest(frame)
    words = non_numbers(found)
    in_words = sum(found[word] for word in words if label_key(word) not in BLANKS)
    is_mostly_numbers = len(found) >= limits.CATEGORIES or in_words < sum(found.values()) / 3
    is_code = any(re.match(r"\s*0\d", text) for text in found)
    return words if len(found) - len(words) > MOST_VALUES >= len(words) and is_mostly_numbers and not is_code else None


def _round_edges(numbers: Frame) -> list[float]:
    first = fetch_row(numbers, first=nw.col("month").min())["first"]
    early = numbers.filter(nw.col("month") < first + FIRST_MONTHS)
    for rows in (early, numbers):
        coarse = rows.select(value=rounded_up(nw.col("value"), bits=14))
        counted = fetch_columns(coarse.group_by("value").agg(rows=nw.len()).sort("value"))
        if len(counted["value"]) > MOST_VALUES:
            break
    values = counted["value"]
    fifths = values[quantile_positions(counted["rows"].astype(np.float64), [0.2, 0.4, 0.6, 0.8])]
    if fifths[0] == fifths[-1]:  # nearly all rows have one value
        fifths = np.quantile(values, [0.2, 0.4, 0.6, 0.8])
    gap = np.diff(np.unique(fifths)).min(initial=abs(fifths[-1]) or 1)
    edges = np.unique(fifths.round(-math.floor(math.log10(gap))))
    found: list[float] = (edges[edges > values[0]] if edges[-1] > values[0] else edges).tolist()
    return found
