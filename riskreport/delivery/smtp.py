"""One conversation with the mail server."""

import base64
import re
import smtplib
import ssl
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from riskreport.config.delivery import Smtp
from riskreport.config.secrets import scrub
from riskreport.errors import ConfigError, DeliveryError

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


@dataclass(frozen=True)
class Answer:
    state: str  # sent, deferred, refused or in_doubt
    detail: str = ""


@dataclass(frozen=True)
class Connection:
    server: smtplib.SMTP
    secrets: list[str]

    def send(
        self, sender: str, recipients: Sequence[str], content: bytes, before_handover: Callable[[list[str]], None]
    ) -> dict[str, Answer]:
        """Each recipient's fate. `before_handover` runs at the last moment at which nothing can have been delivered."""
        server, size = self.server, [f"SIZE={len(content)}"] if self.server.has_extn("size") else []
        if (reply := server.mail(sender, size))[0] != 250:
            raise DeliveryError(f"The mail server refused the message from {sender}: {self._answer(reply).detail}")
        answers = {recipient: self._answer(server.rcpt(recipient)) for recipient in recipients}
        accepted = [recipient for recipient, answer in answers.items() if answer.state == "sent"]
        if not accepted:
            return answers
        if (reply := server.docmd("DATA"))[0] != 354:
            raise DeliveryError(f"The mail server refused the message: {self._answer(reply).detail}")
        server.send(re.sub(rb"(?m)^\.", b"..", content.removesuffix(b"\r\n")) + b"\r\n")
        before_handover(accepted)
        try:
            server.send(b".\r\n")
            answer = self._answer(server.getreply())
        except OSError:
            answer = Answer("in_doubt", "the server did not answer")
        return answers | dict.fromkeys(accepted, answer)

    def _answer(self, reply: tuple[int, bytes]) -> Answer:
        state = {2: "sent", 4: "deferred", 5: "refused"}.get(reply[0] // 100, "in_doubt")
        return Answer(state, _reply_text(*reply, self.secrets))


def _reply_text(code: int, text: bytes | str, secrets: list[str]) -> str:
    readable = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(scrub(readable, secrets).split())[:300]}"


@contextmanager
def connect(smtp: Smtp, folder: Path) -> Iterator[Connection]:
    """A verified, logged-in connection. A fault before the handover of a message raises `DeliveryError`."""
    port = smtp.port or _PORTS[smtp.security]
    secret = _token(smtp, folder) if smtp.token_command else smtp.password.get_secret_value() if smtp.password else ""
    sent_as = (
        [secret, f"\0{smtp.username}\0{secret}", f"user={smtp.username}\1auth=Bearer {secret}\1\1"] if secret else []
    )
    secrets = [secret, *(base64.b64encode(text.encode()).decode() for text in sent_as)]
    try:
        with closing(_open(smtp, port)) as server:
            server.ehlo_or_helo_if_needed()
            if smtp.security == "starttls":
                server.starttls(context=_tls_context(smtp))
                server.ehlo()
            if smtp.token_command:
                # A refusal comes as a challenge, which must get an empty answer.
                server.auth("XOAUTH2", lambda challenge=None: sent_as[2] if challenge is None else "")
            elif smtp.username:
                server.login(smtp.username, secret)
            yield Connection(server, secrets)
            with suppress(OSError):
                server.quit()
    except ssl.SSLCertVerificationError as error:
        why = f"its certificate is not trusted ({error.verify_message}). For a private authority, set smtp.ca_file"
    except smtplib.SMTPAuthenticationError as error:
        why = f"it refused the login ({error.smtp_code}). Check smtp.username and the password or token"
    except smtplib.SMTPResponseException as error:
        why = _reply_text(error.smtp_code, error.smtp_error, secrets)
    except UnicodeError:
        why = "the host, username and password must be ASCII"
    except OSError as error:
        why = scrub(str(error), secrets).rstrip(".")
    else:
        return
    raise DeliveryError(f"Cannot mail through {smtp.host}:{port}: {why}.")


def _open(smtp: Smtp, port: int) -> smtplib.SMTP:
    if smtp.security == "tls":
        return smtplib.SMTP_SSL(smtp.host, port, timeout=smtp.timeout_seconds, context=_tls_context(smtp))
    return smtplib.SMTP(smtp.host, port, timeout=smtp.timeout_seconds)


def _tls_context(smtp: Smtp) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=smtp.ca_file)
    except OSError:
        raise ConfigError(f"email.smtp.ca_file: {smtp.ca_file} is missing or is not a PEM certificate.") from None


def _token(smtp: Smtp, folder: Path) -> str:
    """Neither the command's arguments nor its output reach a message: either may hold a secret."""
    try:
        done = subprocess.run(
            smtp.token_command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=smtp.timeout_seconds
        )
    except subprocess.TimeoutExpired:
        why = "did not finish in time"
    except OSError as error:
        why = f"could not be started ({error.strerror})"
    else:
        if not done.returncode and len(printed := done.stdout.decode(errors="replace").split()) == 1:
            return printed[0]
        why = f"exited with {done.returncode}" if done.returncode else "must print the token and nothing else"
    raise DeliveryError(f"email.smtp.token_command {why}. Run it by hand to see why.")
