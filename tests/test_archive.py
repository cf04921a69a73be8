"""Would an auditor find what was reported, from what, and what changed since?"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from helpers import ROOT, cli, config, finding, portfolio, write_config

import riskreport
from riskreport.errors import OutputError

DATA, FOLDER = portfolio(), Path("reports/loans")


def run(data=DATA, period=None, formats="html", **top):
    data.to_csv("loans.csv", index=False)
    return riskreport.run(config("loans.csv", top=top), period=period, formats=formats).results


def files():
    return {str(path.relative_to(FOLDER / "2024-12")) for path in (FOLDER / "2024-12").rglob("*.*")}


def test_a_report_records_its_inputs():
    results = run()
    digest = hashlib.sha256(Path("loans.csv").read_bytes()).hexdigest()
    assert results["provenance"]["inputs"] == [
        {"role": "applications", "name": "loans.csv", "rows": 3000, "sha256": digest}
    ]
    assert results["provenance"]["config"]["models"]["m"]["cutoff"] == 600
    assert (results["provenance"]["version"], results["basis"]["outcomes_as_of"]) == (riskreport.__version__, "2024-12")


def test_the_same_rerun_makes_no_revision():
    for formats in ("html", "html,pdf,xlsx", "html,pdf,xlsx", "json"):
        run(formats=formats)
    assert files() == {"report.html", "report.pdf", "report.xlsx", "results.json"}


def test_a_rerun_that_differs_keeps_the_earlier_files_and_says_what_was_restated():
    first = run()
    corrected = DATA.drop(index=0)
    second = run(corrected, formats="json")
    assert files() == {"results.json", "revisions/1/results.json", "revisions/1/report.html"}
    assert json.loads((FOLDER / "2024-12/revisions/1/results.json").read_text()) == first
    assert second["restated"][0] == {
        "month": "2024-01",
        "figure": "applications",
        "was": 250,
        "now": 249,
        "reported_in": "2024-12",
    }
    assert run(corrected) == second and "Restated" in (FOLDER / "2024-12/report.html").read_text("utf-8")
    run(corrected, title="Renamed")
    assert {"revisions/1/report.html", "revisions/2/report.html"} < files()


def test_the_next_month_says_what_changed_in_months_already_reported():
    run(period="2024-10")
    assert run(period="2024-11")["restated"] == []
    assert {row["month"] for row in run(DATA.drop(index=300))["restated"]} == {"2024-02"}


def test_findings_are_new_then_continuing_and_lapse_when_the_limit_is_raised():
    def month(period, limit):
        return run(period=period, thresholds={"max_delinquency_rate": {"red": limit}})

    reports = [month("2024-09", 0.9), month("2024-10", 0.01), month("2024-11", 0.01), month("2024-12", 0.9)]
    assert [finding(one, "delinquency_limit")["trend"] for one in reports] == [None, "new", "continuing", None]
    assert [(one["id"], one["reason"]) for one in reports[-1]["lapsed"]] == [("delinquency_limit", "limits_changed")]
    assert all(
        f'href="2024-{month}/report.html"' in (FOLDER / "index.html").read_text("utf-8") for month in ("09", "12")
    )
    listed = cli("history", write_config(Path("loans.yaml"), config("loans.csv"))).stdout.splitlines()
    assert [line.split()[:2] for line in listed[2:4]] == [["2024-11", "red"], ["2024-10", "red"]]


def test_a_folder_written_in_format_1_opens_whole():
    shutil.copytree(ROOT / "tests/stored/format_1/2024-11", FOLDER / "2024-11")
    with closing(sqlite3.connect(FOLDER / "runs.sqlite")) as connection:
        connection.executescript((ROOT / "tests/stored/format_1/runs.sql").read_text())
    assert run()["previous_period"] == "2024-11"
    assert "sent: team@example.com" in cli("history", write_config(Path("loans.yaml"), config("loans.csv"))).stdout


def test_a_newer_format_is_refused_and_left_alone():
    run(period="2024-11")
    (FOLDER / "2024-11/results.json").write_text('{"format": 99}')
    with pytest.raises(OutputError, match="newer riskreport"):
        run(period="2024-11")
    assert (FOLDER / "2024-11/results.json").read_text() == '{"format": 99}'
