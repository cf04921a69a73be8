"""One report's folder: a subfolder for each period, which changes whole or not at all."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from riskreport.errors import OutputError
from riskreport.sections.core.results import Results
from riskreport.version import RESULTS_FORMAT

RESULTS = "results.json"
FILE_LINKS = re.compile(rb'<span id="files">.*?</span>')  # they change with the files beside a page


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator["Folder"]:
        """Sole use of the folder, after finishing or undoing whatever a crash left half done."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / ".archive.lock"):
                for old in self.path.glob(".old-*"):
                    self._finish_swap(old.name.removeprefix(".old-"))
                for unfinished in self.path.glob(".new-*"):
                    shutil.rmtree(unfinished)
                yield self
        except OSError as error:
            raise OutputError(
                f"Cannot write to {self.path}: {error.strerror or error}. Earlier reports are intact.",
                code="cannot_write",
            ) from None

    def periods(self) -> list[str]:
        return sorted(
            path.parent.name
            for path in self.path.glob(f"*/{RESULTS}")
            if re.fullmatch(r"\d{4}-\d\d|all", path.parent.name)
        )

    def revisions(self, period: str) -> list[int]:
        return sorted(int(path.name) for path in (self.path / period).glob("revisions/*") if path.name.isdecimal())

    def results(self, period: str) -> Results | None:
        """None if the period has no report, or one too damaged to read."""
        try:
            stored = json.loads((self.path / period / RESULTS).read_bytes())
            if int(stored["format"]) > RESULTS_FORMAT:
                raise OutputError(
                    f"{self.path / period / RESULTS} was written by a newer riskreport. Upgrade to use it.",
                    code="newer_format",
                )
            return Results.read(stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def find_pdf(self, period: str, sha256: str) -> tuple[Results, bytes] | None:
        """The results and PDF of the version, current or earlier, whose PDF has this hash."""
        with suppress(FileNotFoundError):  # a rerun is replacing the folder
            for path in (self.path / period).rglob("report.pdf"):
                if hashlib.sha256(pdf := path.read_bytes()).hexdigest() == sha256:
                    results = self.results(str(path.parent.relative_to(self.path)))
                    return (results, pdf) if results else None
        return None

    def save(self, period: str, files: Mapping[str, bytes]) -> None:
        """Make `files` the period's report. If they differ from those there, the earlier ones become a revision."""
        current = self.path / period
        existing = {name for name in files if (current / name).is_file()}
        # The same HTML gives the same PDF, though not always the same bytes.
        compared = existing - {"report.pdf"} if "report.html" in existing else existing
        if RESULTS in existing and all(_is_same((current / name).read_bytes(), files[name]) for name in compared):
            for name in files.keys() - existing:
                write_whole(current / name, files[name])
            return

        new = self.path / f".new-{period}"
        try:
            new.mkdir()
            if current.exists():
                revision = new / "revisions" / str(max(self.revisions(period), default=0) + 1)
                if (current / "revisions").exists():
                    shutil.copytree(current / "revisions", new / "revisions", copy_function=_copy_synced)
                shutil.copytree(
                    current, revision, copy_function=_copy_synced, ignore=shutil.ignore_patterns("revisions", ".*.part")
                )
            for name, content in files.items():
                _write_synced(new / name, content)
            for inner in (*new.glob("revisions/*"), *new.glob("revisions"), new, self.path):
                _sync_names(inner)
        except OSError:
            shutil.rmtree(new, ignore_errors=True)
            raise
        if current.exists():
            current.rename(self.path / f".old-{period}")
        self._finish_swap(period)

    def _finish_swap(self, period: str) -> None:
        """The old folder is moved aside only once the new one is whole."""
        current, new, old = (self.path / f"{prefix}{period}" for prefix in ("", ".new-", ".old-"))
        if not current.exists():
            (new if new.exists() else old).rename(current)
        _sync_names(self.path)
        _sync_names(self.path.parent)
        shutil.rmtree(old, ignore_errors=True)


def _is_same(saved: bytes, new: bytes) -> bool:
    return FILE_LINKS.sub(b"", saved, count=1) == FILE_LINKS.sub(b"", new, count=1)


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.part")
    try:
        _write_synced(partial, content)
        partial.replace(path)
        _sync_names(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _write_synced(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync_names(folder: Path) -> None:
    """A new or renamed file survives a power cut only once its folder is synced too."""
    with suppress(PermissionError):  # Windows opens no folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy_synced(source: str, target: str) -> None:
    _write_synced(Path(target), Path(source).read_bytes())
    shutil.copystat(source, target)
