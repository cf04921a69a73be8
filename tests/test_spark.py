"""On real PySpark in local mode, results.json equals the embedded engine's."""

import importlib.util
import json
import os
import shutil
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, cli, config, figures, full_config, portfolio, refusal, require, states, without, write_config
from pytest import approx
from test_tape import TAPE, simulated

from benchmarks.lender import simulate
from riskreport.errors import DataError, SourceError

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
SPARK = {"engine": "spark"}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    require(importlib.util.find_spec("pyspark") and shutil.which("java"), "PySpark and Java")
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    options = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
    yield session
    session.stop()


def typed(frame, column="date"):
    return frame.assign(**{column: pd.to_datetime(frame[column]).dt.date})


def test_snapshots_duplicates_weights_rivals_and_classes(spark):
    data = typed(portfolio()).assign(
        w=lambda data: 0.5 + data.dti, grade=lambda data: np.where(data.score > 640, "A", "b ")
    )
    data["guess"] = np.where(data.dti > 0.5, "a", "B")
    data.iloc[:2000].assign(bad=np.nan).to_parquet("snap_9.parquet")
    pd.concat([data, data.iloc[:7]]).to_parquet("snap_10.parquet")
    top = {
        "models": {"m": MODEL | {"pd": "pd"}, "grades": {"score": "grade", "order": ["A", "B"]}},
        "classifiers": {"c": {"actual": "grade", "predicted": {"m": "guess"}}},
    }
    settings = full_config("snap_*.parquet", weight="w", features=["dti", "grade"], top=top)
    results = figures(settings | SPARK)
    assert without(results) == without(figures(settings))
    assert (states(results)["duplicate"], states(results)["replaced"]) == (7, 2000)


def test_a_tape_from_a_table(spark, tmp_path):
    applications, tape = simulated(bad_month=14, size=1800)
    typed(applications.iloc[50:]).to_parquet("applications.parquet")
    typed(pd.concat([tape, tape.iloc[:9]]), "month").to_parquet("tape.parquet")
    spark.read.parquet(str(tmp_path / "tape.parquet")).createOrReplaceTempView("tape")

    def settings(source):
        return config(
            "applications.parquet",
            id="id",
            decision=None,
            model=None,
            outcome=TAPE | {"source": source, "balance": "balance"},
        )

    assert without(figures(settings({"table": "tape"}) | SPARK)) == without(figures(settings("tape.parquet")))


