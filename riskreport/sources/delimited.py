"""CSV and its relatives, plain, gzipped or zipped. Every column is read as text."""

import codecs
import csv
import io
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from riskreport import limits
from riskreport.config.source import Source
from riskreport.errors import DataError
from riskreport.sources.control_records import is_header_record, is_trailer
from riskreport.sources.fields import Block, Fields, find_columns, first_true
from riskreport.sources.files import File
from riskreport.sources.layout import find_header
from riskreport.sources.sieve import Rows, Sieve, is_remark

NEIGHBOURS = 20  # the rows that a control record is compared with
SAMPLE_BYTES = 2 * limits.LINE_BYTES
_LONG_LINE = f"has a line over the limit of {limits.LINE_BYTES:,} bytes, or a quote that is never closed."


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: list[str]
    first_row: int  # the number of the first row of data
    width: int  # may exceed the header's, when rows end in a delimiter
    has_header_record: bool  # in place of the columns' names


def header_of(file: File, source: Source) -> list[str]:
    return _layout(file, source, {}).header


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    layout = _layout(file, source, fields)
    positions = find_columns(layout.header, fields, file.name)
    sieve = Sieve(fields, positions, lambda: (rows for rows, _ in _rows(file, source, layout)))
    for rows, passed_over in _rows(file, source, layout):
        kept, not_data = sieve.sift(rows)
        cells = {alias: rows.text(at) if kept.all() else rows.text(at).filter(kept) for alias, at in positions.items()}
        yield Block(cells, rows.numbers[kept], layout.header, layout.delimiter == ",", not_data + passed_over)


def _rows(file: File, source: Source, layout: _Layout) -> Iterator[tuple[Rows, int]]:
    """Blocks of rows without the trailer record. The last comes with how many records were passed over in all."""
    misfits = _Misfits(file, layout)
    count = 0
    held = None  # until it is known whether it is the last
    for columns, numbers in _batches(file, source, layout, misfits):
        filled = np.ones((len(columns), len(numbers)), bool)
        for position, column in enumerate(columns):
            if column.null_count:
                filled[position] = column.is_valid().to_numpy(zero_copy_only=False)
        if not filled.any():
            continue
        if held:
            yield held, 0
        held = Rows(filled, columns.__getitem__, numbers)
        count += int(filled.any(axis=0).sum())
    if not held:
        if misfits.last:
            raise misfits.error()
        return
    ends = np.flatnonzero(held.filled.any(axis=0))[-NEIGHBOURS:]
    columns = [held.text(at).take(ends).fill_null("").to_pylist() for at in range(layout.width)]
    last_rows = list(zip(*columns, strict=True))
    if misfits.last:
        number, cells = misfits.last
        if number < held.numbers[ends[-1]] or not is_trailer(cells, last_rows, count, file.name):
            raise misfits.error()
        has_trailer = True
    elif has_trailer := is_trailer(last_rows[-1], last_rows[:-1], count - 1, file.name):
        held.filled[:, ends[-1]] = False
    yield held, misfits.remarks + has_trailer + layout.has_header_record


