"""One record a loan and month, from a tape that may have several dates or several files in a month."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from riskreport.loans.queries import count_rows, fetch, fetch_row, tally
from riskreport.loans.runs import runs_of
from riskreport.loans.snapshots import Dropped, Repeats, count_checked_ids, repeated_keys, without_repeats
from riskreport.loans.survey import Survey
from riskreport.sources import Engine, Frame, Table

MOST_SNAPSHOTS = 2**24
DAYS = 32
REDELIVERED_SHARE = 0.95
FEWEST_REDELIVERED = 20  # a smaller file of the same date is a correction, however many of its rows it covers


def month_ends(engine: Engine, table: Table, survey: Survey, has_ended: nw.Expr) -> tuple[Frame, Frame, Dropped]:
    """Each loan's last record of the month, and their runs. A last date that is a whole snapshot is the month alone.

    A record of which `has_ended` is true stays either way: the loan is missing from later dates because it closed.
    """
    day = nw.col("month").cast(nw.Int64) * DAYS + nw.col("date").dt.day()
    table = table.with_columns(day=day, version=day * MOST_SNAPSHOTS + nw.col("snapshot"))
    runs = runs_of(engine, table.frame)
    repeats = _repeats(engine, table, survey, runs)
    if not repeats:
        return table.frame, runs, Dropped()
    latest, dropped = without_repeats(engine, table, survey, repeats)
    if dropped.replaced and (superseded := _superseded(table.frame, latest, survey)):
        is_removed = nw.col("version").is_in(superseded) & ~has_ended.fill_null(False)
        removed = latest.filter(is_removed)
        if (rows := count_rows(removed)) and not _mostly_come_back(removed, latest):
            dropped = replace(dropped, replaced=dropped.replaced + rows)
            latest = latest.filter(~is_removed)
    return latest, runs_of(engine, latest), dropped


def _repeats(engine: Engine, table: Table, survey: Survey, runs: Frame) -> Repeats | None:
    """Only a loan whose run is broken can have two records in a month."""
    keys, is_broken = ["id", "month"], ~nw.col("is_unbroken")
    if not count_checked_ids(table, survey, runs, tally(is_broken)):
        return None
    repeated = engine.keep(repeated_keys(table.frame.join(runs.filter(is_broken), on="id", how="semi"), keys))
    surplus = int(fetch_row(repeated, surplus=(nw.col("rows") - 1).sum())["surplus"])
    return Repeats(keys, "version", repeated, surplus) if surplus else None


def _superseded(records: Frame, latest: Frame, survey: Survey) -> list[int]:
    """The versions whose loans mostly come again on the month's last date. Those of a billing cycle do not."""
    dated = records.select("month", "version").unique()
    months = fetch(repeated_keys(dated, ["month"]))["month"].to_pylist()  # that have several versions
    records, latest = (frame.filter(nw.col("month").is_in(months)) for frame in (records, latest))
    last_days = latest.group_by("month").agg(nw.col("day").max())
    closing = latest.join(last_days, on=["month", "day"], how="semi").select("id", "month", winner="version")
    winner = nw.col("winner")
    is_replaced = (winner > nw.col("version")).fill_null(False)
    is_redelivered = is_replaced & _is_of_newest_month(winner, survey).fill_null(False)
    counted = (
        records.join(closing, on=["id", "month"], how="left")
        .with_columns(replaced=is_replaced.cast(nw.Int64), redelivered=is_redelivered.cast(nw.Int64))
        .group_by("month", "day", "version")
        .agg(nw.col("replaced", "redelivered").sum(), rows=nw.len())
        .join(last_days.rename({"day": "last_day"}), on="month")
    )
    versions = fetch(counted.with_columns(nw.col("replaced", "redelivered").cast(nw.Int64))).to_pylist()
    earlier = [one for one in versions if one["day"] < one["last_day"]]
    # On a tape of snapshots, a last one that was cut short must show as short, and not be filled from an older one.
    are_snapshots = sum(one["replaced"] for one in earlier) > sum(one["rows"] for one in earlier) / 2
    superseded = [one for one in earlier if one["replaced"] > (0 if are_snapshots else one["rows"] / 2)]
    superseded += [
        one for one in versions if one["redelivered"] >= max(REDELIVERED_SHARE * one["rows"], FEWEST_REDELIVERED)
    ]
    return sorted({one["version"] for one in superseded})


def _is_of_newest_month(version: nw.Expr, survey: Survey) -> nw.Expr:
    """In its file. An extract that looks back lacks the loans that have left since, so it redelivers no older month."""
    newest = {group["snapshot"]: group["month"] for group in sorted(survey.groups, key=lambda group: group["month"])}
    days = range(1, DAYS)
    return version.is_in([(month * DAYS + day) * MOST_SNAPSHOTS + at for at, month in newest.items() for day in days])


def _mostly_come_back(removed: Frame, latest: Frame) -> bool:
    """In most months. Then they had not left, and the month's last date only has entries for some loans."""
    last_months = latest.group_by("id").agg(last=nw.col("month").max())
    marked = removed.join(last_months, on="id").select(
        "month", back=(nw.col("last") > nw.col("month")).cast(nw.Float64)
    )
    shares = fetch(marked.group_by("month").agg(nw.col("back").mean()))["back"].to_pylist()
    return sum(share > 0.5 for share in shares) > max(len(shares) / 2, 1)
