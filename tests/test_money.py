"""Losses and profit equal plain sums in pandas."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, config, figures, portfolio, refusal
from pytest import approx

from benchmarks.lender import simulate
from riskreport.errors import ConfigError

ECONOMICS = {"margin": 0.1, "loss_given_default": 0.7}


@pytest.fixture(scope="module")
def world():
    """Written-off loans stay on the tape for three more months, in which some money comes back."""
    world = simulate(6, 12_000, 24)
    ended = world.tape.query("state == 'written off'")
    later = [
        ended.assign(month=ended.month + pd.DateOffset(months=after), back=(ended.balance * share).round(2))
        for after, share in ((1, 0.1), (2, 0), (3, 0.03))
    ]
    tape = pd.concat([world.tape.assign(back=0.0), *later]).query("month <= '2025-12-01'")
    tape = tape.sort_values(["id", "month"], ignore_index=True)
    is_off = tape.state == "written off"
    return world, tape.assign(off=tape.balance.where(is_off & (is_off.groupby(tape.id).cumsum() == 1), 0))


def by_month(rows, key):
    return pd.Series({pd.Timestamp(row["month"]): row[key] for row in rows}, dtype=float)


@pytest.mark.parametrize("form", ["last balance", "zeroed", "monthly amounts", "running totals", "negative"])
def test_write_offs_recoveries_and_the_net_loss_rate(world, form):
    world, tape = world
    stated = {} if form in ("last balance", "zeroed") else {"written_off_amount": "off"}
    given = tape.copy()
    if form == "zeroed":
        tape = tape.assign(off=tape.balance.shift().where(tape.off > 0, 0))
        given.loc[given.state == "written off", "balance"] = 0
    if form == "running totals":
        given[["off", "back"]] = tape.groupby("id")[["off", "back"]].cumsum()
    if form == "negative":
        given[["off", "back"]] *= -1
    results = figures(world.config(tape=given, recovered="back", **stated))
    sums = tape.groupby("month")[["off", "back"]].sum()
    owed = tape.query("state == 'open'").groupby("month").balance.sum()
    rate = 12 * (sums.off - sums.back) / ((owed + owed.shift()) / 2)
    for key, expected in (("written_off", sums.off), ("recovered", sums.back), ("net_loss_rate", rate)):
        assert by_month(results["losses"], key).to_numpy() == approx(expected.to_numpy(), nan_ok=True)
    first = world.applications.query("decision == 'funded' and date < '2024-02'")
    own = tape[tape.id.isin(first.id)]
    last = [row for row in results["vintage_losses"] if row["cohort"] == "2024-01"][-1]
    assert last["rate"] == approx((own.off - own.back).sum() / first.amount.sum())


def test_a_recovery_that_repeats_past_the_debt_must_be_explained(world):
    world, tape = world
    repeated = tape.assign(back=(0.9 * tape.balance).where(tape.state == "written off", 0))
    assert "recovered_is" in str(refusal(world.config(tape=repeated, recovered="back")))
    results = figures(world.config(tape=repeated, recovered="back", recovered_is="to_date"))
    assert by_month(results["losses"], "recovered").sum() == approx(0.9 * tape.off.sum())


def test_the_flow_of_arrears(world):
    world, tape = world
    before, after = (tape[tape.month == month].set_index("id") for month in ("2025-11-01", "2025-12-01"))
    was, now = (one.query("dpd >= 30 and state == 'open'") for one in (before, after))
    then = after.loc[was.index]
    stays = was.index.intersection(now.index)
    flow = figures(world.config(tape=tape))["arrears_flows"][-1]
    assert flow == {
        "month": "2025-12",
        "opening": was.balance.sum(),
        "new": now.balance.drop(stays).sum(),
        "cured": was.balance[(then.dpd == 0) & (then.state == "open")].sum(),
        "written_off": was.balance[then.state == "written off"].sum(),
        "closed": was.balance[then.state == "repaid"].sum(),
        "lost": 0,
        "paid_down": (was.balance - now.balance)[stays].sum(),
        "closing": now.balance.sum(),
    }


def priced(data, **model):
    return figures(config(data, amount="amount", model=MODEL | model, top={"economics": ECONOMICS}))["models"]["m"]


def test_profit_at_each_cutoff_and_the_best_one():
    data = portfolio(40_000)
    model = priced(data, candidate_cutoffs=[633, 577])
    loans = data.query("decision == 'yes'")
    profit = (loans.amount * np.where(loans.bad == 1, -0.7, 0.1)).groupby(loans.score).sum()[::-1].cumsum()
    rows = {row["cutoff"]: row["extra_profit"] for row in model["cutoffs"]}
    assert {633, 577} <= rows.keys() and model["profit"]["value"] == approx(profit[600])
    for cutoff, extra in rows.items():
        if cutoff >= 600:
            assert extra["value"] == approx(profit[cutoff] - profit[600], abs=1e-3)
        else:
            assert extra["value"] is None and extra["low"] < extra["high"]
    best = model["best_cutoff"]
    assert best["cutoff"] == profit.idxmax() and best["beats_today"] and not best["may_be_looser"]
    assert best["loosest"] <= 626 <= best["tightest"] < 650  # where the simulated chance of going bad is 1 in 8


def test_profit_needs_the_amounts():
    data = portfolio()
    model = priced(data.assign(amount=data.amount.where(data.index % 5 > 0)))
    assert model["best_cutoff"] is None and all(row["extra_profit"]["low"] is None for row in model["cutoffs"])


@pytest.mark.parametrize(
    ("economics", "amount", "words"),
    [
        ({"margin": -0.1}, "amount", "margin must be greater than or equal to 0"),
        ({"loss_given_default": 70}, "amount", "write 0.05 for 5%"),
        ({"margin": None}, "amount", "margin is required"),
        ({}, None, "needs applications.amount"),
    ],
)
def test_impossible_economics(economics, amount, words):
    with pytest.raises(ConfigError, match=words):
        figures(config(portfolio(50), amount=amount, top={"economics": ECONOMICS | economics}))


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_a_gap_in_a_running_total_counts_nothing_twice(world, gap):
    world, tape = world
    sums = tape.groupby("id").back.cumsum().mask(tape.month == "2025-06-01", gap)
    results = figures(world.config(tape=tape.assign(back=sums), recovered="back", recovered_is="to_date"))
    assert by_month(results["losses"], "recovered").sum() == approx(sums.groupby(tape.id).max().sum())


def test_one_loan_written_off_in_two_parts_makes_no_running_total(world):
    world, tape = world
    tape = tape[(tape.state != "written off") | (tape.off > 0)].copy()
    own = tape.index[tape.id == tape.id[tape.off > 0].iloc[0]][-2:]
    tape.loc[own, "off"] = np.array([0.3, 0.7]) * tape.off[own[-1]]
    results = figures(world.config(tape=tape, written_off_amount="off"))
    assert by_month(results["losses"], "written_off").sum() == approx(tape.off.sum())


def test_the_best_cutoff_is_not_moved_by_bad_declines_inside_it():
    data = portfolio(20_000)
    data.loc[(data.score > 600) & (data.score < 700) & (data.index % 2 == 0), "decision"] = "no"
    data["bad"] = np.where(data.decision == "no", 1, data.index % 97 == 0).astype(int)
    outcome = {"column": "bad", "bad": [1], "good": [0], "window_months": 0, "known_for_all": True}
    found = figures(config(data, amount="amount", outcome=outcome, top={"economics": ECONOMICS}))["models"]["m"]
    assert found["best_cutoff"]["cutoff"] == 600


def test_no_extra_amount_is_given_where_many_amounts_are_blank():
    data = portfolio()
    rows = priced(data.assign(amount=data.amount.mask(data.index % 2 == 0)))["cutoffs"]
    assert {row["extra_amount"] for row in rows} == {None}
