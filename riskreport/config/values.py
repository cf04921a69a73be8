"""The kinds of value that settings are made of."""

from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from riskreport.months import UNDATED, parse_month
from riskreport.names import did_you_mean, quoted


class Block(BaseModel):
    """A mapping in the config."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, keys: Any) -> Any:
        """A known key with no value is as if absent. An unknown one stays, to be reported."""
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return (
            {key: value for key, value in keys.items() if value is not None or key not in known}
            if isinstance(keys, dict)
            else keys
        )


def by_month(value: Any) -> dict[int, Any]:
    """One value for each month, or one for all under UNDATED."""
    return {month_key(key): item for key, item in value.items()} if isinstance(value, dict) else {UNDATED: value}


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_labels(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise ValueError("has a comma, so it must be a list: [a, b], or ['a, b'] for one value")
    return as_list(value)


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def _as_month(value: Any) -> int:
    return parse_month(str(value))


def month_key(key: Any) -> int:
    """Of a mapping by month."""
    try:
        return _as_month(key)
    except ValueError as error:
        raise ValueError(f"has {quoted(key)}, which {error}") from None


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a known time zone." + did_you_mean(name, available_timezones())) from None
    return name


Zone = Annotated[str, AfterValidator(_known_zone)]
Label = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=str | float)]
Month = Annotated[int, BeforeValidator(_as_month, json_schema_input_type=str)]
Share = Annotated[float, Field(ge=0, le=1)]
LocalPath = Annotated[Path, AfterValidator(_beside_config)]
Labels = Annotated[
    tuple[Label, ...], BeforeValidator(_as_labels, json_schema_input_type=list[str | float | bool] | str | float | bool)
]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list, json_schema_input_type=list[str | float] | str)]
