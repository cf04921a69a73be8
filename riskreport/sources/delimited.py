"""CSV and its relatives, plain, gzipped or zipped. Every column is read as text."""

import codecs
import csv
import io
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from riskreport import limits
from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.sources.fields import Block, Fields, find_columns
from riskreport.sources.files import File
from riskreport.sources.layout import data_rows, find_header, is_remark
from riskreport.sources.numbers import first_true

SAMPLE_BYTES = 2 * limits.LINE_BYTES
_LONG_LINE = f"has a line over the limit of {limits.LINE_BYTES:,} bytes, or a quote that is never closed."


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: list[str]
    first_row: int  # the number of the first row of data
    width: int  # may exceed the header's, when rows end in a delimiter


def header_of(file: File, source: Source) -> list[str]:
    return _layout(file, source, {}).header


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    layout = _layout(file, source, fields)
    positions = find_columns(layout.header, fields, file.name)
    for columns, rows in _batches(file, source, layout):
        filled = np.array([column.is_valid().to_numpy(zero_copy_only=False) for column in columns])
        kept = data_rows(filled, columns.__getitem__, fields, positions)
        cells = {alias: columns[at] if kept.all() else columns[at].filter(kept) for alias, at in positions.items()}
        yield Block(cells, rows[kept], layout.header, point_is_usual=layout.delimiter == ",")


def _open(file: File) -> Any:
    if file.suffix != ".zip":
        return pa.input_stream(file.path, compression={".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(file.suffix))
    with zipfile.ZipFile(file.path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise DataError(f"{file.name} holds {len(members)} files. Zip each CSV file on its own.")
        return archive.open(members[0])


def _not_text(file: File, source: Source) -> DataError:
    return DataError(
        f"{file.name} is not {source.encoding} text. Set encoding in the source: for example cp949 for Korean "
        "Windows, cp1252 for Western Windows, or utf-16 for Excel's Unicode text."
    )


def _layout(file: File, source: Source, fields: Fields) -> _Layout:
    try:
        with _open(file) as stream:
            raw = stream.read(SAMPLE_BYTES)
        text = codecs.getincrementaldecoder(source.encoding)().decode(raw).removeprefix("\ufeff")
    except UnicodeError:
        raise _not_text(file, source) from None
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise DataError(f"{file.name} is damaged, encrypted or not what its name says. Export it again.") from None
    lines = list(islice(io.StringIO(text, newline=""), 2 * limits.TITLE_ROWS))
    if any("\0" in line for line in lines):
        raise _not_text(file, source)
    if not any(line.strip() for line in lines):
        raise DataError(f"{file.name} is empty. Export it again, or leave it out of source.")
    if max(map(len, lines)) > limits.LINE_BYTES:
        raise DataError(f"{file.name} {_LONG_LINE}")

    def under(delimiter: str) -> tuple[tuple[int, int], _Layout]:
        rows, ends = _records(lines, delimiter)
        fit, index = find_header(rows, fields)
        if source.columns:
            header, index, fit = list(source.columns), -1, (-abs(len(rows[0]) - len(source.columns)), 0)
        else:
            header = rows[index]
        while len(header) > 1 and not header[-1].strip():
            header = header[:-1]
        first = next((row for row in rows[index + 1 :] if any(cell.strip() for cell in row)), header)
        return fit, _Layout(delimiter, header, 1 + (ends[index] if index >= 0 else 0), max(len(header), len(first)))

    return max(map(under, source.delimiter or ",;\t|"), key=lambda found: found[0])[1]


def _records(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows in some lines, and the line that each ends on."""
    rows, ends = [], []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # a huge field; the rows before it are enough to find the header
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows or [["?"]], ends or [1]


def _batches(file: File, source: Source, layout: _Layout) -> Iterator[tuple[list[pa.Array], np.ndarray]]:
    """The columns and their row numbers. Unused columns are read too: a runaway quote in one swallows rows."""
    skipped: list[int] = []  # for each short row that was passed over, how many rows were delivered before it
    ragged: list[DataError] = []

    def ragged_row(number: int, fields: int) -> DataError:
        return DataError(
            f"{file.name}, row {number}: has {fields} field{'s' * (fields != 1)} where the header has "
            f"{len(layout.header)}. Remove the row if it is a note, or put quotes around a value that "
            f"contains {layout.delimiter!r}."
        )

    def on_misfit(row: Any) -> str:
        cells = [cell for cell in _records([row.text], layout.delimiter)[0][0] if cell.strip(" \t\x1a")]
        if not cells or (row.actual_columns < row.expected_columns and is_remark(cells)):
            skipped.append(row.number - layout.first_row - len(skipped))
            return "skip"
        if layout.width > len(layout.header) == row.actual_columns:
            ragged.append(ragged_row(layout.first_row, layout.width))
        ragged.append(ragged_row(row.number, row.actual_columns))
        return "error"

    names = [str(position) for position in range(layout.width)]
    delivered = 0
    # Small blocks keep a small file's memory low; large ones keep a large file's overhead low.
    block_size = limits.LINE_BYTES * (4 if file.path.stat().st_size > 20_000_000 else 1)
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
                    invalid_row_handler=on_misfit,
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
                if bisect_right(skipped, delivered):
                    rows += np.searchsorted(skipped, index, "right")
                for position, column in enumerate(batch.columns):
                    _refuse_runaway_quote(column, position, rows, file, layout)
                    if position >= len(layout.header):
                        shifted = first_true(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
                        if shifted >= 0:
                            raise ragged_row(rows[shifted], layout.width)
                yield batch.columns, rows
    except UnicodeError:
        raise _not_text(file, source) from None
    except (pa.ArrowInvalid, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        # Arrow's own message may quote the row.
        if ragged:
            raise ragged[0] from None
        if "UTF8" in str(error):
            raise _not_text(file, source) from None
        if "straddl" in str(error):
            raise DataError(f"{file.name} {_LONG_LINE}") from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise DataError(f"{file.name} is damaged or cut short. Export it again.") from None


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
            raise DataError(f"{file.name}, row {rows[index]}: a quote is not closed and swallows later rows. Close it.")
