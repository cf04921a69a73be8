"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import gc
import json
import os
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from riskreport.errors import ConfigError, RiskReportError, as_ours
from riskreport.memory import rare_collections
from riskreport.version import __version__

FAIL_ON_EXIT_CODE = 3

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.", show_default=False)]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Replaces the config's output folder.")]


class Level(StrEnum):
    AMBER = "amber"
    RED = "red"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"riskreport {__version__}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Credit-risk monitoring reports from loan-decision snapshots. Start with: riskreport demo"""


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write it all.")] = Path("demo"),
    language: Annotated[str, typer.Option(metavar="CODE", help="en or ko.")] = "en",
) -> None:
    """Simulate a lender, and write its data, config and report."""
    from riskreport.console import progress
    from riskreport.demo.files import write_demo

    with progress():
        config = write_demo(out, language)
    run(config)


@app.command()
def run(
    config_path: ConfigPath,
    period: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="By default, the newest month that has ended.")
    ] = None,
    out: Out = None,
    formats: Annotated[str, typer.Option("--format", metavar="LIST", help="Of html, pdf, xlsx and json.")] = "html,pdf",
    email: Annotated[bool, typer.Option("--email", help="Mail the report to the team.")] = False,
    eml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the email as an .eml file to preview it.")
    ] = None,
    fail_on: Annotated[Level | None, typer.Option(help="Exit with 3 at this status or worse.")] = None,
) -> None:
    """Build a report now."""
    from riskreport.config import load_config

    config = load_config(config_path, out=out, mailing=email)
    from riskreport.console import progress, summary
    from riskreport.portfolios import run_report

    if email or eml:
        from riskreport.delivery.dispatch import mail_on_demand
        from riskreport.delivery.message import email_of, report_message

        email_of(config.settings)
        formats += ",pdf"
    with progress():
        report = run_report(config, period, formats)
    print(summary(report))
    if eml:
        eml.write_bytes(report_message(report.typed, report.paths["pdf"].read_bytes(), config.settings).content)
        print(eml)
    if email:
        print(f"Mailed to {', '.join(mail_on_demand(config, report))}")
    if report.problems:
        raise RiskReportError("\n".join(["Not every portfolio is up to date.", *report.problems]), code="portfolios")
    if fail_on and report.status in (fail_on, Level.RED):
        raise typer.Exit(FAIL_ON_EXIT_CODE)


@app.command()
def init(
    data: Annotated[str, typer.Argument(metavar="DATA_FILE", help="Applications, or a tape.", show_default=False)],
    tape: Annotated[str | None, typer.Argument(metavar="[TAPE_FILE]", help="Their tape.", show_default=False)] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, the file's name with .yaml.")] = None,
    encoding: Annotated[str | None, typer.Option(help="If it is not UTF-8: cp949, cp1252...")] = None,
    sheet: Annotated[str | None, typer.Option(help="The worksheet to read.")] = None,
) -> None:
    """Draft a commented config from a data file, or from applications and their tape."""
    from riskreport.draft.write import draft_config

    target = out or Path(f"{Path(data).name.partition('.')[0].strip('*_') or 'riskreport'}.yaml")
    if target.exists():
        raise ConfigError(f"{target} already exists. Name another file with --out.", code="file_exists")
    options = {key: value for key, value in {"encoding": encoding, "sheet": sheet}.items() if value}
    draft = draft_config([data, tape] if tape else [data], options, target.absolute().parent, _ask)
    target.write_text(draft.text, "utf-8")
    step = "Fill in the lines marked FILL IN" if draft.needs_filling else "Check the guessed columns"
    print(f"Wrote {target}. {step}, then: riskreport run {target}")
    if not draft.needs_filling and _ask("Build the first report now?", ["yes", "no"]) == "yes":
        run(target)


def _ask(question: str, answers: list[str]) -> str:
    """One of the answers, of which the first letters will do; or a whole number if none is listed."""
    if not sys.stdin.isatty():
        return ""
    from rich.prompt import IntPrompt, Prompt
    from rich.text import Text

    while True:
        try:
            typed = Prompt.ask(Text(f"{question} [{'/'.join(answers)}]")) if answers else IntPrompt.ask(Text(question))
        except EOFError:
            return ""
        exact = [one for one in answers if one.lower() == str(typed).lower()]
        begun = exact or [one for one in answers if typed and one.lower().startswith(str(typed).lower())]
        if len(begun) == 1 or not answers:
            return begun[0] if answers else str(typed)


@app.command()
def check(config_path: ConfigPath) -> None:
    """Try the config, data, fonts and mail login. Saves and sends nothing."""
    from riskreport import preflight

    code = 0
    for part, found in preflight.check(config_path):
        if isinstance(found, RiskReportError):
            print(f"FAILED {part}: {found.shown_on(sys.stdout)}")
            code = max(code, found.exit_code)
        else:
            print(f"ok     {part}: {found}")
    raise typer.Exit(code)


@app.command()
def schedule(
    configs: Annotated[
        list[Path], typer.Argument(metavar="CONFIG...", help="One for each report.", show_default=False)
    ],
    once: Annotated[bool, typer.Option("--once", help="Try all that is due now, then exit.")] = False,
) -> None:
    """Stay up, and build and mail each report when it is due."""
    from riskreport.console import plain_logs
    from riskreport.delivery.scheduler import run_schedule

    with plain_logs():
        raise typer.Exit(run_schedule(configs, once=once))


@app.command()
def history(config_path: ConfigPath, out: Out = None) -> None:
    """List the periods reported, their deliveries and the latest runs."""
    from riskreport import console
    from riskreport.config import load_config

    print(console.history(load_config(config_path, out=out).settings))


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from riskreport.config import Settings

    print(json.dumps(Settings.model_json_schema(), indent=1))


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that scratch files are removed
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and no product here is large
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with rare_collections():
            app(prog_name="riskreport")
    except Exception as caught:
        error = as_ours(caught)
        print(f"Error: {error.shown_on(sys.stderr)}", file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # spares the interpreter a last, long collection
