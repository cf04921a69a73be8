"""What has changed since the last report: which report that was, and the figures that were restated."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from riskreport.archive.folder import Folder
from riskreport.archive.trends import with_trends
from riskreport.sections.book import OpenBook
from riskreport.sections.core.results import Restated, Results
from riskreport.sections.rates import Rates

_Figure = tuple[str, str, float | None, float | None]  # a month, a figure's name, what it was and what it is now


def with_changes(results: Results, folder: Folder, mailed: Mapping[str, str]) -> Results:
    """`mailed` has the hash of each period's last mailed PDF. If there is any, only those count as reported."""

    def as_reported(period: str) -> Results | None:
        if mailed and period not in mailed:
            return None
        found = folder.find_pdf(period, mailed[period]) if mailed else None
        stored = found[0] if found else folder.results(period)
        return None if stored and stored.is_summary else stored

    if results.is_summary:
        return results
    earlier = (as_reported(name) for name in reversed(folder.periods()) if name < results.period != "all")
    previous = next(filter(None, earlier), None)
    if previous:
        results = replace(with_trends(results, previous), restated=_restated(previous, results))
    if replaced := as_reported(results.period):
        results = replace(results, restated=_with_earlier_notes(results, replaced))
    return results


def _with_earlier_notes(results: Results, replaced: Results) -> list[Restated]:
    """Earlier notes stand, with the figure as it was first reported, so that a rerun gives the same report."""
    notes = {(row.month, row.figure): row for row in replaced.restated if row.reported_in == results.period}
    for row in _restated(replaced, results):
        notes[row.month, row.figure] = replace(notes.get((row.month, row.figure), row), now=row.now)
    others = [row for row in results.restated if (row.month, row.figure) not in notes]
    return [row for row in (*notes.values(), *others) if row.was != row.now]


def _restated(old: Results, new: Results) -> list[Restated]:
    return [
        Restated(month, figure, was=was, now=now, reported_in=old.period)
        for month, figure, was, now in (*_of_applications(old, new), *_of_the_book(old, new))
        if was is not None and now is not None and not math.isclose(was, now, rel_tol=1e-7)
    ]


def _of_applications(old: Results, new: Results) -> Iterator[_Figure]:
    """A month that has since matured is not restated, nor is a status that is expected to move."""
    earlier = {row.month: row for row in old.of(Rates).months}
    months = {row.month: row for row in new.of(Rates).months}
    status_moves = new.basis.outcome == "status" and old.period != new.period
    for month, before in earlier.items():
        if after := months.get(month):
            yield month, "applications", before.applications, after.applications
            yield month, "approved", before.approved, after.approved
            yield month, "booked_amount", before.booked_amount, after.booked_amount
            if before.mature and after.mature and not status_moves:
                yield month, "good", before.good, after.good
                yield month, "bad", before.bad, after.bad
        elif month > min(months):  # older months may simply have left the extract
            yield month, "applications", before.applications, 0
    if old.period in months and old.period not in earlier:
        yield old.period, "applications", 0, months[old.period].applications


def _of_the_book(old: Results, new: Results) -> Iterator[_Figure]:
    months = {row.month: row for row in new.of(OpenBook).book_months}
    for before in old.of(OpenBook).book_months:
        if after := months.get(before.month):
            yield before.month, "open_loans", before.loans, after.loans
            yield before.month, "past_due_loans", before.past_due[0].loans, after.past_due[0].loans
