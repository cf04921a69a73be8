"""Shapes of data other than the targets', from the command line and from Python: python -m benchmarks.shapes"""

import json
import tempfile
import time

from benchmarks.datasets import (
    dataset,
    decade,
    frame,
    monthly_files,
    monthly_files_config,
    plain,
    redelivered,
    snapshots,
    tape,
    wide,
)
from benchmarks.timing import WORK, apart, bench_config, ours, prepare, row


def tape_config(folder):
    outcome = {"source": f"{folder}/book_*", "id": "id", "date": {"from_file_name": "book_%Y-%m"}, "column": "dpd"}
    return {
        "applications": {"source": f"{folder}/loans.parquet", "id": "id", "date": "date"},
        "models": {"champion": {"score": "score", "higher_is": "safer"}},
        "outcome": outcome | {"bad_at_least": 90, "balance": "balance", "window_months": 12},
    }


def portfolios(name, config, filters):
    paths = [WORK / f"{name}_{number}.yaml" for number in range(len(filters))]
    for path, keep in zip(paths, filters, strict=True):
        own = {"name": path.stem, "applications": config["applications"] | {"keep": keep}}
        path.write_text(json.dumps(config | own))
    return {"portfolios": list(map(str, paths))}


def chosen_and_derived(data):
    """Each new column stands in for one of the usual."""
    ratio = {"new": {"of": "x5", "divided_by": "amount"}}
    bands = {"new": {"of": "amount", "edges": [5000, 9000]}}
    return {
        "The usual columns, Parquet": bench_config(data),
        "With a filter": bench_config(data, keep={"amount": {"at_least": 1000}}),
        "With derived bands": bench_config(data, derived=bands, segments=["channel", "region", "new"]),
        "With a derived ratio": bench_config(data, derived=ratio, features=["x1", "x2", "x3", "x4", "new"]),
    }


def configs(rows):
    columns = dataset(wide, rows, ".parquet")
    five_models = bench_config(columns)
    five_models["models"] |= {
        f"rival{number}": {"score": f"score{number}", "higher_is": "safer"} for number in range(4)
    }
    scorecards = bench_config(columns)
    champion = scorecards["models"]["champion"]
    scorecards["models"] = {name: champion | {"applies_to": {"g0": [name]}} for name in "abcde"}
    usual = bench_config(dataset(plain, rows, ".parquet"))
    with_tape = apart(monthly_files_config, dataset(monthly_files, rows, ""))
    by_income = [{"income": {"at_least": low, "at_most": low + 4999}} for low in range(25_000, 75_000, 5000)]
    return {
        "The usual columns, Parquet": usual,
        "100 features, Parquet": bench_config(columns, features=[f"f{number}" for number in range(100)]),
        "200 unused columns, CSV": bench_config(dataset(wide, rows, ".csv")),
        "500 overlapping CSV snapshots": bench_config(f"{dataset(snapshots, rows, '')}/*.csv", id="id"),
        "5 models, Parquet": five_models,
        "5 scorecards, Parquet": scorecards,
        "20 segments, Parquet": bench_config(columns, segments=[f"g{number}" for number in range(20)]),
        "A protected column and economics": bench_config(usual["applications"]["source"], protected=["region"])
        | {"economics": {"margin": 0.09, "loss_given_default": 0.7}},
        "10 portfolios over one Parquet file": portfolios(
            "flat", bench_config(columns), [{"g5": [value]} for value in "abcdefghij"]
        ),
        "CSV snapshots with a tape": with_tape,
        "The same, with a month delivered again": apart(monthly_files_config, dataset(redelivered, rows, "")),
        "10 portfolios over those snapshots and tape": portfolios("tape", with_tape, by_income),
        "10 years of CSV snapshots with a tape": apart(monthly_files_config, dataset(decade, rows, "")),
        "In Korean": usual | {"language": "ko"},
    }


def from_a_dataframe(rows):
    import riskreport

    data = frame(rows)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        riskreport.run(bench_config(data), out=folder, formats="html")
        return time.perf_counter() - started


def main():
    prepare()
    row("Shape", "Rows", "Command line", "Python")
    for rows in (100_000, 1_000_000):
        for shape, config in configs(rows).items():
            row(shape, f"{rows:,}", ours(config), ours(config, from_python=True))
    for shape, config in chosen_and_derived(dataset(plain, 10_000_000, ".parquet")).items():
        row(shape, "10,000,000", ours(config), ours(config, from_python=True))
    for rows in (5_000_000, 50_000_000):
        config = tape_config(dataset(tape, rows, ""))
        row("A tape in 36 Parquet files", f"{rows:,}", ours(config), ours(config, from_python=True))
    for rows in (1_000_000, 10_000_000):
        row("A DataFrame, the call alone", f"{rows:,}", "", f"{apart(from_a_dataframe, rows):.2f} s")
    config = configs(100_000)["The usual columns, Parquet"]
    for label, changes, formats in (
        ("With the PDF", {}, "html,pdf"),
        ("With the PDF, in Korean", {"language": "ko"}, "html,pdf"),
        ("With the workbook", {}, "html,xlsx"),
    ):
        row(label, "100,000", ours(config | changes, formats), ours(config | changes, formats, from_python=True))


if __name__ == "__main__":
    main()
