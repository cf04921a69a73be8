"""A wide tape, with one row a loan and a column for each month, as one row a loan and month."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Outcome, span_of
from riskreport.loans.queries import month_of
from riskreport.months import first_day
from riskreport.sources import Field, Kind, Table


def as_long(wide: Table, outcome: Outcome) -> Table:
    """The fields of one month are named FIELD_MONTH. A month whose cells are blank is no record."""
    first = next(iter(outcome.months))
    monthly = [alias for alias in ("status", "past_due", "also_bad", "closed") if f"{alias}_{first}" in wide.fields]
    schema = wide.frame.collect_schema()

    def cells_of(month: int) -> dict[str, nw.Expr]:
        cells = {alias: nw.col(f"{alias}_{month}") for alias in monthly}
        for alias in monthly:
            if len({schema[f"{alias}_{other}"] for other in outcome.months}) > 1:
                cells[alias] = cells[alias].cast(nw.String)
        if outcome.balance:
            cells["balance"] = nw.col(f"balance_{month}") if month in outcome.balance else nw.lit(None, nw.Float64)
        return cells

    def is_record(month: int) -> nw.Expr:
        filled = nw.any_horizontal(*(~cell.is_null() for cell in cells_of(month).values()), ignore_nulls=False)
        if outcome.blank_means == "current" and month not in outcome.balance:
            filled = ~nw.col("id").is_null() | filled
        return filled & (month_of("since") <= month).fill_null(True) if "since" in schema else filled

    # A column for the whole loan says how it ended, so it marks the last record alone.
    endings = [alias for alias in ("also_bad", "closed") if alias in wide.fields]
    last = nw.max_horizontal(*(is_record(month).cast(nw.Int32) * month for month in outcome.months))
    frame = wide.frame.with_columns(last=last) if endings else wide.frame
    months = [
        frame.filter(is_record(month)).select(
            "id",
            "file",
            "snapshot",
            "row",
            date=nw.lit(first_day(month), nw.Date),
            **cells_of(month),
            **{alias: nw.when(nw.col("last") == month).then(nw.col(alias)) for alias in endings},
        )
        for month in outcome.months
    ]
    fields = {alias: wide.fields[alias] for alias in ("id", *endings)}
    fields |= {alias: replace(wide.fields[f"{alias}_{first}"], column=outcome.column_name) for alias in monthly}
    fields["date"] = Field(outcome.column_name, Kind.DATE, "outcome.months")
    if outcome.balance:
        fields["balance"] = Field(span_of(outcome.balance), Kind.NUMBER, "outcome.balance")
    return replace(wide, frame=nw.concat(months), fields=fields)
