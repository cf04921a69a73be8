"""The private folder where a run's rows wait. Whatever a killed run leaves, the next start removes."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "riskreport-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The folder exists only while its lock is held, and the system frees a lock when its process dies."""
    remove_abandoned()
    folder = Path(tempfile.gettempdir(), _PREFIX + secrets.token_hex(8))
    with FileLock(folder.with_suffix(".lock"), mode=0o600):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove(folder)


def remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "[0-9a-f]" * 16):
        with suppress(OSError):  # in use, or just removed
            is_ours = not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()
            if is_ours:
                with FileLock(folder.with_suffix(".lock"), mode=0o600, blocking=False):
                    _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()
