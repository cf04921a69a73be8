"""The monthly job of one report: work out from the record what is due, then build and mail it."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime

from filelock import Timeout

from riskreport.archive.folder import Folder
from riskreport.archive.record import Record, Run, open_record, stamp
from riskreport.config import Config
from riskreport.config.delivery import Schedule
from riskreport.delivery.dispatch import delivery_lock, send_report, team, undelivered
from riskreport.delivery.due import LONGEST_PAUSE, is_resting, local_time, newest_due
from riskreport.delivery.notices import tell_owner
from riskreport.delivery.worker import Built, StoppedError
from riskreport.errors import ConfigError, DeliveryError, OutputError, RiskReportError, StaleDataError, unexpected
from riskreport.months import month_name, parse_month

MOST_REFUSALS = 5  # permanent ones, of a recipient, when the others have the report

log = logging.getLogger(__name__)


def schedule_of(config: Config) -> Schedule:
    if not config.settings.schedule:
        raise ConfigError(
            f"{config.settings.name}: the config has no schedule, such as {{day: 3, at: '07:00', timezone: UTC}}."
        )
    return config.settings.schedule


@dataclass
class Job:
    config: Config
    build: Callable[[Config, int, date], Built]
    stop: threading.Event = field(default_factory=threading.Event)
    broken_since: datetime | None = None  # the record cannot be used

    def run_due(self, now: datetime, *, back_off: bool) -> int:
        """Try each due month, oldest first. Returns an exit code."""
        settings = self.config.settings
        newest = newest_due(schedule_of(self.config), now)
        if back_off and self.broken_since and now < self.broken_since + LONGEST_PAUSE / 4:
            return 1
        try:
            with open_record(settings.archive_folder) as record, delivery_lock(settings).acquire(blocking=False):
                first = max(map(parse_month, record.months()), default=newest - 1) + 1
                record.add_months(map(month_name, range(first, newest + 1)))
                due = [
                    period
                    for period, month in record.months().items()
                    if not month.done and parse_month(period) <= newest and not (back_off and is_resting(month, now))
                ]
                return max((self._attempt(record, period, now) for period in due), default=0)
        except Timeout:
            log.log(logging.DEBUG if back_off else logging.INFO, "%s: another process is delivering it.", settings.name)
            return 0
        except (OutputError, OSError) as error:
            self.broken_since = now
            log.error("%s: %s", settings.name, error)
            self._tell_owner(None, "failed", month_name(newest), str(error), now)
            return 1

    def _attempt(self, record: Record, period: str, now: datetime) -> int:
        name = self.config.settings.name
        if self.stop.is_set():
            raise StoppedError
        record.add_attempt(period, now)
        try:
            status = self._deliver(record, period, now)
        except (StoppedError, sqlite3.Error):
            raise
        except Exception as caught:
            error = caught if isinstance(caught, RiskReportError) else unexpected(caught)
            outcome = "held" if isinstance(error, StaleDataError) else "failed"
            log.error("%s %s %s: %s", name, period, outcome, error)
            self._tell_owner(record, outcome, period, str(error), now)
            record.add_run(Run(stamp(now), period, "schedule", outcome, str(error)))
            self._settle(record, period, now)
            return error.exit_code
        if status:
            record.add_run(Run(stamp(now), period, "schedule", status, ""))
        is_settled, is_complete = self._settle(record, period, now)
        if is_settled:
            record.finish_month(period)
        log.info("%s %s: %s.", name, period, "done" if is_complete else "not known to have reached everyone")
        return 0 if is_complete else 1

    def _deliver(self, record: Record, period: str, now: datetime) -> str | None:
        """Returns the report's status, or None if there was nobody left to send it to."""
        settings, now = self.config.settings, local_time(schedule_of(self.config), now)
        if not settings.email:
            return str(self.build(self.config, parse_month(period), now.date())[0]["status"])
        fates = self._fates(record, period)
        waiting = [recipient for recipient, fate in fates.items() if fate == "waiting"]
        if not waiting:
            return None
        # Those who were refused get the report that the others have, not a new one.
        results, pdf = self._as_mailed(record, period) or self.build(self.config, parse_month(period), now.date())
        answers = send_report(self.config, record, results, pdf, waiting, now)
        fates = self._fates(record, period)
        if refused := {recipient: answer for recipient, answer in answers.items() if fates[recipient] == "waiting"}:
            raise DeliveryError(f"The mail server did not accept {undelivered(refused)}.")
        return str(results["status"])

    def _as_mailed(self, record: Record, period: str) -> Built | None:
        settings = self.config.settings
        mailed = [
            one
            for one in record.deliveries(period)
            if one.state in ("sent", "in_doubt") and not one.provisional and one.recipient in team(settings)
        ]
        return Folder(settings.archive_folder).find_pdf(period, mailed[-1].pdf_sha256) if mailed else None

    def _fates(self, record: Record, period: str) -> dict[str, str]:
        """Each member of the team: sent, in_doubt, given_up or waiting."""
        history = [one for one in record.deliveries(period) if not one.provisional]
        fates = {}
        for recipient in team(self.config.settings) if self.config.settings.email else ():
            states = [one.state for one in history if one.recipient.lower() == recipient.lower()]
            given_up = states.count("refused") >= MOST_REFUSALS and any(one.state == "sent" for one in history)
            fates[recipient] = next(
                (s for s in ("sent", "in_doubt") if s in states), "given_up" if given_up else "waiting"
            )
        return fates

    def _settle(self, record: Record, period: str, now: datetime) -> tuple[bool, bool]:
        """Whether the owner knows of all who may lack the report, and whether there are none."""
        fates, told = self._fates(record, period), list[bool]()
        for kind in ("in_doubt", "given_up"):
            if recipients := ", ".join(recipient for recipient, fate in fates.items() if fate == kind):
                log.error(
                    "%s %s: delivery %s: %s", self.config.settings.name, period, kind.replace("_", " "), recipients
                )
                told.append(self._tell_owner(record, kind, period, recipients, now))
        return all(told), not told

    def _tell_owner(self, record: Record | None, kind: str, period: str, detail: str, now: datetime) -> bool:
        return not self.stop.is_set() and tell_owner(self.config, record, kind, period, detail, now)
