"""Credit-risk monitoring reports that account for the applicants a lender never observes."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from riskreport.errors import RiskReportError
from riskreport.memory import rare_collections
from riskreport.version import __version__

if TYPE_CHECKING:
    from riskreport.report import Report

__all__ = ["RiskReportError", "__version__", "run"]


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    period: str | None = None,
    out: str | os.PathLike[str] | None = None,
    formats: str | Collection[str] = ("html", "pdf"),
) -> "Report":
    """Build and save a report.

    `config` is a YAML file's path, or a dict with the same keys in which a `source` may be a DataFrame.
    `period` is a month like "2026-03"; by default, the newest in the data that has ended.
    `out` replaces the config's `output`. `formats` are among html, pdf, xlsx and json; results.json is always written.
    Raises `RiskReportError`, with a message that says how to fix the fault.
    """
    with rare_collections():
        # Imported here, so that `riskreport --help` and `riskreport.metrics` stay quick.
        from riskreport.config import load_config
        from riskreport.portfolios import run_report

        return run_report(load_config(config, out=out), period, formats)


def __getattr__(name: str) -> Any:
    if name == "metrics":
        import riskreport.metrics

        return riskreport.metrics
    raise AttributeError(f"module 'riskreport' has no attribute {name!r}")
