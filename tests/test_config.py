"""Does a config mean what was typed, and does a wrong one say where and how to mend it?"""

import json

import jsonschema
import pytest
from helpers import ROOT, cli
from ruamel.yaml import YAML

from riskreport.config import load_config
from riskreport.errors import ConfigError

BASE = "applications:\n  source: a.csv\n  id: id\n  date: date\n"


def load(tmp_path, text, **options):
    (tmp_path / "loans.yaml").write_text(text, "utf-8")
    return load_config(tmp_path / "loans.yaml", **options)


def error_of(tmp_path, text, **options):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, text, **options)
    return str(caught.value)


def test_all_errors_come_at_once_with_file_line_key_and_spelling(tmp_path):
    lines = error_of(
        tmp_path,
        BASE
        + "  segmnets: [a]\nmodels:\n  m: {score: s, higher_is: safe}\n  n: {score: s}\n"
        + "outcome: {column: b, bad: [1], good: [1.0]}\n",
    ).splitlines()
    assert all(line.startswith(str(tmp_path / "loans.yaml")) for line in lines)
    assert [line.partition(", ")[2].split()[1:3] for line in lines] == [
        ["5:", "applications.segmnets"],
        ["7:", "models.m.higher_is"],
        ["8:", "models.n"],
        ["9:", "outcome.good"],
        ["9:", "outcome.window_months"],
    ]
    assert "Did you mean 'segments'?" in lines[0] and "Did you mean 'safer'?" in lines[1]


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ("title: a\ntitle: b", "line 6: title appears twice"),
        ("models: {m: {score: s, higher_is: safer, missing: 9999, 9998}}", "models.m has an unknown key with no value"),
        ("models: {m: {score: s, higher_is: safer, missing: '9999, 9998'}}", "must be a list"),
        ("name: ../up", "names a folder"),
        ("cohorts: 0", "number of months, or all"),
        ("baseline: {from: 2024-06, to: 2024-01}", "from later than to"),
        ("models: {m: {score: s, order: [A, B], cutoff: C}}", "one of the grades"),
        ("models: {m: {score: s, higher_is: safer, cutof: 1}}", "Did you mean 'cutoff'?"),
        ("models: {m: {score: s, higher_is: safer, cutoff: {January: 1}}}", "written like 2026-03"),
        (
            "outcome: {source: {path: t.csv, encodng: x}, id: id, column: d, bad_at_least: 90, window_months: 1}",
            "'encoding'?",
        ),
        (
            "outcome: {source: t.csv, id: id, date: m, column: d, bad_at_least: 90, window_months: 0}",
            "at least 1 on a tape",
        ),
        ("thresholds: {approval_change: {amber: 5, red: 10}}", "write 0.05 for 5%"),
        ("thresholds: {psi: {amber: 0.5}}", "amber (0.5) beyond red (0.25)"),
        ("sections: [gians]", "Did you mean 'gains'?"),
        ("schedule: {day: 3, timezone: Asia/Seol}", "Did you mean 'Asia/Seoul'?"),
        ("email: {from: a@b.c, to: 'a@b.c; d@e.f', smtp: {host: h}}", "must be one address"),
        ("email: {from: a@b.c, to: a@b.c, smtp: {host: h, security: none, username: u, password: p}}", "plain text"),
        ("title: ${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE, which is not set"),
        ("\ttitle: x", "line 5: not valid YAML"),
    ],
)
def test_a_wrong_value_names_its_mend(tmp_path, extra, said):
    assert said in error_of(tmp_path, BASE + extra)


def test_scalars_stay_as_typed(tmp_path):
    text = BASE + "  decision: {column: d, approved: [0123, YES], declined: [NO]}\nschedule: {day: last, at: 18:00}\n"
    settings = load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")).settings
    assert (settings.applications.decision.approved, settings.applications.decision.declined) == (
        ("0123", "YES"),
        ("NO",),
    )
    assert (settings.schedule.at.hour, settings.name, settings.output) == (18, "loans", tmp_path / "reports")


def test_anchors_and_merges_work(tmp_path):
    models = load(
        tmp_path, BASE + "models:\n  a: &a {score: s, higher_is: safer}\n  b: {<<: *a, score: t}\n"
    ).settings.models
    assert (models["b"].score, models["b"].higher_is) == ("t", "safer")


def test_an_analyst_needs_no_mail_password(tmp_path):
    text = BASE + "email: {from: a@b.c, to: a@b.c, smtp: {host: h, username: u, password: '${NO_SUCH_PASSWORD}'}}"
    assert load(tmp_path, text).settings.email.to == ("a@b.c",)
    assert "NO_SUCH_PASSWORD" in error_of(tmp_path, text, mailing=True)


@pytest.mark.parametrize(
    "smtp",
    [
        "{host: h, password: [s3cret]}",
        "{host: h, pasword: s3cret}",
        "{password: 's3cret}",
        "{password: *s3cret}",
        "{password:s3cret}",
    ],
)
def test_no_error_repeats_a_password(tmp_path, smtp):
    assert "s3cret" not in error_of(tmp_path, BASE + f"email:\n  from: a@b.c\n  to: a@b.c\n  smtp: {smtp}\n").replace(
        str(tmp_path), ""
    )


def test_the_recorded_config_has_no_secret(tmp_path):
    text = "applications: {source: {url: 'postgresql://u:s3c@ret@h/db?sslpassword=s3cret', query: select 1}}\n"
    config = load(tmp_path, text + "email: {from: a@b.c, to: a@b.c, smtp: {host: h, username: u, password: s3cret}}")
    assert config.recorded["applications"]["source"]["url"] == "postgresql://u:***@h/db?***"
    assert "s3c" not in json.dumps(config.recorded) + repr(config.settings)


def test_oversized_and_self_expanding_configs_are_refused(tmp_path):
    bomb = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 15))
    for text in (bomb, "#" * 1_100_000, "a: &a [*a]", "[" * 5000):
        assert "limit" in error_of(tmp_path, text)


def test_the_shipped_configs_fit_the_schema_and_load(monkeypatch):
    for variable in ("LENDING_CLUB", "FANNIE_MAE", "FREDDIE_MAC", "HMDA", "FINERACT"):
        monkeypatch.setenv(variable, "loans.csv")
    schema = json.loads(cli("schema").stdout)
    for path in (ROOT / "configs").glob("*.yaml"):
        jsonschema.validate(YAML(typ="safe").load(path), schema)
        assert load_config(path).settings.name
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"applications": {"source": "a.csv", "segmnets": []}}, schema)
