"""Offers that are not taken up, challengers judged fairly, and a bureau's outcome, against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from helpers import figures, finding, refusal, without
from pytest import approx
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import riskreport
from riskreport.errors import ConfigError

DECISION = {"column": "decision", "approved": ["loan"], "not_taken_up": ["untaken"], "declined": ["no"]}
BUREAU = {"column": "elsewhere", "bad": [1], "good": [0]}


def applicants(seed, size=60_000, chance=0.0, take_up=1.0, is_flat=False):
    random = np.random.default_rng(seed)
    risk, hidden, noise = random.normal(size=(3, size))
    true_risk = np.minimum(risk, 0) if is_flat else risk
    truth = random.random(size) < expit(-2.2 + 1.1 * true_risk + 0.7 * hidden)
    is_ordinary = risk <= 0
    is_offered = is_ordinary | (random.random(size) < chance)
    is_loan = is_offered & (random.random(size) < np.where(is_ordinary, 0.9, take_up))
    elsewhere = random.random(size) < expit(-2 + true_risk + 0.4 * hidden + truth)
    return pd.DataFrame(
        {
            "risk": risk.round(2),
            "worse": (0.33 * risk + 0.7 * hidden + 0.2 * noise).round(2),
            "better": (1.1 * risk + 0.7 * hidden).round(2),
            "decision": np.where(is_loan, "loan", np.where(is_offered, "untaken", "no")),
            "chance": np.where(is_ordinary | (chance == 0), np.nan, chance),
            "bad": np.where(is_loan, truth, np.nan),
            "elsewhere": np.where(random.random(size) < 0.7, elsewhere, np.nan),
            "truth": truth,
        }
    )


def settings(data, *rivals, **outcome):
    models = {name: {"score": name, "higher_is": "riskier"} for name in ("risk", *rivals)}
    models["risk"]["cutoff"] = 0
    return {
        "applications": {"source": data, "decision": DECISION, "approval_probability": "chance"},
        "models": models,
        "outcome": {"column": "bad", "bad": [1], "good": [0], **outcome},
    }


def holds(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


def test_untaken_test_offers_bias_nothing():
    misses, held = [], []
    for seed in range(12):
        data = applicants(seed, chance=0.15, take_up=0.3, is_flat=True)
        model = figures(settings(data))["models"]["risk"]
        found = model["selection_bias"]
        truths = roc_auc_score(data.truth, data.risk), data.truth.mean(), (data.risk[data.truth] > 0).mean()
        misses.append(
            np.subtract((found["auroc"]["value"], found["bad_rate"]["value"], model["confusion"]["recall"]), truths)
        )
        held += [holds(found["auroc"], truths[0]), holds(found["bad_rate"], truths[1])]
        loosest = model["cutoffs"][-1]
        assert loosest["measured"] and not loosest["unobserved"]
        held.append(holds(loosest["delinquency_rate"], data.truth[data.risk <= loosest["cutoff"]].mean()))
    assert (np.abs(np.mean(misses, axis=0)) < [0.006, 0.003, 0.015]).all() and np.mean(held) >= 0.88


def test_the_planner_asks_for_more_offers_when_fewer_are_taken_up():
    plans = [
        figures(settings(applicants(1, chance=0.15, take_up=share)))["models"]["risk"]["selection_bias"]["sample_plan"][
            1
        ]
        for share in (1, 0.3)
    ]
    assert plans[1]["share"] == approx(plans[0]["share"] / 0.3, rel=0.15)


@pytest.mark.parametrize(("chance", "basis"), [(0, "both_approve"), (0.1, "all_applicants")])
def test_only_a_truly_better_challenger_is_recommended(chance, basis):
    data = applicants(3, chance=chance, take_up=0.6)
    truth = {
        name: roc_auc_score(data.truth, data[name]) - roc_auc_score(data.truth, data.risk)
        for name in ("worse", "better")
    }
    worse, better = figures(settings(data, "worse", "better"))["challengers"]
    assert truth["worse"] < 0 < 0.02 < worse["difference"]["value"]
    assert [(one["basis"], one["status"]) for one in (worse, better)] == [(basis, "green"), (basis, "amber")]
    swapped_in = better["swap_set"][2]
    if chance:
        assert all(holds(one["fair_difference"], truth[one["challenger"]]) for one in (worse, better))
        taken = data.better <= data.better.quantile((data.decision != "no").mean())
        assert holds(swapped_in["measured"], data.truth[taken & (data.risk > data.risk.quantile(taken.mean()))].mean())
    else:
        assert swapped_in["bad_rate"] is None


def test_with_every_outcome_the_fair_difference_is_the_true_one():
    data = applicants(3, 9000).assign(bad=lambda data: data.truth * 1)
    [found] = figures(settings(data, "worse", known_for_all=True))["challengers"]
    assert found["fair_difference"]["value"] == approx(
        roc_auc_score(data.bad, data.worse) - roc_auc_score(data.bad, data.risk)
    )


@pytest.mark.parametrize("lacking", ["the declines", "their rival scores"])
def test_a_challenger_is_not_recommended_from_the_champions_loans_alone(lacking):
    data = applicants(3)
    data = (
        data.query("decision != 'no'")
        if lacking == "the declines"
        else data.assign(worse=data.worse.where(data.risk <= 0))
    )
    assert finding(figures(settings(data, "worse")), "challenger:worse")["status"] == "unassessed"


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_bureau_narrows_the_range_and_changes_no_figure_of_our_own(is_flat):
    data = applicants(5, is_flat=is_flat)
    report = riskreport.run(settings(data, bureau=BUREAU), formats="html")
    plain = figures(settings(data))
    found, widest = (one["models"]["risk"]["selection_bias"] for one in (report.results, plain))
    assert found["evidence"] == "bureau" and holds(found["auroc"], roc_auc_score(data.truth, data.risk))
    assert found["auroc"]["high"] - found["auroc"]["low"] < 0.75 * (widest["auroc"]["high"] - widest["auroc"]["low"])
    others = "models", "findings", "selection_bias"
    assert without(report.results, *others) == without(plain, *others)
    assert found["worst_case"] == widest["worst_case"] and "The range assumes" in report.paths["html"].read_text()


def test_a_bureau_that_does_not_follow_the_score_is_not_used():
    data = applicants(5).assign(elsewhere=lambda data: np.random.default_rng(0).permutation(data.elsewhere))
    report = riskreport.run(settings(data, bureau=BUREAU), formats="html")
    found = report.results["models"]["risk"]["selection_bias"]
    assert (found["evidence"], found["auroc"]) == ("what_if", found["what_if"][-1]["auroc"])
    assert "it does not follow the score" in report.paths["html"].read_text()


def test_a_bureau_outcome_that_cannot_be_used():
    data = applicants(5, 2000)
    for elsewhere, words in (
        (data.elsewhere.fillna(9), "does not list '9'"),
        (data.elsewhere.where(data.decision == "no"), "for any booked applicant"),
        (data.elsewhere.where(data.decision != "no"), "for any declined applicant"),
    ):
        assert words in str(refusal(settings(data.assign(elsewhere=elsewhere), bureau=BUREAU)))
    with pytest.raises(ConfigError, match="never the lender's own"):
        figures(settings(data, bureau=BUREAU | {"column": "bad"}))
