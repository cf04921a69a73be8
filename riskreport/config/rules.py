"""Rules that span several keys.

They read the unvalidated mapping, so that their errors come in the same list as the errors of single keys.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from riskreport.config.document import Problem
from riskreport.config.values import as_list
from riskreport.months import parse_month
from riskreport.names import did_you_mean, label_key, name_key, quoted

USUAL_WINDOW = 12  # months


def with_shared_source(config: dict[str, Any]) -> dict[str, Any]:
    """A tape that is the only source may be typed under either block. It goes under outcome, with its id."""
    applications = dict(_block(config, "applications"))
    outcome = dict(_block(config, "outcome"))
    if not _is_tape(outcome) or not isinstance(config.get("applications"), dict | None):
        return config
    if outcome.get("source") is None and applications.get("source") is not None:
        outcome["source"] = applications.pop("source")
    if applications.get("source") is None:
        outcome["id"] = outcome.get("id") or applications.get("loan_id") or applications.get("id")
        if outcome.get("window_months") is None:
            outcome["window_months"] = USUAL_WINDOW
    return config | {"applications": applications, "outcome": outcome}


def _is_tape(outcome: dict[str, Any]) -> bool:
    return bool(outcome.get("date") or outcome.get("months"))


def broken_rules(config: dict[str, Any]) -> Iterator[Problem]:
    applications = _block(config, "applications")
    if config.get("portfolios"):
        for key in config.keys() & {"applications", "outcome", "models", "classifiers"}:
            yield Problem((key,), "belongs in each portfolio's own config, not beside portfolios")
        return
    has_tape = _is_tape(_block(config, "outcome"))
    is_dated = has_tape or "date" in applications
    if "source" not in applications and not has_tape and isinstance(config.get("applications", {}), dict):
        yield Problem(("applications", "source"), "is required, unless outcome is a tape or the config has portfolios")
    yield from _labels_in_two_lists(
        _block(applications, "decision"),
        ("applications", "decision"),
        "approved",
        "not_taken_up",
        "declined",
        "exclude",
    )
    ids = [applications.get("id"), applications.get("loan_id")]
    if "source" not in applications:
        ids.append(_block(config, "outcome").get("id"))
    for key in ("segments", "features", "decline_reason", "protected"):
        names = [name_key(str(name)) for name in as_list(applications.get(key, []))]
        if len(set(names)) < len(names):
            yield Problem(("applications", key), "names a column twice")
        if any(name_key(str(own)) in names for own in ids if own):
            yield Problem(("applications", key), "names the id column, whose values would identify applicants")
    if "approval_probability" in applications and "decision" not in applications:
        yield Problem(("applications", "approval_probability"), "needs applications.decision")
    if "decline_reason" in applications and "declined" not in _block(applications, "decision"):
        yield Problem(("applications", "decline_reason"), "needs applications.decision with declined labels")
    segments = [str(name) for name in as_list(applications.get("segments", []))]
    for name in _block(_block(config, "thresholds"), "segments"):
        if name_key(name) not in map(name_key, segments):
            fix = did_you_mean(name, segments)
            yield Problem(("thresholds", "segments", name), "is not listed under applications.segments." + fix)
    if "booked_on" in applications and "date" not in applications:
        yield Problem(("applications", "booked_on"), "needs applications.date")
    features = [str(name) for name in as_list(applications.get("features", []))]
    features += [*segments, *map(str, as_list(applications.get("protected", [])))]
    features += [*_block(applications, "keep"), *_block(applications, "drop")]
    for name in (derived := _block(applications, "derived")):
        features += [str(_block(derived, name).get(key)) for key in ("of", "divided_by")]
    for name in _block(applications, "missing"):
        if name_key(name) not in map(name_key, features):
            fix = did_you_mean(name, features) or " A score's codes go under its model."
            yield Problem(("applications", "missing", name), "is not listed under features." + fix)
    for name in _block(config, "models"):
        yield from _model_rules(_block(config["models"], name), ("models", name), dated=is_dated)
    if _block(config, "outcome"):
        yield from _outcome_rules(config["outcome"], applications)
    if "economics" in config and not ("amount" in applications and "outcome" in config):
        yield Problem(("economics",), "needs applications.amount and an outcome")
    for key in ("baseline", "schedule", "events"):
        if key in config and applications and not is_dated:
            yield Problem((key,), "needs applications.date")


def _block(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _labels_in_two_lists(block: dict[str, Any], at: tuple[str, ...], *keys: str) -> Iterator[Problem]:
    labels = {key: {label_key(label) for label in as_list(block.get(key, []))} for key in keys}
    for first, second in combinations(keys, 2):
        for label in sorted(labels[first] & labels[second]):
            yield Problem((*at, second), f"lists {quoted(label)}, which is also under {first}")


def _model_rules(model: dict[str, Any], at: tuple[str, ...], dated: bool) -> Iterator[Problem]:
    if model and ("higher_is" in model) == bool(model.get("order")):
        yield Problem(at, "needs one of higher_is (safer or riskier) and order (grades, safest first)")
    grades = [str(grade) for grade in as_list(model.get("order", []))]
    grade_keys = {label_key(grade) for grade in grades}
    if len(grade_keys) < len(grades):
        yield Problem((*at, "order"), "lists a grade twice")
    yield from _labels_in_two_lists(model, at, "order", "missing")
    if grades and "scale" in model:
        yield Problem((*at, "scale"), "is for a score in numbers, not for grades")
    if "pd_months" in model and "pd" not in model:
        yield Problem((*at, "pd_months"), "needs pd")
    cutoff = model.get("cutoff", {})
    cutoffs = [("cutoff", value) for value in (cutoff.values() if isinstance(cutoff, dict) else [cutoff])]
    for key, value in (*cutoffs, *(("candidate_cutoffs", one) for one in as_list(model.get("candidate_cutoffs", [])))):
        if grades and label_key(value) not in grade_keys:
            yield Problem((*at, key), "must be one of the grades under order." + did_you_mean(str(value), grades))
        if not grades and not _is_number(value):
            yield Problem((*at, key), "must be a number, such as 620 or 0.08")
        scale = [float(end) for end in as_list(model.get("scale", [])) if _is_number(end)]
        if key != "cutoff" and scale and _is_number(value) and not min(scale) <= float(value) <= max(scale):
            yield Problem((*at, key), f"has {value}, which is outside scale")
    for key in ("from", "to", "cutoff"):
        if not dated and key in model and (key != "cutoff" or isinstance(cutoff, dict)):
            yield Problem((*at, key), "names a month, which needs applications.date")
    try:
        if parse_month(str(model["from"])) > parse_month(str(model["to"])):
            yield Problem((*at, "to"), "is earlier than from")
    except (KeyError, ValueError):
        pass  # reported under the key itself


def _is_number(value: Any) -> bool:
    try:
        return math.isfinite(float(value))
    except (TypeError, ValueError):
        return False


def _outcome_rules(outcome: dict[str, Any], applications: dict[str, Any]) -> Iterator[Problem]:
    def problem(key: str, text: str) -> Problem:
        return Problem(("outcome", key), text)

    yield from _labels_in_two_lists(outcome, ("outcome",), "bad", "good", "exclude")
    bureau = _block(outcome, "bureau")
    yield from _labels_in_two_lists(bureau, ("outcome", "bureau"), "bad", "good", "exclude")
    if bureau and "declined" not in _block(applications, "decision"):
        yield problem(
            "bureau", "is for declined applicants too, so it needs applications.decision with declined labels"
        )
    if bureau and outcome.get("known_for_all") not in (None, False, "false", "False"):
        yield problem("bureau", "cannot be used with known_for_all, under which the lender's own outcomes are complete")
    if (
        bureau
        and "source" not in outcome
        and name_key(str(bureau.get("column"))) == name_key(str(outcome.get("column")))
    ):
        yield problem("bureau", "names the outcome's own column. A bureau's outcome is never the lender's own")
    for key in outcome.keys() & {"written_off_amount", "recovered"}:
        if "date" not in outcome:
            yield problem(key, "is for a tape with one row a loan and month: it needs outcome.date")
    if "recovered" in outcome and "written_off_amount" not in outcome and not {"also_bad", "balance"} <= outcome.keys():
        yield problem("recovered", "needs the write-offs too: written_off_amount, or also_bad with balance")
    if "bad_at_least" in outcome:
        yield from (problem(key, "cannot be used with bad_at_least") for key in ("bad", "good") if key in outcome)
    else:
        for key in ("bad",) if outcome.get("blank_means") == "current" else ("bad", "good"):
            if outcome.get(key) in (None, []):
                yield problem(key, f"is required: list the {key} labels, or give bad_at_least for days past due")
    if "months" in outcome:
        yield from (problem(key, "cannot be used with months") for key in ("column", "date") if key in outcome)
    elif "column" not in outcome:
        yield problem("column", "is required")
    if "balance" in outcome and isinstance(outcome["balance"], dict) != ("months" in outcome):
        yield problem("balance", "must have a column for each month on a wide tape, and be one column on any other")
    if ("date" in applications or _is_tape(outcome)) and "window_months" not in outcome:
        yield problem("window_months", "is required: the months a loan has to go bad, or 0 if outcomes are final")
    if "source" in outcome:
        if "id" not in outcome:
            yield problem("id", "is required: the column that identifies a loan")
        if "source" in applications and not {"id", "loan_id"} & applications.keys():
            yield Problem(("applications", "id"), "is required (or loan_id) to join outcome.source")
    else:
        yield from (problem(key, "needs outcome.source") for key in ("id", "date", "months") if key in outcome)
    if _is_tape(outcome):
        if "date" not in applications and "decision" in applications:
            yield Problem(("applications", "date"), "is required with a decision and a tape: declines have no record")
        if label_key(outcome.get("window_months")) == "0":
            yield problem("window_months", "must be at least 1 on a tape")
        yield from (
            problem(key, "is for an outcome with no date") for key in ("as_of", "within_window") if key in outcome
        )
    else:
        yield from (
            problem(key, "is for a tape: it needs outcome.date") for key in ("balance", "closed") if key in outcome
        )
