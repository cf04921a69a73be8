"""Which config a report's folder belongs to. Two that shared one would count as one report, mailed once."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from riskreport.archive.folder import write_whole
from riskreport.config import Config, load_config
from riskreport.errors import ConfigError

OWNER = "owner.json"


@dataclass(frozen=True)
class _Owner:
    config: str  # its file
    data: str  # a hash of the settings that say what is reported
    team: str  # and one of the recipients
    is_scheduled: bool


def _as_owner(config: Config, is_scheduled: bool) -> _Owner:
    def digest(value: object) -> str:
        return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]

    data = [config.recorded.get(key) for key in ("applications", "outcome", "models", "classifiers")]
    data += config.recorded.get("portfolios", [])
    team = [config.recorded.get("email", {}).get(key) for key in ("to", "cc", "bcc")]
    return _Owner(str(config.path), digest(data), digest(team), is_scheduled)


def _stored(folder: Path) -> _Owner | None:
    with suppress(OSError, ValueError, TypeError):
        return _Owner(**json.loads((folder / OWNER).read_bytes()))
    return None


def _is_same_file(config: Config, owner: _Owner) -> bool:
    return config.path is not None and os.path.realpath(config.path) == os.path.realpath(owner.config)


def refuse_foreign_folder(config: Config, *, is_scheduled: bool = False) -> None:
    folder = config.settings.archive_folder
    if owner := other_owner(config, folder, is_scheduled=is_scheduled):
        raise ConfigError(
            f"{folder} holds the reports of another config, {owner}. Give this one its own name. "
            f"If it replaces that one, delete {folder / OWNER}.",
            code="foreign_folder",
        )


def other_owner(config: Config, folder: Path, *, is_scheduled: bool = False) -> str | None:
    """The config whose reports the folder holds, if it is not this one."""
    owner = _stored(folder)
    mine = _as_owner(config, is_scheduled)
    if not owner or _is_same_file(config, owner) or not (config.path or owner.is_scheduled):
        return None
    is_alike = (mine.data, mine.team) == (owner.data, owner.team)
    if os.path.exists(owner.config):  # noqa: PTH110
        # A copy beside it that reports the same data to the same people may be run by hand.
        is_copy = is_alike and config.folder == Path(owner.config).parent and not (is_scheduled and owner.is_scheduled)
        if is_copy or not _writes_to(Path(owner.config), folder):
            return None
    elif is_alike or not owner.is_scheduled:  # it was moved; but a schedule's may be in another container
        return None
    return owner.config


def _writes_to(path: Path, folder: Path) -> bool:
    try:
        return load_config(path).settings.archive_folder.resolve() == folder.resolve()
    except ConfigError:
        return True


def claim_folder(config: Config, *, is_scheduled: bool = False) -> None:
    """Under a lock on the folder. Neither a dict nor a run with --out takes a folder for its own."""
    refuse_foreign_folder(config, is_scheduled=is_scheduled)
    folder = config.settings.archive_folder
    if not config.path or folder != config.own_archive:
        return
    owner = _stored(folder)
    was_scheduled = bool(owner and owner.is_scheduled)
    if owner and was_scheduled and not is_scheduled and not _is_same_file(config, owner):
        return
    if (mine := _as_owner(config, is_scheduled or was_scheduled)) != owner:
        write_whole(folder / OWNER, json.dumps(asdict(mine), indent=1).encode())
