"""Settings that say what makes a loan bad, and where that is recorded."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from riskreport.config.source import Sources
from riskreport.config.values import Block, Labels, Name, month_key
from riskreport.months import UNDATED, parse_month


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


def _as_record_date(value: Any) -> Any:
    return {"column": value} if isinstance(value, str) else value


def _as_extraction_month(value: Any) -> int | str:
    return "today" if value == "today" else parse_month(str(value))


def _by_month(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    columns: dict[int, str] = {}
    for month, column in value.items():
        number = month_key(month)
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
