"""The benchmarks' data, made once under the work folder from the simulated lenders."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

from benchmarks.timing import WORK, apart


def dataset(maker, rows, suffix):
    path = WORK / f"{maker.__name__}_{rows}{suffix}"
    if not path.exists():
        partial = path.with_name(f"partial_{path.name}")
        apart(maker, rows, partial)
        partial.rename(path)
    return path


def frame(rows):
    from benchmarks.flat import applications

    return applications(rows)


def plain(rows, path):
    data = frame(rows)
    if path.suffix == ".parquet":
        data.to_parquet(path)
    elif path.suffix == ".xlsx":
        data.to_excel(path, index=False, engine="xlsxwriter")
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            data.to_sql("loans", connection, index=False)
    elif path.suffix == ".sas7bdat":
        data.assign(date=data.date.astype(str), spare=0, extra=0).to_stata(path.with_suffix(".dta"), write_index=False)
        subprocess.run(["readstat", path.with_suffix(".dta"), path], check=True, capture_output=True)
    else:
        data.to_csv(path, index=False)


def european(rows, path):
    frame(rows).to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")


def partitioned(rows, path):
    frame(rows).to_parquet(path, partition_cols=["channel", "region"])


def repeated(rows, path):
    """A million rows, many times over in one file."""
    import pyarrow.parquet as pq

    times = rows // 1_000_000
    if path.suffix == ".parquet":
        table = pq.read_table(dataset(plain, 1_000_000, ".parquet"))
        with pq.ParquetWriter(path, table.schema) as writer:
            for _ in range(times):
                writer.write_table(table)
        return
    with dataset(plain, 1_000_000, ".csv").open("rb") as source, path.open("wb") as target:
        target.write(header := source.readline())
        for _ in range(times):
            source.seek(len(header))
            shutil.copyfileobj(source, target)


def hardest(rows, path):
    """Shuffled, with text ids and every score distinct."""
    import numpy as np

    random, data = np.random.default_rng(1), frame(rows).sample(frac=1, random_state=1, ignore_index=True)
    data["score"] += random.random(rows)
    data["pd"] = 1 / (1 + np.exp((data.score - 600) * np.log(2) / 40 + 2))
    data["id"] = "A" + data.index.to_series(index=data.index).sample(frac=1, random_state=2, ignore_index=True).astype(
        str
    ).str.zfill(10)
    data.to_parquet(path)


def wide(rows, path):
    """200 more columns of numbers, f0 to f199, four more scores, and 20 columns of 5 to 24 labels, g0 to g19."""
    import numpy as np
    import pandas as pd

    random, data = np.random.default_rng(1), frame(rows)
    extra = pd.DataFrame(random.normal(size=(rows, 200)).round(3)).add_prefix("f")
    scores = {f"score{number}": data.score + random.integers(-30, 30, rows) for number in range(4)}
    labels = {f"g{number}": random.choice(list("abcdefghijklmnopqrstuvwx")[: 5 + number], rows) for number in range(20)}
    data = pd.concat([data.assign(**scores, **labels), extra], axis=1)
    data.to_parquet(path) if path.suffix == ".parquet" else data.to_csv(path, index=False)


def snapshots(rows, path):
    """500 files, each of which repeats a tenth of the one before."""
    data, size = frame(rows).reset_index(names="id"), rows // 500
    path.mkdir()
    for number in range(500):
        data.iloc[max(0, number * size - size // 10) : (number + 1) * size].to_csv(path / f"{number}.csv", index=False)


def monthly_files(rows, path, months=36):
    """So many applications over 36 months, and their tape, as a CSV file of each for each month."""
    from benchmarks.lender import simulate

    lender = simulate(1, rows, months)
    path.mkdir()
    applications = lender.applications.drop(columns=["went_bad", "funded_on"])
    for month, own in applications.groupby(applications.date.dt.to_period("M")):
        own.to_csv(path / f"applications_{month}.csv", index=False)
    for month, own in lender.tape.groupby("month"):
        own.to_csv(path / f"tape_{month:%Y-%m}.csv", index=False)


def more_monthly_files(rows, path):
    """Those of 2 million applications, many times over with new ids."""
    import pyarrow.compute as pc
    import pyarrow.csv

    path.mkdir()
    for file in dataset(monthly_files, 2_000_000, "").iterdir():
        table = pyarrow.csv.read_csv(file)
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        with pyarrow.csv.CSVWriter(path / file.name, table.schema, write_options=options) as writer:
            for first in range(0, rows, 2_000_000):
                writer.write_table(table.set_column(0, "id", pc.add(table["id"], first)))


def redelivered(rows, path):
    """As `monthly_files`, with a second file of the last tape."""
    shutil.copytree(dataset(monthly_files, rows, ""), path)
    last = max(path.glob("tape_*"))
    shutil.copy(last, last.with_stem(f"{last.stem}_v2"))


def decade(rows, path):
    """As `monthly_files`, over ten years."""
    monthly_files(rows, path, months=120)


def monthly_files_config(folder):
    from benchmarks.lender import FEATURES, SEGMENTS, config_of

    config = config_of(f"{folder}/applications_*.csv", f"{folder}/tape_*.csv")
    config["applications"] |= {"segments": SEGMENTS, "features": FEATURES}
    return config


def tape(rows, path):
    """Loans with text ids, and a file for each of 36 months, with `rows` records in all."""
    import numpy as np
    import pandas as pd

    random, size = np.random.default_rng(1), int(rows / 18.5)
    start, score = np.arange(size) % 36, random.normal(650, 40, size).round()
    defaults = np.where(random.random(size) < 1 / (1 + np.exp((score - 550) / 40)), random.integers(3, 30, size), 99)
    ids, months = (
        "L" + pd.Series(random.permutation(size)).astype(str).str.zfill(9),
        np.arange("2023-01", "2026-01", dtype="datetime64[M]"),
    )
    path.mkdir()
    pd.DataFrame({"id": ids, "date": months[start], "score": score}).to_parquet(path / "loans.parquet")
    for number, month in enumerate(months):
        live, age = start <= number, number - start
        records = pd.DataFrame(
            {"id": ids, "dpd": 30 * np.maximum(age - defaults + 3, 0), "balance": 9000.5 - 200 * age}
        )
        records[live].to_parquet(path / f"book_{month}.parquet", index=False)
