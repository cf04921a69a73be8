"""Without an id, rows that were exported twice can be told only from how often rows agree."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice

import narwhals.stable.v2 as nw

from riskreport.errors import DataError
from riskreport.loans.queries import dated_within, fetch
from riskreport.loans.survey import Survey
from riskreport.months import UNDATED
from riskreport.sources import Frame, Table

SAMPLE_ROWS = 50_000
LARGE_FILE = 500_000
FEWEST_REPEATS = 20
MOST_COPIES = 4
MOST_KEYS = 25  # further columns cost much memory, and tell no more rows apart
_MEND = (
    "which would count twice. Set applications.id to the column that identifies an application, "
    "so that a later file replaces an earlier one."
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
    keys = ["month", *lasting]
    n = nw.col("n").cast(nw.Float64)
    in_files = (
        table.with_plain_dates().frame.filter(nw.col("month").is_in(shared)).group_by(*keys, "snapshot").agg(n=nw.len())
    )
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
        raise DataError(f"{names[0]} and {names[-1]} repeat each other's rows, {_MEND}", code="files_repeat")


def refuse_repeated_rows(table: Table, survey: Survey) -> None:
    """The same within one file, or among the parts of one folder."""
    keys = ["snapshot", "month", *islice(table.fields, MOST_KEYS)]
    copies = _sample(table, survey).group_by(keys).agg(copies=nw.len())
    by_month: dict[tuple[int, int | None], Counter[int]] = {}
    for group in fetch(copies.group_by("snapshot", "month", "copies").agg(groups=nw.len())).to_pylist():
        for month in {group["month"], None}:  # and all months together
            by_month.setdefault((group["snapshot"], month), Counter())[group["copies"]] += group["groups"]
    if repeating := [snapshot for (snapshot, _), groups in by_month.items() if _are_copies(groups)]:
        raise DataError(f"{table.inputs[min(repeating)].name} repeats its own rows, {_MEND}", code="rows_repeat")


def _sample(table: Table, survey: Survey) -> Frame:
    """Rows chosen by their values, so that the copies of a row stay together."""
    frame = table.frame
    schema = table.frame.collect_schema()
    rows = survey.total("rows")
    months = {month: size for month, size in survey.rows_by("month").items() if month not in (None, UNDATED)}
    if rows > LARGE_FILE and months:
        frame, rows = _some_days(table, months)
    one_in = rows / SAMPLE_ROWS
    if one_in <= 1:
        return frame
    numbers = [nw.col(alias).fill_null(0.0) for alias in table.fields if schema[alias] == nw.Float64][:2]
    if not numbers:  # labels and dates alone make few groups
        return frame
    mixed = nw.sum_horizontal(
        values * math.sqrt(prime) for values, prime in zip(numbers, (10_007, 20_011), strict=False)
    )
    return frame.filter(mixed - mixed.floor() < 1 / one_in)


def _some_days(table: Table, months: dict[int, int]) -> tuple[Frame, float]:
    """The busiest day of the first, middle, last and largest month, and their rows. The engine can skip the rest."""
    in_order = sorted(months)
    date = nw.col("date")
    frames = []
    rows = 0
    for month in {in_order[0], in_order[len(months) // 2], in_order[-1], max(in_order, key=months.__getitem__)}:
        days = table.frame.filter(dated_within(month, month)).select(date.cast(nw.Date)).group_by("date")
        busiest = fetch(days.agg(rows=nw.len()).sort("rows", "date", descending=True).head(1)).to_pylist()[0]
        frames.append(table.frame.filter(date >= busiest["date"], date < busiest["date"] + timedelta(1)))
        rows += busiest["rows"]
    return nw.concat(frames), rows


def _are_copies(groups: Counter[int]) -> bool:
    """`groups` has how many distinct rows occur once, twice and so on.

    Rows that agree by chance do so as a mixture of Poisson counts, in which no number of copies stands far above
    both of its neighbours, and even numbers are no commoner than odd ones.
    """
    rows = sum(copies * count for copies, count in groups.items())
    for copies in range(2, MOST_COPIES + 1):
        count = groups[copies]
        fewer = groups[copies - 1]
        more = groups[copies + 1]
        is_material = copies * count >= rows * (0.1 if copies == 2 else 0.9)
        if count >= FEWEST_REPEATS and is_material and count**2 > 6 * (fewer + 3) * (more + 3):
            return True
    return len(groups) >= 15 and math.gcd(*groups) == 2
