"""Quick seeded versions of benchmarks/accuracy.py, and the rules of the flag."""

import numpy as np
import pytest
from helpers import figures, finding, shared
from pytest import approx
from sklearn.metrics import precision_score, recall_score

from benchmarks.simulation import OUTCOME, applicants, config_for, decay_run, hidden_above_half, selection_run
from riskreport.errors import DataError


@pytest.fixture
def random():
    return np.random.default_rng(1)


def flag_of(frame, **changes):
    return figures(config_for(frame) | changes)["models"]["m"]["selection_bias"]


def test_a_random_sample_measures_auroc_on_all_applicants(random):
    runs = [selection_run(applicants(random, 30_000, 0.6, sample=0.05)) for _ in range(30)]
    flags = [model["selection_bias"] for model, _ in runs]
    errors = np.array([flag["auroc"]["value"] - truth for flag, (_, truth) in zip(flags, runs, strict=True)])
    assert {flag["evidence"] for flag in flags} == {"measured"}
    assert np.sqrt(np.mean(errors**2)) < 0.025
    assert sum(flag["auroc"]["low"] <= 0.774 <= flag["auroc"]["high"] for flag in flags) >= 26


def test_the_sample_corrects_a_wrong_trend_and_fills_the_confusion_matrix(random):
    frame = applicants(random, 200_000, 0.6, sample=0.1, flatten=True)
    model = figures(config_for(frame, cutoff=0.2533))["models"]["m"]
    assert model["selection_bias"]["bad_rate"]["value"] == approx(frame.truth.mean(), abs=0.004)
    assert model["confusion"]["precision"] == approx(precision_score(frame.truth, frame.risk > 0.2533), abs=0.01)
    assert model["confusion"]["recall"] == approx(recall_score(frame.truth, frame.risk > 0.2533), abs=0.025)


def test_without_a_sample_there_are_only_nested_ranges(random):
    model, truth = selection_run(applicants(random, 50_000, 0.6))
    flag = model["selection_bias"]
    assert (flag["evidence"], flag["status"], flag["auroc"]["value"]) == ("what_if", "red", None)
    assert (flag["unobserved_share"], flag["retained"]) == approx((0.4, 0.6), abs=0.01)
    ranges = [one["auroc"] for one in flag["what_if"]] + [flag["worst_case"]]
    ends = [one["low"] for one in ranges[::-1]] + [truth] + [one["high"] for one in ranges]
    assert ends == sorted(ends) and flag["auroc"] == ranges[2]


def test_the_flag_stands_outside_the_overall_status(random):
    results = figures(config_for(applicants(random, 5000, 0.6)))
    assert finding(results, "selection_bias")["status"] == "red" != results["status"]


@pytest.mark.parametrize("lender", [{"approval": 1, "at_random": 0.4}, {"approval": 0.99}])
def test_random_or_rare_declines_are_not_red(random, lender):
    assert all(flag_of(applicants(random, 20_000, **lender))["status"] != "red" for _ in range(8))


def test_almost_no_declines_is_green_and_a_real_gap_never_is(random):
    assert flag_of(applicants(random, 100_000, 1, at_random=0.01))["status"] == "green"
    assert all(flag_of(applicants(random, 5000, 0.9, sample=sample))["status"] != "green" for sample in (0, 0.2) * 4)


def test_outcomes_for_all_are_complete_evidence(random):
    frame = applicants(random, 5000, 0.6)
    model = figures(
        config_for(frame.assign(bad=frame.truth * 1), cutoff=0.25) | {"outcome": OUTCOME | {"known_for_all": True}}
    )["models"]["m"]
    assert (model["selection_bias"]["evidence"], model["selection_bias"]["status"]) == ("complete", "green")
    assert model["selection_bias"]["auroc"]["value"] == approx(selection_run(frame)[1])
    assert model["auroc"]["value"] == approx(selection_run(frame)[0]["auroc"]["value"])
    assert model["confusion"]["recall"] == approx(recall_score(frame.truth, frame.risk > 0.25))


def test_what_cannot_be_estimated_is_unassessed_with_its_reason(random):
    frame = applicants(random, 5000, 1, at_random=0.3)
    for reason, changed in {
        "too_few": frame.iloc[:60],
        "wrong_slope": frame.assign(risk=-frame.risk),
        "too_few_scores": frame.assign(risk=frame.risk > 0).astype({"risk": int}),
        "unscored_declines": frame.assign(risk=frame.risk.where((frame.approved == 1) | (frame.index % 10 > 0))),
    }.items():
        flag = flag_of(changed)
        assert (flag["status"], flag["reason"], flag["auroc"]["low"]) == ("unassessed", reason, None)
    assert flag_of(applicants(random, 80, 0.5))["status"] == "red"  # `retained` needs no outcomes


def test_a_test_logged_only_on_its_approvals_measures_nothing(random):
    frame = applicants(random, 20_000, 0.6, sample=0.05)
    flag = flag_of(frame.assign(chance=frame.chance.where(frame.approved == 1)))
    assert (flag["evidence"], flag["sample"]["problem"]) == ("what_if", "implausible_chances")


