"""The manual lists every key of results.json, from its types. Run this file to rewrite that list."""

import dataclasses
import enum
import types
import typing
from collections.abc import Mapping

from helpers import ROOT

from riskreport.sections.assembly.overview import Overview
from riskreport.sections.assembly.reconciliation import Appendix
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.core.results import Results

PAGE = ROOT / "docs/results.md"
HEAD = "| Type | Keys |\n|---|---|\n"
PLAIN = {str: "text", int: "", float: "", bool: "true or false", typing.Any: "any"}


def keys_of(kind):
    hints = typing.get_type_hints(kind)
    return {one.name.rstrip("_"): hints[one.name] for one in dataclasses.fields(kind) if one.name[0] != "_"}


def described(kind, found):
    """Empty for a number. Adds each type that it meets to `found`."""
    origin, parts = typing.get_origin(kind), [one for one in typing.get_args(kind) if one not in (type(None), ...)]
    if origin in (types.UnionType, typing.Union):
        names = list(dict.fromkeys(described(one, found) for one in parts))
        return " or ".join(name or "number" for name in names) if len(names) > 1 else names[0]
    if origin in (dict, Mapping):
        return f"{{{described(parts[1], found) or 'number'}}}"
    if origin is typing.Literal:
        return "text"
    if origin:
        return f"[{described(parts[0], found) or 'number'}]"
    if dataclasses.is_dataclass(kind):
        clashes = any(name == kind.__name__ and other is not kind for other, name in found.items())
        module = kind.__module__.removeprefix("riskreport.sections.").split(".")[0].title().replace("_", "")
        return found.setdefault(kind, module * clashes + kind.__name__)
    return "text" if issubclass(kind, enum.Enum) else PLAIN[kind]


def all_keys():
    """Of the top level and of a model, which the sections share out between them."""
    top, of_model = keys_of(Results), {}
    for result in (*(section.result for section in load_sections().values()), Appendix, Overview):
        keys = keys_of(result)
        if "models" in keys:
            of_model |= keys_of(typing.get_args(keys.pop("models"))[1])
        top |= keys
    return top, of_model


def table():
    found = {}

    def row(name, keys):
        kinds = {key: described(kind, found) for key, kind in keys.items()}
        return f"| {name} | " + ", ".join(f"`{key}` {kind}".strip() for key, kind in kinds.items()) + " |\n"

    top, of_model = all_keys()
    rows = [row("The top level", top), row("Each of `models`", of_model)]
    done = {}
    while left := [kind for kind in found if kind not in done]:
        done[left[0]] = row(found[left[0]], keys_of(left[0]))
    return HEAD + "".join(rows + sorted(done.values()))


def test_the_manual_lists_the_keys_that_the_types_have():
    assert PAGE.read_text("utf-8").endswith(table())


def test_the_types_have_every_key_that_a_report_stores(demo):
    top, of_model = all_keys()
    assert demo.results.keys() - {"models"} <= top.keys()
    assert demo.results["models"]["champion"].keys() <= of_model.keys()


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").split(HEAD)[0] + table(), "utf-8")
