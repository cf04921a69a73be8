"""The draft's text. What must not be guessed is asked, or left empty so that `run` refuses until it is filled."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from riskreport.config.data import Source
from riskreport.draft.guess import Column, Guess, guess_columns
from riskreport.errors import ConfigError
from riskreport.names import BLANKS, label_key, natural_order

Ask = Callable[[str, list[str]], str]  # a question and its possible answers; "" if there is nobody to ask

_DECISIONS = {
    "approved": r"approved?|accept(ed)?|funded|booked|disbursed|승인|실행",
    "not_taken_up": r"expired|not.taken.up|ntu|미실행",
    "declined": r"declined?|reject(ed)?|denied|refused|거절|부결",
    "exclude": r"withdrawn|cancell?ed|pending|incomplete|철회|취소",
}
_FILL = "FILL IN:"


class _Gap(str):
    """A line that the user must fill in."""


@dataclass(frozen=True)
class Draft:
    text: str
    needs_filling: bool


def draft_config(data: str, options: dict[str, str], folder: Path, ask: Ask) -> Draft:
    """A config for `data`, with paths relative to `folder`. `options` are source settings such as encoding."""
    try:
        source = Source.model_validate({"path": data, **options})
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigError(
            f"--{problem['loc'][0]} {problem['msg'].removeprefix('Value error, ')}.", code="bad_option"
        ) from None
    guess = guess_columns(source)
    path = data if "://" in data else Path(os.path.relpath(data, folder)).as_posix()
    lines = [
        f"# Check the guessed columns and fill in each line marked {_FILL[:-1]}. Then: riskreport run THIS_FILE",
        "",
        "# title: Personal loans",
        "# currency: USD",
        "# baseline: {from: 2024-01, to: 2024-12}  # what later months are compared with; by default the earliest",
        "",
        "applications:",
        "  source:",
        *(f"    {key}: {_text(value)}" for key, value in {"path": path, **options}.items()),
        *_applications(guess, ask),
        *_model(guess, ask),
        *_outcome(guess, ask),
    ]
    if guess.unused:
        lines += ["", f"# Not used: {_list(column.name for column in guess.unused)}"]
    return Draft("\n".join(lines) + "\n", needs_filling=any(isinstance(line, _Gap) for line in lines))


def _text(value: str) -> str:
    is_plain = re.fullmatch(r"\w[\w ./-]*(?<! )", value) and value != "null"
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def _list(values: Iterable[str]) -> str:
    return f"[{', '.join(map(_text, values))}]"


def _found(column: Column, indent: str) -> list[str]:
    return [
        f"{indent}#   {_text(label) if label else '(blank)'}: {count:,} rows" for label, count in column.labels.items()
    ]


def _sorted_by_asking(column: Column, labels: list[str], meanings: list[str], ask: Ask) -> dict[str, list[str]]:
    answers = {
        label: ask(f"{column.name} = {_text(label)} ({column.labels[label]:,} rows) means", meanings)
        for label in labels
    }
    return {meaning: [label for label in labels if answers[label] == meaning] for meaning in meanings}


def _applications(guess: Guess, ask: Ask) -> list[str]:
    lines = []
    for role, comment in (
        ("id", "with an id, a later file's row replaces an earlier file's"),
        ("date", "the application date; without it the data is one snapshot"),
        ("amount", "gives the rates by amount too"),
    ):
        column = guess.roles.get(role)
        lines.append(f"  {role}: {_text(column.name)}  # {comment}" if column else f"  # {role}: COLUMN  # {comment}")
    if decision := guess.roles.get("decision"):
        lines += _decision(decision, ask)
    else:
        lines += [
            "  # No decision column was found, so every row counts as a booked loan. If there are declines, add:",
            "  # decision: {column: COLUMN, approved: [LABEL], declined: [LABEL]}",
        ]
    for key, columns, comment in (
        ("segments", guess.segments, "figures for each value"),
        ("features", guess.features, "watched for drift"),
    ):
        if columns:
            lines.append(f"  {key}: {_list(column.name for column in columns)}  # {comment}")
    return lines


def _decision(column: Column, ask: Ask) -> list[str]:
    plain = {
        key: [one for one in column.labels if re.fullmatch(words, label_key(one))] for key, words in _DECISIONS.items()
    }
    unclear = [label for label in column.labels if not any(label in labels for labels in plain.values())]
    asked = _sorted_by_asking(column, unclear, list(_DECISIONS), ask)
    lines = ["  decision:", f"    column: {_text(column.name)}", "    # Labels found:", *_found(column, "    ")]
    if unclear and not any(asked.values()):
        lines.append(_Gap(f"    # {_FILL} put each of {_list(unclear)} in one of these lists"))
    return lines + [f"    {key}: {_list(plain[key] + asked[key])}" for key in _DECISIONS]


def _model(guess: Guess, ask: Ask) -> list[str]:
    score = guess.roles.get("score") or guess.roles.get("pd")
    pd = guess.roles.get("pd")
    if not score:
        return [
            "",
            "# No score was found. To judge one, add:",
            "# models: {champion: {score: COLUMN, higher_is: safer}}",
        ]
    lines = ["", "models:", "  champion:", f"    score: {_text(score.name)}"]
    if score.is_number:
        direction = ask(f"A higher {score.name} is", ["safer", "riskier"])
        lines.append(
            f"    higher_is: {direction}" if direction else _Gap(f"    higher_is:  # {_FILL} safer or riskier")
        )
    else:
        grades = _list(sorted((label for label in score.labels if label_key(label) not in BLANKS), key=natural_order))
        is_right = ask(f"Is {grades} the order of {score.name}, safest first?", ["yes", "no"]) == "yes"
        lines.append(
            f"    order: {grades}"
            if is_right
            else _Gap(f"    order:  # {_FILL} the grades, safest first; found {grades}")
        )
    if pd:
        lines.append(f"    pd: {_text(pd.name)}  # a probability from 0 to 1, for calibration")
    return [
        *lines,
        "    # cutoff: SCORE  # the riskiest score that is approved",
        "    # missing: [9999]  # codes for no score",
    ]


def _outcome(guess: Guess, ask: Ask) -> list[str]:
    column = guess.roles.get("outcome")
    if not column:
        return [
            "",
            "# No outcome was found. Add one for delinquency and AUROC:",
            "# outcome: {column: COLUMN, bad: [1], good: [0], window_months: 12}",
        ]
    lines = ["", "outcome:", f"  column: {_text(column.name)}"]
    labels = [label for label in column.labels if label_key(label) not in BLANKS]
    if column.is_number and (len(labels) > 3 or not labels or re.search("dpd|due|late", column.name.lower())):
        days = ask(f"A loan is bad from how many days of {column.name}?", [])
        lines.append(
            f"  bad_at_least: {days}" if days else _Gap(f"  bad_at_least:  # {_FILL} days past due, such as 90")
        )
    else:
        asked = _sorted_by_asking(column, labels, ["bad", "good", "exclude"], ask)
        lines += ["  # Labels found:", *_found(column, "  ")]
        if not any(asked.values()):
            lines.append(
                _Gap(f"  # {_FILL} put each label in one of these lists; under exclude, the outcome is unknown")
            )
        lines += [f"  {key}: {_list(chosen)}" for key, chosen in asked.items()]
    if "date" in guess.roles:
        window = ask("How many months does a loan have to go bad (0 if outcomes are final)?", [])
        lines.append(
            f"  window_months: {window}"
            if window
            else _Gap(f"  window_months:  # {_FILL} months a loan has to go bad; 0 if outcomes are final")
        )
        lines.append("  # within_window: true  # if the column already means bad within that window")
    return lines
