"""Performance of the loans and drift of all applicants, as two Evidently reports: with_evidently.py DATA OUT"""

import sys

import evidently
from by_hand import FLAT_NUMBERS, FLAT_SEGMENTS, HIGHEST_PD, loans_of, read_flat, years
from evidently import presets


def save(name, preset, before, after, **roles):
    definition = evidently.DataDefinition(**roles)
    columns = roles["numerical_columns"] + roles["categorical_columns"]
    reference, current = (evidently.Dataset.from_pandas(one[columns], definition) for one in (before, after))
    evidently.Report([preset]).run(current, reference).save_html(f"{sys.argv[2]}_{name}.html")


both = years(read_flat(sys.argv[1]))
save(
    "performance",
    presets.ClassificationPreset(probas_threshold=HIGHEST_PD),
    *map(loans_of, both),
    numerical_columns=["pd"],
    categorical_columns=["bad"],
    classification=[evidently.BinaryClassification(target="bad", prediction_probas="pd")],
)
save(
    "drift",
    presets.DataDriftPreset(method="psi"),
    *both,
    numerical_columns=FLAT_NUMBERS,
    categorical_columns=FLAT_SEGMENTS,
)
