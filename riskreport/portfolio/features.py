"""Each feature's bins: the baseline's deciles with a bin for each code, or its categories."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport import limits
from riskreport.config.data import Applications
from riskreport.metrics.stability import decile_edges
from riskreport.metrics.tally import Floats, Integers, Mask, Mass
from riskreport.names import BLANKS, label_key, numbers_among
from riskreport.portfolio.breakdowns import count_segments
from riskreport.portfolio.codes import MANY_VALUES, far_codes
from riskreport.portfolio.counting import Counter
from riskreport.portfolio.distributions import Distribution, segment_distribution
from riskreport.portfolio.labels import categories, identifies_people
from riskreport.portfolio.queries import bin_of, fetch, fetch_row, small
from riskreport.sources import Table
from riskreport.sources.numbers import loose_numbers

FEATURES_A_PASS = 3  # their bins are counted jointly, which stays small
MOST_WORDS = 20


@dataclass(frozen=True)
class _Bins:
    edges: Floats
    codes: Floats  # each has a bin, after those of the edges

    @property
    def names(self) -> list[str | None]:
        return [label_key(f"{code:f}") for code in self.codes]

    def of_column(self, alias: str) -> nw.Expr:
        found = bin_of(alias, self.edges, blank=len(self.edges) + len(self.codes) + 1)
        for position, code in enumerate(self.codes.tolist(), len(self.edges) + 1):
            found = nw.when(nw.col(alias) == code).then(small(position)).otherwise(found)
        return found

    def of_values(self, values: Floats) -> Integers:
        found = np.searchsorted(self.edges, values)
        for position, code in enumerate(self.codes, len(self.edges) + 1):
            found[values == code] = position
        return found


@dataclass(frozen=True)
class Features:
    counter: Counter
    table: Table
    settings: Applications
    baseline: Sequence[int]

    def count(self, aliases: list[str]) -> list[Distribution]:
        schema = self.counter.frame.collect_schema()
        numeric = [alias for alias in aliases if schema[alias].is_numeric()]
        mixed = [alias for alias in aliases if schema[alias] == nw.String and self._is_mostly_numbers(alias)]
        words = [alias for alias in aliases if alias not in numeric + mixed]
        found = dict(
            zip(words, map(segment_distribution, count_segments(self.counter, self.table, words)), strict=True)
        )
        found |= {alias: self._of_numbers_and_words(alias) for alias in mixed}
        ends = {f"min_{alias}": nw.col(alias).min() for alias in numeric}
        ends |= {f"max_{alias}": nw.col(alias).max() for alias in numeric}
        extremes = fetch_row(self.counter.during([self.counter.calendar.period]).frame, **ends) if numeric else {}
        for start in range(0, len(numeric), FEATURES_A_PASS):
            found |= self._of_numbers(numeric[start : start + FEATURES_A_PASS], extremes)
        return [found[alias] for alias in aliases]

    def _of_numbers(self, aliases: list[str], extremes: dict[str, float]) -> dict[str, Distribution]:
        narrow = self.counter.keeping(*aliases)
        bins = {alias: self._bins(alias, *self._compared(narrow, alias, extremes)) for alias in aliases}
        binned = narrow.with_columns(**{alias: bins[alias].of_column(alias) for alias in aliases})
        columns, mass = binned.by("month", *aliases)
        return {
            alias: Distribution(self._name(alias), one.edges, one.names, columns["month"], columns[alias], mass)
            for alias, one in bins.items()
        }

    def _compared(self, narrow: Counter, alias: str, extremes: dict[str, float]) -> tuple[Floats, Mass, Mask]:
        """The baseline's values, and the period's too if its `extremes` lie far enough outside them to be codes."""

        def values_in(months: Sequence[int]) -> tuple[Floats, Mass]:
            columns, mass = narrow.during(months).fitted(alias).where(~nw.col(alias).is_null()).by(alias)
            return columns[alias], mass

        values, mass = values_in(self.baseline)
        if len(values):
            reach = (np.quantile(values, 0.75) - np.quantile(values, 0.25)) / 2
            if values.min() - reach <= extremes[f"min_{alias}"] and extremes[f"max_{alias}"] <= values.max() + reach:
                return values, mass, np.ones(len(values), bool)
        new, new_mass = values_in([narrow.calendar.period])
        return np.r_[values, new], Mass.joined([mass, new_mass]), np.arange(len(values) + len(new)) < len(values)

    def _is_mostly_numbers(self, alias: str) -> bool:
        """Many numbers and a few words, such as Exempt. Otherwise the values are categories."""
        text = fetch(self.counter.frame.select(alias).unique().head(limits.CATEGORIES))[alias].combine_chunks()
        is_number = loose_numbers(text).is_valid()
        words = set(map(label_key, text.filter(pc.invert(is_number)).to_pylist())) - BLANKS
        words -= set(map(label_key, self.settings.codes_of(self._name(alias))))
        return len(words) <= MOST_WORDS and (pc.sum(is_number).as_py() or 0) > MANY_VALUES

    def _of_numbers_and_words(self, alias: str) -> Distribution:
        columns, mass = self.counter.by("month", alias, labels=[alias])
        text = pa.chunked_array(columns[alias]).combine_chunks().dictionary_encode(null_encoding="encode")
        distinct, position = text.dictionary.cast(pa.string()), np.asarray(text.indices)
        decimal = next((source.decimal for source in self.settings.source if source.decimal), None)
        numbers = loose_numbers(distinct, decimal).to_numpy(zero_copy_only=False)

        in_baseline = np.isin(columns["month"], self.baseline)
        compared = (in_baseline | (columns["month"] == self.counter.calendar.period)) & ~np.isnan(numbers[position])
        bins = self._bins(alias, numbers[position][compared], mass[compared], in_baseline[compared])

        others = np.flatnonzero(np.isnan(numbers))
        blanks = BLANKS - set(map(label_key, self.settings.codes_of(self._name(alias))))
        words = [None if label_key(word) in blanks else word for word in distinct.take(others).to_pylist()]
        names, word_bins = categories([None, *words], [0, *mass.by(position, len(distinct)).rows[others]])
        found = bins.of_values(numbers)
        # The blank sorts first, and its bin is the last.
        found[others] = len(bins.edges) + len(bins.codes) + 1 + (np.array(word_bins[1:], int) - 1) % len(names)
        return Distribution(
            self._name(alias), bins.edges, [*bins.names, *names[1:]], columns["month"], found[position], mass
        )

    def _bins(self, alias: str, values: Floats, mass: Mass, in_baseline: Mask) -> _Bins:
        """From the values of the baseline and of the period, in which a code may be new."""
        kept = np.flatnonzero(np.isfinite(values) & (mass.total > 0))
        distinct, position = np.unique(values[kept], return_inverse=True)
        rows = mass[kept].by(position, len(distinct)).rows
        if _are_ids(distinct, rows):
            raise identifies_people(self.table, alias)
        listed = np.array(numbers_among(self.settings.codes_of(self._name(alias))), np.float64)
        real = ~np.isin(distinct, listed)
        codes = np.union1d(listed, far_codes(distinct[real], rows[real]))
        baseline = mass[kept].where(in_baseline[kept]).by(position, len(distinct)).total
        real = (baseline > 0) & ~np.isin(distinct, codes)
        return _Bins(decile_edges(distinct[real], baseline[real]), codes)

    def _name(self, alias: str) -> str:
        return self.table.fields[alias].column


def _are_ids(distinct: Floats, rows: Floats) -> bool:
    """Long whole numbers of one length that hardly repeat, as national ids and phone numbers are."""
    if len(distinct) < MANY_VALUES or distinct[0] < 1 or len(distinct) < 0.9 * rows.sum() or (distinct % 1).any():
        return False
    digits = np.floor(np.log10(distinct)) + 1
    return bool(np.median(digits) >= 9 and (digits == np.median(digits)).mean() >= 0.85 and (distinct % 10).mean() > 3)
