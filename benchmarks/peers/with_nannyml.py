"""Monthly performance of the loans and drift of all applicants, in NannyML: with_nannyml.py DATA OUT"""

import sys
from pathlib import Path

import nannyml
from by_hand import FLAT_NUMBERS, FLAT_SEGMENTS, HIGHEST_PD, loans_of, read_flat, years

applications = read_flat(sys.argv[1]).astype(dict.fromkeys(FLAT_SEGMENTS, "category"))
applications["predicted"] = applications["pd"].gt(HIGHEST_PD).astype(int)
before, after = years(applications)
by_month = {"timestamp_column_name": "date", "chunk_period": "M"}

performance = nannyml.PerformanceCalculator(
    metrics=["roc_auc", "f1", "precision", "recall"],
    y_true="bad",
    y_pred="predicted",
    y_pred_proba="pd",
    problem_type="classification_binary",
    **by_month,
)
performance.fit(loans_of(before))
drift = nannyml.UnivariateDriftCalculator(FLAT_NUMBERS + FLAT_SEGMENTS, treat_as_categorical=FLAT_SEGMENTS, **by_month)
drift.fit(before)

figures = [performance.calculate(loans_of(after)).plot(), drift.calculate(after).plot(kind="drift")]
parts = [figure.to_html(include_plotlyjs=not number, full_html=False) for number, figure in enumerate(figures)]
Path(f"{sys.argv[2]}.html").write_text("".join(parts), "utf-8")
