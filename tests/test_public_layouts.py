"""The configs in configs/, on files made to their publishers' data dictionaries; and what `init` makes of those."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, drafted, figures, states
from sklearn.metrics import roc_auc_score

from benchmarks.lender import simulate


def run(monkeypatch, name, path):
    monkeypatch.setenv(name.upper(), str(Path(path).absolute()))
    return figures(ROOT / "configs" / f"{name}.yaml")


@pytest.fixture(scope="module")
def mortgages():
    """The loans, with `bad` for 90 days late within 24 months, and their records."""
    world = simulate(7, 2500, 30)
    loans = world.applications.query("decision == 'funded' and date < '2023-10'")
    loans = loans.assign(loan=loans.id + 100_000_000_000, ltv=50 + loans.id % 47)
    records = world.tape.merge(loans, on="id")
    age = (records.month.dt.to_period("M") - records.date.dt.to_period("M")).map(lambda gap: gap.n)
    records["code"] = records.state.map({"repaid": "01", "written off": "09"}).astype(object)
    return loans.assign(bad=loans.id.isin(records.id[(records.dpd >= 90) & (age <= 24)])), records


def write_by_position(path, width, columns):
    pd.DataFrame(columns).reindex(columns=range(1, width + 1)).to_csv(path, sep="|", header=False, index=False)


def assert_right(results, loans):
    assert (results["delinquency"]["bad"], results["delinquency"]["good"]) == (loans.bad.sum(), (~loans.bad).sum())
    assert results["models"]["fico"]["auroc"]["value"] == pytest.approx(roc_auc_score(loans.bad, -loans.score))


@pytest.mark.parametrize("width", [108, 110])
def test_fannie_mae(monkeypatch, mortgages, width):
    loans, rows = mortgages
    has_ended = rows.code.notna()
    columns = {2: rows.loan, 3: rows.month.dt.strftime("%m%Y"), 4: rows.channel, 8: 6.125, 10: rows.amount}
    columns |= {12: rows.balance.where(rows.groupby("id").cumcount().ge(6) & ~has_ended, 0)}
    columns |= {14: rows.date.dt.strftime("%m%Y"), 20: rows.ltv, 23: rows.dti, 24: rows.score, 27: "P", 30: "P"}
    columns |= {40: (rows.dpd // 30).map("{:02d}".format).where(~has_ended, "XX"), 44: rows.code, width: "N"}
    write_by_position("2023Q3.csv", width, columns)
    results = run(monkeypatch, "fannie_mae", "2023Q3.csv")
    assert_right(results, loans)
    assert results["book"]["loans"] == ((rows.month == rows.month.max()) & ~has_ended).sum()
    draft = drafted("2023Q3.csv")
    assert (draft["applications"]["id"], draft["outcome"]["date"], draft["outcome"]["column"]) == (
        "column_2",
        "column_3",
        None,
    )


def test_freddie_mac(monkeypatch, mortgages):
    loans, rows = mortgages
    columns = {
        1: loans.score,
        2: loans.date.dt.strftime("%Y%m"),
        8: "P",
        10: (loans.dti * 100).round().where(loans.id % 9 > 0, 999),
    }
    columns |= {
        11: loans.amount,
        12: loans.ltv,
        13: 6.125,
        14: loans.channel,
        20: "F23Q3" + loans.id.astype(str),
        21: "P",
    }
    write_by_position("historical_data_2023Q3.txt", 32, columns)
    late = (rows.dpd // 30).astype(str).where(rows.dpd < 150, "RA")
    columns = {
        1: "F23Q3" + rows.id.astype(str),
        2: rows.month.dt.strftime("%Y%m"),
        3: rows.balance,
        4: late,
        9: rows.code,
    }
    write_by_position("historical_data_time_2023Q3.txt", 32, columns)
    assert_right(run(monkeypatch, "freddie_mac", "."), loans)
    draft = drafted("historical_data_2023Q3.txt", "historical_data_time_2023Q3.txt")
    assert (draft["applications"]["id"], draft["outcome"]["id"], draft["outcome"]["date"]) == (
        "column_20",
        "column_1",
        "column_2",
    )


def test_lending_club(monkeypatch):
    random = np.random.default_rng(0)
    size = 900
    grades = random.integers(0, 35, size)
    data = pd.DataFrame(
        {
            "id": 1_000_000 + np.arange(size),
            "loan_amnt": random.integers(10, 350, size) * 100,
            "funded_amnt": 1000,
            "term": random.choice([" 36 months", " 60 months"], size),
            "int_rate": [f" {6 + grade * 0.61:.2f}%" for grade in grades],
            "grade": ["ABCDEFG"[grade // 5] for grade in grades],
            "sub_grade": [f"{'ABCDEFG'[grade // 5]}{grade % 5 + 1}" for grade in grades],
            "home_ownership": random.choice(["RENT", "OWN"], size),
            "issue_d": random.choice(["Nov-2011", "Dec-2011"], size),
            "loan_status": np.where(random.random(size) < grades / 90, "Charged Off", "Fully Paid"),
            "purpose": random.choice(["car", "credit_card"], size),
            "dti": random.integers(0, 3000, size) / 100,
            "delinq_2yrs": random.poisson(0.2, size),
            "earliest_cr_line": random.choice(["Jan-1985", "Apr-1999"], size),
            "revol_util": [f"{value / 10}%" for value in random.integers(0, 1000, size)],
            "last_pymnt_d": random.choice(["Jan-2015", "Apr-2013"], size),
        }
    )
    notes = "\n\nTotal amount funded in policy code 1: 460296150\nTotal amount funded in policy code 2: 0\n"
    Path("LoanStats.csv").write_text("Notes offered by Prospectus\n" + data.to_csv(index=False) + notes)
    results = run(monkeypatch, "lending_club", "LoanStats.csv")
    bad = data.loan_status == "Charged Off"
    assert results["models"]["sub_grade"]["auroc"]["value"] == pytest.approx(roc_auc_score(bad, grades))
    draft = drafted("LoanStats.csv")
    chosen = [draft["applications"][key] for key in ("id", "date", "amount")] + [draft["outcome"]["column"]]
    assert chosen == ["id", "issue_d", "loan_amnt", "loan_status"]


def test_hmda(monkeypatch):
    random = np.random.default_rng(0)
    size = 6000
    action = random.choice(8, size, p=[0.5, 0.05, 0.2, 0.1, 0.05, 0.06, 0.02, 0.02]) + 1
    data = pd.DataFrame(
        {
            "activity_year": 2023,
            "derived_ethnicity": random.choice(["Hispanic or Latino", "Not Hispanic or Latino"], size),
            "derived_race": random.choice(["White", "Asian", "Race Not Available"], size),
            "derived_sex": random.choice(["Male", "Female", "Joint", "Sex Not Available"], size),
            "action_taken": action,
            "preapproval": random.choice([1, 2], size),
            "loan_type": random.choice([1, 2, 3], size),
            "loan_purpose": random.choice([1, 2, 31, 32, 4], size),
            "lien_status": random.choice([1, 2], size, p=[0.8, 0.2]),
            "loan_amount": random.integers(5, 90, size) * 10_000 + 5000,
            "income": np.where(random.random(size) < 0.1, "NA", random.integers(20, 300, size).astype(str)),
            "applicant_credit_score_type": random.choice([1, 2, 3, 9], size),
            "denial_reason-1": np.where(action == 3, random.choice([1, 3, 4, 1111], size), 10),
        }
    )
    data.to_csv("register.csv", index=False)
    results = run(monkeypatch, "hmda", "register.csv")
    decided = data.query("lien_status == 1 and action_taken <= 3")
    rates = (decided.action_taken < 3).groupby(decided.derived_sex).mean()
    women = next(row for row in results["fairness"] if row["value"] == "Female")
    assert women["ratio"]["value"] == pytest.approx(rates["Female"] / rates.drop("Sex Not Available").max())
    assert results["approval"]["rate"] == (decided.action_taken < 3).mean()
    assert states(results)["filtered"] == (data.lien_status == 2).sum()
    draft = drafted("register.csv")
    assert (
        draft["applications"]["decision"] is None is draft["models"]["champion"]["score"] is draft["outcome"]["column"]
    )


def test_fineract(monkeypatch):
    random = np.random.default_rng(0)
    size = 2000
    data = pd.DataFrame(
        {
            "id": np.arange(size),
            "account_no": [f"{number:09d}" for number in range(size)],
            "client_id": random.integers(0, 900, size),
            "product_id": random.choice([1, 2], size),
            "loan_status_id": random.choice([100, 200, 300, 400, 500, 600, 601, 700], size),
            "loan_type_enum": random.choice([1, 2], size),
            "principal_amount": [f"{amount}.000000" for amount in random.integers(100, 9000, size)],
            "number_of_repayments": random.choice([6, 12], size),
            "submittedon_date": np.datetime64("2022-01-01") + random.integers(0, 730, size),
        }
    )
    data.to_csv("m_loan.csv", index=False)
    results = run(monkeypatch, "fineract", "m_loan.csv")
    judged = data.query("loan_type_enum == 1 and submittedon_date < '2023'").loan_status_id
    assert (results["delinquency"]["bad"], results["delinquency"]["good"]) == (
        (judged == 601).sum(),
        judged.isin([300, 600, 700]).sum(),
    )
    draft = drafted("m_loan.csv")
    assert (draft["applications"]["id"], draft["applications"]["date"]) == ("account_no", "submittedon_date")
