"""The demo lender as the files that a real one would export."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from riskreport import metrics
from riskreport.demo.lender import FIRST_MONTH, MONTHS, RANDOM_TEST_STARTS, WINDOW, Lender, simulate
from riskreport.errors import ConfigError
from riskreport.months import first_day, month_name
from riskreport.shipped import CONFIGS


@dataclass(frozen=True)
class _Edition:
    config: str
    folder: str
    applications: str
    tape: str
    money: int  # units of its currency to the simulated one


EDITIONS = {
    "en": _Edition("demo.yaml", "demo-data", "decisions", "book", 1),
    "ko": _Edition("demo_ko.yaml", "데모자료", "신청", "원장", 1000),
}


def write_demo(folder: Path, language: str = "en") -> Path:
    """Write the data and, unless it is already there and perhaps edited, the config. Returns the config's path."""
    if language not in EDITIONS:
        raise ConfigError(f"--language must be one of {', '.join(EDITIONS)}.", code="bad_option")
    edition = EDITIONS[language]
    lender = simulate()
    data = folder / edition.folder
    data.mkdir(parents=True, exist_ok=True)
    applications, tape = (
        _in_currency(table, edition.money) for table in (lender.applications, lender.tape.drop_columns("month"))
    )
    tape_month = lender.tape["month"].to_numpy()
    for number in range(MONTHS):
        for name, table, months in (
            (edition.applications, applications, lender.month),
            (edition.tape, tape, tape_month),
        ):
            path = data / f"{name}_{first_day(FIRST_MONTH + number):%Y%m}.csv"
            pyarrow.csv.write_csv(
                table.filter(pa.array(months == number)), path, pyarrow.csv.WriteOptions(quoting_style="none")
            )
    (data / "truth.json").write_text(json.dumps(truth(lender), indent=1), "utf-8")
    config = folder / "demo.yaml"
    if config.exists() and edition.folder.encode() not in config.read_bytes():  # it is another language's
        config = folder / f"demo_{language}.yaml"
    if not config.exists():
        config.write_bytes((CONFIGS / edition.config).read_bytes())
    return config


def _in_currency(table: pa.Table, times: int) -> pa.Table:
    amounts = {"amount", "income", "balance", "recovered"}
    return pa.table(
        {
            name: np.asarray(table[name], np.int64) * times if name in amounts else table[name]
            for name in table.column_names
        }
    )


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
