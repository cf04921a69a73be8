"""Settings that turn figures into green, amber and red."""

from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from riskreport.config.values import Block, Label, Name, Share

Positive = Annotated[float, Field(gt=0)]


class Levels(Block):
    """Where a figure turns amber, and where red."""

    amber: Positive | None = None
    red: Positive | None = None


class Limits(Block):
    """Absolute limits, which need no significance."""

    min_approval_rate: Levels = Field(default=Levels(), description="An absolute limit.")
    max_delinquency_rate: Levels = Field(default=Levels(), description="An absolute limit.")
    max_past_due_rate: Levels = Field(default=Levels(), description="An absolute limit on the book's 30+ days rate.")
    min_auroc: Levels = Field(default=Levels(), description="An absolute limit.")

    @field_validator("*")
    @classmethod
    def _complete_levels(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, Levels):
            return value
        name = str(info.field_name)
        levels: Levels = cls.model_fields[name].default.model_copy(update=value.model_dump(exclude_unset=True))
        given = [level for level in (levels.amber, levels.red) if level is not None]
        if given != sorted(given, reverse=name.startswith("min_")):
            raise ValueError(f"has amber ({levels.amber}) beyond red ({levels.red})")
        if name.endswith("_ratio") and min(given, default=1) < 1:
            raise ValueError("is a ratio, so it starts at 1: write 1.25 for a quarter more")
        if not name.endswith("_ratio") and name != "psi" and max(given, default=0) > 1:
            raise ValueError("is a fraction: write 0.05 for 5%")
        return levels


class Thresholds(Limits):
    """An alert needs a change that is both significant and as large as these."""

    significance: float = Field(default=0.05, gt=0, lt=0.5, description="Amber needs this p-value, red a tenth of it.")
    min_outcomes: int = Field(default=20, ge=2, description="Fewer bad or good loans than this get no verdict.")
    min_segment: int = Field(default=100, ge=1, description="A segment with fewer applications gets no verdict.")
    approval_change: Levels = Field(
        default=Levels(amber=0.05, red=0.10), description="Against the baseline, either way."
    )
    delinquency_ratio: Levels = Field(default=Levels(amber=1.25, red=1.5), description="Times the baseline's rate.")
    early_warning_ratio: Levels = Field(
        default=Levels(amber=1.25, red=1.5), description="Times older loans at that age."
    )
    calibration_ratio: Levels = Field(
        default=Levels(amber=1.25, red=1.5), description="Actual over expected bad loans."
    )
    psi: Levels = Levels(amber=0.10, red=0.25)
    information_loss: Annotated[float, Field(gt=0)] = Field(
        default=0.5, description="The share of a feature's pattern of bad rates whose loss is amber."
    )
    score_break: Positive = Field(
        default=0.25, description="The PSI between neighbouring months that marks a new scale."
    )
    auroc_change: Positive = Field(default=0.02, le=1, description="The smallest loss or gain of AUROC that matters.")
    unknown_share: Share = Field(default=0.05, description="Of the judged booked loans.")
    freshness: Share = Field(default=0.5, description="Of the usual monthly volume; 0 for a book in run-off.")
    retained: Share = Field(
        default=0.85, description="Selection bias is red at or under this spread of approved scores."
    )
    bias_tolerance: Share = Field(default=0.02, description="The gap in AUROC that selection may leave.")
    narrowing: Share = Field(default=0.05, description="The fall in retained, against the baseline, that is amber.")
    auroc_widths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(
        default=(0.10, 0.06, 0.04, 0.02), description="Interval widths for the sample planner."
    )
    override_share: Levels = Field(
        default=Levels(amber=0.05), description="Approvals beyond the cutoff, of all approvals."
    )
    fairness_ratio: Share = Field(default=0.8, description="A group's approval rate over the best-placed group's.")
    volume_jump: float = Field(default=2, gt=1, description="Times the usual monthly volume.")
    blank_jump: Share = Field(default=0.10, description="The rise in a column's share of blanks.")
    unseen_share: Share = Field(
        default=0.02, description="The share of applications in categories that the baseline lacks."
    )
    orphan_share: Share = Field(default=0.01, description="The share of the outcome's loans that have no application.")
    segments: dict[Name, dict[Label, Limits]] = Field(default={}, description="Limits for one value of a segment.")
