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
from helpers import figures, full_config, portfolio, require, states, without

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
