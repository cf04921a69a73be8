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
LONGEST_COMMAND = 512
_STRICT_CHECKS = range(78, 95)  # OpenSSL's codes for what X509_STRICT adds, which is the default from Python 3.13
_WRONG_HOST, _OUT_OF_DATE = (62, 64), (9, 10)


@dataclass(frozen=True)
class Answer:
    state: str  # sent, deferred, refused or in_doubt
    detail: str = ""
    code: int | None = None

    @property
    def is_one_too_many(self) -> bool:
        """The server takes no more recipients in one message. Older ones say 552 (RFC 5321, 4.5.3.1.10)."""
        return self.code in (452, 552)


@dataclass(frozen=True)
class Connection:
    server: smtplib.SMTP
    secrets: list[str]
    handover_seconds: float

    def send(
        self, sender: str, recipients: Sequence[str], content: bytes, enter: Callable[[dict[str, Answer]], None]
    ) -> dict[str, Answer]:
        """Each recipient's state.

        `enter` hears of them as in doubt at the last moment at which nothing can have been delivered, and again after.
        """
        answers: dict[str, Answer] = {}
        while recipients:
            found = self._transaction(sender, recipients, content, enter)
            enter(found)
            answers |= found
            if not any(answer.state == "sent" for answer in found.values()):
                break
            recipients = [recipient for recipient, answer in found.items() if answer.is_one_too_many]
        return answers

    def _transaction(
        self, sender: str, recipients: Sequence[str], content: bytes, enter: Callable[[dict[str, Answer]], None]
    ) -> dict[str, Answer]:
        server = self.server
        size = [f"SIZE={len(content)}"] if self.server.has_extn("size") else []
        if (reply := server.mail(sender, size))[0] != 250:
            raise DeliveryError(
                f"The mail server refused the message from {sender}: {self._answer(reply).detail}",
                code="sender_refused",
            )
        answers = {recipient: self._answer(server.rcpt(recipient)) for recipient in recipients}
        accepted = [recipient for recipient, answer in answers.items() if answer.state == "sent"]
        if not accepted:
            return answers
        if (reply := server.docmd("DATA"))[0] != 354:
            raise DeliveryError(
                f"The mail server refused the message: {self._answer(reply).detail}", code="message_refused"
            )
        server.send(re.sub(rb"(?m)^\.", b"..", content.removesuffix(b"\r\n")) + b"\r\n")
        enter(dict.fromkeys(accepted, Answer("in_doubt", "no answer was recorded")))
        return answers | dict.fromkeys(accepted, self._hand_over())

    def _hand_over(self) -> Answer:
        socket = self.server.sock
        assert socket
        try:
            socket.settimeout(self.handover_seconds)
            self.server.send(b".\r\n")
            reply = self.server.getreply()
            socket.settimeout(self.server.timeout)
        except OSError:
            return Answer("in_doubt", "the server did not answer")
        return self._answer(reply)

    def _answer(self, reply: tuple[int, bytes]) -> Answer:
        state = {2: "sent", 4: "deferred", 5: "refused"}.get(reply[0] // 100, "in_doubt")
        return Answer(state, _reply_text(*reply, self.secrets), code=reply[0])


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
            # A proof too long for the command's line waits for the server's challenge (RFC 4954, 4).
            fits = len(f"AUTH XOAUTH2 {secrets[-1]}\r\n") <= LONGEST_COMMAND
            if smtp.token_command:
                proofs = iter(sent_as[2:])  # a refusal comes as a further challenge, which must get an empty answer
                server.auth("XOAUTH2", lambda challenge=None: next(proofs, ""), initial_response_ok=fits)
            elif smtp.username:
                server.login(smtp.username, secret, initial_response_ok=fits)
            yield Connection(server, secrets, smtp.handover_seconds)
            with suppress(OSError):
                server.quit()
    except ssl.SSLCertVerificationError as error:
        code = "certificate"
        why = f"its certificate is not trusted ({error.verify_message.rstrip('.')}). {_certificate_fix(error, smtp)}"
    except smtplib.SMTPAuthenticationError as error:
        code = "login"
        why = f"it refused the login ({error.smtp_code}). Check smtp.username and the password or token"
    except smtplib.SMTPResponseException as error:
        code = "mail_server"
        why = _reply_text(error.smtp_code, error.smtp_error, secrets)
    except UnicodeError:
        code = "login"
        why = "the host, username and password must be ASCII"
    except OSError as error:
        code = "unreachable"
        why = scrub(str(error), secrets).rstrip(".")
    else:
        return
    raise DeliveryError(f"Cannot mail through {smtp.host}:{port}: {why}.", code=code, subject=smtp.host)


def _certificate_fix(error: ssl.SSLCertVerificationError, smtp: Smtp) -> str:
    if error.verify_code in _STRICT_CHECKS:
        return (
            "It fails the strict X.509 checks of Python 3.13 and later. Have the authority's certificate reissued with "
            "critical basicConstraints, keyUsage and a subjectKeyIdentifier, and the server's with an "
            "authorityKeyIdentifier"
        )
    if error.verify_code in _WRONG_HOST:
        return "Set smtp.host to a name that the certificate lists"
    if error.verify_code in _OUT_OF_DATE:
        return "Have it renewed, or correct this machine's clock"
    if smtp.ca_file:
        return "smtp.ca_file must hold the authority that signed it, and any between the two"
    return "For a private authority, set smtp.ca_file"


def _open(smtp: Smtp, port: int) -> smtplib.SMTP:
    if smtp.security == "tls":
        return smtplib.SMTP_SSL(smtp.host, port, timeout=smtp.timeout_seconds, context=_tls_context(smtp))
    return smtplib.SMTP(smtp.host, port, timeout=smtp.timeout_seconds)


def _tls_context(smtp: Smtp) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=smtp.ca_file)
    except OSError:
        raise ConfigError(
            f"email.smtp.ca_file: {smtp.ca_file} is missing or is not a PEM certificate.", code="ca_file"
        ) from None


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
    raise DeliveryError(f"email.smtp.token_command {why}. Run it by hand to see why.", code="token_command")
