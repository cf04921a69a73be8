"""Does the bad rate equal the truth when loans are booked late, and is it a range when loans drop from view?"""

import numpy as np
import pandas as pd
import pytest
from helpers import OUTCOME, alerts, config, figures, finding, pdf_pages, portfolio, refusal, rows, states, status
from pytest import approx
from test_tape import TAPE, run, tape_of

import riskreport
from benchmarks.lender import config_of, simulate

ON_OUTCOMES = ("delinquency_rate", "early_warning", "decay:champion")


def truth(lender, results):
    return lender.true_rate(results["delinquency"]["from"], results["delinquency"]["to"])


@pytest.mark.parametrize("booked_on", [None, "funded_on"])
@pytest.mark.parametrize(("lags", "last"), [((1,), "12"), ((0, 1), "11"), ((0.5, 0.3, 0.15, 0.05), "09")])
def test_months_on_book_count_from_booking(lags, last, booked_on):
    lender = simulate(1, lags=lags)
    settings = lender.config()
    settings["applications"]["booked_on"] = booked_on
    results = figures(settings)
    assert (results["delinquency"]["to"], results["delinquency"]["unknown"]) == (f"2024-{last}", 0)
    assert results["delinquency"]["rate"] == approx(truth(lender, results), abs=1e-12)
    assert not {"unknown_outcomes", "lost_loans", "freshness:tape"} & set(alerts(results))


def test_a_vintage_stops_at_the_age_that_all_its_loans_have_reached():
    lender = simulate(2, lags=(0.5, 0.3, 0.2))
    loans = lender.applications.dropna().query("'2025-03' <= date < '2025-04'").merge(lender.tape, on="id")
    age = loans.month.dt.month - loans.funded_on.dt.month
    first_late = age[loans.dpd >= 30].groupby(loans.id).min()
    curve = [row["late_rate"] for row in figures(lender.config())["vintages"] if row["cohort"] == "2025-03"]
    assert curve == approx([(first_late <= months).sum() / loans.id.nunique() for months in range(8)])


def test_only_booked_on_can_show_a_long_wait():
    lender = simulate(3, lags=(0, 0, 0, 0, 0.5, 0.5))
    unaided = figures(lender.config())
    assert unaided["delinquency"]["good"] == 0 and "unknown_outcomes" in alerts(unaided)
    settings = lender.config()
    settings["applications"]["booked_on"] = "funded_on"
    results = figures(settings)
    assert results["delinquency"]["rate"] == approx(truth(lender, results), abs=1e-12)


def test_booked_on_delays_a_month_that_has_no_tape_but_a_straggler_does_not():
    data = portfolio().assign(booked=lambda data: pd.to_datetime(data.date) + pd.DateOffset(months=1))
    data.loc[data[data.date.str.startswith("2024-08") & (data.bad == 0)].index[0], "booked"] = "2025-02-01"
    settings = config(data, booked_on="booked", outcome=OUTCOME | {"window_months": 3, "within_window": True})
    assert [figures(settings)["delinquency"][key] for key in ("to", "unknown")] == ["2024-08", 1]
    data.loc[data.bad.first_valid_index(), "booked"] = "2023-01-01"
    assert "column 'booked': is in a month before" in str(refusal(settings))


def test_a_tape_that_starts_late_or_skips_a_month_does_not_move_the_booking():
    lender = simulate(4)
    results = figures(lender.config(tape=lender.tape[lender.tape.month >= "2024-02"]))
    assert results["delinquency"]["from"] == "2024-01"
    assert results["delinquency"]["rate"] == approx(truth(lender, results), abs=1e-12)
    gap = figures(lender.config(tape=lender.tape[lender.tape.month != "2024-12"]))
    assert gap["delinquency"]["to"] == "2024-12"


@pytest.mark.parametrize(
    "trouble",
    [
        {"collections_from": 18},
        {"collections_from": 32},
        {"sold": 0.3},
        {"sold": 0.6, "lags": (0.5, 0.5)},
        {"sold": 0.9},
    ],
)
def test_loans_lost_from_view_give_an_alert_and_a_range_that_holds_the_truth(trouble):
    lender = simulate(5, **trouble)
    results = figures(lender.config())
    delinquency = results["delinquency"]
    assert {"unknown_outcomes", "lost_loans"} & set(alerts(results)) and delinquency["in_doubt"]
    assert delinquency["possible"]["low"] <= truth(lender, results) <= delinquency["possible"]["high"] + 1e-12
    assert status(results, "early_warning") != "green"
    if "unknown_outcomes" in alerts(results):
        assert "green" not in {status(results, key) for key in ON_OUTCOMES}


