"""The default engine: DuckDB, inside this process."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
import narwhals.stable.v2 as nw
import numpy as np

from riskreport.config import settings
from riskreport.config.source import Source
from riskreport.errors import ConfigError, DataError, OutputError
from riskreport.scratch import scratch_folder
from riskreport.sources import parquet
from riskreport.sources.disk import local_files
from riskreport.sources.fields import Fields, Request
from riskreport.sources.files import File
from riskreport.sources.listing import Listing
from riskreport.sources.remote import discreet_reason, with_retries
from riskreport.sources.scans import scan_in_place, scan_staged
from riskreport.sources.sharing import staged_once
from riskreport.sources.staging import Part, Staged, reader_of, split_fields, stage
from riskreport.sources.table import Frame, Input, Table, joined


@contextmanager
def open_duckdb(choice: settings.Engine, folder: Path) -> Iterator["DuckDB"]:
    with scratch_folder() as scratch:
        options: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "memory_limit": f"{choice.memory_mb}MB",
            "temp_directory": f"{scratch}/spill",
            "preserve_insertion_order": False,
            "enable_external_file_cache": False,  # the system caches local files already
        }
        try:
            with duckdb.connect(config=options) as connection, ExitStack() as stack:
                hasher = ThreadPoolExecutor(1)
                stack.callback(hasher.shutdown, cancel_futures=True)
                connection.execute("SET enable_progress_bar = false")
                yield DuckDB(connection, folder, scratch, choice.max_scores or 15_000_000, hasher)
        except duckdb.OutOfMemoryException:
            raise OutputError(
                "Out of memory while counting. Raise engine.memory_mb, or use engine: spark.", code="out_of_memory"
            ) from None
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            raise DataError(
                f"Cannot read the data: {discreet_reason(error)}. Export it again.", code="damaged"
            ) from None


@dataclass
class DuckDB:
    connection: duckdb.DuckDBPyConnection
    folder: Path
    scratch: Path
    max_scores: int
    hasher: Executor  # works while the rows are counted
    serial: Iterator[int] = field(default_factory=count)
    listings: list[Listing] = field(default_factory=list)

    def keep(self, frame: Frame) -> Frame:
        name = f"kept_{next(self.serial)}"
        frame.to_native().create(name)
        return nw.from_native(self.connection.table(name))

    def surely_differ(self, values: Frame) -> bool:
        [column] = values.columns
        hashed = values.to_native().select(f"CASE WHEN {column} IS NOT NULL THEN hash({column}) END")
        found = hashed.to_arrow_table()[0]
        if found.null_count:
            return False
        hashes = np.sort(found.to_numpy())
        return not (hashes[1:] == hashes[:-1]).any()

    def load(self, sources: Sequence[Source], request: Request) -> Table:
        frames: list[Frame] = []
        inputs: list[Input] = []
        seen: set[tuple[Path, str | None]] = set()
        earlier = len(self.listings)
        for source in map(request.with_zone, sources):
            if source.table:
                raise ConfigError(
                    "A source with table needs engine: spark. For a database, use url and query.", code="wrong_engine"
                )
            if not source.path:
                frame, found = self._load_unfiled(source, request, len(inputs))
                frames.append(frame)
                inputs.append(found)
                continue
            files = self.find_files(source)
            if files := [file for file in files if (file.path.resolve(), source.sheet) not in seen]:
                seen |= {(file.path.resolve(), source.sheet) for file in files}
                loaded, more = self._load_files(files, source, request, len(inputs))
                frames += loaded
                inputs += more
        return joined(frames, request.fields, inputs, self.listings[earlier:])

    def find_files(self, source: Source) -> list[File]:
        """On this machine, in reading order, each once."""
        files: dict[Path, File] = {}
        for pattern in source.path:
            if "://" in pattern:
                from riskreport.sources.stores import download

                listing, found = download(pattern, source, self.scratch)
            else:
                listing, found = local_files(pattern, self.folder)
            self.listings.append(listing)
            for file in found:
                files.setdefault(file.path.resolve(), file)
        return list(files.values())

    def _load_files(
        self, files: list[File], source: Source, request: Request, first: int
    ) -> tuple[list[Frame], list[Input]]:
        parts = []
        snapshots = dict[str, int]()
        for index, file in enumerate(files, first):
            stored, constants = split_fields(request, source, file.snapshot, parquet.folder_columns(file))
            read = partial(reader_of(file, source).read, file, source)
            parts.append(Part(file.name, index, snapshots.setdefault(file.snapshot, index), stored, constants, read))
        frames = scan_in_place(self.connection, files, parts, source, request.fields)
        staged = [Staged() for _ in files]
        if not frames:
            path, staged = self._stage(parts, source, request.fields, [file.version() for file in files])
            frames = [scan_staged(self.connection, path, request.fields)]
        hashes = [self.hasher.submit(file.sha256) for file in files]  # only now, since parsing keeps both cores busy
        found = zip(files, hashes, staged, strict=True)
        return frames, [Input(file.name, hashing, one.absent, one.not_data) for file, hashing, one in found]

    def _load_unfiled(self, source: Source, request: Request, index: int) -> tuple[Frame, Input]:
        stored, constants = split_fields(request, source, None, {})
        if source.url:
            from riskreport.sources import database

            name = database.name_of(source)
            read = partial(database.read, source, self.folder, request.period_end)
        else:
            from riskreport.sources import frames

            name = "DataFrame"
            read = partial(frames.frame_blocks, source.frame, name)

        part = Part(name, index, index, stored, constants, read)
        origin = self.folder, request.period_end
        path, staged = with_retries(lambda: self._stage([part], source, request.fields, origin))
        hashing = self.hasher.submit(File(name, path, name).sha256)
        return scan_staged(self.connection, path, request.fields), Input(name, hashing, staged[0].absent)

    def _stage(self, parts: list[Part], source: Source, fields: Fields, origin: object) -> tuple[Path, list[Staged]]:
        own = self.scratch / f"staged_{next(self.serial)}.parquet"
        return staged_once((origin, parts, source, fields), partial(stage, parts, source, fields), own)
