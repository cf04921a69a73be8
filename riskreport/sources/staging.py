"""Converting a source into one typed Parquet file in the run's scratch folder."""

import importlib
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from pathlib import Path
from types import ModuleType

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from riskreport.config.source import Source
from riskreport.errors import ConfigError, DataError, OutputError
from riskreport.names import name_key
from riskreport.sources.ahead import ahead
from riskreport.sources.convert import Converter
from riskreport.sources.fields import Block, Field, Fields, Kind, ReadAgainError, Request, absent_fields
from riskreport.sources.file_order import date_in_name
from riskreport.sources.files import File

ROW_GROUP = 120_000
_ORIGIN = {"file": pa.int32(), "snapshot": pa.int32(), "row": pa.int64()}
_READERS = {".sas7bdat": "sas"} | dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "spreadsheet")


def reader_of(file: File, source: Source) -> ModuleType:
    """The module with `read` and `header_of` for this kind of file, imported only when it is needed."""
    if file.is_parquet:
        name = "parquet"
    elif source.delimiter and file.suffix == ".xls":  # many systems give their text exports this name
        name = "delimited"
    elif file.suffix in (".db", ".sqlite", ".sqlite3"):
        raise DataError(
            f"{file.name} is a database. Give the source as {{url: 'sqlite:///{file.name}', query: SQL}}.",
            code="bad_source",
            subject=file.name,
        )
    elif file.suffix in (".xz", ".7z", ".rar", ".json", ".pdf", ".dta", ".sav", ".feather", ".html", ".htm"):
        raise DataError(
            f"{file.name}: {file.suffix} files are not read. Unpack it, or export it as CSV or Parquet.",
            code="bad_source",
            subject=file.name,
        )
    else:
        name = _READERS.get(file.suffix, "delimited")
    return importlib.import_module(f"riskreport.sources.{name}")


@dataclass(frozen=True)
class Part:
    """One file, query or DataFrame."""

    name: str
    index: int
    snapshot: int
    stored: Fields  # the fields to find among its columns
    constants: dict[str, str | date]  # the other fields, with the value of every row
    read: Callable[[Fields], Iterator[Block]] = field(compare=False)


@dataclass
class Staged:
    """What reading a part showed."""

    absent: dict[str, str] = field(default_factory=dict)  # the fields that it lacks
    not_data: int = 0


def split_fields(
    request: Request, source: Source, snapshot: str | None, partition: Mapping[str, str]
) -> tuple[dict[str, Field], dict[str, str | date]]:
    """The fields to read, under the source's own names, and those that have one value throughout."""
    own_names = {name_key(ours): theirs for theirs, ours in source.rename.items()}
    given = {name_key(column): value for column, value in {**partition, **source.constants}.items()}
    stored = {}
    constants = dict[str, str | date]()
    for alias, wanted in request.fields.items():
        column = own_names.get(name_key(wanted.column), wanted.column)
        if alias == "date" and request.date_from_file_name:
            if not snapshot:
                raise ConfigError("outcome.date.from_file_name needs files. Name a column instead.", code="bad_source")
            constants[alias] = date_in_name(snapshot, request.date_from_file_name)
        elif name_key(column) in given:
            constants[alias] = given[name_key(column)]
        else:
            stored[alias] = replace(wanted, column=column)
    return stored, constants


def stage(parts: list[Part], source: Source, fields: Fields, target: Path) -> list[Staged]:
    """Write every part's rows to `target`."""
    converter = Converter(source, fields)
    while True:
        staged = [Staged() for _ in parts]
        try:
            # Parsing, converting and writing each have a thread.
            blocks = ((position, block) for position, part in enumerate(parts) for block in part.read(part.stored))
            with (
                closing(ahead(blocks)) as parsed,
                closing(ahead(_converted(parsed, parts, converter, staged))) as typed,
            ):
                _write(typed, converter, target)
            converter.finish()
        except ReadAgainError:
            continue
        pa.default_memory_pool().release_unused()
        return staged


def _schema(converter: Converter) -> pa.Schema:
    return pa.schema([*converter.types.items(), *(pa.field(*one, nullable=False) for one in _ORIGIN.items())])


def _converted(
    blocks: Iterator[tuple[int, Block]], parts: list[Part], converter: Converter, staged: list[Staged]
) -> Generator[pa.RecordBatch, None, None]:
    for position, block in blocks:
        part = parts[position]
        size = len(block.rows)
        cells = block.cells | {alias: pa.repeat(value, size) for alias, value in part.constants.items()}
        typed = converter.convert(replace(block, cells=cells), part.name)
        staged[position].absent = absent_fields(typed, part.stored, part.name, block.header)
        staged[position].not_data += block.not_data
        columns = [typed[alias] if alias in typed else pa.nulls(size, kind) for alias, kind in converter.types.items()]
        origin = [np.full(size, part.index, np.int32), np.full(size, part.snapshot, np.int32), block.rows]
        yield pa.record_batch([*columns, *origin], schema=_schema(converter))


def _write(batches: Iterator[pa.RecordBatch], converter: Converter, target: Path) -> None:
    pending = list(islice(batches, 1))  # it settles most types
    schema = pending[0].schema if pending else _schema(converter)
    repetitive = [alias for alias, wanted in converter.fields.items() if wanted.kind is not Kind.ID]
    try:
        with pq.ParquetWriter(
            target,
            schema,
            compression=None,
            use_dictionary=[*repetitive, "file", "snapshot"],
            column_encoding={one.name: "DELTA_BINARY_PACKED" for one in schema if one.type == pa.int64()},
            write_statistics=["date"],
        ) as writer:
            for batch in batches:
                if batch.schema != schema:
                    raise ReadAgainError
                pending.append(batch)
                if sum(map(len, pending)) >= ROW_GROUP:
                    writer.write_table(pa.Table.from_batches(pending))
                    pending.clear()
            writer.write_table(pa.Table.from_batches(pending, schema))
    except OSError as error:
        raise OutputError(
            f"Cannot use the temporary folder: {error}. Free some space, or set TMPDIR.", code="scratch_folder"
        ) from None
