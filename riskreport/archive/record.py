"""The record of runs and deliveries, in SQLite. What is due is worked out from it alone."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from riskreport.errors import OutputError
from riskreport.version import RECORD_FORMAT, __version__

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY, at TEXT NOT NULL, period TEXT, started_by TEXT NOT NULL, outcome TEXT NOT NULL,
    detail TEXT NOT NULL, version TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS months (
    period TEXT PRIMARY KEY, done INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0, last_attempt TEXT);
CREATE TABLE IF NOT EXISTS deliveries (
    id INTEGER PRIMARY KEY, at TEXT NOT NULL, period TEXT NOT NULL, recipient TEXT NOT NULL, state TEXT NOT NULL,
    detail TEXT NOT NULL, message_id TEXT NOT NULL, pdf_sha256 TEXT NOT NULL, provisional INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS notices (period TEXT NOT NULL, cause TEXT NOT NULL, at TEXT NOT NULL,
    PRIMARY KEY (period, cause));
PRAGMA user_version = {RECORD_FORMAT};
COMMIT;
"""


@dataclass(frozen=True)
class Run:
    at: str
    period: str | None
    started_by: str  # run or schedule
    outcome: str  # a report's status, or held or failed
    detail: str


@dataclass(frozen=True)
class Month:
    done: bool
    attempts: int
    last_attempt: datetime | None


@dataclass(frozen=True)
class Delivery:
    at: str
    period: str
    recipient: str
    state: str  # in_doubt, sent, deferred (4xx) or refused (5xx)
    detail: str
    message_id: str
    pdf_sha256: str
    provisional: bool  # mailed by hand before the period's data was complete


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds")


@contextmanager
def open_record(folder: Path) -> Iterator["Record"]:
    path = folder / "runs.sqlite"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=60)
    except (OSError, sqlite3.Error) as error:
        raise OutputError(f"Cannot open the record of runs {path}: {error}.") from None
    with closing(connection):
        try:
            stored_format = connection.execute("PRAGMA user_version").fetchone()[0]
            if stored_format > RECORD_FORMAT:
                raise OutputError(f"{path} was written by a newer riskreport. Upgrade to use it.")
            if not stored_format:
                connection.executescript(_SCHEMA)
            yield Record(connection)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot use the record of runs {path}: {error}.") from None


class Record:
    """Every change is committed at once."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def _write(self, statement: str, *rows: Iterable[object]) -> None:
        with self.connection:
            self.connection.executemany(statement, [tuple(row) for row in rows])

    def add_run(self, run: Run) -> None:
        self._write("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", [*vars(run).values(), __version__])

    def runs(self) -> list[Run]:
        return [
            Run(*row)
            for row in self.connection.execute("SELECT at, period, started_by, outcome, detail FROM runs ORDER BY id")
        ]

    def months(self) -> dict[str, Month]:
        """The periods that the schedule has taken on."""
        rows = self.connection.execute("SELECT period, done, attempts, last_attempt FROM months ORDER BY period")
        return {period: Month(bool(done), tries, at and datetime.fromisoformat(at)) for period, done, tries, at in rows}

    def add_months(self, periods: Iterable[str]) -> None:
        self._write("INSERT OR IGNORE INTO months (period) VALUES (?)", *([period] for period in periods))

    def add_attempt(self, period: str, now: datetime) -> None:
        self._write(
            "UPDATE months SET attempts = attempts + 1, last_attempt = ? WHERE period = ?", [stamp(now), period]
        )

    def finish_month(self, period: str) -> None:
        self._write("UPDATE months SET done = 1 WHERE period = ?", [period])

    def add_deliveries(self, deliveries: Iterable[Delivery]) -> None:
        self._write(
            "INSERT INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *(vars(one).values() for one in deliveries)
        )

    def deliveries(self, period: str) -> list[Delivery]:
        """The last word on each message to each recipient, oldest first."""
        rows = self.connection.execute(
            "SELECT at, period, recipient, state, detail, message_id, pdf_sha256, provisional FROM deliveries "
            "WHERE period = ? ORDER BY id",
            [period],
        )
        return list({(one.message_id, one.recipient): one for one in (Delivery(*row) for row in rows)}.values())

    def mailed(self) -> dict[str, str]:
        """For each period that anyone has been sent, the hash of the last PDF."""
        return dict(
            self.connection.execute("SELECT period, pdf_sha256 FROM deliveries WHERE state = 'sent' ORDER BY id")
        )

    def was_held(self, period: str) -> bool:
        return any(run.period == period and run.outcome == "held" for run in self.runs())

    def was_told(self, period: str, cause: str) -> bool:
        return bool(
            self.connection.execute("SELECT 1 FROM notices WHERE period = ? AND cause = ?", [period, cause]).fetchone()
        )

    def add_notice(self, period: str, cause: str, now: datetime) -> None:
        self._write("INSERT OR IGNORE INTO notices VALUES (?, ?, ?)", [period, cause, stamp(now)])
