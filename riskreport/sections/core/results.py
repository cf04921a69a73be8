"""A report's results. They keep their types until they are written as results.json, and get them back when read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar, cast

from riskreport.loans.ledger import InputRecord
from riskreport.months import Months
from riskreport.sections.core.checks import Status
from riskreport.sections.core.plain import from_plain, to_plain

Result = TypeVar("Result")


@dataclass(frozen=True)
class Acceptance:
    owner: str
    until: str
    note: str


@dataclass(frozen=True)
class Finding:
    id: str  # the same from month to month
    check: str
    status: Status
    title: str
    message: str
    action: str | None
    standing: bool
    trend: str | None = None  # the archive fills this in
    section: str = ""
    subject: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    accepted: Acceptance | None = None
    cause: str | None = None  # the id of the alert that this one is evidence for

    @property
    def counts(self) -> bool:
        """In the overall status."""
        return not (self.standing or self.accepted)


@dataclass(frozen=True)
class Checked:
    """What one check looked at, findings or not."""

    id: str
    section: str
    limits: dict[str, Any]
    statuses: dict[str, Status]  # by subject


@dataclass(frozen=True)
class Basis:
    months: Months
    judged: Months
    baseline: Months
    outcome: str | None  # final, window, tape or status
    window_months: int | None
    outcomes_as_of: str | None
    headline_model: str | None
    scorecards: list[str] = field(default_factory=list)  # the headline model, and any that lead for other rows


@dataclass(frozen=True)
class Provenance:
    version: str
    inputs: list[InputRecord]
    config_sha256: str
    config: dict[str, Any]


@dataclass(frozen=True)
class Resolved:
    id: str
    title: str


@dataclass(frozen=True)
class Lapsed:
    """An alert that has gone without having been tested again and found green."""

    id: str
    title: str
    reason: str  # lapsed.REASON in the catalogue


@dataclass(frozen=True)
class ConfigChange:
    key: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Event:
    month: str
    text: str


@dataclass(frozen=True)
class Restated:
    month: str
    figure: str
    was: float
    now: float
    reported_in: str


@dataclass(frozen=True)
class Results:
    """A key that is added within a format has a default, so that earlier reports can be read."""

    format: int
    name: str
    period: str
    status: Status
    findings: list[Finding]
    basis: Basis
    thresholds: dict[str, Any]
    provenance: Provenance
    previous_period: str | None = None
    resolved: list[Resolved] = field(default_factory=list)
    restated: list[Restated] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)  # applications or tape, where stale
    checks: list[Checked] = field(default_factory=list)
    lapsed: list[Lapsed] = field(default_factory=list)
    config_changes: list[ConfigChange] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    is_summary: bool = False  # of several portfolios
    _sections: dict[type, object] = field(default_factory=dict, repr=False)
    _stored: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        """Each section's result is read when it is first asked for."""
        return from_plain(cls, {**stored, "_stored": stored})

    def of(self, result: type[Result]) -> Result:
        """A section's result, by its type."""
        if result not in self._sections:
            self._sections[result] = from_plain(result, self._stored)
        return cast(Result, self._sections[result])

    def as_json(self) -> dict[str, Any]:
        if self._stored:
            return dict(self._stored)
        content = {one.name: to_plain(getattr(self, one.name)) for one in fields(self) if one.name[0] != "_"}
        models: dict[str, dict[str, Any]] = {}
        for figures in map(to_plain, self._sections.values()):
            for name, of_model in figures.pop("models", {}).items():
                models.setdefault(name, {}).update(of_model)
            content |= figures
        return content | {"models": models}
