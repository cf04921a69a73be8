"""Text to numbers, under one convention for a whole column."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from riskreport.names import BLANKS, name_key, quoted
from riskreport.sources.fields import CellError, ReadAgainError

_CURRENCY = r"(?:us|r|c|a)?\p{Sc}|원|円|usd|eur|gbp|krw|jpy|chf"
_SPACES = r"[\s\x{a0}\x{202f}\x{2009}]"


def _pattern(decimal: str) -> str:
    group, mark = re.escape("," if decimal == "." else "."), re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{2,3}})*{group}\d{{3}}|(?:[ '’]\d{{3}})+)"
    return rf"^[+-]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:(?:e[+-]?\d+)|%)?$"


def first_true(mask: pa.Array) -> int:
    return int(pc.index(mask, True).as_py())


class NumberColumn:
    """Reads one column, block by block, keeping the decimal marks that fit every value so far."""

    def __init__(self, decimal: str | None, blanks: tuple[str, ...]) -> None:
        self.marks = [decimal] if decimal else [".", ","]
        self.blanks = sorted(BLANKS | {name_key(word) for word in blanks})
        self.point_is_default = False  # 1.234 is taken at its word, unless other columns have decimal commas
        self.doubt: CellError | None = None  # the first cell that the two marks read differently

    @property
    def is_ambiguous(self) -> bool:
        return self.doubt is not None and len(self.marks) > 1

    def read(self, text: pa.Array, point_is_usual: bool) -> pa.Array:
        if self.marks[0] == ".":
            try:
                numbers = text.cast(pa.float64())
            except pa.ArrowInvalid:
                return self._read_formatted(text)
            if self.marks == ["."] or not pc.any(pc.match_substring(text, ".")).as_py():
                return numbers
            if pc.any(pc.match_substring_regex(text[:500], r"^-?0\.|\.(?:\d\d?|\d{4,})$")).as_py():
                self.settle(".")  # these cannot be thousands
                return numbers
            self.point_is_default = point_is_usual
        return self._read_formatted(text)

    def settle(self, mark: str) -> None:
        """Keep one mark. If it is not the one in use and that mattered, the column must be read again."""
        changed = self.marks[0] != mark and self.doubt is not None
        self.marks, self.doubt = [mark], None
        if changed:
            raise ReadAgainError

    def unreadable(self, text: pa.Array) -> int:
        """How many cells are no number under either mark."""
        bare = self._bare(text)
        fits = pc.match_substring_regex(bare, f"{_pattern('.')}|{_pattern(',')}")
        return int(pc.sum(pc.invert(fits)).as_py() or 0)

    def _bare(self, text: pa.Array) -> pa.Array:
        """Without currency signs, and with one spelling of minus, space and blank."""
        text = pc.replace_substring_regex(pc.utf8_lower(text), f"{_SPACES}+", " ")
        text = pc.utf8_trim(text, " ")
        text = pc.if_else(pc.is_in(text, pa.array(self.blanks)), None, text)
        for pattern, replacement in (
            (rf" ?(?:{_CURRENCY}) ?", ""),
            (r"^\((.*)\)$", r"-\1"),
            (r"^([\d.,' ]+)-$", r"-\1"),
            (r"^[−–] ?", "-"),
            (r" %$", "%"),
        ):
            text = pc.replace_substring_regex(text, pattern, replacement)
        return text

    def _read_formatted(self, text: pa.Array) -> pa.Array:
        encoded = text.dictionary_encode()
        bare = self._bare(encoded.dictionary)
        misfits = {mark: pc.invert(pc.match_substring_regex(bare, _pattern(mark))) for mark in self.marks}
        fitting = [mark for mark in self.marks if not pc.any(misfits[mark]).as_py()]
        if not fitting:
            index = max(first_true(misfit.take(encoded.indices)) for misfit in misfits.values())
            raise CellError(index, self._why_not(text.slice(index, 1)))
        if len(fitting) == 1:
            self.settle(fitting[0])
        readings = [_as_floats(bare, mark).take(encoded.indices) for mark in fitting]
        if len(readings) > 1 and not self.doubt and (index := first_true(pc.not_equal(*readings))) >= 0:
            self.doubt = CellError(
                index,
                f"{quoted(text[index].as_py())} could have a decimal mark or a thousands separator. "
                "Set decimal to '.' or ',' in the source.",
            )
        return readings[0]

    def _why_not(self, cell: pa.Array) -> str:
        value = quoted(cell[0].as_py())
        if self.unreadable(cell):
            return f"{value} is not a number. Correct it or leave it blank; a code for no score goes under missing."
        return (
            f"{value} does not use the same decimal mark as the column's other values, or the source's decimal "
            "setting. Write them all one way; files that differ go in separate entries under source."
        )


def _as_floats(bare: pa.Array, mark: str) -> pa.Array:
    digits = pc.replace_substring_regex(bare, "[ '’,]" if mark == "." else "[ '’.]", "")
    # 10.49e-2 is the same float as 0.1049, which 10.49 / 100 is not.
    return pc.replace_substring(pc.replace_substring(digits, ",", "."), "%", "e-2").cast(pa.float64())
