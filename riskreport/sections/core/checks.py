"""Checks, and the verdict that each gives on every subject that it looks at."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum, auto
from typing import Any

from riskreport.config.thresholds import Levels
from riskreport.metrics.onset import onset
from riskreport.months import month_name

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

    @classmethod
    def worst(cls, statuses: "Iterable[Status]") -> "Status":
        """Of a whole that is green only if every part is."""
        found = set(statuses)
        return next((one for one in (cls.RED, cls.AMBER, cls.UNASSESSED, cls.GREEN) if one in found), cls.UNASSESSED)

    def at_most_amber(self) -> "Status":
        return Status.AMBER if self is Status.RED else self


class Topic(IntEnum):
    """Findings of one status are listed in this order."""

    STALE_DATA = auto()  # it puts the others in doubt
    DELINQUENCY = auto()
    EARLY_WARNING = auto()
    APPROVAL = auto()
    SEGMENTS = auto()
    RANKING = auto()
    BOOK = auto()
    DATA_QUALITY = auto()
    MODEL = auto()
    OTHER = auto()
    SELECTION = auto()


@dataclass(frozen=True)
class Check:
    id: str  # its words are under findings.ID in the catalogue
    topic: Topic = Topic.OTHER
    limits: tuple[str, ...] = ()  # the keys under thresholds that it goes by
    is_standing: bool = False  # a caveat outside the overall status
    is_of_each_scorecard: bool = False  # where several are live, its title names the one that is its subject

    def verdict(self, status: Status, wording: str = "result", *, subject: str = "", **values: Any) -> "Verdict":
        return Verdict(self, status, subject, wording, values)

    def unassessed(self, reason: str, subject: str = "") -> "Verdict":
        return Verdict(self, Status.UNASSESSED, subject, reason=reason)

    def flag(self, is_found: object, wording: str = "result", *, subject: str = "", **values: Any) -> "Verdict":
        """For a check that is amber when it finds something, and says nothing when it does not."""
        verdict = self.verdict(Status.AMBER if is_found else Status.GREEN, wording, subject=subject, **values)
        return verdict.quiet_unless_alert()

    def against_limit(
        self, value: float | None, levels: Levels, *, is_floor: bool = False, subject: str = ""
    ) -> list["Verdict"]:
        """A team's absolute limit needs no significance. There is no verdict if it has set none."""
        limits = [
            (status, limit) for status, limit in ((Status.RED, levels.red), (Status.AMBER, levels.amber)) if limit
        ]
        if not limits:
            return []
        if value is None:
            return [self.unassessed("too_few", subject)]
        for status, limit in limits:
            if value < limit if is_floor else value > limit:
                return [self.verdict(status, "breached", subject=subject, value=value, limit=limit)]
        return [self.verdict(Status.GREEN, "kept", subject=subject, value=value, limit=limits[-1][1])]


@dataclass(frozen=True)
class Verdict:
    check: Check
    status: Status
    subject: str = ""  # the model, column or segment
    wording: str = ""  # findings.ID.WORDING in the catalogue
    values: Mapping[str, Any] = field(default_factory=dict)
    reason: str | None = None  # why it is unassessed: reasons.REASON in the catalogue
    is_quiet: bool = False  # it is on record, but is no finding
    more: tuple[str, ...] = ()  # further sentences, under findings.ID or shared_sentences
    explains: tuple[str, ...] = ()  # the ids of alerts that have the same cause, and are told within this one

    @property
    def id(self) -> str:
        return f"{self.check.id}:{self.subject}" if self.subject else self.check.id

    def adding(self, wording: str, **values: Any) -> "Verdict":
        return replace(self, more=(*self.more, wording), values={**self.values, **values})

    def starting(self, series: Mapping[int, float | None]) -> "Verdict":
        """An alert with the month in which its figure rose, where that is clear."""
        start = onset(series) if self.status.is_alert else None
        return self if start is None else self.adding("start", start=month_name(start))

    def quiet_unless_alert(self) -> "Verdict":
        return replace(self, is_quiet=not self.status.is_alert)

    def not_green_under(self, doubt: str | None) -> "Verdict":
        """An alert stands, but a pass needs data that is not in doubt."""
        if doubt and self.status is Status.GREEN:
            return replace(self, status=Status.UNASSESSED, reason=doubt, values={}, more=())
        return self


def alert(size: float, levels: Levels, p: float, significance: float) -> Status:
    """Amber or red for a change that is both material and significant. One that is only material is not green."""
    is_material = False
    for status, level, allowed in (
        (Status.RED, levels.red, significance / RED_STRICTNESS),
        (Status.AMBER, levels.amber, significance),
    ):
        if level is not None and size >= level - 1e-12:
            if p < allowed:
                return status
            is_material = True
    return Status.UNASSESSED if is_material else Status.GREEN