def test_a_sale_of_most_of_the_book_in_one_month_is_no_repayment():
    lender = simulate(5, months=20)
    tape = lender.tape[(lender.tape.state != "repaid") | (lender.tape.id % 2 == 0) | (lender.tape.month < "2025-04")]
    tape = tape[(tape.month < "2025-04") | (tape.id % 10 == 0)]
    assert figures(lender.config(tape=tape))["delinquency"]["in_doubt"]


def test_a_tape_on_which_a_few_repaid_loans_linger_at_0_still_shows_no_closings():
    lender = simulate(5)
    results = figures(lender.config(tape=lender.tape[(lender.tape.state != "repaid") | (lender.tape.id % 8 == 0)]))
    assert results["delinquency"]["rate"] == approx(truth(lender, results), rel=0.01)
    assert not results["delinquency"]["in_doubt"]


def fixed_terms(terms, instalments, early):
    """A tape on which early settlements end at 0, and loans that reach their term just stop. With the bad rate."""
    random = np.random.default_rng(0)
    months = pd.date_range("2024-01", periods=24, freq="MS")
    records, applications, bad = [], [], []
    for loan in range(2400):
        first, term = loan // 100, terms[loan % len(terms)]
        applications.append((loan, months[first], "funded", 600 + loan % 97, 1000))
        bad.append(random.random() < 0.05)
        settles = random.geometric(early)
        for age, month in enumerate(months[first:]):
            owed = 1000 * (1 - age / term) if instalments else 1000
            if bad[-1] and age <= 5:
                records.append((loan, month, 30 * age, 1000, "written off" if age == 5 else "open"))
            elif not bad[-1] and age < term and age <= settles:
                records.append((loan, month, 0, *((0, "repaid") if age == settles else (owed, "open"))))
    return (
        pd.DataFrame(applications, columns=["id", "date", "decision", "score", "amount"]),
        pd.DataFrame(records, columns=["id", "month", "dpd", "balance", "state"]),
        np.mean(bad[:1200]),
    )


@pytest.mark.parametrize(
    ("terms", "instalments", "early", "marker"),
    [
        ([6], False, 0.02, {}),
        ([12], False, 0.015, {}),
        ([3, 6, 12], True, 0.02, {}),
        ([3, 6, 12], True, 0.1, {}),
        ([6], True, 0.02, {"closed": {"column": "state", "values": ["repaid"]}}),
    ],
)
def test_loans_that_stop_at_their_term_are_repaid_and_not_sold(terms, instalments, early, marker):
    applications, tape, rate = fixed_terms(terms, instalments, early)
    delinquency = figures(config_of(applications, tape, **marker))["delinquency"]
    assert delinquency["rate"] == approx(rate) and not delinquency["in_doubt"]


def test_a_blank_last_record_hides_no_sale_on_a_tape_that_closes_loans_at_0():
    lender = simulate(5, 6000, 24, sold=0.3)
    last = lender.tape.sort_values("month").groupby("id").tail(1)
    sold = last[(last.state == "open") & (last.month < last.month.max())]
    stubs = sold.assign(month=sold.month + pd.DateOffset(months=1), balance=np.nan, dpd=0)
    delinquency = figures(lender.config(tape=pd.concat([lender.tape, stubs])))["delinquency"]
    assert delinquency["in_doubt"] and delinquency["good"] == figures(lender.config())["delinquency"]["good"]


def test_a_booking_date_and_overlapping_snapshots():
    lender = simulate(0, 1500, 18)
    once, twice = lender.config(), lender.config([lender.applications[:50], lender.applications])
    for settings in (once, twice):
        settings["applications"]["booked_on"] = "funded_on"
    assert figures(twice)["delinquency"] == figures(once)["delinquency"]


def test_page_one_leads_with_the_range():
    report = riskreport.run(simulate(5, collections_from=18).config())
    possible = report.results["delinquency"]["possible"]
    assert f"{possible['low']:.2%}–{possible['high']:.1%}" in pdf_pages(report.paths["pdf"])[0]
    assert "left the tape while late" in finding(report.results, "unknown_outcomes")["message"]


def test_a_few_unknown_outcomes_matter_beside_fewer_bad_loans():
    data = portfolio(20_000).assign(bad=lambda data: data.bad.where(data.dti > 0.04) * (data.dti > 0.9))
    assert figures(config(data))["delinquency"]["in_doubt"]


