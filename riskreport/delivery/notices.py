"""Telling a report's owner what went wrong, once a week for each cause."""

import hashlib
import logging
import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from riskreport.archive.record import Record, open_record
from riskreport.config import Config
from riskreport.config.load import load_contacts
from riskreport.delivery.dispatch import send_notice
from riskreport.errors import RiskReportError
from riskreport.months import month_name, month_of

REMINDER = timedelta(days=7)

log = logging.getLogger(__name__)


def tell_owner(config: Config, record: Record | None, kind: str, period: str, detail: str, now: datetime) -> bool:
    """Whether the owner now knows, or there is none. With no record, an empty file's date remembers it."""
    cause = f"{kind}: {_cause(detail)}"
    marker = config.settings.archive_folder / f".told-{period}-{hashlib.sha256(cause.encode()).hexdigest()[:12]}"
    times = [record and record.last_told(period, cause)]
    with suppress(OSError):
        times.append(datetime.fromtimestamp(marker.stat().st_mtime, UTC))
    if not config.settings.email or any(told and now - told < REMINDER for told in times):
        return True
    try:
        send_notice(config, kind, period, detail)
    except RiskReportError as error:
        log.error("%s: could not tell the owner: %s", config.settings.name, error)
        return False
    if record:
        record.add_notice(period, cause, now)
    else:
        with suppress(OSError):
            marker.touch()
            os.utime(marker, (now.timestamp(), now.timestamp()))
    return True


def tell_of_broken_config(path: Path, problem: str, now: datetime) -> None:
    """Possible whenever the file's email block is still sound."""
    with suppress(RiskReportError):
        config = load_contacts(path)
        if config.settings.email:
            with open_record(config.settings.archive_folder) as record:
                tell_owner(config, record, "broken_config", month_name(month_of(now)), problem, now)


def _cause(detail: str) -> str:
    """Without what changes from one try to the next: counts, their plurals, and a mail server's own words."""
    ours = re.split(r": [45]\d\d ", detail)[0]
    return re.sub(r"\d[\d,.]*|s\b", "", ours)
