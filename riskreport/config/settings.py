"""The config's top level."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

from riskreport import limits
from riskreport.config.data import Applications, Classifier, Economics, Model
from riskreport.config.delivery import Email, Schedule
from riskreport.config.log import Accepted, Events
from riskreport.config.outcome import Outcome
from riskreport.config.source import Source
from riskreport.config.thresholds import Thresholds
from riskreport.config.values import Block, Label, LocalPath, Month, Name, Names, as_list, by_month
from riskreport.names import did_you_mean, name_key
from riskreport.sections import NAMES
from riskreport.wording import Words, languages


class Baseline(Block):
    """The months that later ones are compared with."""

    first: Month = Field(alias="from")
    last: Month = Field(alias="to")

    @model_validator(mode="after")
    def _in_order(self) -> "Baseline":
        if self.first > self.last:
            raise ValueError("has from later than to")
        return self


class Branding(Block):
    """The team's own look."""

    logo: LocalPath | None = Field(default=None, description="A PNG, JPEG or SVG file.")
    accent: str = Field(default="#1f4e79", description="A colour, in quotes, like '#1f4e79'.")
    confidentiality: Label = Field(default="", description="A line for the foot of every page.")
    sign_off: Names = Field(default=(), description="The roles that sign the report.")
    paper: Literal["A4", "Letter"] = "A4"
    templates: LocalPath | None = Field(default=None, description="A folder of templates that override built-in ones.")

    @field_validator("accent")
    @classmethod
    def _hex_colour(cls, colour: str) -> str:
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
            raise ValueError("must be a colour, in quotes, like '#1f4e79'")
        return colour


class Engine(Block):
    """Where rows are reduced to counts."""

    name: Literal["duckdb", "spark"] = "duckdb"
    remote: SecretStr | None = Field(default=None, description="A Spark Connect URL.")
    memory_mb: int = Field(default=2000, ge=100, description="DuckDB spills to the temporary folder past this.")
    max_scores: int | None = Field(
        default=None, ge=1000, description="More distinct scores than this are grouped finely."
    )


def _as_engine(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _as_cohorts(value: Any) -> int | None:
    if value != "all" and not (str(value).isdecimal() and int(value) > 0):
        raise ValueError("must be a number of months, or all")
    return None if value == "all" else int(value)


class Contacts(Block):
    """The part of a config that it takes to write to its owner."""

    name: Name = Field(default="report", description="The report's folder. By default, the config file's stem.")
    title: Name | None = None
    language: str = Field(default="en", description="en or ko.")
    output: LocalPath = Field(default=Path("reports"), validate_default=True)
    email: Email | None = None

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
        if re.search(r'[/\\:*?"<>|\x00-\x1f]', name) or name.startswith(".") or len(name.encode()) > 200:
            raise ValueError("names a folder, so it must be short, with no slash or leading dot; use title for text")
        return name

    @field_validator("language")
    @classmethod
    def _has_catalogue(cls, language: str) -> str:
        if language not in languages():
            raise ValueError(f"must be one of {', '.join(languages())}")
        return language

    @property
    def archive_folder(self) -> Path:
        return self.output / self.name


class Settings(Contacts):
    """A riskreport config."""

    currency: str | None = Field(default=None, description="An ISO 4217 code for amounts, such as USD or KRW.")
    cohorts: Annotated[int | None, BeforeValidator(_as_cohorts, json_schema_input_type=int | Literal["all"])] = Field(
        default=12, description="How many of the newest mature months are judged, or all."
    )
    baseline: Baseline | None = None
    portfolios: Annotated[tuple[LocalPath, ...], BeforeValidator(as_list, json_schema_input_type=list[str])] = Field(
        default=(), max_length=limits.PORTFOLIOS, description="Other configs. This one is then their summary."
    )
    applications: Applications = Applications()
    models: dict[Name, Model] = Field(
        default={}, description="The live one is the first whose months cover the period."
    )
    outcome: Outcome | None = None
    classifiers: dict[Name, Classifier] = Field(default={}, description="Predicted classes against actual ones.")
    economics: Economics | None = None
    thresholds: Thresholds = Thresholds()
    accepted: Annotated[
        tuple[Accepted, ...], BeforeValidator(as_list, json_schema_input_type=list[Accepted] | Accepted)
    ] = ()
    events: Events = Field(default={}, description="What happened in which month. It is marked on the charts.")
    sections: Names | None = Field(
        default=None, description="The sections to print, in order. By default, all that apply."
    )
    labels: dict[Label, Name] = Field(default={}, description="Display names of columns, values and models.")
    branding: Branding = Branding()
    commentary: Annotated[dict[int, Label], BeforeValidator(by_month, json_schema_input_type=str | dict[str, str])] = (
        Field(default={}, description="The analyst's words: one text, or one for each period.")
    )
    engine: Annotated[
        Engine, BeforeValidator(_as_engine, json_schema_input_type=Literal["duckdb", "spark"] | Engine)
    ] = Engine()
    schedule: Schedule | None = None

    @field_validator("currency")
    @classmethod
    def _currency_code(cls, code: str) -> str:
        if not re.fullmatch(r"[A-Za-z]{3}", code):
            raise ValueError("must be a three-letter code, such as USD or KRW")
        return code.upper()

    @field_validator("sections")
    @classmethod
    def _known_sections(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in NAMES:
                raise ValueError(f"has no {name!r}.{did_you_mean(name, NAMES)} The sections are {', '.join(NAMES)}")
        if "rates" in names and "delinquency" not in names:
            at = names.index("rates") + 1
            names = (*names[:at], "delinquency", *names[at:])
        return tuple(dict.fromkeys(names))

    @property
    def words(self) -> Words:
        return Words(self.language, self.currency, self.labels)

    @property
    def is_dated(self) -> bool:
        return bool(self.applications.date or self.has_tape)

    @property
    def has_tape(self) -> bool:
        return bool(self.outcome and self.outcome.is_tape)

    def codes_of(self, column: str) -> tuple[str, ...]:
        """What stands for no number in a column of the applications, as a feature or as a score."""
        listed = [*self.applications.missing.items(), *((one.score, one.missing) for one in self.models.values())]
        return tuple(code for name, codes in listed if name_key(name) == name_key(column) for code in codes)

    @property
    def sources(self) -> tuple[Source, ...]:
        """Of the applications' columns."""
        return self.applications.source or (self.outcome and self.outcome.source) or ()

    @property
    def timezone(self) -> str | None:
        """The lender's zone, if the schedule states one."""
        return self.schedule.timezone if self.schedule and "timezone" in self.schedule.model_fields_set else None
