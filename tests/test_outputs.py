"""Do the page, the PDF, the workbook and the email say what results.json says, with users' text as typed?"""

import base64
import email
import email.policy
import html
import json
import os
import re
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pypdf
import pytest
from helpers import (
    MODEL,
    cli,
    command,
    config,
    finding,
    full_config,
    has_hangul_font,
    pdf_pages,
    portfolio,
    require,
    squeezed,
    write_config,
)
from pytest import approx

import riskreport
from riskreport.delivery.message import report_message
from riskreport.errors import ConfigError, OutputError
from riskreport.render.pdf import render_pdf
from riskreport.wording import catalogue, languages

AWKWARD = ["<b>x</b>", "=1+1", "$5k (10%) to $10k", "_other", "{{ 7*7 }}"]
EMAIL = {"from": "a@example.com", "to": "b@example.com", "smtp": {"host": "127.0.0.1"}}


def texts(report):
    """Each output's text, without white space."""
    content = report_message(report.typed, b"", report.settings).content
    message = email.message_from_bytes(content, policy=email.policy.default)
    pages = [report.paths["html"].read_text("utf-8"), message.get_body(["html"]).get_content()]
    found = [html.unescape(re.sub(r"<[^>]*>", "", page)) for page in pages]
    return [
        squeezed(text)
        for text in (*found, message.get_body(["plain"]).get_content(), "".join(pdf_pages(report.paths["pdf"])))
    ]


def cells(path):
    return [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]


def test_page_one_of_the_demo_stands_alone_and_names_the_planted_faults(demo):
    first, results = pdf_pages(demo.paths["pdf"])[0], demo.results
    faults = [
        "channel broker",
        "broker loans applied for since Jun 2025 go late 2.4 times as often",
        "In channel broker the PD expected",
        "Drift in Debt to income. Its distribution in Dec 2026 has shifted",
        "Overrides. 7.2% of approvals in Dec 2026 were beyond the cutoff. It began in Jul 2026",
        "Champion against challenger",
    ]
    figures = [f"{results['approval']['rate']:.1%}", f"{results['book']['past_due'][2]['balance_rate']:.1%}"]
    for expected in ("Action is needed", "Selection bias", "No outcome can be seen for", *faults, *figures):
        assert squeezed(expected) in first
    assert finding(results, "decay:champion")["status"] == "green"


def test_the_demos_random_test_finds_its_truth(demo, demo_truth):
    flag = demo.results["models"]["champion"]["selection_bias"]
    assert flag["sample"]["months"] == {key: demo_truth[key] for key in ("from", "to")}
    assert all(flag[key]["low"] < demo_truth[key] < flag[key]["high"] for key in ("auroc", "bad_rate"))


def test_the_pdf_has_contents_bookmarks_and_running_lines(demo):
    reader, pages = pypdf.PdfReader(demo.paths["pdf"]), pdf_pages(demo.paths["pdf"])
    assert 10 <= len(pages) <= 14
    sections = [mark for marks in reader.outline if isinstance(marks, list) for mark in marks]
    page = next(reader.get_destination_page_number(mark) for mark in sections if mark.title == "Selection bias")
    assert re.search(rf"Selectionbias\.+{page + 1}", pages[1])
    assert all("Simulateddata." in text and f"{number}/{len(pages)}" in text for number, text in enumerate(pages, 1))
    assert all(path.stat().st_size < 1_000_000 for path in demo.paths.values())
    assert not re.search(
        r'src="(?!data:)|href="(?!data:)\w*:|<script|url\((?!#)', demo.paths["html"].read_text("utf-8")
    )


def test_python_gets_tables_and_a_notebook_display(demo):
    gains = demo.tables["gains.champion"]
    assert gains.caught.tolist() == [row["cumulative_gain"] for row in demo.results["models"]["champion"]["gains"]]
    assert {"months", "findings", "vintages", "roll_rates", "reconciliation", "segments.channel"} <= demo.tables.keys()
    assert len(openpyxl.load_workbook(demo.paths["xlsx"]).sheetnames) == len(demo.tables) + 1
    assert demo._repr_html_().startswith("<iframe")


