"""Python's garbage collector, during a run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

NEW_OBJECTS = 100_000  # between collections


@contextmanager
def rare_collections() -> Iterator[None]:
    """Imports and page layout make many objects that live to the end, and looking them over again and again is slow."""
    usual = gc.get_threshold()
    gc.set_threshold(NEW_OBJECTS)
    try:
        yield
    finally:
        if usual[0] != NEW_OBJECTS:  # or a run in another thread will put it back
            gc.set_threshold(*usual)
