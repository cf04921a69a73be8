"""The process that runs the monthly jobs. APScheduler only wakes them; the record says what is due."""

import logging
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from riskreport.config import load_config
from riskreport.delivery.due import next_run
from riskreport.delivery.job import Job, schedule_of
from riskreport.delivery.notices import tell_of_broken_config
from riskreport.delivery.worker import StoppedError, build_apart
from riskreport.errors import ConfigError, RiskReportError, as_ours
from riskreport.scratch import remove_abandoned

WAKE_SECONDS = 5

log = logging.getLogger(__name__)


class Watched:
    """A config file and its job. An edit that breaks the file leaves the last good settings in force."""

    def __init__(self, path: Path, stop: threading.Event) -> None:
        self.path = path
        self.stop = stop
        self.job: Job | None = None
        self.files: Sequence[Path] = [path]  # with those that it extends
        self.content: list[bytes] | None = None
        self.announced = ""
        self.reload()

    def reload(self) -> bool:
        """Whether new settings came into force."""
        content = list(map(_content_of, self.files))
        if content == self.content:
            return False
        self.content = content
        try:
            config = load_config(self.path, mailing=True)
            schedule_of(config)
        except RiskReportError as error:
            log.error("%s%s", error, " The last good settings stay in force." if self.job else "")
            tell_of_broken_config(self.path, error, datetime.now(UTC))
            return False
        self.files = config.files
        self.content = [*content[:1], *map(_content_of, self.files[1:])]
        if self.job:
            log.info("%s: picked up the edited config.", config.settings.name)
        self.job = Job(config, partial(build_apart, self.stop), self.stop)
        return True

    def wake(self, *, once: bool = False) -> int:
        is_edited = self.reload()
        if not self.job:
            return ConfigError.exit_code
        name = self.job.config.settings.name
        schedule = schedule_of(self.job.config)
        try:
            code = self.job.run_due(now := datetime.now(UTC), back_off=not (once or is_edited))
        except StoppedError:
            return 1
        except Exception as error:  # one report's fault must not stop the others
            log.error("%s: %s", name, as_ours(error))
            return 1
        if self.announced != (upcoming := next_run(schedule, now)):
            self.announced = upcoming
            log.info("%s: next run %s.", name, upcoming)
        return code


def _content_of(path: Path) -> bytes:
    with suppress(OSError):  # load_config says why
        return path.read_bytes()
    return b""


def run_schedule(paths: Sequence[Path], *, once: bool) -> int:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    remove_abandoned()
    watched = [Watched(path, stop) for path in dict.fromkeys(path.absolute() for path in paths)]
    folders = [one.job.config.settings.archive_folder.resolve() for one in watched if one.job]
    if not folders:
        return ConfigError.exit_code
    if shared := [folder for folder in folders if folders.count(folder) > 1]:
        raise ConfigError(
            f"Two configs write to {shared[0]}, so only one would be mailed. Give each its own name.",
            code="shared_folder",
        )
    if once:
        with ThreadPoolExecutor(len(watched)) as threads:
            return max(threads.map(partial(Watched.wake, once=True), watched))
    _stay_up(watched, stop)
    return 0


def _stay_up(watched: Sequence[Watched], stop: threading.Event) -> None:
    from apscheduler.executors.pool import ThreadPoolExecutor as JobThreads
    from apscheduler.schedulers.background import BackgroundScheduler

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each wake-up skipped during a run
    scheduler = BackgroundScheduler(
        executors={"default": JobThreads(len(watched))},
        job_defaults={"coalesce": True, "misfire_grace_time": None},
        timezone=UTC,
    )
    for one in watched:
        scheduler.add_job(one.wake, "interval", seconds=WAKE_SECONDS, next_run_time=datetime.now(UTC))
    scheduler.start()
    while not stop.wait(1):
        pass
    log.info("Stopping. A message being sent is finished first.")
    scheduler.shutdown()
