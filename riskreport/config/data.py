"""Settings that say where the data is and what its columns mean."""

import codecs
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from riskreport.config.rows import Conditions, Derived, population_of, refuse_circles
from riskreport.config.values import Block, Label, Labels, Month, Name, Names, Share, Zone, as_list
from riskreport.months import LAST_MONTH, UNDATED, parse_month
from riskreport.names import label_key, quoted


class Source(Block):
    """Files, a database query or a Spark table."""

    path: Names = Field(default=(), description="A path, glob, folder or URL, or a list of them.", repr=False)
    encoding: str = Field(default="utf-8", description="The text encoding, such as cp949 or cp1252.")
    delimiter: str | None = Field(default=None, description="One character, or 'tab'. Found from the header if absent.")
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, where the data cannot settle it."
    )
    date_format: str | None = Field(default=None, description="A strptime format such as %d/%m/%Y, sas or excel.")
    timezone: Zone | None = Field(
        default=None, description="The zone in which an instant's date is taken. By default, the schedule's."
    )
    sheet: Name | None = Field(default=None, description="The worksheet's name.")
    columns: Names = Field(default=(), description="The columns, in order, of a file with no header.")
    positions: dict[Name, Annotated[int, Field(ge=1, le=10_000)]] = Field(
        default={}, description="Or some of its columns, each with its number from 1."
    )
    rename: dict[Name, Name] = Field(default={}, description="This source's column names, mapped to the config's.")
    constants: dict[Name, Label] = Field(
        default={}, description="Columns that this source lacks, with their one value."
    )
    storage_options: dict[str, Any] = Field(default={}, description="Passed to fsspec for a URL.", repr=False)
    url: SecretStr | None = Field(default=None, description="A SQLAlchemy database URL.")
    query: str | None = Field(default=None, description="SQL that returns the whole history. May use :period_end.")
    table: str | None = Field(default=None, description="A table's name, with engine: spark.")
    frame: SkipJsonSchema[Any] = Field(default=None, repr=False)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("is not a known encoding; examples are utf-8, cp949 and cp1252") from None
        return codecs.lookup(name).name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str) -> str:
        delimiter = "\t" if text in ("tab", "\\t") else text
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
            raise ValueError("must be one character, such as ';', or the word tab")
        return delimiter

    @model_validator(mode="after")
    def _one_kind(self) -> "Source":
        if sum([bool(self.path), bool(self.url), bool(self.table), self.frame is not None]) != 1:
            raise ValueError("needs exactly one of path, url (with query) and table")
        if bool(self.url) != bool(self.query):
            raise ValueError("needs url and query together for a database; a file's URL goes under path")
        if self.columns and self.positions:
            raise ValueError("takes columns or positions, not both")
        if len(set(self.positions.values())) < len(self.positions):
            raise ValueError("has two names for one position")
        return self

    def header_for(self, width: int) -> list[str]:
        """The names of a file with no header, whose rows are this wide. Empty if it has one."""
        names = {position: name for name, position in self.positions.items()}
        if not names:
            return list(self.columns)
        return [names.get(position, f"column_{position}") for position in range(1, width + 1)]


def _as_sources(value: Any) -> list[Any]:
    def mapping(item: Any) -> Any:
        if isinstance(item, str | PathLike):
            return {"path": str(item)}
        return item if isinstance(item, dict | int | float | list | None) else {"frame": item}

    return [mapping(item) for item in as_list(value)]


Sources = Annotated[
    tuple[Source, ...],
    Field(min_length=1),
    BeforeValidator(_as_sources, json_schema_input_type=str | Source | list[str | Source]),
]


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


def _as_cutoffs(value: Any) -> Any:
    if isinstance(value, dict):
        return {parse_month(str(month)): cutoff for month, cutoff in value.items()}
    return {UNDATED: value}


