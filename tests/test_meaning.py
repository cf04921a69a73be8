"""Each of these rules prevents a plausible wrong number."""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    DECISION,
    MODEL,
    OUTCOME,
    assert_close,
    config,
    figures,
    finding,
    from_today,
    full_config,
    portfolio,
    rows,
    states,
    status,
    without,
)
from pytest import approx
from sklearn.metrics import roc_auc_score

from riskreport.errors import DataError

WINDOW = OUTCOME | {"window_months": 3, "within_window": True}


def test_every_application_is_in_exactly_one_state():
    results = figures(
        config(
            rows("""date,decision,score,bad
                2024-01-05,yes,700,0
                2024-01-05,yes,610,1
                2024-01-05,yes,650,
                2024-01-05,expired,650,0
                2024-01-05,no,500,0
                2024-01-05,withdrawn,650,
                2024-04-05,yes,650,1
                2024-04-05,expired,650,
                2024-04-05,no,550,
                2024-05-05,yes,650,0"""),
            outcome=WINDOW,
        ),
        "2024-04",
    )
    once = ("good", "bad", "unknown", "immature", "excluded_decision", "after_period")
    assert states(results) == dict.fromkeys(once, 1) | {"not_taken_up": 2, "declined": 2}
    assert (results["reconciliation"]["rows_read"], results["reconciliation"]["rows_counted"]) == (10, 8)
    assert (results["approval"]["rate"], results["approval"]["take_up_rate"]) == (2 / 3, 0.5)
    assert results["delinquency"]["rate"] == 0.5
    assert (results["months"][1]["bad"], results["months"][1]["delinquency_rate"]) == (0, None)  # early bads too


