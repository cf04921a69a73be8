"""All that a reader sees in words: the catalogues in templates/messages, and local numbers and dates."""

import string
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from babel import Locale, dates, numbers

from riskreport.months import Months, first_day, month_name, parse_month
from riskreport.names import label_key
from riskreport.shipped import TEMPLATES

BLANK = "–"


def languages() -> list[str]:
    return sorted(path.stem for path in (TEMPLATES / "messages").glob("*.toml"))


@cache
def catalogue(language: str) -> dict[str, str]:
    def flatten(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            yield from flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    return dict(flatten(tomllib.loads((TEMPLATES / "messages" / f"{language}.toml").read_text("utf-8")), ""))


class _Shown(str):
    """A name that is already the team's own."""


class Words(string.Formatter):
    """Fills a catalogue's messages. `{rate:pct}` formats a value in one of the styles of `format_field`."""

    def __init__(self, language: str, currency: str | None = None, labels: Mapping[str, str] | None = None) -> None:
        self.language = language
        self.labels = {tuple(map(label_key, name.split("=", 1))): text for name, text in (labels or {}).items()}
        self.messages = catalogue(language)
        self.currency = currency
        self.locale = Locale.parse(language)
        marks = {",": numbers.get_group_symbol(self.locale), ".": numbers.get_decimal_symbol(self.locale)}
        self.marks = str.maketrans({**marks, "-": "−"})
        self.month_texts: dict[str, str] = {}

    def __call__(self, key: str, /, **values: Any) -> str:
        if self.labels and isinstance(column := values.get("column"), str):
            own = {name: values[name] for name in ("value", "label", "reference") if isinstance(values.get(name), str)}
            values |= {name: _Shown(self.label(value, column)) for name, value in own.items()}
        return self.vformat(self.messages[key], (), values)

    def label(self, name: str, column: str = "") -> str:
        """The team's own name for a column, a model, or a column's value."""
        if not self.labels or isinstance(name, _Shown):
            return name
        key = label_key(name)
        return self.labels.get((label_key(column), key)) or self.labels.get((key,), name)

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return BLANK
        style, *nouns = format_spec.split("|")
        match style:
            case "" | "text":  # a number that is text here has been formatted already
                return self.label(value) if isinstance(value, str) and any(map(str.isalpha, value)) else str(value)
            case _ if isinstance(value, str) and style in ("pct", "score"):  # a grade, or a word in place of a number
                return self.label(value)
            case "int":  # {n:int|loan|loans} adds the noun
                digits = self._digits(value, ",.0f")
                if not nouns:
                    return digits
                return f"{digits} {nouns[0] if self.locale.plural_form(round(value)) == 'one' else nouns[-1]}"
            case "count":  # tied scores and weights can leave a fraction, which the workbook shows
                return self._digits(value, ",.0f")
            case "pct":
                return self._percent(value, 2 if 0 < abs(value) < 0.01 else 1)
            case "pct0":
                return self._percent(value, 0)
            case "points":
                return self("units.points", value=self._digits(value * 100, "+.1f" if round(value, 3) else ".1f"))
            case "change":
                return self._digits(value, "+.1%")
            case "signed":
                return self._digits(value, "+,.0f" if round(value) else ".0f")
            case "auc":
                return self._digits(value, ".3f")
            case "auc_change":
                return self._digits(value, "+.3f")
            case "one":
                return self._digits(value, ",.1f")
            case "two":
                return self._digits(value, ",.2f")
            case "p":
                return "<" + self._digits(0.001, ".3f") if value < 0.001 else self._digits(value, ".3f")
            case "score":
                return self._digits(round(value, 12), ",.0f" if abs(value) >= 1e4 else ".5g")
            case "money":
                return self._money(value)
            case "money_change":
                return ("+" if round(value) > 0 else "") + self._money(value)
            case "month":
                return self._month(value)
            case "months":
                return self._months(value)
            case "list":
                return ", ".join(map(self.label, value))
            case "segment":
                return self.label(value if isinstance(value, str) else str(value)) or self("labels.blank")
            case _:  # a word from the catalogue: {status:status} looks up status.VALUE
                return self(f"{style}.{value}")

    def _digits(self, value: float, pattern: str) -> str:
        sign = "+" if pattern.startswith("+") else ""
        return format(value, f"{sign}z{pattern.lstrip('+')}").translate(self.marks)

    def _percent(self, share: float, decimals: int) -> str:
        """Never a flat 0% or 100% for a share that is not."""
        while 0 < round(share, 12) < 1 and round(share * 100, decimals) in (0, 100) and decimals < 4:
            decimals += 1
        return self._digits(share, f",.{decimals}%")

    def _money(self, amount: float) -> str:
        for digits in (1, 0):  # 18.4M, but 184M
            if self.currency:
                text = numbers.format_compact_currency(
                    round(amount), self.currency, locale=self.locale, fraction_digits=digits
                )
            else:
                text = numbers.format_compact_decimal(round(amount), locale=self.locale, fraction_digits=digits)
            if sum(map(str.isdigit, text)) <= 3:
                break
        return text.replace("-", "−")

    def _month(self, month: int | str) -> str:
        name = month if isinstance(month, str) else month_name(month)
        if name == "all":
            return self("labels.undated")
        if name not in self.month_texts:
            self.month_texts[name] = dates.format_date(first_day(parse_month(name)), self("units.month"), self.locale)
        return self.month_texts[name]

    def _months(self, months: Months | Mapping[str, str | None]) -> str:
        """A team's own template has them as in results.json."""
        first, last = (months.from_, months.to) if isinstance(months, Months) else (months["from"], months["to"])
        if first is None:
            return BLANK
        if first == "all":
            return self("labels.all_months")
        return self._month(first) if first == last else self("units.months", first=first, last=last)
