"""One run, start to end."""

import logging
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime

from riskreport.analysis.results import analyse
from riskreport.archive.changes import with_changes
from riskreport.archive.folder import Folder
from riskreport.archive.index import write_index
from riskreport.archive.record import Run, open_record, stamp
from riskreport.config import Config
from riskreport.errors import ConfigError, OutputError, RiskReportError, StaleDataError
from riskreport.months import parse_month
from riskreport.portfolio.reduce import reduce_portfolio
from riskreport.render.outputs import FILE_NAMES, chosen_formats, render_files
from riskreport.report import Report, stale_reasons

log = logging.getLogger(__name__)


def build(
    config: Config, period: int | None, formats: Collection[str], today: date, *, hold_stale: bool = False
) -> Report:
    settings = config.settings
    log.info("Reading and counting")
    portfolio = reduce_portfolio(config, period, today)

    log.info("Analysing")
    results = analyse(config, portfolio)
    del portfolio
    if hold_stale and (reasons := stale_reasons(results)):
        raise StaleDataError(" ".join(reasons))

    log.info("Rendering")
    with Folder(settings.archive_folder).locked() as folder, open_record(folder.path) as record:
        results = with_changes(results, folder, record.mailed())
        files, failure = render_files(results, settings, formats)
        folder.save(results["period"], files)
        write_index(folder, settings)

    saved = folder.path / results["period"]
    if failure:
        raise OutputError(f"{failure} The other files were written to {saved}.")
    paths = {kind: saved / name for kind, name in FILE_NAMES.items() if name in files}
    return Report(results["period"], results["status"], paths, results, settings)


def run_on_demand(config: Config, period: str | None, formats: str | Collection[str]) -> Report:
    """Build the report, and enter the run in the record."""
    chosen, folder = chosen_formats(formats), config.settings.archive_folder
    try:
        month = None if period is None else parse_month(str(period))
    except ValueError as error:
        raise ConfigError(f"The period {error}.") from None
    started = stamp(datetime.now(UTC))
    try:
        report = build(config, month, chosen, date.today())
    except RiskReportError as error:
        if folder.exists():  # a first run that fails leaves nothing behind
            with suppress(OutputError), open_record(folder) as record:
                record.add_run(Run(started, period, "run", "failed", str(error)))
        raise
    with open_record(folder) as record:
        record.add_run(Run(started, report.period, "run", report.status, ""))
    return report
