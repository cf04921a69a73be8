"""Dataclasses to what JSON holds, and back. A field named from_ is the key "from"."""

import dataclasses
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar

from riskreport.names import plain_number

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {name.removesuffix("_"): to_plain(item) for name, item in vars(value).items()}
    return plain_number(value)


field_types: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


def from_plain(kind: type[T], content: Mapping[str, Any]) -> T:
    """Keys that the dataclass lacks are passed over."""
    keys = {name: name.removesuffix("_") for name in field_types(kind)}
    return kind(**{name: _typed(field_types(kind)[name], content[key]) for name, key in keys.items() if key in content})


def _typed(kind: Any, value: Any) -> Any:
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if value is None:
        return None
    if origin in (UnionType, typing.Union):
        return _typed(next(one for one in arguments if one is not NoneType), value)
    if origin in (list, tuple):
        return origin(_typed(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _typed(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return from_plain(kind, value)
    return kind(value) if isinstance(kind, type) and issubclass(kind, Enum) else value
