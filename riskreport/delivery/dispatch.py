"""Mailing a report, with each recipient's state in the record before and after the handover."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock

from riskreport.archive.owner import other_owner
from riskreport.archive.record import Delivery, Record, open_record, stamp
from riskreport.config import Config, Settings
from riskreport.config.settings import Contacts
from riskreport.delivery.message import email_of, mailboxes, notice_message, report_message
from riskreport.delivery.smtp import Answer, connect
from riskreport.errors import DeliveryError
from riskreport.report import Report
from riskreport.sections.core.results import Results


def delivery_lock(folder: Path) -> BaseFileLock:
    """Held while deciding what to send and sending it. The system frees it when its process dies."""
    return FileLock(folder / ".delivery.lock")


def team(settings: Settings) -> list[str]:
    email = email_of(settings)
    return mailboxes([*email.to, *email.cc, *email.bcc])


def send_report(
    config: Config,
    records: Sequence[Record],
    results: Results,
    pdf: bytes,
    recipients: Sequence[str],
    now: datetime,
    *,
    by_hand: bool = False,
) -> dict[str, Answer]:
    email = email_of(config.settings)
    message = report_message(results, pdf, config.settings)
    # Mailed by hand ahead of its data, a report must not stand in for the scheduled one,
    # unless the schedule had held it: then someone has looked, and released it.
    period = results.period
    is_released = any(record.was_held(period) for record in records)
    provisional = period >= f"{now:%Y-%m}" or (by_hand and bool(results.incomplete) and not is_released)
    digest = hashlib.sha256(pdf).hexdigest()

    def enter(answers: Mapping[str, Answer]) -> None:
        for record in records:
            record.add_deliveries(
                Delivery(
                    at=stamp(now),
                    period=period,
                    recipient=recipient,
                    state=answer.state,
                    detail=answer.detail,
                    message_id=message.id,
                    pdf_sha256=digest,
                    provisional=provisional,
                )
                for recipient, answer in answers.items()
            )

    with connect(email.server, config.folder) as connection:
        return connection.send(mailboxes([email.sender])[0], recipients, message.content, enter)


def send_notice(contacts: Contacts, folder: Path, kind: str, period: str, detail: str) -> None:
    email = email_of(contacts)
    message = notice_message(kind, period, detail, contacts)
    with connect(email.server, folder) as connection:
        answers = connection.send(
            mailboxes([email.sender])[0], mailboxes(email.owners), message.content, lambda _: None
        )
    if not any(answer.state in ("sent", "in_doubt") for answer in answers.values()):
        raise DeliveryError(f"The mail server refused failures_to: {undelivered(answers)}", code="recipient_refused")


def undelivered(answers: Mapping[str, Answer]) -> str:
    return "; ".join(
        f"{recipient} ({answer.state.replace('_', ' ')}: {answer.detail})"
        for recipient, answer in answers.items()
        if answer.state != "sent"
    )


def mail_on_demand(config: Config, report: Report) -> list[str]:
    """Send to the whole team, whatever the record says: someone asked for it. Returns the recipients."""
    settings = config.settings
    # With --out too, the schedule's own record must know, or it would send the month again.
    is_own = settings.schedule and not other_owner(config, config.own_archive)
    folders = [config.own_archive.resolve()] if is_own else []
    with ExitStack() as stack:
        records = []
        for folder in dict.fromkeys([*folders, settings.archive_folder.resolve()]):
            records.append(stack.enter_context(open_record(folder)))
            stack.enter_context(delivery_lock(folder))
        pdf = report.paths["pdf"].read_bytes()
        answers = send_report(
            config, records, report.typed, pdf, team(settings), datetime.now().astimezone(), by_hand=True
        )
    if report.problems:
        send_notice(settings, config.folder, "portfolios", report.period, "\n".join(report.problems))
    if problems := undelivered(answers):
        raise DeliveryError(f"The report was saved, but not delivered to {problems}.", code="recipient_refused")
    return list(answers)
