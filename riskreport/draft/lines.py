"""A draft's lines. What must not be guessed is asked, or marked so that `run` refuses until it is filled in."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from riskreport import limits
from riskreport.config.document import FILL_IN
from riskreport.draft.guess import Choice
from riskreport.draft.profile import Column
from riskreport.draft.vocabulary import is_harmless

Ask = Callable[[str, list[str]], str]  # a question and its possible answers; "" if there is nobody to ask
MOST_CANDIDATES = 12
NONE = "none"


def text_of(value: str) -> str:
    is_plain = re.fullmatch(r"\w[\w ./-]*(?<! )", value) and value != "null"
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def list_of(values: Iterable[str]) -> str:
    return f"[{', '.join(map(text_of, values))}]"


def names_of(columns: Sequence[Column]) -> str:
    return list_of(column.name for column in columns[:MOST_CANDIDATES])


def may_name(label: str, rows: int) -> bool:
    """A label that very few rows have could be a person's name."""
    return rows >= limits.FEWEST_NAMED or is_harmless(label)


def nameable(column: Column) -> list[str]:
    return [label for label, rows in column.labels.items() if may_name(label, rows)]


@dataclass
class Lines:
    ask: Ask
    lines: list[str] = field(default_factory=list)
    gaps: int = 0
    named: list[Column] = field(default_factory=list)

    def add(self, *lines: str) -> None:
        self.lines += lines

    def gap(self, start: str, wanted: str) -> None:
        """`start` is a key with its indent and colon, or an indent alone."""
        self.gaps += 1
        self.add(f"{start}{'  ' * bool(start.strip())}# {FILL_IN}: {wanted}")

    def answer(self, key: str, question: str, answers: list[str], wanted: str) -> None:
        if answer := self.ask(question, answers):
            self.add(f"{key}: {text_of(answer)}")
        else:
            self.gap(f"{key}:", wanted)

    def settle(self, choice: Choice, what: str) -> Choice:
        """With the user's answer, if it is in doubt and there is a user."""
        if choice.sure or not choice.candidates:
            return choice
        columns = {column.name: column for column in choice.candidates[:MOST_CANDIDATES]}
        answer = self.ask(f"Which column is {what}?", [*columns, NONE])
        return Choice(columns.get(answer)) if answer else choice

    def column(self, key: str, choice: Choice, what: str, otherwise: str = "delete this line") -> Column | None:
        choice = self.settle(choice, what)
        if choice.sure:
            self.add(f"{key}: {text_of(choice.sure.name)}  # {what}")
        elif choice.candidates:
            self.gap(f"{key}:", f"{what}. One of {names_of(choice.candidates)}; or {otherwise}")
        self.named += choice.columns
        return choice.sure

    def labels_found(self, indent: str, columns: Sequence[Column]) -> None:
        for column in columns[:MOST_CANDIDATES]:
            shown = nameable(column)
            if shown:
                self.add(f"{indent}# Labels in {text_of(column.name)}:")
                self.add(*(f"{indent}#   {text_of(label)}: {column.labels[label]:,} rows" for label in shown))
            if rare := len(column.labels) - len(shown):
                self.add(f"{indent}#   and {rare} too rare to write down, which run names on a terminal")

    def sort_labels(self, column: Column, labels: list[str], meanings: list[str]) -> dict[str, list[str]]:
        answers = {
            label: self.ask(f"{column.name} = {text_of(label)} ({column.labels[label]:,} rows) means", meanings)
            for label in labels
        }
        return {meaning: [label for label in labels if answers[label] == meaning] for meaning in meanings}
