"""The monthly email and the notices to its owner, as bytes ready to send."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate, make_msgid, parseaddr
from pathlib import Path

from riskreport.archive.folder import Folder
from riskreport.config import Settings
from riskreport.config.delivery import Email
from riskreport.config.settings import Contacts
from riskreport.errors import ConfigError
from riskreport.render.templating import context, fill
from riskreport.sections.assembly.document import summary_of
from riskreport.sections.assembly.overview import Overview
from riskreport.sections.core.results import Results
from riskreport.wording import Words

ATTACHED_BYTES = 6_000_000  # they grow by over a third, and some servers stop at 10 MB


@dataclass(frozen=True)
class Message:
    id: str
    content: bytes


def mailboxes(addresses: Sequence[str]) -> list[str]:
    """The bare addresses, each once."""
    return list({mailbox.lower(): mailbox for _, mailbox in map(parseaddr, addresses)}.values())


def email_of(settings: Contacts) -> Email:
    if not settings.email:
        raise ConfigError("The config has no email block, with from, to and smtp.", code="no_email")
    return settings.email


def report_message(results: Results, pdf: bytes, settings: Settings) -> Message:
    email = email_of(settings)
    period = results.period
    values = context(summary_of(results, settings), results.as_json(), settings)
    bodies = MIMEMultipart("alternative")
    name = "overview_email" if results.is_summary else "email"
    for kind, template in (("plain", f"{name}.txt"), ("html", f"{name}.html")):
        bodies.attach(MIMEText(fill(template, settings, values).strip(), kind, "utf-8"))
    attachments = []
    for report, content in ((settings.name, pdf), *_portfolio_pdfs(results, settings)):
        attachments.append(MIMEApplication(content, "pdf"))
        attachments[-1].add_header("Content-Disposition", "attachment", filename=f"{report}-{period}.pdf")
    subject = values["t"]("email.subject", status=results.status, title=values["title"], month=period, period=period)
    return _addressed(
        MIMEMultipart("mixed", None, [bodies, *attachments]), subject, email, {"To": email.to, "Cc": email.cc}
    )


def _portfolio_pdfs(results: Results, settings: Settings) -> list[tuple[str, bytes]]:
    """A summary's links lead nowhere from a mailbox, so the reports that it was made from go with it, if they fit."""
    found = []
    for row in results.of(Overview).portfolios if results.is_summary else ():
        if row.report and row.period and row.pdf_sha256 and not row.problem:
            path = Path(os.path.normpath(settings.archive_folder / results.period / row.report))
            if stored := Folder(path.parent.parent).find_pdf(row.period, row.pdf_sha256):
                found.append((row.name, stored[1]))
    return found if sum(len(pdf) for _, pdf in found) <= ATTACHED_BYTES else []


def notice_message(kind: str, period: str, detail: str, settings: Contacts) -> Message:
    email = email_of(settings)
    words = Words(settings.language)
    values = {"title": settings.title or settings.name, "period": period, "detail": detail}
    body = MIMEText(words(f"email.{kind}", **values), "plain", "utf-8")
    return _addressed(body, words(f"email.{kind}_subject", **values), email, {"To": email.owners})


def _addressed(
    mail: MIMEText | MIMEMultipart, subject: str, email: Email, shown: Mapping[str, Sequence[str]]
) -> Message:
    subject = " ".join(subject.split())
    # Header folds Korean without losing a space, which EmailMessage does not.
    is_plain = subject.isascii() and subject.isprintable() and "=?" not in subject
    mail["Subject"] = Header(subject, "us-ascii" if is_plain else "utf-8", header_name="Subject")  # type: ignore[assignment]
    for header, addresses in {"From": [email.sender], **shown}.items():
        if addresses:
            mail[header] = ", ".join(formataddr(parseaddr(address)) for address in addresses)
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = message_id = make_msgid(domain=mailboxes([email.sender])[0].partition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"
    return Message(message_id, mail.as_bytes(policy=policy.compat32.clone(linesep="\r\n")))
