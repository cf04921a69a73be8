"""One file of a source, on this machine."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


def suffix_of(name: str) -> str:
    return PurePosixPath(name.partition("?")[0]).suffix.lower()


@dataclass(frozen=True)
class File:
    name: str  # for messages and provenance
    path: Path
    snapshot: str  # the files of one folder are one snapshot
    partition: dict[str, str] = field(default_factory=dict)  # columns that its folders name, as in year=2024

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @cached_property
    def is_parquet(self) -> bool:
        if self.suffix in PARQUET_SUFFIXES or self.snapshot != self.name:
            return True
        with self.path.open("rb") as stream:  # Athena and Hive write no suffix
            return stream.read(5) == b"PAR1\x15"

    def version(self) -> tuple[object, ...]:
        """It changes when the file does."""
        found = self.path.stat()
        return self.path.absolute(), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def sha256(self) -> str:
        return _digest(self.path, self.version())


@lru_cache(1000)  # several portfolios often share a file
def _digest(path: Path, _version: tuple[object, ...]) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
