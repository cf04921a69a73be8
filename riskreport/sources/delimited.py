"""CSV and its relatives, plain, gzipped or zipped. Every column is read as text."""

import codecs
import csv
import io
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator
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
from riskreport.sources.layout import FOOTER_ROWS, empty_rows, find_header, is_total, without_totals

BLOCK_BYTES = 4 * limits.LINE_BYTES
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
    # The first column shows a totals row, the last a runaway quote, and any past the header a shifted row.
    included = sorted({0, *positions.values(), *range(len(layout.header) - 1, layout.width)})

    def block(columns: list[pa.Array], rows: np.ndarray) -> Block:
        cells = {alias: columns[included.index(position)] for alias, position in positions.items()}
        return Block(cells, rows, layout.header, point_is_usual=layout.delimiter == ",")

    held: tuple[list[pa.Array], np.ndarray] | None = None
    for columns, rows in _batches(file, source, layout, included):
        if held and len(rows) <= FOOTER_ROWS:
            columns = [pa.concat_arrays(pair) for pair in zip(held[0], columns, strict=True)]
            rows = np.r_[held[1], rows]
        elif held:
            yield block(*held)
        held = columns, rows
    if held:
        yield block(*without_totals(*held))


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
        rows = [_split(line, delimiter) for line in lines]
        fit, index = find_header(rows, fields)
        if source.columns:
            header, index, fit = list(source.columns), -1, (-abs(len(rows[0]) - len(source.columns)), 0)
        else:
            header = rows[index]
        while len(header) > 1 and not header[-1].strip():
            header = header[:-1]
        first = next((row for row in rows[index + 1 :] if any(cell.strip() for cell in row)), header)
        return fit, _Layout(delimiter, header, index + 2, max(len(header), len(first)))

    return max(map(under, source.delimiter or ",;\t|"), key=lambda found: found[0])[1]


def _split(line: str, delimiter: str) -> list[str]:
    # Cut to the csv module's field limit; this only looks for the header.
    return next(csv.reader([line[:131_000].rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])


def _batches(
    file: File, source: Source, layout: _Layout, included: list[int]
) -> Iterator[tuple[list[pa.Array], np.ndarray]]:
    """The included columns and the row numbers of the rows that are not empty."""
    skipped: list[int] = []  # for each short row that was passed over, how many rows were delivered before it
    ragged: list[DataError] = []

    def ragged_row(number: int, fields: int) -> DataError:
        return DataError(
            f"{file.name}, row {number}: has {fields} fields where the header has {len(layout.header)}. Remove the "
            f"row if it is a note, or put quotes around a value that contains {layout.delimiter!r}."
        )

    def on_misfit(row: Any) -> str:
        cells = [cell for cell in _split(row.text, layout.delimiter) if cell.strip(" \t\x1a")]
        if not cells or (is_total(cells[0]) and row.actual_columns < row.expected_columns):
            skipped.append(row.number - layout.first_row - len(skipped))
            return "skip"
        if layout.width > len(layout.header) == row.actual_columns:
            ragged.append(ragged_row(layout.first_row, layout.width))
        ragged.append(ragged_row(row.number, row.actual_columns))
        return "error"

    names = [str(position) for position in range(layout.width)]
    delivered = 0
    try:
        with _open(file) as stream:
            for batch in pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,  # row numbers are known only to the serial reader
                    block_size=BLOCK_BYTES,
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
                    include_columns=[names[position] for position in included],
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                index = np.arange(delivered, delivered + len(batch))
                delivered += len(batch)
                rows = index + layout.first_row
                if bisect_right(skipped, delivered):
                    rows += np.searchsorted(skipped, index, "right")
                beyond = batch.columns[included.index(len(layout.header) - 1) + 1 :]
                if beyond and not (blank := empty_rows(beyond)).all():
                    raise ragged_row(rows[blank.argmin()], layout.width)
                _refuse_runaway_quote(batch.columns[-1], rows, file, layout)
                if (empty := empty_rows(batch.columns)).any():
                    batch, rows = batch.filter(pa.array(~empty)), rows[~empty]
                if len(rows):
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


def _refuse_runaway_quote(last_column: pa.Array, rows: np.ndarray, file: File, layout: _Layout) -> None:
    """A quote left open in the last column swallows the rows after it and still leaves the right number of fields."""
    if pc.any(pc.match_substring(last_column, "\n")).as_py():
        whole_row = rf"\n(?:[^\n]*?\x{ord(layout.delimiter):02x}){{{min(layout.width - 1, 100)}}}"
        index = pc.index(pc.match_substring_regex(last_column, whole_row), True).as_py()
        if index >= 0:
            raise DataError(f"{file.name}, row {rows[index]}: a quote is not closed and swallows later rows. Close it.")
