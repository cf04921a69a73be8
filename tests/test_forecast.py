"""Where young loans will end, against simulated truth and against reports of earlier months."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, config, figures, finding, portfolio, shared
from pytest import approx

from benchmarks import forecast as back_tests
from benchmarks.lender import Trouble, simulate
from riskreport import metrics


@pytest.fixture(scope="module")
def world():
    return simulate(11, 30_000, 32)


@pytest.fixture(scope="module")
def results(world):
    return figures(world.config())


def test_the_young_months_end_near_the_forecast_in_loans_and_by_amount(world, results):
    forecast = results["forecast"]
    loans = world.applications.query("decision == 'funded' and '2025-01' <= date < '2025-10'")
    assert (forecast["from"], forecast["to"], forecast["loans"]) == ("2025-01", "2025-09", len(loans))
    for key, truth in (
        ("rate", loans.went_bad.mean()),
        ("by_amount", np.average(loans.went_bad, weights=loans.amount)),
    ):
        assert forecast[key]["low"] < truth < forecast[key]["high"] < 1.3 * truth
    curves = {(row["cohort"], row["months_on_book"]): row["bad"] for row in results["vintages"]}
    assert all(one["bad_so_far"] == curves[one["cohort"], one["months_on_book"]] for one in forecast["cohorts"])
    assert finding(results, "forecast")["status"] == "green"


def test_a_past_period_never_looks_ahead(world):
    known = world.config(world.applications.query("date < '2025-03'"), world.tape.query("month < '2025-03'"))
    assert figures(world.config(), "2025-02")["forecast"] == figures(known)["forecast"]


def test_the_record_is_what_earlier_reports_said():
    world = simulate(4, 9000, 26)
    results = figures(world.config())
    actual = {row["month"]: row for row in results["months"]}
    said = {}
    for period in ("2025-04", "2025-05", "2025-06"):
        said |= {
            one["cohort"]: one
            for one in figures(world.config(), period)["forecast"]["cohorts"]
            if one["months_on_book"] == 6
        }
    record = results["forecast"]["backtest"][1]
    misses = [abs(one["rate"]["value"] * one["loans"] - actual[month]["bad"]) for month, one in said.items()]
    assert (record["months_on_book"], record["cohorts"]) == (6, 3)
    assert record["error"] == approx(sum(misses) / sum(actual[month]["bad"] for month in said))


def test_worse_new_loans_are_an_alert_under_their_cause():
    results = figures(simulate(2, 40_000, 32, troubles=[Trouble("new_loans", 20, 2)]).config())
    alert = finding(results, "forecast")
    assert (alert["status"], alert["cause"]) == ("red", "early_warning")


def test_the_function_on_a_table_of_counts_agrees_with_the_report(world, results):
    tape = world.tape.merge(world.applications[["id", "date"]], on="id")
    tape["cohort"] = tape.date.dt.strftime("%Y-%m")
    tape["months_on_book"] = tape.groupby("id").cumcount()
    is_bad = (tape.dpd >= 90).groupby(tape.id).cummax()
    tape["to"] = np.select(
        [is_bad, tape.state == "repaid", tape.dpd == 0], ["bad", "closed", "current"], tape.dpd.astype(str)
    )
    tape["from"] = tape.groupby("id")["to"].shift()
    table = tape.groupby(["cohort", "months_on_book", "from", "to"]).size().rename("loans").reset_index()
    found = metrics.forecast(table, window_months=12)
    assert vars(found.rate) == approx(results["forecast"]["rate"])
    assert metrics.forecast(table.query("cohort >= '2024-11'"), window_months=12) is None
    with pytest.raises(ValueError, match="no column 'loans'"):
        metrics.forecast(table.drop(columns="loans"), window_months=12)


def test_counts_are_loans_and_weights_add_no_certainty():
    world = simulate(5, 6000, 24)
    plain = figures(world.config())["forecast"]
    found = {}
    for key in ("count", "weight"):
        settings = world.config(world.applications.assign(n=3))
        settings["applications"][key] = "n"
        found[key] = figures(settings)["forecast"]
        assert found[key]["loans"] == 3 * plain["loans"]
    assert_close(found["weight"]["rate"], plain["rate"])
    thrice = [
        pd.concat([one.assign(id=one.id * 3 + copy) for copy in range(3)]) for one in (world.applications, world.tape)
    ]
    assert_close(found["count"], figures(world.config(*thrice))["forecast"])


def changed(world, how):
    tape = world.tape
    if how == "labels":
        labelled = tape.assign(dpd=np.where(tape.dpd >= 90, "bad", "fine"))
        return world.config(tape=labelled, bad_at_least=None, bad=["bad"], good=["fine"])
    if how == "a gap":
        return world.config(tape=tape[tape.month != "2025-08-01"])
    if how == "a short last month":
        return world.config(tape=tape[(tape.month < "2025-12") | (tape.id % 2 == 0)])
    return world.config(tape=tape[tape.state != "repaid"])


@pytest.mark.parametrize("how", ["labels", "a gap", "a short last month", "no closing records"])
def test_other_tapes_give_a_forecast_that_holds(world, how):
    forecast = figures(changed(world, how))["forecast"]
    assert forecast["rate"]["low"] < world.true_rate(forecast["from"], forecast["to"]) < forecast["rate"]["high"]


@pytest.mark.parametrize("window", [4, 18])
def test_other_windows_and_late_booking(window):
    world = simulate(8, 30_000, 40, lags=(0.5, 0.4, 0.1))
    period = "2024-03" if window == 4 else "2024-10"
    settings = world.config(window_months=window)
    forecast = figures(settings, period)["forecast"]
    ended = [row for row in figures(settings)["months"] if row["mature"]]
    rates = {row["month"]: row["delinquency_rate"] for row in ended}
    held = [
        one["rate"]["low"] <= rates[one["cohort"]] <= one["rate"]["high"]
        for one in forecast["cohorts"]
        if one["cohort"] in rates
    ]
    assert np.mean(held) >= 0.7


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (lambda: simulate(1, 4000, 14).config(), "short_history"),
        (lambda: simulate(1, 300, 24).config(), "few_bad_loans"),
        (lambda: simulate(1, 9000, 30, collections_from=20).config(), "left_late"),
        (
            lambda: (world := simulate(1, 6000, 30)).config(tape=world.tape[world.tape.month.dt.month % 3 == 0]),
            "many_gaps",
        ),
        (
            lambda: config(portfolio(), outcome={"column": "bad", "bad": [1], "good": [0], "window_months": 6}),
            "no_tape",
        ),
    ],
)
def test_no_forecast_has_its_reason(settings, reason):
    results = figures(settings())
    assert (results["forecast"], results["no_forecast"]) == (None, reason)


def test_its_record_on_the_demo(demo):
    errors = [row["error"] for row in demo.results["forecast"]["backtest"]]
    assert (np.array(errors) < [0.06, 0.03, 0.025]).all()


def test_its_record_on_real_cards():
    shared("cards_tape.csv.gz")
    record = pd.DataFrame(figures(back_tests.cards())["forecast"]["backtest"])
    assert (record.error < [0.27, 0.21, 0.15]).all() and record.coverage.min() > 0.85
