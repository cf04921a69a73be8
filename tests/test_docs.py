"""The manual's examples run, its links lead somewhere, and it names every setting."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import ROOT, cli, config, pdf_pages, portfolio, require, squeezed, write_config
from ruamel.yaml import YAML

import riskreport
from riskreport import sections
from riskreport.config import Settings, load_config

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def examples(page, language):
    blocks = re.findall(r"^( *)```(\w*)\n(.*?)^\1```", PAGES[page].read_text("utf-8"), re.M | re.S)
    return [re.sub(f"(?m)^{indent}", "", code) for indent, kind, code in blocks if kind == language]


def test_the_first_report_page_works_as_written():
    portfolio().replace({"yes": "approved", "no": "declined"}).to_csv("applications.csv", index=False)
    draft, run = (command.split()[1:] for command in examples("first-report.md", ""))
    assert cli(*draft).returncode == 0
    Path("applications.yaml").write_text(examples("first-report.md", "yaml")[0])
    assert cli(*run).returncode == 0 and Path("reports/applications/2024-12/report.pdf").exists()
    for code in examples("first-report.md", "python"):
        exec(code, {})
    assert Path("reports/from-python/2024-12/report.html").exists()


@pytest.mark.parametrize(
    "example", [example for page in PAGES for example in examples(page, "yaml")], ids=lambda text: text[:24]
)
def test_each_config_example_is_valid(example, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(variable, "x")
    keys = YAML(typ="safe").load(example)
    base = "" if "applications" in keys else "applications: {source: a.csv, id: id, date: date}\n"
    Path("example.yaml").write_text(base + example)
    assert keys.keys() <= load_config("example.yaml", mailing=True).settings.model_fields_set


def test_the_template_example_overrides_one_block():
    Path("own").mkdir()
    Path("own/report.html").write_text(examples("config.md", "jinja")[0])
    page = (
        riskreport.run(config(portfolio(), top={"branding": {"templates": "own"}}), formats="html")
        .paths["html"]
        .read_text("utf-8")
    )
    assert "Retail risk office" in page and "<h1>loans</h1>" in page


@pytest.fixture
def with_the_example_section():
    """A copy of the source in the working folder, changed in the manual's three steps and no other way."""
    for folder in ("riskreport", "templates"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    Path("riskreport/sections/sizes.py").write_text(examples("architecture.md", "python")[0])
    registry = Path("riskreport/sections/__init__.py")
    registry.write_text(registry.read_text().replace('"segments"', '"segments", "sizes"'))
    catalogue = Path("templates/messages/en.toml")
    text = catalogue.read_text("utf-8")
    for table, words in tomllib.loads(examples("architecture.md", "toml")[0]).items():
        head = f"\n[{table}]\n"
        lines = "".join(f'{key} = "{value}"\n' for key, value in words.items())
        text = text.replace(head, head + lines) if head in text else text + head + lines
    catalogue.write_text(text, "utf-8")


def in_the_copy(module, *arguments):
    return subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True)


def test_adding_a_section_works_as_described(with_the_example_section):
    data = portfolio()
    data.to_csv("loans.csv", index=False)
    write_config(Path("with.yaml"), config("loans.csv", amount="amount"))
    write_config(Path("without.yaml"), config("loans.csv", top={"name": "without"}))
    assert in_the_copy("riskreport", "run", "with.yaml", "--format", "pdf,xlsx").returncode == 0
    assert in_the_copy("riskreport", "run", "without.yaml", "--format", "html").returncode == 0

    report = Path("reports/loans/2024-12")
    expected = list(data.bad.groupby(pd.cut(data.amount, [0, 5_000, 20_000, 1e9])).mean())
    sizes = json.loads((report / "results.json").read_text())["sizes"]
    assert [row["rate"]["value"] for row in sizes] == pytest.approx(expected)
    assert f"Upto5,000{expected[0]:.1%}" in squeezed("".join(pdf_pages(report / "report.pdf")))
    rows = list(openpyxl.load_workbook(report / "report.xlsx")["sizes"].values)
    assert [row[1] for row in rows[-3:]] == pytest.approx(expected)
    assert "Loan size" not in Path("reports/without/2024-12/report.html").read_text("utf-8")


def test_renaming_a_field_of_a_result_fails_mypy(with_the_example_section):
    require(importlib.util.find_spec("mypy"), "mypy")
    shutil.copy(ROOT / "pyproject.toml", ".")
    section = Path("riskreport/sections/sizes.py")
    assert in_the_copy("mypy", section).returncode == 0
    section.write_text(section.read_text().replace("rate: Estimate", "bad_rate: Estimate"))
    assert '"Size" has no attribute "rate"' in in_the_copy("mypy", section).stdout


def test_every_setting_is_documented():
    schema, manual = Settings.model_json_schema(), "".join(path.read_text("utf-8") for path in PAGES.values())
    keys = {key for block in (schema, *schema["$defs"].values()) for key in block["properties"]}
    assert [
        key
        for key in sorted(keys | set(sections.NAMES))
        if not re.search(rf"\b{key}[`:]|and {key}\b|also {key}\b", manual)
    ] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        path = PAGES[page].parent / target if target else PAGES[page]
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8")) if anchor and path.exists() else []
        if not path.exists() or (
            anchor and anchor not in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
        ):
            broken.append((target, anchor))
    assert broken == []