def test_rates_and_ranking_equal_pandas():
    data = portfolio()
    results, loans = figures(full_config(data)), data.dropna()
    for row, (_, month) in zip(results["months"], data.groupby(data.date.str[:7]), strict=True):
        approved = month[month.decision == "yes"]
        assert (row["approval_rate"], row["delinquency_rate"]) == approx((len(approved) / len(month), month.bad.mean()))
        assert row["approval_by_amount"]["value"] == approx(approved.amount.sum() / month.amount.sum())
        assert row["delinquency_by_amount"]["value"] == approx(np.average(approved.bad, weights=approved.amount))
    model = results["models"]["m"]
    assert model["auroc"]["value"] == approx(roc_auc_score(loans.bad, -loans.score), abs=1e-12)
    safest_half = model["repayment_gains"][4]
    assert safest_half["score_cutoff"] == loans.score.sort_values(ascending=False).iloc[(len(loans) - 1) // 2]
    assert safest_half["repayment_rate"] == approx(
        1 - loans[loans.score >= safest_half["score_cutoff"]].bad.mean(), abs=0.003
    )


def test_the_period_is_the_newest_month_that_has_ended():
    results = figures(config(portfolio(300, 3, start=from_today(-2))))
    assert (results["period"], states(results)["after_period"]) == (from_today(-1), 100)


def test_undated_data_is_one_mature_snapshot():
    results = figures(config(portfolio(), date=None, outcome=WINDOW))
    assert (results["period"], results["approval"]["applications"]) == ("all", 3000)
    assert "immature" not in states(results)


def test_a_thin_period_is_stale_unless_the_book_is_in_run_off():
    data = portfolio().iloc[:2850]
    assert status(figures(config(data)), "freshness:applications") == "amber"
    assert not finding(figures(config(data, top={"thresholds": {"freshness": 0}})), "freshness:applications")
    assert not finding(figures(config(portfolio().iloc[:2875])), "freshness:applications")


@pytest.mark.parametrize(
    ("outcome", "period", "judged"),
    [
        (WINDOW, None, ("2024-06", "2024-09")),
        (WINDOW, "2024-08", ("2024-02", "2024-05")),
        (WINDOW | {"as_of": "2024-10"}, None, ("2024-04", "2024-07")),
        (WINDOW | {"window_months": 12}, None, (None, None)),
    ],
)
def test_the_newest_mature_months_are_judged(outcome, period, judged):
    delinquency = figures(config(portfolio(), outcome=outcome, top={"cohorts": 4}), period)["delinquency"]
    assert (delinquency["from"], delinquency["to"]) == judged


def test_a_future_period_does_not_mature_young_loans():
    results = figures(config(portfolio(300, 2, start=from_today(-2)), outcome=WINDOW), from_today(12))
    assert results["delinquency"]["rate"] is None


@pytest.mark.parametrize(("months", "window", "last"), [(23, 0, "2021-11"), (12, 3, "2021-04"), (7, 12, "2021-03")])
def test_with_under_two_mature_years_the_baseline_is_the_earliest_months(months, window, last):
    results = figures(config(portfolio(months=months, start="2021-01"), outcome=WINDOW | {"window_months": window}))
    assert results["basis"]["baseline"] == {"from": "2021-01", "to": last}


def test_outcomes_are_compared_outside_the_baseline():
    data = portfolio()
    delinquency = figures(config(data, top={"baseline": {"from": "2024-01", "to": "2024-03"}}))["delinquency"]
    assert delinquency["baseline_rate"] == approx(data[data.date < "2024-04"].bad.mean())
    assert delinquency["recent_rate"] == approx(data[data.date >= "2024-04"].bad.mean())


def test_a_model_is_judged_on_its_own_months_and_a_new_scale_is_noticed():
    data = portfolio(12_000)
    is_new = data.date >= "2024-07"
    data.loc[is_new, "score"] += 300
    assert "from: 2024-07" in finding(figures(config(data)), "score_break:m")["action"]
    models = {"new": MODEL | {"from": "2024-07", "cutoff": 900}, "old": MODEL | {"to": "2024-06"}}
    results = figures(config(data, top={"models": models}))
    for name, loans in (("new", data[is_new].dropna()), ("old", data[~is_new].dropna())):
        assert results["models"][name]["auroc"]["value"] == approx(roc_auc_score(loans.bad, -loans.score))
        assert not finding(results, f"score_break:{name}")
    assert results["models"]["new"]["live"] and results["models"]["new"]["baseline"] == {
        "from": "2024-07",
        "to": "2024-09",
    }


def test_each_month_is_judged_at_its_own_cutoff_and_a_tie_is_approved():
    data = rows("""date,decision,score,bad
        2024-01-05,yes,600,0
        2024-01-05,yes,599,0
        2024-02-05,yes,600,1
        2024-02-05,yes,620,1""")
    confusion = figures(config(data, model=MODEL | {"cutoff": {"2024-01": 600, "2024-02": 620}}))["models"]["m"][
        "confusion"
    ]
    assert (confusion["tn"], confusion["fn"]) == (1, 1)
    assert all(
        confusion[key] is None
        for key in ("tp", "fp", "accuracy", "precision", "recall", "f1", "tpr", "fnr", "tnr", "fpr")
    )


def test_missing_scores_count_in_the_rates_but_not_in_the_ranking():
    data = portfolio().astype({"score": object})
    data.loc[::5, "score"], data.loc[1::50, "score"], data.loc[2::50, "score"] = 9999, None, "no hit"
    results = figures(config(data, model=MODEL | {"missing": [9999, "No hit"]}))
    scored = data[~data.score.isin([9999, "no hit"])].dropna()
    assert results["delinquency"]["rate"] == approx(data.bad.mean())
    assert results["models"]["m"]["auroc"]["value"] == approx(roc_auc_score(scored.bad, -scored.score.astype(int)))


def test_grades_rank_in_the_order_given():
    data = rows("decision,score,bad\nyes,AAA,0\nyes, aa ,0\nyes,A,1\nno,B,")
    model = figures(config(data, date=None, model={"score": "score", "order": ["AAA", "AA", "A", "B"], "cutoff": "A"}))[
        "models"
    ]["m"]
    assert (model["auroc"]["value"], model["confusion"]["fn"], model["repayment_gains"][0]["score_cutoff"]) == (
        1,
        1,
        "AAA",
    )


def test_a_backwards_score_is_flagged_and_never_flipped():
    results = figures(config(portfolio(), model=MODEL | {"higher_is": "riskier"}))
    assert results["models"]["m"]["auroc"]["value"] < 0.4
    assert "higher_is" in finding(results, "direction:m")["action"]


def test_a_status_with_no_date_gets_no_verdict_across_months():
    results = figures(full_config(portfolio(), outcome=OUTCOME | {"window_months": 3, "as_of": "2024-12"}))
    assert (results["basis"]["outcome"], results["basis"]["outcomes_as_of"]) == ("status", "2024-12")
    assert {status(results, key) for key in ("delinquency_rate", "decay:m", "calibration:m")} == {"unassessed"}


def test_many_unknown_outcomes_give_a_range_and_nothing_green():
    data = portfolio(20_000)
    assert status(figures(full_config(data)), "delinquency_rate") == "green"
    data.loc[::10, "bad"] = np.nan
    results = figures(full_config(data))
    booked = data[data.decision == "yes"].bad
    assert (
        f"{booked.fillna(0).mean():.1%} to {booked.fillna(1).mean():.1%}"
        in finding(results, "unknown_outcomes")["message"]
    )
    assert {status(results, key) for key in ("delinquency_rate", "decay:m", "calibration:m")} == {"unassessed"}


def test_a_large_book_with_no_bad_loan_is_suspect():
    results = figures(config(portfolio().assign(bad=lambda data: data.bad * 0)))
    assert (status(results, "no_bad_loans"), results["models"]["m"]["auroc"]["value"]) == ("amber", None)


def test_without_a_decision_every_row_is_a_booked_loan():
    loans = portfolio().dropna()
    results = figures(config(loans, decision=None))
    flag = results["models"]["m"]["selection_bias"]
    assert (results["approval"]["rate"], flag["evidence"], flag["status"]) == (None, "unknown", "unassessed")
    assert (
        figures(config(loans, decision=None, outcome=OUTCOME | {"known_for_all": True}))["selection_bias"]["evidence"]
        == "complete"
    )


def test_nothing_to_judge_is_never_green():
    assert figures(config(portfolio(30, 1)))["status"] == "unassessed"


def test_labels_match_whatever_their_case_spaces_or_number_form():
    data = portfolio()
    messy = data.assign(decision=" " + data.decision.str.upper(), bad=data.bad.map({0: "0.0", 1: "1,0"})).rename(
        columns={"score": " Score "}
    )
    assert without(figures(config(messy))) == without(figures(config(data)))


def test_word_labels_do_not_depend_on_their_sort_order():
    data = rows("pd,state\n0.9,bad\n0.1,good")
    settings = config(data, date=None, decision=None, model={"score": "pd", "higher_is": "riskier"})
    assert (
        figures(settings | {"outcome": {"column": "state", "bad": "bad", "good": "good"}})["models"]["m"]["auroc"][
            "value"
        ]
        == 1
    )


def test_a_zero_on_declined_rows_changes_no_rate():
    clean, zeros = figures(config(portfolio())), figures(config(portfolio().fillna(0)))
    assert without(clean, "findings", "status") == without(zeros, "findings", "status")
    assert status(zeros, "ignored_outcomes") == "amber"


def test_a_month_with_no_bads_is_undefined_alone():
    data = portfolio()
    data.loc[data.date < "2024-02", "bad"] *= 0
    first, second = figures(config(data))["models"]["m"]["months"][:2]
    assert (first["auroc"]["value"], first["auroc"]["reason"]) == (None, "one_class") and second["auroc"]["value"]


def test_a_score_that_is_really_the_decision_is_a_finding():
    assert finding(figures(config(portfolio().assign(score=lambda data: (data.decision == "yes") * 1))), "two_values:m")


def test_a_count_column_equals_the_expanded_rows():
    data = portfolio(600, 6).assign(n=np.arange(600) % 7)
    counted = figures(full_config(data, id=None, count="n"))
    expanded = figures(full_config(data.loc[data.index.repeat(data.n)], id=None))
    assert_close(without(counted, "reconciliation"), without(expanded, "reconciliation"))


def test_weights_scale_the_figures_but_not_the_certainty():
    data = portfolio().assign(w=100, uneven=lambda data: np.where(data.bad == 1, 1, 7.3))
    plain, scaled, uneven = (figures(config(data, weight=weight)) for weight in (None, "w", "uneven"))
    assert scaled["delinquency"]["bad"] == 100 * plain["delinquency"]["bad"]
    assert scaled["delinquency"]["low"] == approx(plain["delinquency"]["low"])
    assert_close(scaled["models"]["m"]["auroc"], plain["models"]["m"]["auroc"])
    assert_close(scaled["models"]["m"]["selection_bias"]["auroc"], plain["models"]["m"]["selection_bias"]["auroc"])
    assert uneven["delinquency"]["rate"] == approx(np.average(data.dropna().bad, weights=data.dropna().uneven))


def test_row_order_and_unused_columns_change_nothing():
    data = portfolio().assign(w=lambda data: 0.1 + data.dti)
    shuffled = data.sample(frac=1, random_state=1).assign(unused=None)
    assert without(figures(full_config(shuffled, weight="w"))) == without(figures(full_config(data, weight="w")))


def test_outcomes_join_from_another_source():
    data = portfolio().assign(loan=lambda data: ("L" + data.id).where(data.decision == "yes"))
    outcome = OUTCOME | {"source": data.dropna()[["loan", "bad"]], "id": "loan"}
    joined = figures(config(data.drop(columns="bad"), loan_id="loan", outcome=outcome))
    assert without(joined, "checks") == without(figures(config(data)), "checks")
    with pytest.raises(DataError, match="count twice"):
        figures(config(pd.concat([data, data]), loan_id="loan", outcome=outcome))


def test_ids_are_text():
    data = rows("id,decision\n007,yes\n7,yes\n12345678901234567,no\n12345678901234568,no")
    assert (
        figures({"applications": {"source": data, "id": "id", "decision": DECISION}})["approval"]["applications"] == 4
    )
