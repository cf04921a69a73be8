"""What became of the last report's alerts, and what has changed in the config since."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from riskreport.config.secrets import without_secrets
from riskreport.months import parse_month
from riskreport.sections.core import Status
from riskreport.sections.core.causes import STARTS
from riskreport.sections.core.results import ConfigChange, Finding, Lapsed, Resolved, Results

SHARED_LIMITS = ("significance", "min_outcomes")
ON_THE_CUTOFF = ("approval_rate", "segment_approval", "narrowing", "overrides")
WHAT_IS_COUNTED = ("decision", "date", "booked_on", "amount", "count", "weight", "missing", "keep", "drop", "derived")
UNLISTED = ("commentary", "labels", "email")  # they change no figure, and readers may not see the addresses


def with_trends(results: Results, previous: Results) -> Results:
    were = {finding.id: finding for finding in previous.findings if finding.status.is_alert}
    still = {finding.id for finding in results.findings if finding.status.is_alert}
    changes = list(_changes(*(without_secrets(one.provenance.config) for one in (previous, results))))
    gone = [(one, _why_not_resolved(one, results, previous, changes)) for one in were.values() if one.id not in still]
    resolved = {finding.id: finding.title for finding, reason in gone if not reason}
    return replace(
        results,
        findings=[
            replace(one, trend="resolved" if one.id in resolved else _trend(one, were.get(one.id)))
            for one in results.findings
        ],
        previous_period=previous.period,
        resolved=[Resolved(*one) for one in resolved.items()],
        lapsed=[Lapsed(finding.id, finding.title, reason) for finding, reason in gone if reason],
        config_changes=changes,
    )


def _trend(now: Finding, before: Finding | None) -> str | None:
    if not now.status.is_alert:
        return None
    if not before:
        return "new"
    if now.status is before.status:
        return "continuing"
    return "worse" if now.status is Status.RED else "better"


def _why_not_resolved(alert: Finding, results: Results, previous: Results, changes: list[ConfigChange]) -> str | None:
    check = next((one for one in results.checks if one.id == alert.check), None)
    status = check.statuses.get(alert.id.partition(":")[2]) if check else None
    if not check or not status:
        return "not_checked"
    if status is not Status.GREEN:
        return "merged" if status.is_alert else "unassessed"
    if results.incomplete and check.section != "data_quality":
        return "unassessed"
    limits = (*check.limits, *SHARED_LIMITS)
    if any(previous.thresholds.get(key, results.thresholds[key]) != results.thresholds[key] for key in limits):
        return "limits_changed"
    if check.section != "data_quality" and any(_redefines(change.key, alert) for change in changes):
        return "basis_changed"
    latest = results.period if results.basis.outcome == "tape" else results.basis.judged.to
    if latest and "since" in alert.values and parse_month(alert.values["since"]) <= parse_month(latest) - STARTS + 1:
        return "absorbed"
    return None


def _redefines(key: str, alert: Finding) -> bool:
    """What is counted, or what it is compared with."""
    block, *path = key.split(".")
    if block == "models":
        return (
            "cutoff" in path if alert.check in ON_THE_CUTOFF else path[:1] == [alert.subject] and "cutoff" not in path
        )
    if block == "applications":
        return bool(path) and path[0] in WHAT_IS_COUNTED
    return block in ("baseline", "cohorts") or (block == "outcome" and path[:1] != ["source"])


def _changes(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[ConfigChange]:
    if all(isinstance(one, dict | None) for one in (before, after)):
        before = before or {}
        after = after or {}
        for key in dict.fromkeys([*after, *before]):
            if path or key not in UNLISTED:
                yield from _changes(before.get(key), after.get(key), (*path, key))
    elif before != after:
        yield ConfigChange(".".join(path), before, after)
