"""The kinds of value that settings are made of."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from riskreport.months import parse_month


class Block(BaseModel):
    """A mapping in the config."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _as_month(value: Any) -> int:
    return parse_month(str(value))


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Label = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=str | float)]
Month = Annotated[int, BeforeValidator(_as_month, json_schema_input_type=str)]
Share = Annotated[float, Field(ge=0, le=1)]
LocalPath = Annotated[Path, AfterValidator(_beside_config)]
Labels = Annotated[
    tuple[Label, ...], BeforeValidator(as_list, json_schema_input_type=list[str | float | bool] | str | float | bool)
]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list, json_schema_input_type=list[str | float] | str)]
