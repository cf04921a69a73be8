"""One portfolio gives the same figures from a real database or object store as from a file."""

import importlib.util
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import fsspec
import pandas as pd
import pytest
import sqlalchemy
from helpers import OUTCOME, config, figures, full_config, portfolio, refusal, require, states, without

from benchmarks import servers
from riskreport.errors import DataError, SourceError
from riskreport.sources import remote

DATA = portfolio(2200)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(remote, "PAUSES", (0, 0))


@pytest.fixture(scope="module")
def postgres():
    require(servers.postgres_programs() and importlib.util.find_spec("psycopg"), "PostgreSQL and psycopg")
    with servers.postgres() as url:
        types = {
            "id": "text",
            "date": "timestamp",
            "decision": "text",
            "channel": "text",
            "score": "int",
            "amount": "numeric",
        }
        servers.fill_postgres(url, "loans", DATA.assign(date=DATA.date + " 18:00"), types)
        yield url


@pytest.fixture(scope="module")
def s3():
    require(importlib.util.find_spec("moto") and importlib.util.find_spec("s3fs"), "moto and s3fs")
    with servers.s3() as options:
        yield options


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect("loans.db")) as connection:
        DATA.to_sql("loans", connection, index=False)
    return "sqlite:///loans.db"


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue(request.param)


def test_a_query_gives_the_files_figures(url):
    DATA.to_csv("loans.csv", index=False)
    results = figures(full_config({"url": url, "query": "select * from loans"}))
    assert without(results) == without(figures(full_config("loans.csv")))
    assert servers.PASSWORD not in json.dumps(results)


@pytest.mark.parametrize(
    ("number", "key"),
    [
        ("float8", "id"),
        ("real", "id"),
        ("numeric(12, 6)", "substr(id, 2)::numeric(15)"),
        ("numeric(12, 6)", "(substr(id, 2)::numeric + 1e19)::numeric(20)"),
        ("numeric", "substr(id, 2)::numeric + 1e19"),
    ],
)
def test_a_columns_type_changes_no_figure(postgres, number, key):
    numbers = ", ".join(f"round({name}::numeric, 3)::{number} as {name}" for name in ("pd", "dti", "amount", "bad"))
    query = f"select {key} as id, date, decision, channel, score, {numbers} from loans"
    as_text = f"select id, date, decision, channel, score, {numbers.replace(f'::{number} ', '::text ')} from loans"
    results, expected = (
        figures(full_config({"url": postgres, "query": one, "decimal": "."})) for one in (query, as_text)
    )
    assert without(results) == without(expected)


def test_a_numeric_that_is_no_number_is_blank_or_named(postgres):
    def with_amount(value):
        amount = f"case when id = 'A000007' then {value} else amount end"
        query = f"select id, date, decision, channel, score, pd, dti, bad, {amount} as amount from loans"
        return full_config({"url": postgres, "query": query})

    assert without(figures(with_amount("'NaN'"))) == without(figures(with_amount("null")))
    assert "column 'amount'" in str(refusal(with_amount("'Infinity'")))


def test_a_query_is_run_once(postgres):
    counting = "select * from loans where set_config('a.runs', {}, false) = '1'"
    runs = "(select (coalesce(nullif(current_setting('a.runs', true), ''), '0')::int + 1)::text)"
    results = figures(full_config({"url": postgres, "query": counting.format(runs)}))
    assert results["reconciliation"]["rows_read"] == len(DATA)


def test_period_end_is_bound_and_includes_the_last_day(url):
    results = figures(full_config({"url": url, "query": "select * from loans where date <= :period_end"}), "2024-02")
    assert results["reconciliation"]["rows_read"] == (DATA.date < "2024-03").sum()
    assert "after_period" not in states(results)


def test_a_query_cannot_write(url):
    with pytest.raises(DataError, match="may only read"):
        figures(full_config({"url": url, "query": "delete from loans returning *"}))
    assert figures(full_config({"url": url, "query": "select * from loans"}))["reconciliation"]["rows_read"] == len(
        DATA
    )


def test_a_missing_sqlite_file_is_not_created():
    with pytest.raises(DataError, match="does not exist"):
        figures(full_config({"url": "sqlite:///none.db", "query": "select 1"}))
    assert not Path("none.db").exists()


