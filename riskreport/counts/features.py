"""Each feature's bins: the baseline's deciles with a bin for each code, or its categories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskreport import limits
from riskreport.counts.codes import MANY_VALUES, far_codes
from riskreport.counts.cubes import Category
from riskreport.counts.distributions import Distribution, segment_distribution
from riskreport.counts.planner import Dimension, Planner, Request
from riskreport.counts.segments import Segment
from riskreport.loans.labels import categories, identifies_people
from riskreport.loans.queries import bin_of, fetch, fetch_columns, fetch_row, small
from riskreport.metrics.stability import decile_edges
from riskreport.metrics.tally import Floats, Integers, Mask, Mass
from riskreport.names import BLANKS, label_key, numbers_among
from riskreport.sources.numbers import loose_numbers

MOST_WORDS = 20
MANY_LINES = 2_000_000


@dataclass(frozen=True)
class _Bins:
    edges: Floats
    codes: Floats  # each has a bin, after those of the edges

    @property
    def names(self) -> list[str | None]:
        return [label_key(f"{code:f}") for code in self.codes]

    def dimension(self, field: str) -> Dimension:
        blank = len(self.edges) + len(self.codes) + 1
        found = bin_of(field, self.edges, blank)
        for position, code in enumerate(self.codes.tolist(), len(self.edges) + 1):
            found = nw.when(nw.col(field) == code).then(small(position)).otherwise(found)
        return Dimension(field, blank + 1, found)

    def of_values(self, values: Floats) -> Integers:
        found = np.searchsorted(self.edges, values)
        for position, code in enumerate(self.codes, len(self.edges) + 1):
            found[values == code] = position
        return found


@dataclass(frozen=True)
class Features(Request[list[Distribution]]):
    def plan(self, planner: Planner) -> Callable[[], list[Distribution]]:
        names = planner.settings.applications.features
        features = [_Feature(planner, f"feature_{index}", name) for index, name in enumerate(names)]
        schema = planner.rows.frame.collect_schema()
        numeric = [one.field for one in features if schema[one.field].is_numeric()]
        extremes = _extremes(planner, numeric)
        planned = []
        for feature in features:
            if feature.field in numeric:
                planned.append(feature.plan_numbers(*extremes[feature.field]))
            elif schema[feature.field] == nw.String and feature.is_mostly_numbers():
                planned.append(feature.count_numbers_and_words)
            else:
                planned.append(feature.plan_categories())
        return lambda: [finish() for finish in planned]


def _extremes(planner: Planner, fields: list[str]) -> dict[str, tuple[float, float]]:
    """Each field's lowest and highest value in the period."""
    if not fields:
        return {}
    lows = {f"low_{field}": nw.col(field).min() for field in fields}
    highs = {f"high_{field}": nw.col(field).max() for field in fields}
    ends = fetch_row(planner.rows.during([planner.joined.calendar.period]).frame, **lows, **highs)
    return {field: (ends[f"low_{field}"], ends[f"high_{field}"]) for field in fields}


