"""Snapshots: a later file's row replaces an earlier file's, and nothing is counted twice."""

from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from riskreport.errors import DataError
from riskreport.loans.queries import count_groups, count_rows, fetch, fetch_row, tally
from riskreport.loans.survey import Survey
from riskreport.names import quoted
from riskreport.sources import Engine, Frame, Table
from riskreport.sources.table import lost_digits

LOST_DIGITS = "the id was stored as a number and lost digits. Export the ids as text."
FEW_REPEATS = 0.15  # of the rows; up to there it pays to set them apart first


@dataclass(frozen=True)
class Dropped:
    collapsed: int = 0  # repeats inside one file
    replaced: int = 0  # by a later file, or a later date in the month


@dataclass(frozen=True)
class Repeats:
    keys: list[str]
    version: str  # the column that says which row is the later
    repeated: Frame  # as `repeated_keys` gives them
    surplus: int  # rows, beyond one for each value of the keys


def latest_rows(engine: Engine, table: Table, survey: Survey) -> tuple[Frame, Dropped]:
    """One row for each id: that of the latest snapshot."""
    if len(survey.rows_by("snapshot")) == 1 and survey.total("rows") <= engine.max_scores:
        sound_ids = table.frame.select(id=nw.when(~lost_digits(table, "id")).then(nw.col("id")))
        if engine.surely_differ(sound_ids):
            return table.frame, Dropped()
    surplus = int(survey.total("rows")) - count_checked_ids(table, survey, table.frame, nw.col("id").n_unique())
    if not surplus:
        return table.frame, Dropped()
    repeats = Repeats(["id"], "snapshot", repeated_keys(table.frame, ["id"]), surplus)
    return without_repeats(engine, table, survey, repeats)


def repeated_keys(frame: Frame, keys: list[str]) -> Frame:
    """Each with its `rows`."""
    return frame.group_by(keys).agg(rows=nw.len()).filter(nw.col("rows") > 1)


def count_checked_ids(table: Table, survey: Survey, ids: Frame, count: nw.Expr) -> int:
    """The `count` over `ids`, which has each of the table's. The same pass refuses ids that are blank or damaged."""
    checks = {"blank": nw.col("id").null_count(), "rounded": tally(lost_digits(table, "id"))}
    if ids.collect_schema()["id"] == nw.String and len(survey.rows_by("snapshot")) > 1:
        checks["padded"] = tally(nw.col("id").str.starts_with("0"))
    counts = fetch_row(ids, count=count, **checks)
    if counts["blank"]:
        problem = "is blank. Give every row an id; one that only booked applications have goes under loan_id."
        raise table.error_at(nw.col("id").is_null(), "id", problem)
    if counts["rounded"]:
        raise table.error_at(lost_digits(table, "id"), "id", LOST_DIGITS)
    if counts.get("padded"):
        _refuse_lost_zeros(table)
    return int(counts["count"])


def without_repeats(engine: Engine, table: Table, survey: Survey, repeats: Repeats) -> tuple[Frame, Dropped]:
    """One row for each value of the keys: that with the highest version."""
    rows = int(survey.total("rows"))
    table = table.with_plain_dates()
    if repeats.surplus > FEW_REPEATS * rows:
        latest, dropped = _latest(table, repeats, rows)
        return engine.keep(latest), dropped
    repeated = engine.keep(repeats.repeated.select(repeats.keys))
    copies = engine.keep(table.frame.join(repeated, on=repeats.keys, how="semi"))
    latest, dropped = _latest(replace(table, frame=copies), repeats, count_rows(copies))
    others = table.frame.join(repeated, on=repeats.keys, how="anti")
    whole = nw.concat([others, engine.keep(latest).select(others.columns)])
    return whole if "month" in repeats.keys else engine.keep(whole), dropped  # a tape is large, and is read few times


def _latest(table: Table, repeats: Repeats, rows: int) -> tuple[Frame, Dropped]:
    frame, keys, distinct = table.frame, repeats.keys, rows - repeats.surplus
    in_version = [*keys, repeats.version]
    versions = count_groups(frame, in_version)
    if table.order_doubt and versions > (count_groups(frame, [*keys, "date"]) if "month" in keys else distinct):
        raise DataError(table.order_doubt, code="file_order")
    if versions < rows:
        used = [column for column in frame.collect_schema() if column not in ("file", "row")]
        frame = frame.group_by(used).agg(nw.col("file", "row").min())
        if count_groups(table.frame, used) > versions:
            raise _conflict(table, frame, in_version)
    if distinct < versions:
        newest = table.frame.group_by(keys).agg(nw.col(repeats.version).max())
        frame = frame.join(newest, on=in_version, how="semi")
    return frame, Dropped(rows - versions, versions - distinct)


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