def test_a_dead_database_is_retried_and_named_without_its_password(postgres, caplog):
    dead = f"postgresql://risk:{servers.PASSWORD}@127.0.0.1:{servers.free_port()}/loans"
    with pytest.raises(SourceError, match=r"postgresql://risk:\*\*\*@127") as caught:
        figures(full_config({"url": dead, "query": "select 1"}))
    assert caught.value.exit_code == 1 and caplog.text.count("Trying again") == 2
    assert servers.PASSWORD not in str(caught.value) + caplog.text


def test_a_connection_lost_half_way_is_read_again_from_the_start(postgres):
    cut = "case when id = 'A002000' and now() < '{}' then pg_terminate_backend(pg_backend_pid()) end"
    once = f"select *, {cut} as cut from loans"
    query = once.format((pd.Timestamp.now("UTC") + pd.Timedelta(seconds=3)).isoformat())
    remote.PAUSES = (3.1,)
    assert figures(full_config({"url": postgres, "query": query}))["reconciliation"]["rows_read"] == len(DATA)


def test_a_missing_driver_gives_the_pip_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(SourceError, match=r"pip install 'psycopg\[binary\]'"):
        figures(full_config({"url": "postgresql://127.0.0.1/loans", "query": "select 1"}))


def test_a_glob_of_over_a_thousand_objects(s3):
    objects = {
        f"loans/many/part_{n}.csv": DATA.iloc[2 * n : 2 * n + 2].to_csv(index=False).encode() for n in range(1100)
    }
    fsspec.filesystem("s3", **s3).pipe(objects, batch_size=16)
    results = figures(full_config({"path": "s3://loans/many/part_*.csv", "storage_options": s3}))
    assert without(results) == without(figures(full_config(DATA)))
    assert results["provenance"]["inputs"][10]["name"] == "s3://loans/many/part_10.csv"
    assert servers.PASSWORD not in json.dumps(results)


def test_a_partitioned_folder_in_a_store(s3):
    DATA.to_parquet("folder", partition_cols=["channel"])
    fsspec.filesystem("s3", **s3).put("folder", "loans/folder", recursive=True)
    assert without(figures(full_config({"path": "s3://loans/folder", "storage_options": s3}))) == without(
        figures(full_config(DATA))
    )


def test_a_missing_object_is_wrong_data_and_a_dead_store_is_a_fault(s3):
    with pytest.raises(DataError, match="No file matches"):
        figures(full_config({"path": "s3://loans/none_*.csv", "storage_options": s3}))
    dead = s3 | {
        "endpoint_url": f"http://127.0.0.1:{servers.free_port()}",
        "config_kwargs": {"retries": {"max_attempts": "0"}},
    }
    with pytest.raises(SourceError, match=r"Cannot read s3://loans/a\.csv") as caught:
        figures(full_config({"path": "s3://loans/a.csv", "storage_options": dead}))
    assert servers.PASSWORD not in str(caught.value)


def test_a_variable_inside_a_url_or_query_is_shown_by_its_name(sqlite, monkeypatch):
    monkeypatch.setenv("KEY", "s3cret_key")
    with pytest.raises(DataError, match=r"no such table: \$\{KEY\}"):
        figures(full_config({"url": sqlite, "query": "select * from ${KEY}"}))
    fsspec.filesystem("memory").pipe("/s3cret_key/a.csv", DATA.to_csv(index=False).encode())
    assert "s3cret_key" not in json.dumps(figures(full_config("memory://${KEY}/a.csv")))


@pytest.mark.parametrize("protocol", ["file", "s3"])
def test_leftovers_are_skipped_and_a_delta_table_is_refused(protocol, request, tmp_path):
    options = request.getfixturevalue("s3") if protocol == "s3" else {"auto_mkdir": True}
    store, folder = fsspec.filesystem(protocol, **options), "s3://loans/job" if protocol == "s3" else f"{tmp_path}/job"
    store.pipe(f"{folder}/part.parquet", DATA.to_parquet())
    store.pipe(f"{folder}/_temporary/part.parquet", DATA.assign(id=DATA.id + "x").to_parquet())
    for path in (folder, f"{folder}/*", f"{folder}/**/*.parquet"):
        results = figures(full_config({"path": path, "storage_options": options}))
        assert results["reconciliation"]["rows_read"] == len(DATA)
    store.pipe(f"{folder}/_delta_log/0.json", b"{}")
    with pytest.raises(DataError, match="Delta table"):
        figures(full_config({"path": folder, "storage_options": options}))


