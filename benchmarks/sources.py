"""Each kind of source at two sizes, ten times apart: python -m benchmarks.sources"""

from benchmarks import servers
from benchmarks.datasets import dataset, european, frame, partitioned, plain
from benchmarks.timing import apart, bench_config, ours, prepare, row

NUMBERS = {"floats": "float8", "numerics": "numeric(14, 5)"}


def fill_postgres(url, rows):
    data = frame(rows)
    types = {"date": "date", "score": "int", "approved": "int"} | dict.fromkeys(
        ("channel", "region", "product"), "text"
    )
    for name, number in NUMBERS.items():
        servers.fill_postgres(url, f"{name}_{rows}", data, dict.fromkeys(data, number) | types)


def query_of(url, rows, numbers="floats"):
    return {"url": url, "query": f"select * from {numbers}_{rows}"}


def fill(url, options, rows):
    import fsspec

    fill_postgres(url, rows)
    fsspec.filesystem("s3", **options).put(str(dataset(plain, rows, ".csv")), f"loans/{rows}.csv")


def main():
    prepare()
    with servers.postgres() as url, servers.s3() as options:
        for rows in (100_000, 1_000_000):
            apart(fill, url, options, rows)
        sources = {
            "CSV": lambda rows: dataset(plain, rows, ".csv"),
            "CSV with semicolons and decimal commas": lambda rows: dataset(european, rows, ".csv"),
            "Gzipped CSV": lambda rows: dataset(plain, rows, ".csv.gz"),
            "Zipped CSV": lambda rows: dataset(plain, rows, ".zip"),
            "Parquet": lambda rows: dataset(plain, rows, ".parquet"),
            "Partitioned Parquet": lambda rows: dataset(partitioned, rows, ""),
            "SAS7BDAT": lambda rows: dataset(plain, rows, ".sas7bdat"),
            "SQLite": lambda rows: {"url": f"sqlite:///{dataset(plain, rows, '.db')}", "query": "select * from loans"},
            "PostgreSQL": lambda rows: query_of(url, rows),
            "CSV in S3": lambda rows: {"path": f"s3://loans/{rows}.csv", "storage_options": options},
            "Excel (20,000 and 200,000 rows)": lambda rows: dataset(plain, rows // 5, ".xlsx"),
        }
        row("Source", "100,000 rows", "1 million rows")
        for name, source in sources.items():
            row(name, *(ours(bench_config(source(rows))) for rows in (100_000, 1_000_000)))


if __name__ == "__main__":
    main()
