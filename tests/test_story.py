"""Does the report tell one story, in the lender's own words, with a way to all its evidence?"""

import email
import email.policy
import html
import re
from pathlib import Path

import numpy as np
import pypdf
import pytest
from helpers import (
    MODEL,
    config,
    figures,
    finding,
    full_config,
    has_hangul_font,
    pdf_pages,
    portfolio,
    require,
    squeezed,
)

import riskreport
from benchmarks.lender import Trouble, simulate
from riskreport.config import load_config
from riskreport.delivery.message import report_message
from riskreport.demo.files import write_demo
from riskreport.metrics.onset import onset

EMAIL = {"from": "a@example.com", "to": "b@example.com", "smtp": {"host": "127.0.0.1"}}


def text_of(report, part=r"<main>.*</main>"):
    page = re.search(part, report.paths["html"].read_text("utf-8"), re.S)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def story(report):
    return text_of(report, r'<p class="story">.*?</p>')


def test_the_demo_opens_with_what_where_since_when_and_at_what_cost(demo):
    forecast = demo.results["forecast"]
    loss = f"${0.7 * forecast['bad_amount'] / 1e6:.1f}M"
    for expected in ("Since Jun 2025, new broker loans", "2.4 times", f"{forecast['rate']['value']:.1%}", loss):
        assert expected in story(demo)
    assert finding(demo.results, "calibration:champion")["cause"] == "segment_delinquency:channel=broker"
    assert "1 red and 3 amber" in text_of(demo)


def test_the_mail_tells_the_same_story(demo):
    settings = demo.settings.model_copy(
        update={"email": load_config(config("a.csv", top={"email": EMAIL}), mailing=True).settings.email}
    )
    message = email.message_from_bytes(report_message(demo.typed, b"", settings).content, policy=email.policy.default)
    for kind in ("plain", "html"):
        assert squeezed(story(demo)) in squeezed(html.unescape(message.get_body([kind]).get_content()))


def test_one_step_in_all_loans_explains_the_alerts_that_follow_from_it():
    settings = simulate(1, 60_000, troubles=[Trouble("new_loans", 14, 2.0)]).config()
    results = figures(settings)
    assert {finding(results, key)["cause"] for key in ("forecast", "delinquency_rate") if alert(results, key)} == {
        "early_warning"
    }
    assert finding(results, "early_warning")["cause"] is None


def alert(results, key):
    return finding(results, key)["action"]


def test_an_accepted_cause_does_not_hide_what_follows_from_it():
    settings = simulate(1, 60_000, troubles=[Trouble("new_loans", 14, 2.0)]).config()
    settings["accepted"] = [{"finding": "early_warning", "status": "red", "owner": "Risk", "until": "2030-01"}]
    assert "early_warning" not in [one["cause"] for one in figures(settings)["findings"]]


@pytest.mark.parametrize("seed", range(5))
def test_a_step_is_dated_and_noise_is_not(seed):
    random = np.random.default_rng(seed)
    noise, start = random.normal(size=30), int(random.integers(8, 24))
    assert onset(dict(enumerate(noise + 8 * (np.arange(30) >= start)))) == start
    assert onset(dict(enumerate(noise))) is None
    assert onset(dict(enumerate(noise - 8 * (np.arange(30) >= start)))) is None


def test_labels_change_the_words_and_no_figure_or_id():
    data = portfolio(6000).assign(tier=lambda data: np.where(data.dti < 0.5, "1", "2"))
    data.loc[data.date > "2024-12", "dti"] += 0.5
    labels = {"DTI": "Debt <to> income", "m": "Scorecard 4", "web": "Online", "tier=1": "Prime", "channel": "Route"}
    plain = full_config(data, segments=["channel", "tier"])
    report = riskreport.run(plain | {"labels": labels}, formats="html")
    words = text_of(report)
    assert all(label in words for label in labels.values())
    assert not re.search(r"\b(dti|web|channel)\b", words)
    expected = figures(plain)
    assert [one["id"] for one in report.results["findings"]] == [one["id"] for one in expected["findings"]]
    assert all(report.results[key] == expected[key] for key in ("segments", "models"))


def test_the_korean_demo_has_no_english_and_breaks_no_word():
    require(has_hangul_font(), "a Hangul font")
    report = riskreport.run(write_demo(Path(), "ko"))
    allowed = {"Gini", "Jeffreys", "Hosmer", "Lemeshow", "Wilson", "DeLong", "Brier", "Kolmogorov", "Smirnov"}
    words = re.sub(r"[0-9a-f]{16,}", "", text_of(report))
    assert set(re.findall(r"[A-Za-z][a-z]{2,}[A-Za-z]*", words)) <= {*allowed, "riskreport", "csv"}
    pages = pypdf.PdfReader(report.paths["pdf"]).pages
    assert len(pages) <= 14
    whole = set(re.findall(r"[가-힣]+", story(report)))
    assert whole <= set(re.findall(r"[가-힣]+", pages[0].extract_text()))


def test_a_page_links_to_the_files_that_exist_and_no_others():
    def links(report):
        return re.findall(r'href="([^#"][^"]*)"', text(report).partition("<body>")[2])

    def text(report):
        return report.paths["html"].read_text("utf-8")

    first = riskreport.run(config(portfolio()), period="2024-11", formats="html")
    assert links(first) == ["results.json", "../index.html"] and "workbook" not in text_of(first).lower()
    second = riskreport.run(config(portfolio()), formats="html,pdf,xlsx")
    assert links(second) == ["report.pdf", "report.xlsx", "results.json", "../2024-11/report.html", "../index.html"]


def test_the_pdfs_page_one_links_to_its_evidence(demo):
    reader = pypdf.PdfReader(demo.paths["pdf"])
    targets = {one.get_object()["/Dest"] for one in reader.pages[0]["/Annots"]}
    assert {"causes", "stability", "forecast", "term-auroc"} <= targets <= reader.named_destinations.keys()


def test_the_page_gives_the_rule_for_bad_and_dates_the_cutoff(demo):
    assert squeezed("90+ days late or written off within 12 months") in pdf_pages(demo.paths["pdf"])[0]
    assert "620, in force since Jul 2026" in text_of(demo)
    assert "sub-optimal" not in pdf_pages(demo.paths["pdf"])[0]


def test_a_healthy_lenders_story_has_its_figures():
    report = riskreport.run(config(portfolio(6000), model=MODEL), formats="html")
    rates = (report.results[key]["rate"] for key in ("approval", "delinquency"))
    assert all(f"{rate:.1%}" in story(report) for rate in rates)
