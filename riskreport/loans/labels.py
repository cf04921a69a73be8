"""Matching the labels in the data to those in the config."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from riskreport import limits
from riskreport.errors import DataError, private
from riskreport.loans.queries import among, rows_by
from riskreport.names import BLANKS, did_you_mean, label_key, natural_order, printable, quoted
from riskreport.sources import Frame, Table
from riskreport.sources.fields import cell_error

SHOWN = 8
MANY_NAMES = 20
_YES, _NO = {"1", "true", "t", "y", "yes"}, {"0", "false", "f", "n", "no"}


def found_labels(frame: Frame, alias: str, wanted: Sequence[str]) -> dict[Any, int]:
    """A column's labels with their rows. Of one with very many, such as an id, only those like the `wanted` ones."""
    found = rows_by(frame, alias, limits.CATEGORIES + 1)
    if len(found) <= limits.CATEGORIES:
        return found
    texts = [text for label in wanted for text in (label.strip().lower(), label_key(label), label_key(label) + ".0")]
    is_like = nw.col(alias).cast(nw.String).str.strip_chars().str.to_lowercase().is_in(texts)
    return rows_by(frame.filter(is_like | nw.col(alias).is_null()), alias)


def spellings_of(listed: Sequence[str], found: set[str]) -> set[str]:
    """The keys that the listed labels stand for. Each kind of source spells a flag in its own way."""
    keys = set(map(label_key, listed))
    if found <= _YES | _NO | BLANKS:
        keys |= {word for words in (_YES, _NO) if keys & words for word in words}
    return keys


def match_labels(
    table: Table,
    alias: str,
    found: Mapping[Any, int],
    listed: Mapping[int, Sequence[str]],
    blank: int | None,
    fix: str,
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
        offending = among(alias, unlisted[: limits.CLASSES])
        if len(unlisted) > limits.CLASSES:
            problem = f"has {len(unlisted):,} different labels that the config does not list. Is it the right column?"
            raise table.error_at(offending, alias, problem)
        shown = unlisted[:SHOWN]
        people = _people_with(table, alias, unlisted[:SHOWN], found)
        counts = ", ".join(
            f"{_in_message(label, people.get(label, 0))} ({found[label]:,} row{'s' * (found[label] != 1)})"
            for label in shown
        )
        more = f" and {len(unlisted) - SHOWN} more" if len(unlisted) > SHOWN else ""
        nearest = did_you_mean(_spelling(shown[0]), [label for labels in listed.values() for label in labels])
        in_quotes = "" if all(map(label_key, shown)) else " Write a blank as ''."
        raise table.error_at(offending, alias, f"the config does not list {counts}{more}. {fix}{in_quotes}{nearest}")
    return {label: code for label, code in codes.items() if code is not None}


def _people_with(table: Table, alias: str, labels: Sequence[Any], rows: Mapping[Any, int]) -> Mapping[Any, int]:
    """On a tape or in snapshots, one applicant has many rows."""
    if "id" not in table.fields:
        return rows
    return rows_by(table.frame.filter(among(alias, labels)).select(alias, "id").unique(), alias)


def _in_message(label: Any, people: int) -> str:
    if not label_key(label):
        return "a blank"
    return quoted(_spelling(label)) if people >= limits.FEWEST_NAMED else private(quoted(_spelling(label)), "a label")


def _spelling(label: Any) -> str:
    return label_key(label) if isinstance(label, float | bool | None) else printable(str(label)).strip()


def spelt(values: Sequence[Any], rows: Sequence[float], order: Sequence[str] = ()) -> tuple[list[str], list[int]]:
    """The distinct categories in natural order, each under its commonest spelling, and each value's position.

    A blank is the category "", and comes first. Those that `order` lists come next.
    """
    keys = list(map(label_key, values))
    spellings: dict[str, dict[str, float]] = {}
    for value, key, weight in zip(values, keys, rows, strict=True):
        # 36, 36.0 and True must read the same from every kind of source.
        typed = _spelling(value)
        plain = key in ("true", "false") or typed.replace(",", ".").rstrip("0").rstrip(".") == key
        spellings.setdefault(key, defaultdict(float))[key if plain else typed] += weight
    rank = {key: index for index, key in enumerate(["", *map(label_key, order)])}
    ordered = sorted(spellings, key=lambda key: (rank.get(key, len(order) + 1), natural_order(key), key))
    position = {key: index for index, key in enumerate(ordered)}
    names = [min(spellings[key].items(), key=lambda item: (-item[1], item[0]))[0] for key in ordered]
    return names, [position[key] for key in keys]


def categories(
    values: Sequence[Any], rows: Sequence[float], order: Sequence[str] = ()
) -> tuple[list[str | None], list[int]]:
    """Like `spelt`, but a category that so few applications have that it could point to a person has no name."""
    names, positions = spelt(values, rows, order)
    sizes = np.bincount(np.array(positions, int), rows, len(names))
    return [
        name if size >= limits.FEWEST_NAMED or not name else None for name, size in zip(names, sizes, strict=True)
    ], positions


def refuse_names(table: Table, alias: str, values: Sequence[Any], rows: Sequence[float]) -> None:
    """A column in which most applications have a value nearly to themselves holds names or ids."""
    sizes = np.array([size for value, size in zip(values, rows, strict=True) if label_key(value)])
    rare = sizes[sizes < limits.FEWEST_NAMED]
    if len(rare) >= MANY_NAMES and rare.sum() > sizes.sum() / 2 and sizes.mean() < 2.5:
        raise identifies_people(table, alias)


def identifies_people(table: Table, alias: str) -> DataError:
    field = table.fields[alias]
    problem = (
        f"has a different value for nearly every applicant, as names and ids do, so it cannot be in {field.setting}. "
        "Remove it, or group its values first; a column of measurements belongs under features."
    )
    return cell_error(table.inputs[0].name, None, field.column, problem)


def too_many(table: Table, alias: str, limit: int) -> DataError:
    field = table.fields[alias]
    return DataError(
        f"{table.inputs[0].name}, column {quoted(field.column)}: has over the limit of {limit:,} distinct values for "
        f"{field.setting}. Group the values first; a column of numbers belongs under features.",
        code="too_many_values",
        subject=field.column,
    )
