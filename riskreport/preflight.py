"""`riskreport check`: tries everything that a scheduled run needs, and neither saves nor sends anything."""

import html
import os
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from riskreport.archive.owner import refuse_foreign_folder
from riskreport.archive.record import open_record
from riskreport.config import Config, load_config
from riskreport.delivery.due import next_run
from riskreport.delivery.job import overdue
from riskreport.delivery.message import report_message
from riskreport.delivery.smtp import connect
from riskreport.errors import ConfigError, DeliveryError, OutputError, RiskReportError
from riskreport.portfolios import load_portfolios
from riskreport.render.pages import render_page
from riskreport.render.pdf import render_pdf
from riskreport.sections.assembly.analysis import analyse, count
from riskreport.sections.assembly.document import document_of
from riskreport.sections.assembly.reconciliation import Appendix
from riskreport.sections.data_quality import stale_reasons
from riskreport.wording import catalogue


def check(path: Path) -> Iterator[tuple[str, str | RiskReportError]]:
    """Each part with what was found, or its error. A wrong config raises, since nothing else can then be tried."""
    config = load_config(path)
    yield "config", "valid"
    pages: list[str] = []
    portfolios = {f"data of {file.name}": one for file, one in load_portfolios(config).items()} or {"data": config}
    parts: dict[str, Callable[[], str]] = {
        **{name: partial(_data, one, pages) for name, one in portfolios.items()},
        "fonts": lambda: _fonts(config, pages),
        "output": lambda: _output(config),
        "schedule": lambda: _schedule(config),
        "mail": lambda: _mail(load_config(path, mailing=True)),
    }
    for name, attempt in parts.items():
        try:
            yield name, attempt()
        except RiskReportError as error:
            yield name, error


def _data(config: Config | ConfigError, pages: list[str]) -> str:
    if isinstance(config, ConfigError):
        raise config
    results = analyse(config, count(config, None, date.today()))
    document = document_of(results, config.settings, config.settings.sections)
    pages.append(render_page(document, results.as_json(), config.settings))
    if config.settings.email:
        report_message(results, b"", config.settings)
    rows = results.of(Appendix).reconciliation
    found = f"{rows.rows_read:,} rows read, {rows.rows_counted:,} counted; the period is {results.period}."
    return " ".join([found, *stale_reasons(results)])


def _fonts(config: Config, pages: list[str]) -> str:
    """This month's report if the data gave one; otherwise every character that the language uses."""
    characters = " ".join(sorted(set("".join(catalogue(config.settings.language).values()))))
    render_pdf(pages[0] if pages else f"<meta charset=utf-8><p>{html.escape(characters)}")
    return "the PDF renders, with every glyph"


def _output(config: Config) -> str:
    folder = config.settings.archive_folder
    refuse_foreign_folder(config, is_scheduled=bool(config.settings.schedule))
    nearest = next(one for one in (folder, *folder.parents) if one.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise OutputError(f"Cannot write to {nearest}.", code="cannot_write")
    if (folder / "runs.sqlite").exists():
        with open_record(folder) as record:
            record.months()
    return str(folder)


def _schedule(config: Config) -> str:
    schedule = config.settings.schedule
    if not schedule:
        return "none"
    if (config.own_archive / "runs.sqlite").exists():
        with open_record(config.own_archive) as record:
            if late := overdue(config, record, datetime.now(UTC)):
                raise DeliveryError(
                    f"overdue: {', '.join(late)}. See why with riskreport history, and check that the scheduler is up.",
                    code="overdue",
                )
    return f"next due {next_run(schedule, datetime.now(UTC))}"


def _mail(config: Config) -> str:
    if not (email := config.settings.email):
        return "none"
    with connect(email.server, config.folder):
        return f"{'logged in' if email.server.username else 'connected'} to {email.server.host}; nothing was sent"
