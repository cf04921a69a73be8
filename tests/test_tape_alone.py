"""A tape with no applications, a one-file panel, and a wide tape."""

import pandas as pd
import pytest
from helpers import assert_close, figures, states, without

import riskreport
from benchmarks.lender import simulate


@pytest.fixture(scope="module")
def world():
    return simulate(5, 4000, 26)


def panel_of(world):
    loans = world.applications.query("decision == 'funded'")
    return loans, world.tape.merge(loans[["id", "date", "amount", "score", "channel"]], on="id")


def settings_for(world, applications, tape, **outcome):
    settings = world.config(applications, tape, **outcome)
    del settings["applications"]["decision"]
    settings["applications"]["segments"] = ["channel"]
    return settings


@pytest.mark.parametrize("lacking", ["applications", "outcome"])
def test_a_panel_equals_its_two_files(world, lacking):
    loans, panel = panel_of(world)
    panel.loc[panel.duplicated("id"), "score"] -= 100  # only the earliest row is the application
    panel.sample(frac=1, random_state=0).to_csv("panel.csv", index=False)
    settings = settings_for(world, "panel.csv", "panel.csv")
    del settings[lacking]["source"]
    assert_close(without(figures(settings)), without(figures(settings_for(world, loans, world.tape))))


def test_with_no_date_the_first_months_loans_count_in_the_book_alone(world):
    loans, panel = panel_of(world)
    late_start = panel[panel.month >= "2024-03"].drop(columns="date")
    results = figures({"outcome": world.config(tape=late_start)["outcome"]})
    first = late_start.groupby("id").month.min()
    whole = figures(settings_for(world, loans, world.tape))
    assert states(results)["older_than_tape"] == (first == "2024-03-01").sum()
    assert results["book"] == whole["book"] and results["roll_rates"] == whole["roll_rates"]
    counted = [{row["month"]: (row["booked"], row["bad"]) for row in one["months"]} for one in (results, whole)]
    assert counted[0] == {month: row for month, row in counted[1].items() if month > "2024-03"}


def wide_of(world):
    loans, _ = panel_of(world)
    cells = world.tape.pivot(index="id", columns="month", values=["dpd", "balance"])
    months = {f"{month:%Y-%m}": f"{month:%Y%m}" for month in cells["dpd"]}
    cells.columns = [f"{name}{month:%Y%m}" for name, month in cells]
    wide = loans.join(cells, on="id").join(world.tape.groupby("id").state.last(), on="id")
    columns = {name: {month: name + suffix for month, suffix in months.items()} for name in ("dpd", "balance")}
    return loans, wide, {"date": None, "column": None, "months": columns["dpd"], "balance": columns["balance"]}


@pytest.mark.parametrize("lacking", ["applications", "outcome", None])
def test_a_wide_tape_equals_the_long_one(world, lacking):
    loans, wide, outcome = wide_of(world)
    settings = settings_for(world, wide, wide, **outcome)
    if lacking:
        del settings[lacking]["source"]
    assert_close(without(figures(settings)), without(figures(settings_for(world, loans, world.tape))))


def test_a_wide_tape_with_no_new_loan_gives_the_book_by_segment():
    wide = pd.DataFrame(
        {"id": range(120), "kind": ["a", "b", "b"] * 40, "m1": [0, 1, 2] * 40, "m2": [-1, 2, "C"] * 40}
    ).astype(str)
    outcome = {"source": wide, "id": "id", "months": {"2024-01": "m1", "2024-02": "m2"}, "unit": "months"}
    outcome |= {"bad_at_least": 3, "closed": {"values": ["C"]}}
    report = riskreport.run({"applications": {"segments": ["kind"]}, "outcome": outcome}, formats="html,xlsx")
    results = report.results
    assert (results["book"]["loans"], results["book"]["past_due"][1]["loans"], results["roll_exits"]) == (80, 40, 40)
    assert [row["past_due_rate"] for row in results["segments"][0]["values"]] == [0, 1]
    assert results["months"] == [] and results["status"] != "green"
