"""What a team puts on record beside its findings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from riskreport.config.values import Block, Label, Month, Name, as_list, by_month


class Accepted(Block):
    """A known alert, which stays on the page but outside the overall status."""

    finding: Name = Field(description="Its id, as in results.json or the workbook.")
    status: Literal["amber", "red"] = Field(default="amber", description="The worst that is accepted.")
    owner: Name
    until: Month = Field(description="The last period that this covers.")
    note: Label = ""


def _as_events(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        month: "; ".join(str(text) for text in as_list(texts) if text is not None)
        for month, texts in by_month(value).items()
    }


Events = Annotated[dict[int, Name], BeforeValidator(_as_events, json_schema_input_type=dict[str, str | list[str]])]