def _open(file: File) -> Any:
    if file.suffix != ".zip":
        return pa.input_stream(file.path, compression={".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(file.suffix))
    with zipfile.ZipFile(file.path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise DataError(
                f"{file.name} holds {len(members)} files. Zip each CSV file on its own.",
                code="several_in_zip",
                subject=file.name,
            )
        return archive.open(members[0])


def _not_text(file: File, source: Source) -> DataError:
    return DataError(
        f"{file.name} is not {source.encoding} text. Set encoding in the source: for example cp949 for Korean "
        "Windows, cp1252 for Western Windows, or utf-16 for Excel's Unicode text. A workbook's name must end in .xlsx.",
        code="encoding",
        subject=file.name,
    )


def _layout(file: File, source: Source, fields: Fields) -> _Layout:
    try:
        with _open(file) as stream:
            raw = stream.read(SAMPLE_BYTES)
        text = codecs.getincrementaldecoder(source.encoding)().decode(raw).removeprefix("\ufeff")
    except UnicodeError:
        raise _not_text(file, source) from None
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise DataError(
            f"{file.name} is damaged, encrypted or not what its name says. Export it again.",
            code="damaged",
            subject=file.name,
        ) from None
    lines = list(islice(io.StringIO(text, newline=""), 2 * limits.TITLE_ROWS))
    if any("\0" in line for line in lines):
        raise _not_text(file, source)
    if not any(line.strip() for line in lines):
        raise DataError(
            f"{file.name} is empty. Export it again, or leave it out of source.", code="empty_file", subject=file.name
        )
    if max(map(len, lines)) > limits.LINE_BYTES:
        raise DataError(f"{file.name} {_LONG_LINE}", code="over_limit", subject=file.name)

    def under(delimiter: str) -> tuple[tuple[int, int], _Layout]:
        rows, ends = _records(lines, delimiter)
        fit, index = find_header(rows, fields)
        is_headless = bool(source.columns or source.positions)
        if is_headless:
            index = 0 if is_header_record(rows[0], rows[1:NEIGHBOURS][:-1]) else -1
            header = source.header_for(len(rows[index + 1]))
            fit = (-abs(len(rows[index + 1]) - len(header)), len(header))
        else:
            header = rows[index]
        while len(header) > 1 and not header[-1].strip():
            header = header[:-1]
        first = next((row for row in rows[index + 1 :] if any(cell.strip() for cell in row)), header)
        first_row = 1 + (ends[index] if index >= 0 else 0)
        width = max(len(header), len(first))
        return fit, _Layout(delimiter, header, first_row, width, is_headless and index == 0)

    others = "".join(one for one in ";\t|" if any(one in line for line in lines))
    return max(map(under, source.delimiter or "," + others), key=lambda found: found[0])[1]


def _records(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows in some lines, and the line that each ends on."""
    rows, ends = [], []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # a huge field; the rows before it are enough to find the header
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows or [["?"]], ends or [1]


@dataclass
class _Misfits:
    """Rows with another number of fields than the header. One is borne with, since it may be the trailer record."""

    file: File
    layout: _Layout
    skipped: list[int] = field(default_factory=list)  # for each, how many rows were delivered before it
    remarks: int = 0
    last: tuple[int, list[str]] | None = None  # its number and cells
    too_many: bool = False

    def __call__(self, row: Any) -> str:
        cells = _records([row.text], self.layout.delimiter)[0][0]
        filled = [cell for cell in cells if cell.strip(" \t\x1a")]
        is_note = bool(filled) and row.actual_columns < row.expected_columns and is_remark(filled)
        if filled and not is_note:
            if self.last:
                self.too_many = True
                return "error"
            self.last = row.number, cells
        self.remarks += is_note
        self.skipped.append(row.number - self.layout.first_row - len(self.skipped))
        return "skip"

    def error(self) -> DataError:
        number, cells = self.last or (0, [])
        if self.layout.width > len(self.layout.header) == len(cells):  # the first row was the odd one
            return self.ragged(self.layout.first_row, self.layout.width)
        return self.ragged(number, len(cells))

    def ragged(self, number: int, fields: int) -> DataError:
        return DataError(
            f"{self.file.name}, row {number}: has {fields} field{'s' * (fields != 1)} where the header has "
            f"{len(self.layout.header)}. Remove the row if it is a note, or put quotes around a value that "
            f"contains {self.layout.delimiter!r}.",
            code="field_count",
            subject=self.file.name,
        )


def _batches(
    file: File, source: Source, layout: _Layout, misfits: _Misfits
) -> Iterator[tuple[list[pa.Array], np.ndarray]]:
    """The columns and their row numbers. Unused columns are read too: a runaway quote in one swallows rows."""
    names = [str(position) for position in range(layout.width)]
    delivered = 0
    # Small blocks keep a small file's memory low; large ones keep a large file's overhead low.
    block_size = limits.LINE_BYTES * (4 if file.path.stat().st_size > 2_000_000 else 1)
    try:
        with _open(file) as stream:
            for batch in pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,  # row numbers are known only to the serial reader
                    block_size=block_size,
                    skip_rows=layout.first_row - 1,
                    column_names=names,
                    encoding=source.encoding.removesuffix("-sig"),
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=misfits,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                index = np.arange(delivered, delivered + len(batch))
                delivered += len(batch)
                rows = index + layout.first_row
                if bisect_right(misfits.skipped, delivered):
                    rows += np.searchsorted(misfits.skipped, index, "right")
                for position, column in enumerate(batch.columns):
                    _refuse_runaway_quote(column, position, rows, file, layout)
                    if position >= len(layout.header):
                        shifted = first_true(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
                        if shifted >= 0:
                            raise misfits.ragged(rows[shifted], layout.width)
                yield batch.columns, rows
    except UnicodeError:
        raise _not_text(file, source) from None
    except (pa.ArrowInvalid, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        # Arrow's own message may quote the row.
        if misfits.too_many:
            raise misfits.error() from None
        if "UTF8" in str(error):
            raise _not_text(file, source) from None
        if "straddl" in str(error):
            raise DataError(f"{file.name} {_LONG_LINE}", code="over_limit", subject=file.name) from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise DataError(
                f"{file.name} is damaged or cut short. Export it again.", code="damaged", subject=file.name
            ) from None


def _refuse_runaway_quote(column: pa.Array, position: int, rows: np.ndarray, file: File, layout: _Layout) -> None:
    """Two stray quotes in one column make one value of the rows between them, with the right number of fields."""
    characters = np.frombuffer(column.buffers()[2] or b"", np.uint8)
    if layout.width == 1 or not (characters == ord("\n")).any():
        return
    for index in np.flatnonzero(np.asarray(pc.match_substring(column, "\n").fill_null(False))).tolist():
        first_line, _, others = column[index].as_py().partition("\n")
        rest_of_row, later = first_line.count(layout.delimiter), others.count(layout.delimiter)
        if (
            rest_of_row == layout.width - 1 - position
            and rest_of_row + later
            and (rest_of_row + later) % (layout.width - 1) == 0
        ):
            raise DataError(
                f"{file.name}, row {rows[index]}: a quote is not closed and swallows later rows. Close it.",
                code="open_quote",
                subject=file.name,
            )
