"""Where did it move, and why: drift, calibration, segments, overrides, rivals, classes and data quality."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, config, figures, finding, full_config, portfolio, status
from pytest import approx
from sklearn.metrics import roc_auc_score

from benchmarks.simulation import healthy_lender
from riskreport import metrics
from riskreport.errors import DataError


def drift(baseline, period):
    """The PSI of the same values as a feature and as a score of either direction, which must agree."""
    days = ["2024-01-15"] * len(baseline) + ["2024-02-15"] * len(period)
    data = pd.DataFrame({"date": days, "x": np.r_[baseline, period]})
    models = {direction: {"score": "x", "higher_is": direction} for direction in ("safer", "riskier")}
    results = figures(
        {
            "applications": {"source": data, "date": "date", "features": ["x"]},
            "models": models,
            "baseline": {"from": "2024-01", "to": "2024-01"},
        }
    )
    psi = results["features"][0]
    scored = metrics.psi(baseline, np.asarray(period)[~np.isnan(period)])  # a score's blanks are no part of its PSI
    assert [model["psi"]["value"] for model in results["models"].values()] == approx([scored] * 2)
    assert metrics.psi(baseline, period) == approx(psi["value"])
    return psi


def test_psi_equals_the_textbook_formula():
    before, after = np.random.default_rng(0).normal([[0], [0.3]], size=(2, 5000))
    edges = np.r_[-np.inf, np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
    expected, actual = (pd.cut(values, edges).value_counts().to_numpy() / 5000 for values in (before, after))
    assert drift(before, after)["value"] == approx(((actual - expected) * np.log(actual / expected)).sum())


def test_an_emptied_bin_gives_a_finite_psi():
    assert 0.1 < drift(np.arange(1, 101), np.arange(11, 101))["value"] < 1


@pytest.mark.parametrize("moved_to", [500, 700])
def test_a_constant_that_moves_is_red(moved_to):
    assert drift([600] * 200, [moved_to] * 200)["status"] == "red"


def test_bins_come_from_the_baseline_alone():
    psi = drift(np.r_[np.zeros(700), np.arange(1, 301)], np.r_[np.zeros(50), np.linspace(1, 300, 950)])
    assert (psi["status"], len(psi["bins"]), psi["moved_most"]["baseline"], psi["moved_most"]["period"]) == (
        "red",
        4,
        0.7,
        0.05,
    )


def test_new_blanks_have_a_bin_and_raise_an_alert():
    psi = drift(np.arange(1000), np.r_[np.linspace(0, 999, 600), [np.nan] * 400])
    assert (psi["status"], psi["moved_most"]["blank"]) == ("red", True)


def test_a_small_sample_needs_more_than_the_threshold():
    psi = drift(*np.random.default_rng(2).normal(size=(2, 100)))
    assert psi["value"] > 0.1 and psi["status"] == "unassessed"


def test_an_empty_feature_affects_only_its_own_row():
    results = figures(config(portfolio().assign(empty=None), features=["empty", "dti", "channel"]))
    assert [(one["status"], one["reason"]) for one in results["features"]] == [
        ("unassessed", "all_blank"),
        ("green", None),
        ("green", None),
    ]


@pytest.mark.parametrize(("factor", "expected"), [(1, "green"), (0.95, "green"), (0.75, "amber"), (0.5, "red")])
def test_a_calibration_alert_needs_a_material_gap(factor, expected):
    data = portfolio(200_000).assign(pd=lambda data: data.pd * factor)
    assert status(figures(config(data, model=MODEL | {"pd": "pd"})), "calibration:m") == expected


def test_segments_equal_pandas_and_the_one_that_went_wrong_is_named():
    data = portfolio(30_000)
    data.loc[(data.channel == "NA") & (data.date > "2024-07") & (data.dti < 0.2) & data.bad.notna(), "bad"] = 1
    results = figures(full_config(data))
    segment = results["segments"][0]
    for row in segment["values"]:
        loans = data[data.channel == row["value"]].dropna()
        assert (row["delinquency_rate"]["value"], row["auroc"]["value"]) == approx(
            (loans.bad.mean(), roc_auc_score(loans.bad, -loans.score))
        )
    assert [one["id"] for one in results["findings"] if one["check"].startswith("segment")] == [
        "segment_delinquency:channel=NA"
    ]
    assert segment["delinquency"]["drivers"][0]["value"] == "NA"
    assert segment["delinquency"]["mix"] + segment["delinquency"]["rate"] == approx(results["delinquency"]["change"])


def test_a_long_tail_folds_and_small_or_one_class_values_get_no_verdict():
    data = portfolio().assign(channel=lambda data: np.where(data.index % 2, "other", (data.index % 200).astype(str)))
    data.loc[data.channel == "other", "bad"] *= 0
    segment = figures(full_config(data))["segments"][0]
    assert 20 <= len(segment["values"]) == 102 - segment["folded"] <= 26 and segment["values"][-1]["value"] is None
    assert sum(row["loans"] for row in segment["values"]) == data.bad.count()
    assert {row["status"] for row in segment["values"] if row["value"] != "other"} == {"unassessed"}
    assert next(row for row in segment["values"] if row["value"] == "other")["auroc"]["reason"] == "one_class"


def test_overrides_are_counted_both_ways():
    data = portfolio(12_000)
    data.loc[(data.score < 600) & (data.dti < 0.3), ["decision", "bad"]] = ["yes", 1]
    data.loc[(data.score >= 600) & (data.dti > 0.9), ["decision", "bad"]] = ["no", np.nan]
    results, last = figures(config(data)), data[data.date > "2024-12"]
    row = results["overrides"]["months"][-1]
    assert row["approved_beyond"] == ((last.score < 600) & (last.decision == "yes")).sum()
    assert row["declined_inside"] == ((last.score >= 600) & (last.decision == "no")).sum()
    assert (results["overrides"]["performance"][1]["rate"]["value"], status(results, "overrides")) == (1, "amber")


def test_the_swap_set_is_even_and_those_swapped_in_are_unobserved():
    data = portfolio(10_000).assign(rival=lambda data: data.score + 60 * data.dti)
    models = {"m": MODEL, "rival": {"score": "rival", "higher_is": "safer"}, "twin": MODEL}
    rival, twin = figures(config(data, top={"models": models}))["challengers"]
    _, out, swapped_in = rival["swap_set"]
    kept = data.rival.rank(ascending=False) <= (data.decision == "yes").sum()
    assert out["applicants"] == approx(swapped_in["applicants"]) == approx((kept & (data.decision == "no")).sum())
    assert (out["bad_rate"], swapped_in["bad_rate"]) == (approx(data[~kept].bad.mean()), None)
    assert (twin["difference"]["value"], twin["swap_set"][1]["applicants"]) == (0, 0)


def test_uneven_classes_are_ranked_by_f1_with_no_outcome_or_score():
    actual = ["A"] * 90 + ["B"] * 6 + ["C"] * 4
    data = pd.DataFrame({"actual": actual, "lazy": "A", "keen": ["B"] * 12 + actual[12:], "silent": None})
    predicted = {name: name for name in ("lazy", "keen", "silent")}
    results = figures(
        {"applications": {"source": data}, "classifiers": {"grade": {"actual": "actual", "predicted": predicted}}}
    )
    task = results["classifiers"]["grade"]
    assert (task["best"], task["ranked_by"], task["models"]["silent"]) == ("keen", "f1_of_means", None)
    assert task["models"]["keen"]["matrix"] == [[78, 12, 0], [0, 6, 0], [0, 0, 4]]
    assert "accuracy would choose lazy" in finding(results, "classifier:grade")["message"]


def test_a_classifier_no_better_than_guessing_is_not_green():
    data = portfolio().assign(guess=portfolio(seed=1).channel)
    results = figures(
        {"applications": {"source": data}, "classifiers": {"c": {"actual": "channel", "predicted": {"m": "guess"}}}}
    )
    assert results["status"] == "amber" and "guessing" in finding(results, "classifier:c")["message"]


def test_data_quality_findings():
    data = portfolio(6000)
    last = portfolio(1000, 1, seed=1, start="2024-12").assign(channel="kiosk", dti=None)
    results = figures(full_config(pd.concat([data[~data.date.str.startswith("2024-03")], last]), id=None))
    assert {status(results, key) for key in ("volume", "month_gaps", "unseen:channel", "blanks:dti")} == {"amber"}


def test_a_teams_limits_need_no_baseline():
    limits = {
        "max_delinquency_rate": {"amber": 0.01, "red": 0.02},
        "min_auroc": {"amber": 0.5},
        "min_approval_rate": {"amber": 0.9},
    }
    results = figures(config(portfolio(), date=None, top={"thresholds": limits}))
    assert [status(results, f"{name}_limit") for name in ("delinquency", "auroc", "approval")] == [
        "red",
        "green",
        "amber",
    ]


def test_healthy_lenders_are_rarely_red():
    assert sum(figures(healthy_lender(np.random.default_rng(seed), 5000))["status"] == "red" for seed in range(20)) <= 1


def test_a_classifier_of_the_outcome_is_judged_on_booked_loans_and_needs_its_labels():
    data = portfolio().assign(guess=lambda data: (data.score < 620) * 1)
    top = {"classifiers": {"c": {"actual": "bad", "predicted": {"m": "guess"}}}}
    loans = data.dropna()
    assert figures(config(data.fillna(0), top=top))["classifiers"]["c"]["models"]["m"]["accuracy"] == approx(
        (loans.bad == loans.guess).mean()
    )
    with pytest.raises(DataError, match="shares no label"):
        figures(config(data.assign(guess="risky"), top=top))


def test_one_stray_score_is_no_baseline():
    data = portfolio(24_000, 24)
    data["score"] = data.score.where((data.date > "2025") | (data.index == 0))
    assert figures(config(data))["models"]["m"]["psi"]["status"] == "green"


def test_unknown_outcomes_in_the_baseline_cannot_hide_a_rise():
    data = portfolio(24_000, 24)
    data.loc[(data.date < "2025") & (data.bad == 0) & (data.dti < 0.5), "bad"] = np.nan
    results = figures(config(data))
    assert (status(results, "unknown_baseline"), status(results, "delinquency_rate")) == ("amber", "unassessed")