Cutoffs = Annotated[
    dict[int, Label], BeforeValidator(_as_cutoffs, json_schema_input_type=float | str | dict[str, float | str])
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


class RecordDate(Block):
    """Where a tape's month comes from."""

    column: Name | None = None
    from_file_name: str | None = Field(default=None, description="A strptime format for the file's name: book_%Y%m.")

    @model_validator(mode="after")
    def _one_way(self) -> "RecordDate":
        if bool(self.column) == bool(self.from_file_name):
            raise ValueError("must be a column's name or {from_file_name: FORMAT}")
        return self


class Marker(Block):
    """The labels in a column that mark a state, such as written off or closed."""

    column: Name | None = Field(default=None, description="By default, the outcome's own.")
    values: Labels = Field(min_length=1)


class Bureau(Block):
    """A column of the applications: how each applicant, declined or not, did on other credit."""

    column: Name
    bad: Labels = Field(min_length=1)
    good: Labels = Field(min_length=1)
    exclude: Labels = Field(default=(), description="Labels that mean no record, as a blank does.")


class Economics(Block):
    """Shares of the amount lent."""

    margin: Share = Field(description="Earned on a loan that stays good.")
    loss_given_default: Share = Field(description="Lost on a loan that goes bad.")


def _as_record_date(value: Any) -> Any:
    return {"column": value} if isinstance(value, str) else value


def _as_extraction_month(value: Any) -> int | str:
    return "today" if value == "today" else parse_month(str(value))


def _by_month(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    columns: dict[int, str] = {}
    for month, column in value.items():
        try:
            number = parse_month(str(month))
        except ValueError as error:
            raise ValueError(f"has {quoted(month)}, which {error}") from None
        if not column or number in columns or column in columns.values():
            raise ValueError(f"needs one column for each month, and each once; see {month}")
        columns[number] = str(column)
    return dict(sorted(columns.items()))


def _as_column_or_months(value: Any) -> Any:
    return _by_month(value) if isinstance(value, dict) else {UNDATED: value}


MonthColumns = Annotated[dict[int, Name], BeforeValidator(_by_month, json_schema_input_type=dict[str, str])]
# One column is kept under UNDATED.
TapeColumn = Annotated[
    dict[int, Name], BeforeValidator(_as_column_or_months, json_schema_input_type=str | dict[str, str])
]


class Outcome(Block):
    """What became of each loan."""

    source: Sources | None = Field(default=None, description="Without it, the outcome is a column of the applications.")
    id: Name | None = Field(default=None, description="The column that joins this source to the applications.")
    date: Annotated[RecordDate, BeforeValidator(_as_record_date, json_schema_input_type=str | RecordDate)] | None = (
        Field(default=None, description="With a date the source is a tape: one row a loan and month.")
    )
    column: Name | None = Field(default=None, description="Required, unless months is given.")
    months: MonthColumns = Field(default={}, description="A wide tape, one row a loan: each month's column.")
    bad_at_least: float | None = Field(default=None, gt=0, description="A loan is bad from this many units past due.")
    unit: Literal["days", "months"] = "days"
    bad: Labels = ()
    good: Labels = ()
    exclude: Labels = Field(default=(), description="Labels that leave the outcome unknown.")
    blank_means: Literal["current", "unknown"] | None = Field(
        default=None, description="What a blank outcome is. Unknown, unless the data puts that in doubt."
    )
    also_bad: Marker | None = Field(default=None, description="Written off: bad whatever the arrears.")
    closed: Marker | None = Field(default=None, description="Repaid. It decides what is open, in place of the balance.")
    balance: TapeColumn = Field(default={}, description="A column; on a wide tape, one for each month.")
    written_off_amount: Name | None = Field(default=None, description="On a tape. By default, the last balance.")
    recovered: Name | None = Field(default=None, description="On a tape: what came back after a write-off.")
    recovered_is: Literal["monthly", "to_date"] | None = Field(
        default=None, description="Needed only where the data cannot show which."
    )
    bureau: Bureau | None = None
    window_months: int | None = Field(
        default=None, ge=0, le=480, description="Months until an outcome counts; 0: final."
    )
    within_window: bool = Field(default=False, description="The column already means bad within the window.")
    as_of: Annotated[int | str, BeforeValidator(_as_extraction_month, json_schema_input_type=str)] | None = Field(
        default=None, description="The month in which the outcomes were extracted, or today."
    )
    known_for_all: bool = Field(default=False, description="Declined applicants have outcomes too.")

    @property
    def is_tape(self) -> bool:
        return bool(self.date or self.months)

    @property
    def column_name(self) -> str:
        """For messages."""
        return self.column or span_of(self.months)

    @property
    def kind(self) -> str:
        if self.is_tape:
            return "tape"
        if self.is_status:
            return "status"
        return "window" if self.window_months else "final"

    @property
    def is_status(self) -> bool:
        """The outcome is a status on the day of extraction, so older months have had longer to go bad."""
        return not self.is_tape and self.window_months != 0 and not self.within_window


def span_of(columns: dict[int, str]) -> str:
    """The columns of a wide tape, for a message."""
    names = list(columns.values())
    return " to ".join(dict.fromkeys([names[0], names[-1]]))


class Classifier(Block):
    """Predicted classes against actual ones."""

    actual: Name
    predicted: dict[Name, Name] = Field(min_length=1, description="Each model's name and its column.")
