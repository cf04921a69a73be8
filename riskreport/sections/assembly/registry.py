"""The sections that `NAMES` lists. Two that claim one key or one check stop the program at its start."""

import importlib
import typing
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from riskreport import sections
from riskreport.config.thresholds import Thresholds
from riskreport.sections.assembly import reconciliation
from riskreport.sections.core import Section
from riskreport.sections.core.plain import field_types
from riskreport.sections.core.results import Results


@cache
def load_sections() -> dict[str, Section[Any]]:
    """By name, in the report's order, and last the appendix's."""
    found = {name: importlib.import_module(f"{sections.__name__}.{name}").SECTION for name in sections.NAMES}
    found["appendix"] = reconciliation.SECTION
    _refuse_clashes(found)
    return found


def _refuse_clashes(found: Mapping[str, Section[Any]]) -> None:
    owners = dict.fromkeys((f"the key {key}" for key in field_types(Results)), "the report itself")
    for name, section in found.items():
        for claim in _claims(section):
            if claim in owners:
                raise TypeError(f"Both {owners[claim]} and {name} claim {claim}.")
            owners[claim] = name
        for check in section.checks:
            if unknown := set(check.limits) - Thresholds.model_fields.keys():
                raise TypeError(f"The check {check.id} names {min(unknown)}, which is not under thresholds.")


def _claims(section: Section[Any]) -> Iterator[str]:
    for key, kind in field_types(section.result).items():
        if key == "models":
            yield from (f"the key models.NAME.{inner}" for inner in field_types(typing.get_args(kind)[1]))
        else:
            yield f"the key {key}"
    yield from (f"the check {check.id}" for check in section.checks)
