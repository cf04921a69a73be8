"""What has changed since the last report: findings that are new or resolved, and figures that were restated."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from riskreport.archive.folder import Folder
from riskreport.sections.book import OpenBook
from riskreport.sections.core import Status
from riskreport.sections.core.results import Resolved, Restated, Results
from riskreport.sections.rates import Rates

_Figure = tuple[str, str, float | None, float | None]  # a month, a figure's name, what it was and what it is now


def with_changes(results: Results, folder: Folder, mailed: Mapping[str, str]) -> Results:
    """`mailed` has the hash of each period's last mailed PDF. If there is any, only those count as reported."""

    def as_reported(period: str) -> Results | None:
        if mailed and period not in mailed:
            return None
        found = folder.find_pdf(period, mailed[period]) if mailed else None
        return found[0] if found else folder.results(period)

    earlier = (as_reported(name) for name in reversed(folder.periods()) if name < results.period != "all")
    previous = next(filter(None, earlier), None)
    if previous:
        results = _against_last_month(results, previous)
    if replaced := as_reported(results.period):
        results = replace(results, restated=_with_earlier_notes(results, replaced))
    return results


def _against_last_month(results: Results, previous: Results) -> Results:
    were_alerts = {finding.id: finding for finding in previous.findings if finding.status.is_alert}
    now = {finding.id: finding.status for finding in results.findings}
    # One that can no longer be judged is not thereby resolved.
    gone = [finding for finding in were_alerts.values() if now.get(finding.id, Status.GREEN) is Status.GREEN]
    return replace(
        results,
        findings=[replace(one, trend=_trend(one.status, one.id in were_alerts)) for one in results.findings],
        previous_period=previous.period,
        resolved=[Resolved(finding.id, finding.title) for finding in gone],
        restated=_restated(previous, results),
    )


def _trend(status: Status, was_alert: bool) -> str | None:
    if status.is_alert:
        return "continuing" if was_alert else "new"
    return "resolved" if was_alert and status is Status.GREEN else None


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
