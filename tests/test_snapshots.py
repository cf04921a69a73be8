"""Is each application counted once, at its latest state?"""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from helpers import OUTCOME, config, figures, portfolio, refusal, states, status, without

from riskreport.errors import DataError


def save(**frames):
    for name, frame in frames.items():
        frame.to_csv(f"{name}.csv", index=False)


def test_file_10_replaces_file_9():
    data = portfolio()
    save(snap_9=data.iloc[:2000].assign(bad=None), snap_10=data)
    results = figures(config("snap_*.csv", id="id"))
    assert states(results)["replaced"] == 2000
    assert without(results, "reconciliation") == without(figures(config(data)), "reconciliation")


def test_identical_rows_in_one_file_collapse_with_a_finding():
    data = portfolio()
    save(one=pd.concat([data, data.iloc[:5].assign(dti=0)]))
    results = figures(config("one.csv", id="id"))
    assert (states(results)["duplicate"], status(results, "duplicates:applications")) == (5, "amber")


def test_conflicting_rows_in_one_file_are_an_error_that_hides_the_id():
    data = portfolio(10)
    save(one=pd.concat([data, data.iloc[3:4].assign(score=1)]))
    with pytest.raises(DataError, match=r"one.csv, row 12: repeats the id of row 5 .* differs in 'score'") as caught:
        figures(config("one.csv", id="id"))
    assert "A000003" not in str(caught.value)


@pytest.mark.parametrize("earlier", [slice(0, 3000), slice(0, 1500), slice(0, 100)])
@pytest.mark.parametrize("columns", [{}, {"model": None, "date": None}])
def test_files_that_repeat_each_other_need_an_id(earlier, columns):
    data = portfolio()
    if columns and earlier.stop < 3000:
        columns = {"date": None, "amount": "amount"}
    save(a=data.iloc[earlier], b=data)
    with pytest.raises(DataError, match=r"applications\.id"):
        figures(config("?.csv", **columns))


@pytest.mark.parametrize("model", [None, {"score": "score", "higher_is": "safer"}])
@pytest.mark.parametrize("files", [2, 25])
def test_files_of_different_applicants_need_no_id(model, files):
    data = portfolio(20_000)
    save(**{f"part{number}": data.iloc[number::files] for number in range(files)})
    assert figures(config("part*.csv", model=model))["reconciliation"]["rows_counted"] == 20_000


def test_an_undated_status_from_several_files_needs_as_of():
    data = portfolio()
    save(a=data.iloc[:1500], b=data.iloc[1500:])
    with pytest.raises(DataError, match="as_of"):
        figures(config("?.csv", outcome=OUTCOME | {"window_months": 3}))
    assert figures(config("?.csv", outcome=OUTCOME | {"window_months": 3, "as_of": "today"}))["delinquency"]["rate"]


def test_approved_and_declined_may_come_in_separate_files_with_other_columns():
    data = portfolio()
    declined = data[data.decision == "no"].drop(columns=["bad", "decision"]).rename(columns={"score": "Risk_Score"})
    save(approved=data[data.decision == "yes"].iloc[:, ::-1].assign(extra=1), declined=declined)
    second = {"path": "declined.csv", "constants": {"decision": "no"}, "rename": {"Risk_Score": "score"}}
    assert without(figures(config(["approved.csv", second]))) == without(figures(config(data)))
    assert status(figures(config(["approved.csv", second | {"rename": {}}])), "absent_columns") == "amber"


def test_a_file_of_loans_may_not_lack_a_column():
    data = portfolio()
    save(a=data.iloc[:1500], b=data.iloc[1500:].rename(columns={"bad": "bads"}))
    with pytest.raises(DataError, match=r"b\.csv has no column 'bad'.*Did you mean 'bads'"):
        figures(config("?.csv"))


def test_ids_that_an_export_respelt_are_not_counted_twice():
    data = portfolio(300).assign(id=range(1, 301))
    save(a=data, b=data.astype({"id": float}))
    assert states(figures(config("?.csv", id="id")))["replaced"] == 300
    save(a=data.assign(id=data.id.map("{:05d}".format)), b=data)
    with pytest.raises(DataError, match="leading zeros"):
        figures(config("?.csv", id="id"))


@pytest.mark.parametrize(
    "respelt",
    [
        pytest.param(lambda ids: ids.astype(str) + ".0", id="7.0"),
        pytest.param(lambda ids: " " + ids.astype(str) + ".00\t", id="padded"),
        pytest.param(lambda ids: ids.map(lambda one: Decimal(f"{one}.0000000000")), id="decimals"),
    ],
)
def test_one_rule_for_ids_in_every_kind_of_source(respelt):
    data = portfolio(300).assign(id=np.arange(300) + 10**17, date=lambda data: pd.to_datetime(data.date))
    data.astype({"id": str}).to_parquet("a.parquet")
    data.assign(id=respelt(data.id)).to_parquet("b.parquet")
    save(c=data.assign(id=respelt(data.id)), d=data)
    assert states(figures(config(["a.parquet", "b.parquet", "c.csv", "d.csv"], id="id")))["replaced"] == 900


def test_an_id_that_lost_digits_is_refused_in_every_kind_of_source():
    data = portfolio(30).assign(id=np.arange(30) * 1e3 + 1e17, date=lambda data: pd.to_datetime(data.date))
    data.assign(id=data.id.map("{:.5E}".format)).to_parquet("text.parquet")
    save(floats=data)
    for source in (data, "text.parquet", "floats.csv"):
        assert "lost digits" in str(refusal(config(source, id="id")))


def test_an_id_that_is_text_only_far_down_keeps_every_row():
    data = portfolio(60_000).assign(id=lambda data: data.index.astype(str))
    data.loc[59_000, "id"] = "007"
    save(one=data)
    assert figures(config("one.csv", id="id"))["reconciliation"]["rows_counted"] == 60_000


@pytest.mark.parametrize("size", [300, 600_000])
@pytest.mark.parametrize("repeated", [1, 0.8, 0.2])
def test_a_file_that_holds_its_rows_twice_needs_an_id(size, repeated):
    data = portfolio(size)
    twice = pd.concat([data[: int(repeated * size)], data]).sample(frac=1, random_state=0)
    assert "applications.id" in str(refusal(config(twice, amount="amount")))


def test_doubling_shows_even_where_rows_agree_by_chance():
    data = portfolio(30_000)
    assert "applications.id" in str(refusal(config(pd.concat([data, data]), model=None)))


@pytest.mark.parametrize("size", [200, 5000, 600_000])
def test_rows_that_agree_by_chance_need_no_id(size):
    for seed, columns in enumerate([{}, {"model": None}, {"date": None}, {"segments": ["channel"]}]):
        data = portfolio(size, seed=seed)
        for dates in (data.date, data.date.str[:7]):
            assert figures(config(data.assign(date=dates), **columns))["reconciliation"]["rows_counted"] == size