def test_declines_with_no_chance_bring_back_the_what_if_range(random):
    frame = applicants(random, 20_000, 0.6, sample=0.1)
    frame.loc[frame.risk > 1.2, ["approved", "bad", "chance"]] = [0, np.nan, 0]
    flag = flag_of(frame)
    assert flag["evidence"] == "measured" and flag["what_if"] and flag["status"] != "green"
    assert flag["sample"]["covered_share"] == approx((frame.risk <= 1.2).mean())


@pytest.mark.parametrize(("approved", "chance"), [(1, 0), (0, 1), (1, 1.5)])
def test_an_impossible_probability_is_refused(random, approved, chance):
    frame = applicants(random, 100, 0.6)
    frame.loc[6, ["approved", "chance"]] = [approved, chance]
    with pytest.raises(DataError, match="row 7, column 'chance'"):
        flag_of(frame)


def test_the_planned_sample_gives_the_planned_width(random):
    plans = {plan["width"]: plan for plan in flag_of(applicants(random, 100_000, 0.6))["sample_plan"]}
    assert [plans[width]["loans"] for width in (0.1, 0.06, 0.04)] == approx([100, 280, 640], rel=0.2)
    auroc = flag_of(applicants(random, 100_000, 0.6, sample=plans[0.04]["share"]))["auroc"]
    assert auroc["high"] - auroc["low"] == approx(0.04, rel=0.2)


def test_a_tighter_cutoff_is_not_decay(random):
    for overrides in (0, 0.03):
        decay = decay_run(
            random, 100_000, {"approval": 0.8, "overrides": overrides}, {"approval": 0.6, "overrides": overrides}
        )
        assert decay["status"] == "green"
        assert decay["raw_change"] == approx(decay["change"] + decay["from_selection"])
    assert decay_run(random, 100_000, {"approval": 0.9}, {"approval": 0.5})["from_selection"] < -0.04


@pytest.mark.parametrize("after", [{"approval": 0.8}, {"approval": 0.8, "at_random": 0.3}])
def test_a_lost_slope_is_decay_even_with_extra_random_declines(random, after):
    assert decay_run(random, 100_000, {"approval": 0.8}, after | {"slope": 0.8})["status"] == "red"


def test_tightening_is_read_from_loans_and_loosening_is_a_range(random):
    frame = applicants(random, 50_000, 0.6)
    cutoff = frame[frame.approved == 1].risk.max()
    table = figures(config_for(frame, cutoff=cutoff))["models"]["m"]["cutoffs"]
    assert [row["unobserved"] for row in table] == [False] * 5 + [True] * 4
    for row in table:
        inside = frame[frame.risk <= row["cutoff"]]
        extra_bad = inside.truth.sum() - frame.bad.sum()
        assert row["approval_rate"] == approx(len(inside) / len(frame))
        if row["unobserved"]:
            assert row["delinquency_rate"]["value"] is row["extra_bad"]["value"] is None
            assert row["extra_bad"]["low"] < extra_bad < row["extra_bad"]["high"]
        else:
            assert (row["delinquency_rate"]["value"], row["extra_bad"]["value"]) == approx(
                (inside.bad.mean(), extra_bad)
            )


def test_real_outcomes_hidden_above_a_cutoff(random):
    path = shared("give_me_some_credit.csv.gz")
    model, truth = selection_run(hidden_above_half(path, random, 0))
    assert (model["auroc"]["value"], truth) == approx((0.622296, 0.777751), abs=5e-7)
    errors = [
        selection_run(hidden_above_half(path, random, 0.05))[0]["selection_bias"]["auroc"]["value"] - truth
        for _ in range(10)
    ]
    assert np.sqrt(np.mean(np.square(errors))) < 0.012


def test_nearly_complete_outcomes_show_the_real_gap_and_the_real_cost_of_loosening(random):
    frame = applicants(random, 50_000, 0.9)
    known = frame.assign(bad=(frame.truth * 1).mask((frame.approved == 1) & (frame.index % 30 == 0)))
    model = figures(config_for(known, cutoff=1.2816) | {"outcome": OUTCOME | {"known_for_all": True}})["models"]["m"]
    assert (model["selection_bias"]["evidence"], model["selection_bias"]["status"]) == ("what_if", "red")
    loosest = model["cutoffs"][-1]
    assert loosest["extra_bad"]["low"] == approx(
        frame[frame.risk.between(1.2816, loosest["cutoff"])].truth.sum(), rel=0.05
    )


def test_overrides_do_not_make_the_zone_beyond_them_observed(random):
    table = figures(config_for(applicants(random, 50_000, 0.6, overrides=0.03)))["models"]["m"]["cutoffs"]
    assert next(row["cutoff"] for row in table if row["today"]) == approx(0.25, abs=0.01)
    assert [row["unobserved"] for row in table] == [False] * 5 + [True] * 4


def test_a_test_near_the_cutoff_alone_gives_no_verdict_on_all_applicants(random):
    frame = applicants(random, 50_000, 0.6, sample=0.2)
    frame.loc[frame.risk > 0.5, ["approved", "bad", "chance"]] = [0, np.nan, 0]
    results = figures(config_for(frame, cutoff=0.2533))
    assert (finding(results, "auroc:m")["status"], results["models"]["m"]["confusion"]["recall"]) == (
        "unassessed",
        None,
    )
