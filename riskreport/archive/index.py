"""A report's periods, with their headline figures and findings, for index.html and `riskreport history`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from riskreport.archive.folder import Folder, write_whole
from riskreport.blocks import Tile
from riskreport.config import Settings
from riskreport.render.outputs import FILE_NAMES
from riskreport.render.templating import fill
from riskreport.render.tiles import sparkline
from riskreport.sections.assembly.overview import Overview
from riskreport.sections.book import OpenBook
from riskreport.sections.core import Status
from riskreport.sections.core.results import Results
from riskreport.sections.delinquency import Delinquencies
from riskreport.sections.forecast import Outlook
from riskreport.sections.ranking import Ranking
from riskreport.sections.rates import Rates
from riskreport.wording import Words

STYLES = {
    "approval_rate": "pct",
    "delinquency_rate": "pct",
    "forecast": "pct",
    "days_30": "pct",
    "approved_auroc": "auc",
}


@dataclass(frozen=True)
class LogLine:
    status: str
    title: str
    note: str = ""


@dataclass(frozen=True)
class Entry:
    period: str
    status: str
    headlines: dict[str, float | None]
    log: list[LogLine]
    files: dict[str, str]  # by format
    revisions: dict[int, str]  # each with its most readable file

    @property
    def readable(self) -> str | None:
        return self.files.get("html") or self.files.get("pdf")

    @property
    def figures(self) -> list[tuple[str, str, float]]:
        return [(key, STYLES[key], value) for key, value in self.headlines.items() if value is not None]


def entries(folder: Folder, t: Words) -> list[Entry]:
    """Newest first."""
    found = []
    for period in reversed(folder.periods()):
        if results := folder.results(period):
            revisions = {
                one: files_in(folder.path / period / "revisions" / str(one)) for one in folder.revisions(period)
            }
            entry = Entry(
                period=period,
                status=results.status,
                headlines={} if results.is_summary else _headlines(results),
                log=list(_log(results, t)),
                files=files_in(folder.path / period),
                revisions={number: next(iter(files.values()), "") for number, files in revisions.items()},
            )
            found.append(entry)
    return found


def files_in(path: Path) -> dict[str, str]:
    """By format, the most readable first."""
    return {kind: name for kind, name in FILE_NAMES.items() if (path / name).is_file()}


def _headlines(results: Results) -> dict[str, float | None]:
    forecast = results.of(Outlook).forecast
    book = results.of(OpenBook).book
    model = results.of(Ranking).models.get(results.basis.headline_model or "")
    return {
        "approval_rate": results.of(Rates).approval.rate,
        "delinquency_rate": results.of(Delinquencies).delinquency.rate,
        "forecast": forecast.rate.value if forecast else None,
        "days_30": book.past_due[0].rate if book and "tape" not in results.incomplete else None,
        "approved_auroc": model.auroc.value if model else None,
    }


def _log(results: Results, t: Words) -> Iterator[LogLine]:
    for row in results.of(Overview).portfolios:
        yield LogLine(row.status, row.title, next((one.title for one in row.worst), ""))
    for one in results.findings:
        if one.action and not one.standing:
            notes = [t(f"trend.{one.trend}")] if one.trend else []
            notes += [t("accepted.by", owner=one.accepted.owner, until=one.accepted.until)] if one.accepted else []
            yield LogLine(one.status, one.title, "; ".join(notes))
    yield from (LogLine(Status.GREEN, one.title, t("trend.resolved")) for one in results.resolved)
    yield from (LogLine(Status.UNASSESSED, one.title, t(f"lapsed.{one.reason}")) for one in results.lapsed)


def write_index(folder: Folder, settings: Settings) -> None:
    t = settings.words
    found = entries(folder, t)
    trends = [
        Tile(
            t(f"columns.{key}"), t.format_field(value, style), "", trend=[one.headlines.get(key) for one in found[::-1]]
        )
        for key, style, value in (found[0].figures if found else [])
    ]
    values = {"entries": found, "trends": trends, "sparkline": sparkline, "t": t, "show": t.format_field}
    page = fill("index.html", settings, values | {"settings": settings, "branding": settings.branding})
    write_whole(folder.path / "index.html", page.encode())
