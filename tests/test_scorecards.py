"""Several live scorecards, each on its own rows; and the fairness table."""

import numpy as np
import pandas as pd
import pytest
from helpers import alerts, assert_close, config, figures, portfolio, refusal, status
from sklearn.metrics import roc_auc_score

import riskreport

THICK = {"score": "score", "higher_is": "safer", "cutoff": 600, "pd": "pd", "scale": [300, 900]}
THIN = {"score": "score", "higher_is": "riskier", "cutoff": 20, "scale": [-50, 80]}


def two_files(size=8000):
    thick = portfolio(size, 26, seed=1).assign(file="thick")
    thin = portfolio(size // 2, 26, seed=2).assign(file="thin")
    data = pd.concat([thick, thin.assign(score=(700 - thin.score) / 5)], ignore_index=True)
    return data.assign(rival=np.random.default_rng(0).normal(size=len(data)))


def with_models(data, **models):
    return config(data, segments=["channel"], top={"models": models})


@pytest.mark.parametrize("rest", [{"applies_to": {"file": ["thick"]}}, {}], ids=["stated", "the rest"])
def test_each_scorecard_has_the_figures_of_a_report_of_its_own(rest):
    data = two_files()
    results = figures(with_models(data, thin=THIN | {"applies_to": {"file": ["THIN"]}}, thick=THICK | rest))
    for name, model in (("thick", THICK), ("thin", THIN)):
        alone = figures(with_models(data[data.file == name], **{name: model}))
        assert_close(results["models"][name], alone["models"][name])
        assert status(results, f"overrides:{name}") == status(alone, "overrides")
    assert results["challengers"] == [] and alerts(results) == []
    assert sum(results["approval"]["bridge"].values()) == pytest.approx(results["approval"]["change"])


def test_the_second_scorecard_can_turn_the_report_red_and_is_on_the_page():
    thick, thin = (one | {"applies_to": {"file": [name]}} for name, one in (("thick", THICK), ("thin", THIN)))
    rival = {"score": "rival", "higher_is": "safer"}
    settings = with_models(two_files(), thick=thick, thin=thin | {"higher_is": "safer"}, rival=rival)
    report = riskreport.run(settings, formats="html,xlsx")
    assert status(report.results, "direction:thin") == report.status == "red"
    contests = [(one["champion"], one["challenger"]) for one in report.results["challengers"]]
    assert contests == [("thick", "rival"), ("thin", "rival")] and not report.results["models"]["rival"]["live"]
    assert {"cutoffs.thin", "selection_bias", "selection_bias.thin", "overrides.thin"} <= report.tables.keys()
    assert "thin: file is thin" in report.paths["html"].read_text()


def test_one_scorecards_planned_cutoff_raises_no_alert():
    data = two_files(40_000)
    is_tighter = (data.file == "thick") & (data.date >= "2026-02") & (data.score < 630)
    data.loc[is_tighter, ["decision", "bad"]] = "no", np.nan
    thick = THICK | {"applies_to": {"file": ["thick"]}, "cutoff": {"2024-01": 600, "2026-02": 630}}
    results = figures(with_models(data, thin=THIN | {"applies_to": {"file": ["thin"]}}, thick=thick))
    assert results["approval"]["bridge"]["cutoff"] == pytest.approx(results["approval"]["change"], abs=0.03)
    assert results["approval"]["change"] < -0.1 and status(results, "approval_rate") == "green"


def test_rows_that_no_model_applies_to_are_named():
    message = str(refusal(with_models(two_files(), thick=THICK | {"applies_to": {"file": ["thick"]}})))
    assert "4,000 rows fall under no model's applies_to" in message and "file 'thin'" in message


def groups(rates, size=4000):
    rows = [
        {"date": "2024-06-01", "sex": name, "decision": "yes" if at < round(rate * size) else "no"}
        for name, rate in rates.items()
        for at in range(size if name != "small" else 40)
    ]
    return pd.DataFrame(rows)


def test_the_ratio_of_approval_rates():
    data = groups({"a": 0.45, "b": 0.48, "c": 0.51, "d": 0.6, "small": 1})
    results = figures(config(data, model=None, outcome=None, protected=["sex"]))
    found = {row["value"]: (round(row["ratio"]["value"], 9), row["status"]) for row in results["fairness"]}
    assert found.pop("small")[1] == "unassessed"
    assert found == {"a": (0.75, "amber"), "b": (0.8, "green"), "c": (0.85, "green"), "d": (1, "green")}
    assert alerts(results) == ["fairness:sex=a"]


def test_a_low_ratio_that_could_be_chance_is_not_green():
    results = figures(config(groups({"a": 0.2, "b": 0.26}, 150), model=None, outcome=None, protected=["sex"]))
    assert results["fairness"][0]["status"] == status(results, "fairness_groups:sex") == "unassessed"


@pytest.mark.parametrize("turned_away", [0, 0.3])
def test_at_equal_score_only_unequal_treatment_shows(turned_away):
    data = portfolio(30_000)
    random = np.random.default_rng(0)
    data["sex"] = np.where(random.random(len(data)) < np.where(data.score < 610, 0.7, 0.3), "F", "M")
    data.loc[(data.sex == "F") & (random.random(len(data)) < turned_away), ["decision", "bad"]] = "no", np.nan
    model = {"score": "score", "higher_is": "safer", "cutoff": 600, "pd": "pd"}
    report = riskreport.run(config(data, model=model, protected=["sex"]), formats="html")
    women = report.results["fairness"][0]
    assert women["ratio"]["value"] < 0.75 and women["status"] == "amber"
    assert (
        women["ratio_at_equal_score"]["low"]
        <= 1 - turned_away
        <= women["ratio_at_equal_score"]["high"]
        < 1.02 - turned_away
    )
    loans = data.query("sex == 'F' and decision == 'yes'")
    [served] = women["models"]
    assert served["auroc"]["value"] == pytest.approx(roc_auc_score(loans.bad, -loans.score))
    assert (served["expected"], served["actual"]["value"]) == pytest.approx((loans.pd.mean(), loans.bad.mean()))
