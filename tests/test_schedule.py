"""Is each month delivered once, whatever goes wrong? The clock is simulated; the mail server is real."""

import errno
import fcntl
import json
import os
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from helpers import build_here, config, portfolio, write_config
from mailserver import OWNER, PASSWORD, TEAM

from riskreport.archive.record import open_record
from riskreport.config import load_config
from riskreport.config.delivery import Schedule
from riskreport.delivery.dispatch import mail_on_demand
from riskreport.delivery.due import due_at
from riskreport.delivery.job import Job, overdue
from riskreport.months import parse_month
from riskreport.pipeline import run_on_demand

NOW = datetime(2025, 1, 3, 8, tzinfo=UTC)


def job(mail, data=None, schedule=None, **smtp):
    """As after a restart: it knows only what the record holds."""
    top = {"schedule": schedule or {"day": 3, "at": "07:00"}, "email": mail.settings(**smtp), "sections": []}
    return Job(load_config(config(portfolio() if data is None else data, model=None, top=top)), build_here)


def once(mail, now=NOW, **options):
    return job(mail, **options).run_due(now, back_off=False)


def periods(mail, recipient=TEAM[0]):
    return [message["Subject"][-8:-1] for message in mail.to(recipient)]


@pytest.mark.parametrize(
    ("day", "at", "period", "expected"),
    [
        ("last", "07:00", "2024-01", "2024-02-29 12:00"),
        (31, "07:00", "2024-03", "2024-04-30 11:00"),
        (3, "01:30", "2024-10", "2024-11-03 05:30"),  # happens twice
        (10, "02:30", "2024-02", "2024-03-10 07:30"),  # never happens
    ],
)
def test_due_times(day, at, period, expected):
    assert (
        f"{due_at(Schedule(day=day, at=at, timezone='America/New_York'), parse_month(period)):%Y-%m-%d %H:%M}"
        == expected
    )


def test_24_months_with_downtime_and_clock_changes_deliver_each_month_once(mail):
    data, chance = portfolio(3000, 30, start="2023-07"), random.Random(1).random
    running = job(mail, data, {"day": 3, "at": "01:30", "timezone": "America/New_York"})
    now = datetime(2024, 2, 5, tzinfo=UTC)
    while now < datetime(2026, 1, 20, tzinfo=UTC):
        if not datetime(2025, 2, 20, tzinfo=UTC) < now < datetime(2025, 6, 10, tzinfo=UTC):
            running = Job(running.config, build_here) if chance() < 0.1 else running
            assert running.run_due(now, back_off=True) == 0
        now += timedelta(minutes=30) if now.day == 3 else timedelta(hours=6)
    assert periods(mail) == [f"{year}-{month:02d}" for year in (2024, 2025) for month in range(1, 13)]
    assert not mail.to(OWNER)


def test_stale_data_is_held_told_once_and_sent_when_it_arrives(mail):
    assert [once(mail, data=portfolio().iloc[:size]) for size in (2750, 2751, 2800)] == [2, 2, 2]
    assert not mail.to(TEAM[0]) and not Path("reports/loans/2024-12").exists()
    assert [message["Subject"] for message in mail.to(OWNER)] == ["[Held] loans: 2024-12"]
    assert (once(mail), once(mail), periods(mail)) == (0, 0, ["2024-12"])


def test_a_header_only_snapshot_is_no_success(mail):
    assert once(mail, data=portfolio().iloc[:0]) == 2
    assert "no rows" in mail.to(OWNER)[0].get_content() and not mail.to(TEAM[0])


def test_a_month_that_never_arrives_does_not_block_the_next(mail):
    data = portfolio()
    data = data[~data.date.str.startswith("2024-11")]
    assert (once(mail, NOW - timedelta(days=30), data=data), once(mail, data=data), periods(mail)) == (
        2,
        2,
        ["2024-12"],
    )


@pytest.mark.parametrize("reply", ["451 Try later", "550 No such user"])
def test_only_refused_recipients_are_retried_and_they_get_the_same_pdf(mail, reply):
    mail.refusals[TEAM[1]] = reply
    assert (once(mail), once(mail)) == (1, 1)
    mail.refusals.clear()
    assert once(mail, data=portfolio(seed=5)) == 0
    assert [recipients for recipients, _ in mail.received] == [[TEAM[0], TEAM[2]], [OWNER], [TEAM[1]]]
    assert len({next(mail.to(recipient)[0].iter_attachments()).get_content() for recipient in TEAM}) == 1


def test_an_address_that_is_gone_is_given_up_and_the_owner_told(mail):
    mail.refusals[TEAM[1]] = "550 No such user"
    assert [once(mail) for _ in range(6)] == [1, 1, 1, 1, 1, 0]
    assert [message["Subject"].partition("]")[0] for message in mail.to(OWNER)] == ["[Failed", "[Not delivered"]


@pytest.mark.parametrize("reply", ["452 Out of space", f"554 Rejected for {PASSWORD}"])
def test_a_refused_message_is_sent_again_and_no_secret_is_kept(mail, reply, caplog):
    mail.data_reply = reply
    assert once(mail) == 1
    mail.data_reply = None
    assert (once(mail), periods(mail)) == (0, ["2024-12"])
    kept = [path.read_bytes() for path in Path("reports").rglob("*") if path.is_file()]
    assert PASSWORD.encode() not in b"".join([*kept, caplog.text.encode(), mail.to(OWNER)[0].get_content().encode()])


def test_a_dead_server_is_retried_with_back_off(mail):
    running = job(mail)
    mail.__exit__()
    assert running.run_due(NOW, back_off=True) == 1
    with mail:
        running.run_due(NOW + timedelta(seconds=30), back_off=True)
        assert not mail.received
        running.run_due(NOW + timedelta(seconds=61), back_off=True)
    assert periods(mail) == ["2024-12"]


