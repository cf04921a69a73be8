"""No applicant and no key reaches a report, a log, the record or a mail."""

import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, command, config, figures, finding, full_config, pdf_pages, portfolio, refusal, write_config
from mailserver import OWNER

import riskreport
from benchmarks.lender import simulate
from riskreport.errors import ConfigError, RiskReportError
from riskreport.scratch import scratch_folder

PERSON = "Applicant 800101-1234567"


@pytest.mark.parametrize("role", ["segments", "features"])
def test_a_column_of_names_or_ids_is_refused(role):
    data = portfolio(400).assign(name=[f"Applicant {number % 300}" for number in range(400)])
    data["national_id"] = np.random.default_rng(0).integers(10**9, 10**10, 400)
    for column in ("name", "id", "national_id"):
        said = refusal(config(data, **{role: [column]})).on_terminal
        assert f"column '{column}'" in said and "as names and ids do" in said and "Applicant" not in said
    with pytest.raises(ConfigError, match="names the id column"):
        figures(config(data, id="id", **{role: ["ID"]}))


def test_a_value_that_under_five_applications_have_is_counted_but_never_named():
    data = portfolio().assign(employer=lambda data: data.channel)
    last = data.index[(data.date > "2024-12") & (data.decision == "yes")]
    data.loc[last[:60], ["employer", "bad"]] = [[f"Applicant {number // 4}", 1] for number in range(60)]
    data.loc[last[60:65], "employer"] = "Acme"
    data["dti"] = data.dti.astype(object).mask(data.index.isin(last[:4]), PERSON)
    settings = config(data, segments=["employer"], features=["employer", "dti"], top={"thresholds": {"min_segment": 1}})
    report = riskreport.run(settings, formats="html,xlsx")
    assert "Acme" in finding(report.results, "unseen:employer")["message"]
    assert sum(row["loans"] for row in report.results["segments"][0]["values"]) == data.bad.count()
    shown = [report.paths["html"].read_text("utf-8"), json.dumps(report.results)]
    shown += [sheet.to_csv() for sheet in pd.read_excel(report.paths["xlsx"], None, engine="calamine").values()]
    assert not any("Applicant " in text for text in shown)


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen(command(*arguments), stdout=theirs, stderr=theirs), open(ours, "rb", 0) as terminal:  # noqa: PTH123
        os.close(theirs)
        printed = b""
        with suppress(OSError):  # its end
            while more := terminal.read(4096):
                printed += more
    return printed.decode()


@pytest.mark.parametrize("column", ["score", "date", "decision"])
def test_a_wrong_cell_is_pointed_at_and_quoted_only_on_a_terminal(mail, column):
    data = portfolio().astype({column: object})
    data.loc[40, column] = PERSON
    data.to_csv("loans.csv", index=False)
    top = {"schedule": {"day": 1}, "email": mail.settings()}
    path = write_config(Path("loans.yaml"), config("loans.csv", top=top))
    scheduled, by_hand = cli("schedule", path, "--once"), cli("run", path)
    seen = [scheduled.stderr, by_hand.stderr, mail.to(OWNER)[0].get_content(), repr(refusal(path))]
    seen.append(Path("reports/loans/runs.sqlite").read_bytes().decode(errors="replace"))
    assert all("row 42, column " in text and "Applicant" not in text for text in seen)
    assert PERSON in on_a_terminal("run", path)


def test_a_label_is_named_only_if_five_applicants_have_it():
    lender = simulate(1, 600, 12)
    labels = {"bad_at_least": None, "column": "state", "bad": ["written off"], "good": ["open", "repaid"]}
    state, busiest = lender.tape.state.astype(str), lender.tape.id.value_counts().index
    for loans, label, is_named in ((busiest[:4], PERSON, False), (busiest[:5], "frozen", True)):
        tape = lender.tape.assign(state=state.mask(lender.tape.id.isin(loans), label))
        assert (label in str(refusal(lender.config(tape=tape, **labels)))) == is_named


KILLED = """
import os, signal, riskreport, riskreport.counts.portfolio as reduce
reduce.count_totals = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
riskreport.run("loans.yaml")
"""


def test_the_next_start_removes_the_rows_that_a_killed_run_left_but_not_those_in_use(monkeypatch, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    portfolio().to_csv("loans.csv", index=False)
    path = write_config(Path("loans.yaml"), full_config("loans.csv"))
    Path("reports/loans").mkdir(parents=True)
    with scratch_folder() as in_use:
        assert subprocess.run([sys.executable, "-c", KILLED]).returncode == -signal.SIGKILL
        assert list(scratch.rglob("*.parquet"))
        assert cli("run", path, "--format", "json").returncode == 0
        assert not list(scratch.rglob("*.parquet")) and in_use.exists()
    assert not list(scratch.glob("riskreport*"))
    assert "killed" in cli("history", path).stdout


@pytest.mark.parametrize(
    ("query", "secret"),
    [
        ("select * from loans where 'k3y-w0rd' != ''", "w0rd"),
        ("select * from loans where 'k3yw0rd' 'k3yw0rd'", "k3yw0rd"),
        ("select * from loans limit 5 80014477", "80014477"),
        ("select * from loans_${PIN}", "q7z"),
        ("select json_extract('{}', id) as date from loans", "A000000"),
    ],
)
def test_neither_a_key_in_a_query_nor_a_cell_is_repeated(monkeypatch, query, secret):
    monkeypatch.setenv("PIN", "q7z")
    with closing(sqlite3.connect("loans.db")) as connection:
        portfolio().to_sql("loans", connection, index=False)
    source = {"url": "sqlite:///loans.db", "query": query}
    try:
        said = json.dumps(figures({"applications": {"source": source, "date": "date"}}))
    except RiskReportError as error:
        said = str(error)
        assert "query" in said
    assert secret not in said


@pytest.mark.parametrize("character", ["\x01", "\x1b", "\x81", "\x9d", "\ufffe"])
def test_a_control_character_in_a_value_does_not_stop_the_report(character):
    data = portfolio().replace({"channel": {"web": f"we{character}b"}})
    data.loc[data.date > "2024-12", "channel"] = f"kiosk{character}"
    settings = config(data, segments=["channel"], features=["channel"], top={"sections": ["segments", "stability"]})
    report = riskreport.run(settings, formats="pdf,xlsx")
    assert "kiosk" in "".join(pdf_pages(report.paths["pdf"]))
    assert "web" in [row["value"] for row in report.results["segments"][0]["values"]]


def test_large_amounts_and_small_dealers_are_not_taken_for_ids():
    random = np.random.default_rng(0)
    data = portfolio(900).assign(won=random.lognormal(19.6, 0.6, 900).round(), dealer=random.integers(0, 300, 900))
    results = figures(config(data, segments=["dealer"], features=["won"]))
    assert [results["segments"][0]["name"], results["features"][0]["name"]] == ["dealer", "won"]
