"""Matching the labels in the data to those in the config."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from riskreport import limits
from riskreport.errors import DataError
from riskreport.names import BLANKS, did_you_mean, label_key, natural_order, quoted
from riskreport.portfolio.queries import among
from riskreport.sources import Table

SHOWN = 8


def match_labels(
    table: Table,
    alias: str,
    found: Mapping[Any, int],
    listed: Mapping[int, Sequence[str]],
    blank: int | None,
    mend: str,
) -> dict[Any, int]:
    """The code of each label found. One that is not listed is an error; so is a blank, if `blank` is None."""
    known = dict.fromkeys(BLANKS, blank) | {
        label_key(label): code for code, labels in listed.items() for label in labels
    }
    codes = {label: known.get(label_key(label)) for label in found}
    unlisted = sorted(
        (label for label, code in codes.items() if code is None), key=lambda label: (-found[label], str(label))
    )
    if unlisted:
        shown = unlisted[:SHOWN]
        if len(unlisted) > limits.CLASSES:
            # So many may be names or ids, which do not belong in a message.
            problem = f"has {len(unlisted):,} different labels that the config does not list. Is it the right column?"
        else:
            counts = ", ".join(
                f"{quoted(_spelling(label)) if label_key(label) else 'a blank'} "
                f"({found[label]:,} row{'s' * (found[label] != 1)})"
                for label in shown
            )
            more = f" and {len(unlisted) - SHOWN} more" if len(unlisted) > SHOWN else ""
            nearest = did_you_mean(_spelling(shown[0]), [label for labels in listed.values() for label in labels])
            in_quotes = "" if all(map(label_key, shown)) else " Write a blank as ''."
            problem = f"the config does not list {counts}{more}. {mend}{in_quotes}{nearest}"
        raise table.error_at(among(alias, unlisted[: limits.CLASSES]), alias, problem)
    return {label: code for label, code in codes.items() if code is not None}


def _spelling(label: Any) -> str:
    return label_key(label) if isinstance(label, float | bool | None) else str(label).strip()


def categories(values: Sequence[Any], rows: Sequence[int]) -> tuple[list[str], list[int]]:
    """The distinct categories in natural order, each under its commonest spelling, and each value's position.

    A blank is the category "".
    """
    keys = list(map(label_key, values))
    spellings: dict[str, Counter[str]] = {}
    for value, key, weight in zip(values, keys, rows, strict=True):
        # 36, 36.0 and True must read the same from every kind of source.
        typed = _spelling(value)
        plain = key in ("true", "false") or typed.replace(",", ".").rstrip("0").rstrip(".") == key
        spellings.setdefault(key, Counter())[key if plain else typed] += weight
    ordered = sorted(spellings, key=lambda key: (natural_order(key), key))
    position = {key: index for index, key in enumerate(ordered)}
    names = [min(spellings[key].items(), key=lambda item: (-item[1], item[0]))[0] for key in ordered]
    return names, [position[key] for key in keys]


def too_many(table: Table, alias: str, limit: int) -> DataError:
    field = table.fields[alias]
    return DataError(
        f"{table.inputs[0].name}, column {quoted(field.column)}: has over the limit of {limit:,} distinct values for "
        f"{field.setting}. Group the values first; a column of numbers belongs under features."
    )
