"""DataFrames passed from Python."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from riskreport.errors import ConfigError
from riskreport.sources.fields import Block, Fields, find_columns, to_array

BLOCK_ROWS = 500_000


def frame_blocks(frame: Any, name: str, fields: Fields) -> Iterator[Block]:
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
        raise ConfigError(
            f"A source must be a path, a mapping or a DataFrame, not a {type(frame).__name__}.", code="bad_source"
        )
    for start in range(0, len(frame), BLOCK_ROWS):
        cells = {alias: column.slice(start, BLOCK_ROWS).combine_chunks() for alias, column in columns.items()}
        yield Block(cells, np.arange(start, min(start + BLOCK_ROWS, len(frame))) + 1, header)


def _from_series(series: "pd.Series[Any]") -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.PeriodDtype):  # quicker than by way of text
        series = series.dt.start_time
    try:
        values = pa.array(series)
        if series.dtype == object and getattr(values.type, "tz", None):  # Arrow would give all the first one's zone
            values = pa.array(series.map(str, na_action="ignore"), pa.string())
    except (pa.ArrowException, OverflowError):
        values = to_array(series.astype(object).where(series.notna(), None).tolist())
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
