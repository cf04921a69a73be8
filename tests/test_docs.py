"""The manual's examples run, its links lead somewhere, and it names every setting."""

import re
from pathlib import Path

import pytest
from helpers import ROOT, cli, config, portfolio
from ruamel.yaml import YAML

import riskreport
from riskreport import wording
from riskreport.analysis import results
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


def test_adding_a_section_works_as_described(monkeypatch):
    module = {}
    exec(examples("architecture.md", "python")[0], module)
    monkeypatch.setattr(results, "ANALYSES", [*results.ANALYSES, module["analyse"]])
    monkeypatch.setitem(wording.catalogue("en"), "sections.volume", "Volume")
    Path("own/sections").mkdir(parents=True)
    Path("own/sections/volume.html").write_text(examples("architecture.md", "jinja")[0])
    report = riskreport.run(config(portfolio(), top={"branding": {"templates": "own"}}), formats="html")
    assert report.tables["volume"].applications.sum() == 3000


def test_every_setting_is_documented():
    schema, manual = Settings.model_json_schema(), "".join(path.read_text("utf-8") for path in PAGES.values())
    keys = {key for block in (schema, *schema["$defs"].values()) for key in block["properties"]}
    assert [
        key
        for key in sorted(keys | set(wording.section_names()))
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
