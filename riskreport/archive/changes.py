"""What has changed since the last report: findings that are new or resolved, and figures that were restated."""

import math
from collections.abc import Mapping
from typing import Any

from riskreport.archive.folder import Folder

Results = dict[str, Any]
_ALERTS = ("amber", "red")


def with_changes(results: Results, folder: Folder, mailed: Mapping[str, str]) -> Results:
    """`mailed` has the hash of each period's last mailed PDF. If there is any, only those count as reported."""

    def as_reported(period: str) -> Results | None:
        if mailed and period not in mailed:
            return None
        found = folder.find_pdf(period, mailed[period]) if mailed else None
        return found[0] if found else folder.results(period)

    period = results["period"]
    earlier = (as_reported(name) for name in reversed(folder.periods()) if name < period != "all")
    previous, same_period = next(filter(None, earlier), None), as_reported(period)

    before = (
        {finding["id"]: finding for finding in previous["findings"] if finding["status"] in _ALERTS} if previous else {}
    )
    now = {finding["id"]: finding["status"] for finding in results["findings"]}
    findings = [
        finding | {"trend": _trend(finding["status"], finding["id"] in before) if previous else None}
        for finding in results["findings"]
    ]
    # One that can no longer be judged is not thereby resolved.
    resolved = [{"id": key, "title": one["title"]} for key, one in before.items() if now.get(key, "green") == "green"]

    restated = _restated(previous, results) if previous else []
    if same_period:
        # Earlier notes stand, with the figure as it was first reported, so that a rerun gives the same report.
        notes = {(row["month"], row["figure"]): row for row in same_period["restated"] if row["reported_in"] == period}
        for row in _restated(same_period, results):
            key = row["month"], row["figure"]
            notes[key] = notes.get(key, row) | {"now": row["now"]}
        restated = [*notes.values(), *(row for row in restated if (row["month"], row["figure"]) not in notes)]
        restated = [row for row in restated if row["was"] != row["now"]]
    changes = {"previous_period": previous["period"] if previous else None, "resolved": resolved, "restated": restated}
    return results | {"findings": findings} | changes


def _trend(status: str, was_alert: bool) -> str | None:
    if status in _ALERTS:
        return "continuing" if was_alert else "new"
    return "resolved" if was_alert and status == "green" else None


def _restated(old: Results, new: Results) -> list[Results]:
    """A month that has since matured is not restated, nor is a status that is expected to move."""
    months = {row["month"]: row for row in new["months"]}
    status_moves = new["basis"]["outcome"] == "status" and old["period"] != new["period"]
    changes: list[tuple[str, str, float | None, float | None]] = []
    for before in old["months"]:
        after = months.get(before["month"])
        if after is None:
            if before["month"] > min(months):  # older months may simply have left the extract
                changes.append((before["month"], "applications", before["applications"], 0))
            continue
        figures = ["applications", "approved", "booked_amount"]
        figures += ["good", "bad"] if before["mature"] and after["mature"] and not status_moves else []
        changes += [(before["month"], figure, before[figure], after[figure]) for figure in figures]
    if old["period"] in months and old["period"] not in {row["month"] for row in old["months"]}:
        changes.append((old["period"], "applications", 0, months[old["period"]]["applications"]))
    for before in old["book_months"]:
        for after in (row for row in new["book_months"] if row["month"] == before["month"]):
            changes.append((before["month"], "open_loans", before["loans"], after["loans"]))
            changes.append(
                (before["month"], "past_due_loans", before["past_due"][0]["loans"], after["past_due"][0]["loans"])
            )
    return [
        {"month": month, "figure": figure, "was": was, "now": now, "reported_in": old["period"]}
        for month, figure, was, now in changes
        if was is not None and now is not None and not math.isclose(was, now, rel_tol=1e-7)
    ]
