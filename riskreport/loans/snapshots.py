"""Snapshots: a later file's row replaces an earlier file's, and nothing is counted twice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.errors import DataError
from riskreport.loans.queries import count_groups, count_rows, fetch, fetch_row, tally
from riskreport.loans.survey import Survey
from riskreport.names import quoted
from riskreport.sources import Engine, Frame, Table
from riskreport.sources.table import lost_digits

LOST_DIGITS = "the id was stored as a number and lost digits. Export the ids as text."


@dataclass(frozen=True)
class Dropped:
    collapsed: int = 0  # repeats inside one file
    replaced: int = 0  # by a later file, or a later date in the month


def latest_rows(
    engine: Engine, table: Table, keys: Sequence[str], survey: Survey, version: str = "snapshot"
) -> tuple[Frame, Dropped]:
    """One row for each value of `keys`: that with the highest `version`."""
    frame = table.frame
    rows = int(survey.total("rows"))
    ids = nw.col("id")
    by_id = frame if len(keys) == 1 else engine.keep(_runs_of_months(frame))
    is_text = frame.collect_schema()["id"] == nw.String
    checks = {"blank": ids.null_count(), "rounded": tally(lost_digits(table, "id"))}
    if is_text and len(survey.rows_by("snapshot")) > 1:
        checks["padded"] = tally(ids.str.starts_with("0"))
    if len(keys) == 1:
        counts = fetch_row(by_id, distinct=ids.n_unique(), **checks)
    else:
        counts = fetch_row(by_id, distinct=(nw.col("rows") * nw.col("is_unbroken").cast(nw.Int64)).sum(), **checks)
    if counts["blank"]:
        problem = "is blank. Give every row an id; one that only booked applications have goes under loan_id."
        raise table.error_at(ids.is_null(), "id", problem)
    if counts["rounded"]:
        raise table.error_at(lost_digits(table, "id"), "id", LOST_DIGITS)
    if counts.get("padded"):
        _refuse_lost_zeros(table)
    distinct = int(counts["distinct"])
    if len(keys) > 1 and distinct < rows:
        distinct += count_groups(frame.join(by_id.filter(~nw.col("is_unbroken")), on="id", how="semi"), keys)
    if distinct == rows:
        return frame, Dropped()

    table = table.with_plain_dates()
    frame = table.frame
    in_version = [*keys, version]
    is_single = version == "snapshot" and len(survey.rows_by("snapshot")) == 1
    versions = distinct if is_single else count_groups(frame, in_version)
    if table.order_doubt and versions > (distinct if version == "snapshot" else count_groups(frame, [*keys, "date"])):
        raise DataError(table.order_doubt, code="file_order")
    if versions < rows:
        used = [column for column in frame.collect_schema() if column not in ("file", "row")]
        frame = frame.group_by(used).agg(nw.col("file", "row").min())
        if count_groups(table.frame, used) > versions:
            raise _conflict(table, frame, in_version)
    if distinct < versions:
        newest = table.frame.group_by(keys).agg(nw.col(version).max())
        frame = frame.join(newest, on=in_version, how="semi")
    return engine.keep(frame), Dropped(rows - versions, versions - distinct)


def _runs_of_months(tape: Frame) -> Frame:
    """Each id's `rows`, and whether they are one a month without a break. Quicker than counting distinct pairs."""

    def scrambled(month: nw.Expr) -> nw.Expr:
        wide = month.cast(nw.Int64)
        return wide * wide * wide * wide % (2**31 - 1)

    # Over an unbroken run the steps cancel out, but for its two ends. Over other months they all but never do.
    month = nw.col("month")
    steps = tape.select("id", "month", steps=scrambled(month + 1) - scrambled(month))
    runs = steps.group_by("id").agg(nw.col("steps").sum(), rows=nw.len(), first=month.min(), last=month.max())
    is_unbroken = nw.col("steps") == scrambled(nw.col("last") + 1) - scrambled(nw.col("first"))
    return runs.select("id", "rows", is_unbroken=is_unbroken)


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
        "Keep one of the two, or put the later version in a later file.",
        code="id_repeats",
    )
