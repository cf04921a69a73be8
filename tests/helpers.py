"""Small portfolios, and short ways to ask about their results."""

import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pypdf
import pytest
from ruamel.yaml import YAML
from scipy.special import expit

from benchmarks import simulation
from riskreport.delivery.worker import build_with
from riskreport.draft.write import draft_config
from riskreport.errors import DataError
from riskreport.months import parse_month

ROOT = Path(__file__).parent.parent
DECISION = {
    "column": "decision",
    "approved": ["yes"],
    "not_taken_up": ["expired"],
    "declined": ["no"],
    "exclude": ["withdrawn"],
}
OUTCOME = {"column": "bad", "bad": [1], "good": [0], "window_months": 0}
MODEL = {"score": "score", "higher_is": "safer", "cutoff": 600}


def figures(config, period=None):
    return simulation.figures(config, period and parse_month(period))


def build_here(config, period, today):
    """As the schedule builds a report, but in this process."""
    return build_with(lambda call: call(), config, period, today)


def require(present, what):
    """Skip a test that needs another program, unless the run has promised to have them all."""
    if not present:
        (pytest.fail if os.environ.get("RISKREPORT_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is not in ../shared/data; its licence keeps it out of the project")
    return path


def later(month, months):
    return np.datetime64(month, "M") + np.asarray(months).astype("timedelta64[M]")


def from_today(months):
    return str(later(date.today(), months))


def portfolio(size=3000, months=12, seed=0, start="2024-01"):
    random = np.random.default_rng(seed)
    risk = random.normal(size=size)
    score = np.round(620 - 50 * risk).astype(int)
    approved = score >= 600
    month = later(start, np.arange(size) * months // size)
    return pd.DataFrame(
        {
            "id": [f"A{number:06d}" for number in range(size)],
            "date": (month.astype("datetime64[D]") + random.integers(0, 28, size).astype("timedelta64[D]")).astype(str),
            "decision": np.where(approved, "yes", "no"),
            "score": score,
            "pd": expit(-1.8 + 1.15 * risk).round(4),
            "bad": np.where(approved, random.random(size) < expit(-1.8 + 1.15 * risk), np.nan),
            "amount": random.integers(500, 30_000, size) + 0.5,
            "channel": random.choice(["web", "branch", "NA"], size),
            "dti": random.random(size).round(4),
        }
    )


def config(source, *, model=MODEL, outcome=OUTCOME, top=None, **applications):
    """A config for `portfolio`. A key given as None is left out."""
    source = str(source) if isinstance(source, Path) else source
    made = {"name": "loans", "applications": {"source": source, "date": "date", "decision": DECISION, **applications}}
    return made | {"models": {"m": model} if model else {}, "outcome": outcome, **(top or {})}


def full_config(source, **changes):
    everything = {
        "id": "id",
        "amount": "amount",
        "segments": ["channel"],
        "features": ["dti"],
        "model": MODEL | {"pd": "pd"},
    }
    return config(source, **everything | changes)


def rows(text):
    """A table typed as lines of comma-separated text."""
    header, *lines = [line.strip().split(",") for line in text.strip().splitlines()]
    return pd.DataFrame(lines, columns=header).replace("", None)


def write_config(path, settings):
    path.write_text(json.dumps(settings, ensure_ascii=False, indent=1), "utf-8")
    return path


def finding(results, key):
    return next((one for one in results["findings"] if one["id"] == key), None)


def status(results, key):
    return (finding(results, key) or {}).get("status")


def alerts(results):
    return [one["id"] for one in results["findings"] if one["action"] and not one["standing"]]


def refusal(settings, period=None):
    """The error that wrong data gives."""
    with pytest.raises(DataError) as caught:
        figures(settings, period)
    return caught.value


def states(results):
    return {row["reason"] or row["state"]: row["rows"] for row in results["reconciliation"]["states"] if row["rows"]}


def without(results, *keys):
    left_out = {"provenance", *keys, *(["checks"] if "findings" in keys else [])}
    return {key: value for key, value in results.items() if key not in left_out}


def assert_close(left, right, path="results"):
    if isinstance(left, dict):
        assert left.keys() == right.keys(), path
        for key in left:
            assert_close(left[key], right[key], f"{path}.{key}")
    elif isinstance(left, list):
        assert len(left) == len(right), path
        for index, pair in enumerate(zip(left, right, strict=True)):
            assert_close(*pair, f"{path}[{index}]")
    else:
        assert left == (pytest.approx(right, rel=1e-7, abs=1e-9) if isinstance(right, float) else right), path


def command(*arguments):
    return [sys.executable, "-m", "riskreport", *map(str, arguments)]


def cli(*arguments, env=None, **options):
    done = subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        **options,
    )
    assert "Traceback" not in done.stderr and "Unexpected" not in done.stderr, done.stderr
    return done


def drafted(*files):
    """What `init` writes with nobody to ask, saved as draft.yaml."""
    draft = draft_config(list(map(str, files)), {}, Path.cwd(), lambda *_: "")
    Path("draft.yaml").write_text(draft.text, "utf-8")
    return YAML(typ="safe").load(draft.text)


def pdf_pages(path):
    """Each page's text, without white space: line breaks fall anywhere."""
    return ["".join(page.extract_text().split()) for page in pypdf.PdfReader(path).pages]


def squeezed(text):
    return "".join(text.split())


def has_hangul_font():
    try:
        return bool(subprocess.run(["fc-list", ":lang=ko"], capture_output=True).stdout)
    except OSError:
        return False
