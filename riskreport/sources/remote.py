"""Retrying a passing fault of a database or store."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from riskreport.errors import SourceError

PAUSES = (1, 3)  # seconds before each further try

log = logging.getLogger(__name__)
T = TypeVar("T")


class PassingError(SourceError):
    """A fault that may be gone in a moment."""


def with_retries(action: Callable[[], T]) -> T:
    for pause in PAUSES:
        try:
            return action()
        except PassingError:
            log.warning("A source did not answer. Trying again in %d s.", pause)
            time.sleep(pause)
    return action()


def reason(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
