"""The Spark engine. Rows stay on the cluster; only counts come back."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from riskreport.config import settings
from riskreport.config.secrets import scrub
from riskreport.config.source import Source
from riskreport.errors import ConfigError, DataError, SourceError
from riskreport.names import name_key
from riskreport.sources.convert import Converter
from riskreport.sources.date_formats import SAS
from riskreport.sources.fields import Block, Field, Kind, Request, Unit, absent_fields, cell_error, find_columns
from riskreport.sources.instants import SET_TIMEZONE, UTC_NAMES, Clock, are_plain_dates
from riskreport.sources.listing import Listing, list_files, partition_of
from riskreport.sources.remote import reason, without_quotes
from riskreport.sources.spark_files import Cluster, escaped
from riskreport.sources.staging import split_fields
from riskreport.sources.table import Frame, Input, Table, as_stored, joined, text_id

SAMPLE = 5000  # distinct instants, to see whether they are midnights
_NUMBERS = ("int", "bigint", "double")
_TYPES = {Kind.DATE: "date", Kind.NUMBER: "double", Kind.FEATURE: "string", Kind.ID: "string", Kind.LABEL: "string"}


@contextmanager
def open_spark(choice: settings.Engine, folder: Path) -> Iterator["Spark"]:
    try:
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import AnalysisException, PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise SourceError(
            "engine: spark needs PySpark. Install it with: pip install 'pyspark[connect]'", code="missing_driver"
        ) from None
    remote = choice.remote.get_secret_value() if choice.remote else ""
    kept: list[Any] = []
    try:
        builder = SparkSession.builder.remote(remote) if remote else SparkSession.builder
        yield Spark(builder.getOrCreate(), folder, choice.max_scores or 5_000_000, kept)
    except (PySparkException, Py4JJavaError) as error:
        kind = DataError if isinstance(error, AnalysisException) else SourceError
        named = re.search(r"\[[A-Z_.]+\] .*", str(error))  # a task's error comes wrapped in others
        why = scrub(reason(named[0] if named else error), [remote, *re.findall(r"token=([^;]+)", remote)])
        raise kind(f"Spark could not read the data: {without_quotes(why)}.") from None
    finally:
        for checkpoint in kept:
            # `unpersist` on the frame leaves a checkpoint in place. Spark Connect gives no way to reach one.
            if hasattr(checkpoint, "_jdf"):
                checkpoint._jdf.logicalPlan().rdd().unpersist(True)


class Spark:
    def __init__(self, session: Any, folder: Path, max_scores: int, kept: list[Any]) -> None:
        self.session = session
        self.folder = folder
        self.max_scores = max_scores
        self.kept = kept
        self.listings: list[Listing] = []

    def keep(self, frame: Frame) -> Frame:
        # A cached frame keeps its plan, and plans built on one another soon outgrow the driver's memory.
        self.kept.append(frame.to_native().localCheckpoint())
        checkpoint: Frame = nw.from_native(self.kept[-1])
        return checkpoint

    def surely_differ(self, values: Frame) -> bool:
        return False  # the rows stay on the cluster

    def load(self, sources: Sequence[Source], request: Request) -> Table:
        frames: list[Frame] = []
        inputs: list[Input] = []
        earlier = len(self.listings)
        for source in map(request.with_zone, sources):
            for name, stored in self._snapshots(source, request):
                frame, absent = _typed(stored, name, len(inputs), source, request)
                frames.append(frame)
                inputs.append(Input(name, None, absent))
        return joined(frames, request.fields, inputs, self.listings[earlier:])

    def _snapshots(self, source: Source, request: Request) -> Iterator[tuple[str, Any]]:
        if source.table:
            yield source.table, self.session.table(source.table)
        elif hasattr(source.frame, "sparkSession"):
            yield "DataFrame", source.frame
        elif not source.path or any(re.search(r"\.(csv|txt|gz|zip|xlsx?|sas7bdat)$", path) for path in source.path):
            raise ConfigError(
                "engine: spark reads tables, Parquet and Spark DataFrames. Use the default engine.", code="wrong_engine"
            )
        cluster = Cluster(self.session, self.folder)
        seen = set()
        for pattern in source.path:
            listing = list_files(cluster, pattern if "://" in pattern else os.path.normpath(self.folder / pattern))
            if not listing.snapshots:
                raise DataError(
                    f"No file matches {cluster.shown(listing.pattern)}. Correct source.",
                    code="no_file",
                    subject=cluster.shown(listing.pattern),
                )
            self.listings.append(listing)
            for snapshot, entries in listing.snapshots.items():
                if snapshot not in seen:
                    seen.add(snapshot)
                    name = cluster.shown(snapshot)
                    yield name, self._read(name, [entry.name for entry in entries], source, request)

    def _read(self, snapshot: str, files: list[str], source: Source, request: Request) -> Any:
        """Spark would let a folder like date=2024-12-31 hide a stored column, so folders are read by our own rule."""
        from pyspark.sql import functions

        stored = self.session.read.option("recursiveFileLookup", "true").parquet(*map(escaped, files))
        own = set(map(name_key, stored.columns))
        partitions = list(map(partition_of, files))
        wanted = {name_key(field.column): field for field in split_fields(request, source, snapshot, {})[0].values()}
        path = functions.url_decode(functions.regexp_replace(functions.col("_metadata.file_path"), r"\+", "%2B"))
        added = {}
        for column in partitions[0]:
            if name_key(column) in wanted.keys() - own:
                cells = pa.array([partition.get(column, "") for partition in partitions])
                converter = Converter(source, {column: wanted[name_key(column)]})
                typed = converter.convert(Block({column: cells}, np.zeros(len(files), np.int64)), snapshot)[column]
                converter.finish()
                folders = (re.findall(rf"/{re.escape(column)}=([^/]*)/|$", file)[0] for file in files)
                values = dict(zip(folders, typed.to_pylist(), strict=True))
                lookup = functions.create_map(*map(functions.lit, chain.from_iterable(values.items())))
                added[column] = lookup[functions.regexp_extract(path, rf"/\Q{column}\E=([^/]*)/", 1)]
        return stored.withColumns(added) if added else stored


def _dates_of_instants(stored: Any, alias: str, zone: str | None, name: str, field: Field) -> Any:
    """A Spark timestamp is an instant, with no zone of its own."""
    from pyspark.sql import functions

    sample = stored.select(alias).distinct().limit(SAMPLE).toArrow()[0].combine_chunks()
    if zone and are_plain_dates(sample):
        zone = "UTC"
    if not zone:
        clock = Clock(None)
        if stored.sparkSession.conf.get("spark.sql.session.timeZone") not in UTC_NAMES:
            raise cell_error(name, None, field.column, f"holds instants, and Spark's zone is not UTC. {SET_TIMEZONE}")
        clock.dates(sample)
        if doubt := clock.doubt():
            raise cell_error(name, None, field.column, doubt)
    seconds = functions.unix_seconds(functions.from_utc_timestamp(stored[alias], zone or "UTC"))
    return functions.date_from_unix_date(functions.floor(seconds / 86_400).cast("int"))


def _typed(stored: Any, name: str, index: int, source: Source, request: Request) -> tuple[Frame, dict[str, str]]:
    from pyspark.sql import functions

    fields, constants = split_fields(request, source, name, {})
    positions = find_columns(stored.columns, fields, name)
    absent = absent_fields(positions, fields, name, stored.columns)
    selected = stored.select(
        *(stored[f"`{stored.columns[at].replace('`', '``')}`"].alias(alias) for alias, at in positions.items()),
        *(
            functions.lit(value or None).cast(_TYPES[request.fields[alias].kind]).alias(alias)
            for alias, value in (constants | dict.fromkeys(absent)).items()
        ),
        functions.lit(index).alias("file"),
        functions.lit(index).alias("snapshot"),
        functions.lit(0).alias("row"),  # Spark has no row numbers
    )
    for alias, kind in selected.dtypes:
        field = request.fields.get(alias)
        if field and field.kind is Kind.DATE and kind == "timestamp":
            selected = selected.withColumn(alias, _dates_of_instants(selected, alias, source.timezone, name, field))
        elif field and field.kind is Kind.DATE and source.date_format == "sas" and kind in _NUMBERS:
            selected = selected.withColumn(
                alias, functions.date_add(functions.lit(SAS.day_zero), selected[alias].cast("int"))
            )
        elif field and field.may_be_text:
            selected = selected.withColumn(alias, selected[alias].try_cast("double"))
        elif field and field.unit is Unit.DAYS and kind.startswith("interval day"):
            selected = selected.withColumn(alias, functions.extract(functions.lit("DAY"), selected[alias]))
        elif field and field.kind is not Kind.DATE and kind.startswith("timestamp"):
            selected = selected.withColumn(alias, selected[alias].cast("date"))
    frame = nw.from_native(selected)
    schema = frame.collect_schema()
    return frame.with_columns(
        **{alias: _reading(field, alias, schema[alias], name) for alias, field in request.fields.items()}
    ), absent


def _reading(field: Field, alias: str, dtype: Any, name: str) -> nw.Expr:
    reading = as_stored(field, alias, dtype)
    if reading is not None:
        return reading
    if field.kind in (Kind.NUMBER, Kind.DATE):
        problem = f"is stored as {dtype}. With engine: spark, cast it to {_TYPES[field.kind]} in a view."
        raise cell_error(name, None, field.column, problem)
    values = nw.col(alias)
    if field.kind is not Kind.ID:
        return values.cast(nw.String)
    if not dtype.is_float():
        return text_id(values.cast(nw.String))
    whole = nw.when(values.abs() < 1e15).then(values.cast(nw.Int64)).cast(nw.String)
    return (
        nw.when(values.abs() < 1e15)
        .then(whole)
        .otherwise(values.fill_nan(None).cast(nw.String).str.replace_all("E", "E+"))
    )
