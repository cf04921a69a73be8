"""What each column of a file holds, whatever it is called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from riskreport import limits
from riskreport.config.source import Source
from riskreport.counts.codes import far_codes
from riskreport.draft import vocabulary
from riskreport.errors import DataError
from riskreport.loans.labels import spelt
from riskreport.loans.queries import count_groups, fetch
from riskreport.metrics.tally import Floats
from riskreport.names import BLANKS, label_key, name_key
from riskreport.sources import Field, Frame, Kind, Request
from riskreport.sources.date_formats import MAYBE_SAS
from riskreport.sources.dates import DateColumn
from riskreport.sources.embedded import DuckDB
from riskreport.sources.fields import CellError
from riskreport.sources.numbers import loose_numbers
from riskreport.sources.staging import reader_of

FEW_LABELS = 40
FEW_WORDS = 5  # among numbers
_EMAIL = r"\S+@\S+\.\w+"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    alias: str
    position: int  # from 1
    rows: int
    filled: int
    distinct: int
    counts: dict[str, int]  # of its commonest values, as they are written, without the blanks

    @cached_property
    def labels(self) -> dict[str, int]:
        """The commonest first; empty if it has many."""
        if len(self.counts) > 2 * FEW_LABELS:
            return {}
        names, positions = spelt(list(self.counts), list(self.counts.values()))
        counts: Counter[str] = Counter()
        for position, count in zip(positions, self.counts.values(), strict=True):
            counts[names[position]] += count
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))) if len(counts) <= FEW_LABELS else {}

    @cached_property
    def _as_numbers(self) -> Floats:
        return np.asarray(loose_numbers(pa.array(list(self.counts), pa.string())), np.float64)

    @property
    def numbers(self) -> Floats:
        return self._as_numbers[~np.isnan(self._as_numbers)]

    @property
    def words(self) -> list[str]:
        return [text for text, number in zip(self.counts, self._as_numbers, strict=True) if np.isnan(number)]

    @property
    def is_number(self) -> bool:
        """But for a few words, which may be codes."""
        return len(self.words) <= min(FEW_WORDS, len(self.numbers) - 1)

    @property
    def is_whole(self) -> bool:
        return self.is_number and not (self.numbers % 1).any()

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.rows

    @property
    def codes(self) -> list[str]:
        """Words among its numbers, and repeated values far from all the others."""
        known = ~np.isnan(self._as_numbers)
        values, position = np.unique(self.numbers, return_inverse=True)
        rows = np.bincount(position, np.array(list(self.counts.values()))[known]).astype(np.float64)
        return [*(label_key(f"{code:f}") for code in far_codes(values, rows)), *self.words]

    @cached_property
    def dates(self) -> DateColumn | None:
        """Many numbers could be dates, so those need a name that says so, or the look of a year and month."""
        reader = DateColumn(None, "UTC")
        try:
            reader.read(pa.array(list(self.counts), pa.string()))
        except CellError:
            return None
        is_plain = not all(re.fullmatch(r"[\d.]+", text) and text.count(".") < 2 for text in self.counts)
        is_month = any(one.setting in ("%Y%m", "%m%Y") for one in reader.formats) and self.distinct > 1
        return reader if self.counts and (is_plain or is_month or vocabulary.DATE.hints(self.name)) else None

    @property
    def date_formats(self) -> list[str]:
        """Those to choose from; none if its dates can be read only one way."""
        if not self.dates or not self.dates.doubt():
            return []
        if self.dates.formats != [MAYBE_SAS]:
            return [one.setting for one in self.dates.formats]
        newest = max(days[0] for days in self.dates.dates.values())
        return ["sas"] if newest <= date.today() else ["sas", "excel"]  # as Excel's, they would be before 1970


@dataclass(frozen=True)
class Profile:
    path: str
    files: list[str]
    has_header: bool
    columns: list[Column]  # those that are not blank throughout
    frame: Frame

    def rows_of(self, key: Column, *others: Column, among: Sequence[str] = ()) -> list[tuple[str | None, ...]]:
        """All the rows of some of the key's values."""
        chosen = self.frame.filter(nw.col(key.alias).cast(nw.String).is_in(list(among or key.counts)[:200]))
        found = fetch(chosen.select(nw.col(one.alias).cast(nw.String) for one in (key, *others)).head(100_000))
        return list(zip(*(column.to_pylist() for column in found.columns), strict=True))

    def values_by(self, key: Column, other: Column) -> dict[str, set[str]]:
        """For each label of the key, the other column's values, blanks too."""
        pairs = fetch(self.frame.select(nw.col(key.alias, other.alias).cast(nw.String)).unique().head(10_000))
        found: dict[str, set[str]] = {}
        for label, value in zip(*(column.to_pylist() for column in pairs.columns), strict=True):
            found.setdefault(label_key(label), set()).add(label_key(value))
        return found

    def is_unique_in_each_file(self, column: Column) -> bool:
        if column.filled < column.rows or column.distinct * len(self.files) < column.rows:
            return False
        return column.is_unique or count_groups(self.frame, ["snapshot", column.alias]) == column.rows


