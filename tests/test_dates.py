"""Digits that fit two formats, instants, and the dates in files' names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import OUTCOME, config, figures, portfolio, refusal, without

DATA = portfolio(900, 3, start="2024-04")
DAYS = pd.to_datetime(DATA.date)
# Around the clock, and around each month's first midnight.
LOCAL = DAYS.dt.to_period("M").dt.start_time + pd.to_timedelta(np.arange(900) % 48, "h")
SEOUL = LOCAL.dt.tz_localize("Asia/Seoul")


def months(source, top=None, **options):
    if isinstance(source, pd.Series):
        DATA.assign(date=source).to_csv("loans.csv", index=False)
        source = "loans.csv"
    source = {"path": source, **options} if isinstance(source, str) else source
    return [(row["month"], row["applications"]) for row in figures(config(source, top=top))["months"]]


CLEAN = [("2024-04", 300), ("2024-05", 300), ("2024-06", 300)]


def refused(dates):
    DATA.assign(date=dates).to_csv("loans.csv", index=False)
    return str(refusal(config("loans.csv")))


@pytest.mark.parametrize(
    ("dates", "date_format"),
    [
        (DAYS.dt.strftime("%m%Y").astype(int), "%m%Y"),
        (DAYS.dt.strftime("%m%Y"), "%m%Y"),
        (DAYS.dt.strftime("%y%m%d"), "%y%m%d"),
        (DAYS.dt.strftime("%m01%Y").astype(int), "%m%d%Y"),
        ((DAYS - pd.Timestamp("1960-01-01")).dt.days, "sas"),
        ((DAYS - pd.Timestamp("1960-01-01")).dt.days * 86_400 + 3600, "sas"),
    ],
)
def test_digits_that_fit_two_formats_need_date_format(dates, date_format):
    if dates.iloc[0] == "042024":  # which is no Excel number, and as 20 April is the same month
        assert months(dates) == CLEAN
    else:
        assert "column 'date'" in refused(dates) and "date_format" in refused(dates)
    assert months(dates, date_format=date_format) == CLEAN


def test_200101_is_two_months_and_excel_can_be_asked_for():
    assert "2001-01" in refused(DAYS.dt.strftime("20%m01").str.replace("2004", "2001")) and "2020-01" in refused(
        "200101"
    )
    assert months(pd.Series([42024] * 900), date_format="excel") == [("2015-01", 900)]


def test_digits_that_fit_one_format_need_nothing():
    assert months(DAYS.dt.strftime("%d%m%Y").astype(int)) == months(DAYS.dt.strftime("%m%d%Y")) == CLEAN


def test_a_stated_format_does_not_find_a_day_in_a_month():
    DATA.assign(date="202411").to_csv("loans.csv", index=False)
    assert "does not fit date_format" in str(refusal(config({"path": "loans.csv", "date_format": "%Y%m%d"})))


def mixed_offsets():
    zones = np.array(["UTC", "Asia/Seoul", "America/New_York"])[np.arange(900) % 3]
    return pd.Series([instant.tz_convert(zone) for instant, zone in zip(SEOUL, zones, strict=True)], dtype=object)


def as_parquet(instants, **options):
    pq.write_table(pa.table(DATA.assign(date=instants)), "loans.parquet", store_schema=False, **options)
    return "loans.parquet"


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(lambda: SEOUL.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z"), id="Z"),
        pytest.param(lambda: SEOUL.dt.tz_convert("UTC").dt.strftime("%m/%d/%Y %I:%M %p UTC"), id="AM and PM"),
        pytest.param(lambda: SEOUL.dt.tz_convert("Asia/Kolkata").dt.strftime("%Y%m%d %H:%M:%S%z"), id="half an hour"),
        pytest.param(lambda: mixed_offsets().map(str), id="mixed offsets"),
        pytest.param(lambda: LOCAL, id="no offset"),
        pytest.param(lambda: as_parquet(SEOUL), id="Parquet in UTC"),
        pytest.param(lambda: as_parquet(SEOUL, use_deprecated_int96_timestamps=True), id="INT96"),
    ],
)
def test_an_instant_is_dated_in_the_sources_zone_or_else_the_schedules(source):
    assert months(source(), timezone="Asia/Seoul") == CLEAN
    assert months(source(), {"schedule": {"day": 3, "timezone": "Asia/Seoul"}}) == CLEAN
    assert months(source(), {"schedule": {"day": 3, "timezone": "UTC"}}, timezone="Asia/Seoul") == CLEAN


def test_with_no_zone_one_offset_is_taken_as_written_and_several_need_timezone():
    assert months(SEOUL, {"schedule": {"day": 3}}) == months(DATA.assign(date=SEOUL)) == CLEAN
    assert "timezone" in refused(mixed_offsets().map(str))
    assert "timezone" in str(refusal(config(DATA.assign(date=mixed_offsets()))))
    assert months((mixed_offsets() + pd.Timedelta(days=9)).map(str)) == CLEAN


def test_local_midnights_stored_as_utc_need_timezone():
    source = as_parquet(DAYS.dt.tz_localize("Asia/Seoul"), use_deprecated_int96_timestamps=True)
    assert "timezone" in str(refusal(config(source)))
    assert months(as_parquet(DAYS, use_deprecated_int96_timestamps=True)) == CLEAN


def save_snapshots(name):
    """Each holds all loans so far, with the outcomes known by then."""
    data = portfolio(800, 8, start="2023-09")
    for end in pd.date_range("2023-09", "2024-05", freq="ME"):
        path = Path(name(end))
        path.parent.mkdir(parents=True, exist_ok=True)
        so_far = data[pd.to_datetime(data.date) <= end]
        so_far.assign(bad=so_far.bad * (end.month == 4)).to_csv(path, index=False)
    return without(figures(config(data)), "reconciliation")


def from_snapshots(source):
    return config(source, id="id", outcome=OUTCOME)


@pytest.mark.parametrize(
    "name",
    [
        "loans_%b%Y.csv",
        "Loans %B %Y final.csv",
        "loans_%d.%m.%Y.csv",
        "loans_%m-%d-%y.csv",
        "loans_%m%Y.csv",
        "%d%b%y_v2.csv",
        "export_2024-06-01/loans_%m_%Y.csv",
        "%Y/%b/loans.csv",
        "loans_week%W_%Y.csv",
        "loans_%Y%m%d_0600.csv",
    ],
)
def test_snapshots_are_read_in_the_order_of_the_dates_in_their_names(name):
    clean = save_snapshots(lambda end: end.strftime(name))
    assert without(figures(from_snapshots("**/*.csv")), "reconciliation") == clean


@pytest.mark.parametrize("name", ["loans_%b.csv", "loans_0{day}-%m-2024.csv"])
def test_an_order_in_doubt_is_refused_only_if_rows_are_replaced(name):
    save_snapshots(lambda end: end.strftime(name.format(day=9 - end.month % 8)))
    assert "oldest first under path" in str(refusal(from_snapshots("*.csv")))
    for index, path in enumerate(Path().glob("*.csv")):
        DATA.iloc[index::8].to_csv(path, index=False)
    assert figures(from_snapshots("*.csv"))["reconciliation"]["rows_counted"] == 900


def test_dates_stored_as_midnight_utc_keep_their_day_in_a_western_zone():
    firsts = DAYS.dt.to_period("M").dt.start_time.dt.tz_localize("UTC")
    DATA.assign(date=firsts).to_parquet("loans.parquet")
    schedule = {"schedule": {"day": 3, "timezone": "America/New_York"}}
    assert months(firsts, schedule) == months("loans.parquet", schedule) == CLEAN


def test_another_zones_midnights_as_utc_text_ask_for_the_zone():
    assert "Set timezone" in refused(DAYS.dt.tz_localize("Asia/Seoul").dt.tz_convert("UTC"))