@dataclass(frozen=True)
class _Feature:
    planner: Planner
    field: str
    name: str

    @property
    def listed_codes(self) -> tuple[str, ...]:
        return self.planner.settings.codes_of(self.name)

    @property
    def has_outcomes(self) -> bool:
        return bool(self.planner.span.judged)

    def plan_categories(self) -> Callable[[], Distribution]:
        axis = self.planner.now(Category(self.field))
        cells = self.planner.cells({"value": axis.dimension}, by_state=self.has_outcomes)
        return lambda: segment_distribution(Segment(self.name, axis.names, cells()))

    def plan_numbers(self, lowest: float, highest: float) -> Callable[[], Distribution]:
        """The period's values, whose extremes are given, are fetched only if they reach far enough to be codes."""
        values, mass = self._values_in(self.planner.span.baseline)
        in_baseline = np.ones(len(values), bool)
        if not np.isfinite(values).any() or _reach_far_outside(lowest, highest, values):
            new, new_mass = self._values_in([self.planner.joined.calendar.period])
            values = np.r_[values, new]
            mass = Mass.joined([mass, new_mass])
            in_baseline = np.r_[in_baseline, np.zeros(len(new), bool)]
        bins = self._bins(values, mass, in_baseline)
        cells = self.planner.cells({"bin": bins.dimension(self.field)}, by_state=self.has_outcomes)
        return lambda: Distribution(
            name=self.name,
            edges=bins.edges,
            values=bins.names,
            month=cells()["month"],
            bin=cells()["bin"],
            mass=cells().mass,
            state=cells().columns.get("state"),
        )

    def _values_in(self, months: Sequence[int]) -> tuple[Floats, Mass]:
        rows = self.planner.rows.keeping(self.field).during(months).fitted(self.field)
        rows = rows.where(~nw.col(self.field).is_null())
        if rows.weight is not None or not rows.rarely_repeats(self.field, MANY_LINES):
            columns, mass = rows.by(self.field)
            return columns[self.field], mass
        every_row = fetch_columns(rows.frame.select(self.field))[self.field]
        values, counts = np.unique(every_row, return_counts=True)  # far quicker than grouping such values
        return values, Mass.of(counts)

    def is_mostly_numbers(self) -> bool:
        """Many numbers and a few words, such as Exempt. Otherwise the values are categories."""
        distinct = self.planner.rows.frame.select(self.field).unique().head(limits.CATEGORIES)
        text = fetch(distinct)[self.field].combine_chunks()
        is_number = loose_numbers(text).is_valid()
        words = set(map(label_key, text.filter(pc.invert(is_number)).to_pylist()))
        unlisted = words - BLANKS - set(map(label_key, self.listed_codes))
        return len(unlisted) <= MOST_WORDS and (pc.sum(is_number).as_py() or 0) > MANY_VALUES

    def count_numbers_and_words(self) -> Distribution:
        columns = self.planner.rows.cells(self.field, labels=[self.field])
        mass = columns.mass
        text = pa.chunked_array(columns[self.field]).combine_chunks().dictionary_encode(null_encoding="encode")
        distinct = text.dictionary.cast(pa.string())
        position = np.asarray(text.indices)
        decimal = next((source.decimal for source in self.planner.settings.sources if source.decimal), None)
        numbers = loose_numbers(distinct, decimal).to_numpy(zero_copy_only=False)

        in_baseline = np.isin(columns["month"], self.planner.span.baseline)
        compared = in_baseline | (columns["month"] == self.planner.joined.calendar.period)
        bins = self._bins(numbers[position][compared], mass[compared], in_baseline[compared])

        others = np.flatnonzero(np.isnan(numbers))
        blanks = BLANKS - set(map(label_key, self.listed_codes))
        words = [None if label_key(word) in blanks else word for word in distinct.take(others).to_pylist()]
        names, word_bins = categories([None, *words], [0, *mass.by(position, len(distinct)).rows[others]])
        found = bins.of_values(numbers)
        # The blank sorts first, and its bin is the last.
        found[others] = len(bins.edges) + len(bins.codes) + 1 + (np.array(word_bins[1:], int) - 1) % len(names)
        return Distribution(
            name=self.name,
            edges=bins.edges,
            values=[*bins.names, *names[1:]],
            month=columns["month"],
            bin=found[position],
            mass=mass,
            state=columns["state"],
        )

    def _bins(self, values: Floats, mass: Mass, in_baseline: Mask) -> _Bins:
        """From the values of the baseline and of the period, in which a code may be new."""
        kept = np.flatnonzero(np.isfinite(values) & (mass.total > 0))
        distinct, position = _distinct(values[kept])
        rows = mass[kept].by(position, len(distinct)).rows
        if _are_ids(distinct, rows):
            raise identifies_people(self.planner.joined.applications.table, self.field)
        listed = np.array(numbers_among(self.listed_codes), np.float64)
        real = ~np.isin(distinct, listed)
        codes = np.union1d(listed, far_codes(distinct[real], rows[real]))
        baseline = mass[kept].where(in_baseline[kept]).by(position, len(distinct)).total
        real = (baseline > 0) & ~np.isin(distinct, codes)
        return _Bins(decile_edges(distinct[real], baseline[real]), codes)


def _distinct(values: Floats) -> tuple[Floats, Integers]:
    """In rising order, and each value's position among them."""
    if (values[1:] > values[:-1]).all():
        return values, np.arange(len(values))
    return np.unique(values, return_inverse=True)


def _reach_far_outside(lowest: float, highest: float, values: Floats) -> bool:
    low, lower_quartile, upper_quartile, high = np.quantile(values[np.isfinite(values)], [0, 0.25, 0.75, 1])
    reach = (upper_quartile - lower_quartile) / 2
    return bool(lowest < low - reach or highest > high + reach)


def _are_ids(distinct: Floats, rows: Floats) -> bool:
    """Long whole numbers of one length that hardly repeat, as national ids and phone numbers are."""
    if len(distinct) < MANY_VALUES or distinct[0] < 1 or len(distinct) < 0.9 * rows.sum() or (distinct % 1).any():
        return False
    digits = np.floor(np.log10(distinct)) + 1
    usual = np.median(digits)
    is_one_length = (digits == usual).mean() >= 0.85 and (digits > usual).mean() < 0.001  # amounts have a long tail
    return bool(usual >= 9 and is_one_length and (distinct % 10).mean() > 3)
