"""The statistics against scikit-learn and brute force, on seeded random input."""

import doctest

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics as sklearn

from benchmarks import brute_force
from riskreport import metrics
from riskreport.metrics import arrays
from riskreport.metrics.classes import classification
from riskreport.metrics.rates import Rate, difference_p, mix_and_rate, wilson
from riskreport.metrics.tally import Mass
from riskreport.metrics.trend import firth

seeds = pytest.mark.parametrize("seed", range(8))


def loans(seed, size=300):
    random = np.random.default_rng(seed)
    score = random.normal(size=size).round(seed % 3)
    return random.random(size) < 1 / (1 + np.exp(1 - score)), score, random.uniform(0.2, 5, size)


def test_the_examples_in_the_docstrings():
    outcome = doctest.testmod(arrays)
    assert outcome.attempted and not outcome.failed


@seeds
def test_auroc_and_ks_equal_scikit_learn(seed):
    bad, score, weight = loans(seed)
    for weights in (None, weight):
        expected = sklearn.roc_auc_score(bad, score, sample_weight=weights)
        assert metrics.auroc(bad, score, higher_is="riskier", weight=weights).value == approx(expected, abs=1e-12)
        assert metrics.auroc(bad, -score, higher_is="safer", weight=weights).value == approx(expected, abs=1e-12)
    assert metrics.ks(bad, score) == approx(stats.ks_2samp(score[bad], score[~bad]).statistic, abs=1e-12)


@seeds
def test_the_interval_is_delongs_and_ignores_the_scale_of_weights(seed):
    bad, score, _ = loans(seed)
    wins = (np.sign(score[bad][:, None] - score[~bad]) + 1) / 2
    half = 1.959963984540054 * np.sqrt(wins.mean(1).var(ddof=1) / bad.sum() + wins.mean(0).var(ddof=1) / (~bad).sum())
    for weight in (None, np.full(len(bad), 50.0)):
        assert metrics.auroc(bad, score, higher_is="riskier", weight=weight).low == approx(
            wins.mean() - half, abs=1e-12
        )


@seeds
def test_gains_share_out_ties_in_proportion(seed):
    bad, score, _ = loans(seed)
    smoothed = np.array([bad[score == value].mean() for value in np.sort(score)[::-1]])
    assert [row.bad for row in metrics.gains(bad, score, higher_is="riskier")] == approx(
        smoothed.reshape(10, -1).sum(1)
    )


@pytest.mark.parametrize("order", [1, -1])
def test_equal_scores_are_a_coin_toss_whatever_the_row_order(order):
    bad = ([1] * 10 + [0] * 90)[::order]
    assert metrics.auroc(bad, [5] * 100, higher_is="safer").value == 0.5
    assert [row.bad for row in metrics.gains(bad, [5] * 100, higher_is="safer")] == approx([1] * 10)


@seeds
def test_confusion_figures_equal_scikit_learn(seed):
    bad, score, _ = loans(seed)
    ours = metrics.confusion(bad, score, cutoff=0, higher_is="riskier")
    assert [ours.tn, ours.fp, ours.fn, ours.tp] == sklearn.confusion_matrix(bad, score > 0).ravel().tolist()
    assert (ours.precision, ours.recall, ours.f1) == approx(
        sklearn.precision_recall_fscore_support(bad, score > 0, average="binary")[:3]
    )


@seeds
def test_several_classes_equal_scikit_learn(seed):
    random = np.random.default_rng(seed)
    actual, predicted = random.integers(0, 4, 200), random.integers(0, 3, 200)
    ours = classification(sklearn.confusion_matrix(actual, predicted).astype(float), list("abcd"))
    precision, recall, f1, _ = sklearn.precision_recall_fscore_support(
        actual, predicted, average="macro", zero_division=0
    )
    assert (ours.macro_precision, ours.macro_recall, ours.macro_f1) == approx((precision, recall, f1))
    assert ours.f1_of_means == approx(stats.hmean([precision, recall]))


@pytest.mark.parametrize("seed", range(20))
def test_fractional_labels_and_the_worst_case_equal_brute_force(seed):
    assert brute_force.auroc_error(seed) < 1e-12
    assert brute_force.worst_case_error(seed) < 1e-12


def test_firth_adds_half_a_loan_to_each_cell_of_a_separated_table():
    coefficients, _ = firth(np.array([[1.0, 0], [1, 1]]), Mass.of([0, 10]), Mass.of([10, 0]))
    assert coefficients == approx([np.log(0.5 / 10.5), 2 * np.log(10.5 / 0.5)], abs=1e-5)


def test_the_test_of_two_rates_equals_scipys_g_test():
    expected = stats.chi2_contingency([[12, 188], [90, 2910]], correction=False, lambda_="log-likelihood").pvalue
    assert difference_p(Rate(12 / 200, 200), Rate(90 / 3000, 3000)) == approx(expected)


def test_weighted_intervals_cover_the_truth():
    random, covered = np.random.default_rng(0), 0
    for _ in range(500):  # every bad loan is kept, and one good loan in ten
        bad, good, _ = random.multinomial(20_000, [0.05, 0.095, 0.855])
        interval = wilson(Rate.of(Mass(*np.full((3, 1), bad)), Mass(*np.array([[10 * good], [100 * good], [good]]))))
        covered += interval.low <= 0.05 <= interval.high
    assert 0.92 <= covered / 500 <= 0.98


@seeds
def test_mix_and_rate_add_up_to_the_change(seed):
    random = np.random.default_rng(seed)
    cases = random.integers(0, 4, (2, 8)) * 50.0
    events = cases * random.random((2, 8))
    mix, rate = mix_and_rate((events[0], cases[0]), (events[1], cases[1]))
    assert mix.sum() + rate.sum() == approx(np.diff(events.sum(1) / cases.sum(1))[0])


def test_one_class_is_undefined_and_wrong_input_is_refused():
    assert metrics.auroc([0, 0], [1, 2], higher_is="safer").value is None
    assert metrics.auroc([0, 1, np.nan, 1], [2, 1, 0, np.nan], higher_is="safer").value == 1
    for bad, direction in (([0, 2], "safer"), ([0, 1], "up"), ([0, 1, 1], "safer")):
        with pytest.raises(ValueError, match="must"):
            metrics.auroc(bad, [1, 2], higher_is=direction)
