"""What the commands print: a progress display on a terminal, plain logs otherwise, and summaries."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from riskreport.archive.folder import Folder
from riskreport.archive.index import entries
from riskreport.archive.record import open_record
from riskreport.config import Settings
from riskreport.report import Report
from riskreport.sections.assembly.document import summary_of
from riskreport.wording import Words

SHOWN_FINDINGS = 8
SHOWN_RUNS = 10


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    log = logging.getLogger("riskreport")
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def plain_logs() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    with _logging_to(handler):
        yield


@contextmanager
def progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        with plain_logs():
            yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("Starting")

        class Steps(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                display.update(task, description=record.getMessage())

        with _logging_to(Steps()):
            yield


def summary(report: Report) -> str:
    settings = report.settings
    words = settings.words
    page_one = summary_of(report.typed, settings)
    status = words.format_field(report.status, "status")
    lines = [f"{settings.title or settings.name}, {report.period}: {status}. {page_one.verdict}"]
    lines += [f"  {text}" for text in (page_one.scope, " ".join(page_one.story)) if text]
    lines += [f"  {tile.label}: {tile.value} ({tile.dates})" for tile in page_one.tiles]
    for alert in page_one.alerts[:SHOWN_FINDINGS]:
        lines.append(f"  [{words.format_field(alert.status, 'status')}] {alert.title}. {alert.message}")
        lines += [f"    {one.title}. {one.message}" for one in alert.evidence]
    if len(page_one.alerts) > SHOWN_FINDINGS:
        lines.append("  " + words("page.more_findings", count=len(page_one.alerts) - SHOWN_FINDINGS).rstrip(":"))
    if page_one.caveat:
        lines.append(f"  {words('findings.selection_bias.title')}: {' '.join(page_one.caveat)}")
    for card in page_one.cards:
        figures = "; ".join(f"{figure.label} {figure.value}" for figure in card.figures)
        lines.append(f"  [{words.format_field(card.status, 'status')}] {card.title}: {card.problem or figures}")
    printable = ["".join(character for character in line if character.isprintable()) for line in lines]
    return "\n".join(printable + [str(path) for path in report.paths.values()])


def history(settings: Settings) -> str:
    path = settings.archive_folder
    show = Words("en").format_field
    if not path.is_dir():
        return f"No runs yet in {path}."
    with Folder(path).locked() as folder, open_record(path) as record:
        lines = [f"{'Period':9}{'Status':12}{'Approval':>9}{'Delinquency':>13}{'AUROC':>8}{'Revisions':>11}  Mail"]
        for entry in entries(folder, Words("en")):
            by_state: dict[str, list[str]] = {}
            for recipient, state in {one.recipient: one.state for one in record.deliveries(entry.period)}.items():
                by_state.setdefault(state.replace("_", " "), []).append(recipient)
            mail = "; ".join(f"{state}: {', '.join(recipients)}" for state, recipients in by_state.items())
            lines.append(
                f"{entry.period:9}{entry.status:12}{show(entry.headlines.get('approval_rate'), 'pct'):>9}"
                f"{show(entry.headlines.get('delinquency_rate'), 'pct'):>13}"
                f"{show(entry.headlines.get('approved_auroc'), 'auc'):>8}{len(entry.revisions):>11}"
                f"  {mail or 'not mailed'}"
            )
        if waiting := [period for period, month in record.months().items() if not month.done]:
            lines += ["", f"Still due: {', '.join(waiting)}"]
        lines += ["", "Latest runs"]
        lines += [
            f"{run.at}  {run.period or '':8} {run.started_by:9} {run.outcome:11} "
            f"{'' if run.outcome == 'running' else run.detail}".rstrip()
            for run in record.runs()[-SHOWN_RUNS:]
        ]
    return "\n".join([*lines, "", str(path / "index.html")])
