"""DataFrames passed from Python, and SAS files, which pandas reads."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from riskreport.config.data import Source
from riskreport.errors import ConfigError, DataError
from riskreport.sources.fields import Block, Fields, find_columns, to_array
from riskreport.sources.files import File

BLOCK_ROWS = 500_000


def frame_blocks(frame: Any, name: str, fields: Fields, first_row: int = 1) -> Iterator[Block]:
    """The wanted columns of a pandas DataFrame, or of anything that speaks Arrow."""
    if isinstance(frame, pd.DataFrame):
        named_levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(named_levels) if named_levels else frame
        header = [str(column) for column in frame.columns]
        columns = {alias: _from_series(frame.iloc[:, at]) for alias, at in find_columns(header, fields, name).items()}
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        frame = pa.table(frame)
        header = frame.column_names
        columns = {alias: frame.column(at) for alias, at in find_columns(header, fields, name).items()}
    else:
        raise ConfigError(f"A source must be a path, a mapping or a DataFrame, not a {type(frame).__name__}.")
    for start in range(0, len(frame), BLOCK_ROWS):
        cells = {alias: column.slice(start, BLOCK_ROWS).combine_chunks() for alias, column in columns.items()}
        yield Block(cells, np.arange(start, min(start + BLOCK_ROWS, len(frame))) + first_row, header)


def _from_series(series: "pd.Series[Any]") -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.PeriodDtype):  # quicker than by way of text
        series = series.dt.start_time
    try:
        values = pa.array(series)
    except (pa.ArrowException, OverflowError):
        values = to_array(series.astype(object).where(series.notna(), None).tolist())
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def _sas_chunks(file: File, source: Source) -> Iterator[pd.DataFrame]:
    encoding = source.encoding if "encoding" in source.model_fields_set else "infer"
    try:
        with pd.read_sas(file.path, format="sas7bdat", encoding=encoding, chunksize=BLOCK_ROWS) as reader:
            yield from reader
    except (UnicodeError, LookupError):
        raise DataError(f"{file.name} is not in the encoding it declares. Set encoding, such as cp949.") from None
    except (ValueError, OSError, struct.error):
        raise DataError(f"{file.name} is damaged or not a SAS7BDAT file. Export it again.") from None


def header_of(file: File, source: Source) -> list[str]:
    return [str(column) for column in next(_sas_chunks(file, source), pd.DataFrame()).columns]


def read(file: File, source: Source, fields: Fields) -> Iterator[Block]:
    first_row = 1
    for chunk in _sas_chunks(file, source):
        yield from frame_blocks(chunk, file.name, fields, first_row)
        first_row += len(chunk)
