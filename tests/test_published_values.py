"""Do we get the answers that others have published, on their data?"""

import numpy as np
import pandas as pd
import pytest
from helpers import OUTCOME, ROOT, figures, finding, shared, states
from pytest import approx

from riskreport import metrics
from riskreport.metrics.rates import Z95, Rate, wilson
from riskreport.metrics.stability import psi_test
from riskreport.metrics.tally import Mass


@pytest.fixture
def published():
    table = pd.read_csv(shared("reference/expected_values.csv"), index_col="name")
    return lambda name: approx(table.published[name], abs=table.tolerance[name])


def asah(*scores):
    return figures(
        {
            "applications": {"source": str(shared("reference/aSAH.csv"))},
            "models": {score: {"score": score, "higher_is": "riskier"} for score in scores},
            "outcome": {"column": "outcome", "bad": ["Poor"], "good": ["Good"]},
        }
    )


@pytest.mark.parametrize("score", ["wfns", "s100b", "ndka"])
def test_proc_auroc_and_delong_variance(published, score):
    auroc = asah(score)["models"][score]["auroc"]
    assert auroc["value"] == published(f"pROC auc {score}")
    assert ((auroc["high"] - auroc["value"]) / Z95) ** 2 == published(f"pROC DeLong variance {score}")


@pytest.mark.parametrize(("first", "second"), [("wfns", "s100b"), ("wfns", "ndka"), ("ndka", "s100b")])
def test_proc_paired_test(published, first, second):
    contest = asah(first, second)["challengers"][0]
    assert -contest["z"] == published(f"pROC paired Z {first} vs {second}")
    assert contest["p"] == published(f"pROC paired p {first} vs {second}")


def test_hanley_mcneil_from_counts(published):
    counts = pd.read_csv(shared("reference/hanley_mcneil_1982.csv")).melt("rating")
    auroc = figures(
        {
            "applications": {"source": counts, "count": "value"},
            "models": {"m": {"score": "rating", "higher_is": "riskier"}},
            "outcome": {"column": "variable", "bad": ["abnormal"], "good": ["normal"]},
        }
    )["models"]["m"]["auroc"]
    assert auroc["value"] == published("Hanley-McNeil AUC")
    assert auroc["low"] == published("Hanley data CI lower (Stata)")
    assert auroc["high"] == published("Hanley data CI upper (Stata)")


def test_newcombe_wilson_intervals():
    for row in pd.read_csv(shared("reference/newcombe_1998.csv")).itertuples():
        interval = wilson(Rate(row.k / row.n, row.n))
        assert (interval.low, interval.high) == approx((row.wilson_lo, row.wilson_hi), abs=5e-5)


def test_meliora_calibration(published):
    path = shared("reference/pd_test_data.csv")
    model = {"score": "ratings", "order": ["A", "B", "C"], "pd": "predicted_pd"}
    settings = {
        "applications": {"source": str(path)},
        "models": {"m": model},
        "outcome": OUTCOME | {"column": "default_flag"},
    }
    calibration = figures(settings)["models"]["m"]["calibration"]
    for band in calibration["bands"]:
        assert band["jeffreys_p"] == published(f"meliora Jeffreys p {band['safest']}")
    assert calibration["hosmer_lemeshow"]["p"] == published("meliora Hosmer-Lemeshow p (df=3)")
    data = pd.read_csv(path)
    assert calibration["brier"] == approx(np.mean((data.predicted_pd - data.default_flag) ** 2), abs=1e-12)
    assert metrics.auroc(data.default_flag, data.predicted_pd, higher_is="riskier").value == published("meliora AUC")


def test_optbinning_psi(published):
    bins = pd.read_csv(shared("reference/optbinning_psi.csv"))
    assert psi_test(Mass.of(bins.expected_n), Mass.of(bins.actual_n)).psi == published("optbinning PSI total")


def lending_club(monkeypatch, tmp_path, name, extra=""):
    monkeypatch.setenv("LENDING_CLUB", str(shared(name)))
    (tmp_path / "club.yaml").write_text((ROOT / "configs/lending_club.yaml").read_text() + extra)
    results = figures(tmp_path / "club.yaml")
    bad, good = results["delinquency"]["bad"], results["delinquency"]["good"]
    return bad, bad + good, round(results["models"]["sub_grade"]["auroc"]["value"], 6)


def test_lending_club(monkeypatch, tmp_path):
    assert lending_club(monkeypatch, tmp_path, "lendingclub_2007_2011.csv.gz") == (3297, 21721, 0.669316)
    assert lending_club(monkeypatch, tmp_path, "lendingclub_2007_2011.csv.gz", "cohorts: all") == (
        6431,
        42535,
        0.661961,
    )
    assert lending_club(monkeypatch, tmp_path, "lendingclub_2015_raw.csv") == (207, 966, 0.717204)


def test_greenes_declined_applicants_are_not_repaid():
    results = figures(
        {
            "applications": {
                "source": str(shared("greene_cards.csv")),
                "decision": {"column": "CARDHLDR", "approved": [1], "declined": [0]},
            },
            "models": {"m": {"score": "CBURDEN", "higher_is": "riskier"}},
            "outcome": {"column": "DEFAULT", "bad": [1], "good": [0]},
        }
    )
    assert results["approval"]["rate"] == 10_499 / 13_444
    assert results["delinquency"]["rate"] == 996 / 10_499
    assert results["models"]["m"]["auroc"]["value"] == approx(0.650085, abs=5e-7)
    assert finding(results, "ignored_outcomes")


def test_fannie_mae_tape():
    loans = {"path": str(shared("fannie_loans.txt")), "columns": ["id", "channel", "amount", "month", "fico"]}
    tape = {
        "path": str(shared("fannie_tape.txt")),
        "columns": ["id", "month", "balance", "late"],
        "date_format": "%m/%d/%Y",
    }
    outcome = {"source": tape, "id": "id", "date": "month", "column": "late", "bad_at_least": 3, "unit": "months"}
    results = figures(
        {
            "cohorts": "all",
            "applications": {"source": loans, "id": "id", "date": "month"},
            "models": {"m": {"score": "fico", "higher_is": "safer"}},
            "outcome": outcome | {"window_months": 36, "balance": "balance"},
        },
        "2017-12",
    )
    assert states(results) == {"bad": 9, "good": 132, "immature": 36}
    assert results["models"]["m"]["auroc"]["value"] == approx(0.793771, abs=5e-7)
