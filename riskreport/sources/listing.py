"""Which files a path, glob or folder names, and in what order. One rule for a disk, a store and Spark."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Protocol
from urllib.parse import unquote

from riskreport.errors import DataError
from riskreport.names import natural_order
from riskreport.sources.file_order import in_date_order
from riskreport.sources.files import PARQUET_SUFFIXES

_HIDDEN = ("_", ".", "~$")  # Spark's markers, dotfiles and Excel's lock files
_BESIDE_PARTS = re.compile(
    r"(?i)(\.(txt|md|json|ya?ml|xml|html|csv|metadata|crc|md5|sha\d*|log|sql|py|pdf|xlsx?|ini|db"
    r"|bak|tmp|done|ok|avsc|sh|ddl|docx?|toml)(\.gz|\.zip)?"
    r"|\$folder\$|^readme|^licen[cs]e|manifest|success)$"
)
# What marks the folder of a table whose old files stay beside the live ones.
_TABLE_LOGS = {"a Delta": "_delta_log/*", "an Iceberg": "metadata/*metadata.json*", "a Hudi": ".hoodie/*"}


@dataclass(frozen=True)
class Entry:
    name: str
    size: int | None
    version: Hashable  # changes when the file does


class Store(Protocol):
    def expand(self, pattern: str) -> Mapping[str, list[Entry]]:
        """Each file or folder that the pattern names, with itself or with every file beneath it."""

    def holds(self, folder: str, pattern: str) -> bool:
        """Whether anything in the folder matches."""

    def above(self, folder: str) -> Iterable[str]:
        """The folder and those that contain it."""

    def shown(self, name: str) -> str:
        """The name as messages give it."""


@dataclass(frozen=True)
class Listing:
    store: Store
    pattern: str
    snapshots: dict[str, list[Entry]]  # oldest first
    order_doubt: str | None  # the error to raise if one snapshot replaces rows of another

    def changed(self) -> list[str]:
        """The files that are no longer as they were listed."""
        now = {entry for entries in self.store.expand(self.pattern).values() for entry in entries}
        listed = (entry for entries in self.snapshots.values() for entry in entries)
        return [self.store.shown(entry.name) for entry in listed if entry not in now]


def list_files(store: Store, pattern: str) -> Listing:
    snapshots: dict[str, list[Entry]] = {}
    for match, entries in store.expand(pattern).items():
        if _is_leftover(match, pattern):
            continue
        parts = [entry for entry in entries if entry.name == match or _is_part(entry, match)]
        if parts:
            snapshots[match] = sorted(parts, key=lambda entry: natural_order(entry.name))
    _refuse_tables(store, [entry.name for entries in snapshots.values() for entry in entries])
    shown = {match: store.shown(match) for match in snapshots}
    order, doubt = in_date_order(shown)
    return Listing(store, pattern, {match: snapshots[match] for match in order}, doubt)


def partition_of(name: str) -> dict[str, str]:
    pairs = [part.split("=", 1) for part in PurePosixPath(name).parent.parts if "=" in part]
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _is_hidden(step: str) -> bool:
    return step.startswith(_HIDDEN) and "=" not in step


def _is_leftover(match: str, pattern: str) -> bool:
    """A marker, a lock file, or something hidden that the pattern does not ask for."""
    *folders, name = PurePosixPath(match).parts or (match,)
    asked = PurePosixPath(pattern).parts or (pattern,)
    if name.startswith("~$") or name.endswith("$folder$"):
        return True
    if name.startswith(".") and not asked[-1].startswith("."):
        return True
    steps = folders if "." in name else [*folders, name]  # _2024.csv is data, _SUCCESS is not
    return any(_is_hidden(step) and step not in asked for step in steps)


def _is_part(entry: Entry, folder: str) -> bool:
    """Every file in a folder is a Parquet part unless it is plainly something else, so that none is lost unseen."""
    steps = PurePosixPath(entry.name).relative_to(folder).parts
    if any(map(_is_hidden, steps)):
        return False
    return steps[-1].lower().endswith(PARQUET_SUFFIXES) or not (entry.size == 0 or _BESIDE_PARTS.search(steps[-1]))


def _refuse_tables(store: Store, files: list[str]) -> None:
    # A table's log is never inside a partition, and a store charges for each look.
    folders = {re.sub(r"(/[^/]*=[^/]*)+$", "", name.rpartition("/")[0]) for name in files}
    for folder in sorted({outer for inner in folders for outer in store.above(inner)}):
        for kind, log in _TABLE_LOGS.items():
            if store.holds(folder, log):
                raise DataError(
                    f"{store.shown(folder)} is {kind} table, whose files keep replaced and deleted rows. "
                    "Export it to a folder of its own, or name it under table with engine: spark.",
                    code="versioned_table",
                )
