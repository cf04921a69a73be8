"""What does a monthly tape say of each loan, of the book and of young months?"""

import numpy as np
import pandas as pd
import pytest
from helpers import config, figures, finding, later, rows, states, status, without
from pytest import approx

from riskreport.errors import DataError

TAPE = {"id": "id", "date": "month", "column": "dpd", "bad_at_least": 90, "window_months": 4}


def tape_of(histories, start="2024-01"):
    """Each loan's days past due from month 0 on book; "-" is no record and None a blank."""
    records = [
        (loan, str(later(start, age)), dpd)
        for loan, history in histories.items()
        for age, dpd in enumerate(history)
        if dpd != "-"
    ]
    return pd.DataFrame(records, columns=["id", "month", "dpd"])


def run(applications, tape, period=None, **outcome):
    return figures(
        config(applications, id="id", decision=None, model=None, outcome=TAPE | {"source": tape, **outcome}), period
    )


@pytest.mark.parametrize(
    ("history", "state"),
    [
        ([0, 0, 0, 0, 0], "good"),
        ([0, 30, 60, 90, 0], "bad"),
        ([0, 0, 30, 60, 90], "bad"),
        ([0, 0, 0, 30, 60, 90], "good"),
        ([0, 0], "good"),
        ([0, 30, 0], "good"),
        ([0, 30, 60], "unknown"),
        ([0, 30, None, None, None], "unknown"),
        ([None, None, None, None, None], "unknown"),
        (["-", "-", "-", "-", "-", 0], "unknown"),
        ([], "unknown"),
    ],
)
def test_a_loans_state(history, state):
    assert states(run(rows("id,date\nloan,2024-01-10"), tape_of({"loan": history, "other": [0] * 8}))) == {state: 1}


def test_a_write_off_is_bad_and_months_can_be_the_unit():
    tape = tape_of({"a": [0, 0, 0, 0, 0], "b": [0, 1, 2, 3, 4], "c": [0, 1, 2, 0, 0]}).assign(state="open")
    tape.loc[2, "state"] = "Written off"
    applications = rows("id,date\na,2024-01-10\nb,2024-01-10\nc,2024-01-10")
    also_bad = {"column": "state", "values": ["WRITTEN OFF"]}
    assert states(run(applications, tape, bad_at_least=3, unit="months", also_bad=also_bad)) == {"bad": 2, "good": 1}


def test_months_older_than_the_tape_or_beyond_its_end_are_not_judged():
    applications = rows("id,date\nold,2023-11-10\nedge,2023-12-10\nyoung,2024-03-10")
    results = run(
        applications, tape_of({"old": [0] * 6, "edge": [0] * 6, "young": ["-", "-", 0, 30, 60, 90]}), "2024-09"
    )
    assert states(results) == {"immature": 2, "good": 1}
    assert status(results, "freshness:tape") == "amber"


def simulated(bad_month=None, size=9000, months=18):
    random = np.random.default_rng(3)
    month = np.arange(size) % months
    defaults = np.where(random.random(size) < np.where(month == bad_month, 0.4, 0.1), random.integers(3, 9, size), 99)
    applications = pd.DataFrame({"id": np.arange(size), "date": later("2024-01", month).astype(str)})
    loan, age = np.nonzero(np.arange(months) < (months - month)[:, None])
    tape = pd.DataFrame({"id": loan, "month": later("2024-01", month[loan] + age).astype(str), "age": age})
    return applications, tape.assign(dpd=30 * np.maximum(age - defaults[loan] + 3, 0), balance=1000 + loan % 7 * 100)


def test_a_past_period_has_no_look_ahead():
    applications, tape = simulated()
    as_it_was = run(applications[applications.date <= "2024-10"], tape[tape.month <= "2024-10"])
    assert without(run(applications, tape, "2024-10"), "reconciliation") == without(as_it_was, "reconciliation")


