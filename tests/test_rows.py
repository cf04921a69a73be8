"""keep, drop and derived give what a script would have, had it been run first."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, config, figures, full_config, portfolio, refusal, states, without

import riskreport
from benchmarks.lender import simulate
from riskreport.errors import ConfigError


def lender(size=3000):
    random = np.random.default_rng(1)
    return portfolio(size, months=18).assign(
        product=random.choice(["Car", "van ", "card"], size),
        staff=random.choice(["Y", "N", None], size, p=[0.05, 0.9, 0.05]),
        debt=random.integers(0, 5000, size),
        income=random.choice([0, -999, *range(10_000, 90_000, 500)], size),
    )


def by_value(results, at=0):
    return {row["value"]: row["loans"] for row in results["segments"][at]["values"]}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_filter_equals_filtering_first_and_every_row_is_accounted_for(kind):
    data = lender()
    chosen = (
        data["product"].ne("card") & data.amount.between(1000.5, 25_000) & data.staff.ne("Y") & (data.date >= "2024-02")
    )
    wrong_elsewhere = data.assign(decision=data.decision.where(chosen, "test"), amount=data.amount.where(chosen, -1))
    getattr(wrong_elsewhere, f"to_{kind}")(f"all.{kind}", index=False)
    keep = {
        "product": ["car", "VAN"],
        "amount": {"at_least": 1000.5, "at_most": 25_000},
        "date": {"at_least": "2024-02"},
    }
    results = figures(full_config(f"all.{kind}", keep=keep, drop={"staff": [True]}))
    assert_close(without(results, "reconciliation"), without(figures(full_config(data[chosen])), "reconciliation"))
    assert states(results)["filtered"] == (~chosen).sum() and sum(states(results).values()) == len(data)


def test_the_filter_sees_the_latest_snapshot():
    data = lender(600).assign(fraud=0)
    data.assign(fraud=(data.index < 50) * 1).to_csv("a_2025-06.csv", index=False)
    data[:120].assign(fraud=(data.index[:120] >= 20) * 1).to_csv("a_2025-07.csv", index=False)
    found = states(figures(config("a_*.csv", id="id", drop={"fraud": [1]})))
    assert (found["filtered"], found["replaced"], sum(found.values())) == (100, 120, 720)


def test_the_tape_of_a_dropped_application_goes_with_it():
    world = simulate(3, 3000, 20)
    chosen = world.applications.query("channel == 'web'")
    own_tape = world.tape[world.tape.id.isin(chosen.id)]
    settings = world.config()
    settings["applications"]["keep"] = {"channel": ["web"]}
    results = figures(settings)
    assert_close(without(results, "reconciliation"), without(figures(world.config(chosen, own_tape)), "reconciliation"))
    assert {"role": "outcome", "reason": "filtered", "rows": len(world.tape) - len(own_tape)} in results[
        "reconciliation"
    ]["set_aside"]


def test_the_page_states_the_filter_but_no_id():
    data = lender(6000)
    settings = config(data, id="id", keep={"product": ["car"], "amount": {"at_least": 1000}}, drop={"id": ["a000007"]})
    page = riskreport.run(settings, formats="html").paths["html"].read_text()
    assert "Only where product is car, and amount is at least 1,000. Left out: id is one of 1 listed." in page


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"keep": {"product": ["car", "vann"]}}, "no row has 'vann'.*Did you mean 'van"),
        ({"drop": {"staff": ["maybe"]}}, "applications.drop lists.*'N', 'Y'"),
        ({"keep": {"product": ["car"]}, "drop": {"product": ["car"]}}, "no row is left"),
        ({"keep": {"amount": {"at_least": 1e9}}}, "no row is left"),
        ({"keep": {"prodct": ["car"]}}, "no column 'prodct'"),
    ],
)
def test_a_filter_that_cannot_be_meant(filters, words):
    with pytest.raises(riskreport.RiskReportError, match=words):
        figures(config(lender(), **filters))


def test_a_file_of_declines_may_not_lack_the_filters_column():
    data = lender()
    data.query("decision == 'yes'").to_csv("loans.csv", index=False)
    data.query("decision == 'no'").drop(columns="product").to_csv("declines.csv", index=False)
    assert "no column 'product'" in str(refusal(config(["loans.csv", "declines.csv"], keep={"product": ["car"]})))


def test_a_derived_column_serves_wherever_a_column_does():
    data = lender()
    ratio = data.debt / data.income.where(data.income > 0)
    derived = {
        "load": {"of": "debt", "divided_by": "income"},
        "band": {"of": "load", "edges": [0.02, 0.1]},
        "kind": {"of": "product", "groups": {"Wheels": ["car", "van"]}},
    }

    def run(source, **more):
        model = {"score": "load", "higher_is": "riskier"}
        settings = config(source, model=model, features=["load"], segments=["band", "kind"], **more)
        return figures(settings)

    results = run(data, derived=derived, missing={"income": [-999]}, drop={"load": {"at_least": 0.3}})
    bands = pd.cut(ratio, [-1, 0.02, 0.1, 9], right=False, labels=["<0.02", "0.02-0.1", "0.1+"])
    kinds = data["product"].replace({"Car": "Wheels", "van ": "Wheels"})
    expected = run(data.assign(load=ratio, band=bands, kind=kinds)[~(ratio >= 0.3)])
    assert_close([results["models"], results["features"]], [expected["models"], expected["features"]])
    assert list(by_value(results)) == ["", "<0.02", "0.02-0.1", "0.1+"]
    assert by_value(results) == by_value(expected) and by_value(results, 1) == by_value(expected, 1)


def test_an_edge_belongs_to_the_band_above():
    data = portfolio(300, months=1).assign(income=[29_999.99, 30_000, 60_000] * 100, decision="yes", bad=0)
    derived = {"band": {"of": "income", "edges": [30_000, 60_000]}}
    found = by_value(figures(config(data, derived=derived, segments=["band"])))
    assert list(found.items()) == [("<30,000", 100), ("30,000-60,000", 100), ("60,000+", 100)]


def test_groups_of_numbers_serve_as_a_pd():
    data = lender()
    model = {"score": "score", "higher_is": "safer", "pd": "chance"}
    chance = {"of": "channel", "groups": {0.1: ["web"], 0.2: ["branch"]}}
    results = figures(config(data, model=model, derived={"chance": chance}))
    judged = data[(data.date >= "2024-07") & data.bad.notna()]
    expected = judged.channel.map({"web": 0.1, "branch": 0.2}).mean()
    assert results["models"]["m"]["calibration"]["overall"]["expected"] == pytest.approx(expected)
    chance["groups"].pop(0.2)
    assert "none of the groups" in str(refusal(config(data, model=model, derived={"chance": chance})))


@pytest.mark.parametrize(
    ("derived", "words"),
    [
        ({"a": {"of": "income", "edges": [5, 3]}}, "rising order, but 5 comes before 3"),
        ({"a": {"of": "b", "edges": [1]}, "b": {"of": "debt", "divided_by": "A"}}, "circle: a > b > a"),
        ({"a": {"of": "a", "edges": [1]}}, "circle: a > a"),
        ({"a": {"of": "product", "groups": {"x": ["car"], "y": ["CAR"]}}}, "'car' under both x and y"),
        ({"a": {"of": "income"}}, "needs divided_by, edges"),
        ({"amount": {"of": "income", "edges": [1]}}, "applications.amount needs numbers"),
    ],
)
def test_a_derived_column_that_cannot_be_made(derived, words):
    with pytest.raises(ConfigError, match=words):
        figures(config(lender(50), amount="amount", derived=derived))


def test_a_segment_of_many_numbers_is_banded_alike_from_text_and_from_numbers():
    data = lender().query("income > 0")
    data.to_parquet("typed.parquet")
    data.assign(income=data.income.map("${:,.2f}".format)).to_csv("text.csv", index=False)
    typed, text = (by_value(figures(config(name, segments=["income"]))) for name in ("typed.parquet", "text.csv"))
    judged = data[(data.date >= "2024-07") & data.bad.notna()]
    assert typed == text and list(typed) == ["<30,000", "30,000-40,000", "40,000-60,000", "60,000-70,000", "70,000+"]
    assert typed["30,000-40,000"] == judged.income.between(30_000, 39_999).sum()


def test_codes_are_not_banded():
    data = lender().assign(branch_no=np.arange(3000) % 25, area=np.arange(3000) % 25)
    data["income"] = data.income.where(data.income > 0, "Exempt")
    derived = {"each": {"of": "area", "groups": {}}}
    results = figures(config(data, segments=["branch_no", "each", "income"], derived=derived))
    assert len(by_value(results)) == len(by_value(results, 1)) == 20 and "Exempt" in by_value(results, 2)


def test_groups_match_a_flag_as_filters_do_and_must_match_something():
    data = portfolio(600, months=1).assign(owns=[True, False, False] * 200, decision="yes", bad=0)

    def grouped(value):
        derived = {"home": {"of": "owns", "groups": {"owner": [value]}, "otherwise": "renter"}}
        return config(data, derived=derived, segments=["home"])

    assert by_value(figures(grouped("yes"))) == {"owner": 200, "renter": 400}
    assert "has none of the values" in str(refusal(grouped("owner")))


def test_every_protected_group_that_is_large_enough_is_judged():
    data = portfolio(20_000).assign(origin=lambda data: "g" + (data.index % 35).astype(str))
    data = data[(data.origin != "g7") | (data.index % 2 == 0)].copy()
    data.loc[(data.origin == "g7") & (data.index % 3 > 0), "decision"] = "no"
    groups = figures(config(data, protected=["origin"]))["fairness"]
    assert len(groups) == 35 and [one["value"] for one in groups if one["status"] == "amber"] == ["g7"]


def test_every_row_with_a_count_of_0_is_reconciled_as_such():
    data = portfolio(600).assign(n=lambda data: data.index % 3)
    results = figures(config(data, count="n"))
    assert (states(results)["zero_count"], results["reconciliation"]["rows_counted"]) == (200, 400)
