"""Telling a report's owner what went wrong, once a week for each cause."""

import hashlib
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from riskreport.archive.record import Record, open_record
from riskreport.config.load import load_contacts
from riskreport.config.settings import Contacts
from riskreport.delivery.dispatch import send_notice
from riskreport.errors import RiskReportError
from riskreport.months import month_name, month_of

REMINDER = timedelta(days=7)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    kind: str  # email.KIND in the catalogue
    period: str
    detail: str
    cause: str  # without what changes from one try to the next, such as counts and a mail server's own words

    @classmethod
    def of(cls, error: RiskReportError, kind: str, period: str) -> Self:
        return cls(kind, period, str(error), cause=f"{error.code} {error.subject}")


def tell_owner(contacts: Contacts, folder: Path, record: Record | None, notice: Notice, now: datetime) -> bool:
    """Whether the owner now knows, or there is none. With no record, an empty file's date remembers it."""
    period = notice.period
    cause = f"{notice.kind}: {notice.cause}"
    marker = contacts.archive_folder / f".told-{period}-{hashlib.sha256(cause.encode()).hexdigest()[:12]}"
    times = [record and record.last_told(period, cause)]
    with suppress(OSError):
        times.append(datetime.fromtimestamp(marker.stat().st_mtime, UTC))
    if not contacts.email or any(told and now - told < REMINDER for told in times):
        return True
    try:
        send_notice(contacts, folder, notice.kind, period, notice.detail)
    except RiskReportError as error:
        log.error("%s: could not tell the owner: %s", contacts.name, error)
        return False
    if record:
        record.add_notice(period, cause, now)
    else:
        with suppress(OSError):
            marker.touch()
            os.utime(marker, (now.timestamp(), now.timestamp()))
    return True


def tell_of_broken_config(path: Path, error: RiskReportError, now: datetime) -> None:
    """Possible whenever the file's email block is still sound."""
    with suppress(RiskReportError):
        contacts = load_contacts(path)
        if contacts.email:
            notice = Notice.of(error, "broken_config", month_name(month_of(now)))
            with open_record(contacts.archive_folder) as record:
                tell_owner(contacts, path.absolute().parent, record, notice, now)
