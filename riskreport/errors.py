"""The one family of errors. Each carries a message for the user and the command's exit code."""

import traceback
from pathlib import Path


class RiskReportError(Exception):
    """Base of every error that riskreport raises on purpose."""

    exit_code = 1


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


def unexpected(error: Exception) -> RiskReportError:
    """An error that nothing foresaw, without its text: that could quote a row or a password."""
    if isinstance(error, OSError) and error.strerror:
        return OutputError(f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}.")
    frames = traceback.extract_tb(error.__traceback__)
    place = next(
        (frame for frame in reversed(frames) if frame.filename.startswith(str(Path(__file__).parent))), frames[-1]
    )
    return RiskReportError(
        f"Unexpected {type(error).__name__} at {Path(place.filename).name}, line {place.lineno}. "
        "Calling riskreport.run() from Python shows the details."
    )
