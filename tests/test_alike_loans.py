"""One loan is followed for all that are alike, and repeats are settled among the repeated rows. No figure may tell."""

import numpy as np
import pandas as pd
import pytest
from helpers import config, figures, portfolio, refusal, without

from benchmarks.lender import simulate
from riskreport.loans import accounts, snapshots

LABELS = {"bad_at_least": None, "column": "state", "bad": ["written off"], "good": ["open", "repaid"]}


def untidy(seed):
    """A config and a period, for a tape with a random choice of faults."""
    random = np.random.default_rng(seed)
    lender = simulate(seed, 2500, 20, sold=0.1, lags=(0.6, 0.3, 0.1))
    tape, applications = lender.tape, lender.applications.assign(w=lender.applications.id % 3 + 0.3)

    def some(share):
        return random.random(len(tape)) < share * random.integers(2)

    age = tape.groupby("id").cumcount()
    tape = tape.assign(
        dpd=tape.dpd.mask(some(0.02), 5).mask(some(0.02), -3).mask(some(0.03)),
        balance=tape.balance.mask(some(0.1), 0).mask(some(0.02)).mask(age < random.choice([0, 0, 3]), 0),
        state=tape.state.mask(some(0.01), "repaid"),
        back=np.where(tape.state == "written off", 40.0, np.where(some(0.5), np.nan, 0)),
    )
    tape = tape[~some(0.03) & (tape.month != random.choice(["2025-03", "2030-01"]))]
    outcome = [{}, {"closed": {"column": "state", "values": ["repaid"]}}, {"balance": None}, LABELS][seed % 4]
    outcome = outcome | ({"recovered": "back"} if seed % 4 < 2 else {})
    settings = lender.config(applications[applications.id % 40 > 0], tape, window_months=6, **outcome)
    settings["applications"] |= {"weight": "w" if seed % 3 == 0 else None, "segments": ["channel"]}
    settings["applications"]["booked_on"] = "funded_on" if seed % 5 == 0 else None
    return settings, "2025-09" if seed % 7 < 2 else None


@pytest.mark.parametrize("seed", range(10))
def test_following_every_loan_for_itself_gives_the_same_figures(seed, monkeypatch):
    together = figures(*untidy(seed))
    monkeypatch.setattr(accounts, "TROUBLED", -np.inf)
    assert figures(*untidy(seed)) == together and together["delinquency"]["good"]


def test_loans_whose_months_have_equal_sums_of_powers_are_told_apart():
    """Up to the cubes, so a sum that is a polynomial in the month would take one for the other."""
    unused = {"a": (1, 5, 8, 12), "b": (2, 3, 10, 11)}
    tape = pd.DataFrame(
        {"id": loan, "month": month, "dpd": 0, "balance": 9, "state": "repaid" if age in ages else "open"}
        for loan, ages in unused.items()
        for age, month in enumerate(pd.date_range("2024-01", periods=14, freq="MS"))
    )
    applications = pd.DataFrame({"id": ["a", "b"], "date": "2024-01-05", "decision": "funded", "score": 1, "amount": 9})
    closed = {"column": "state", "values": ["repaid"]}
    flows = figures(simulate(0, 10).config(applications, tape, closed=closed, also_bad=None))["book_flows"]
    assert [age for age, row in enumerate(flows, 1) if row["closed"]] == [1, 2, 5, 8, 10, 12]


@pytest.mark.parametrize("few_repeats", [0, 1], ids=["among all rows", "among the repeated"])
def test_repeats_are_settled_alike_by_either_route(few_repeats, monkeypatch):
    monkeypatch.setattr(snapshots, "FEW_REPEATS", few_repeats)
    lender = simulate(1, 1500, 20)
    tape, applications = lender.tape, lender.applications
    tapes = [
        pd.concat([tape, tape[5::50]]).assign(dpd=lambda rows: rows.dpd.mask(rows.id % 11 == 0, 95)),
        tape[tape.id % 11 == 0],
    ]
    results = figures(lender.config([applications[:90].assign(score=1), applications], tapes))
    assert without(results, "reconciliation", "findings", "status") == without(
        figures(lender.config()), "reconciliation", "findings", "status"
    )
    set_aside = {row["reason"]: row["rows"] for row in results["reconciliation"]["set_aside"]}
    assert set_aside == {"duplicate": len(tape[5::50]), "replaced": len(tapes[1])}
    data = portfolio()
    differing = pd.concat([data, data[7:8].assign(score=1)])
    assert "row 3001: repeats the id of row 8" in str(refusal(config(differing, id="id")))
