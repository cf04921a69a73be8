"""Settings that say what the applications' columns mean."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from riskreport.config.rows import Conditions, Derived, population_of, refuse_circles
from riskreport.config.source import Sources
from riskreport.config.values import Block, Label, Labels, Month, Name, Names, Share, as_list, by_month
from riskreport.months import LAST_MONTH, UNDATED
from riskreport.names import label_key


class Decision(Block):
    """The decision column and the meaning of each of its labels."""

    column: Name
    approved: Labels = Field(min_length=1, description="Approved, and became a loan.")
    not_taken_up: Labels = Field(default=(), description="Approved, but never became a loan.")
    declined: Labels = ()
    exclude: Labels = Field(default=(), description="Withdrawn or still open: left out of every rate.")


class Applications(Block):
    """One row an application."""

    source: Sources | None = Field(default=None, description="Without it, each loan's earliest row on the tape.")
    id: Name | None = Field(default=None, description="With it, a later file's row replaces an earlier file's.")
    loan_id: Name | None = Field(default=None, description="The id that outcomes are keyed by, if it is not id.")
    date: Name | None = Field(default=None, description="The application date. Without it the data is one snapshot.")
    booked_on: Name | None = Field(default=None, description="The booking date, from which months on book count.")
    decision: Decision | None = Field(default=None, description="Without it, every row is a booked loan.")
    amount: Name | None = None
    count: Name | None = Field(default=None, description="The row stands for this many identical applications.")
    weight: Name | None = Field(
        default=None, description="A sampling weight: it scales the figures, not the certainty."
    )
    approval_probability: Name | None = Field(default=None, description="The logged chance of a random test approval.")
    segments: Names = Field(default=(), description="Columns to break the figures down by.")
    features: Names = Field(default=(), description="Columns to watch for drift.")
    decline_reason: Names = Field(default=(), description="The column, or columns, of reasons for a decline.")
    missing: dict[Name, Annotated[Labels, Field(max_length=50)]] = Field(
        default={}, description="A feature's codes. Each has a bin of its own."
    )

    protected: Names = Field(default=(), description="Columns for the fairness table.")
    keep: Conditions = Field(default={}, description="Only rows that meet all of these count.")
    drop: Conditions = Field(default={}, description="Rows that meet any of these do not.")
    derived: dict[Name, Derived] = Field(default={}, max_length=200, description="Columns made from others.")

    @field_validator("derived")
    @classmethod
    def _no_circle(cls, derived: dict[str, Derived]) -> dict[str, Derived]:
        refuse_circles(derived)
        return derived


Cutoffs = Annotated[
    dict[int, Label], BeforeValidator(by_month, json_schema_input_type=float | str | dict[str, float | str])
]


class Model(Block):
    """A score or grade, and the months in which it was used."""

    score: Name
    higher_is: Literal["safer", "riskier"] | None = Field(default=None, description="Required, unless order is given.")
    order: Labels = Field(default=(), description="The grades, safest first.")
    pd: Name | None = Field(default=None, description="The predicted probability of default, from 0 to 1.")
    pd_months: int | None = Field(default=None, ge=1, description="The PD's horizon, if it is not window_months.")
    development_auroc: float | None = Field(default=None, gt=0.5, le=1, description="When the model was built.")
    missing: Labels = Field(default=(), description="Codes that mean no score.")
    scale: tuple[float, float] | None = Field(default=None, description="The lowest and highest real score.")
    first: Month | None = Field(default=None, alias="from", description="The model's first month.")
    last: Month | None = Field(default=None, alias="to", description="The model's last month.")
    cutoff: Cutoffs = Field(default={}, description="The riskiest approved score, or one for each month it changed.")
    candidate_cutoffs: Labels = Field(default=(), max_length=20, description="Further rows for the cutoff table.")
    applies_to: Conditions = Field(default={}, description="The rows that it scores: those that meet all of these.")

    @field_validator("scale", mode="before")
    @classmethod
    def _two_ends(cls, ends: Any) -> Any:
        if len(as_list(ends)) != 2:
            raise ValueError("must be the lowest and highest real score, like [300, 850]")
        return ends

    @property
    def months(self) -> tuple[int, int]:
        """Its first and last."""
        return self.first or UNDATED, self.last or LAST_MONTH

    @property
    def population(self) -> frozenset[object]:
        """Empty for all applicants. Only models of different populations can be live at once."""
        return population_of(self.applies_to)

    def covers(self, month: int) -> bool:
        return self.months[0] <= month <= self.months[1]

    @property
    def sign(self) -> int:
        """Risk is the score times this, or a grade's rank: higher is always riskier."""
        return -1 if self.higher_is == "safer" else 1

    def risk_of(self, score: str) -> float:
        if self.order:
            return float([label_key(grade) for grade in self.order].index(label_key(score)))
        return self.sign * float(score)

    def score_of(self, risk: float) -> float | str:
        return self.order[round(risk)] if self.order else self.sign * float(risk) + 0.0

    @property
    def stated_risks(self) -> list[float]:
        """Of every cutoff that the config names."""
        return [self.risk_of(cutoff) for cutoff in (*self.cutoff.values(), *self.candidate_cutoffs)]

    def cutoff_risk(self, month: int) -> float | None:
        """The riskiest score on the approved side in that month."""
        started = [start for start in self.cutoff if start <= month]
        return self.risk_of(self.cutoff[max(started)]) if started else None

    def cutoff_score(self, month: int) -> float | str | None:
        risk = self.cutoff_risk(month)
        return None if risk is None else self.score_of(risk)


class Economics(Block):
    """Shares of the amount lent."""

    margin: Share = Field(description="Earned on a loan that stays good.")
    loss_given_default: Share = Field(description="Lost on a loan that goes bad.")


class Classifier(Block):
    """Predicted classes against actual ones."""

    actual: Name
    predicted: dict[Name, Name] = Field(min_length=1, description="Each model's name and its column.")
