"""The one family of errors. Each carries a message for the user, a code for programs, and the command's exit code."""

import re
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TextIO

_PRIVATE = re.compile("\x02(.*?)\x1f(.*?)\x03", re.DOTALL)


def private(text: str, otherwise: str = "the value") -> str:
    """A part of an error's message that may quote an applicant. Only a terminal shows it."""
    return "\x02" + re.sub("[\x02\x03\x1f]", "", text) + f"\x1f{otherwise}\x03"


class RiskReportError(Exception):
    """Base of every error that riskreport raises on purpose. Its text is safe to log; `on_terminal` may not be.

    `code` is the kind of fault and `subject` what it is about. Unlike the text, they are the same from try to try.
    """

    exit_code = 1

    def __init__(self, message: str, *, code: str = "other", subject: str = "") -> None:
        super().__init__(_PRIVATE.sub(r"\2", message))
        self.code = code
        self.subject = subject
        self.on_terminal = _PRIVATE.sub(r"\1", message)

    @classmethod
    def of_all(cls, errors: Sequence["RiskReportError"]) -> Self:
        """One error with a line for each."""
        lines = {error.on_terminal: str(error) for error in errors}
        message = "\n".join(private(full, safe) for full, safe in lines.items())
        return cls(message, code=errors[0].code, subject=", ".join(dict.fromkeys(error.subject for error in errors)))

    def shown_on(self, stream: TextIO) -> str:
        return self.on_terminal if stream.isatty() else str(self)

    def reword(self, change: Callable[[str], str]) -> None:
        self.args = (change(str(self)),)
        self.on_terminal = change(self.on_terminal)
        self.subject = change(self.subject)


class ConfigError(RiskReportError):
    """The config or a command's option is wrong."""

    exit_code = 2


class DataError(RiskReportError):
    """The data cannot be counted as it stands."""

    exit_code = 2


class StaleDataError(DataError):
    """The period's data has not arrived, so a scheduled report is held."""


class SourceError(RiskReportError):
    """A database or store could not be reached."""


class OutputError(RiskReportError):
    """A report could not be rendered or saved."""


class DeliveryError(RiskReportError):
    """A report could not be mailed."""


def as_ours(error: Exception) -> RiskReportError:
    """One that nothing foresaw loses its text, which could quote a row or a password."""
    if isinstance(error, RiskReportError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return OutputError(
            f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}.",
            code="system",
            subject=error.strerror,
        )
    frames = traceback.extract_tb(error.__traceback__)
    place = next(
        (frame for frame in reversed(frames) if frame.filename.startswith(str(Path(__file__).parent))), frames[-1]
    )
    return RiskReportError(
        f"Unexpected {type(error).__name__} at {Path(place.filename).name}, line {place.lineno}. "
        "Calling riskreport.run() from Python shows the details.",
        code="unexpected",
        subject=type(error).__name__,
    )
