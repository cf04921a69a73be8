"""Parquet files, for when their columns need converting before the engine can scan them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from riskreport.config.source import Source
from riskreport.errors import DataError
from riskreport.names import name_key
from riskreport.sources.fields import Block, Fields, find_columns
from riskreport.sources.files import File


@contextmanager
def opened(file: File) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(file.path, coerce_int96_timestamp_unit="us") as parquet:
            yield parquet
    except (pa.ArrowInvalid, OSError):
        raise DataError(
            f"{file.name} is empty, damaged or not a Parquet file. Export it again.", code="damaged", subject=file.name
        ) from None


def schema_of(parquet: pq.ParquetFile) -> pa.Schema:
    """Spark's INT96 timestamps are instants in UTC, though the file does not say so."""
    instants = {column.path for column in parquet.schema if column.physical_type == "INT96"}
    utc = pa.timestamp("us", "UTC")
    return pa.schema([one.with_type(utc) if one.name in instants else one for one in parquet.schema_arrow])


def folder_columns(file: File) -> dict[str, str]:
    """A folder like date=2024-12-31 may be the day of the export, so a column that the file stores comes first."""
    if not (file.partition and file.is_parquet):
        return {}
    with opened(file) as parquet:
        stored = set(map(name_key, parquet.schema_arrow.names))
    return {column: value for column, value in file.partition.items() if name_key(column) not in stored}


def header_of(file: File, source: Source) -> list[str]:
    with opened(file) as parquet:
        return [*parquet.schema_arrow.names, *folder_columns(file)]


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    with opened(file) as parquet:
        schema = schema_of(parquet)
        header = schema.names
        names = {alias: header[position] for alias, position in find_columns(header, fields, file.name).items()}
        first_row = 1
        for batch in parquet.iter_batches(250_000, columns=list(dict.fromkeys(names.values()))):
            cells = {alias: batch[name].cast(schema.field(name).type) for alias, name in names.items()}
            yield Block(cells, np.arange(len(batch)) + first_row, header)
            first_row += len(batch)
