"""Mail against a real SMTP server."""

import email
import email.policy
import random
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import cli, config, portfolio, require, write_config
from mailserver import OWNER, PASSWORD, TEAM, TOKEN, MailServer

from riskreport.config import load_config
from riskreport.delivery.dispatch import send_notice
from riskreport.delivery.smtp import connect
from riskreport.errors import DeliveryError


@pytest.fixture
def saved(mail):
    portfolio().to_csv("loans.csv", index=False)
    return write_config(
        Path("loans.yaml"), config("loans.csv", top={"email": mail.settings(password="${MAIL_PASSWORD}")})
    )


def notify(settings, **top):
    loaded = load_config(config("none.csv", top={"email": settings, **top}))
    send_notice(loaded.settings, loaded.folder, "failed", "2024-01", "detail")


def test_run_mails_only_when_asked_and_the_pdf_arrives_byte_for_byte(mail, saved):
    assert cli("run", saved, "--eml", "preview.eml").returncode == 0 and not mail.received
    done = cli("run", saved, "--email", env={"MAIL_PASSWORD": PASSWORD})
    ((recipients, message),) = mail.received
    assert (done.returncode, recipients) == (0, TEAM)
    assert next(message.iter_attachments()).get_content() == Path("reports/loans/2024-12/report.pdf").read_bytes()
    assert message["Date"] and message["Message-ID"] and message["Cc"] == TEAM[1] and TEAM[2] not in str(message)
    preview = email.message_from_bytes(Path("preview.eml").read_bytes(), policy=email.policy.default)
    assert preview["Subject"] == message["Subject"] == "[Green] loans: Dec 2024 (2024-12)"


def test_check_logs_in_and_neither_sends_nor_saves(mail, saved):
    done = cli("check", saved, env={"MAIL_PASSWORD": PASSWORD})
    assert done.returncode == 0 and "logged in" in done.stdout and "3,000 rows read" in done.stdout
    assert not mail.received and not Path("reports").exists()
    refused = cli("check", saved, env={"MAIL_PASSWORD": "wrong-s3cret"})
    assert refused.returncode == 1 and "refused the login" in refused.stdout and "s3cret" not in refused.stdout


def test_korean_subjects_survive_and_a_title_cannot_add_a_header(mail):
    choose, words = (
        random.Random(0).choices,
        ["개인", "신용대출", "리스크", "모니터링", "보고서", "2024", "(월간)", "=?utf-8?q?x?="],
    )
    titles = [" ".join(choose(words, k=length)) for length in range(1, 25)]
    for title in [*titles, "Loans\r\nBcc: thief@example.com"]:
        notify(mail.settings(), title=title, language="ko")
    assert [message["Subject"] for message in mail.to(OWNER)[:-1]] == [f"[실패] {title}: 2024-01" for title in titles]
    assert mail.to(OWNER)[-1]["Bcc"] is None


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_only_a_trusted_certificate_is_accepted(tmp_path, security):
    with MailServer(tmp_path, security) as server:
        for untrusted in ({"ca_file": None}, {"host": "localhost"}):
            with pytest.raises(DeliveryError, match="certificate is not trusted"):
                notify(server.settings(**untrusted))
        notify(server.settings())
    assert len(server.received) == 1


def test_a_server_without_starttls_gets_no_password(mail):
    mail.controller.SMTP_kwargs |= {"tls_context": None, "require_starttls": False, "auth_require_tls": False}
    with pytest.raises(DeliveryError, match="STARTTLS"):
        notify(mail.settings())
    assert not mail.received


def test_xoauth2_takes_its_token_from_a_command(mail):
    notify(mail.settings(password=None, token_command=[sys.executable, "-c", f"print('{TOKEN}')"]))
    assert len(mail.received) == 1
    for program, said in (
        (f"print('{TOKEN}x')", "refused the login"),
        (f"import sys; sys.exit('{TOKEN}')", "exited with 1"),
    ):
        with pytest.raises(DeliveryError, match=said) as caught:
            notify(mail.settings(password=None, token_command=[sys.executable, "-c", program]))
        assert TOKEN not in str(caught.value)


def test_a_long_token_is_sent_after_the_challenge(mail):
    mail.token = "t" * 1800
    notify(mail.settings(password=None, token_command=[sys.executable, "-c", "print('t' * 1800)"]))
    assert len(mail.received) == 1


def test_with_no_failures_to_the_sender_is_told(mail):
    notify(mail.settings() | {"failures_to": None})
    assert [recipients for recipients, _ in mail.received] == [["risk@example.com"]]


def test_the_answer_to_a_finished_message_is_awaited_for_ten_minutes(mail):
    settings, waits = load_config(config("none.csv", top={"email": mail.settings()})).settings, []
    with connect(settings.email.smtp, Path()) as connection:
        getreply = connection.server.getreply
        connection.server.getreply = lambda: (waits.append(connection.server.sock.gettimeout()), getreply())[1]
        connection.send("risk@example.com", [OWNER], b"Subject: x\r\n\r\nx", lambda _: None)
    assert waits == [60, 60, 60, 600, 60]  # MAIL, RCPT, DATA, the final dot and QUIT


def test_a_certificate_that_fails_strict_checks_is_not_blamed_on_ca_file(tmp_path, monkeypatch):
    def openssl(*arguments):
        subprocess.run(["openssl", *" ".join(arguments).split()], check=True, capture_output=True)

    def strict(create=ssl.create_default_context, **options):  # as from Python 3.13
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    require(shutil.which("openssl"), "the openssl program")
    new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    openssl(new_key, "-subj /CN=Authority -keyout ca.key -out ca.pem")
    openssl(
        new_key,
        "-subj /CN=mail -keyout mail.key -out mail.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1",
    )
    server = MailServer(tmp_path)
    server.tls.load_cert_chain("mail.pem", "mail.key")
    monkeypatch.setattr(ssl, "create_default_context", strict)
    with server, pytest.raises(DeliveryError, match=r"key usage.*strict X\.509.*reissued") as caught:
        notify(server.settings(ca_file="ca.pem"))
    assert "set smtp.ca_file" not in str(caught.value)
