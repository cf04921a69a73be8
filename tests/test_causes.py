"""Does the search name the trouble that was planted, once, and nothing else?"""

import numpy as np
import pandas as pd
import pytest
from helpers import OUTCOME, alerts, config, figures, finding, portfolio, status
from pytest import approx

from benchmarks.lender import Trouble, simulate

BROKER = Trouble("new_loans", 24, 2.5, "broker")


def searched(lender, segments=("channel", "region"), applications=None, tape=None, **top):
    settings = lender.config(applications, tape) | top
    settings["applications"]["segments"] = list(segments)
    return figures(settings)


def causes(results):
    return [(one["kind"], one["column"], one["value"], one["since"]) for one in results["causes"]]


def on_arrears(results):
    return [one for one in alerts(results) if one.startswith(("early_warning", "segment_delinquency", "seasoned"))]


@pytest.mark.parametrize(
    ("trouble", "cutoffs", "cause", "alert"),
    [
        (BROKER, {}, ("new_loans", "channel", "broker", "2025-01"), "segment_delinquency:channel=broker"),
        (
            Trouble("whole_book", 32, 2.5, "app"),
            {},
            ("whole_book", "channel", "app", "2025-09"),
            "segment_delinquency:channel=app",
        ),
        (Trouble("new_loans", 28, 1.8), {}, ("new_loans", None, None, "2025-05"), "early_warning"),
        (Trouble("whole_book", 33, 1.8), {}, ("whole_book", None, None, "2025-10"), "early_warning"),
        (Trouble("new_loans", 26, 1.8), {26: 640}, ("new_loans", None, None, "2025-03"), "early_warning"),
    ],
    ids=["one channel", "one channel's whole book", "new loans", "the whole book", "behind a tighter cutoff"],
)
def test_a_planted_trouble_is_one_finding_with_its_kind_place_start_and_size(trouble, cutoffs, cause, alert):
    results = searched(simulate(1, 60_000, troubles=[trouble], cutoffs=cutoffs))
    assert (causes(results), on_arrears(results)) == ([cause], [alert])
    assert results["causes"][0]["ratio"] == approx(trouble.times, rel=0.2)


@pytest.mark.parametrize(
    "changes", [{"economy": 0.1, "seasons": 0.2}, {"cutoffs": {24: 560}}, {"lags": (0.5, 0.3, 0.2)}], ids=str
)
def test_no_cause_is_found_where_there_is_none(changes):
    assert causes(searched(simulate(2, 60_000, **changes))) == []


def test_two_troubles_are_both_found():
    results = searched(simulate(3, 60_000, troubles=[BROKER, Trouble("whole_book", 34, 1.9)]))
    assert causes(results) == [("new_loans", "channel", "broker", "2025-01"), ("whole_book", None, None, "2025-11")]


def test_a_column_that_only_shares_the_bad_loans_is_not_blamed():
    lender = simulate(4, 60_000, troubles=[BROKER])
    data = lender.applications
    is_north = (data.channel == "broker") | (data.id % 4 == 0)
    results = searched(lender, applications=data.assign(region=np.where(is_north, "north", "south")))
    assert causes(results) == [("new_loans", "channel", "broker", "2025-01")]


def test_a_new_channel_is_set_against_the_rest():
    lender = simulate(5, 60_000, troubles=[BROKER])
    data = lender.applications
    renamed = data.assign(channel=data.channel.mask((data.channel == "broker") & (data.date >= "2025"), "portal"))
    assert causes(searched(lender, applications=renamed)) == [("new_loans", "channel", "portal", "2025-01")]


def test_a_shock_that_has_passed_is_no_longer_told():
    troubles = [Trouble("whole_book", 24, 3), Trouble("whole_book", 30, 1 / 3)]
    assert [one for one in causes(searched(simulate(6, 60_000, troubles=troubles))) if one[0] == "whole_book"] == []


def test_arrears_on_loans_past_their_window():
    lender = simulate(7, 30_000)
    tape = lender.tape
    is_old = tape.groupby("id").cumcount() > 12
    slips = is_old & (tape.month >= "2025-11") & (tape.state == "open") & (tape.dpd == 0) & (tape.index % 30 == 0)
    results = searched(lender, tape=tape.assign(dpd=tape.dpd.mask(slips, 30)))
    assert len(on_arrears(results)) == 1 and "Nov 2025" in finding(results, on_arrears(results)[0])["message"]
    assert on_arrears(searched(lender)) == []


