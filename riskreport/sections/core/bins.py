"""Which values a bin of a score or feature holds, and its name."""

from dataclasses import dataclass

from riskreport.counts.distributions import Distribution
from riskreport.sections.core.section import Page


@dataclass(frozen=True, kw_only=True)
class BinLimits:
    """A category or code, a range of numbers (over `above`, up to `up_to`), or the blanks."""

    blank: bool = False
    rare: bool = False  # a category that too few applications have for it to be named
    category: str | None = None
    above: float | None = None
    up_to: float | None = None


def limits_of(column: Distribution, index: int) -> BinLimits:
    if index == column.bins - 1:
        return BinLimits(blank=True)
    if column.edges is None or index >= column.ranges:
        name = column.values[index - column.ranges]
        return BinLimits(rare=name is None, category=name)
    ends = [None, *column.edges.tolist(), None]
    return BinLimits(above=ends[index], up_to=ends[index + 1])


def bin_name(one: BinLimits, column: str, page: Page) -> str:
    t = page.t
    if one.blank or one.rare:
        return t("labels.blank" if one.blank else "labels.rare")
    if one.category is not None:
        return t.label(one.category, column)
    if one.above is None:
        return t("stability.any") if one.up_to is None else t("stability.up_to", up_to=one.up_to)
    if one.up_to is None:
        return t("stability.above", above=one.above)
    if page.show(one.above, "score") == page.show(one.up_to, "score"):  # a value that has a bin of its own
        return page.show(one.up_to, "score")
    return t("stability.between", above=one.above, up_to=one.up_to)
