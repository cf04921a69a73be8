"""Which of a file's columns are likely to be which, from their names and values."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import narwhals.stable.v2 as nw

from riskreport.config import settings
from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.loans.labels import spelt
from riskreport.names import BLANKS, label_key, name_key
from riskreport.sources import Field, Kind, Request
from riskreport.sources.embedded import open_duckdb
from riskreport.sources.staging import reader_of

SAMPLE_ROWS = 5000
FEW_LABELS = 40
_EMAIL = r"\S+@\S+\.\w+"

# Matched against a column's name in lower case, with a space between its words. Earlier patterns win.
_NAMES = {
    "id": (r"^(application|app|loan|account) ?(id|no|number)$|신청 ?번호", r"^id$"),
    "date": (
        r"appl\w* (on|at|date|dt|month)|신청일",
        r"(issue|decision|orig\w*) (d|dt|date|month)",
        r"date|month$|일자",
    ),
    "decision": (r"decision|심사|승인", r"approv|accept|cardhldr|^app\w* status"),
    "outcome": (
        r"dpd|past due|days late|연체 ?일",
        r"^(is )?bad|default|outcome|loan status|dlq|delinquent|target|부실|연체",
        r"status",
    ),
    "amount": (r"amount|amnt|amt|principal|금액",),
    "pd": (r"^pd$|\bpd\b|prob",),
    "score": (r"score|points|fico|점수|평점", r"sub ?grade", r"grade|rating|등급"),
}


@dataclass(frozen=True)
class Column:
    name: str
    is_number: bool
    is_unique: bool
    distinct: int  # in the sample
    labels: dict[str, int] = field(default_factory=dict)  # over the whole file, if there are few


@dataclass(frozen=True)
class Guess:
    roles: dict[str, Column]
    segments: list[Column]
    features: list[Column]
    unused: list[Column]


def guess_columns(source: Source) -> Guess:
    remaining = _profile(source)
    roles = {}
    for role, patterns in _NAMES.items():
        named = [
            one
            for pattern in patterns
            for one in remaining
            if re.search(pattern, _words(one.name)) and _fits(role, one)
        ]
        if named:
            roles[role] = named[0]
            remaining.remove(named[0])
    segments = [one for one in remaining if not one.is_number and 1 < one.distinct <= 20 and not one.is_unique][:5]
    features = [
        one
        for one in remaining
        if one.is_number and one.distinct > 1 and not re.search(r"\b(id|no)\b", _words(one.name))
    ][:10]
    return Guess(roles, segments, features, [one for one in remaining if one not in segments + features])


def _words(name: str) -> str:
    return name_key(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", name))


def _fits(role: str, column: Column) -> bool:
    if role == "id":
        return column.is_unique
    if role == "decision":
        return bool(column.labels)
    if role in ("amount", "pd"):
        return column.is_number
    return column.distinct > 0 and (role == "date" or column.is_number or bool(column.labels))


def _profile(source: Source) -> list[Column]:
    with open_duckdb(settings.Engine(), Path.cwd()) as engine:
        first = engine.find_files(source)[0]
        header = [name.strip() for name in reader_of(first, source).header_of(first, source)]
        keys = Counter(map(name_key, header))
        names = [name for name in header if name and keys[name_key(name)] == 1]
        no_header = DataError(
            f"{first.name} has no header. Write the config by hand, naming its columns under columns.", code="no_header"
        )
        if sum(map(_is_number, header)) > len(header) / 2 or any(re.fullmatch(_EMAIL, name) for name in header):
            raise no_header
        if not names:
            raise DataError(f"{first.name} has every column twice. Keep one of each.", code="header")
        fields = {f"column_{index}": Field(name, Kind.LABEL, "the header") for index, name in enumerate(names)}
        frame = engine.load([source], Request(fields, datetime.now())).frame
        sample = frame.head(SAMPLE_ROWS).collect("pyarrow").to_dict(as_series=False)
        # A flag's cells may repeat its name, but then it has no other value.
        is_data = (one.column in sample[alias] and len(_filled(sample[alias])) > 1 for alias, one in fields.items())
        if any(is_data):
            raise no_header
        columns = []
        for alias, one in fields.items():
            values = [key for key in map(label_key, sample[alias]) if key not in BLANKS]
            distinct = len(set(values))
            labels = {}
            if 0 < distinct <= FEW_LABELS:
                counted = frame.group_by(alias).agg(rows=nw.len()).collect("pyarrow")
                labels = _labels(counted[alias].to_list(), counted["rows"].to_list())
            is_number = bool(values) and all(map(_is_number, set(values)))
            columns.append(Column(one.column, is_number, distinct == len(sample[alias]), distinct, labels))
    return columns


def _filled(cells: list[object]) -> set[str]:
    return set(map(label_key, cells)) - BLANKS


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[^\w]{0,3}\d[\d.,' ]*(e[+-]?\d+)?[^\w]{0,2}원?", text))


def _labels(values: list[object], rows: list[int]) -> dict[str, int]:
    names, positions = spelt(values, rows)
    counts: Counter[str] = Counter()
    for position, count in zip(positions, rows, strict=True):
        counts[names[position]] += count
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))) if len(counts) <= 2 * FEW_LABELS else {}
