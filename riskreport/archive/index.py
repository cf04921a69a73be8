"""The list of a report's periods, for index.html and `riskreport history`."""

from dataclasses import dataclass

from riskreport.archive.folder import Folder, write_whole
from riskreport.config import Settings
from riskreport.render.headline import headline_model
from riskreport.render.outputs import FILE_NAMES
from riskreport.render.pages import fill
from riskreport.wording import Words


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
            model = headline_model(results)
            found.append(
                Entry(
                    period,
                    results["status"],
                    results["approval"]["rate"],
                    results["delinquency"]["rate"],
                    model["auroc"]["value"] if model else None,
                    [name for name in FILE_NAMES.values() if (folder.path / period / name).is_file()],
                    folder.revisions(period),
                )
            )
    return found


def write_index(folder: Folder, settings: Settings) -> None:
    words = Words(settings.language, settings.currency)
    values = {"entries": entries(folder), "t": words, "show": words.format_field, "settings": settings}
    write_whole(folder.path / "index.html", fill("index.html", settings, values).encode())
