"""Parquet files, for when their columns need converting before the engine can scan them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.sources.fields import Block, Fields, find_columns
from riskreport.sources.files import File


@contextmanager
def opened(file: File) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(file.path) as parquet:
            yield parquet
    except (pa.ArrowInvalid, OSError):
        raise DataError(f"{file.name} is empty, damaged or not a Parquet file. Export it again.") from None


def header_of(file: File, source: Source) -> list[str]:
    with opened(file) as parquet:
        return [*parquet.schema_arrow.names, *file.partition]


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    with opened(file) as parquet:
        header = parquet.schema_arrow.names
        names = {alias: header[position] for alias, position in find_columns(header, fields, file.name).items()}
        first_row = 1
        for batch in parquet.iter_batches(250_000, columns=list(dict.fromkeys(names.values()))):
            cells = {alias: batch[name] for alias, name in names.items()}
            yield Block(cells, np.arange(len(batch)) + first_row, header)
            first_row += len(batch)
