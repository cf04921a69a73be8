"""DuckDB's scans of Parquet files: the lender's own, where they need no converting, and the staged ones."""

import glob
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import duckdb
import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from riskreport.config.source import Source
from riskreport.sources import parquet
from riskreport.sources.convert import Converter
from riskreport.sources.fields import Block, Fields, find_columns
from riskreport.sources.files import File
from riskreport.sources.staging import ROW_GROUP, Part
from riskreport.sources.table import Frame, as_stored


def _read_parquet(connection: duckdb.DuckDBPyConnection, paths: Sequence[Path]) -> duckdb.DuckDBPyRelation:
    return connection.read_parquet([glob.escape(str(path)) for path in paths], hive_partitioning=False)


def scan_staged(connection: duckdb.DuckDBPyConnection, path: Path, fields: Fields) -> Frame:
    return _typed(nw.from_native(_read_parquet(connection, [path])), fields)


def scan_in_place(
    connection: duckdb.DuckDBPyConnection, files: list[File], parts: list[Part], source: Source, fields: Fields
) -> list[Frame]:
    """Typed Parquet files read in place, a frame for each run of like files; none if any needs converting."""
    layouts = [_stored_layout(file, part) for file, part in zip(files, parts, strict=True)]
    if not all(layouts):
        return []
    converter = Converter(source, fields)
    converter.whole_ids.clear()  # a later file's constant may be text
    frames = []
    for layout, group in groupby(zip(layouts, files, parts, strict=True), key=lambda entry: entry[0]):
        _, run_files, run = zip(*group, strict=True)
        columns = [duckdb.SQLExpression(_identifier(name)).alias(alias) for alias, (name, _) in layout.items()]
        for alias in run[0].constants:
            cells = pa.array([part.constants[alias] for part in run])
            typed = converter.convert(Block({alias: cells}, np.zeros(len(run), np.int64)), run[0].name)[alias]
            columns.append(_by_file(typed).alias(alias))
        columns += [
            _by_file(pa.array([part.index for part in run], pa.int32())).alias("file"),
            _by_file(pa.array([part.snapshot for part in run], pa.int32())).alias("snapshot"),
            duckdb.SQLExpression("file_row_number + 1").alias("row"),
        ]
        relation = _for_two_cores(_read_parquet(connection, [file.path for file in run_files]), run_files, columns)
        frames.append(_typed(nw.from_native(relation), fields))
    converter.finish()
    return frames


def _for_two_cores(
    scan: duckdb.DuckDBPyRelation, files: Sequence[File], columns: list[duckdb.Expression]
) -> duckdb.DuckDBPyRelation:
    """One core reads a whole row group, and pandas puts up to a million rows in one."""
    with parquet.opened(files[0]) as opened:
        groups, rows = opened.num_row_groups, opened.metadata.num_rows
    if len(files) * groups > 1 or rows < 2 * ROW_GROUP:
        return scan.select(*columns)
    first, second = (scan.filter(f"file_row_number {side} {rows // 2}").select(*columns) for side in ("<", ">="))
    return first.union(second)


def _stored_layout(file: File, part: Part) -> dict[str, tuple[str, pa.DataType]]:
    """The name and type of each field's column, if the file is Parquet and all of them can be read as they are."""
    if not file.is_parquet:
        return {}
    with parquet.opened(file) as opened:
        schema = parquet.schema_of(opened)
    positions = find_columns(schema.names, part.stored, file.name)
    layout = {alias: (schema[position].name, schema[position].type) for alias, position in positions.items()}
    dtypes = nw.Schema.from_arrow({alias: kind for alias, (_, kind) in layout.items()})
    readable = all(
        alias in dtypes and as_stored(wanted, alias, dtypes[alias]) is not None for alias, wanted in part.stored.items()
    )
    return layout if readable and not {"file_index", "file_row_number"} & set(schema.names) else {}


def _typed(frame: Frame, fields: Fields) -> Frame:
    schema = frame.collect_schema()
    readings = {alias: as_stored(wanted, alias, schema[alias]) for alias, wanted in fields.items()}
    return frame.with_columns(**{alias: reading for alias, reading in readings.items() if reading is not None})


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _by_file(values: pa.Array) -> duckdb.Expression:
    """For each row, the value at its file's position in the scan."""
    sql_type = {pa.int32(): "INTEGER", pa.float64(): "DOUBLE", pa.date32(): "DATE"}.get(values.type, "VARCHAR")
    if len(values.unique()) == 1:
        return duckdb.ConstantExpression(values[0].as_py()).cast(sql_type)
    position = duckdb.SQLExpression("CAST(file_index AS BIGINT) + 1")
    choices = duckdb.ConstantExpression(values.to_pylist())
    return duckdb.FunctionExpression("list_extract", choices, position).cast(sql_type)
