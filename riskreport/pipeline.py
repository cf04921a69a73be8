"""One run, start to end."""

import logging
from collections.abc import Callable, Collection
from datetime import UTC, date, datetime

from riskreport.archive.changes import with_changes
from riskreport.archive.folder import Folder
from riskreport.archive.index import write_index
from riskreport.archive.links import link_files
from riskreport.archive.owner import claim_folder, refuse_foreign_folder
from riskreport.archive.record import Run, open_record, stamp
from riskreport.config import Config
from riskreport.errors import ConfigError, OutputError, StaleDataError, as_ours
from riskreport.months import parse_month
from riskreport.render.outputs import FILE_NAMES, chosen_formats, render_files
from riskreport.report import Report
from riskreport.sections.assembly.analysis import analyse, count
from riskreport.sections.assembly.document import document_of
from riskreport.sections.core.results import Results
from riskreport.sections.data_quality import stale_reasons

Make = Callable[[Config, int | None, Collection[str], date], Report]

log = logging.getLogger(__name__)


def build(
    config: Config, period: int | None, formats: Collection[str], today: date, *, hold_stale: bool = False
) -> Report:
    log.info("Reading and counting")
    portfolio = count(config, period, today)

    log.info("Analysing")
    results = analyse(config, portfolio)
    del portfolio
    if hold_stale and (reasons := stale_reasons(results)):
        raise StaleDataError(" ".join(reasons), code="stale", subject=", ".join(results.incomplete))

    return save(config, results, formats)


def save(config: Config, results: Results, formats: Collection[str]) -> Report:
    settings = config.settings
    log.info("Rendering")
    with Folder(settings.archive_folder).locked() as folder, open_record(folder.path) as record:
        claim_folder(config)
        results = with_changes(results, folder, record.mailed())
        stored = results.as_json()
        files, failure = render_files(document_of(results, settings, settings.sections), stored, settings, formats)
        folder.save(results.period, files)
        write_index(folder, settings)
        link_files(folder, results.period, settings)

    saved = folder.path / results.period
    if failure:
        raise OutputError(f"{failure} The other files were written to {saved}.", code="pdf_failed")
    paths = {kind: saved / name for kind, name in FILE_NAMES.items() if name in files}
    return Report(results.period, results.status.value, paths, results=stored, typed=results, settings=settings)


def run_on_demand(config: Config, period: str | None, formats: str | Collection[str], make: Make = build) -> Report:
    """Build the report, and enter the run in the record."""
    chosen = chosen_formats(formats)
    folder = config.settings.archive_folder
    try:
        month = None if period is None else parse_month(str(period))
    except ValueError as error:
        raise ConfigError(f"The period {error}.", code="bad_option") from None
    started = datetime.now(UTC)
    refuse_foreign_folder(config)
    if not folder.exists():  # a first run that fails leaves nothing behind
        report = make(config, month, chosen, date.today())
        with open_record(folder) as record:
            record.add_run(Run(stamp(started), report.period, "run", report.status, ""))
        return report
    with open_record(folder) as record, record.running(started, period, "run") as ending:
        try:
            report = make(config, month, chosen, date.today())
        except Exception as error:
            ending.outcome = "failed"
            ending.detail = str(as_ours(error))
            raise
        ending.period, ending.outcome = report.period, report.status
    return report
