"""Which rows a report or a scorecard is about, in words."""

from collections.abc import Iterator, Mapping
from datetime import date

from riskreport.config.rows import Condition
from riskreport.names import name_key
from riskreport.sections.core.section import Page

MOST_LISTED = 6


def filter_text(page: Page) -> str:
    """Empty if every row counts."""
    given = page.settings.applications
    sentences = []
    if given.keep:
        sentences.append(page.t("scope.keep", conditions=conditions_text(given.keep, page)))
    if given.drop:
        sentences.append(page.t("scope.drop", conditions=page.t("scope.or").join(_each(given.drop, page))))
    return " ".join(sentences)


def conditions_text(conditions: Mapping[str, Condition], page: Page) -> str:
    return page.t("scope.and").join(_each(conditions, page))


def _each(conditions: Mapping[str, Condition], page: Page) -> Iterator[str]:
    def end(value: float | date | None) -> str:
        return value.isoformat() if isinstance(value, date) else f"{value or 0:,.12g}"

    t = page.t
    given = page.settings.applications
    outcome = page.settings.outcome
    ids = {name_key(name) for name in (given.id, given.loan_id, outcome and outcome.id) if name}
    for column, one in conditions.items():
        if len(one.values) > MOST_LISTED or (one.values and name_key(column) in ids):
            yield t("scope.listed", column=column, count=len(one.values))
        elif one.values:
            yield t("scope.values", column=column, values=[page.show(value, "segment") for value in one.values])
        else:
            key = "at_most" if one.at_least is None else "at_least" if one.at_most is None else "between"
            yield t(f"scope.{key}", column=column, low=end(one.at_least), high=end(one.at_most))
