"""The applications' table and the outcome's, however the lender lays them out: apart, as one panel, or wide."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import narwhals.stable.v2 as nw

from riskreport.config import Settings
from riskreport.config.source import Source
from riskreport.loans.bands import numbers_to_read
from riskreport.loans.derived import load_with_derived
from riskreport.loans.fields import application_fields, record_fields
from riskreport.loans.queries import fetch_row, joinable, month_of
from riskreport.loans.records import loan_key
from riskreport.loans.wide import as_long
from riskreport.sources import Engine, Field, Kind, Request, Table

_OWN = "own_"  # marks an application's field on a tape that is the only source


def load_tables(engine: Engine, settings: Settings, period_end: datetime) -> tuple[Table, Table | None]:
    """Applications that have no date get that of their first record, and `is_older` if the tape began with it."""
    outcome = settings.outcome
    sources = settings.applications.source
    request = Request(application_fields(settings), period_end, settings.timezone)
    if not (outcome and outcome.source):
        return _load(engine, sources or (), request, settings), None
    file_name = outcome.date.from_file_name if outcome.date else None
    of_records = Request(record_fields(outcome), period_end, settings.timezone, file_name)
    if sources:
        applications = _load(engine, sources, request, settings)
        records = engine.load(outcome.source, of_records)
    else:
        own = {_OWN + alias: field for alias, field in request.fields.items() if alias not in ("id", "loan_id")}
        both = _load(engine, outcome.source, replace(of_records, fields={**of_records.fields, **own}), settings)
        records = both.part({alias: alias for alias in of_records.fields} | _booking(both, bool(outcome.months)))
        applications = _own_part(both if outcome.months else _earliest_rows(engine, both))
    if outcome.months:
        records = as_long(records, outcome)
    if outcome.is_tape and "date" not in applications.fields:
        applications = _dated_by_first_record(engine, applications, records)
    return applications, records


def _load(engine: Engine, sources: Sequence[Source], request: Request, settings: Settings) -> Table:
    table = load_with_derived(engine, sources, request, settings)
    while numbers := numbers_to_read(table, settings):  # converting one column can turn others into text
        request = replace(request, fields={**request.fields, **numbers})
        table = load_with_derived(engine, sources, request, settings)
    return table


def _booking(both: Table, is_wide: bool) -> dict[str, str]:
    """A wide tape has cells for the months before a loan was made."""
    dates = [_OWN + alias for alias in ("booked", "date") if is_wide and _OWN + alias in both.fields]
    return dict.fromkeys(dates[:1], "since")


def _own_part(both: Table) -> Table:
    return both.part({"id": "id"} | {alias: alias[len(_OWN) :] for alias in both.fields if alias.startswith(_OWN)})


def _earliest_rows(engine: Engine, panel: Table) -> Table:
    first = panel.frame.group_by("id").agg(nw.col("date").min())
    return replace(panel, frame=engine.keep(panel.frame.join(first, on=["id", "date"], how="semi")))


def _dated_by_first_record(engine: Engine, applications: Table, records: Table) -> Table:
    frame, tape = joinable(applications.frame, loan_key(applications), records.frame)
    first = engine.keep(tape.group_by("loan").agg(nw.col("date").min()))
    tape_begins = fetch_row(first, month=month_of("date").min())["month"]
    dated = frame.join(first, on="loan", how="left").drop("loan")
    return replace(
        applications,
        frame=engine.keep(dated.with_columns(is_older=(month_of("date") == tape_begins).fill_null(True))),
        fields={**applications.fields, "date": Field(records.fields["date"].column, Kind.DATE, "outcome.date")},
    )
