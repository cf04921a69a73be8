"""The real process: waking, edits, signals, rivals, kill -9 and a full disk."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from helpers import build_here, cli, command, config, later, pdf_pages, portfolio, write_config
from mailserver import OWNER, PASSWORD, TEAM

from riskreport.config import load_config
from riskreport.delivery.job import Job
from riskreport.months import parse_month

LAST_MONTH = str(later(datetime.now(UTC).date(), -1))
PERIOD = Path(f"reports/loans/{LAST_MONTH}")

# Runs what is due, with a fault at one call of one function.
FAULTY = """
import errno, importlib, os, signal, sys
from datetime import UTC, datetime
from riskreport.config import load_config
from riskreport.delivery.job import Job
from riskreport.delivery.worker import build_with

fault, module, *path, name, call = sys.argv[1:]
owner = importlib.import_module(module)
for step in path:
    owner = getattr(owner, step)
original, calls = getattr(owner, name), []

def faulty(*arguments, **options):
    calls.append(name)
    if len(calls) == int(call):
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, "No space left on device")
    return original(*arguments, **options)

def build_here(*arguments):
    return build_with(lambda call: call(), *arguments)

setattr(owner, name, faulty)
sys.exit(Job(load_config("loans.yaml"), build_here).run_due(datetime.now(UTC), back_off=False))
"""


def save_config(mail, name="loans", source="loans.csv", **schedule):
    portfolio(start=str(later(LAST_MONTH, -11))).to_csv("loans.csv", index=False)
    top = {"name": name, "schedule": {"day": 1, "at": "00:00", **schedule}, "email": mail.settings(), "sections": []}
    return write_config(Path(f"{name}.yaml"), config(source, model=None, top=top))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def try_again():
    return Job(load_config("loans.yaml"), build_here).run_due(datetime.now(UTC), back_off=False)


def assert_whole():
    for folder in [PERIOD, *PERIOD.glob("revisions/*")] if PERIOD.exists() else []:
        assert json.loads((folder / "results.json").read_bytes()) and pdf_pages(folder / "report.pdf")
        assert (folder / "report.html").read_text("utf-8").rstrip().endswith("</html>")


@pytest.mark.parametrize(
    ("stage", "in_doubt"),
    [
        ("riskreport.pipeline analyse 1", False),
        ("riskreport.archive.folder _write_synced 2", False),
        ("riskreport.archive.folder _write_synced 5", False),
        ("riskreport.archive.folder Folder _finish_swap 1", False),
        ("riskreport.pipeline write_index 1", False),
        ("smtplib SMTP rcpt 2", False),
        ("riskreport.archive.record Record add_deliveries 1", False),
        ("riskreport.archive.record Record add_deliveries 2", True),
        ("riskreport.archive.record Record finish_month 1", False),
    ],
)
def test_kill_9_leaves_nothing_half_written_lost_or_doubled(mail, stage, in_doubt):
    path = save_config(mail)
    write_config(Path("earlier.yaml"), json.loads(path.read_text()) | {"title": "Earlier"})
    build_here(load_config("earlier.yaml"), parse_month(LAST_MONTH), datetime.now(UTC).date())
    earlier = (PERIOD / "report.pdf").read_bytes()
    killed = subprocess.run(
        [sys.executable, "-c", FAULTY, "kill", *stage.split()], env=os.environ | {"TMPDIR": str(Path.cwd())}
    )
    assert killed.returncode == -signal.SIGKILL
    assert_whole()
    assert (try_again(), try_again()) == (int(in_doubt), 0)
    assert_whole()
    told = [] if "finish_month" in stage else ["may or may not" if in_doubt else "never ended"]
    assert (len(mail.to(TEAM[0])), len(mail.to(OWNER))) == (1, len(told))
    assert all(words in message.get_content() for words, message in zip(told, mail.to(OWNER), strict=True))
    assert [path.read_bytes() for path in PERIOD.glob("revisions/*/report.pdf")] == [earlier]


@pytest.mark.parametrize("stage", ["os fsync 2", "riskreport.archive.record Record add_deliveries 1"])
def test_a_full_disk_sends_nothing_and_loses_nothing(mail, stage):
    save_config(mail)
    assert subprocess.run([sys.executable, "-c", FAULTY, "full", *stage.split()]).returncode == 1
    assert_whole()
    assert not mail.to(TEAM[0]) and "No space left" in mail.to(OWNER)[0].get_content()
    assert (try_again(), len(mail.to(TEAM[0]))) == (0, 1)


def test_rival_processes_send_once(mail):
    path = save_config(mail)
    rivals = [subprocess.Popen(command("schedule", path, "--once")) for _ in range(3)]
    assert [rival.wait() for rival in rivals] == [0, 0, 0] and len(mail.received) == 1


def test_a_broken_or_hanging_report_does_not_stop_another(mail):
    forever = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) as date from n"
    Path("empty.db").touch()
    Path("broken.yaml").write_text("applications: 5")
    hanging = save_config(mail, "hanging", {"url": "sqlite:///empty.db", "query": forever}, timeout_minutes=0.1)
    done = cli("schedule", "broken.yaml", hanging, save_config(mail), "--once")
    assert done.returncode == 2 and len(mail.to(TEAM[0])) == 1 and PASSWORD not in done.stderr
    assert "stopped after 0.1 minutes" in mail.to(OWNER)[0].get_content()


def test_the_real_scheduler_fires_on_time_after_an_edit_and_stops_on_sigterm(mail):
    path, log = save_config(mail, day="last", at="23:59:59"), Path("log")
    with log.open("w") as stream, subprocess.Popen(command("schedule", path), stderr=stream) as process:
        try:
            wait_for(lambda: "next run" in log.read_text())
            assert len(mail.received) == 1  # a first start does the newest month that is due
            due = datetime.now(UTC) + timedelta(seconds=12)
            save_config(mail, day=due.day, at=f"{due:%H:%M:%S}")
            wait_for(lambda: len(mail.received) == 2)
            assert datetime.now(UTC) > due - timedelta(seconds=1)
        finally:
            process.terminate()
    assert process.returncode == 0 and "picked up the edited config" in log.read_text()
    assert LAST_MONTH in mail.to(TEAM[0])[1]["Subject"]


def test_the_owner_hears_once_of_a_config_that_cannot_be_loaded(mail):
    path = save_config(mail, source="${NO_SUCH_FOLDER}/loans.csv")
    assert [cli("schedule", path, "--once").returncode for _ in range(2)] == [2, 2]
    assert ["NO_SUCH_FOLDER" in message.get_content() for message in mail.to(OWNER)] == [True]


def test_writes_that_the_system_refuses_leave_the_earlier_report_whole(mail):
    path = save_config(mail)
    assert cli("run", path).returncode == 0
    earlier = (PERIOD / "report.pdf").read_bytes()
    write_config(path, json.loads(path.read_text()) | {"title": "Changed", "sections": None})

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier), len(earlier)))

    assert cli("schedule", path, "--once", preexec_fn=little_room).returncode == 1
    assert (PERIOD / "report.pdf").read_bytes() == earlier and not mail.to(TEAM[0])
    assert (try_again(), len(mail.to(TEAM[0]))) == (0, 1)


@pytest.mark.parametrize("change", [{"title": "Cards"}, {"outcome": None}])
def test_a_second_config_may_not_use_the_folder_of_a_first(mail, change):
    first = save_config(mail)
    second = write_config(Path("cards.yaml"), json.loads(first.read_text()) | change)
    assert cli("schedule", first, "--once").returncode == 0
    mailed = (PERIOD / "report.pdf").read_bytes()
    for arguments in (["schedule", "--once"], ["check"], *[["run"]] * ("outcome" in change)):
        done = cli(*arguments, second)
        assert done.returncode == 2 and "another config" in done.stderr + done.stdout
    assert "loans.yaml" in mail.to(OWNER)[0].get_content() and (PERIOD / "report.pdf").read_bytes() == mailed
    assert cli("schedule", first.rename("renamed.yaml"), "--once").returncode == 0


def test_check_fails_while_a_month_is_overdue(mail):
    path = save_config(mail)
    earlier = datetime.now(UTC) - timedelta(days=70)
    assert Job(load_config(path), build_here).run_due(earlier, back_off=False) == 0
    done = cli("check", path)
    assert done.returncode == 1 and "FAILED schedule: overdue" in done.stdout
    assert (try_again(), cli("check", path).returncode) == (0, 0)


def test_a_build_that_the_kernel_kills_is_told_though_systemd_then_stops_the_service(mail):
    forever = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) as date from n"
    Path("empty.db").touch()
    path = save_config(mail, source={"url": "sqlite:///empty.db", "query": forever})

    def workers():
        tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
        children = [int(pid) for task in tasks for pid in task.read_text().split()]
        return [pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    with subprocess.Popen(command("schedule", path)) as process:
        try:
            wait_for(workers)
            time.sleep(3)
            os.kill(workers()[0], signal.SIGKILL)
            time.sleep(0.05)
        finally:
            process.terminate()
    assert "want of memory" in mail.to(OWNER)[0].get_content()
