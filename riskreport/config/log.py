"""What a team puts on record beside its findings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from riskreport.config.values import Block, Label, Month, Name
from riskreport.months import parse_month


class Accepted(Block):
    """A known alert, which stays on the page but outside the overall status."""

    finding: Name = Field(description="Its id, as in results.json or the workbook.")
    status: Literal["amber", "red"] = Field(default="amber", description="The worst that is accepted.")
    owner: Name
    until: Month = Field(description="The last period that this covers.")
    note: Label = ""


def _by_month(value: Any) -> Any:
    return {parse_month(str(month)): text for month, text in value.items()} if isinstance(value, dict) else value


Events = Annotated[dict[int, Name], BeforeValidator(_by_month, json_schema_input_type=dict[str, str])]
