"""The draft's outcome: a column of the applications, a file of its own, a tape or a wide tape."""

import re

from riskreport.draft import vocabulary
from riskreport.draft.guess import Choice, Guesser, could_be_outcome
from riskreport.draft.layout import Family, Panel
from riskreport.draft.lines import Lines, list_of, may_name, nameable, names_of, text_of
from riskreport.draft.profile import Column
from riskreport.draft.vocabulary import ENDINGS, labelled
from riskreport.months import month_name
from riskreport.names import words_of


def write_column(out: Lines, choice: Choice, *, is_dated: bool) -> None:
    _bad_rule(out, out.column("  column", choice, "what became of the loan", "delete outcome"), choice)
    if is_dated:
        _window(out, "; 0 if outcomes are final")
        out.add("  # within_window: true  # if the column already means bad within that window")


def write_tape(out: Lines, guess: Guesser, panel: Panel) -> None:
    if panel.file_name:
        out.add(f"  date: {{from_file_name: {text_of(panel.file_name)}}}")
    elif dated := [one for one in guess.free if one.dates]:
        guess.take(out.column("  date", Choice(panel.month, dated), "the month of the record", "another"))
    else:
        out.gap("  date:", f"{text_of(panel.id.name)} repeats, so this is a tape, but no column has calendar months")
    choice = guess.choose(vocabulary.ARREARS, could_be_outcome)
    if not choice.sure:
        choice = guess.choose(vocabulary.OUTCOME, could_be_outcome)
    choice = choice if choice.columns else Choice(None, list(filter(could_be_outcome, guess.free)))
    column = out.column("  column", choice, "how late the loan is", "another")
    if not choice.columns:
        out.gap("  column:", "how late the loan is")
    _bad_rule(out, column, choice)
    guess.take(column)
    balances = guess.choose(vocabulary.BALANCE, lambda one: one.is_number and not one.labels and not one.dates)
    guess.take(out.column("  balance", balances, "what is owed"))
    _endings(out, guess)
    _window(out)


def write_wide(out: Lines, arrears: Family, balances: Family | None) -> None:
    _months(out, "months", arrears, "its arrears")
    sample = max(arrears.columns, key=lambda one: one.distinct)
    if sample.is_number:
        _arrears_rule(out, arrears.stem or sample.name, arrears.columns)
    else:
        _label_lists(out, sample, [sample])
    if balances and balances.months and arrears.months:
        _months(out, "balance", balances, "what was owed")
    elif balances:
        out.add(f"  # balance: a month for each of {names_of(balances.columns)}, as above; 0 then means closed")
    _window(out)


def _months(out: Lines, key: str, family: Family, what: str) -> None:
    names = [text_of(column.name) for column in family.columns]
    if len(set(family.months)) == len(names):
        out.add(
            f"  {key}:", *(f"    {month_name(month)}: {name}" for month, name in zip(family.months, names, strict=True))
        )
    else:
        example = f"{{2026-02: {names[0]}, 2026-03: {names[1]}}}"
        out.gap(
            f"  {key}:", f"each month and {what}, as in {example}, from {list_of(one.name for one in family.columns)}"
        )


def _bad_rule(out: Lines, column: Column | None, choice: Choice) -> None:
    if column and column.is_number and (len(column.labels) > 3 or not column.labels or _unit_of(column.name)):
        _arrears_rule(out, column.name, [column])
        return
    _label_lists(out, column, [column] if column else list(choice.candidates))
    if not column and any(one.is_whole and one.distinct > 2 for one in choice.candidates):
        out.add("  # For arrears in numbers, write bad_at_least: 90 and unit: days (or months) in place of those lists")


def _label_lists(out: Lines, column: Column | None, shown: list[Column]) -> None:
    meanings = ["bad", "good", "exclude"]
    asked = out.sort_labels(column, list(column.labels), meanings) if column else {key: [] for key in meanings}
    out.labels_found("  ", shown)
    if not any(asked.values()):
        out.gap("  ", "put each label in one of these lists; under exclude, the outcome is unknown")
    out.add(*(f"  {key}: {list_of(chosen)}" for key, chosen in asked.items()))


def _unit_of(name: str) -> str:
    words = words_of(name)
    return "months" if re.search("month|개월", words) else "days" if re.search("dpd|day|일", words) else ""


def _arrears_rule(out: Lines, name: str, columns: list[Column]) -> None:
    most = max(float(one.numbers.max()) for one in columns if one.is_number)
    unit = _unit_of(name)
    if unit == "days" and 0 < most < 25:  # whatever it is called, these look like months
        unit = ""
    if unit:
        out.add(f"  unit: {unit}")
    else:
        out.answer("  unit", f"{name} counts", ["days", "months"], f"days or months; it reaches {most:g}")
    wanted = "a loan is bad from this many past due, such as 90 days or 3 months"
    out.answer("  bad_at_least", f"A loan is bad from how many {unit or 'of those'} of {name}?", [], wanted)
    words = {word: None for one in columns for word in one.words if may_name(word, one.counts[word])}
    if words:
        out.gap("  exclude:", f"those of {list_of(words)} that mean unknown; others go under also_bad or closed")


def _endings(out: Lines, guess: Guesser) -> None:
    states = [one for one in guess.free if 0 < len(one.labels) <= 20 and vocabulary.STATE.hints(one.name)]
    for column in states:
        found = {key: labelled(words, nameable(column)) for key, words in ENDINGS.items()}
        rest = [label for label in column.labels if not any(label in labels for labels in found.values())]
        if any(found.values()) and len(labelled("open|active|current|live|late|delinquent|정상|연체", rest)) == len(
            rest
        ):
            name = text_of(column.name)
            out.add(*(f"  {key}: {{column: {name}, values: {list_of(own)}}}" for key, own in found.items() if own))
            guess.take(column)
            return
    if states := [
        one for one in states if not re.fullmatch("(property |addr )?state", words_of(one.name)) or len(one.labels) < 8
    ]:
        out.labels_found("  ", states)
        for key, meaning in (("also_bad", "written off"), ("closed", "repaid")):
            example = f"{{column: {text_of(states[0].name)}, values: [LABEL]}}"
            out.gap(f"  {key}:", f"the labels that mean {meaning}, as in {example}; or delete this line")


def _window(out: Lines, more: str = "") -> None:
    question = f"How many months does a loan have to go bad{more.replace(';', ',')}?"
    out.answer("  window_months", question, [], f"months a loan has to go bad, such as 12{more}")
