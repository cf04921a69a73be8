"""What a section hands back: figures for results.json, and findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from riskreport.config.thresholds import Levels

RED_STRICTNESS = 10  # a report makes about this many checks that can turn it red


class Status(StrEnum):
    """Worst first."""

    RED = "red"
    AMBER = "amber"
    GREEN = "green"
    UNASSESSED = "unassessed"

    @property
    def is_alert(self) -> bool:
        return self in (Status.RED, Status.AMBER)

    @property
    def order(self) -> int:
        return list(Status).index(self)

    def at_most_amber(self) -> "Status":
        return Status.AMBER if self is Status.RED else self


@dataclass(frozen=True)
class Figure:
    key: str
    value: Any
    model: str | None = None  # goes under models.NAME


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    wording: str = "result"  # findings.CHECK.WORDING in the catalogue
    values: Mapping[str, Any] = field(default_factory=dict)
    subject: str = ""  # the model, column or segment; part of the id
    reason: str | None = None  # why it is unassessed: reasons.REASON in the catalogue
    standing: bool = False  # a caveat outside the overall status


Results = Iterator[Figure | Finding]


def unassessed(check: str, reason: str, subject: str = "") -> Finding:
    return Finding(check, Status.UNASSESSED, "", subject=subject, reason=reason)


def alert(size: float, levels: Levels, p: float, significance: float) -> Status:
    """Amber or red for a change that is both material and significant."""
    for status, level, allowed in (
        (Status.RED, levels.red, significance / RED_STRICTNESS),
        (Status.AMBER, levels.amber, significance),
    ):
        if level is not None and size >= level - 1e-12 and p < allowed:
            return status
    return Status.GREEN


def limit_finding(check: str, value: float | None, levels: Levels, *, is_floor: bool = False) -> Finding | None:
    """Against a team's absolute limit, which needs no significance. None if it has set none."""
    limits = [(status, limit) for status, limit in ((Status.RED, levels.red), (Status.AMBER, levels.amber)) if limit]
    if not limits:
        return None
    if value is None:
        return unassessed(check, "too_few")
    for status, limit in limits:
        if value < limit if is_floor else value > limit:
            return Finding(check, status, "breached", {"value": value, "limit": limit})
    return Finding(check, Status.GREEN, "kept", {"value": value, "limit": limits[-1][1]})
