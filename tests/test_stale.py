"""Is a month that has arrived only in part held, and a whole one never?"""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from helpers import alerts, build_here, config, figures, finding, portfolio, status
from mailserver import OWNER, TEAM

import riskreport
from benchmarks.lender import simulate
from riskreport.config import load_config
from riskreport.delivery.job import Job

LENDER = simulate(1)
TAPE, APPLICATIONS = LENDER.tape, LENDER.applications
IN_PERIOD = TAPE.month == "2025-12"


def cut(kept):
    return TAPE[~IN_PERIOD | kept]


@pytest.mark.parametrize("closing_records", [True, False])
@pytest.mark.parametrize(
    "tape",
    [
        pytest.param(cut(TAPE.index == TAPE.index[-1]), id="one row"),
        pytest.param(cut(TAPE.id % 10 < 6), id="60%"),
        pytest.param(cut(TAPE.id % 10 < 9), id="one part of ten"),
        pytest.param(cut(TAPE.id <= TAPE.id[~IN_PERIOD].max()), id="no new loans"),
    ],
)
def test_a_short_tape_is_stale_and_nothing_on_outcomes_is_green(tape, closing_records):
    settings = LENDER.config(tape=tape if closing_records else tape[tape.state != "repaid"])
    results = figures(settings | {"thresholds": {"max_past_due_rate": {"amber": 0.9}}})
    assert (alerts(results)[0], results["incomplete"]) == ("freshness:tape", ["tape"])
    assert {status(results, key) for key in ("delinquency_rate", "early_warning", "past_due_limit")} == {"unassessed"}


def test_page_one_gives_no_book_rate_from_a_short_tape():
    page = riskreport.run(LENDER.config(tape=cut(TAPE.id % 50 == 0)), formats="html").paths["html"].read_text("utf-8")
    tile = page.split("Today’s book, 30+ days late")[1].split("</div>")[0]
    assert "the data is incomplete" in tile and "%" not in tile


def test_an_earlier_short_month_is_a_gap_and_no_loan_is_lost_by_it():
    results = figures(LENDER.config(tape=TAPE[(TAPE.month != "2025-03") | (TAPE.id % 2 == 0)]))
    assert "2025-03" in finding(results, "tape_gaps")["message"] and not results["incomplete"]
    assert not results["delinquency"]["in_doubt"]


@pytest.mark.parametrize(("last_day", "stale"), [(16, True), (24, True), (28, False)])
def test_applications_that_stop_early_are_stale_even_with_a_stray_late_row(last_day, stale):
    kept = (APPLICATIONS.date <= f"2025-12-{last_day}") | (APPLICATIONS.index == APPLICATIONS.date.idxmax())
    results = figures(LENDER.config(APPLICATIONS[kept]))
    assert ("applications" in results["incomplete"]) == stale


def test_a_mid_month_snapshot_does_not_pass_for_the_months_end():
    dates = (TAPE.month + pd.offsets.MonthEnd(0)).mask(IN_PERIOD, pd.Timestamp("2025-12-10"))
    assert "day 10" in finding(figures(LENDER.config(tape=TAPE.assign(month=dates))), "freshness:tape")["message"]


@pytest.mark.parametrize(
    "day_of",
    [
        pytest.param(lambda days: days + pd.offsets.MonthEnd(0), id="month ends"),
        pytest.param(lambda days: days + pd.to_timedelta(1 + days.dt.month * 7 % 27 - days.dt.day, "D"), id="a batch"),
        pytest.param(lambda days: days + pd.offsets.Week(0, weekday=4), id="Fridays"),
        pytest.param(lambda days: days + pd.offsets.BDay(0), id="weekdays"),
    ],
)
def test_other_calendars_are_not_stale(day_of):
    data = APPLICATIONS.assign(date=day_of(APPLICATIONS.date))
    settings = {"applications": {"source": data, "date": "date"}}
    assert [month for month in range(1, 13) if figures(settings, f"2025-{month:02d}")["incomplete"]] == []


@pytest.mark.parametrize("size", [1000, 5000])
def test_healthy_lenders_are_never_held(size):
    for seed in range(8):
        lender = simulate(seed, size, seasons=0.2 * (seed % 2), lags=(0.5, 0.3, 0.2) if seed % 4 > 1 else (1,))
        for tape in (lender.tape, lender.tape[lender.tape.state != "repaid"]):
            results = figures(lender.config(tape=tape))
            assert not results["incomplete"] and "tape_gaps" not in alerts(results)


def test_a_lender_of_one_month_loans_with_no_closing_records_is_not_held():
    data = portfolio(6000).query("decision == 'yes'").assign(month=lambda data: pd.to_datetime(data.date.str[:7]))
    rolled_over = data[data.dti < 0.3].assign(month=lambda data: data.month + pd.DateOffset(months=1))
    tape = pd.concat([data, rolled_over]).assign(dpd=np.int8(0))
    outcome = {"source": tape, "id": "id", "date": "month", "column": "dpd", "bad_at_least": 30, "window_months": 2}
    assert not figures(config(data, id="id", outcome=outcome), "2024-12")["incomplete"]


@pytest.mark.parametrize(
    "short", [{"tape": cut(TAPE.id % 10 < 6)}, {"applications": APPLICATIONS[APPLICATIONS.date < "2025-12-17"]}]
)
def test_the_schedule_holds_a_short_month_and_sends_it_when_it_is_whole(mail, short):
    def once(**sources):
        top = {"schedule": {"day": 3}, "email": mail.settings(), "sections": []}
        job = Job(load_config(LENDER.config(**sources) | top), build_here)
        return job.run_due(datetime(2026, 1, 3, 8, tzinfo=UTC), back_off=False)

    assert (once(**short), len(mail.to(TEAM[0]))) == (2, 0)
    assert [message["Subject"] for message in mail.to(OWNER)] == ["[Held] lender: 2025-12"]
    assert (once(), len(mail.to(TEAM[0]))) == (0, 1)


@pytest.mark.parametrize("blank_means", [None, "current"])
def test_a_month_that_lacks_its_late_loans_is_stale(blank_means):
    tape = TAPE.assign(dpd=TAPE.dpd.mask(IN_PERIOD)) if blank_means else cut(TAPE.dpd == 0)
    results = figures(LENDER.config(tape=tape, blank_means=blank_means))
    assert (
        results["incomplete"] == ["tape"] and "shows 0 loans as late" in finding(results, "freshness:tape")["message"]
    )


def test_short_loans_from_a_yearly_peak_leave_together_and_the_month_is_whole():
    months = pd.date_range("2024-01", "2026-02", freq="MS")
    loans = pd.DataFrame({"date": months.repeat(np.where(months.month == 11, 900, 300))}).reset_index(names="id")
    tape = pd.concat(loans.assign(date=loans.date + pd.DateOffset(months=age), dpd=0) for age in range(3))
    outcome = {"source": tape, "id": "id", "date": "date", "column": "dpd", "bad_at_least": 30, "window_months": 3}
    assert figures(config(loans, id="id", decision=None, model=None, outcome=outcome), "2026-02")["incomplete"] == []