def profile_of(engine: DuckDB, source: Source) -> Profile:
    files = engine.find_files(source)
    header = [name.strip() for name in reader_of(files[0], source).header_of(files[0], source)]
    if files[0].is_parquet or not _is_data(header):
        keys = Counter(map(name_key, header))
        names = {at: name for at, name in enumerate(header, 1) if name and keys[name_key(name)] == 1}
        if not names:
            raise DataError(f"{files[0].name} has every column twice. Keep one of each.", code="header")
        frame, columns = _read(engine, source, names)
        # A flag's cells may repeat its name, but then it has no other value.
        if not any(one.name in one.counts and one.distinct > 1 for one in columns):
            return Profile(source.path[0], [file.name for file in files], True, columns, frame)
    names = {at: f"column_{at}" for at in range(1, len(header) + 1)}
    frame, columns = _read(engine, source.model_copy(update={"positions": {"column_1": 1}}), names)
    return Profile(source.path[0], [file.name for file in files], False, columns, frame)


def _is_data(header: list[str]) -> bool:
    filled = [name for name in header if name]
    numbers = [name for name in filled if not re.fullmatch(r"(19|20)\d\d[-/_ ]?[01]\d", name)]  # a wide tape's months
    is_number = loose_numbers(pa.array(numbers, pa.string())).is_valid()
    return is_number.true_count >= len(filled) / 3 or any(re.fullmatch(_EMAIL, name) for name in filled)


def _read(engine: DuckDB, source: Source, names: dict[int, str]) -> tuple[Frame, list[Column]]:
    fields = {f"column_{at}": Field(name, Kind.LABEL, "the header") for at, name in names.items()}
    frame = engine.load([source], Request(fields, datetime.now())).frame
    columns = []
    for (alias, field), position in zip(fields.items(), names, strict=True):
        counted = frame.select(value=nw.col(alias).cast(nw.String)).group_by("value").agg(rows=nw.len())
        counted = engine.keep(counted)
        rows, distinct = fetch(counted.select(nw.col("rows").sum(), distinct=nw.len())).to_pylist()[0].values()
        top = fetch(counted.sort("rows", "value", descending=[True, False]).head(limits.CATEGORIES))
        counts = dict(zip(top["value"].to_pylist(), top["rows"].to_pylist(), strict=True))
        blanks = [counts.pop(text) for text in list(counts) if text is None or text.strip().lower() in BLANKS]
        if counts:
            filled = int(rows) - sum(blanks)
            columns.append(Column(field.column, alias, position, int(rows), filled, distinct - len(blanks), counts))
    if not columns:
        raise DataError(f"{source.path[0]} has no rows of data. Export it again.", code="no_rows")
    return frame, columns
