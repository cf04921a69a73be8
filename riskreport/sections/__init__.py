"""One module or package a section, with all that it has: the counts it needs, its result, its checks and its view."""

# The registry, in the order of the report. Each name is a module here that has a SECTION.
NAMES = [
    "causes",
    "rates",
    "forecast",
    "book",
    "vintages",
    "losses",
    "segments",
    "fairness",
    "ranking",
    "gains",
    "confusion",
    "selection_bias",
    "decay",
    "cutoffs",
    "stability",
    "relationships",
    "calibration",
    "overrides",
    "challengers",
    "classifiers",
    "data_quality",
]
