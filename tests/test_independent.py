"""Figures against a second way of working them out: published values, scikit-learn, SciPy, pandas or brute force."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, config, figures, full_config, portfolio
from pytest import approx
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

DATA = portfolio(6000).assign(rival=lambda data: data.score + 80 * data.dti)
LOANS = DATA.dropna()


@cache
def results():
    models = {"m": MODEL | {"pd": "pd"}, "rival": {"score": "rival", "higher_is": "safer"}}
    return figures(full_config(DATA, top={"models": models}))


@pytest.mark.parametrize(
    ("bad", "loans", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_wilson_intervals_are_newcombes(bad, loans, low, high):
    """Newcombe (1998), Statistics in Medicine 17, 857-872."""
    data = pd.DataFrame({"bad": [1, 0], "n": [bad, loans - bad]})
    delinquency = figures(config(data, date=None, decision=None, model=None, count="n"))["delinquency"]
    assert (delinquency["low"], delinquency["high"]) == approx((low, high), abs=5e-5)


def test_gini_and_ks_overall_and_by_month():
    model = results()["models"]["m"]
    for row, loans in ((model, LOANS), (model["months"][0], LOANS[LOANS.date < "2024-02"])):
        assert row["gini"] == approx(stats.somersd(loans.bad, -loans.score).statistic)
        assert row["ks"] == approx(stats.ks_2samp(loans.score[loans.bad == 1], loans.score[loans.bad == 0]).statistic)


def test_the_paired_test_equals_delongs_from_every_pair():
    def wins(score):
        bad, good = score[LOANS.bad == 1].to_numpy()[:, None], score[LOANS.bad == 0].to_numpy()
        return (bad < good) + (bad == good) / 2

    lead = wins(LOANS.rival) - wins(LOANS.score)
    error = np.sqrt(sum(lead.mean(axis).var(ddof=1) / lead.shape[1 - axis] for axis in (0, 1)))
    comparison = results()["challengers"][0]
    assert comparison["challenger_auroc"] == approx(roc_auc_score(LOANS.bad, -LOANS.rival))
    assert (comparison["difference"]["value"], comparison["z"]) == approx((lead.mean(), lead.mean() / error))
    assert comparison["p"] == approx(2 * stats.norm.sf(abs(lead.mean() / error)))


def test_brier_jeffreys_and_hosmer_lemeshow():
    calibration = results()["models"]["m"]["calibration"]
    assert calibration["brier"] == approx(brier_score_loss(LOANS.bad, LOANS.pd))
    statistic = 0
    for band in calibration["bands"]:
        loans = LOANS[LOANS.score.between(band["riskiest"], band["safest"])]
        size, bad, expected = len(loans), loans.bad.sum(), loans.pd.mean()
        assert band["jeffreys_p"] == approx(stats.beta.cdf(expected, bad + 0.5, size - bad + 0.5))
        statistic += (bad - size * expected) ** 2 / (size * expected * (1 - expected))
    assert calibration["hosmer_lemeshow"] == approx({"statistic": statistic, "p": stats.chi2.sf(statistic, 10)})


def test_a_tighter_cutoff_gives_up_the_loans_between_and_a_looser_one_adds_some():
    rows = results()["models"]["m"]["cutoffs"]
    for row in (row for row in rows if row["cutoff"] > 600):
        dropped = LOANS[LOANS.score < row["cutoff"]]
        assert row["extra_amount"] == approx(-dropped.amount.sum())
        assert (row["extra_bad"]["value"], row["extra_good"]["value"]) == (
            -dropped.bad.sum(),
            -(dropped.bad == 0).sum(),
        )
        assert row["approval_rate"] == approx((DATA.score >= row["cutoff"]).mean())
    assert rows[-1]["extra_amount"] == approx(DATA.amount[DATA.score.between(rows[-1]["cutoff"], 599)].sum())
