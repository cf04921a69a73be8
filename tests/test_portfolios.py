"""Several portfolios, their summary and its one mail."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pypdf
import pytest
from helpers import build_here, cli, config, pdf_pages, portfolio, write_config
from mailserver import OWNER, TEAM

import riskreport
from riskreport.config import load_config
from riskreport.delivery.job import Job
from riskreport.delivery.worker import build_apart
from riskreport.errors import ConfigError
from riskreport.portfolios import build_portfolio, build_summary, each_portfolio
from riskreport.sources import embedded

DUE = datetime(2025, 1, 3, 8, tzinfo=UTC)


def lender(names, **top):
    data = portfolio()
    data.to_csv("cars.csv", index=False)
    data[data.date < "2024-11"].to_csv("stale.csv", index=False)
    data.assign(score=-data.score).to_csv("cards.csv", index=False)
    write_config(Path("shared.yaml"), config("none.csv", amount="amount", top={"name": None}))
    for name in names:
        own = {"extends": "shared.yaml", "currency": "KRW" if name == "cards" else "USD"}
        write_config(Path(f"{name}.yaml"), own | {"applications": {"source": f"{name.rstrip('0123456789')}.csv"}})
    summary = {"extends": "shared.yaml", "portfolios": [f"{name}.yaml" for name in names]}
    return write_config(Path("group.yaml"), summary | top)


def test_one_command_builds_every_report_and_one_page_that_links_to_them():
    report = riskreport.run(lender(["cars", "cards"]), formats="html,pdf,xlsx")
    rows = report.results["portfolios"]
    for row in rows:
        own = json.loads(Path(f"reports/{row['name']}/2024-12/results.json").read_text())
        assert (row["status"], row["delinquency_rate"]) == (own["status"], own["delinquency"]["rate"])
    assert report.status == rows[1]["status"] == "red" and rows[1]["worst"][0]["id"] == "direction:m"
    page = report.paths["html"].read_text()
    links = re.findall(r'href="(\.\.[^"]*)"', page)
    assert all((report.paths["html"].parent / link).is_file() for link in links) and "$" in page and "₩" in page
    [sheet] = pypdf.PdfReader(report.paths["pdf"]).pages
    assert "../../cards/2024-12/report.html" in [one.get_object()["/A"]["/URI"] for one in sheet["/Annots"]]
    assert list(report.tables["portfolios"].currency) == ["USD", "KRW"]
    assert "2024-12  red" in cli("history", "group.yaml").stdout


def test_twelve_portfolios_still_fit_one_page():
    settings = load_config(lender([f"cards{number}" for number in range(12)]))
    rows = each_portfolio(settings, partial(build_portfolio, settings, None, ["json"]))
    assert len(pdf_pages(build_summary(settings, rows, None, ["pdf"], DUE.date()).paths["pdf"])) == 1


def test_one_that_fails_or_is_stale_is_shown_as_such():
    path = lender(["cars", "stale", "missing", "typo"])
    Path("typo.yaml").write_text("applications: [")
    done = cli("run", path, "--format", "html")
    results = json.loads(Path("reports/group/2024-12/results.json").read_text())
    assert [row["status"] for row in results["portfolios"][1:]] == ["stale", "failed", "failed"]
    assert results["status"] == "amber" and results["portfolios"][1]["approval_rate"] is None
    assert done.returncode == 1 and "Its data ends with Oct 2024" in done.stderr and "missing.csv" in done.stderr


def test_two_portfolios_may_not_share_a_folder():
    path = lender(["cars", "cards"])
    write_config(Path("shared.yaml"), config("none.csv"))
    with pytest.raises(ConfigError, match="both write to"):
        riskreport.run(path)


def job(server, names, build=build_here):
    return Job(load_config(lender(names, schedule={"day": 3}, email=server.settings()), mailing=True), build)


def test_the_schedule_sends_one_mail_once_and_tells_the_owner(mail):
    scheduled = job(mail, ["cars", "stale", "missing"], partial(build_apart, threading.Event()))
    assert [scheduled.run_due(DUE + timedelta(days), back_off=False) for days in (0, 1, 9)] == [1, 0, 0]
    [summary], [notice] = mail.to(TEAM[0]), mail.to(OWNER)
    assert [part.get_filename() for part in summary.iter_attachments()] == ["group-2024-12.pdf", "cars-2024-12.pdf"]
    text = summary.get_body(["plain"]).get_content()
    assert "[Stale] stale" in text and "[Failed] missing" in text and "missing.csv" in notice.get_content()


def test_a_summary_with_nothing_to_say_is_held(mail):
    assert job(mail, ["stale", "missing"]).run_due(DUE, back_off=False) == 2
    assert [recipients for recipients, _ in mail.received] == [[OWNER]]


def test_portfolios_with_one_source_have_it_converted_once_and_leave_no_rows(monkeypatch):
    staged = []
    stage = embedded.stage
    monkeypatch.setattr(embedded, "stage", lambda *arguments: staged.append(arguments[-1]) or stage(*arguments))
    summary = lender(["cars1", "cars2", "cards"])
    for name, channel in (("cars1", "web"), ("cars2", "branch")):
        own = {"source": "cars.csv", "keep": {"channel": [channel]}}
        write_config(Path(f"{name}.yaml"), {"extends": "shared.yaml", "applications": own})
    rows = riskreport.run(summary, formats="json").results["portfolios"]
    assert len(staged) == 2 and not any(path.exists() for path in staged)
    alone = [riskreport.run(f"{row['name']}.yaml", formats="json").results["delinquency"]["rate"] for row in rows]
    assert [row["delinquency_rate"] for row in rows] == alone and alone[0] != alone[1]
