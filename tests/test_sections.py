"""The seam between counts, sections and pages."""

import json
import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import jinja2
import pandas as pd
import pytest
from helpers import ROOT, config, full_config, portfolio
from jinja2 import nodes

import riskreport
from riskreport.archive.folder import FILE_LINKS
from riskreport.config import load_config
from riskreport.counts import tabulator
from riskreport.counts.cubes import Band, Category, Cube
from riskreport.counts.planner import Among
from riskreport.counts.portfolio import count_portfolio
from riskreport.render.pages import render_page
from riskreport.sections import gains, overrides
from riskreport.sections.assembly.document import document_of
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.core import Check
from riskreport.sections.core.results import Results


@dataclass(frozen=True)
class Months:
    months: list[str]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"result": Months}, "Both rates and gains claim the key months"),
        ({"checks": [overrides.OVERRIDES]}, "Both overrides and gains claim the check overrides"),
        ({"checks": [Check("new", limits=("no_such_limit",))]}, "no_such_limit, which is not under thresholds"),
    ],
)
def test_sections_that_clash_are_refused(monkeypatch, changes, message):
    monkeypatch.setattr(gains, "SECTION", replace(gains.SECTION, **changes))
    with pytest.raises(TypeError, match=message):
        load_sections.__wrapped__()


def test_stored_results_give_the_same_page_again(demo):
    stored = json.loads(demo.paths["json"].read_text("utf-8"))
    document = document_of(Results.read(stored), demo.settings)
    unlinked = FILE_LINKS.sub(b'<span id="files"></span>', demo.paths["html"].read_bytes())
    assert render_page(document, stored, demo.settings) == unlinked.decode()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/stored").rglob("results.json")), ids=lambda path: path.parent.name
)
def test_every_section_reads_the_results_of_earlier_releases(path):
    stored = json.loads(path.read_text("utf-8"))
    document = document_of(Results.read(stored), load_config({"applications": {"source": "a.csv"}}).settings)
    applications = next(column for column in document.tables["months"].columns if column.key == "applications")
    assert applications.cells == [month["applications"] for month in stored["months"]]


def test_every_finding_is_on_record_under_its_check(demo):
    checks = {check["id"]: check for check in demo.results["checks"]}
    for finding in demo.results["findings"]:
        assert checks[finding["check"]]["statuses"][finding["subject"]] == finding["status"]
        assert checks[finding["check"]]["section"] == finding["section"]
    assert checks["overrides"]["limits"] == {"override_share": demo.results["thresholds"]["override_share"]}


def test_the_planner_answers_small_requests_in_one_pass(monkeypatch):
    data = portfolio()
    loaded = load_config(full_config(data))
    size, channel = Band("amount", (5_000, 20_000)), Category("segment_0")
    cubes = [Cube((size,)), Cube((channel,)), Cube((size, channel)), Cube((size,), Among.LOANS)]
    fetch, passes = tabulator.fetch_columns, []
    monkeypatch.setattr(tabulator, "fetch_columns", lambda *given: passes.append(1) or fetch(*given))
    count_portfolio(loaded, [], None, date.today())
    shared = len(passes)
    counts = count_portfolio(loaded, cubes, None, date.today()).counts
    assert len(passes) - 2 * shared == 2  # one over the applications, and one over the loans

    bands = pd.cut(data.amount, [0, 5_000, 20_000, 1e9])
    totals = [[cells.total() for _, cells in counts[cube].split("amount")] for cube in (cubes[0], *cubes[2:])]
    everyone = list(data.groupby(bands).size())
    assert totals == [everyone, everyone, list(data.groupby(bands).bad.count())]
    assert sorted(cells.total() for _, cells in counts[cubes[1]].split("segment_0")) == sorted(
        data.channel.value_counts()
    )


def test_a_team_replaces_or_wraps_a_section():
    Path("own/sections").mkdir(parents=True)
    Path("own/sections/rates.html").write_text("<p>We approved {{ r.approval.approved }}.</p>")
    Path("own/sections/gains.html").write_text('<p>AUROC {{ show(r.models.m.auroc.value, "auc") }}</p>{{ built_in }}')
    report = riskreport.run(config(portfolio(), top={"branding": {"templates": "own"}}), formats="html")
    page = report.paths["html"].read_text("utf-8")
    assert "<p>We approved 164.</p>" in page and "164 of 250 applications were" not in page
    auroc = report.results["models"]["m"]["auroc"]["value"]
    assert re.search(rf"<p>AUROC {auroc:.3f}</p>\s*<", page) and "months" in report.tables


@pytest.mark.parametrize(
    "path", [*(ROOT / "templates").rglob("*.html"), ROOT / "templates/email.txt"], ids=lambda path: path.name
)
def test_no_template_builds_a_list_or_computes(path):
    computing = (nodes.Assign, nodes.List, nodes.Dict, nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv)
    assert list(jinja2.Environment().parse(path.read_text("utf-8")).find_all(computing)) == []


def test_an_error_has_a_code_and_a_subject():
    with pytest.raises(riskreport.RiskReportError) as caught:
        riskreport.run(config(portfolio().assign(date="soon")))
    assert (caught.value.code, caught.value.subject) == ("bad_column", "date")
