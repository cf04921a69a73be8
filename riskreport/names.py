"""When two spellings are the same column or label."""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

# How exports spell a missing number. As a segment's value each is an ordinary name.
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "none", "\\n", ".", "-", "–", "—"})

# A comma before exactly three digits may group thousands, so it is not read as a decimal mark.
_NUMBER = re.compile(r"[+-]?\d{1,20}(\.\d*|,(?!\d{3}$)\d+)?", re.ASCII)
# Control characters other than tabs and line ends, and what is no character at all. No font has them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufeff\ufff9-\ufffb\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", printable(name)).casefold().split())


def words_of(name: str) -> str:
    """A column's name in lower case, with a space between its words."""
    return name_key(re.sub(r"[\W_]|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name))


def label_key(label: object) -> str:
    """Like `name_key`, and also the same for labels that are one number. A blank gives ""."""
    if label is None or label != label:
        return ""
    key = name_key(str(label))
    return f"{Decimal(key.replace(',', '.')).normalize() + 0:f}" if _NUMBER.fullmatch(key) else key


def numbers_among(labels: Iterable[str]) -> list[float]:
    return [float(key) for key in map(label_key, labels) if _NUMBER.fullmatch(key)]


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 9 before 10."""
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"([0-9]+)", name))]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest choice; "" if none is near."""
    spellings = {name_key(choice): choice for choice in choices}
    nearest = difflib.get_close_matches(name_key(word), spellings, n=1, cutoff=0.6)
    return f" Did you mean {quoted(spellings[nearest[0]])}?" if nearest else ""


def quoted(value: object) -> str:
    """A user's value, short and on one line, for a message."""
    text = str(value)
    line = text.partition("\n")[0][:70]
    return repr(text if line == text else line + "...")


def plain_number(value: Any) -> Any:
    """As results.json and the tables hold a number: an integer if it is whole, and None if it is undefined."""
    if hasattr(value, "item"):  # one of numpy's
        value = value.item()
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def width_of(*texts: str | None) -> int:
    """In Latin letters. A Hangul syllable is as wide as two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in ("W", "F")) for text in texts if text for letter in text)
