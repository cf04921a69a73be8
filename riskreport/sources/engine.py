"""What holds the rows while they are reduced to counts."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from riskreport.config import settings
from riskreport.config.source import Source
from riskreport.sources.fields import Request
from riskreport.sources.listing import Listing
from riskreport.sources.table import Frame, Table


class Engine(Protocol):
    max_scores: int  # how many (month, score) groups may come back from it

    def load(self, sources: Sequence[Source], request: Request) -> Table:
        """The sources, in order, as one typed table."""

    def keep(self, frame: Frame) -> Frame:
        """The same rows, computed once for the queries that follow."""

    def surely_differ(self, values: Frame) -> bool:
        """A quick test that no value of the one column is blank or repeats. False means that it is not known."""

    @property
    def listings(self) -> list[Listing]:
        """Of the files loaded so far."""


def open_engine(choice: settings.Engine, folder: Path) -> AbstractContextManager[Engine]:
    if choice.name == "spark":
        from riskreport.sources.spark import open_spark

        return open_spark(choice, folder)
    from riskreport.sources.embedded import open_duckdb

    return open_duckdb(choice, folder)
