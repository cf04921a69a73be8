"""Totals, notes and control records are no loans, and loans that look like them still are."""

from pathlib import Path

import numpy as np
import pytest
from helpers import config, figures, refusal, states
from saved_files import DATA, clean, csv, read_text


def test_a_broker_named_total_is_a_loan():
    Path("a.csv").write_text(
        "broker,date,decision,score,bad\nAcme,2024-01-15,yes,1,0\nTotal Finance,2024-01-15,no,1,\n"
    )
    assert states(figures(config("a.csv"))) == {"good": 1, "declined": 1}


def test_subtotals_and_notes_are_no_loans_even_with_no_date_or_decision():
    Path("a.csv").write_text(
        "channel,score,bad,amount\nTotal,,,60\nweb,1,0,10\nweb,2,1,10\nweb,2,0,10\nweb,2,0,10\nweb Total,,,40\n"
        + "Total Finance,3,0,2\n" * 10
        + "Source: the loan system,,,\n"
    )
    assert states(figures(config("a.csv", date=None, decision=None, amount="amount"))) == {"good": 13, "bad": 1}


def test_a_last_row_that_happens_to_equal_a_sum_is_data():
    Path("a.csv").write_text("bad,n,decision\n0,10,yes\n1,5,yes\n0,5,yes\n,20,no\n")
    assert figures(config("a.csv", date=None, model=None, count="n"))["approval"]["rate"] == 0.5


def with_control_records(trailer, header="HDR|LOANS|20240501\n", frame=DATA, **options):
    return header + csv(frame, sep="|", **options) + trailer


@pytest.mark.parametrize(
    "trailer",
    ["T|400\n", "TRAILER000000402", "TRL|400|6123456.50||||||\n", "99|20240501|401\n\n\x1a", "EOF\n", "(400 rows)\n"],
)
def test_header_and_trailer_records_are_no_loans(trailer):
    assert read_text(with_control_records(trailer)) == clean()
    unnamed = "H|20240501\n" + csv(sep="|", header=False) + trailer
    assert read_text(unnamed, columns=list(DATA)) == clean()


def test_a_trailer_that_counts_more_rows_shows_a_file_cut_short():
    Path("a.txt").write_text(with_control_records("T|400\n", frame=DATA[:300]))
    assert "has 300 rows, but its trailer record counts 400" in str(refusal(config("a.txt")))


def test_a_last_row_that_was_cut_is_no_trailer():
    Path("a.txt").write_text(with_control_records("T401|2024-04-", frame=DATA.assign(id="T" + DATA.index.astype(str))))
    assert "row 403: has 2 fields" in str(refusal(config("a.txt")))


def test_rows_that_are_not_data_are_in_the_reconciliation():
    Path("a.csv").write_text(csv() + f"Gesamt,,,,,,{DATA.amount.sum()},,\nSource: the loan system\n")
    reconciliation = figures(config("a.csv"))["reconciliation"]
    assert reconciliation["set_aside"] == [{"role": "applications", "reason": "not_data", "rows": 2}]
    assert reconciliation["rows_read"] == 400


@pytest.mark.parametrize("trailer", ["TRL|1,200\n", "TRL20240501000001200\n"])
def test_a_trailers_count_may_be_grouped_or_follow_a_date(trailer):
    Path("a.txt").write_text(with_control_records(trailer))
    assert "its trailer record counts 1,200" in str(refusal(config("a.txt")))


@pytest.mark.parametrize("name", ["TR", "T. Brown", "End Street"])
def test_a_last_row_that_starts_like_a_trailer_is_still_a_loan(name):
    is_last = DATA.index == DATA.index[-1]
    data = DATA.assign(note=np.where(is_last, "manual review", ""))
    data.insert(0, "place", np.where(is_last, name, "DE"))
    assert read_text(csv(data)) == clean()


def test_a_rating_called_average_is_no_total():
    data = DATA.dropna().assign(amount=lambda data: data.amount.mask(data.dti < 0.2))[["score", "amount", "bad"]]
    data.insert(0, "rating", np.resize(["Good", "Average", "Poor"], len(data)))
    data.to_csv("a.csv", index=False)
    assert sum(states(figures(config("a.csv", date=None, decision=None))).values()) == len(data)
