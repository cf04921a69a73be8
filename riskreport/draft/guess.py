"""Which column is which. One is chosen only if its name and its contents agree, and no other has as good a claim."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from riskreport.draft import vocabulary
from riskreport.draft.layout import by_name
from riskreport.draft.profile import Column, Profile
from riskreport.draft.vocabulary import DECISIONS, ENDINGS, Names, labelled
from riskreport.loans.bands import CODE_NAME
from riskreport.names import BLANKS, label_key, words_of

_HISTORY = r"prev|prior|past(?! due)|hist|bureau|last|other|elsewhere"


@dataclass(frozen=True)
class Choice:
    sure: Column | None = None
    candidates: Sequence[Column] = ()

    @property
    def columns(self) -> Sequence[Column]:
        return [self.sure] if self.sure else self.candidates


@dataclass(frozen=True)
class Guesser:
    profile: Profile
    free: list[Column]  # the columns that have no role yet

    def take(self, *columns: Column | None) -> None:
        self.free[:] = [one for one in self.free if one not in columns]

    def choose(self, names: Names, fits: Callable[[Column], object], telling: Sequence[Column] = ()) -> Choice:
        """`telling` are columns whose contents alone make them as likely as the best name does."""
        fitting = [one for one in self.free if fits(one)]
        ranks = {one: 0 if one in telling else names.rank(one.name) for one in fitting}
        best = min((rank for rank in ranks.values() if rank is not None), default=None)
        first = [one for one in fitting if best is not None and ranks[one] == best]
        hinted = [one for one in fitting if names.hints(one.name) or not self.profile.has_header]
        return Choice(first[0] if len(first) == 1 else None, list(dict.fromkeys([*first, *hinted])))

    def id(self) -> Choice:
        choice = self.choose(vocabulary.ID, self.profile.is_unique_in_each_file)
        if not self.profile.has_header:
            return Choice(None, [one for one in choice.candidates if not one.dates])
        repeating = [one for one in self.free if vocabulary.ID.rank(one.name) is not None and one.filled == one.rows]
        return Choice(choice.sure, repeating)

    def key_to(self, key: Column) -> Choice:
        """The column that has the ids of another file's key."""
        sought = list(key.counts)[:200]
        found = [
            one
            for one in self.profile.columns
            if one.distinct * len(self.profile.files) >= 0.9 * one.filled
            and len(set(self.profile.rows_of(one, among=sought))) >= len(sought) / 3
        ]
        named = [one for one in by_name(found) if one.name == key.name or vocabulary.ID.rank(one.name) == 1]
        sure = found[0] if len(found) == 1 else named[0] if len(named) == 1 else None
        return Choice(sure, found or [one for one in self.profile.columns if vocabulary.ID.hints(one.name)])

    def date(self) -> Choice:
        choice = self.choose(vocabulary.DATE, lambda one: one.dates)
        dated = [one for one in self.free if one.dates and not re.search(vocabulary.LATER_DATE, words_of(one.name))]
        is_vague = choice.sure and vocabulary.DATE.rank(choice.sure.name) == len(vocabulary.DATE.sure) - 1
        return Choice(None if is_vague and len(dated) > 1 else choice.sure, dated)

    def decision(self) -> Choice:
        def says(column: Column, key: str) -> bool:
            return bool(labelled(DECISIONS[key], list(column.labels)))

        declining = [one for one in self.free if says(one, "declined")]
        telling = [one for one in declining if says(one, "approved") and not re.search(_HISTORY, words_of(one.name))]
        choice = self.choose(vocabulary.DECISION, lambda one: 1 < len(one.labels) <= 12 and not one.dates, telling)
        return Choice(choice.sure, list(dict.fromkeys([*choice.candidates, *declining, *self._gates()])))

    def _gates(self) -> list[Column]:
        """Flags with a common value under which the outcome never varies, as it cannot for declined applicants."""
        outcomes = [one for one in self.outcome(None).columns if one.labels]
        flags = [one for one in self.free if len(one.labels) == 2 and one not in outcomes]
        gates = []
        for flag in flags if len(outcomes) == 1 else ():
            values = self.profile.values_by(flag, outcomes[0])
            varies = {label: len(values.get(label_key(label), ())) > 1 for label in flag.labels}
            if any(varies.values()) and any(not varies[label] and rows >= 100 for label, rows in flag.labels.items()):
                gates.append(flag)
        return gates

    def outcome(self, decision: Column | None) -> Choice:
        telling = [
            one
            for one in self.free
            if all(labelled(words, list(one.labels)) for words in ENDINGS.values())
            and not re.search(_HISTORY + "|credit|rating", words_of(one.name))
        ]
        choice = self.choose(vocabulary.OUTCOME, could_be_outcome, telling)
        if choice.sure and decision and not self._is_for_loans_alone(choice.sure, decision):
            return Choice(None, choice.candidates)
        return choice

    def _is_for_loans_alone(self, outcome: Column, decision: Column) -> bool:
        """One that varies among declined applicants too is likely to be of their past."""
        values = self.profile.values_by(decision, outcome)
        return any(len(values.get(label_key(label), set()) - BLANKS) < 2 for label in decision.labels)

    def amount(self) -> Choice:
        return self.choose(vocabulary.AMOUNT, lambda one: _is_measure(one) and one.numbers.min() >= 0)

    def weight(self) -> Choice:
        def fits(column: Column) -> bool:
            return _is_measure(column) and column.filled == column.rows and column.numbers.min() > 0

        plain = [one for one in self.free if words_of(one.name) in ("weight", "wt", "wgt") and fits(one)]
        choice = self.choose(vocabulary.WEIGHT, fits, [one for one in plain if 1 < one.distinct <= 10])
        return choice if self.profile.has_header else Choice()

    def count(self) -> Choice:
        choice = self.choose(vocabulary.COUNT, lambda one: one.is_whole and one.filled == one.rows)
        return choice if self.profile.has_header else Choice()

    def score(self) -> Choice:
        return self.choose(
            vocabulary.SCORE, lambda one: one.distinct > 2 and not one.dates and (one.is_number or one.labels)
        )

    def pd(self) -> Choice:
        def fits(column: Column) -> bool:
            return (
                _is_measure(column) and column.distinct > 2 and 0 <= column.numbers.min() <= column.numbers.max() <= 1
            )

        return self.choose(vocabulary.PD, fits)

    def segments(self) -> list[Column]:
        return [one for one in self._ordinary() if not one.is_number and 1 < len(one.labels) <= 20][:5]

    def features(self) -> list[Column]:
        def is_id(column: Column) -> bool:
            is_distinct = column.is_whole and column.distinct > 0.9 * column.filled
            return is_distinct or bool(re.search(CODE_NAME, words_of(column.name))) or "year" in words_of(column.name)

        return [one for one in self._ordinary() if _is_measure(one) and one.distinct > 2 and not is_id(one)][:10]

    def _ordinary(self) -> list[Column]:
        """Known when the application is made, as far as their names say."""
        others = vocabulary.OUTCOME, vocabulary.DECISION, vocabulary.PROTECTED, vocabulary.WEIGHT, vocabulary.REASON
        return [
            one
            for one in self.free
            if self.profile.has_header
            and not one.dates
            and not any(names.hints(one.name) for names in others)
            and not re.search(vocabulary.AFTER_THE_FACT, words_of(one.name))
        ]


def could_be_outcome(column: Column) -> bool:
    is_arrears = column.is_whole and abs(column.numbers).max() < 10_000
    return not column.dates and (0 < len(column.labels) <= 20 or is_arrears)


def _is_measure(column: Column) -> bool:
    return column.is_number and not column.words and not column.dates
