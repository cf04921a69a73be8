"""Files in S3 and other stores, or on the web, copied to the run's scratch folder through fsspec."""

import glob
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import fsspec

from riskreport.config.secrets import safe_url, scrub, url_secrets
from riskreport.config.source import Source
from riskreport.errors import ConfigError, DataError, SourceError
from riskreport.sources.files import File, suffix_of
from riskreport.sources.listing import Entry, Listing, list_files, partition_of
from riskreport.sources.remote import TransientError, reason, with_retries

SILENT_SECONDS = 300  # a download may take any time, as long as bytes keep coming
_PACKAGES = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs"}
_PACKAGES |= {"http": "aiohttp", "https": "aiohttp", "sftp": "paramiko"}
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified")

T = TypeVar("T")


@dataclass(frozen=True)
class Remote:
    url: str
    options: dict[str, Any]

    @property
    def protocol(self) -> str:
        return self.url.partition("://")[0]

    @property
    def is_web(self) -> bool:
        return self.protocol in ("http", "https")

    @cached_property
    def located(self) -> tuple[Any, str]:
        """The file system, and the URL as a pattern in it."""
        options = _typed(self.options) | {"skip_instance_cache": True}
        if not self.is_web:
            store, pattern = fsspec.core.url_to_fs(self.url, **options)
            return store, pattern
        import aiohttp

        patience = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=SILENT_SECONDS)
        options["client_kwargs"] = {"timeout": patience} | options.get("client_kwargs", {})
        # A signed URL must reach the server as typed. Only what no URL may hold is quoted.
        as_typed = quote(self.url, safe="%/:?#[]@!$&'()*+,;=|")
        return fsspec.filesystem(self.protocol, **options | {"encoded": True}), as_typed

    def attempt(self, action: Callable[[], T]) -> T:
        """With retries, and with each back end's own errors turned into ours."""
        name = safe_url(self.url)
        secrets = [*url_secrets(self.url), *_texts(self.options)]

        def once() -> T:
            try:
                return action()
            except ImportError:
                package = _PACKAGES.get(self.protocol, f"'fsspec[{self.protocol}]'")
                raise SourceError(
                    f"Reading {name} needs a driver. Install it with: pip install {package}", code="missing_driver"
                ) from None
            except FileNotFoundError as error:
                if not isinstance(error.__cause__, OSError):  # fsspec says "not found" for a dead web server too
                    raise _nothing_at(name) from None
                raise TransientError(
                    f"Cannot read {name}: {scrub(reason(error.__cause__), secrets)}.", code="unreachable", subject=name
                ) from None
            except Exception as error:
                kind = SourceError if isinstance(error, PermissionError | TypeError | ValueError) else TransientError
                raise kind(f"Cannot read {name}: {scrub(reason(error), secrets)}.") from None

        return with_retries(once)

    def expand(self, pattern: str) -> dict[str, list[Entry]]:
        if self.is_web:
            return {pattern: [Entry(pattern, None, None)]}
        return self.attempt(lambda: self._expand(pattern))

    def _expand(self, pattern: str) -> dict[str, list[Entry]]:
        store = self.located[0]
        store.invalidate_cache()
        matches = store.glob(pattern, detail=True) if glob.has_magic(pattern) else {pattern: store.info(pattern)}
        expanded = {}
        for match, details in matches.items():
            files = store.find(match, detail=True) if details["type"] == "directory" else {match: details}
            expanded[match.rstrip("/")] = [
                Entry(name, file.get("size"), next((file[key] for key in _VERSION_KEYS if key in file), None))
                for name, file in files.items()
                if not name.endswith("/")
            ]
        return expanded

    def holds(self, folder: str, pattern: str) -> bool:
        def look() -> bool:
            with suppress(PermissionError, FileNotFoundError):  # the key may be for one prefix alone
                return bool(self.located[0].glob(f"{folder}/{pattern}"))
            return False

        return self.attempt(look)

    def above(self, folder: str) -> list[str]:
        return [] if self.is_web else list(filter(None, accumulate(folder.split("/"), "{}/{}".format)))

    def shown(self, name: str) -> str:
        return safe_url(self.url if self.is_web else self.located[0].unstrip_protocol(name))


def download(url: str, source: Source, scratch: Path) -> tuple[Listing, list[File]]:
    remote = Remote(url, source.storage_options)
    if remote.protocol not in fsspec.available_protocols():
        raise ConfigError(
            f"{safe_url(url)} is not a store that fsspec knows. A database goes under url, with a query.",
            code="bad_source",
        )
    store, pattern = remote.attempt(lambda: remote.located)
    listing = list_files(remote, pattern)
    target = Path(tempfile.mkdtemp(dir=scratch))
    files: dict[str, File] = {}
    for snapshot, entries in listing.snapshots.items():
        for entry in entries:
            name = remote.shown(entry.name)
            path = target / f"{len(files)}{suffix_of(name)}"
            files.setdefault(entry.name, File(name, path, remote.shown(snapshot), partition_of(name)))
    if not files:
        raise _nothing_at(safe_url(url))
    if remote.is_web:
        remote.attempt(lambda: store.get_file(pattern, str(files[pattern].path)))
    else:
        remote.attempt(lambda: store.get(list(files), [str(file.path) for file in files.values()]))
    return listing, list(files.values())


def _nothing_at(name: str) -> DataError:
    return DataError(f"No file matches {name}. Correct source.", code="no_file", subject=name)


def _typed(option: Any) -> Any:
    """The config keeps every scalar as text, and the text "false" would switch an option on."""
    if isinstance(option, dict):
        return {key: value if key in ("password", "secret", "key") else _typed(value) for key, value in option.items()}
    if isinstance(option, str):
        return int(option) if option.isdecimal() else {"true": True, "false": False}.get(option.lower(), option)
    return option


def _texts(option: Any) -> Iterator[str]:
    if isinstance(option, dict):
        for value in option.values():
            yield from _texts(value)
    elif isinstance(_typed(option), str):
        yield option
