"""Settings that say where data is, and how it is written."""

import codecs
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from riskreport.config.values import Block, Label, Name, Names, Zone, as_list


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
