"""Which files are a source: on a disk and in a store alike, and while they are being replaced."""

import hashlib
import http.server
import importlib.util
import threading
import time
from pathlib import Path

import fsspec
import pytest
from helpers import config, figures, full_config, portfolio, refusal, require, without

from riskreport.counts import portfolio as counting
from riskreport.errors import SourceError
from riskreport.sources import remote, stores
from riskreport.sources.file_order import in_date_order

DATA = portfolio(1200)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(remote, "PAUSES", (0, 0))


@pytest.fixture(params=["disk", "store"])
def place(request, tmp_path):
    """Saves files, and gives the prefix of their paths."""
    store, prefix = ("file", "") if request.param == "disk" else ("memory", f"memory://{tmp_path}/")

    def save(files):
        fsspec.filesystem(store, auto_mkdir=True).pipe(
            {f"{tmp_path}/{name}": content for name, content in files.items()}
        )
        return prefix

    return save


def read(source):
    return without(figures(full_config(source)))


TABLES = {
    "Delta": {"lake/loans/_delta_log/000.json": b"{}", "lake/loans/year=2024/a.parquet": DATA.to_parquet()},
    "Iceberg": {"lake/loans/metadata/v1.metadata.json": b"{}", "lake/loans/data/a.parquet": DATA.to_parquet()},
    "Hudi": {"lake/loans/.hoodie/hoodie.properties": b"#", "lake/loans/2024/a.parquet": DATA.to_parquet()},
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_that_keeps_dead_rows_is_refused_however_it_is_named(place, kind):
    prefix = place(TABLES[kind])
    for path in ("lake/loans", "lake", "lake/loans/*/*.parquet", "lake/**/*.parquet", list(TABLES[kind])[1]):
        said = str(refusal(config(prefix + path)))
        assert f"{kind} table" in said and "table with engine: spark" in said


def test_parts_with_no_suffix_are_all_read(place):
    names = ["part-0.parquet", "000001_0", "20240105_101500_00042_abcde_5f0c", "part-3.snappy"]
    files = {f"loans/{name}": DATA.iloc[index::4].to_parquet() for index, name in enumerate(names)}
    prefix = place(files | {"loans/_SUCCESS": b"", "loans/.000001_0.crc": b"x"})
    assert read(prefix + "loans/*") == read(DATA)
    place({"loans/README": b"x", "loans/query-manifest.csv": b"x", "loans/000009_0": b""})
    assert read(prefix + "loans") == read(DATA)
    place({"loans/000004_0": b"cut short"})
    assert "000004_0" in str(refusal(config(prefix + "loans")))


def test_a_stored_column_comes_before_a_folder_of_its_name(place):
    prefix = place({"loans/date=2024-12-31/a.parquet": DATA.to_parquet()})
    assert read(prefix + "loans") == read(prefix + "loans/*/*.parquet") == read(DATA)


def replacing(monkeypatch, replace, times):
    """Calls `replace` in the middle of a run: after the rows are checked, before they are counted."""
    count_totals, calls = counting.count_totals, iter(range(times))

    def interrupted(*arguments):
        if next(calls, None) is not None:
            replace()
        return count_totals(*arguments)

    monkeypatch.setattr(counting, "count_totals", interrupted)


@pytest.mark.parametrize("name", ["loans.parquet", "loans.csv"])
def test_a_file_that_is_replaced_meanwhile_is_read_again(monkeypatch, name):
    def save(data):
        data = data.astype({"date": "datetime64[s]"})
        (data.to_csv if name.endswith("csv") else data.to_parquet)(name, index=False)

    newer = portfolio(2000, seed=3)
    expected = read(newer)
    save(DATA)
    replacing(monkeypatch, lambda: save(newer), times=1)
    results = figures(full_config(name))
    assert without(results) == expected
    assert results["provenance"]["inputs"][0]["sha256"] == hashlib.sha256(Path(name).read_bytes()).hexdigest()
    replacing(monkeypatch, lambda: Path(name).touch(), times=9)
    with pytest.raises(SourceError, match=f"{name} kept changing"):
        figures(full_config(name))


class Drip(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        content = DATA.to_csv(index=False).encode()
        self.server.asked.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        for start in range(0, len(content) // (2 if "cut" in self.path else 1), 10_000):
            self.wfile.write(content[start : start + 10_000])
            time.sleep(self.server.pause)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    require(importlib.util.find_spec("aiohttp"), "aiohttp")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Drip) as server:
        server.asked, server.pause, server.url = [], 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_signed_url_reaches_the_server_as_typed(web):
    path = "/a%2Fb/loans%7E1.csv?signature=x%2By%3D%2f&date=2024-01-01T00%3A00"
    assert read(web.url + path) == read(web.url + "/새 파일.csv") == read(DATA)
    assert web.asked == [path, "/%EC%83%88%20%ED%8C%8C%EC%9D%BC.csv"]


def test_a_download_may_take_longer_than_any_timeout_but_not_stop_short(web, monkeypatch):
    import aiohttp.client

    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=1))  # in place of 300 s
    monkeypatch.setattr(stores, "SILENT_SECONDS", 1)
    web.pause = 0.25
    assert read(web.url + "/loans.csv") == read(DATA) and len(web.asked) == 1
    web.pause = 0
    with pytest.raises(SourceError, match="Cannot read"):
        read(web.url + "/cut.csv")


@pytest.mark.parametrize(
    "names",
    [
        ["Q3-24.csv", "Q4-24.csv", "Q1-25.csv"],
        ["4Q24.csv", "1Q25.csv"],
        ["x_311220242359.csv", "x_020120250700.csv"],
        ["x.csv", "x (1).csv", "x (2).csv"],
        ["1_marketing.csv", "2_decisions.csv"],
        ["x_2411.csv", "x_2412.csv", "x_2501.csv"],
    ],
    ids=lambda names: names[0],
)
def test_names_that_settle_their_order(names):
    assert in_date_order({name: name for name in reversed(names)}) == (names, None)


@pytest.mark.parametrize(
    "names",
    [["x_1224", "x_0125"], ["12-24", "01-25"], ["juillet_2024", "août_2024"], ["LoansNov", "LoansDec"]],
    ids=str,
)
def test_names_that_leave_their_order_in_doubt(names):
    assert "do not settle" in in_date_order({name: f"{name}.csv" for name in names})[1]