@pytest.mark.parametrize("language", languages())
def test_every_output_agrees_with_results_json_and_keeps_text_as_typed(language):
    require(language == "en" or has_hangul_font(), "a Hangul font")
    data = portfolio(6000)
    data["channel"] = np.where(data.date > "2024-12", np.resize(AWKWARD, 6000), "web")
    data["grade"] = np.array(AWKWARD)[np.digitize(-data.score, [-700, -650, -600, -550])]
    top = {"title": AWKWARD[0], "language": language, "currency": "KRW", "email": EMAIL, "commentary": AWKWARD[4]}
    report = riskreport.run(
        full_config(data, model={"score": "grade", "order": AWKWARD, "cutoff": AWKWARD[2]}, top=top),
        formats="html,pdf,xlsx",
    )
    results = json.loads(report.paths["json"].read_bytes())
    rates = [f"{results[key]['rate']:.1%}" for key in ("approval", "delinquency")]
    for text in texts(report):
        for expected in (
            *AWKWARD,
            *rates,
            f"{results['models']['m']['auroc']['value']:.3f}",
            catalogue(language)["tiles.approval"],
        ):
            assert squeezed(expected) in text
    sheet_cells = cells(report.paths["xlsx"])
    assert all(cell.data_type != "f" for cell in sheet_cells) and set(AWKWARD) <= {cell.value for cell in sheet_cells}
    assert any(
        cell.value == approx(results["approval"]["rate"]) and cell.number_format == "0.00%" for cell in sheet_cells
    )
    charts = [
        base64.b64decode(one).decode()
        for one in re.findall(r'svg\+xml;base64,([^"]+)', report.paths["html"].read_text("utf-8"))
    ]
    assert any("&lt;b&gt;x&lt;/b&gt;" in chart for chart in charts)
    assert "A000001" not in "".join(texts(report)) + json.dumps(results)


@pytest.mark.parametrize("language", set(languages()) - {"en"})
def test_a_catalogue_has_every_message_and_uses_no_unknown_value(language):
    def names(message):
        return {name for _, name, _, _ in string.Formatter().parse(message) if name}

    assert catalogue(language).keys() == catalogue("en").keys()
    assert [
        key for key, message in catalogue(language).items() if not names(message) <= names(catalogue("en")[key])
    ] == []


@pytest.mark.parametrize(
    "settings",
    [
        config(portfolio(50, 1)),
        config(portfolio(1, 1)),
        config(portfolio(), date=None, decision=None),
        config(portfolio(), model=None, outcome=None),
        config(portfolio(), outcome=None),
        full_config(portfolio(), outcome={"column": "bad", "bad": 1, "good": 0, "window_months": 24}),
        full_config(portfolio().assign(pd=None, amount=None, channel=None, dti=None)),
        full_config(
            portfolio().assign(score=600, bad=1),
            outcome={"column": "bad", "bad": 1, "good": 0, "window_months": 0, "known_for_all": True},
        ),
        full_config(portfolio().assign(decision="no")),
        full_config(portfolio(), model=MODEL | {"from": "2025-01"}),
        {
            "applications": {"source": portfolio()},
            "classifiers": {"c": {"actual": "decision", "predicted": {"m": "decision"}}},
        },
    ],
)
@pytest.mark.parametrize("language", languages())
def test_sparse_data_still_gives_a_whole_report(settings, language):
    report = riskreport.run(settings | {"language": language}, formats="html,xlsx")
    page = re.sub(r"<style>.*</style>|<[^>]*>", " ", report.paths["html"].read_text("utf-8"), flags=re.S)
    assert catalogue(language)["page.appendix"] in page and not re.search(r"\b(None|nan|inf)\b", page)


def test_the_size_does_not_grow_with_the_rows():
    small, large = (
        riskreport.run(full_config(portfolio(size)), formats="html").paths["html"].stat().st_size
        for size in (3000, 300_000)
    )
    assert large < 1.3 * small


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_page_one_stays_one_page_under_long_labels_and_many_findings(paper):
    data = portfolio(60_000, 120, start="2015-01")
    data["channel"] = [
        f"A very long name for the intermediary with number {number % 40:02d} in the north" for number in range(60_000)
    ]
    data.loc[(data.date > "2024") & (data.index % 40 < 12) & data.bad.notna(), "bad"] = 1
    top = {"title": "A long title " * 8, "branding": {"paper": paper}, "thresholds": {"min_segment": 50}}
    pages = pdf_pages(riskreport.run(full_config(data, top=top)).paths["pdf"])
    assert "Selectionbias" in pages[0] and "Terms:" in pages[0] and "Contents" in pages[1]


