"""Snapshots: a later file's row replaces an earlier file's, and nothing is counted twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import narwhals as nw

from riskreport.errors import DataError
from riskreport.names import quoted
from riskreport.portfolio.queries import count_groups, count_rows, fetch
from riskreport.portfolio.survey import Survey
from riskreport.sources import Engine, Frame, Table


@dataclass(frozen=True)
class Dropped:
    collapsed: int = 0  # repeats inside one file
    replaced: int = 0  # by a later file


def latest_rows(engine: Engine, table: Table, keys: Sequence[str], survey: Survey) -> tuple[Frame, Dropped]:
    """One row for each value of `keys`."""
    frame, rows = table.frame, int(survey.total("rows"))
    groups = frame.select(keys) if len(keys) == 1 else frame.group_by(keys).agg(nw.len())
    counted = groups.select(
        blank=nw.col("id").null_count(), distinct=nw.col("id").n_unique() if len(keys) == 1 else nw.len()
    )
    blank, distinct = map(int, counted.collect("pyarrow").row(0))
    if blank:
        problem = "is blank. Give every row an id; one that only booked applications have goes under loan_id."
        raise table.error_at(nw.col("id").is_null(), "id", problem)
    if len(survey.rows_by("snapshot")) > 1 and frame.collect_schema()["id"] == nw.String:
        _refuse_lost_zeros(table)
    if distinct == rows:
        return frame, Dropped()
    in_file = [*keys, "snapshot"]
    versions = distinct if len(survey.rows_by("snapshot")) == 1 else count_groups(frame, in_file)
    if versions < rows:
        used = [column for column in frame.collect_schema() if column not in ("file", "row")]
        frame = frame.group_by(used).agg(nw.col("file", "row").min())
        if count_groups(table.frame, used) > versions:
            raise _conflict(table, frame, in_file)
    if distinct < versions:
        newest = table.frame.group_by(keys).agg(nw.col("snapshot").max())
        frame = frame.join(newest, on=in_file, how="semi")
    return engine.keep(frame), Dropped(rows - versions, versions - distinct)


def _refuse_lost_zeros(table: Table) -> None:
    """A spreadsheet turns the id 0950 into 950, and a snapshot saved through one then replaces nothing."""
    padded = table.frame.filter(nw.col("id").str.starts_with("0"))
    spellings = padded.select(id=nw.col("id").str.replace_all("^0+", "")).unique()
    if total := count_rows(spellings):
        elsewhere = table.frame.join(padded.select("snapshot").unique(), on="snapshot", how="anti")
        twins = elsewhere.join(spellings, on="id", how="semi")
        if count_rows(twins) >= max(5, total / 10):
            problem = "ids here are another file's without their leading zeros. Export the ids as text."
            raise replace(table, frame=twins).error_at(~nw.col("id").is_null(), "id", problem)


def _conflict(table: Table, versions: Frame, keys: list[str]) -> DataError:
    repeated = versions.group_by(keys).agg(versions=nw.len(), file=nw.col("file").min(), row=nw.col("row").min())
    first = repeated.filter(nw.col("versions") > 1).sort("file", "row", *keys).head(1).select(keys)
    one, other = fetch(versions.join(first, on=keys, how="semi").sort("file", "row").head(2)).to_pylist()
    differing = [field.column for alias, field in table.fields.items() if str(one.get(alias)) != str(other.get(alias))]
    rows = (
        f"row {other['row']}: repeats the id of row {one['row']}" if one["row"] else "a row repeats the id of another"
    )
    if one["file"] != other["file"]:
        rows += f" of {table.inputs[one['file']].name}"
    return DataError(
        f"{table.inputs[other['file']].name}, {rows} (column {quoted(table.fields['id'].column)})"
        f"{' in the same month' * ('month' in keys)}, "
        f"but differs in {', '.join(map(quoted, dict.fromkeys(differing)))}. "
        "Keep one of the two, or put the later version in a later file."
    )


def refuse_repeated_files(table: Table, survey: Survey, lasting: Sequence[str]) -> None:
    """Without an id, files that repeat each other's rows would be counted twice.

    `lasting` are the columns that do not change between snapshots. Rows of different files may agree in all of them
    by chance, but then no more often than rows of one file do, and not with the same count in every group.
    """
    sizes = survey.rows_by("month", "snapshot")
    files = Counter(month for month, _ in sizes)
    shared = [month for month, count in files.items() if count > 1 and month is not None]
    if not shared:
        return
    keys, n = ["month", *lasting], nw.col("n").cast(nw.Float64)
    in_files = table.frame.filter(nw.col("month").is_in(shared)).group_by(*keys, "snapshot").agg(n=nw.len())
    groups = in_files.with_columns(n=n, squares=n * n).group_by(keys)
    counted = groups.agg(nw.col("n", "squares").sum(), files=nw.len())
    by_month = (
        counted.select(
            "month",
            "n",
            across=n * n - nw.col("squares"),
            within=nw.col("squares") - n,
            even=(nw.col("squares") * nw.col("files") == n * n).cast(nw.Float64) * nw.col("files"),
        )
        .group_by("month")
        .agg(nw.col("n", "across", "within", "even").sum(), groups=nw.len())
    )
    across = by_chance = copied_rows = copied_groups = rows = 0.0
    for month in fetch(by_month).to_pylist():
        squares = sum(size**2 for (its_month, _), size in sizes.items() if its_month == month["month"])
        across += month["across"] / 2
        by_chance += month["within"] / 2 * (month["n"] ** 2 - squares) / max(squares - month["n"], 1)
        rows += month["n"]
        if month["even"] == month["groups"] * files[month["month"]]:
            copied_rows, copied_groups = copied_rows + month["n"], copied_groups + month["groups"]
    hashes = [one.sha256 for one in table.inputs if one.sha256]
    is_copy = copied_rows >= rows / 2 and (copied_groups >= 3 or len(set(hashes)) < len(hashes))
    if is_copy or across >= 5 * by_chance + 10:
        names = sorted({table.inputs[snapshot].name for month, snapshot in sizes if month in shared})
        raise DataError(
            f"{names[0]} and {names[-1]} repeat each other's rows, which would be counted twice. Set applications.id "
            "to the column that identifies an application, so that a later file replaces an earlier one."
        )
