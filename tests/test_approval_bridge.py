"""Why did the approval rate move, and is a planned move left in peace?"""

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, alerts, config, figures, finding, portfolio, status
from pytest import approx

DATA = portfolio(48_000)
IN_PERIOD = DATA.date > "2024-12"
PLANNED = MODEL | {"cutoff": {"2024-01": 600, "2024-12": 640}}


def declining(chosen, data=DATA):
    return data.assign(decision=data.decision.mask(chosen, "no"), bad=data.bad.mask(chosen))


def rescored(score):
    data = DATA.assign(score=DATA.score.mask(IN_PERIOD, score))
    return declining(data.score < 600, data)


@pytest.mark.parametrize(
    ("data", "model", "part"),
    [
        (declining(IN_PERIOD & (DATA.score < 640)), PLANNED, "cutoff"),
        (rescored(DATA.score - 30), MODEL, "applicants"),
        (declining(IN_PERIOD & (DATA.dti < 0.3)), MODEL, "rules"),
        (DATA.assign(decision=DATA.decision.mask(IN_PERIOD & (DATA.dti < 0.5), "yes")), MODEL, "overrides"),
        (declining(IN_PERIOD & (DATA.dti < 0.3), rescored(DATA.score.mask(DATA.dti < 0.3))), MODEL, "unscored"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_planted_change_lands_in_its_own_part(data, model, part):
    results = figures(config(data, model=model))
    approval = results["approval"]
    assert sum(approval["bridge"].values()) == approx(approval["change"], abs=1e-12)
    assert approval["bridge"][part] == approx(approval["change"], abs=0.03) and abs(approval["change"]) > 0.15
    assert status(results, "approval_rate") == ("green" if part == "cutoff" else "red")
    assert part == "cutoff" or finding(results, "approval_rate")["values"]["part"] == part


def test_a_planned_cutoff_is_no_alert_even_in_the_segment_that_it_hits_hardest():
    data = declining(IN_PERIOD & (DATA.score < 640)).assign(
        channel=np.where(DATA.score.between(590, 650), "mid", "ends")
    )
    assert alerts(figures(config(data, model=PLANNED, segments=["channel"]))) == []
    assert "approval_rate" in alerts(figures(config(data, segments=["channel"])))


def test_a_rule_change_beside_a_planned_cutoff_is_still_an_alert():
    data = declining(IN_PERIOD & ((DATA.score < 640) | (DATA.dti < 0.4)))
    assert status(figures(config(data, model=PLANNED)), "approval_rate") == "red"


def test_decline_reasons_count_once_an_application_and_the_one_that_grew_is_named():
    data = declining(IN_PERIOD & (DATA.dti < 0.3))
    data["first"] = np.where(data.score < 600, "Low score", "Affordability")
    data["second"] = pd.Series("AFFORDABILITY", data.index).where(data.dti < 0.1)
    data.loc[data.index[data.decision == "no"][-3:], ["first", "second"]] = "Applicant one"
    results = figures(config(data, decline_reason=["first", "second"]))
    is_given = (data.decision == "no") & ((data["first"] == "Affordability") | (data.second == "AFFORDABILITY"))
    shares = {str(row["reason"]).lower(): (row["share"], row["baseline_share"]) for row in results["decline_reasons"]}
    assert shares["affordability"] == approx((is_given[IN_PERIOD].mean(), is_given[data.date < "2024-07"].mean()))
    assert set(shares) == {"low score", "affordability", "none"}
    assert "“affordability”" in finding(results, "approval_rate")["message"].lower()


def test_more_declines_with_no_score_are_one_alert():
    is_lost = IN_PERIOD & (DATA.dti < 0.6) & (DATA.score < 620)
    results = figures(config(declining(is_lost).assign(score=DATA.score.mask(is_lost))))
    assert len(alerts(results)) == 1
    without_them = figures(config(DATA[~is_lost]))
    assert results["models"]["m"]["psi"]["value"] == approx(without_them["models"]["m"]["psi"]["value"])


def test_a_small_lenders_months_are_pooled_and_named():
    data = portfolio(3600, 24)
    results = figures(config(declining((data.date > "2025-07") & (data.dti < 0.15), data)))
    months = finding(results, "approval_rate")["values"]["months"]
    assert "approval_rate" in alerts(results) and months["from"] < months["to"] == "2025-12"
    assert " 2025 to Dec 2025" in finding(results, "approval_rate")["message"]
    assert status(figures(config(portfolio(480, 24))), "approval_rate") == "unassessed"
