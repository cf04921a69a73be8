"""Text to numbers, under one convention for a whole column."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from riskreport.names import BLANKS, name_key
from riskreport.sources.fields import CellError, Field, ReadAgainError, Unit, first_true, quoted_cell

_CURRENCY = r"(?:us|r|c|a)?\p{Sc}|원|円|usd|eur|gbp|krw|jpy|chf"
_SPACES = r"[\s\x{a0}\x{202f}\x{2009}]"
_DASHES = ["-", "–", "—", "−"]
_DURATION = r"^(-?\d+) days?(?:,? \+?\d+:\d\d:[\d.]+)?$|^(0)0?:00:00$"


def _pattern(decimal: str) -> str:
    group, mark = re.escape("," if decimal == "." else "."), re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{2,3}})*{group}\d{{3}}|(?:[ '’]\d{{3}})+)"
    return rf"^[+-]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:(?:e[+-]?\d+)|%)?$"


class NumberColumn:
    """Reads one column, block by block, keeping the decimal marks that fit every value so far."""

    def __init__(self, decimal: str | None, field: Field) -> None:
        self.field = field
        self.marks = [decimal] if decimal else [".", ","]
        self.codes = pa.array([name_key(word) for word in field.codes], pa.string())
        self.point_is_default = False  # 1.234 is taken at its word, unless other columns have decimal commas
        self.doubt: CellError | None = None  # the first cell that the two marks read differently
        self.doubtful_values = 0
        # A dash is an accountant's zero in a file that has no other, and otherwise a blank.
        self.files_with_zeros: set[str] = set()
        self.dashes_read_as_zero: set[str] = set()

    @property
    def is_ambiguous(self) -> bool:
        return self.doubt is not None and len(self.marks) > 1

    def mark_given(self, others: set[str]) -> str | None:
        """The mark of an ambiguous column, from those of the source's other columns; None if they do not settle it."""
        if others == {","}:
            return ","
        if self.field.unit and self.doubtful_values > 1:  # money, days and counts hardly have three decimals throughout
            return None
        return "." if others == {"."} or self.point_is_default else None

    def read(self, text: pa.Array, point_is_usual: bool = True, file: str = "") -> pa.Array:
        numbers = self._read_plain(text, point_is_usual)
        if numbers is None:
            return self._read_formatted(text, file)
        self.note_zeros(numbers, file)
        return numbers

    def settle(self, mark: str) -> None:
        """Keep one mark. If it is not the one in use and that mattered, the column must be read again."""
        changed = self.marks[0] != mark and self.doubt is not None
        self.marks = [mark]
        self.doubt = None
        if changed:
            raise ReadAgainError

    def note_zeros(self, numbers: pa.Array, file: str) -> None:
        if self._takes_dashes and file not in self.files_with_zeros and pc.any(pc.equal(numbers, 0)).as_py():
            self.files_with_zeros.add(file)

    def settle_dashes(self) -> bool:
        """Whether the column must be read again, because a zero came after dashes that were taken for one."""
        mistaken = self.dashes_read_as_zero & self.files_with_zeros
        self.dashes_read_as_zero.clear()
        return bool(mistaken)

    def has_words(self, text: pa.Array) -> bool:
        """Whether some cell is neither blank nor a number under either mark."""
        fits = pc.match_substring_regex(self._bare(_tidy(text.unique())), f"{_pattern('.')}|{_pattern(',')}")
        return bool(pc.any(pc.invert(fits)).as_py())

    @property
    def _takes_dashes(self) -> bool:
        return self.field.unit not in (None, Unit.AMOUNT)  # a decline's amount is unknown, not nil

    def _read_plain(self, text: pa.Array, point_is_usual: bool) -> pa.Array | None:
        if self.marks == [","]:
            if _has_points(text):
                return None
            text = pc.replace_substring(text, ",", ".")
        try:
            numbers = text.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        if len(self.marks) == 1 or not _has_points(text):
            return numbers
        if pc.any(pc.match_substring_regex(text[:500], r"^-?0\.|\.(?:\d\d?|\d{4,})$")).as_py():
            self.settle(".")  # these cannot be thousands
            return numbers
        self.point_is_default = point_is_usual
        return None

    def _bare(self, text: pa.Array) -> pa.Array:
        text = _unadorned(pc.if_else(pc.is_in(text, self.codes), None, text))
        if self.field.unit is Unit.DAYS:
            text = pc.replace_substring_regex(text, _DURATION, r"\1\2")
        return text

    def _read_formatted(self, text: pa.Array, file: str) -> pa.Array:
        encoded = text.dictionary_encode()
        tidy = _tidy(encoded.dictionary)
        bare = self._bare(tidy)
        misfits = {mark: pc.invert(pc.match_substring_regex(bare, _pattern(mark))) for mark in self.marks}
        fitting = [mark for mark in self.marks if not pc.any(misfits[mark]).as_py()]
        if not fitting:
            index = max(first_true(misfit.take(encoded.indices)) for misfit in misfits.values())
            raise CellError(index, self._why_not(text.slice(index, 1)))
        if len(fitting) == 1:
            self.settle(fitting[0])
        numbers, *rival = (_as_floats(bare, mark) for mark in fitting)
        if rival:
            self._note_doubt(pc.not_equal(numbers, rival[0]), encoded)

        self.note_zeros(numbers, file)
        is_code = pc.is_in(tidy, self.codes)
        is_dash = pc.and_not(pc.is_in(tidy, pa.array(_DASHES)), is_code)
        if self._takes_dashes and file not in self.files_with_zeros and pc.any(is_dash).as_py():
            self.dashes_read_as_zero.add(file)
            numbers = pc.if_else(is_dash, 0.0, numbers)
        return pc.if_else(is_code, pa.scalar(self.field.codes_read_as, pa.float64()), numbers).take(encoded.indices)

    def _note_doubt(self, differs: pa.Array, encoded: pa.DictionaryArray) -> None:
        self.doubtful_values += pc.sum(differs).as_py() or 0
        if self.doubtful_values and not self.doubt:
            index = first_true(differs.take(encoded.indices))
            self.doubt = CellError(
                index,
                f"{quoted_cell(encoded[index].as_py())} could have a decimal mark or a thousands separator. "
                "Set decimal to '.' or ',' in the source.",
            )

    def _why_not(self, cell: pa.Array) -> str:
        value = quoted_cell(cell[0].as_py())
        if self.has_words(cell):
            return (
                f"{value} is not a number. Correct it or leave it blank; "
                "a code goes under a model's missing or the outcome's exclude."
            )
        return (
            f"{value} does not use the same decimal mark as the column's other values, or the source's decimal "
            "setting. Write them all one way; files that differ go in separate entries under source."
        )


