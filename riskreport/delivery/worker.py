"""Building a report in a process of its own, so that it can be stopped and its memory is returned."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from datetime import date
from multiprocessing.connection import Connection

from riskreport.config import Config
from riskreport.errors import OutputError, RiskReportError, as_ours
from riskreport.scratch import scratch_folder
from riskreport.sections.core.results import Results

Built = tuple[Results, bytes]  # with the PDF


class StoppedError(Exception):
    """The scheduler is shutting down. The month stays due."""


def build_here(config: Config, period: int, today: date) -> Built:
    from riskreport.pipeline import build

    report = build(config, period, ("html", "pdf"), today, hold_stale=True)
    return report.typed, report.paths["pdf"].read_bytes()


def build_apart(stop: threading.Event, config: Config, period: int, today: date) -> Built:
    minutes = config.settings.schedule.timeout_minutes if config.settings.schedule else 60
    deadline = time.monotonic() + 60 * minutes
    spawn = multiprocessing.get_context("spawn")
    receiver, sender = spawn.Pipe(duplex=False)
    # The scratch folder is ours, so that rows do not outlive a worker that had to be killed.
    with receiver, scratch_folder() as scratch:
        worker = spawn.Process(target=_work, args=(sender, str(scratch), config, period, today), daemon=True)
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
            outcome: Built | RiskReportError = receiver.recv()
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


def _work(sender: Connection, scratch: str, config: Config, period: int, today: date) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    threading.Thread(target=_die_with_parent, args=(scratch,), daemon=True).start()
    try:
        sender.send(build_here(config, period, today))
    except Exception as error:
        sender.send(as_ours(error))


def _die_with_parent(scratch: str) -> None:
    """An orphan that hung would hold the archive's lock for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)