def test_the_book_rolls_and_vintages_equal_pandas():
    applications, tape = simulated()
    results = run(applications.iloc[500:], tape, balance="balance")
    now = tape[tape.month == "2025-06"]
    assert (results["book"]["loans"], results["book"]["balance"]) == (len(now), now.balance.sum())
    for row in results["book"]["past_due"]:
        late = now.dpd >= row["at_least"]
        assert (row["rate"], row["balance_rate"]) == approx((late.mean(), np.average(late, weights=now.balance)))
    moves = tape[tape.month == "2025-05"].merge(now, on="id")
    rates = pd.crosstab(moves.dpd_x.clip(upper=90), moves.dpd_y.clip(upper=90), normalize="index")
    assert [row["rate"] for row in results["roll_rates"]] == approx(rates.to_numpy().ravel())
    cohort = tape.merge(applications.iloc[500:].query("date == '2024-03'"), on="id")
    curve = [row["rate"] for row in results["vintages"] if row["cohort"] == "2024-03"]
    assert curve == approx((cohort.dpd >= 90).groupby(cohort.age).mean().tolist())
    assert "500 loans" in finding(results, "orphans")["message"]


def test_repaid_written_off_and_blank_loans_are_not_current():
    tape = rows("""id,month,dpd,balance,state
        a,2024-01,0,10,
        b,2024-01,60,10,
        c,2024-01,0,10,
        d,2024-01,0,10,
        a,2024-02,0,0,
        b,2024-02,0,10,off
        c,2024-02,,10,
        d,2024-02,30,10,""")
    results = run(
        rows("id,date\na,2024-01-10"), tape, balance="balance", also_bad={"column": "state", "values": ["off"]}
    )
    assert (results["book"]["loans"], results["book"]["past_due"][0]["rate"]) == (2, 1)
    assert {(row["from"], row["to"]) for row in results["roll_rates"] if row["loans"]} == {(0, 30), (60, 90)}


def test_a_bad_vintage_shows_after_three_months():
    results = run(*simulated(bad_month=14), window_months=12)
    assert status(results, "early_warning") == "red"
    assert "since Mar 2025" in finding(results, "early_warning")["message"]
    assert [row["cohort"] for row in results["early_warning"] if row["status"] == "red"] == ["2025-03"]
    assert status(run(*simulated(), window_months=12), "early_warning") == "green"


def test_the_month_may_come_from_the_file_name_and_a_gap_is_a_finding():
    applications, tape = simulated(size=900, months=8)
    for month, records in tape.groupby("month"):
        records.drop(columns="month").to_csv(f"book_{month.replace('-', '')}.csv.gz", index=False)
    named = {"date": {"from_file_name": "book_%Y%m"}}
    assert without(run(applications, "book_*", **named)) == without(run(applications, tape))
    assert "2024-03" in finding(run(applications, "book_20240[!3]*", **named), "tape_gaps")["message"]


def test_a_later_file_replaces_one_month_of_a_loan():
    applications, first = rows("id,date\na,2024-01-10"), tape_of({"a": [0, 90, 0, 0, 0]})
    correction = tape_of({"a": ["-", 0]})
    assert states(run(applications, [first, correction])) == {"good": 1}
    with pytest.raises(DataError, match="in the same month"):
        run(applications, pd.concat([first, correction]))


def test_a_later_tape_month_does_not_mature_a_period_that_the_tape_lacks():
    results = run(rows("id,date\na,2024-01-10"), tape_of({"a": [0, 0, 0, 0, "-", 0]}), "2024-05")
    assert states(results) == {"immature": 1}


def test_the_book_carries_the_applications_weights():
    applications, tape = rows("id,date,w\na,2024-01-10,1\nb,2024-01-10,19"), tape_of({"a": [60, 90], "b": [0, 0]})
    results = figures(
        config(applications, id="id", weight="w", decision=None, model=None, outcome=TAPE | {"source": tape})
    )
    assert (results["book"]["past_due"][2]["rate"], results["roll_rates"][0]["loans"]) == (0.05, 19)


def test_a_misspelt_write_off_label_is_refused():
    with pytest.raises(DataError, match="Spell it as the data does"):
        run(
            rows("id,date\na,2024-01-10"),
            tape_of({"a": [0]}).assign(state="WRITTEN-OFF"),
            also_bad={"column": "state", "values": ["WRITTEN_OFF"]},
        )
