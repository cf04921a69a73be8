"""One cause is told once: an alert that follows from another becomes its evidence."""

from collections.abc import Sequence
from dataclasses import replace

from riskreport.months import parse_month
from riskreport.sections.core.results import Finding

LEAST_EFFECT = 0.1  # that a segment must have on all loans, to explain the portfolio's figures
_ON_YOUNG_LOANS = ("forecast", "past_due_limit")
_ON_MATURE_LOANS = ("delinquency_rate", "delinquency_by_amount", "delinquency_limit")
_ON_A_SEGMENT = ("segment_delinquency_limit", "segment_past_due_limit", "calibration")
_ON_RANKING = ("auroc", "ranking_power", "development_auroc")


def with_causes(findings: Sequence[Finding], last_judged: str | None) -> list[Finding]:
    """Each alert under the first that explains it and is no evidence itself."""
    alerts = [one for one in findings if one.status.is_alert and one.counts]
    leads = sorted(alerts, key=lambda one: one.values.get("column") is not None)  # a step in all loans explains most
    causes: dict[str, str] = {}
    for lead in leads:
        for other in alerts:
            is_free = other is not lead and other.id not in causes and other.id not in causes.values()
            if lead.id not in causes and is_free and _explains(lead, other, last_judged):
                causes[other.id] = lead.id
    return [replace(one, cause=causes.get(one.id)) for one in findings]


def _explains(lead: Finding, other: Finding, last_judged: str | None) -> bool:
    if "since" in lead.values:
        return _follows_from_step(lead, other, last_judged)
    if lead.check in ("direction", "decay"):
        return other.check in _ON_RANKING and other.subject == lead.subject
    if lead.check == "feature_psi":
        starts = [parse_month(one.values["start"]) for one in (lead, other) if "start" in one.values]
        return other.check in ("score_psi", "feature_psi") and len(starts) == 2 and abs(starts[0] - starts[1]) <= 1
    if lead.check == "delinquency_rate":
        return other.check == "delinquency_limit"
    return lead.check == "approval_rate" and other.check in ("narrowing", "approval_limit")


def _follows_from_step(lead: Finding, other: Finding, last_judged: str | None) -> bool:
    step = lead.values
    if other.check in _ON_A_SEGMENT and other.values.get("column"):
        value = other.values.get("label", other.values.get("value"))
        return bool((other.values["column"], value) == (step["column"], step["value"]))
    if lead.check == "seasoned_arrears":
        return other.check == "past_due_limit"
    if step["share"] * (step["ratio"] - 1) < LEAST_EFFECT or "since" in other.values:
        return False
    reaches_mature = step["kind"] == "whole_book" or (last_judged is not None and step["since"] <= last_judged)
    is_too_low = other.check == "calibration" and other.values["actual"] > other.values["expected"]
    return other.check in _ON_YOUNG_LOANS or (reaches_mature and (other.check in _ON_MATURE_LOANS or is_too_low))
