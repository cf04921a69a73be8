"""Predicted classes against actual ones, and which model predicts them best."""

import math
from dataclasses import dataclass

import numpy as np

from riskreport.analysis.findings import Figure, Finding, Results, Status, unassessed
from riskreport.analysis.study import Study
from riskreport.metrics.classes import Classification, classification
from riskreport.metrics.rates import Z95
from riskreport.portfolio.breakdowns import Classes

IMBALANCE = 3  # the largest class over the smallest


@dataclass(frozen=True)
class Ranking:
    best: str | None
    ranked_by: str | None
    best_by_accuracy: str | None
    order: list[str]
    imbalance: float | None
    rows: float
    left_out: float  # with a blank class
    models: dict[str, Classification | None]  # None for a model that predicted nothing


def analyse(study: Study) -> Results:
    rankings = {name: _rank(classes) for name, classes in study.portfolio.classes.items()}
    yield Figure("classifiers", rankings)
    for name, ranking in rankings.items():
        if not ranking.best or ranking.rows < study.thresholds.min_outcomes:
            yield unassessed("classifier", "too_few", name)
        elif not _beats_guessing(ranking.models[ranking.best]):
            yield Finding("classifier", Status.AMBER, "guessing", vars(ranking), name)
        elif ranking.best == ranking.best_by_accuracy:
            yield Finding("classifier", Status.GREEN, "agree", vars(ranking), name)
        else:
            yield Finding("classifier", Status.AMBER, "disagree", vars(ranking), name)


def _beats_guessing(model: Classification | None) -> bool:
    """Any guess that ignores the applicant has recalls that add up to 1."""
    sizes = [(row.recall, row.tp + row.fn) for row in model.classes if row.tp + row.fn] if model else []
    error = math.sqrt(sum(recall * (1 - recall) / size for recall, size in sizes))
    return sum(recall for recall, _ in sizes) - Z95 * error > 1


def _rank(classes: Classes) -> Ranking:
    """All models are scored on the same rows: those with an actual class and a prediction from each."""
    size, mass = len(classes.labels), classes.mass.total
    predicting = {name: codes for name, codes in classes.predicted.items() if (codes >= 0).any()}
    complete = np.all([codes >= 0 for codes in (classes.actual, *predicting.values())], axis=0)
    actual, weight = classes.actual[complete].astype(np.int64), mass[complete]
    rows, left_out = float(weight.sum()), float(mass[~complete].sum())
    if not rows or not predicting:
        return Ranking(None, None, None, [], None, 0, float(mass.sum()), dict.fromkeys(classes.predicted))
    models = {
        name: classification(
            np.bincount(actual * size + codes[complete], weight, size**2).reshape(size, size).astype(np.float64),
            classes.labels,
        )
        for name, codes in predicting.items()
    }
    counts = np.bincount(actual, weight)
    imbalance = float(counts.max() / counts[counts > 0].min())
    ranked_by = "f1_of_means" if imbalance >= IMBALANCE else "accuracy"
    order = sorted(models, key=lambda name: -getattr(models[name], ranked_by))
    by_accuracy = max(order, key=lambda name: models[name].accuracy)
    return Ranking(
        order[0],
        ranked_by,
        by_accuracy,
        order,
        imbalance,
        rows,
        left_out,
        {name: models.get(name) for name in classes.predicted},
    )