def loose_numbers(text: pa.Array, decimal: str | None = None) -> pa.Array:
    """Whichever cells are numbers, under the mark that fits the most of them. The others are blank."""
    bare = _unadorned(_tidy(text))
    fits = {mark: pc.match_substring_regex(bare, _pattern(mark)) for mark in decimal or ".,"}
    mark = max(fits, key=lambda mark: pc.sum(fits[mark]).as_py() or 0)
    return _as_floats(pc.if_else(fits[mark], bare, None), mark)


def _has_points(text: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(text, ".")).as_py())


def _tidy(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(pc.replace_substring_regex(pc.utf8_lower(text), f"{_SPACES}+", " "), " ")


def _unadorned(text: pa.Array) -> pa.Array:
    """Without currency signs, and with one spelling of minus and blank."""
    text = pc.if_else(pc.is_in(text, pa.array([*BLANKS, *_DASHES])), None, text)
    for pattern, replacement in (
        (rf" ?(?:{_CURRENCY}) ?", ""),
        (r"^[-–—−]$", "0"),  # beside a currency sign, a dash is always zero
        (r"^\((.*)\)$", r"-\1"),
        (r"^([\d.,' ]+)-$", r"-\1"),
        (r"^[−–] ?", "-"),
        (r" %$", "%"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _as_floats(bare: pa.Array, mark: str) -> pa.Array:
    digits = pc.replace_substring_regex(bare, "[ '’,]" if mark == "." else "[ '’.]", "")
    # 10.49e-2 is the same float as 0.1049, which 10.49 / 100 is not.
    return pc.replace_substring(pc.replace_substring(digits, ",", "."), "%", "e-2").cast(pa.float64())
