"""The demo lender as the files that a real one would export."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from riskreport import metrics
from riskreport.demo.lender import FIRST_MONTH, MONTHS, RANDOM_TEST_STARTS, WINDOW, Lender, simulate
from riskreport.months import first_day, month_name
from riskreport.shipped import CONFIGS


def write_demo(folder: Path) -> Path:
    """Write the data and, unless it is already there and perhaps edited, the config. Returns the config's path."""
    lender = simulate()
    data = folder / "demo-data"
    data.mkdir(parents=True, exist_ok=True)
    tape = lender.tape.drop_columns("month")
    tape_month = lender.tape["month"].to_numpy()
    for number in range(MONTHS):
        for name, table, months in (("decisions", lender.applications, lender.month), ("book", tape, tape_month)):
            path = data / f"{name}_{first_day(FIRST_MONTH + number):%Y%m}.csv"
            pyarrow.csv.write_csv(
                table.filter(pa.array(months == number)), path, pyarrow.csv.WriteOptions(quoting_style="none")
            )
    (data / "truth.json").write_text(json.dumps(truth(lender), indent=1), "utf-8")
    config = folder / "demo.yaml"
    if not config.exists():
        config.write_bytes((CONFIGS / "demo.yaml").read_bytes())
    return config


def truth(lender: Lender) -> dict[str, object]:
    """What the report's random test sets out to measure: all scored applicants of its mature months."""
    points = lender.applications["points"].to_numpy()
    last = MONTHS - WINDOW - 1
    withdrawn = np.asarray(lender.applications["decision"]) == "WITHDRAWN"
    chosen = (lender.month >= RANDOM_TEST_STARTS) & (lender.month <= last) & (points != 9999) & ~withdrawn
    return {
        "from": month_name(FIRST_MONTH + RANDOM_TEST_STARTS),
        "to": month_name(FIRST_MONTH + last),
        "auroc": metrics.auroc(lender.would_go_bad[chosen], points[chosen], higher_is="safer").value,
        "bad_rate": float(lender.would_go_bad[chosen].mean()),
    }
