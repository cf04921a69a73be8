"""One config laid over another."""

import sqlite3
from pathlib import Path

import pytest
from helpers import config, figures, portfolio, without, write_config

from riskreport.config import load_config
from riskreport.errors import ConfigError


@pytest.fixture(autouse=True)
def folders(in_a_scratch_folder):
    for name in ("shared", "own"):
        Path(name).mkdir()
    portfolio().to_csv("shared/loans.csv", index=False)


def test_mappings_merge_and_each_files_paths_start_at_its_own_folder():
    limits = {"output": "out", "thresholds": {"psi": {"amber": 0.05}, "min_segment": 7}}
    write_config(Path("shared/base.yaml"), config("loans.csv", segments=["channel"], amount="amount", top=limits))
    Path("own/web.yaml").write_text(
        "extends: ../shared/base.yaml\nname: web\nthresholds: {psi: {red: 0.2}}\n"
        "applications: {keep: {channel: [web]}, amount: null, segments: []}\n"
    )
    settings = load_config("own/web.yaml").settings
    assert settings.archive_folder.resolve() == Path("shared/out/web").resolve()
    limits["thresholds"]["psi"]["red"] = 0.2
    flat = config("shared/loans.csv", keep={"channel": ["web"]}, top=limits | {"name": "web"})
    assert without(figures("own/web.yaml")) == without(figures(flat))


def test_a_source_of_another_kind_replaces_the_inherited_one():
    with sqlite3.connect("shared/loans.db") as connection:
        portfolio(500).to_sql("loans", connection)
    write_config(Path("shared/base.yaml"), config({"url": "sqlite:///loans.db", "query": "SELECT * FROM loans"}))
    for source, rows in (("{query: SELECT * FROM loans LIMIT 100}", 100), ("{path: ../shared/loans.csv}", 3000)):
        Path("own/a.yaml").write_text(f"extends: ../shared/base.yaml\napplications: {{source: {source}}}")
        assert figures("own/a.yaml")["reconciliation"]["rows_read"] == rows


@pytest.mark.parametrize(
    ("base", "words"),
    [
        ("extends: ../own/a.yaml", "circle: a.yaml > base.yaml > a.yaml"),
        ("extends: base.yaml", "circle"),
        ("extends: none.yaml", "base.yaml, line 1: extends names .*none.yaml"),
        (
            "title: x\napplications: {source: loans.csv, dat: date}",
            "base.yaml, line 2: applications.dat is not a known",
        ),
    ],
)
def test_an_error_names_the_file_that_has_it(base, words):
    Path("shared/base.yaml").write_text(base)
    Path("own/a.yaml").write_text("extends: ../shared/base.yaml\napplications: {id: id}")
    with pytest.raises(ConfigError, match=words):
        load_config("own/a.yaml")
