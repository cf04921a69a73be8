"""Blocks of stored cells to typed columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport.config.source import Source
from riskreport.errors import DataError
from riskreport.sources.dates import DateColumn
from riskreport.sources.fields import MIXED, Block, CellError, Fields, Kind, ReadAgainError, Unit, cell_error
from riskreport.sources.numbers import NumberColumn


class Converter:
    """Converts all the blocks of one source, so that each column is read under one format."""

    def __init__(self, source: Source, fields: Fields) -> None:
        self.fields = fields
        self.dates = {
            alias: DateColumn(source.date_format, source.timezone)
            for alias, field in fields.items()
            if field.kind is Kind.DATE
        }
        self.numbers = {
            alias: NumberColumn(source.decimal, field)
            for alias, field in fields.items()
            if field.kind in (Kind.NUMBER, Kind.FEATURE)
        }
        # Ids are kept as integers while that loses nothing, since integers are quicker to join.
        self.whole_ids = {alias for alias, field in fields.items() if field.kind is Kind.ID}
        self.doubts: dict[str, DataError] = {}
        self.first_file = ""

    @property
    def types(self) -> dict[str, pa.DataType]:
        """Of the columns, as far as the blocks so far show. A feature or an id may yet turn out to be text."""
        kinds = ((self.dates, pa.date32()), (self.numbers, pa.float64()), (self.whole_ids, pa.int64()))
        return {alias: next((kind for some, kind in kinds if alias in some), pa.string()) for alias in self.fields}

    def convert(self, block: Block, file: str) -> dict[str, pa.Array]:
        def located(alias: str, error: CellError) -> DataError:
            return cell_error(file, int(block.rows[error.index]), self.fields[alias].column, str(error))

        self.first_file = self.first_file or file
        typed = {}
        for alias, cells in block.cells.items():
            try:
                typed[alias] = self._column(alias, _plain(cells), block.point_is_usual, file)
            except CellError as error:
                raise located(alias, error) from None
            if (column := self.numbers.get(alias)) and column.doubt and alias not in self.doubts:
                self.doubts[alias] = located(alias, column.doubt)
        return typed

    def finish(self) -> None:
        """Refuse what is still ambiguous, unless the source's other columns settle it."""
        for alias, dates in self.dates.items():
            if doubt := dates.doubt():
                raise cell_error(self.first_file, None, self.fields[alias].column, doubt)
        settled = {column.marks[0] for column in self.numbers.values() if len(column.marks) == 1}
        for alias, column in self.numbers.items():
            if column.is_ambiguous:
                mark = column.mark_given(settled)
                if not mark:
                    raise self.doubts[alias]
                column.settle(mark)
        if [column for column in self.numbers.values() if column.settle_dashes()]:
            raise ReadAgainError

    def _column(self, alias: str, cells: pa.Array, point_is_usual: bool, file: str) -> pa.Array:
        if alias in self.dates:
            return _dates(self.dates[alias], cells)
        if alias in self.numbers:
            try:
                return _numbers(self.numbers[alias], cells, point_is_usual, file)
            except CellError:
                if self.fields[alias].kind is not Kind.FEATURE or not self.numbers[alias].has_words(as_text(cells)):
                    raise
                del self.numbers[alias]
        text = as_text(cells)
        if self.fields[alias].kind is not Kind.ID:
            return text
        if alias in self.whole_ids and (whole := _whole_numbers(text)) is not None:
            return whole
        text = pc.utf8_trim_whitespace(text)
        if alias in self.whole_ids and (whole := _whole_numbers(text)) is not None:
            return whole
        self.whole_ids.discard(alias)
        return text


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary.take(cells.indices)
    if isinstance(cells.type, pa.BaseExtensionType):  # such as a UUID, or a pandas period or interval
        values = cells.to_pylist() if cells.type == pa.uuid() else cells.to_pandas()
        return pa.array(list(map(str, values)), pa.string(), mask=np.asarray(cells.is_null()))
    if pa.types.is_binary(cells.type) or pa.types.is_fixed_size_binary(cells.type):
        bits = pc.index_in(cells, pa.array([b"\0", b"\1"]))  # as MySQL returns a BIT(1)
        return bits if bits.null_count == cells.null_count else cells
    return cells


def _dates(column: DateColumn, cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return column.clock.dates(cells)
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return cells.cast(pa.date32())
    text = as_text(cells)
    if pa.types.is_floating(cells.type):  # as a number, the month 2024.10 is stored as 2024.1
        text = pc.replace_substring_regex(text, r"^(\d{4})\.1$", r"\1.10")
    return column.read(text)


def _numbers(column: NumberColumn, cells: pa.Array, point_is_usual: bool, file: str) -> pa.Array:
    if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type):
        return cells.cast(pa.float64(), safe=False)
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        # By way of text, so that a 32-bit 0.08 equals a cutoff of 0.08.
        return cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(cells.type):
        if column.field.unit is Unit.MONTHS:
            raise CellError(0, "holds durations, which are read as days. Set outcome.unit to days.")
        return pa.array(np.floor(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")), from_pandas=True)
    if cells.type == MIXED:
        stored = cells.field("number")
        column.note_zeros(stored, file)
        written = column.read(pc.if_else(stored.is_valid(), None, cells.field("text")), point_is_usual, file)
        return pc.coalesce(stored, written)
    return column.read(as_text(cells), point_is_usual, file)


def as_text(cells: pa.Array) -> pa.Array:
    if cells.type == MIXED:
        return cells.field("text")
    if pa.types.is_decimal(cells.type) and cells.type.scale:  # not 0E-10 and 1.0000000000
        text = pc.replace_substring_regex(cells.cast(pa.string()), r"^0E-\d+$", "0")
        return pc.replace_substring_regex(text, r"(?:\.0*|(\.\d*?)0+)(E.*|$)", r"\1\2")
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        # Larger ones have lost digits, which their exponent then shows.
        if pc.all(pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 1e15))).as_py():
            cells = cells.cast(pa.int64())
        elif pc.any(pc.greater_equal(pc.abs(cells), 1e10)).as_py():
            return pa.array([None if value is None else f"{value:.15g}" for value in cells.to_pylist()], pa.string())
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise CellError(
            0, f"holds values of type {cells.type}, not text, numbers or dates. Export it as text."
        ) from None


def _whole_numbers(text: pa.Array) -> pa.Array | None:
    """The ids as integers, if each would be written back as it stands."""
    try:
        pc.cast(text[:1], pa.int64())  # so that a column of text fails at once
        whole = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    _, offsets, characters = text.buffers()
    starts = np.frombuffer(offsets, np.int32, len(text), text.offset * 4)
    is_odd = np.frombuffer(characters or b"0", np.uint8).take(starts, mode="clip") < ord("1")  # a sign or a zero
    return None if pc.any(pc.not_equal(text.filter(is_odd), "0")).as_py() else whole
