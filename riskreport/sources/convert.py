"""Blocks of stored cells to typed columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.sources.dates import DateColumn
from riskreport.sources.fields import MIXED, Block, CellError, Fields, Kind, ReadAgainError, cell_error
from riskreport.sources.numbers import NumberColumn, first_true

FEW_VALUES = 20


class Converter:
    """Converts all the blocks of one source, so that each column is read under one format."""

    def __init__(self, source: Source, fields: Fields) -> None:
        self.fields = fields
        self.dates = {alias: DateColumn(source.date_format) for alias, f in fields.items() if f.kind is Kind.DATE}
        self.numbers = {
            alias: NumberColumn(source.decimal, field.blanks)
            for alias, field in fields.items()
            if field.kind in (Kind.NUMBER, Kind.FEATURE)
        }
        self.doubts: dict[str, DataError] = {}

    def type_of(self, alias: str) -> pa.DataType:
        return pa.date32() if alias in self.dates else pa.float64() if alias in self.numbers else pa.string()

    def convert(self, block: Block, file: str) -> dict[str, pa.Array]:
        def located(alias: str, error: CellError) -> DataError:
            return cell_error(file, int(block.rows[error.index]), self.fields[alias].column, str(error))

        typed, features = {}, len(self.numbers)
        for alias, cells in block.cells.items():
            try:
                typed[alias] = self._column(alias, cells, block.point_is_usual)
            except CellError as error:
                if not self._is_text_feature(alias, cells):
                    raise located(alias, error) from None
                del self.numbers[alias]
            reader = self.dates.get(alias) or self.numbers.get(alias)
            if reader and reader.doubt and alias not in self.doubts:
                self.doubts[alias] = located(alias, reader.doubt)
        if len(self.numbers) < features:
            raise ReadAgainError
        return typed

    def finish(self) -> None:
        """Refuse what is still ambiguous, unless the source's other columns settle it."""
        settled = {column.marks[0] for column in self.numbers.values() if len(column.marks) == 1}
        for alias, doubt in self.doubts.items():
            reader = self.dates.get(alias) or self.numbers.get(alias)
            if reader and reader.is_ambiguous:
                if not isinstance(reader, NumberColumn) or not (len(settled) == 1 or reader.point_is_default):
                    raise doubt
                reader.settle("," if settled == {","} else ".")

    def _column(self, alias: str, cells: pa.Array, point_is_usual: bool) -> pa.Array:
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary.take(cells.indices)
        if isinstance(cells.type, pa.BaseExtensionType):  # such as a UUID, or a pandas period or interval
            cells = _extension_text(cells)
        if alias in self.dates:
            is_date = pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)
            return cells.cast(pa.date32()) if is_date else self.dates[alias].read(_date_text(cells))
        if alias in self.numbers:
            return self._numbers(self.numbers[alias], cells, point_is_usual)
        return _ids(cells) if self.fields[alias].kind is Kind.ID else as_text(cells)

    def _numbers(self, column: NumberColumn, cells: pa.Array, point_is_usual: bool) -> pa.Array:
        if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type):
            return cells.cast(pa.float64(), safe=False)
        if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
            # By way of text, so that a 32-bit 0.08 equals a cutoff of 0.08.
            return cells.cast(pa.string()).cast(pa.float64())
        if cells.type == MIXED:
            stored = cells.field("number")
            return pc.coalesce(
                stored, column.read(pc.if_else(stored.is_valid(), None, cells.field("text")), point_is_usual)
            )
        return column.read(as_text(cells), point_is_usual)

    def _is_text_feature(self, alias: str, cells: pa.Array) -> bool:
        """A stray word among many numbers is a fault in the data, not a category."""
        if (
            self.fields[alias].kind is not Kind.FEATURE
            or alias not in self.numbers
            or (pa.types.is_nested(cells.type) and cells.type != MIXED)
        ):
            return False
        text = as_text(cells)
        words = self.numbers[alias].unreadable(text)
        return words > 0 and (len(text.unique()) <= FEW_VALUES or words > max(1, (len(text) - text.null_count) / 20))


def as_text(cells: pa.Array) -> pa.Array:
    if cells.type == MIXED:
        return cells.field("text")
    if pa.types.is_decimal(cells.type) and cells.type.scale:  # not 0E-10 and 1.0000000000
        cells = cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        if pc.all(pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 1e18))).as_py():
            cells = cells.cast(pa.int64())
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise CellError(
            0, f"holds values of type {cells.type}, not text, numbers or dates. Export it as text."
        ) from None


def _extension_text(cells: pa.Array) -> pa.Array:
    values = cells.to_pylist() if cells.type == pa.uuid() else cells.to_pandas()
    return pa.array(list(map(str, values)), pa.string(), mask=np.asarray(cells.is_null()))


def _date_text(cells: pa.Array) -> pa.Array:
    text = as_text(cells)
    # As a number, the month 2024.10 is stored as 2024.1.
    return pc.replace_substring_regex(text, r"^(\d{4})\.1$", r"\1.10") if pa.types.is_floating(cells.type) else text


def _ids(cells: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(as_text(cells))
    if pa.types.is_floating(cells.type):
        rounded = pc.greater_equal(pc.abs(cells), 1e15)
    else:
        rounded = pc.match_substring(text, "E+")
        if pc.any(rounded).as_py():
            rounded = pc.match_substring_regex(text, r"^\d[.,]\d+E\+\d+$")
    if pc.any(rounded).as_py():
        raise CellError(first_true(rounded), "the id was stored as a number and lost digits. Export the ids as text.")
    if pc.any(pc.ends_with(text, ".0")).as_py():  # pandas writes whole numbers so once a column has a blank
        text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    return text
