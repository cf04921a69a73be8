"""A tape as servicers really export it gives the clean tape's figures, or a message naming the setting that decides."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import OUTCOME, alerts, config, figures, portfolio, refusal, without

from benchmarks.lender import simulate

LENDER = simulate(1, 1500, 20)
TAPE = LENDER.tape.assign(month=LENDER.tape.month + pd.offsets.MonthEnd(0))
AGE = TAPE.groupby("id").cumcount()
NAMED = {"date": {"from_file_name": "book_%Y%m%d"}}


def results_of(tape, **outcome):
    return figures(LENDER.config(tape=tape, **outcome))


def read(tape, **outcome):
    return without(results_of(tape, **outcome), "reconciliation")


@cache
def clean():
    return read(TAPE)


def saved(tape, name="tape.csv", **options):
    tape.to_csv(name, index=False, **options)
    return name


def headline(results):
    book = results["book"]
    return results["delinquency"], book["loans"], book["past_due"][0]["rate"], alerts(results)


@pytest.mark.parametrize(
    "is_hidden",
    [
        pytest.param(AGE < 6, id="masked while young"),
        pytest.param((AGE < 2) & (TAPE.id % 3 == 0), id="masked for one product"),
        pytest.param(TAPE.dpd >= 30, id="zeroed when late"),
        pytest.param(TAPE.dpd >= 90, id="zeroed when bad"),
    ],
)
def test_a_zero_balance_that_is_no_closed_loan(is_hidden):
    # A repaid loan's last record has no arrears figure, as on the US agencies' tapes.
    tape = TAPE.assign(balance=TAPE.balance.mask(is_hidden, 0), dpd=TAPE.dpd.mask(TAPE.state == "repaid"))
    results = results_of(tape)
    assert headline(results)[1:3] == headline(clean())[1:3]
    assert results["delinquency"]["bad"] == clean()["delinquency"]["bad"]
    by_balance, true_rate = (one["book"]["past_due"][0]["balance_rate"] for one in (results, clean()))
    assert by_balance is None or by_balance == pytest.approx(true_rate, rel=0.1)


def test_a_loan_repaid_from_arrears_is_closed_though_its_last_arrears_stand():
    is_repaid = TAPE.state == "repaid"
    tape = TAPE.assign(dpd=TAPE.dpd.mask(is_repaid & (TAPE.id % 4 == 0), 30))
    assert headline(results_of(tape))[1:3] == headline(clean())[1:3]


@pytest.mark.parametrize("arrears", [0, None])
def test_a_blank_balance_closes_a_loan_only_on_a_tape_that_ends_loans_so(arrears):
    is_repaid = TAPE.state == "repaid"
    tape = TAPE.assign(balance=TAPE.balance.mask(is_repaid), dpd=TAPE.dpd.mask(is_repaid, arrears))
    assert read(tape) == read(tape.assign(balance=TAPE.balance))
    here_and_there = TAPE.assign(balance=TAPE.balance.mask(~is_repaid & (TAPE.index % 50 == 0)))
    assert headline(results_of(here_and_there)) == headline(clean())


def test_a_last_file_that_lost_some_balances_closes_no_open_loan():
    is_lost = (TAPE.month == TAPE.month.max()) & (TAPE.id % 10 < 3)
    results = results_of(TAPE.assign(balance=TAPE.balance.mask((TAPE.state == "repaid") | is_lost)))
    *earlier, last = results_of(TAPE)["book_flows"]
    assert results["book_flows"][:-1] == earlier and results["book"]["loans"] >= last["closing"]
    assert results["book"]["balance"] is None


def test_a_blank_closing_in_the_middle_of_a_month_stays():
    is_repaid, first_day = TAPE.state == "repaid", TAPE.month.dt.to_period("M").dt.to_timestamp()
    tape = TAPE.assign(balance=TAPE.balance.mask(is_repaid))
    middle = tape.assign(month=first_day + pd.Timedelta(days=14))
    end = tape.assign(month=first_day + pd.offsets.MonthEnd(0))[~is_repaid | (TAPE.id % 2 == 0)]
    assert headline(results_of(pd.concat([middle, end]))) == headline(clean())


def test_a_ledgers_sign_in_all_files_or_in_some():
    assert read(TAPE.assign(balance=-TAPE.balance)) == clean()
    is_new = TAPE.month > "2025-06"
    assert read([TAPE[~is_new], TAPE[is_new].assign(balance=lambda tape: -tape.balance)]) == clean()
    assert read(TAPE.assign(balance=TAPE.balance.mask(TAPE.state == "repaid", -3))) == clean()  # overpaid


@pytest.mark.parametrize("blank", ["", "NULL"])
def test_arrears_given_for_late_loans_alone_need_blank_means(blank):
    path = saved(TAPE.assign(dpd=TAPE.dpd.mask(TAPE.dpd == 0)), na_rep=blank)
    assert "column 'dpd'" in str(error := refusal(LENDER.config(tape=path))) and "blank_means" in str(error)
    assert read(path, blank_means="current") == clean()
    assert results_of(path, blank_means="unknown")["delinquency"]["in_doubt"]


def test_an_excluded_code_stays_unknown_when_a_blank_is_current():
    dpd = TAPE.dpd.mask(TAPE.dpd == 0).astype(object).mask(TAPE.id % 9 == 0, "XX").mask(TAPE.id % 9 == 1, 999)
    results = results_of(saved(TAPE.assign(dpd=dpd)), blank_means="current", exclude=["xx", 999])
    assert results["delinquency"] == results_of(TAPE.assign(dpd=TAPE.dpd.mask(TAPE.id % 9 < 2)))["delinquency"]


@pytest.mark.parametrize("own_source", [False, True])
def test_a_flag_on_bad_loans_alone_needs_blank_means_too(own_source):
    data = portfolio()
    outcome = OUTCOME | ({"source": data[data.bad == 1], "id": "id"} if own_source else {})
    flagged = data.assign(bad=data.bad.where(data.bad == 1))
    assert "blank_means" in str(refusal(config(flagged, id="id", outcome=outcome)))
    results = figures(config(flagged, id="id", outcome=outcome | {"blank_means": "current", "good": None}))
    assert without(results, "checks") == without(figures(config(data)), "checks")


@pytest.mark.parametrize("dash", ["-", " -   ", "–", "$ -  ", "- €"])
def test_an_accountants_dash_is_zero(dash):
    dashed = {"balance": TAPE.balance.map("{:,.2f}".format).replace("0.00", dash)}
    dashed["dpd"] = TAPE.dpd.astype(str).replace("0", dash.strip("$€ "))
    assert read(saved(TAPE.assign(**dashed))) == clean()


def test_a_dash_beside_real_zeros_is_blank_wherever_in_the_file_they_are():
    is_blank = (TAPE.dpd == 0) & (TAPE.index < len(TAPE) - 3000)
    tape = TAPE.assign(dpd=TAPE.dpd.astype(str).mask(is_blank, "-"), note="x" * 400)
    assert read(saved(tape), blank_means="unknown") == read(
        TAPE.assign(dpd=TAPE.dpd.mask(is_blank)), blank_means="unknown"
    )


def test_days_past_due_as_a_duration_are_days():
    tape = TAPE.assign(dpd=pd.to_timedelta(TAPE.dpd, "D"))
    tape.to_parquet("tape.parquet")
    assert read(tape) == read("tape.parquet") == read(saved(tape)) == clean()
    assert "outcome.unit" in str(refusal(LENDER.config(tape=tape, unit="months", bad_at_least=3)))
    assert "over the limit" in str(refusal(LENDER.config(tape=tape.assign(dpd=tape.dpd.astype("int64")))))


@pytest.mark.parametrize("flag", [(False, True), (b"\0", b"\1"), ("N", "Y")], ids=str)
def test_a_write_off_flag_however_it_is_stored(flag):
    tape = TAPE.assign(state=[flag[state == "written off"] for state in TAPE.state])
    assert read(tape, also_bad={"column": "state", "values": [1]}) == clean()


STILL_OPEN = TAPE[TAPE.state != "repaid"]
# The 10th of each month, when the loans that will be repaid in it are still on the tape.
MID_MONTH = (
    TAPE[TAPE.state == "open"].assign(month=lambda tape: tape.month + pd.Timedelta(days=10)).query("month < '2026'")
)


def test_of_several_snapshots_in_a_month_the_last_is_the_month():
    both = pd.concat([STILL_OPEN, MID_MONTH])
    for day, records in both.groupby("month"):
        saved(records.drop(columns="month"), f"book_{day:%Y%m%d}.csv")
    assert read("book_*.csv", **NAMED) == read(both) == read(STILL_OPEN)


def test_a_month_delivered_again_replaces_its_first_delivery():
    withdrawn = STILL_OPEN.query("month == '2025-12-31'").iloc[:15].assign(id=lambda tape: tape.id + 10**6)
    assert read([pd.concat([STILL_OPEN, withdrawn]), STILL_OPEN.query("month == '2025-12-31'")]) == read(STILL_OPEN)


def test_a_last_snapshot_that_is_cut_short_is_not_filled_from_the_one_before():
    short = STILL_OPEN[(STILL_OPEN.month < "2025-12") | (STILL_OPEN.id % 4 == 0)]
    assert results_of(pd.concat([short, MID_MONTH]))["incomplete"] == ["tape"]


def test_a_log_gives_each_loans_last_record_of_the_month():
    random = np.random.default_rng(0)
    last = TAPE.assign(month=TAPE.month - pd.to_timedelta(random.integers(0, 14, len(TAPE)), "D"))
    earlier = last.assign(month=last.month - pd.Timedelta(days=14), dpd=last.dpd + 15, state="open", balance=7)
    results = results_of(pd.concat([last, earlier]).sample(frac=1, random_state=0))
    assert without(results, "reconciliation") == clean()
    assert results["reconciliation"]["set_aside"] == [{"role": "outcome", "reason": "replaced", "rows": len(TAPE)}]


def test_billing_cycles_and_closings_on_their_own_day_are_not_taken_for_older_snapshots():
    is_early = (TAPE.id % 4 == 0) | (TAPE.state != "open")
    tape = TAPE.assign(month=TAPE.month.mask(is_early, TAPE.month - pd.Timedelta(days=15)))
    corrected = tape.query("month == '2025-12-31'").iloc[:5]
    assert read([tape, corrected]) == clean()


def with_subtotals(records, label, above=False, **cells):
    parts = []
    for branch, group in records.groupby(records.id % 3):
        total = pd.DataFrame([{"id": label.format(branch), "balance": group.balance.sum(), **cells}])
        parts += [total, group] if above else [group, total]
    grand = pd.DataFrame([{"id": label.format("*"), "balance": records.balance.sum(), **cells}])
    return pd.concat([grand, *parts] if above else [*parts, grand])[records.columns]


@pytest.mark.parametrize(
    ("suffix", "label", "options"),
    [
        ("csv", "Zwischensumme Filiale {}", {}),
        ("csv", "Итого", {"dpd": 12.5, "state": "open"}),
        ("csv", "", {}),
        ("csv", "支店{}", {"above": True}),
        ("xlsx", "Sous-total agence {}", {"dpd": 4}),
    ],
)
def test_subtotals_in_any_language_are_no_accounts(suffix, label, options):
    for day, records in TAPE.groupby("month"):
        table = with_subtotals(records.drop(columns="month"), label, **options)
        (table.to_csv if suffix == "csv" else table.to_excel)(f"book_{day:%Y%m%d}.{suffix}", index=False)
    results = results_of(f"book_*.{suffix}", **NAMED)
    assert without(results, "reconciliation") == clean()
    assert results["reconciliation"]["set_aside"] == [{"role": "outcome", "reason": "not_data", "rows": 4 * 20}]


def test_subtotals_of_a_file_that_is_read_in_several_blocks():
    path = saved(with_subtotals(TAPE.assign(note="x" * 500), "Razem {}"))
    assert Path(path).stat().st_size > 3_000_000 and read(path) == clean()


def test_an_odd_id_with_blank_arrears_is_still_an_account():
    odd = pd.DataFrame({"id": ["MIGRATED", "OLD A"], "month": TAPE.month.max(), "balance": TAPE.balance[:2]})
    assert results_of(saved(pd.concat([TAPE[:1], odd, TAPE[1:]])))["book"]["loans"] == clean()["book"]["loans"] + 2


def test_extracts_that_look_back_erase_no_loan_that_has_left_since():
    extracts = [
        STILL_OPEN[STILL_OPEN.month.between(month - pd.DateOffset(days=70), month) & STILL_OPEN.id.isin(records.id)]
        for month, records in STILL_OPEN.groupby("month")
    ]
    assert read(extracts) == read(STILL_OPEN)


def test_a_large_correction_leaves_the_other_loans():
    assert read([TAPE, TAPE[(TAPE.month == "2025-12-31") & (TAPE.id % 20 < 17)]]) == clean()


@pytest.mark.parametrize("has_second_entry", [TAPE.id % 10 < 7, TAPE.dpd < 60], ids=["some loans", "performing loans"])
def test_a_log_with_month_end_entries_for_only_some_loans(has_second_entry):
    due_days = TAPE.assign(month=TAPE.month - pd.Timedelta(days=14))
    assert read(pd.concat([due_days, TAPE[has_second_entry]])) == clean()


def test_a_month_that_gives_arrears_for_late_loans_alone_is_named():
    tape = TAPE.assign(dpd=TAPE.dpd.mask((TAPE.month > "2025-12") & (TAPE.dpd == 0)))
    said = str(refusal(LENDER.config(tape=tape)))
    assert "in 2025-12" in said and "blank_means" in said
    assert read(tape, blank_means="current") == clean()


def test_months_with_no_arrears_at_all_are_never_taken_as_good():
    stretch = TAPE.assign(dpd=TAPE.dpd.mask(TAPE.month > "2025-07"))
    assert "blank for every open loan from 2025-07 to 2025-12" in str(refusal(LENDER.config(tape=stretch)))
    assert results_of(TAPE.assign(dpd=TAPE.dpd.mask(TAPE.month > "2025-12")))["incomplete"] == ["tape"]


def test_a_payoff_that_is_a_few_days_late_is_good():
    tape = TAPE.assign(dpd=TAPE.dpd.mask((TAPE.state == "repaid") & (TAPE.id % 4 == 0), 5))
    assert headline(results_of(tape)) == headline(clean())


def test_charge_offs_whose_days_run_on_at_no_balance_are_not_in_the_book():
    tape = TAPE.assign(balance=TAPE.balance.mask(TAPE.state == "written off", 0))
    ended = tape[tape.state == "written off"]
    later = [ended.assign(month=ended.month + pd.offsets.MonthEnd(n), dpd=180 + 30 * n) for n in range(1, 20)]
    assert headline(results_of(pd.concat([tape, *later]).query("month < '2026'"), also_bad=None)) == headline(clean())


def test_headings_and_averages_that_go_with_subtotals_are_no_accounts():
    for day, records in TAPE.groupby("month"):
        parts = []
        for branch, group in records.groupby(records.id % 2):
            foot = pd.DataFrame({"id": ["Suma", "Promedio"], "balance": group.balance.agg(["sum", "mean"]).round(2)})
            parts += [pd.DataFrame({"id": [f"Oficina {branch}"]}), group.drop(columns="month"), foot]
        saved(pd.concat(parts), f"book_{day:%Y%m%d}.csv")
    assert read("book_*.csv", **NAMED) == clean()


def test_dated_totals_at_the_foot_are_no_accounts():
    totals = TAPE.groupby("month", as_index=False).balance.sum().assign(id="Total")
    assert read(saved(pd.concat([TAPE, totals]))) == clean()
