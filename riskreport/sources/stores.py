"""Files in S3 and other stores, copied to the run's scratch folder through fsspec."""

import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec

from riskreport.config.data import Source
from riskreport.config.secrets import safe_url, scrub, url_secrets
from riskreport.errors import ConfigError, DataError, SourceError
from riskreport.sources.files import File, delta_table, is_data, is_leftover, partition_of
from riskreport.sources.remote import PassingError, reason, with_retries

_PACKAGES = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs"}
_PACKAGES |= {"http": "aiohttp", "https": "aiohttp", "sftp": "paramiko"}


def download(url: str, source: Source, scratch: Path) -> list[File]:
    name, protocol = safe_url(url), url.partition("://")[0]
    secrets = [*url_secrets(url), *_texts(source.storage_options)]

    def attempt() -> list[File]:
        try:
            return _copy(url, _typed(source.storage_options), Path(tempfile.mkdtemp(dir=scratch)))
        except DataError:
            raise
        except ImportError:
            package = _PACKAGES.get(protocol, f"'fsspec[{protocol}]'")
            raise SourceError(f"Reading {name} needs a driver. Install it with: pip install {package}") from None
        except FileNotFoundError as error:
            if not isinstance(error.__cause__, OSError):  # fsspec says "not found" for a dead web server too
                return []
            raise PassingError(f"Cannot read {name}: {scrub(reason(error.__cause__), secrets)}.") from None
        except Exception as error:  # each back end has its own family
            kind = SourceError if isinstance(error, PermissionError | TypeError | ValueError) else PassingError
            raise kind(f"Cannot read {name}: {scrub(reason(error), secrets)}.") from None

    if protocol not in fsspec.available_protocols():
        raise ConfigError(f"{name} is not a store that fsspec knows. A database goes under url, with a query.")
    files = with_retries(attempt)
    if not files:
        raise DataError(f"No file matches {name}. Correct source.")
    return files


def _copy(url: str, options: dict[str, Any], target: Path) -> list[File]:
    store, pattern = fsspec.core.url_to_fs(url, skip_instance_cache=True, **options)
    if url.startswith("http"):
        matches = {pattern: {"type": "file"}}
    else:
        matches = (
            store.glob(pattern, detail=True) if any(c in pattern for c in "*?[") else {pattern: store.info(pattern)}
        )
    snapshots: dict[str, str] = {}
    for match, details in matches.items():
        if is_leftover(match, pattern):
            continue
        if details["type"] == "directory":
            inside = store.find(match)
            if any(part.startswith(f"{match.rstrip('/')}/_delta_log/") for part in inside):
                raise delta_table(safe_url(store.unstrip_protocol(match)))
            parts = [part for part in inside if is_data(part.removeprefix(match))]
            snapshots |= {part: match for part in parts if File(part, target, match).is_parquet}
        elif is_data(PurePosixPath(match).name):
            snapshots[match] = match
    files = []
    for index, (part, snapshot) in enumerate(snapshots.items()):
        name = safe_url(store.unstrip_protocol(part))
        path = target / f"{index}{File(name, target, name).suffix}"
        files.append(File(name, path, safe_url(store.unstrip_protocol(snapshot)), partition_of(part)))
    if url.startswith("http"):
        store.get_file(pattern, str(files[0].path))
    elif files:
        store.get(list(snapshots), [str(file.path) for file in files])
    return files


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
