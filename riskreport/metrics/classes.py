"""Confusion figures, for a cutoff and for several classes."""

from dataclasses import dataclass

import numpy as np

from riskreport.metrics.rates import ratio
from riskreport.metrics.tally import Floats


@dataclass(frozen=True)
class Confusion:
    """Positive means predicted bad. A figure that is undefined or not identifiable is None."""

    tp: float | None = None
    fp: float | None = None
    tn: float | None = None
    fn: float | None = None
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    tpr: float | None = None
    fnr: float | None = None
    tnr: float | None = None
    fpr: float | None = None

    @classmethod
    def of(cls, tp: float, fp: float, tn: float, fn: float) -> "Confusion":
        return cls(
            tp,
            fp,
            tn,
            fn,
            accuracy=ratio(tp + tn, tp + fp + tn + fn),
            precision=ratio(tp, tp + fp),
            recall=ratio(tp, tp + fn),
            f1=ratio(2 * tp, 2 * tp + fp + fn),
            tpr=ratio(tp, tp + fn),
            fnr=ratio(fn, tp + fn),
            tnr=ratio(tn, tn + fp),
            fpr=ratio(fp, tn + fp),
        )


@dataclass(frozen=True)
class ClassRow:
    label: str
    tp: float
    tn: float
    fp: float
    fn: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Classification:
    accuracy: float
    macro_precision: float
    macro_recall: float
    f1_of_means: float
    macro_f1: float
    matrix: list[list[float]]  # a row for each actual class, a column for each predicted one
    classes: list[ClassRow]


def classification(matrix: Floats, labels: list[str]) -> Classification:
    """Figures over the classes that occur or are predicted. A class never predicted has precision 0."""
    present = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    matrix = matrix[np.ix_(present, present)]
    classes = []
    for index, position in enumerate(present):
        tp = float(matrix[index, index])
        fp, fn = float(matrix[:, index].sum()) - tp, float(matrix[index].sum()) - tp
        tn = float(matrix.sum()) - tp - fp - fn
        one = Confusion.of(tp, fp, tn, fn)
        classes.append(
            ClassRow(
                label=labels[position],
                tp=tp,
                tn=tn,
                fp=fp,
                fn=fn,
                precision=one.precision or 0,
                recall=one.recall or 0,
                f1=one.f1 or 0,
            )
        )
    precision, recall, f1 = np.mean([(row.precision, row.recall, row.f1) for row in classes], axis=0).tolist()
    f1_of_means = ratio(2 * precision * recall, precision + recall) or 0
    return Classification(
        accuracy=float(matrix.trace() / matrix.sum()),
        macro_precision=precision,
        macro_recall=recall,
        f1_of_means=f1_of_means,
        macro_f1=f1,
        matrix=matrix.tolist(),
        classes=classes,
    )