def test_bad_data_on_spark_is_named(spark):
    typed(portfolio()).assign(pd=5.0).to_parquet("loans.parquet")
    for source, said in (("loans.parquet", "column 'pd': a PD must be"), ({"table": "missing"}, "cannot be found")):
        with pytest.raises(DataError, match=said):
            figures(full_config(source) | SPARK)
    whole = Path("loans.parquet").read_bytes()
    Path("damaged.parquet").write_bytes(whole[len(whole) // 2 :].rjust(len(whole), b"x"))
    with pytest.raises(SourceError, match=r"damaged\.parquet"):
        figures(full_config("damaged.parquet") | SPARK)


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
def test_too_many_scores_are_grouped_within_the_stated_error(engine, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    typed(portfolio(6000, 2)).assign(score=lambda data: data.score + data.dti).to_parquet("loans.parquet")
    models = {"m": MODEL | {"cutoff": 610.37}, "rival": {"score": "dti", "higher_is": "safer"}}
    settings = config("loans.parquet", segments=["channel"], top={"models": models})
    exact, grouped = figures(settings), figures(settings | {"engine": {"name": engine, "max_scores": 2000}})

    def aurocs(results):
        model, segment, rival = results["models"]["m"], results["segments"][0], results["challengers"][0]
        return [
            (model["auroc"]["value"], model["grouping_error"]),
            (segment["values"][0]["auroc"]["value"], segment["grouping_error"]),
            (rival["challenger_auroc"], rival["grouping_error"]),
        ]

    for (true, no_error), (found, error) in zip(aurocs(exact), aurocs(grouped), strict=True):
        assert no_error is None and 0 < error < 0.25 and found == approx(true, abs=error)
    assert grouped["models"]["m"]["confusion"] == exact["models"]["m"]["confusion"]


def test_through_spark_connect(spark):
    typed(portfolio()).to_parquet("loans.parquet")
    settings = full_config("loans.parquet")
    path = write_config(Path("loans.yaml"), settings | {"engine": {"name": "spark", "remote": "local[2]"}})
    done = cli("run", path, "--format", "json")
    assert done.returncode == 0, done.stderr
    assert without(json.loads(Path(done.stdout.splitlines()[-1]).read_text("utf-8"))) == without(figures(settings))


def assert_engines_agree(settings):
    results = figures(settings | SPARK)
    assert without(results) == without(figures(settings))
    return results


def test_an_untidy_tape(spark):
    lender = simulate(1, 1200, 18, lags=(0.5, 0.5), sold=0.2)
    tape = lender.tape.assign(balance=-lender.tape.balance.mask(lender.tape.groupby("id").cumcount() < 2, 0))
    both = pd.concat([tape, tape.assign(month=tape.month + pd.Timedelta(days=20))]).astype({"state": str})
    both.assign(id=both.id.map(lambda one: Decimal(f"{one}.0000000000"))).to_parquet("tape.parquet")
    applications = lender.applications.assign(id=lender.applications.id.astype(str) + ".0")
    applications.assign(income=applications.income.astype(str).mask(applications.dti > 0.4, "Exempt")).to_parquet(
        "a.parquet"
    )
    settings = lender.config("a.parquet", "tape.parquet")
    settings["applications"] |= {"features": ["income"], "booked_on": "funded_on"}
    results = assert_engines_agree(settings)
    assert results["delinquency"]["good"] and results["book_flows"][-1]["lost"]


def test_instants_fall_in_the_same_month_on_both_engines(spark):
    data = portfolio(600, 3)
    local = pd.to_datetime(data.date.str[:7]) + pd.to_timedelta(data.index % 24, "h")
    data.assign(date=local.dt.tz_localize("Asia/Seoul")).to_parquet("a.parquet", use_deprecated_int96_timestamps=True)
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        results = assert_engines_agree(config({"path": "a.parquet", "timezone": "Asia/Seoul"}))
        assert [row["applications"] for row in results["months"]] == [200] * 3
        assert "timezone" in str(refusal(config("a.parquet") | SPARK))
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert_engines_agree(config("a.parquet"))


def test_spark_reads_the_files_that_the_default_engine_does(spark):
    data = typed(portfolio(600)).replace({"channel": {"web": "web/app + 5%"}})
    data.to_parquet("my loans/date=2024-12-31", partition_cols=["channel"])
    part = next(Path("my loans").rglob("*.parquet"))
    part.rename(part.with_name("000000_0"))
    Path("my loans/README.txt").write_text("notes")
    assert assert_engines_agree(full_config("my loans"))["reconciliation"]["rows_counted"] == 600

    data.assign(bad=0).to_parquet("snap_Dec2024.parquet")
    data.to_parquet("snap_Feb2025.parquet")
    data.assign(bad=0).to_parquet("snap_Jan2025.parquet")
    assert assert_engines_agree(full_config("snap_*"))["delinquency"]["bad"] == data.bad.sum()

    Path("my loans/_delta_log").mkdir()
    Path("my loans/_delta_log/0.json").write_text("{}")
    for path in ("my loans", "my loans/*/*/*.parquet"):
        assert "Delta table" in str(refusal(full_config(path) | SPARK))


def test_intervals_and_sas_day_numbers_on_spark(spark):
    data = portfolio(600).assign(date=lambda data: (pd.to_datetime(data.date) - pd.Timestamp("1960")).dt.days)
    data.to_parquet("a.parquet")
    spark.read.parquet(str(Path("a.parquet").absolute())).selectExpr(
        "*", "make_dt_interval(cast(30 + 60 * bad as int)) as late"
    ).createOrReplaceTempView("late")
    outcome = {"column": "late", "bad_at_least": 90, "window_months": 0}
    results = figures(config({"table": "late", "date_format": "sas"}, outcome=outcome) | SPARK)
    assert (results["period"], results["delinquency"]["bad"]) == ("2024-12", data.bad.sum())


def test_filters_derived_columns_scorecards_and_fairness(spark):
    data = typed(portfolio(2500)).assign(debt=lambda data: data.index % 40, text=lambda data: data.score.astype(str))
    data.to_parquet("loans.parquet")
    models = {"web": MODEL | {"applies_to": {"kind": ["online"]}}, "rest": {"score": "load", "higher_is": "riskier"}}
    settings = config(
        "loans.parquet",
        keep={"amount": {"at_least": 1000}, "date": {"at_most": "2024-11"}},
        drop={"channel": ["na"]},
        derived={
            "load": {"of": "amount", "divided_by": "debt"},
            "size": {"of": "amount", "edges": [9000]},
            "kind": {"of": "channel", "groups": {"online": ["web"]}},
        },
        segments=["size", "dti", "text"],
        protected=["kind"],
        top={"models": models},
    )
    assert without(figures(settings | SPARK)) == without(figures(settings))


@pytest.mark.parametrize("is_wide", [False, True])
def test_a_filtered_tape_alone(spark, is_wide):
    tape = simulate(2, 500, 5).tape.assign(kind=lambda tape: tape.id % 3)
    outcome = {"source": "tape.parquet", "id": "id", "bad_at_least": 60, "window_months": 2}
    if is_wide:
        wide = tape.pivot(index=["id", "kind"], columns="month", values="dpd")
        wide.set_axis(months := wide.columns.strftime("%Y-%m"), axis=1).reset_index().to_parquet("tape.parquet")
        outcome["months"] = {month: month for month in months}
    else:
        typed(tape, "month").to_parquet("tape.parquet")
        outcome |= {"date": "month", "column": "dpd"}
    settings = {"applications": {"drop": {"kind": [0]}, "segments": ["kind"]}, "outcome": outcome}
    assert without(figures(settings | SPARK)) == without(figures(settings))


def test_a_session_holds_no_rows_after_a_run_and_keeps_its_own(spark):
    def held():
        return set(spark.sparkContext._jsc.getPersistentRDDs())

    own = spark.range(5).localCheckpoint()
    before = held()
    data = typed(portfolio(600))
    data.to_parquet("loans.parquet")
    data.assign(score=np.nan).to_parquet("unscored.parquet")
    figures(full_config("loans.parquet") | SPARK)
    with pytest.raises(DataError, match="no score in any row"):
        figures(full_config("unscored.parquet") | SPARK)
    assert held() <= before and own.count() == 5
