"""Having psycopg decode a query's columns in the quickest way that changes no value."""

from typing import Any

from psycopg import ServerCursor, postgres, pq
from psycopg.types.numeric import FloatLoader

FLOAT_DIGITS = 15
_NUMERIC = postgres.types["numeric"].oid
# In binary a numeric is slower, a real of 0.08 is not 0.08, and an enum is bytes.
_SAME_IN_BINARY = {
    postgres.types[name].oid
    for name in ("bool", "int2", "int4", "int8", "float8", "text", "varchar", "date", "timestamp", "timestamptz")
}


def choose_decoding(cursor: Any, statement: str, parameters: Any, context: Any) -> None:
    """For SQLAlchemy's `do_execute` event, after which it runs the statement as usual."""
    if not isinstance(cursor, ServerCursor):
        return
    columns = cursor.execute(statement, parameters).description or []  # declared, but not run until it is fetched from
    if all(column.type_code in _SAME_IN_BINARY for column in columns):
        cursor.format = pq.Format.BINARY
    elif all(0 < (column.precision or 0) <= FLOAT_DIGITS for column in columns if column.type_code == _NUMERIC):
        cursor.adapters.register_loader("numeric", FloatLoader)
