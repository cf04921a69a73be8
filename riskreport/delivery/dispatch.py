"""Mailing a report, with each recipient's fate in the record before and after the handover."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from filelock import BaseFileLock, FileLock

from riskreport.archive.record import Delivery, Record, open_record, stamp
from riskreport.config import Config, Settings
from riskreport.delivery.message import email_of, mailboxes, notice_message, report_message
from riskreport.delivery.smtp import Answer, connect
from riskreport.errors import DeliveryError
from riskreport.report import Report, stale_reasons


def delivery_lock(settings: Settings) -> BaseFileLock:
    """Held while deciding what to send and sending it. The system frees it when its process dies."""
    return FileLock(settings.archive_folder / ".delivery.lock")


def team(settings: Settings) -> list[str]:
    email = email_of(settings)
    return mailboxes([*email.to, *email.cc, *email.bcc])


def send_report(
    config: Config, record: Record, results: Mapping[str, Any], pdf: bytes, recipients: Sequence[str], now: datetime
) -> dict[str, Answer]:
    email, message = email_of(config.settings), report_message(results, pdf, config.settings)
    # Mailed by hand ahead of its data, a report must not stand in for the scheduled one,
    # unless the schedule had held it: then someone has looked, and released it.
    provisional = (bool(stale_reasons(results)) and not record.was_held(results["period"])) or results[
        "period"
    ] >= f"{now:%Y-%m}"
    digest = hashlib.sha256(pdf).hexdigest()

    def enter(answers: Mapping[str, Answer]) -> None:
        record.add_deliveries(
            Delivery(
                stamp(now), results["period"], recipient, answer.state, answer.detail, message.id, digest, provisional
            )
            for recipient, answer in answers.items()
        )

    def enter_as_in_doubt(accepted: list[str]) -> None:
        enter(dict.fromkeys(accepted, Answer("in_doubt", "no answer was recorded")))

    with connect(email.smtp, config.folder) as connection:
        answers = connection.send(mailboxes([email.sender])[0], recipients, message.content, enter_as_in_doubt)
        enter(answers)
    return answers


def send_notice(config: Config, kind: str, period: str, detail: str) -> None:
    email, message = email_of(config.settings), notice_message(kind, period, detail, config.settings)
    with connect(email.smtp, config.folder) as connection:
        answers = connection.send(
            mailboxes([email.sender])[0], mailboxes(email.failures_to), message.content, lambda _: None
        )
    if not any(answer.state in ("sent", "in_doubt") for answer in answers.values()):
        raise DeliveryError(f"The mail server refused failures_to: {undelivered(answers)}")


def undelivered(answers: Mapping[str, Answer]) -> str:
    return "; ".join(
        f"{recipient} ({answer.state.replace('_', ' ')}: {answer.detail})"
        for recipient, answer in answers.items()
        if answer.state != "sent"
    )


def mail_on_demand(config: Config, report: Report) -> list[str]:
    """Send to the whole team, whatever the record says: someone asked for it. Returns the recipients."""
    settings = config.settings
    with delivery_lock(settings), open_record(settings.archive_folder) as record:
        pdf = report.paths["pdf"].read_bytes()
        answers = send_report(config, record, report.results, pdf, team(settings), datetime.now().astimezone())
    if problems := undelivered(answers):
        raise DeliveryError(f"The report was saved, but not delivered to {problems}.")
    return list(answers)