def test_a_teams_own_look_sections_and_blocks():
    Path("own").mkdir()
    Path("own/report.html").write_text(
        '{% extends "riskreport/report.html" %}{% block verdict %}<p>Ours: {{ r.status }}</p>{% endblock %}'
    )
    Path("logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9"/></svg>'
    )
    branding = {
        "logo": "logo.svg",
        "accent": "#aa0055",
        "templates": "own",
        "paper": "Letter",
        "sign_off": ["Chief risk officer"],
    }
    top = {
        "branding": branding,
        "sections": ["gains", "rates"],
        "commentary": {"2024-11": "Old words", "2024-12": "New words"},
    }
    report = riskreport.run(config(portfolio(), top=top))
    page = report.paths["html"].read_text("utf-8")
    assert re.findall(r'<section id="(\w+)"', page) == [
        "summary",
        "commentary",
        "findings",
        "gains",
        "rates",
        "delinquency",
        "appendix",
    ]
    assert (
        all(text in page for text in ("Ours: ", "#aa0055", "New words", "Chief risk officer", 'class="logo"'))
        and "Old words" not in page
    )
    assert pypdf.PdfReader(report.paths["pdf"]).pages[0].mediabox.width == 612
    Path("own/report.html").write_text("{{ missing }}")
    os.utime("own/report.html", (0, 0))
    with pytest.raises(ConfigError, match=r"branding\.templates"):
        riskreport.run(config(portfolio(), top=top))


def test_rendering_reads_no_local_file():
    Path("secret.txt").write_text("do not attach")
    Path("style.css").write_text("p::after { content: 'leaked' }")
    secret, style = (Path(name).absolute().as_uri() for name in ("secret.txt", "style.css"))
    links = f'<link rel=attachment href="{secret}"><link rel=stylesheet href="{style}">'
    Path("page.pdf").write_bytes(render_pdf(f"{links}<p>text</p>"))
    assert pdf_pages("page.pdf") == ["text"] and not pypdf.PdfReader("page.pdf").attachments


def test_a_missing_glyph_is_an_error_with_the_install_line():
    with pytest.raises(OutputError, match=r"U\+10FF00.*apt-get install fonts-noto-cjk"):
        riskreport.run(config(portfolio(), top={"title": "Loans \U0010ff00"}))
    assert [path.name for path in sorted(Path("reports/loans/2024-12").iterdir())] == ["report.html", "results.json"]


@pytest.fixture
def saved_config():
    portfolio().assign(channel="₩ −").to_csv("loans.csv", index=False)
    return write_config(
        Path("loans.yaml"), full_config("loans.csv", top={"thresholds": {"max_delinquency_rate": {"amber": 0.01}}})
    )


def test_without_pango_the_html_is_written_and_the_message_gives_the_install_line(saved_config):
    no_pango = (
        "import cffi, riskreport.cli\n"
        "def missing(*_): raise OSError('cannot load library')\n"
        "cffi.FFI.dlopen = missing; riskreport.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", no_pango, "run", saved_config], capture_output=True, text=True)
    assert done.returncode == 1 and "apt-get install libpango" in done.stderr and "Traceback" not in done.stderr
    assert Path("reports/loans/2024-12/report.html").exists()


def test_fail_on_and_utf_8_under_another_locale(saved_config):
    other_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp949"}
    done = cli("run", saved_config, "--format", "html", "--fail-on", "amber", "--out", "elsewhere", env=other_locale)
    assert done.returncode == 3 and "INFO Rendering" in done.stderr
    assert "₩ −" in Path(done.stdout.splitlines()[-2]).read_text("utf-8")
    assert cli("run", saved_config, "--format", "json", "--fail-on", "red").returncode == 0


def test_a_terminal_gets_a_progress_display(saved_config):
    screen, terminal = os.openpty()
    subprocess.run(
        command("run", saved_config, "--format", "json"),
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        check=True,
        env=os.environ | {"TERM": "xterm"},
    )
    shown = os.read(screen, 100_000)
    assert b"\x1b[" in shown and b"INFO" not in shown


def test_help_imports_no_heavy_library():
    loaded = subprocess.run(
        [sys.executable, "-c", "import riskreport.cli, sys; print(*sys.modules)"], capture_output=True, text=True
    ).stdout
    assert "typer" in loaded and not {"numpy", "pandas", "duckdb", "pydantic", "pyspark"} & set(loaded.split())
