"""A real SMTP server on loopback, with TLS and a login, that can be told to misbehave."""

import asyncio
import base64
import email
import email.policy
import logging
import ssl
import warnings

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult

from benchmarks.servers import free_port

PASSWORD, TOKEN = "hunter2-s3cret", "ya29.t0ken-s3cret"
TEAM, OWNER = ["team@example.com", "cc@example.com", "bcc@example.com"], "owner@example.com"
SMTP.line_length_limit = 12_288  # for the answer to a challenge (RFC 4954); a command is still held to 512


class MailServer:
    def __init__(self, folder, security="starttls"):
        self.security, self.port, self.ca_file = security, free_port(), folder / f"{security}-ca.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(self.tls)
        self.received = []  # (recipients, message)
        self.refusals = {}  # recipient: reply
        self.data_reply = None  # in place of accepting the team's message
        self.most_recipients = 100  # of one message
        self.token = TOKEN
        self.silence = 0  # seconds between accepting the team's message and saying so

    def __enter__(self):
        logging.getLogger("mail.log").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="aiosmtpd")
        if self.security == "tls":
            options = {"ssl_context": self.tls, "auth_require_tls": False}
        else:
            options = {"tls_context": self.tls, "require_starttls": True}
        self.controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=30, authenticator=self._check, auth_required=True, **options
        )
        self.controller.start()
        return self

    def __exit__(self, *_):
        if self.controller:
            self.controller.stop()
        self.controller = None

    def settings(self, **smtp):
        server = {"host": "127.0.0.1", "port": self.port, "security": self.security, "ca_file": str(self.ca_file)}
        login = {"username": "risk", "password": PASSWORD}
        people = {"from": "Risk office <risk@example.com>", "to": TEAM[:1], "cc": TEAM[1:2], "bcc": TEAM[2:]}
        return people | {"failures_to": [OWNER], "smtp": server | login | smtp}

    def to(self, recipient):
        return [message for recipients, message in self.received if recipient in recipients]

    def _check(self, server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"risk", PASSWORD.encode()), handled=False)

    async def auth_XOAUTH2(self, server, arguments):
        proof = base64.b64decode(arguments[1]) if arguments[1:] else await server.challenge_auth("")
        is_right = proof == f"user=risk\1auth=Bearer {self.token}\1\1".encode()
        return AuthResult(success=is_right, handled=False, auth_data="risk")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refusals:
            return self.refusals[address]
        if len(envelope.rcpt_tos) == self.most_recipients:
            return "452 4.5.3 Too many recipients"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        is_report = OWNER not in envelope.rcpt_tos
        if is_report and self.data_reply:
            return self.data_reply
        self.received.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        await asyncio.sleep(self.silence if is_report else 0)
        return "250 OK"
