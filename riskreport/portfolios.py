"""Several portfolios: each one's report, and their summary. One that fails does not stop the others."""

import hashlib
import logging
import os
from collections.abc import Callable, Collection, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from riskreport.config import Config, load_config
from riskreport.errors import ConfigError, DataError, RiskReportError, StaleDataError, as_ours
from riskreport.months import month_name, month_of
from riskreport.pipeline import build, run_on_demand, save
from riskreport.report import Report
from riskreport.sections.assembly.overview import FAILED, Overview, PortfolioRow, row_of, summary_results
from riskreport.sources.sharing import sharing_sources
from riskreport.wording import Words

log = logging.getLogger(__name__)


def run_report(config: Config, period: str | None, formats: str | Collection[str]) -> Report:
    """A portfolio's, or a summary with all of its portfolios'."""
    return run_on_demand(config, period, formats, _build_all if config.settings.portfolios else build)


def _build_all(config: Config, period: int | None, formats: Collection[str], today: date) -> Report:
    with sharing_sources():
        rows = each_portfolio(config, partial(build_portfolio, config, period, formats))
    return build_summary(config, rows, period, formats, today)


def load_portfolios(config: Config) -> dict[Path, Config | ConfigError]:
    loaded: dict[Path, Config | ConfigError] = {}
    owners = {config.settings.archive_folder.resolve(): config.path}
    for path in dict.fromkeys(config.settings.portfolios):
        try:
            loaded[path] = member = load_config(path, out=config.out)
        except ConfigError as error:
            loaded[path] = error
            continue
        if member.settings.portfolios:
            raise ConfigError(f"portfolios: {path} is a summary itself. List its portfolios.", code="config_circle")
        folder = member.settings.archive_folder.resolve()
        if owners.setdefault(folder, path) != path:
            raise ConfigError(
                f"portfolios: {path} and {owners[folder] or 'the summary'} both write to {folder}. "
                "Give each its own name.",
                code="shared_folder",
            )
    return loaded


def each_portfolio(config: Config, build_one: Callable[[Config], PortfolioRow]) -> list[PortfolioRow]:
    rows = []
    for path, member in load_portfolios(config).items():
        if isinstance(member, ConfigError):
            rows.append(PortfolioRow(path.stem, path.stem, FAILED, str(member)))
            continue
        name = member.settings.name
        log.info("Portfolio %s", name)
        try:
            rows.append(build_one(member))
        except RiskReportError as error:
            rows.append(PortfolioRow(name, member.settings.title or name, FAILED, str(error)))
    return rows


def build_portfolio(summary: Config, period: int | None, formats: Collection[str], member: Config) -> PortfolioRow:
    try:
        report = run_on_demand(member, month_name(period) if period and member.settings.is_dated else None, formats)
    except Exception as error:
        raise as_ours(error) from None
    best = next(iter(report.paths.values()))  # the most readable
    link = Path(os.path.relpath(best, summary.settings.archive_folder / report.period)).as_posix()
    pdf = report.paths.get("pdf")
    return row_of(report.typed, member.settings, link, hashlib.sha256(pdf.read_bytes()).hexdigest() if pdf else None)


def build_summary(
    config: Config,
    rows: Sequence[PortfolioRow],
    period: int | None,
    formats: Collection[str],
    today: date,
    *,
    hold_stale: bool = False,
) -> Report:
    """It is of the newest month that any portfolio has. It is held only if it has nothing to say."""
    problems = "\n".join(Overview(list(rows)).problems)
    if all(row.status == FAILED for row in rows):
        raise DataError(problems, code="portfolios_failed")
    if hold_stale and all(row.problem for row in rows):
        raise StaleDataError(problems, code="stale")
    months = [row.period for row in rows if row.period and row.period != "all"]
    name = month_name(period) if period else max(months, default=month_name(month_of(today) - 1))
    words = Words(config.settings.language)
    rows = [
        row.as_stale(words("overview.behind", month=row.period)) if row.period in months and row.period != name else row
        for row in rows
    ]
    return save(config, summary_results(config, name, rows), formats)
