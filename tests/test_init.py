"""From an export to a first report."""

import os
import subprocess
from pathlib import Path

import pytest
from helpers import cli, command, figures, portfolio


@pytest.fixture(autouse=True)
def export(in_a_scratch_folder):
    data = portfolio().rename(columns={"id": "Application ID", "date": "applied_on", "bad": "loan status"})
    data["decision"] = data.decision.map({"yes": "Approved", "no": "Declined"})
    data["loan status"] = data["loan status"].map({0: "Fully paid", 1: "Charged off"})
    data.to_csv("export.csv", index=False, sep=";")


def test_what_must_not_be_guessed_is_left_for_the_user():
    assert cli("init", "export.csv").returncode == 0
    draft = Path("export.yaml").read_text()
    assert f"Declined: {(portfolio().decision == 'no').sum():,} rows" in draft and "A000001" not in draft
    refusal = cli("run", "export.yaml")
    assert refusal.returncode == 2 and all(
        key in refusal.stderr for key in ("higher_is", "outcome.bad", "window_months")
    )

    for key, value in {"higher_is:": "safer", "window_months:": 0}.items():
        draft = draft.replace(key, f"{key} {value}")
    Path("export.yaml").write_text(
        draft.replace("bad: []", "bad: [Charged off]").replace("good: []", "good: [Fully paid]")
    )
    assert figures("export.yaml")["delinquency"]["rate"] == pytest.approx(portfolio().bad.mean())
    assert cli("init", "export.csv").returncode == 2  # the filled-in draft is not overwritten


def test_on_a_terminal_it_asks():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"safer\ngood\nbad\n0\n")
    done = subprocess.run(command("init", "export.csv"), stdin=terminal, capture_output=True, text=True, timeout=120)
    assert "A higher score is" in done.stdout
    assert figures("export.yaml")["models"]["champion"]["auroc"]["value"] > 0.6


@pytest.mark.parametrize("extra", [["note", "note"], ["balance@origination"], ["override"]], ids=str)
def test_an_odd_header_is_still_a_header(extra):
    data = portfolio(200)
    cells = {f"extra{number}": data.bad.map({1: "override"}) for number in range(len(extra))}
    data.assign(**cells).to_csv("odd.csv", index=False, header=[*data, *extra])
    assert cli("init", "odd.csv").returncode == 0 and "score: score" in Path("odd.yaml").read_text()