def test_without_a_tape_the_search_runs_on_mature_outcomes():
    data = portfolio(40_000, 24)
    is_hit = (data.channel == "web") & (data.date > "2025-06") & (data.dti < 0.15) & data.bad.notna()
    top = {"events": {"2025-05": "New <site>"}}
    results = figures(config(data.assign(bad=data.bad.mask(is_hit, 1)), segments=["channel"], top=top))
    assert causes(results) == [("new_loans", "channel", "web", "2025-06")]
    message = finding(results, "segment_delinquency:channel=web")["message"]
    assert "since Jun 2025 go bad" in message and "The team’s note for May 2025: New <site>." in message


def test_a_rise_that_the_baseline_has_rolled_over_is_still_an_alert():
    months = pd.date_range("2019-01", periods=84, freq="MS")
    rates = np.r_[np.linspace(0.05, 0.027, 36), [0.027] * 24, [0.041] * 24]
    data = pd.DataFrame({"date": months.repeat(2000)})
    data["bad"] = (np.random.default_rng(0).random(len(data)) < rates.repeat(2000)).astype(int)
    results = figures(config(data, decision=None, model=None))
    assert results["basis"]["baseline"] == {"from": "2024-01", "to": "2024-12"}
    assert "delinquency_rate" in alerts(results) and "2023-11" <= results["causes"][0]["since"] <= "2024-03"


def test_a_status_with_no_date_is_not_searched():
    data = portfolio(20_000, 24).assign(bad=lambda data: data.bad.mask((data.date > "2025") & (data.dti < 0.2), 1))
    results = figures(config(data, outcome=OUTCOME | {"window_months": 3}))
    assert (results["causes"], status(results, "delinquency_rate")) == ([], "unassessed")


def test_a_values_months_vintages_and_rolls_equal_pandas():
    lender = simulate(8, 12_000)
    row = next(one for one in searched(lender)["segments"][0]["values"] if one["value"] == "broker")
    own = lender.applications.query("channel == 'broker'").set_index("id")
    month = own.date.dt.strftime("%Y-%m")
    tape = lender.tape[lender.tape.id.isin(own.index)].assign(age=lambda tape: tape.groupby("id").cumcount())
    first_late = tape[tape.dpd >= 30].groupby("id").age.min().reindex(own.index[own.decision == "funded"])
    found = pd.DataFrame(row["months"]).set_index("month")
    assert list(found.applications) == list(own.groupby(month).size())
    assert list(found.approval_rate) == approx(list((own.decision != "declined").groupby(month).mean()))
    for key, age in (("first_payment_default", 2), ("early_arrears", 3), ("late_by_12", 12)):
        assert list(found[key].dropna()) == approx(list((first_late <= age).groupby(month).mean()[:-age]))
    assert list(found.delinquency_rate.dropna()) == approx(
        list(own.went_bad[first_late.index].groupby(month).mean()[:-12])
    )
    assert row["vintage"][2]["late_rate"] == approx((first_late[month.between("2024-07", "2025-06")] <= 6).mean())
    before = tape[(tape.month == "2025-11-01") & (tape.dpd == 30)]
    moves = before.merge(tape[(tape.month == "2025-12-01") & (tape.state != "repaid")], on="id")
    assert row["roll_rates"][1] == {"from": 30, "loans": len(moves), "rate": approx((moves.dpd_y >= 60).mean())}


def test_a_tape_that_lacks_months_says_so():
    lender = simulate(1, 30_000, troubles=[Trouble("whole_book", 31, 2.5)])
    ended = searched(lender, tape=lender.tape[lender.tape.month < "2025-07"])
    assert status(ended, "early_warning") == "unassessed"
    gappy = searched(lender, tape=lender.tape[lender.tape.month != "2025-08-01"])
    assert "may have started earlier" in finding(gappy, "early_warning")["message"]


def test_a_channel_that_gets_better_puts_no_blame_on_the_others():
    lender = simulate(9, 60_000, troubles=[Trouble("new_loans", 20, 0.4, "web")])
    merged = lender.applications.assign(channel=np.where(lender.applications.channel == "web", "web", "other"))
    assert causes(searched(lender, ["channel"], merged)) == []
