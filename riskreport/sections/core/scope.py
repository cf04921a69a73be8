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
            yield t(
                "scope.values",
                column=column,
                values=[page.show(t.label(value, column), "segment") for value in one.values],
            )
        else:
            key = "at_most" if one.at_least is None else "at_least" if one.at_most is None else "between"
            yield t(f"scope.{key}", column=column, low=end(one.at_least), high=end(one.at_most))


def bad_rule(page: Page, *, is_short: bool = False) -> str:
    """What makes a loan bad. The short form fits under a figure."""
    t = page.t
    outcome = page.settings.outcome
    if not outcome:
        return ""
    if outcome.bad_at_least:
        rule = t(f"bad_rule.{outcome.unit}", count=outcome.bad_at_least)
    else:
        labels = [t.label(one, outcome.column_name) for one in outcome.bad[: 2 if is_short else MOST_LISTED]]
        labels += ["…"] * (len(labels) < len(outcome.bad))
        rule = t("scope.values", column=outcome.column_name, values=labels)
    if outcome.also_bad:
        rule = t("bad_rule.or_written_off", rule=rule)
    kind = "final" if page.results.period == "all" else outcome.kind
    if is_short:
        return t(
            "bad_rule.short_within" if kind in ("tape", "window") else "bad_rule.short",
            rule=rule[:70],
            months=outcome.window_months,
        )
    return t(f"bad_rule.{kind}", rule=rule, months=outcome.window_months)
