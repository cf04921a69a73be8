"""Text to dates, under one format for a whole column."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from riskreport.months import month_of
from riskreport.names import BLANKS, quoted
from riskreport.sources.date_formats import MAYBE_SAS, USUAL, stated_format
from riskreport.sources.fields import CellError, ReadAgainError, first_true, quoted_cell
from riskreport.sources.instants import Clock

_TIME = r"(?i)(?:T|:|,?\s+)(?:오전\s*|오후\s*)?\d{1,2}:\d\d.*$"


class DateColumn:
    """Reads one column, block by block, keeping the formats that fit every value so far."""

    def __init__(self, date_format: str | None, zone: str | None) -> None:
        self.date_format = date_format
        self.clock = Clock(zone)
        self.formats = [stated_format(date_format)] if date_format else list(USUAL)
        self.dates: dict[str, list[date]] = {}  # each text under each format

    def doubt(self) -> str | None:
        """What is still ambiguous about the column."""
        if self.formats == [MAYBE_SAS]:
            return "holds day numbers. Set date_format in the source: sas for days since 1960, or excel."
        for text, days in self.dates.items():
            if len(set(map(month_of, days))) > 1:
                readings = " or ".join(
                    f"{day:%Y-%m} (as in {one.setting!r})" for day, one in zip(days, self.formats, strict=True)
                )
                return (
                    f"{quoted_cell(text)} could be in {readings}, and no other date settles it. "
                    "Set date_format in the source."
                )
        return self.clock.doubt()

    def read(self, text: pa.Array) -> pa.Array:
        cells = text.dictionary_encode()
        written = pc.utf8_trim_whitespace(cells.dictionary)
        bare = pc.replace_substring_regex(written, _TIME, "").dictionary_encode()
        values = [" ".join(value.split()) for value in bare.dictionary.to_pylist()]
        in_use = self.formats[0]
        had_rows = bool(self.dates)
        for position, value in enumerate(values):
            if value not in self.dates and value.lower() not in BLANKS and not self._learn(value):
                index = first_true(pc.equal(bare.indices.take(cells.indices), position))
                raise CellError(index, self._why_not(value))
        if had_rows and self.formats[0] is not in_use:
            raise ReadAgainError
        days = pa.array([self.dates.get(value, [None])[0] for value in values], pa.date32()).take(bare.indices)
        return self.clock.dates_of_text(written, days).take(cells.indices)

    def _learn(self, value: str) -> bool:
        days = [one.read(value) for one in self.formats]
        kept = [index for index, day in enumerate(days) if day]
        if not kept:
            return False
        if len(kept) < len(days):
            self.formats = [self.formats[index] for index in kept]
            self.dates = {text: [known[index] for index in kept] for text, known in self.dates.items()}
        self.dates[value] = [day for day in days if day]
        return True

    def _why_not(self, value: str) -> str:
        cell = quoted_cell(value)
        if self.date_format:
            return f"{cell} does not fit date_format {quoted(self.date_format)}. Correct one of them."
        if self.dates and any(one.read(value) for one in USUAL):
            return (
                f"{cell} is not in the date format of the rows before it. Write all the dates one way; "
                "files that differ go in separate entries under source, each with its own date_format if needed."
            )
        return f"{cell} is not a date. Correct it, or set date_format in the source, such as '%d/%m/%Y'."
