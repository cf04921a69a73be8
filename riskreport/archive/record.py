"""The record of runs and deliveries, in SQLite. What is due is worked out from it alone."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from riskreport.errors import OutputError
from riskreport.version import RECORD_FORMAT, __version__

KILLED = "The run never ended: it was killed, perhaps for want of memory, or the machine stopped."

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
    outcome: str  # a report's status, or held, failed, stopped, running or killed
    detail: str


@dataclass
class Ending:
    """What a run in progress will be recorded as."""

    period: str | None
    outcome: str = "stopped"
    detail: str = ""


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
        raise OutputError(f"Cannot open the record of runs {path}: {error}.", code="record_unusable") from None
    with closing(connection):
        try:
            connection.execute("PRAGMA synchronous = EXTRA")  # or a power cut could undo the last commit
            stored_format = connection.execute("PRAGMA user_version").fetchone()[0]
            if stored_format > RECORD_FORMAT:
                raise OutputError(f"{path} was written by a newer riskreport. Upgrade to use it.", code="newer_format")
            if not stored_format:
                connection.executescript(_SCHEMA)
            yield Record(connection, folder)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot use the record of runs {path}: {error}.", code="record_unusable") from None


class Record:
    """Every change is committed at once."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.connection = connection
        self.folder = folder

    def _write(self, statement: str, *rows: Iterable[object]) -> None:
        with self.connection:
            self.connection.executemany(statement, [tuple(row) for row in rows])

    def add_run(self, run: Run) -> None:
        self._write("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", [*vars(run).values(), __version__])

    @contextmanager
    def running(self, now: datetime, period: str | None, started_by: str) -> Iterator[Ending]:
        """Enter a run before it starts. It holds a lock until it ends, so one that was killed can be told apart."""
        lock = f".run-{secrets.token_hex(8)}.lock"
        ending = Ending(period)
        with FileLock(self.folder / lock):
            try:
                self.add_run(Run(stamp(now), period, started_by, "running", lock))
                yield ending
            finally:
                self._end_run(lock, ending)

    def _end_run(self, lock: str, ending: Ending) -> None:
        self._write(
            "UPDATE runs SET period = coalesce(?, period), outcome = ?, detail = ? "
            "WHERE outcome = 'running' AND detail = ?",
            [ending.period, ending.outcome, ending.detail, lock],
        )
        with suppress(OSError):
            (self.folder / lock).unlink()

    def runs(self) -> list[Run]:
        for (lock,) in self.connection.execute("SELECT detail FROM runs WHERE outcome = 'running'").fetchall():
            with suppress(Timeout), FileLock(self.folder / Path(lock).name, blocking=False):
                self._end_run(lock, Ending(None, "killed", KILLED))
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

    def last_told(self, period: str, cause: str) -> datetime | None:
        rows = self.connection.execute("SELECT at FROM notices WHERE period = ? AND cause = ?", [period, cause])
        return next((datetime.fromisoformat(at) for (at,) in rows.fetchall()), None)

    def add_notice(self, period: str, cause: str, now: datetime) -> None:
        self._write("INSERT OR REPLACE INTO notices VALUES (?, ?, ?)", [period, cause, stamp(now)])
