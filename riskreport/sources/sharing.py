"""The portfolios of one summary often have one source. It is converted once for them all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from riskreport.scratch import scratch_folder
from riskreport.sources.staging import Staged


@dataclass(frozen=True)
class _Shelf:
    folder: Path
    entries: list[tuple[object, Path, list[Staged]]] = field(default_factory=list)


_SHELF: ContextVar[_Shelf | None] = ContextVar("shelf", default=None)


@contextmanager
def sharing_sources() -> Iterator[None]:
    with scratch_folder() as folder:
        token = _SHELF.set(_Shelf(folder))
        try:
            yield
        finally:
            _SHELF.reset(token)


def staged_once(key: object, stage: Callable[[Path], list[Staged]], own: Path) -> tuple[Path, list[Staged]]:
    """`key` is all that the rows depend on. Outside `sharing_sources` they are written to `own`."""
    shelf = _SHELF.get()
    if not shelf:
        return own, stage(own)
    for known, path, staged in shelf.entries:
        if known == key:
            return path, staged
    path = shelf.folder / f"staged_{len(shelf.entries)}.parquet"
    staged = stage(path)
    shelf.entries.append((key, path, staged))
    return path, staged