@pytest.mark.parametrize(("closing_records", "expected"), [(True, {"good": 5, "unknown": 1}), (False, {"good": 6})])
def test_a_loan_that_just_stops_is_repaid_only_where_the_tape_shows_no_closings(closing_records, expected):
    tape = tape_of({"open": [0] * 6, "stops": [0, 0]} | {f"paid{n}": [0, 0, 0] for n in range(4)}).assign(balance=9)
    tape.loc[tape.id.str.startswith("paid") & (tape.month == "2024-03") & closing_records, "balance"] = 0
    applications = pd.DataFrame({"id": tape.id.unique(), "date": "2024-01-10"})
    assert states(run(applications, tape, balance="balance")) == expected


@pytest.mark.parametrize(
    ("history", "state"),
    [
        (["-", "-", "-", 0, 0, 0, 0, 0, 0], "good"),
        (["-", "-", "-", "-", 0, 0, 0, 0, 0], "unknown"),
        (["-", "-", "-", "-", 90, 0, 0, 0, 0], "bad"),
        ([0, 0, "-", "-", "-", "-", "-", "-", "-", 0], "unknown"),
    ],
)
def test_a_loan_that_went_unseen_for_long_is_not_good(history, state):
    tape = tape_of({"loan": history, "other": [0] * 10})
    assert states(run(rows("id,date\nloan,2024-01-10"), tape, window_months=8)) == {state: 1}


def brute_force_flows(tape):
    states = tape.pivot(index="id", columns="month", values="state").astype(object).fillna("none")
    for before, month in zip(states.columns, states.columns[1:], strict=False):
        was, now = states[before] == "open", states[month]
        yield {
            "month": f"{month:%Y-%m}",
            "opening": was.sum(),
            "new": (~was & (now == "open")).sum(),
            "closed": (was & (now == "repaid")).sum(),
            "written_off": (was & (now == "written off")).sum(),
            "lost": (was & (now == "none")).sum(),
            "closing": (now == "open").sum(),
        }


@pytest.mark.parametrize("seed", range(5))
def test_the_book_reconciles_whatever_holes_the_tape_has(seed):
    random, lender = np.random.default_rng(seed), simulate(seed, 2000, 20, sold=0.1, lags=(0.6, 0.4))
    tape = lender.tape[(random.random(len(lender.tape)) > 0.02 * seed) & (lender.tape.month != f"2025-0{seed + 1}")]
    reopened = tape.index[(tape.state == "open") & (tape.dpd == 0) & (random.random(len(tape)) < 0.01)]
    tape = tape.assign(state=tape.state.mask(tape.index.isin(reopened), "repaid"))
    flows = figures(lender.config(tape=tape, closed={"column": "state", "values": ["repaid"]}))["book_flows"]
    assert flows == list(brute_force_flows(tape))
    for row in flows:
        assert row["opening"] + row["new"] - row["closed"] - row["written_off"] - row["lost"] == row["closing"]


def test_closed_decides_what_is_open_with_or_without_a_balance():
    lender, closed = simulate(6, 3000), {"column": "state", "values": ["Repaid"]}
    clean = figures(lender.config())
    labelled = figures(lender.config(balance=None, closed=closed))
    assert (labelled["book_flows"], labelled["delinquency"]) == (clean["book_flows"], clean["delinquency"])
    unused_cards = lender.tape.assign(
        balance=lender.tape.balance.mask((lender.tape.id % 3 == 0) & (lender.tape.dpd == 0), 0)
    )
    assert figures(lender.config(tape=unused_cards, closed=closed))["book"]["loans"] == clean["book"]["loans"]


def test_a_loan_closed_from_arrears_is_good():
    tape = tape_of({"a": [0, 30, 30], "b": [0] * 6}).assign(state=lambda tape: np.where(tape.index == 2, "PAID", ""))
    assert states(run(rows("id,date\na,2024-01-10"), tape, closed={"column": "state", "values": "PAID"})) == {"good": 1}


def test_labels_alone_give_no_figure_for_30_days_late():
    lender = simulate(7)
    tape = lender.tape.assign(dpd=np.where(lender.tape.dpd >= 90, "default", "performing"))
    labels = TAPE | {"bad_at_least": None, "bad": ["default"], "good": ["performing"], "window_months": 12}
    report = riskreport.run(lender.config(tape=tape, **labels), formats="html")
    results = report.results
    assert results["delinquency"]["rate"] == approx(truth(lender, results))
    assert {row["late_rate"] for row in results["vintages"]} == {None} and results["early_warning"][-1]["bad_rate"] >= 0
    assert {row["late_rate"]["value"] for row in results["early_warning"]} == {None}
    assert "30 days late" not in report.paths["html"].read_text("utf-8")
