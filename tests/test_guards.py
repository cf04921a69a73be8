"""Small rules whose loss would leave a plausible report."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, OUTCOME, alerts, config, figures, finding, portfolio, status

import riskreport


def test_a_challenger_gets_no_verdict_on_loans_that_are_all_good():
    data = portfolio().assign(bad=lambda data: data.bad * 0)
    results = figures(config(data, top={"models": {"m": MODEL, "rival": {"score": "dti", "higher_is": "safer"}}}))
    assert (status(results, "challenger:rival"), results["challengers"]) == ("unassessed", [])


def test_a_tiny_lenders_doubled_month_is_no_jump_in_volume():
    data = pd.DataFrame({"date": np.repeat(["2024-01-15", "2024-02-15", "2024-03-15"], [6, 6, 17])})
    assert "volume" not in alerts(figures({"applications": {"source": data, "date": "date"}}))


def test_the_share_of_loans_with_no_application():
    data = portfolio()
    outcomes = data.dropna()[["id", "bad"]]
    results = figures(config(data[300:], id="id", outcome=OUTCOME | {"source": outcomes, "id": "id"}))
    assert finding(results, "orphans")["values"]["share"] == pytest.approx((outcomes.index < 300).mean())


def test_one_band_of_ten_may_be_off_by_chance():
    bad = np.array([np.arange(400) < count for count in (26, *[40] * 8, 54)]).ravel()  # each end alone has p = 0.01
    data = pd.DataFrame({"score": np.repeat(np.arange(10), 400), "pd": 0.1, "bad": bad.astype(int)})
    model = {"score": "score", "higher_is": "riskier", "pd": "pd"}
    assert status(figures(config(data, date=None, decision=None, model=model)), "calibration:m") == "green"


def test_the_confusion_matrix_when_every_outcome_is_known():
    data = portfolio().assign(bad=lambda data: (data.dti < data.pd).astype(int))
    found = figures(config(data, outcome=OUTCOME | {"known_for_all": True}))["models"]["m"]["confusion"]
    expected = pd.crosstab(data.score < 600, data.bad).to_numpy().ravel().tolist()
    assert [found[cell] for cell in ("tn", "fn", "fp", "tp")] == expected


@pytest.mark.parametrize(("share", "reason"), [(0.02, None), (0.1, "unscored_declines")])
def test_a_few_unscored_declines_are_borne_with(share, reason):
    data = portfolio().assign(score=lambda data: data.score.mask((data.decision == "no") & (data.dti < share)))
    assert figures(config(data))["selection_bias"]["reason"] == reason


def test_outcome_checks_are_not_on_record_until_a_month_is_mature():
    results = figures(config(portfolio(), outcome=OUTCOME | {"window_months": 24, "within_window": True}))
    assert "unknown_outcomes" not in [check["id"] for check in results["checks"]]


def test_decay_that_overrides_may_explain_is_amber_and_is_printed():
    data = portfolio(40_000).assign(bad=lambda data: (data.dti < data.pd).astype(int))
    is_recent = data.date > "2024-07"
    data["bad"] = data.bad.mask(is_recent, data.bad[::-1].to_numpy())
    data["decision"] = data.decision.mask(is_recent & (data.index % 4 == 0), "no")
    report = riskreport.run(config(data.assign(bad=data.bad.where(data.decision == "yes"))), formats="html")
    assert status(report.results, "decay:m") == "amber"
    assert "overrides were many" in report.paths["html"].read_text("utf-8")
