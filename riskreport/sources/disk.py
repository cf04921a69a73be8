"""Files on this machine."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from riskreport.errors import DataError
from riskreport.names import did_you_mean
from riskreport.sources.files import File
from riskreport.sources.listing import Entry, Listing, list_files, partition_of


@dataclass(frozen=True)
class Disk:
    folder: Path  # relative names start here

    def expand(self, pattern: str) -> dict[str, list[Entry]]:
        if (self.folder / pattern).exists():
            matches = [pattern]
        else:
            matches = glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
        return {match: list(self._entries(match)) for match in (Path(match).as_posix() for match in matches)}

    def _entries(self, match: str) -> Iterator[Entry]:
        top = self.folder / match
        for path in top.rglob("*") if top.is_dir() else [top]:
            with suppress(FileNotFoundError):  # a writer's temporary file
                if not path.is_dir():
                    status = path.stat()
                    version = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
                    yield Entry((match / path.relative_to(top)).as_posix(), status.st_size, version)

    def holds(self, folder: str, pattern: str) -> bool:
        inner = Path(folder, pattern)
        return os.path.isdir(inner.parent) and (inner.name == "*" or any(inner.parent.glob(inner.name)))  # noqa: PTH112

    def above(self, folder: str) -> list[str]:
        path = (self.folder / folder).resolve()
        return [str(outer) for outer in (path, *path.parents)]

    def shown(self, name: str) -> str:
        return name


def local_files(pattern: str, folder: Path) -> tuple[Listing, list[File]]:
    listing = list_files(Disk(folder), os.path.expanduser(pattern))  # noqa: PTH111
    files = [
        File(entry.name, folder / entry.name, snapshot, partition_of(entry.name))
        for snapshot, entries in listing.snapshots.items()
        for entry in entries
    ]
    if not files:
        raise _nothing_at(folder / listing.pattern)
    for file in files:
        if not os.access(file.path, os.R_OK):
            raise DataError(f"{file.name} cannot be read. Check its permissions.", code="unreadable", subject=file.name)
    return listing, files


def _nothing_at(path: Path) -> DataError:
    if path.is_dir():
        return DataError(
            f"The folder {path} holds no Parquet files. For other files use a glob, such as *.csv.",
            code="no_file",
            subject=str(path),
        )
    siblings = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
    fix = did_you_mean(path.name, siblings) or " Correct source; a relative path starts at the config's folder."
    return DataError(f"No file matches {path}.{fix}", code="no_file", subject=str(path))
