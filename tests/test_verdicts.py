"""When is a change an alert, and of which colour?"""

import numpy as np
import pandas as pd
from helpers import MODEL, OUTCOME, alerts, config, figures, portfolio, status
from pytest import approx

import riskreport

JANUARY = {"from": "2024-01", "to": "2024-01"}


def test_a_shift_that_would_stand_out_alone_is_chance_among_many_features():
    data = pd.DataFrame({"date": np.repeat(["2024-01-15", "2024-02-15"], 100)})
    data["x"] = ["a"] * 50 + ["b"] * 50 + ["a"] * 74 + ["b"] * 26  # PSI 0.25
    steady = [f"steady{number}" for number in range(9)]
    data[steady] = "a"
    for features, expected in ((["x"], "amber"), (["x", *steady], "unassessed")):
        results = figures({"applications": {"source": data, "date": "date", "features": features}, "baseline": JANUARY})
        assert status(results, "feature_psi:x") == expected


def test_only_the_live_model_can_turn_the_report_red():
    data = portfolio(30_000).assign(rival=lambda data: -data.score - 80 * (data.date > "2024-12"))
    data["low_pd"] = data.pd / 3
    broken = {"score": "rival", "higher_is": "safer", "pd": "low_pd"}
    for models, expected in (({"m": MODEL, "x": broken}, "amber"), ({"x": broken, "m": MODEL}, "red")):
        results = figures(config(data, top={"models": models}))
        assert {status(results, f"{check}:x") for check in ("direction", "score_psi", "calibration")} == {expected}
        assert results["status"] == expected


def test_an_old_cutoff_change_and_years_of_inflation_are_green():
    data = portfolio(84_000, 84, start="2019-01")
    years = pd.to_datetime(data.date).dt.year - 2019
    is_declined = (years >= 3) & (data.score < 640)
    data = data.assign(decision=data.decision.mask(is_declined, "no"), bad=data.bad.mask(is_declined))
    data["income"] = np.random.default_rng(0).lognormal(10, 0.3, len(data)) * 1.04**years
    model = MODEL | {"cutoff": {"2019-01": 600, "2022-01": 640}}
    assert figures(config(data, model=model, features=["income"]))["status"] == "green"
    fixed = {"baseline": {"from": "2019-01", "to": "2019-12"}}
    assert status(figures(config(data, model=model, features=["income"], top=fixed)), "feature_psi:income") == "red"


def test_a_small_lenders_real_shift_is_found_by_pooling():
    data = portfolio(2400, 24).assign(x=np.random.default_rng(0).normal(size=2400))
    data["x"] += 0.55 * (data.date > "2025-07")
    feature = figures(config(data, features=["x"]))["features"][0]
    assert feature["status"] in ("amber", "red")


def test_a_segment_whose_delinquency_is_not_tested_is_not_green():
    data = portfolio(30_000)
    settings = config(data, segments=["channel"], top={"baseline": {"from": "2024-01", "to": "2024-11"}, "cohorts": 12})
    assert {row["status"] for row in figures(config(data, segments=["channel"]))["segments"][0]["values"]} == {"green"}
    settings["outcome"] = OUTCOME | {"window_months": 3, "within_window": True}
    results = figures(settings)
    assert {row["status"] for row in results["segments"][0]["values"]} == {"unassessed"}
    assert status(results, "segments:channel") == "unassessed"


def test_a_rise_by_amount_alone_is_an_alert():
    data = portfolio(60_000)
    data["amount"] *= np.where((data.date > "2024-07") & (data.bad == 1), 1.5, 1)
    assert alerts(figures(config(data, amount="amount"))) == ["delinquency_by_amount"]


def test_a_score_that_hardly_ranks_is_an_alert_and_has_no_green_decay():
    data = portfolio(40_000)
    results = figures(config(data.assign(score=600 + (data.dti * 200).round())))
    assert (status(results, "ranking_power:m"), status(results, "decay:m")) == ("red", "unassessed")


def test_the_noise_of_a_small_rest_counts_against_a_segments_alert():
    groups = [
        ("2024-01", "big", 3000, 300),
        ("2024-02", "big", 3000, 687),
        ("2024-01", "rest", 20, 4),
        ("2024-02", "rest", 300, 76),
    ]
    lines = [
        (f"{month}-15", name, bad, n) for month, name, size, bads in groups for bad, n in ((1, bads), (0, size - bads))
    ]
    data = pd.DataFrame(lines, columns=["date", "channel", "bad", "n"])
    results = figures(
        config(data, decision=None, model=None, count="n", segments=["channel"], top={"baseline": JANUARY})
    )
    assert "delinquency_rate" in alerts(results) and "segment_delinquency:channel=big" not in alerts(results)


def test_a_pd_of_another_horizon_gets_no_verdict():
    data = portfolio(20_000).assign(pd=lambda data: (2 * data.pd).clip(upper=1))
    outcome = OUTCOME | {"window_months": 6, "within_window": True}
    for horizon, expected in ((6, "amber"), (12, "unassessed")):
        results = figures(config(data, model=MODEL | {"pd": "pd", "pd_months": horizon}, outcome=outcome))
        assert status(results, "calibration:m") == expected


def test_auroc_against_its_development():
    for built, expected in ((0.69, "green"), (0.78, "amber")):
        results = figures(config(portfolio(30_000), model=MODEL | {"development_auroc": built}))
        assert status(results, "development_auroc:m") == expected


def test_months_whose_loans_are_mostly_open_are_held_back():
    data = portfolio(12_000, 24).dropna()
    is_open = (data.date > "2025-03") & (data.dti > np.where(data.bad == 1, 0.4, 0.1))
    labelled = data.assign(bad=data.bad.astype(int).astype(str).mask(is_open, "Current"))
    results = figures(config(labelled, decision=None, outcome=OUTCOME | {"exclude": ["Current"]}))
    assert (results["delinquency"]["to"], status(results, "unresolved_months")) == ("2025-02", "unassessed")
    assert results["delinquency"]["rate"] == approx(data.bad[data.date.between("2024-03", "2025-03")].mean())


def test_page_one_gives_no_figure_from_a_handful():
    page = riskreport.run(config(portfolio(6, 1)), formats="html").paths["html"].read_text("utf-8")
    assert page.count("too few for a headline figure") == 3


def test_a_drift_is_told_from_a_broken_relationship():
    data = portfolio(60_000)
    is_recent = data.date > "2024-07"
    data["drifted"] = data.score + 25 * is_recent
    data["broken"] = data.score.mask(is_recent, data.score[::-1].to_numpy())
    results = figures(config(data, features=["drifted", "broken"]))
    assert [one["status"] for one in results["relationships"]][1] == "amber" and "feature_psi:broken" not in alerts(
        results
    )
    assert "feature_psi:drifted" in alerts(results)


def test_information_value_and_bad_rates_equal_pandas():
    data = portfolio(20_000).assign(
        grade=lambda data: pd.cut(data.score, [0, 620, 650, 690, 999], labels=list("DCBA")).astype(str)
    )
    found = figures(config(data, features=["grade"]))["relationships"][0]
    recent = data[data.date > "2024-07"].dropna()
    shares = pd.crosstab(recent.grade, recent.bad, normalize="columns")
    assert found["information_value"] == approx(((shares[0] - shares[1]) * np.log(shares[0] / shares[1])).sum())
    assert [one["bad_rate"] for one in found["bins"]] == approx(list(recent.groupby("grade").bad.mean()))
    assert found["status"] == "green"
