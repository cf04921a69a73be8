"""Predicted classes against actual ones, and which model predicts them best."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riskreport.blocks import Block, Column, Pair, Table, Tile, columns_of, paragraph
from riskreport.counts.classes import Classes, Predictions
from riskreport.metrics.classes import Classification, classification
from riskreport.metrics.rates import Z95
from riskreport.sections.core import Check, Page, Section, Status, Study, Verdict

IMBALANCE = 3  # the largest class over the smallest
PAGE_CHARACTERS, HALF_PAGE_CHARACTERS = 110, 36  # of a matrix's header
CLASSIFIER = Check("classifier")


@dataclass(frozen=True)
class Task:
    best: str | None
    ranked_by: str | None
    best_by_accuracy: str | None
    order: list[str]
    imbalance: float | None
    rows: float
    left_out: float  # with a blank class
    models: dict[str, Classification | None]  # None for a model that predicted nothing


@dataclass(frozen=True)
class Classifiers:
    classifiers: dict[str, Task]


def analyse(study: Study) -> tuple[Classifiers, list[Verdict]]:
    tasks = {name: _rank(classes) for name, classes in study.counts(Predictions()).items()}
    return Classifiers(tasks), [_verdict(study, name, task) for name, task in tasks.items()]


def _verdict(study: Study, name: str, task: Task) -> Verdict:
    if not task.best or task.rows < study.thresholds.min_outcomes:
        return CLASSIFIER.unassessed("too_few", name)
    wording = "agree" if task.best == task.best_by_accuracy else "disagree"
    if not _beats_guessing(task.models[task.best]):
        wording = "guessing"
    status = Status.GREEN if wording == "agree" else Status.AMBER
    return CLASSIFIER.verdict(
        status, wording, subject=name, best=task.best, ranked_by=task.ranked_by, best_by_accuracy=task.best_by_accuracy
    )


def _beats_guessing(model: Classification | None) -> bool:
    """Any guess that ignores the applicant has recalls that add up to 1."""
    sizes = [(row.recall, row.tp + row.fn) for row in model.classes if row.tp + row.fn] if model else []
    error = math.sqrt(sum(recall * (1 - recall) / size for recall, size in sizes))
    return sum(recall for recall, _ in sizes) - Z95 * error > 1


def _merit(model: Classification, ranked_by: str | None) -> float:
    return model.f1_of_means if ranked_by == "f1_of_means" else model.accuracy


def _rank(classes: Classes) -> Task:
    """All models are scored on the same rows: those with an actual class and a prediction from each."""
    size = len(classes.labels)
    mass = classes.mass.total
    predicting = {name: codes for name, codes in classes.predicted.items() if (codes >= 0).any()}
    complete = np.all([codes >= 0 for codes in (classes.actual, *predicting.values())], axis=0)
    actual = classes.actual[complete].astype(np.int64)
    weight = mass[complete]
    rows, left_out = float(weight.sum()), float(mass[~complete].sum())
    if not rows or not predicting:
        return Task(
            best=None,
            ranked_by=None,
            best_by_accuracy=None,
            order=[],
            imbalance=None,
            rows=0,
            left_out=float(mass.sum()),
            models=dict.fromkeys(classes.predicted),
        )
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
    order = sorted(models, key=lambda name: -_merit(models[name], ranked_by))
    by_accuracy = max(order, key=lambda name: models[name].accuracy)
    return Task(
        best=order[0],
        ranked_by=ranked_by,
        best_by_accuracy=by_accuracy,
        order=order,
        imbalance=imbalance,
        rows=rows,
        left_out=left_out,
        models={name: models.get(name) for name in classes.predicted},
    )


def tiles(result: Classifiers, page: Page) -> Iterator[Tile]:
    """The headline of a report that has no outcome."""
    if page.basis.outcome:
        return
    for name, task in result.classifiers.items():
        if task.best and (best := task.models[task.best]):
            label = page.t("tiles.classifier", ranked_by=task.ranked_by)
            yield Tile(label, page.show(_merit(best, task.ranked_by), "auc"), name, [task.best])
            return


def view(result: Classifiers, page: Page) -> Iterator[Block]:
    for name, task in result.classifiers.items():
        yield paragraph(*_sentences(task, page), lead=f"{name}.")
        models = {one: model for one in task.order if (model := task.models[one])}
        column = columns_of(list(models.values()))
        columns = [
            Column("model", "text", list(models)),
            column("accuracy", "pct", lambda row: row.accuracy),
            column("macro_precision", "pct", lambda row: row.macro_precision),
            column("macro_recall", "pct", lambda row: row.macro_recall),
            column("f1_of_means", "auc", lambda row: row.f1_of_means),
            column("macro_f1", "auc", lambda row: row.macro_f1),
        ]
        yield Table(f"classifiers.{name}", page.t("classifiers.table"), columns)
        for model_name, model in models.items():
            yield from _by_class(name, model_name, model, task.rows, page)


def _sentences(task: Task, page: Page) -> Iterator[str]:
    t = page.t
    if task.best:
        yield t(f"classifiers.{task.ranked_by}", best=task.best, rows=task.rows, imbalance=task.imbalance)
    else:
        yield page.why("too_few")
    if task.best != task.best_by_accuracy:
        yield t("classifiers.disagree", best_by_accuracy=task.best_by_accuracy)
    if task.left_out:
        yield t("classifiers.left_out", left_out=task.left_out)
    yield from (t("classifiers.silent", name=name) for name, model in task.models.items() if not model)


def _by_class(task: str, name: str, model: Classification, rows: float, page: Page) -> Iterator[Block]:
    t = page.t
    labels = [one.label for one in model.classes]
    width = len("      ".join(labels))
    fits = width <= PAGE_CHARACTERS and len(labels) <= 12
    predicted = [
        Column(label, "count", counts, label)
        for label, counts in zip(labels, zip(*model.matrix, strict=True), strict=True)
    ]
    columns = [Column("actual_class", "text", labels), *predicted]
    matrix = Table(f"matrix.{task}.{name}", t("classifiers.matrix", name=name), columns, on_page=fits)
    column = columns_of(model.classes)
    columns = [
        Column("class", "text", labels),
        column("tp", "count", lambda row: row.tp),
        column("tn", "count", lambda row: row.tn),
        column("fp", "count", lambda row: row.fp),
        column("fn", "count", lambda row: row.fn),
        column("precision", "pct", lambda row: row.precision),
        column("recall", "pct", lambda row: row.recall),
        column("f1", "auc", lambda row: row.f1),
    ]
    note = "" if fits else t("classifiers.in_workbook")
    classes = Table(f"classes.{task}.{name}", t("classifiers.classes", name=name), columns, note=note)
    if width < HALF_PAGE_CHARACTERS and rows < 100_000:
        yield Pair([matrix], [classes])
    else:
        yield from (matrix, classes)


SECTION = Section(Classifiers, analyse, view, requests=[Predictions()], checks=[CLASSIFIER], tiles=tiles)
