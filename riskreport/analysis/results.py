"""Runs every section and assembles results.json."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np

from riskreport.analysis import (
    approval,
    book,
    calibration,
    challengers,
    classifiers,
    confusion,
    cutoffs,
    data_quality,
    decay,
    delinquency,
    narrowing,
    overrides,
    ranking,
    reconciliation,
    segments,
    selection_bias,
    stability,
    vintages,
)
from riskreport.analysis.findings import Finding, Results, Status
from riskreport.analysis.study import Study
from riskreport.config import Config
from riskreport.months import month_name
from riskreport.portfolio.reduce import Portfolio
from riskreport.version import RESULTS_FORMAT, __version__
from riskreport.wording import Words

# Findings of one status are listed in this order.
ANALYSES: list[Callable[[Study], Results]] = [
    selection_bias.analyse,  # the slowest, so it starts first; its finding is listed apart
    delinquency.analyse,
    vintages.analyse,
    approval.analyse,
    segments.analyse,
    ranking.analyse,
    decay.analyse,
    book.analyse,
    data_quality.analyse,
    stability.analyse,
    calibration.analyse,
    challengers.analyse,
    overrides.analyse,
    classifiers.analyse,
    narrowing.analyse,
    confusion.analyse,
    cutoffs.analyse,
    reconciliation.analyse,
]


def analyse(config: Config, portfolio: Portfolio) -> dict[str, Any]:
    settings = config.settings
    study, words = Study(settings, portfolio), Words(settings.language, settings.currency)
    figures: dict[str, Any] = {}
    models: dict[str, dict[str, Any]] = {name: {} for name in settings.models}
    findings = []
    with ThreadPoolExecutor(2) as threads:  # numpy runs outside the interpreter's lock
        for result in chain.from_iterable(threads.map(lambda section: list(section(study)), ANALYSES)):
            if isinstance(result, Finding):
                findings.append(result)
            else:
                (figures if result.model is None else models[result.model])[result.key] = result.value
    # Stale data comes first: it puts the other findings in doubt.
    findings.sort(key=lambda finding: (finding.standing, finding.status.order, finding.check != "freshness"))
    config_text = json.dumps(config.recorded, sort_keys=True)
    results: dict[str, Any] = _plain(
        {
            "format": RESULTS_FORMAT,
            "name": settings.name,
            "period": month_name(portfolio.calendar.period),
            "status": next((finding.status for finding in findings if not finding.standing), Status.UNASSESSED),
            "findings": [_worded(finding, words) for finding in findings],
            "previous_period": None,
            "resolved": [],
            "restated": [],
            **figures,
            "models": models,
            "thresholds": settings.thresholds.model_dump(),
            "provenance": {
                "version": __version__,
                "inputs": portfolio.ledger.inputs,
                "config_sha256": hashlib.sha256(config_text.encode()).hexdigest(),
                "config": config.recorded,
            },
        }
    )
    return results


def _worded(finding: Finding, words: Words) -> dict[str, Any]:
    key, values = f"findings.{finding.check}", {"subject": finding.subject, **finding.values}
    action = own if (own := f"{key}.{finding.wording}_action") in words.messages else f"{key}.action"
    return {
        "id": f"{finding.check}:{finding.subject}" if finding.subject else finding.check,
        "check": finding.check,
        "status": finding.status,
        "title": words(f"{key}.title", **values),
        "message": words(f"reasons.{finding.reason}" if finding.reason else f"{key}.{finding.wording}", **values),
        "action": words(action, **values) if finding.status.is_alert else None,
        "standing": finding.standing,
        "trend": None,  # the archive fills this in
    }


def _plain(value: Any) -> Any:
    """As JSON holds it: whole numbers as integers, and null for what is undefined."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {key.removesuffix("_"): _plain(item) for key, item in vars(value).items()}
    return value
