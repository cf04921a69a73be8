"""From an export to a first report."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, command, drafted, figures, portfolio, shared

from benchmarks.lender import simulate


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
    os.write(keyboard, b"safer\ngood\nbad\n0\nno\n")
    done = subprocess.run(command("init", "export.csv"), stdin=terminal, capture_output=True, text=True, timeout=120)
    assert "A higher score is" in done.stdout
    assert figures("export.yaml")["models"]["champion"]["auroc"]["value"] > 0.6


@pytest.mark.parametrize("extra", [["note", "note"], ["balance@origination"], ["override"]], ids=str)
def test_an_odd_header_is_still_a_header(extra):
    data = portfolio(200)
    cells = {f"extra{number}": data.bad.map({1: "override"}) for number in range(len(extra))}
    data.assign(**cells).to_csv("odd.csv", index=False, header=[*data, *extra])
    assert cli("init", "odd.csv").returncode == 0 and "score: score" in Path("odd.yaml").read_text()


def test_it_ends_by_offering_the_first_report():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"s\ngood\nbad\n0\ny\n")
    subprocess.run(command("init", "export.csv"), stdin=terminal, capture_output=True, timeout=120)
    assert Path("reports/export/2024-12/report.pdf").exists()


def test_names_that_mislead_are_not_trusted():
    random = np.random.default_rng(0)
    data = portfolio().drop(columns=["bad", "date"]).replace({"yes": "Approved", "no": "Declined"})
    data = data.assign(
        cb_default_on_file=random.choice(["Y", "N"], 3000),
        default=random.integers(0, 2, 3000),  # it varies among declined applicants too
        default_date=random.integers(0, 2, 3000),
        birth_date="1980-01-01",
        score=data.score.where(data.index % 50 > 0, 9999),
        sample_weight=random.choice([1, 20], 3000),
    )
    data.to_csv("odd.csv", index=False)
    draft = drafted("odd.csv")
    assert draft["outcome"]["column"] is None and "date" not in draft["applications"]
    assert (draft["applications"]["weight"], draft["models"]["champion"]["missing"]) == ("sample_weight", [9999])


def test_a_line_left_to_fill_in_stops_the_run_even_if_its_key_is_optional():
    portfolio().assign(funded_at="2024-01-01", issued_on="2024-02-01").drop(columns="date").to_csv(
        "two.csv", index=False
    )
    drafted("two.csv")
    assert "applications.date is marked FILL IN" in cli("run", "draft.yaml").stderr


def test_a_rare_label_is_not_written_down():
    data = portfolio()
    data.loc[0, "decision"] = "Referred to Jane Doe"
    data.to_csv("rare.csv", index=False)
    drafted("rare.csv")
    assert "Jane" not in Path("draft.yaml").read_text()


def test_a_repeating_id_is_a_panel_but_a_customers_loans_are_not():
    world = simulate(1, 1500, 24)
    panel = world.tape.merge(world.applications[["id", "date", "score"]], on="id")
    panel.rename(columns={"date": "orig_date"}).to_csv("panel.csv", index=False)
    loans = figures(filled("panel.csv", bad_at_least=90, window_months=12, higher_is="safer"))["months"]
    assert sum(row["booked"] for row in loans) == world.tape.id.nunique()
    portfolio().assign(id=np.arange(3000) % 700).rename(columns={"id": "customer_id"}).to_csv("flat.csv", index=False)
    draft = drafted("flat.csv")
    assert "date" not in draft["outcome"] and "id" not in draft["applications"]


def test_a_wide_tape_whose_columns_name_their_months():
    months = {f"dpd_2024{month:02d}": [0, 30 * month] * 30 for month in (1, 2, 3)}
    pd.DataFrame({"loan_id": range(60), **months}).to_csv("wide.csv", index=False)
    assert figures(filled("wide.csv", bad_at_least=90, window_months=12))["book"]["past_due"][2]["loans"] == 30


def filled(*files, add="", **answers):
    """The draft, with each line marked FILL IN answered or deleted."""
    drafted(*files)
    lines = []
    for line in Path("draft.yaml").read_text().splitlines():
        key = line.strip().partition(":")[0]
        if key in answers and ("FILL IN" in line or line.endswith("[]")):
            lines.append(f"{line.partition(':')[0]}: {answers[key]}")
        elif "FILL IN" not in line:
            lines.append(line)
    Path("draft.yaml").write_text("\n".join([*lines, add]))
    return "draft.yaml"


CLUB = {"order": str([f"{grade}{step}" for grade in "ABCDEFG" for step in range(1, 6)]), "window_months": 0}
POLICY = "'Does not meet the credit policy. Status:{}'"
PUBLIC = {
    "lendingclub_2007_2011.csv.gz": (
        CLUB | {key: f"[{one}, {POLICY.format(one)}]" for key, one in (("bad", "Charged Off"), ("good", "Fully Paid"))},
        (3297, 21_721, 0.669316),
    ),
    "lendingclub_2015_raw.csv": (
        CLUB
        | {"bad": "[Charged Off]", "good": "[Fully Paid]"}
        | {"exclude": "[Current, Default, In Grace Period, Late (16-30 days), Late (31-120 days)]"},
        (207, 966, 0.717204),
    ),
    "greene_cards.csv": (
        {"decision": "{column: CARDHLDR, approved: [1], declined: [0]}", "bad": "[1]", "good": "[0]"}
        | {"add": "models: {champion: {score: CBURDEN, higher_is: riskier}}"},
        (996, 10_499, 0.650085),
    ),
    "give_me_some_credit.csv.gz": (
        {"column": "SeriousDlqin2yrs", "bad": "[1]", "good": "[0]"}
        | {"add": "models: {champion: {score: RevolvingUtilizationOfUnsecuredLines, higher_is: riskier}}"},
        (10_026, 150_000, 0.777751),
    ),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files_go_from_init_to_their_published_values(name):
    answers, expected = PUBLIC[name]
    results = figures(filled(shared(name), **answers))
    bad, good = results["delinquency"]["bad"], results["delinquency"]["good"]
    assert (bad, bad + good, round(results["models"]["champion"]["auroc"]["value"], 6)) == expected


def test_the_sba_loans():
    draft = filled(shared("sba_loans.csv"), column="Default", bad="[1]", good="[0]", window_months=0)
    found = figures(draft, "2007-12")["delinquency"]
    assert (found["bad"], found["bad"] + found["good"]) == (240, 376)


def test_the_wide_card_tape():
    months = {f"2005-0{9 - back}": f"PAY_{back + bool(back)}" for back in range(6)}
    draft = filled(shared("uci_cards_wide.csv.gz"), months=months, unit="months", bad_at_least=3, window_months=12)
    assert figures(draft)["book"]["past_due"][1]["loans"] == 606


def test_the_card_tape_with_its_accounts():
    found = figures(
        filled(shared("cards_tape.csv.gz"), shared("cards_loans.csv.gz"), bad_at_least=60, window_months=12)
    )
    assert [found["delinquency"][key] for key in ("bad", "good", "unknown")] == [109, 10_700, 330]


def test_fannie_maes_two_files_with_no_header():
    answers = {"date": "column_4", "score": "column_5", "higher_is": "safer", "column": "column_4", "window_months": 36}
    files = shared("fannie_loans.txt"), shared("fannie_tape.txt")
    draft = filled(*files, date_format="'%m/%d/%Y'", add="  bad_at_least: 3\n  unit: months\ncohorts: all", **answers)
    Path(draft).write_text(re.sub(r"(?m)^  (bad|good): \[\]$", "", Path(draft).read_text()))
    results = figures(draft, "2017-12")
    assert (results["delinquency"]["bad"], results["delinquency"]["good"]) == (9, 132)
    assert results["models"]["champion"]["auroc"]["value"] == pytest.approx(0.793771, abs=1e-6)
