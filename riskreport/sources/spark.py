"""The Spark engine. Rows stay on the cluster; only counts come back."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import narwhals as nw

from riskreport.config import settings
from riskreport.config.data import Source
from riskreport.config.secrets import safe_url, scrub
from riskreport.errors import ConfigError, DataError, SourceError
from riskreport.names import natural_order
from riskreport.sources.fields import Field, Kind, Request, absent_fields, cell_error, find_columns
from riskreport.sources.files import File
from riskreport.sources.remote import reason
from riskreport.sources.staging import split_fields
from riskreport.sources.table import Frame, Input, Table, as_stored, joined

_TYPES = {Kind.DATE: "date", Kind.NUMBER: "double", Kind.FEATURE: "string", Kind.ID: "string", Kind.LABEL: "string"}


@contextmanager
def open_spark(choice: settings.Engine, folder: Path) -> Iterator["Spark"]:
    try:
        from pyspark.errors import AnalysisException, PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise SourceError("engine: spark needs PySpark. Install it with: pip install 'pyspark[connect]'") from None
    remote = choice.remote.get_secret_value() if choice.remote else ""
    kept: list[Any] = []
    try:
        builder = SparkSession.builder.remote(remote) if remote else SparkSession.builder
        yield Spark(builder.getOrCreate(), folder, choice.max_scores or 5_000_000, kept)
    except PySparkException as error:
        kind = DataError if isinstance(error, AnalysisException) else SourceError
        why = scrub(reason(error), [remote, *re.findall(r"token=([^;]+)", remote)])
        raise kind(f"Spark could not read the data: {why}.") from None
    finally:
        for frame in kept:
            frame.unpersist()


class Spark:
    def __init__(self, session: Any, folder: Path, max_scores: int, kept: list[Any]) -> None:
        self.session, self.folder, self.max_scores, self.kept = session, folder, max_scores, kept

    def keep(self, frame: Frame) -> Frame:
        self.kept.append(frame.to_native().persist())
        return frame

    def load(self, sources: Sequence[Source], request: Request) -> Table:
        frames: list[Frame] = []
        inputs: list[Input] = []
        for source in sources:
            for name, stored in self._snapshots(source):
                frame, absent = _typed(stored, name, len(inputs), source, request)
                frames.append(frame)
                inputs.append(Input(name, None, absent))
        return joined(frames, request.fields, inputs)

    def _snapshots(self, source: Source) -> Iterator[tuple[str, Any]]:
        if source.table:
            yield source.table, self.session.table(source.table)
        elif hasattr(source.frame, "sparkSession"):
            yield "DataFrame", source.frame
        elif not source.path or any(re.search(r"\.(csv|txt|gz|zip|xlsx?|sas7bdat)$", path) for path in source.path):
            raise ConfigError("engine: spark reads tables, Parquet and Spark DataFrames. Use the default engine.")
        for pattern in source.path:
            for path in self._matches(pattern if "://" in pattern else str(self.folder / pattern)):
                yield (
                    safe_url(path).removeprefix("file://").removeprefix(f"{self.folder}/"),
                    self.session.read.parquet(path),
                )

    def _matches(self, pattern: str) -> list[str]:
        """The files or folders that a glob names, as the cluster sees them."""
        if not any(character in pattern for character in "*?["):
            return [pattern]
        files = self.session.read.option("recursiveFileLookup", "true").parquet(pattern).inputFiles()
        last, matches = PurePosixPath(pattern).name, set()
        for steps in (unquote(file).split("/") for file in files):
            depth = max(depth for depth, step in enumerate(steps, 1) if fnmatchcase(step, last))
            matches.add("/".join(steps[:depth]))
        return sorted(matches, key=natural_order)


def _typed(stored: Any, name: str, index: int, source: Source, request: Request) -> tuple[Frame, dict[str, str]]:
    from pyspark.sql import functions

    fields, constants = split_fields(request, source, File(name, Path(), name))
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
    # A Spark timestamp is an instant; its date is taken in the session's time zone.
    for alias in [alias for alias, kind in selected.dtypes if kind.startswith("timestamp")]:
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
    whole = field.kind is Kind.ID and dtype.is_float()
    return (nw.col(alias).fill_nan(None).cast(nw.Int64) if whole else nw.col(alias)).cast(nw.String)
