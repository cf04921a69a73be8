"""What is known of selection bias, for each model and for page one."""

from dataclasses import dataclass, field

from riskreport.metrics.rates import Estimate
from riskreport.metrics.selection import SamplePlan, WhatIf
from riskreport.months import Months
from riskreport.sections.core.checks import Status


@dataclass(frozen=True)
class ScoreBar:
    score: float | str  # the bar's middle
    observed: float
    unobserved: float


@dataclass(frozen=True)
class Sample:
    months: Months
    loans: float
    bad: float
    covered_share: float
    declines_without_chance: float
    problem: str | None
    take_up: float | None = None  # the share of its offers that became loans with an outcome


@dataclass(frozen=True)
class Bureau:
    found_share: float  # of the unobserved applicants, those with a record
    link: float | None  # how many times as steeply the lender's own outcome follows the score
    problem: str | None  # why it is not used
    centre: WhatIf | None = None
    range: WhatIf | None = None


@dataclass(frozen=True)
class SelectionBias:
    evidence: str
    status: Status
    reason: str | None
    unobserved_share: float | None
    retained: float | None
    auroc: Estimate = field(default_factory=Estimate)  # on all applicants
    band: str | None = None
    bad_rate: Estimate = field(default_factory=Estimate)
    observed_bad_rate: Estimate = field(default_factory=Estimate)  # of the scored booked loans
    gap: Estimate = field(default_factory=Estimate)
    worst_case: Estimate = field(default_factory=Estimate)
    worst_bad_rate: Estimate = field(default_factory=Estimate)
    what_if: list[WhatIf] = field(default_factory=list)
    sample: Sample | None = None
    sample_plan: list[SamplePlan] = field(default_factory=list)
    by_score: list[ScoreBar] = field(default_factory=list)
    bureau: Bureau | None = None


@dataclass(frozen=True)
class MonthRow:
    month: str
    approval_rate: float | None  # of scored applicants
    retained: float | None
    score_p01: float | str | None  # of approved applicants
    score_p99: float | str | None
    cutoff: float | str | None


@dataclass(frozen=True)
class ModelSelection:
    selection_bias: SelectionBias
    narrowing: list[MonthRow]


@dataclass(frozen=True)
class Caveat:
    evidence: str
    status: Status
    reason: str | None
    unobserved_share: float | None


@dataclass(frozen=True)
class Selection:
    selection_bias: Caveat
    models: dict[str, ModelSelection]
