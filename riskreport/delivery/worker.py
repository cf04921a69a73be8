"""Building a report in a process of its own, so that it can be stopped and its memory is returned."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import date
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from riskreport.config import Config
from riskreport.errors import OutputError, RiskReportError, as_ours
from riskreport.memory import rare_collections
from riskreport.scratch import scratch_folder
from riskreport.sections.assembly.overview import PortfolioRow
from riskreport.sections.core.results import Results

Built = tuple[Results, bytes]  # with the PDF
FORMATS = ("html", "pdf")
T = TypeVar("T")


class StoppedError(Exception):
    """The scheduler is shutting down. The month stays due."""


def build_apart(stop: threading.Event, config: Config, period: int, today: date) -> Built:
    """Each portfolio of a summary has a process and a time limit of its own, so that one cannot take down the rest."""
    minutes = config.settings.schedule.timeout_minutes if config.settings.schedule else 60
    return build_with(partial(_apart, stop, minutes), config, period, today)


def build_with(run: Callable[[Callable[[], Any]], Any], config: Config, period: int, today: date) -> Built:
    """`run` makes a call and returns its result."""
    rows = None
    if config.settings.portfolios:
        from riskreport.portfolios import build_portfolio, each_portfolio

        rows = each_portfolio(config, lambda member: run(partial(build_portfolio, config, period, FORMATS, member)))
    built: Built = run(partial(_report, config, period, today, rows))
    return built


def _report(config: Config, period: int, today: date, rows: list[PortfolioRow] | None) -> Built:
    from riskreport.pipeline import build
    from riskreport.portfolios import build_summary

    if rows is None:
        report = build(config, period, FORMATS, today, hold_stale=True)
    else:
        report = build_summary(config, rows, period, FORMATS, today, hold_stale=True)
    return report.typed, report.paths["pdf"].read_bytes()


def _apart(stop: threading.Event, minutes: float, call: Callable[[], T]) -> T:
    deadline = time.monotonic() + 60 * minutes
    spawn = multiprocessing.get_context("spawn")
    receiver, sender = spawn.Pipe(duplex=False)
    # The scratch folder is ours, so that rows do not outlive a worker that had to be killed.
    with receiver, scratch_folder() as scratch:
        worker = spawn.Process(target=_work, args=(sender, str(scratch), call), daemon=True)
        with sender:
            worker.start()
        try:
            while not receiver.poll(0.2):
                if stop.is_set() and worker.is_alive():
                    raise StoppedError
                if time.monotonic() > deadline:
                    raise OutputError(
                        f"The run was stopped after {minutes:g} minutes. "
                        "Check the source, or raise schedule.timeout_minutes.",
                        code="timeout",
                    )
            outcome: T | RiskReportError = receiver.recv()
        except EOFError:
            worker.join(5)
            # A service manager that stops us signals the worker too. It also stops us once the kernel has killed it.
            if worker.exitcode == -signal.SIGTERM and stop.wait(1):
                raise StoppedError from None
            raise OutputError("The run was killed, perhaps for want of memory.", code="killed") from None
        finally:
            worker.kill()
            worker.join()
    if isinstance(outcome, RiskReportError):
        raise outcome
    return outcome


def _work(sender: Connection, scratch: str, call: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    threading.Thread(target=_die_with_parent, args=(scratch,), daemon=True).start()
    try:
        with rare_collections():
            sender.send(call())
    except Exception as error:
        sender.send(as_ours(error))


def _die_with_parent(scratch: str) -> None:
    """An orphan that hung would hold the archive's lock for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)
