"""On real PySpark in local mode, results.json equals the embedded engine's."""

import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, cli, config, figures, full_config, portfolio, require, states, without, write_config
from pytest import approx
from test_tape import TAPE, simulated

from riskreport.errors import DataError
from riskreport.render.tables import pick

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


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
def test_too_many_scores_are_grouped_within_the_stated_error(engine, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    typed(portfolio(6000, 2)).assign(score=lambda data: data.score + data.dti).to_parquet("loans.parquet")
    models = {"m": MODEL | {"cutoff": 610.37}, "rival": {"score": "dti", "higher_is": "safer"}}
    settings = config("loans.parquet", segments=["channel"], top={"models": models})
    exact, grouped = figures(settings), figures(settings | {"engine": {"name": engine, "max_scores": 2000}})
    for part, auroc in (
        ("models.m", "auroc.value"),
        ("segments.0", "values.0.auroc.value"),
        ("challengers.0", "challenger_auroc"),
    ):
        error = pick(grouped, f"{part}.grouping_error")
        assert pick(exact, f"{part}.grouping_error") is None and 0 < error < 0.25
        assert pick(grouped, f"{part}.{auroc}") == approx(pick(exact, f"{part}.{auroc}"), abs=error)
    assert grouped["models"]["m"]["confusion"] == exact["models"]["m"]["confusion"]


def test_through_spark_connect(spark):
    typed(portfolio()).to_parquet("loans.parquet")
    settings = full_config("loans.parquet")
    path = write_config(Path("loans.yaml"), settings | {"engine": {"name": "spark", "remote": "local[2]"}})
    done = cli("run", path, "--format", "json")
    assert done.returncode == 0, done.stderr
    assert without(json.loads(Path(done.stdout.splitlines()[-1]).read_text("utf-8"))) == without(figures(settings))
