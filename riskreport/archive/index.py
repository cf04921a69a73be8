"""The list of a report's periods, for index.html and `riskreport history`."""

from dataclasses import dataclass

from riskreport.archive.folder import Folder, write_whole
from riskreport.config import Settings
from riskreport.render.outputs import FILE_NAMES
from riskreport.render.templating import fill
from riskreport.sections.ranking import Ranking
from riskreport.sections.rates import Rates
from riskreport.wording import Words

COLUMNS = ("month", "status", "approval_rate", "delinquency_rate", "approved_auroc", "file", "revisions")


@dataclass(frozen=True)
class Entry:
    period: str
    status: str
    approval_rate: float | None
    delinquency_rate: float | None
    auroc: float | None
    files: list[str]
    revisions: list[int]


def entries(folder: Folder) -> list[Entry]:
    """Newest first."""
    found = []
    for period in reversed(folder.periods()):
        if results := folder.results(period):
            rates = None if results.is_summary else results.of(Rates)
            headline = results.basis.headline_model
            model = results.of(Ranking).models[headline] if headline else None
            entry = Entry(
                period=period,
                status=results.status,
                approval_rate=rates.approval.rate if rates else None,
                delinquency_rate=rates.delinquency.rate if rates else None,
                auroc=model.auroc.value if model else None,
                files=[name for name in FILE_NAMES.values() if (folder.path / period / name).is_file()],
                revisions=folder.revisions(period),
            )
            found.append(entry)
    return found


def write_index(folder: Folder, settings: Settings) -> None:
    words = Words(settings.language, settings.currency)
    values = {
        "columns": COLUMNS,
        "entries": entries(folder),
        "t": words,
        "show": words.format_field,
        "settings": settings,
    }
    write_whole(folder.path / "index.html", fill("index.html", settings, values).encode())
