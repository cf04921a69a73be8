"""The monthly job of one report: work out from the record what is due, then build and mail it."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from filelock import Timeout

from riskreport.archive.folder import Folder
from riskreport.archive.owner import claim_folder, refuse_foreign_folder
from riskreport.archive.record import Record, open_record
from riskreport.config import Config
from riskreport.config.delivery import Schedule
from riskreport.delivery.dispatch import delivery_lock, send_report, team, undelivered
from riskreport.delivery.due import LONGEST_PAUSE, due_at, is_resting, local_time, newest_due
from riskreport.delivery.notices import Notice, tell_owner
from riskreport.delivery.worker import Built, StoppedError
from riskreport.errors import ConfigError, DeliveryError, OutputError, StaleDataError, as_ours
from riskreport.months import month_name, parse_month
from riskreport.sections.assembly.overview import Overview

MOST_REFUSALS = 5  # permanent ones, of a recipient, when the others have the report

log = logging.getLogger(__name__)


def schedule_of(config: Config) -> Schedule:
    if not config.settings.schedule:
        raise ConfigError(
            f"{config.settings.name}: the config has no schedule, such as {{day: 3, at: '07:00', timezone: UTC}}.",
            code="no_schedule",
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
            folder = settings.archive_folder
            refuse_foreign_folder(self.config, is_scheduled=True)
            with open_record(folder) as record, delivery_lock(folder).acquire(blocking=False):
                with Folder(folder).locked():
                    claim_folder(self.config, is_scheduled=True)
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
        except (ConfigError, OutputError, OSError) as error:
            self.broken_since = now
            log.error("%s: %s", settings.name, error)
            self._tell(None, Notice.of(as_ours(error), "failed", month_name(newest)), now)
            return as_ours(error).exit_code

    def _tell(self, record: Record | None, notice: Notice, now: datetime) -> bool:
        return tell_owner(self.config.settings, self.config.folder, record, notice, now)

    def _attempt(self, record: Record, period: str, now: datetime) -> int:
        if self.stop.is_set():
            raise StoppedError
        record.add_attempt(period, now)
        is_waiting = (
            not self.config.settings.email or "waiting" in delivery_states(self.config, record, period).values()
        )
        code = self._run(record, period, now) if is_waiting else 0
        is_settled, is_complete = self._settle(record, period, now)
        if code:
            return code
        if is_settled:
            record.finish_month(period)
        state = "done" if is_complete else "not complete, or not known to have reached everyone"
        log.info("%s %s: %s.", self.config.settings.name, period, state)
        return 0 if is_complete else 1

    def _run(self, record: Record, period: str, now: datetime) -> int:
        name = self.config.settings.name
        earlier = [run for run in record.runs() if (run.period, run.started_by) == (period, "schedule")]
        if earlier and earlier[-1].outcome == "killed":  # told first, since this run may be killed too
            log.error("%s %s: %s", name, period, earlier[-1].detail)
            self._tell(record, Notice("failed", period, earlier[-1].detail, cause="killed"), now)
        with record.running(now, period, "schedule") as ending:
            try:
                ending.outcome = self._deliver(record, period, now)
            except (StoppedError, sqlite3.Error):
                raise
            except Exception as caught:
                error = as_ours(caught)
                ending.outcome = "held" if isinstance(error, StaleDataError) else "failed"
                ending.detail = str(error)
                log.error("%s %s %s: %s", name, period, ending.outcome, error)
                self._tell(record, Notice.of(error, ending.outcome, period), now)
                return error.exit_code
        return 0

    def _deliver(self, record: Record, period: str, now: datetime) -> str:
        """Returns the report's status."""
        settings = self.config.settings
        now = local_time(schedule_of(self.config), now)
        if not settings.email:
            return self.build(self.config, parse_month(period), now.date())[0].status.value
        waiting = [
            recipient for recipient, state in delivery_states(self.config, record, period).items() if state == "waiting"
        ]
        # Those who were refused get the report that the others have, not a new one.
        results, pdf = self._as_mailed(record, period) or self.build(self.config, parse_month(period), now.date())
        answers = send_report(self.config, [record], results, pdf, waiting, now)
        after = delivery_states(self.config, record, period)
        if refused := {recipient: answer for recipient, answer in answers.items() if after[recipient] == "waiting"}:
            raise DeliveryError(
                f"The mail server did not accept {undelivered(refused)}.",
                code="recipient_refused",
                subject=", ".join(refused),
            )
        return results.status.value

    def _as_mailed(self, record: Record, period: str) -> Built | None:
        settings = self.config.settings
        mailed = [
            one
            for one in record.deliveries(period)
            if one.state in ("sent", "in_doubt") and not one.provisional and one.recipient in team(settings)
        ]
        return Folder(settings.archive_folder).find_pdf(period, mailed[-1].pdf_sha256) if mailed else None

    def _settle(self, record: Record, period: str, now: datetime) -> tuple[bool, bool]:
        """Whether the owner knows of all who may lack the report, and whether there are none."""
        found = delivery_states(self.config, record, period)
        told = []
        for kind in ("in_doubt", "given_up"):
            if recipients := ", ".join(recipient for recipient, state in found.items() if state == kind):
                log.error(
                    "%s %s: delivery %s: %s", self.config.settings.name, period, kind.replace("_", " "), recipients
                )
                told.append(self._tell(record, Notice(kind, period, recipients, cause=recipients), now))
        if problems := self._portfolios_amiss(record, period):
            log.error("%s %s: %s", self.config.settings.name, period, " ".join(problems))
            told.append(self._tell(record, Notice("portfolios", period, "\n".join(problems), cause=""), now))
        return all(told), not told

    def _portfolios_amiss(self, record: Record, period: str) -> list[str]:
        """In a summary that has gone out."""
        settings = self.config.settings
        if not settings.portfolios:
            return []
        mailed = self._as_mailed(record, period) if settings.email else None
        results = mailed[0] if mailed else None if settings.email else Folder(settings.archive_folder).results(period)
        return results.of(Overview).problems if results else []


def delivery_states(config: Config, record: Record, period: str) -> dict[str, str]:
    """Each member of the team: sent, in_doubt, given_up or waiting."""
    history = [one for one in record.deliveries(period) if not one.provisional]
    found = {}
    for recipient in team(config.settings) if config.settings.email else ():
        states = [one.state for one in history if one.recipient.lower() == recipient.lower()]
        given_up = states.count("refused") >= MOST_REFUSALS and any(one.state == "sent" for one in history)
        found[recipient] = next((s for s in ("sent", "in_doubt") if s in states), "given_up" if given_up else "waiting")
    return found


def overdue(config: Config, record: Record, now: datetime) -> list[str]:
    """The months that should be done by now. Before the schedule's first start there are none."""
    schedule = schedule_of(config)
    months = record.months()
    if not months:
        return []
    failed = {run.period for run in record.runs() if run.outcome in ("held", "failed", "killed")}
    grace = LONGEST_PAUSE + timedelta(minutes=schedule.timeout_minutes)  # for an hourly call, and the run itself
    late = []
    for month in range(parse_month(min(months)), newest_due(schedule, now) + 1):
        period = month_name(month)
        states = delivery_states(config, record, period).values()
        is_done = (period in months and months[period].done) or (states and "waiting" not in states)
        if not is_done and (period in failed or now > due_at(schedule, month) + grace):
            late.append(period)
    return late
