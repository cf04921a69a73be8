"""Faults of a database or store: retrying them, and repeating their messages safely."""

import logging
import re
import time
from collections.abc import Callable
from typing import TypeVar

from riskreport.errors import SourceError, private

PAUSES = (1, 3)  # seconds before each further try

log = logging.getLogger(__name__)
T = TypeVar("T")


class TransientError(SourceError):
    """A fault that may be gone in a moment."""


class ChangedError(SourceError):
    """A file was replaced while it was being read."""


def with_retries(action: Callable[[], T], fault: type[SourceError] = TransientError) -> T:
    for pause in PAUSES:
        try:
            return action()
        except fault:
            log.warning("A source could not be read. Trying again in %d s.", pause)
            time.sleep(pause)
    return action()


def reason(error: BaseException | str) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def discreet_reason(error: BaseException, typed: str = "") -> str:
    """Another program's message. What it quotes may be a cell, unless it is a name from what the user `typed`."""
    return without_quotes(reason(error), typed)


def without_quotes(message: str, typed: str = "") -> str:
    names = set(re.findall(r"\w+", typed.lower()))

    def discreet(match: re.Match[str]) -> str:
        words = re.findall(r"\w+", match[0].lower())
        return match[0] if names.issuperset(words) else private(match[0], "...")

    # To the last quote of its kind, since a name may hold one.
    return re.sub(r"""(?<!\w)(["']).*(?:\1|$)""", discreet, message)