@pytest.fixture(scope="module")
def mariadb():
    require(servers.mariadb_program() and importlib.util.find_spec("pymysql"), "MariaDB and PyMySQL")
    with servers.mariadb() as url:
        engine = sqlalchemy.create_engine(url)
        DATA.to_sql("loans", engine, index=False)
        with engine.begin() as connection:
            connection.exec_driver_sql("ALTER TABLE loans ADD written_off BIT(1)")
            connection.exec_driver_sql("UPDATE loans SET written_off = bad")
            connection.exec_driver_sql("CREATE PROCEDURE tidy() DROP TABLE loans")
        engine.dispose()
        yield url


@pytest.fixture
def psycopg2(postgres):
    require(importlib.util.find_spec("psycopg2"), "psycopg2")
    return postgres.replace("postgresql:", "postgresql+psycopg2:")


@pytest.mark.parametrize(
    ("server", "query"),
    [
        ("mariadb", "drop table loans"),
        ("mariadb", "/* tidy */ truncate loans"),
        ("mariadb", "call tidy()"),
        ("mariadb", "select * from loans into outfile 'copy.txt'"),
        ("psycopg2", "select * from loans; commit; delete from loans; commit; select * from loans"),
        ("psycopg2", "with gone as (delete from loans returning *) select * from gone"),
        ("sqlite", "vacuum into 'copy.db'"),
    ],
)
def test_no_statement_can_write(server, query, request):
    url = request.getfixturevalue(server)
    assert "may only read" in str(refusal(full_config({"url": url, "query": query})))
    harmless = (
        "-- all; of it\n(select * from loans where channel <> ';commit');"
        if server != "sqlite"
        else "select * from loans;"
    )
    assert without(figures(full_config({"url": url, "query": harmless}))) == without(figures(full_config(DATA)))


def test_a_bit_column_is_0_and_1(mariadb):
    source = {"url": mariadb, "query": "select *, bad * 0 as never from loans"}
    outcome = OUTCOME | {"column": "never", "also_bad": {"column": "written_off", "values": [1]}}
    assert figures(full_config(source, outcome=outcome))["delinquency"]["bad"] == DATA.bad.sum()


def test_an_interval_is_days(postgres):
    source = {"url": postgres, "query": "select *, make_interval(days => (30 + 60 * bad)::int) as late from loans"}
    outcome = {"column": "late", "bad_at_least": 90, "window_months": 0}
    assert figures(full_config(source, outcome=outcome))["delinquency"]["bad"] == DATA.bad.sum()


@pytest.mark.parametrize(("zone", "time"), [("Asia/Seoul", "0 hours"), ("America/New_York", "1 month -1 second")])
def test_timestamptz_is_dated_and_bounded_in_the_lenders_zone(postgres, zone, time):
    instant = f"(date_trunc('month', date) + interval '{time}') at time zone '{zone}'"
    query = f"select * from (select {instant} as date, decision from loans) dated where date <= :period_end"
    source = {"url": postgres + "?options=-ctimezone%3DUTC", "query": query, "timezone": zone}
    months = figures(config(source, model=None, outcome=None), "2024-06")["months"]
    assert {row["month"]: row["applications"] for row in months} == DATA.date[DATA.date < "2024-07"].str[
        :7
    ].value_counts().to_dict()


@pytest.mark.parametrize(
    ("server", "query"),
    [
        ("postgres", "select id::int as date from loans"),
        ("postgres", "select 'A0000-key' 'x' from loans"),
        ("mariadb", "select * from loans where where id = 'A0000-key'"),
    ],
)
def test_a_servers_message_repeats_no_cell_and_no_literal(server, query, request):
    said = str(refusal(config({"url": request.getfixturevalue(server), "query": query})))
    assert "The query on" in said and "A0000" not in said
