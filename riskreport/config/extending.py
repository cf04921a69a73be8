"""`extends`: one config laid over another. Each value remembers the file that it came from."""

import os
import re
from pathlib import Path
from typing import Any

from riskreport import limits
from riskreport.config.document import Document, KeyPath, read_document
from riskreport.errors import ConfigError

_PLACES = ("path", "url", "table")  # a source has one
_OF_ONE_PORTFOLIO = ("applications", "outcome", "models", "classifiers", "baseline", "accepted", "events", "economics")
_LOCAL_PATHS = {
    ("output",),
    ("portfolios",),
    ("branding", "logo"),
    ("branding", "templates"),
    ("email", "smtp", "ca_file"),
    *((block, "source", *key) for block in ("applications", "outcome") for key in ((), ("path",))),
}
_DATABASE_FILE = re.compile(r"sqlite[\w+]*:///(?!/|file:|:memory:)")


def with_parents(document: Document, below: tuple[Path, ...] = ()) -> Document:
    """`below` are the files that extend this one."""
    if not isinstance(document.content, dict) or document.content.get("extends") is None:
        return document
    own = dict(document.content)
    name = own.pop("extends")
    if not isinstance(name, str):
        raise ConfigError(f"{document.place_of(('extends',))}: extends must be one file's path.", code="config_invalid")
    path = Path(document.name).parent / os.path.expandvars(os.path.expanduser(name))  # noqa: PTH111
    chain = (*below, Path(document.name), path)
    if path.resolve() in [one.resolve() for one in chain[:-1]] or len(chain) > limits.CONFIG_DEPTH:
        circle = " > ".join(one.name for one in chain)
        raise ConfigError(f"{chain[0]}: extends makes a circle: {circle}. Remove one of them.", code="config_circle")
    if not path.is_file():
        where = document.place_of(("extends",))
        raise ConfigError(f"{where}: extends names {path}, which is not a file.", code="config_unreadable")
    parent = with_parents(read_document(path), chain[:-1])
    if not isinstance(parent.content, dict | None):
        raise ConfigError(f"{path} must be a mapping of keys to values.", code="config_invalid")
    # A summary and its portfolios may share one file, from which each takes what applies to it.
    foreign = _OF_ONE_PORTFOLIO if "portfolios" in own else ("portfolios",) if own.keys() & _OF_ONE_PORTFOLIO else ()
    inherited = {key: value for key, value in (parent.content or {}).items() if key not in foreign}
    document.parent = parent
    document.content = _laid_over(inherited, own, (), document.inherited)
    return document


def _laid_over(base: dict[str, Any], own: dict[str, Any], at: KeyPath, inherited: set[KeyPath]) -> dict[str, Any]:
    """Mappings merge key by key. Anything else is replaced whole, and a key with no value is removed."""
    if at[-1:] == ("source",) and (places := own.keys() & _PLACES):
        others = {*_PLACES, "query"} - places - ({"query"} if "url" in places else set())
        base = {key: value for key, value in base.items() if key not in others}
    inherited.update((*at, key) for key in base if key not in own)
    merged = dict(base)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _laid_over(base[key], value, (*at, key), inherited)
        elif value is None and key in base:
            del merged[key]
        else:
            merged[key] = value
    return merged


def with_own_folders(value: Any, document: Document, at: KeyPath = ()) -> Any:
    """Each inherited path as seen from the document's folder, so that it still starts at its own file's."""
    if isinstance(value, dict):
        return {key: with_own_folders(item, document, (*at, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [with_own_folders(item, document, (*at, index)) for index, item in enumerate(value)]
    origin = document.origin_of(at)
    if origin is document or not isinstance(value, str):
        return value
    folder = Path(os.path.relpath(Path(origin.name).parent.resolve(), Path(document.name).parent.resolve()))
    keys = tuple(step for step in at if isinstance(step, str))
    if keys in _LOCAL_PATHS and "://" not in value and not value.startswith("~"):
        return str(folder / value)
    if keys[-2:] == ("source", "url") and (start := _DATABASE_FILE.match(value)):
        return f"{start[0]}{folder / value[start.end() :]}"
    return value
