"""One module or package a section, with all that it has: the counts it needs, its result, its checks and its view."""

# The registry, in the order of the reader's questions. Each name is a module here that has a SECTION.
CHAPTERS = {
    "applicants": ["rates", "stability", "overrides", "fairness"],
    "performance": ["causes", "delinquency", "forecast", "book", "vintages", "losses", "segments"],
    "model": [
        "ranking",
        "gains",
        "decay",
        "calibration",
        "relationships",
        "selection_bias",
        "confusion",
        "classifiers",
    ],
    "changes": ["cutoffs", "challengers"],
    "appendix": ["data_quality"],
}
NAMES = [name for names in CHAPTERS.values() for name in names]