def test_a_timeout_after_the_handover_is_in_doubt_and_never_resent(mail):
    mail.silence = 4
    assert once(mail, timeout_seconds=2) == 1
    assert (once(mail), periods(mail)) == (0, ["2024-12"])
    assert [message["Subject"] for message in mail.to(OWNER)] == ["[Delivery in doubt] loans: 2024-12"]


def test_a_report_mailed_by_hand_counts_unless_its_data_was_stale(mail):
    for data in (portfolio().iloc[:2760], portfolio()):
        by_hand = job(mail, data).config
        mail_on_demand(by_hand, run_on_demand(by_hand, "2024-12", "pdf"))
        if len(data) < 3000:
            assert once(mail, data=data) == 2
    assert (once(mail), len(mail.to(TEAM[0]))) == (0, 2)


def test_mailing_a_held_month_by_hand_releases_it(mail):
    quiet = portfolio().iloc[:2760]
    assert once(mail, data=quiet) == 2
    by_hand = job(mail, quiet).config
    mail_on_demand(by_hand, run_on_demand(by_hand, "2024-12", "pdf"))
    assert (once(mail, data=quiet), len(mail.to(TEAM[0]))) == (0, 1)


def test_restatements_are_against_what_the_team_was_sent(mail):
    once(mail, NOW - timedelta(days=30))
    corrected = portfolio().drop(index=range(10))
    for period, data in (("2024-11", corrected), ("2024-12", corrected.iloc[:2800])):
        run_on_demand(job(mail, data).config, period, "json")
    once(mail, data=corrected)
    restated = json.loads(Path("reports/loans/2024-12/results.json").read_bytes())["restated"]
    assert {row["month"] for row in restated} == {"2024-01"} and (restated[0]["was"], restated[0]["now"]) == (250, 240)


def test_a_changing_queue_id_is_not_a_new_cause(mail):
    for queue in ("abf", "cde"):
        mail.data_reply = f"451 Temporary failure {queue}"
        once(mail)
    assert len(mail.to(OWNER)) == 1


def test_a_damaged_record_sends_nothing_and_is_told_once(mail):
    Path("reports/loans").mkdir(parents=True)
    Path("reports/loans/runs.sqlite").write_text("not a database " * 20)
    assert (once(mail), once(mail), len(mail.to(OWNER)), len(mail.received)) == (1, 1, 1, 1)


def test_recipients_beyond_a_servers_limit_follow_at_once(mail):
    mail.most_recipients = 2
    assert once(mail) == 0
    assert [recipients for recipients, _ in mail.received] == [TEAM[:2], TEAM[2:]]


def test_the_owner_is_reminded_each_week_of_a_month_that_is_held(mail):
    for days in (0, 6, 7, 13, 15):
        assert once(mail, NOW + timedelta(days), data=portfolio().iloc[:2760]) == 2
    assert [message["Subject"] for message in mail.to(OWNER)] == ["[Held] loans: 2024-12"] * 3


def test_a_month_mailed_by_hand_from_another_folder_is_not_sent_again(mail):
    top = {"schedule": {"day": 3}, "email": mail.settings(), "sections": []}
    by_hand = load_config(config(portfolio(), model=None, top=top), out="elsewhere", mailing=True)
    mail_on_demand(by_hand, run_on_demand(by_hand, "2024-12", "pdf"))
    assert (once(mail), len(mail.to(TEAM[0]))) == (0, 1)


def test_a_month_is_overdue_once_it_has_failed_or_the_scheduler_has_missed_it(mail):
    def late(now):
        with open_record(Path("reports/loans")) as record:
            return overdue(job(mail).config, record, now)

    assert late(NOW) == []  # the schedule has yet to start
    once(mail, data=portfolio().iloc[:2760])
    assert late(NOW) == ["2024-12"]
    once(mail)
    next_due = datetime(2025, 2, 3, 7, tzinfo=UTC)
    assert (late(NOW), late(next_due + timedelta(hours=1)), late(next_due + timedelta(days=1))) == ([], [], ["2025-01"])


def test_a_commit_and_a_rename_are_on_the_disk_before_a_report_is_sent(mail, monkeypatch):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(os.fstat(file).st_ino), fsync(file)))
    once(mail)
    folders = [Path("reports/loans/2024-12"), Path("reports/loans"), Path("reports")]
    assert {path.stat().st_ino for path in [*folders, *folders[0].iterdir()]} <= set(synced)
    with open_record(folders[1]) as record:
        assert record.connection.execute("PRAGMA synchronous").fetchone() == (3,)  # EXTRA


def test_a_file_system_whose_locks_fail_is_a_failure(mail, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    assert once(mail) == 1 and "No locks" in mail.to(OWNER)[0].get_content()


def test_another_config_of_the_same_name_cannot_mark_the_month_as_sent(mail):
    portfolio().to_csv("loans.csv", index=False)
    top = {"schedule": {"day": 3}, "email": mail.settings(), "sections": []}
    write_config(Path("own.yaml"), config("loans.csv", model=None, top=top))
    write_config(Path("other.yaml"), config("loans.csv", model=None, outcome=None, top=top))
    owner = Job(load_config("own.yaml", mailing=True), build_here)
    assert owner.run_due(NOW - timedelta(days=30), back_off=False) == 0
    other = load_config("other.yaml", out="elsewhere", mailing=True)
    mail_on_demand(other, run_on_demand(other, "2024-12", "pdf"))
    assert (owner.run_due(NOW, back_off=False), periods(mail)) == (0, ["2024-11", "2024-12", "2024-12"])
