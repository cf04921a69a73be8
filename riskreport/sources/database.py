"""A query's rows, streamed inside a read-only transaction."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy
from sqlalchemy import URL, exc

from riskreport.config.secrets import safe_url, scrub, url_secrets
from riskreport.config.source import Source
from riskreport.errors import ConfigError, DataError, SourceError, private
from riskreport.sources.ahead import ahead
from riskreport.sources.fields import Block, Fields, find_columns, to_array
from riskreport.sources.remote import TransientError, reason, without_quotes
from riskreport.sources.sql import refuse_writes, without_literals

BLOCK_ROWS = 8_000  # so few that their Python objects stay in the processor's cache
# A second guard behind `refuse_writes`. For the session where it can be, since MySQL commits before each DDL statement.
_READ_ONLY = {
    "sqlite": ["PRAGMA query_only = ON"],
    "postgresql": ["SET TRANSACTION READ ONLY", "SET default_transaction_read_only = on"],
    "oracle": ["SET TRANSACTION READ ONLY"],
    "mysql": ["SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY"],
    "mariadb": ["SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY"],
}


def name_of(source: Source) -> str:
    return safe_url(_raw_url(source))


def _raw_url(source: Source) -> str:
    return source.url.get_secret_value() if source.url else ""


def read(source: Source, folder: Path, period_end: datetime, fields: Fields) -> Iterator[Block]:
    first_row = 1
    with closing(ahead(_fetched(source, folder, period_end))) as fetched:  # the server works while rows are converted
        header = list(next(fetched))
        positions = find_columns(header, fields, name_of(source))
        for rows in fetched:
            columns = list(zip(*rows, strict=True))
            cells = {alias: to_array(columns[position]) for alias, position in positions.items()}
            yield Block(cells, np.arange(len(rows)) + first_row, header)
            first_row += len(rows)


def _fetched(source: Source, folder: Path, period_end: datetime) -> Generator[Sequence[Any], None, None]:
    """The columns' names, and then some rows at a time."""
    name = name_of(source)
    engine = _engine(source, folder)
    refuse_writes(str(source.query), name)
    if engine.driver == "psycopg":
        from riskreport.sources.postgres import choose_decoding

        sqlalchemy.event.listen(engine, "do_execute", choose_decoding)
    # SQLite compares dates as text, where the T sorts after every other way to write that day.
    parameters = {"period_end": period_end.isoformat() if engine.name == "sqlite" else period_end}
    query = sqlalchemy.text(str(source.query).replace(":period_end::", "(:period_end)::"))
    connected = False
    try:
        with engine.connect() as connection:  # leaving it rolls back
            connected = True
            for statement in _READ_ONLY.get(engine.name, ()):
                connection.exec_driver_sql(statement)
            if source.timezone and engine.name == "postgresql":  # so that :period_end is the lender's midnight
                connection.execute(sqlalchemy.select(sqlalchemy.func.set_config("TimeZone", source.timezone, True)))
            result = connection.execution_options(yield_per=BLOCK_ROWS).execute(query, parameters)
            yield list(result.keys())
            yield from result.partitions(BLOCK_ROWS)
    except exc.SQLAlchemyError as error:
        why = scrub(reason(getattr(error, "orig", None) or error), url_secrets(_raw_url(source)))
        if not connected:
            raise TransientError(f"Cannot read {name}: {why}.", code="unreachable", subject=name) from None
        why, names = without_literals(why, str(source.query))
        why = private(why, "a value is wrong") if isinstance(error, exc.DataError) else without_quotes(why, names)
        if _is_transient(error, engine.name):
            raise TransientError(f"Cannot read {name}: {why}.", code="unreachable", subject=name) from None
        raise DataError(
            f"The query on {name} failed: {why}. Correct it; it may only read.", code="query_failed", subject=name
        ) from None
    finally:
        engine.dispose()


def _is_transient(error: exc.SQLAlchemyError, dialect: str) -> bool:
    cause = getattr(error, "orig", None)
    if dialect == "sqlite":
        return "locked" in str(cause)
    if dialect in ("mysql", "mariadb") and isinstance(error, exc.OperationalError):  # as wrong queries are too
        return error.connection_invalidated or getattr(cause, "args", ())[:1] in ((1205,), (1213,))  # lock waits
    return isinstance(error, exc.OperationalError | exc.InterfaceError)


def _engine(source: Source, folder: Path) -> sqlalchemy.Engine:
    try:
        url = _beside_config(sqlalchemy.make_url(_raw_url(source)), folder)
        waits = (
            {"connect_timeout": 15}
            if url.get_backend_name() == "postgresql" and "psycopg" in url.get_driver_name()
            else {}
        )
        return sqlalchemy.create_engine(url, connect_args={} if "connect_timeout" in url.query else waits)
    except exc.NoSuchModuleError:
        raise ConfigError(
            f"SQLAlchemy has no dialect {url.drivername!r}. Correct the url (PostgreSQL's starts with postgresql://), "
            "or pip install the dialect's package.",
            code="database_url",
        ) from None
    except (exc.ArgumentError, ValueError):
        raise ConfigError(
            "The source's url is not a database URL like postgresql://user:password@host/name.", code="database_url"
        ) from None
    except ImportError as error:
        package = {"psycopg": "'psycopg[binary]'", "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
        raise SourceError(
            f"Reading {name_of(source)} needs a driver. Install it with: "
            f"pip install {package.get(str(error.name), error.name)}",
            code="missing_driver",
        ) from None


def _beside_config(url: URL, folder: Path) -> URL:
    if url.get_backend_name() != "sqlite" or url.query.get("uri"):
        return url
    path = folder / (url.database or "")
    if not path.is_file():  # connecting would create it
        raise DataError(f"The SQLite file {path} does not exist. Correct the source's url.", code="no_file")
    return url.set(database=str(path))
