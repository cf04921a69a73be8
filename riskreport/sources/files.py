"""From a source's paths, globs, folders and URLs to local files in reading order."""

import glob
import hashlib
import os
import re
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from riskreport.config.data import Source
from riskreport.errors import DataError
from riskreport.names import did_you_mean, natural_order, quoted

_HIDDEN = ("_", ".", "~$")  # Spark's markers, dotfiles and Excel's lock files


@dataclass(frozen=True)
class File:
    name: str  # for messages and provenance
    path: Path
    snapshot: str  # the files of one partitioned folder are one snapshot
    partition: dict[str, str] = field(default_factory=dict)  # columns that its folders name, as in year=2024

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.partition("?")[0]).suffix.lower()

    @property
    def is_parquet(self) -> bool:
        return self.suffix in (".parquet", ".pq", ".parq")

    def sha256(self) -> str:
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def date_in_name(self, date_format: str) -> date:
        name = PurePosixPath(self.snapshot.partition("?")[0]).name
        while True:
            try:
                return datetime.strptime(name, date_format).date()
            except (ValueError, re.error):
                if "." not in name:
                    raise DataError(
                        f"The name of {self.snapshot} does not fit from_file_name {quoted(date_format)}. "
                        "Rename the file, or correct the format."
                    ) from None
                name = name.rpartition(".")[0]


def find_files(source: Source, folder: Path, scratch: Path) -> list[File]:
    files: dict[Path, File] = {}
    for pattern in source.path:
        if "://" in pattern:
            from riskreport.sources.stores import download

            found = download(pattern, source, scratch)
        else:
            found = _local_files(pattern, folder)
        for file in sorted(found, key=lambda file: (natural_order(file.snapshot), natural_order(file.name))):
            files.setdefault(file.path.resolve(), file)
    return list(files.values())


def is_data(inside_folder: str) -> bool:
    return not any(part.startswith(_HIDDEN) and "=" not in part for part in inside_folder.split("/"))


def partition_of(name: str) -> dict[str, str]:
    pairs = [part.split("=", 1) for part in PurePosixPath(name).parent.parts if "=" in part]
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _local_files(pattern: str, folder: Path) -> list[File]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if (folder / pattern).exists():
        matches = [pattern]
    else:
        matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        matches = [match for match in matches if not is_leftover(match, pattern)]
    files = []
    for match in (Path(match).as_posix() for match in matches):
        path = folder / match
        if not path.is_dir():
            file = File(match, path, match)
            files.append(File(match, path, match, partition_of(match)) if file.is_parquet else file)
            continue
        if (path / "_delta_log").exists():
            raise delta_table(match)
        for part in path.rglob("*"):
            inside = part.relative_to(path).as_posix()
            name = f"{match}/{inside}"
            if (file := File(name, part, match, partition_of(name))).is_parquet and part.is_file() and is_data(inside):
                files.append(file)
    if not files:
        raise _nothing_at(folder / pattern)
    for file in files:
        if not os.access(file.path, os.R_OK):
            raise DataError(f"{file.name} cannot be read. Check its permissions.")
    return files


def is_leftover(match: str, pattern: str) -> bool:
    """A marker, a lock file, or something in a hidden folder that the pattern does not name."""
    *folders, name = Path(match).parts
    hidden = [part for part in (*folders, *[name] * ("." not in name)) if not is_data(part)]
    return name.startswith("~$") or any(part not in Path(pattern).parts for part in hidden)


def delta_table(name: str) -> DataError:
    return DataError(
        f"{name} is a Delta table, whose files keep replaced rows. "
        "Export it, or name it under table with engine: spark."
    )


def _nothing_at(path: Path) -> DataError:
    if path.is_dir():
        return DataError(f"The folder {path} holds no Parquet files. For other files use a glob, such as *.csv.")
    siblings = [sibling.name for sibling in path.parent.iterdir()] if path.parent.is_dir() else []
    mend = did_you_mean(path.name, siblings) or " Correct source; a relative path starts at the config's folder."
    return DataError(f"No file matches {path}.{mend}")
