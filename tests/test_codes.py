"""A code among numbers is never ranked or binned as a number."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, config, figures, portfolio, refusal, without
from pytest import approx

from riskreport.counts.codes import far_codes
from riskreport.errors import ConfigError


@pytest.mark.parametrize("codes", [[9999], [0], [-1], [999], [-9, 9997, 9998]])
def test_undeclared_codes_for_no_score_are_named(codes):
    data = portfolio()
    coded = data.assign(score=data.score.mask(data.dti < 0.06, np.resize(codes, len(data))))
    said = str(refusal(config(coded)))
    assert "models.m.missing" in said and ", ".join(map(str, codes)) in said
    blank = figures(config(data.assign(score=data.score.mask(data.dti < 0.06))))
    assert without(figures(config(coded, model=MODEL | {"missing": codes}))) == without(blank)


def test_a_code_that_is_new_in_the_period_or_is_most_of_the_rows_is_found():
    data = portfolio()
    for is_code in ((data.date > "2024-12") & (data.dti < 0.1), data.dti < 0.7):
        assert "9999" in str(refusal(config(data.assign(score=data.score.mask(is_code, 9999)))))


def test_scale_says_which_scores_are_real():
    data = portfolio().assign(score=lambda data: data.score.mask(data.dti < 0.05, 0))
    assert figures(config(data, model=MODEL | {"scale": [0, 1000]}))["models"]["m"]["unscored_loans"] == 0
    assert "is outside models.m.scale" in str(refusal(config(data, model=MODEL | {"scale": [300, 1000]})))


@pytest.mark.parametrize("size", [60, 600, 60_000])
def test_real_scores_are_not_taken_for_codes(size):
    for seed in range(30):
        random = np.random.default_rng(seed)
        for scores in (
            random.normal(650, 60, size).round(),
            random.normal(700, 90, size).round(-1).clip(300, 850),
            random.lognormal(0, 2, size).round(),
            random.pareto(1, size).round(2),
            random.poisson(2, size),
            random.integers(1, 11, size),
            np.r_[random.beta(1, 30, size).round(3), [1.0] * 9],
            np.r_[random.normal(600, 30, size), random.normal(60, 9, size)].round(),
        ):
            values, rows = np.unique(scores, return_counts=True)
            assert not len(far_codes(values.astype(float), rows.astype(float))), seed


def test_a_score_column_with_no_score_is_an_error():
    for blank in (None, np.nan, "NA"):
        assert "column 'score': has no score in any row" in str(refusal(config(portfolio().assign(score=blank))))


def drift(before, after, **applications):
    data = pd.DataFrame({"date": ["2024-01-15"] * len(before) + ["2024-02-15"] * len(after), "x": [*before, *after]})
    data.to_csv("x.csv", index=False, sep=";")
    settings = {"source": "x.csv", "date": "date", "features": ["x"], **applications}
    return figures({"applications": settings, "baseline": {"from": "2024-01", "to": "2024-01"}})["features"][0]


def by_hand(before, after, codes_before, codes_after):
    edges = np.r_[-np.inf, np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
    expected, actual = (
        np.r_[pd.cut(values, edges).value_counts(), codes] / (len(values) + codes)
        for values, codes in ((before, codes_before), (after, codes_after))
    )
    return ((actual - expected) * np.log(actual / expected)).sum()


BEFORE, AFTER = np.random.default_rng(0).normal([[70], [74]], 10, size=(2, 2000)).round(2)


@pytest.mark.parametrize("code", [-999, 99999, "Exempt"])
def test_a_features_code_has_a_bin_of_its_own(code):
    psi = drift([*BEFORE, *[code] * 20], [*AFTER, *[code] * 300])
    assert psi["value"] == approx(by_hand(BEFORE, AFTER, 20, 300))
    assert psi["moved_most"]["category"] == str(code)


def test_a_word_may_fill_the_start_of_a_file_with_decimal_commas():
    before, after = ([f"{value:.2f}".replace(".", ",") for value in values] for values in (BEFORE, AFTER))
    assert drift(["k. A."] * 99_000 + before, ["k. A."] * 5 + after)["value"] == approx(
        by_hand(BEFORE, AFTER, 99_000, 5)
    )


def test_a_code_that_the_baseline_lacks_has_its_bin_too():
    assert drift(BEFORE, [*BEFORE, *[-999] * 200])["moved_most"]["category"] == "-999"


def test_a_code_among_the_real_values_is_listed_under_missing():
    psi = drift([*BEFORE, *[66.666] * 20], [*AFTER, *[66.666] * 300], missing={"X": [66.666]})
    assert psi["value"] == approx(by_hand(BEFORE, AFTER, 20, 300))
    with pytest.raises(ConfigError, match="is not listed under features"):
        drift(BEFORE, AFTER, missing={"income": [1]})


def test_few_numbers_among_words_stay_categories():
    values = ["1", "2", "3", "10+ years"] * 50
    assert [one["category"] for one in drift(values, values)["bins"]] == ["1", "2", "3", "10+ years"]


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (np.random.default_rng(0).lognormal(10.5, 0.6, 500).round(), [-999]),
        (np.arange(520, 801, 20), [999]),
        (np.arange(1, 4), [99]),
        (np.arange(300, 851), range(9001, 9016)),
        (np.arange(1, 1000), []),
        (np.arange(-1, 11), []),
    ],
    ids=["income", "banded", "three grades", "many codes", "a scale up to 999", "a scale from -1"],
)
def test_codes_that_are_near_by_the_range_but_not_by_their_form(real, codes):
    values = np.unique(np.r_[real, codes]).astype(float)
    assert list(far_codes(values, np.full(len(values), 10.0))) == list(codes)
