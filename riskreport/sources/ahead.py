"""Steps of reading that run side by side, each in a thread."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
BLOCKS_AHEAD = 4


def ahead(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """The same items. Another thread makes the next few while this one is used."""
    with ThreadPoolExecutor(1) as maker:
        upcoming = deque(maker.submit(next, items, None) for _ in range(BLOCKS_AHEAD))
        try:
            while (current := upcoming.popleft().result()) is not None:
                upcoming.append(maker.submit(next, items, None))
                yield current
        finally:
            for unwanted in upcoming:
                unwanted.cancel()
            maker.submit(items.close)  # a database connection must be closed by the thread that opened it
