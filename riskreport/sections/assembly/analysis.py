"""Counts what the sections ask for, runs them all, and words their verdicts."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any

from riskreport.config import Config, Settings
from riskreport.counts.portfolio import Portfolio, count_portfolio
from riskreport.loans.ledger import InputRecord
from riskreport.months import Months, month_name
from riskreport.sections.assembly.findings import findings_of, unmatched_acceptances
from riskreport.sections.assembly.grouping import with_causes
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.core import Section, Status, Study, Verdict
from riskreport.sections.core.results import Basis, Checked, Event, Provenance, Results
from riskreport.version import RESULTS_FORMAT, __version__


def count(config: Config, period: int | None, today: date) -> Portfolio:
    requests = [*Study.REQUESTS, *(request for section in load_sections().values() for request in section.requests)]
    return count_portfolio(config, requests, period, today)


def analyse(config: Config, portfolio: Portfolio) -> Results:
    settings = config.settings
    sections = load_sections()
    study = Study(settings, portfolio)
    with ThreadPoolExecutor(2) as threads:  # numpy runs outside the interpreter's lock
        threads.submit(lambda: study.evidence)  # the slowest step, so it starts first
        analysed = dict(zip(sections, threads.map(lambda one: one.analyse(study), sections.values()), strict=True))
    verdicts = {name: found for name, (_, found) in analysed.items()}
    ids = [verdict.id for found in verdicts.values() for verdict in found]
    verdicts["appendix"] = unmatched_acceptances(settings.accepted, ids, study.period)
    findings = findings_of(verdicts, settings.accepted, study.period, settings.words)
    findings = with_causes(findings, Months.of(portfolio.span.judged).to)
    thresholds = settings.thresholds.model_dump(mode="json")
    return Results(
        format=RESULTS_FORMAT,
        name=settings.name,
        period=month_name(portfolio.calendar.period),
        status=next((finding.status for finding in findings if finding.counts), Status.UNASSESSED),
        findings=findings,
        basis=_basis(settings, portfolio),
        thresholds=thresholds,
        provenance=provenance_of(config, portfolio.ledger.inputs),
        incomplete=[one.role for one in study.shortfalls],
        checks=[one for name in sections for one in _checked(name, sections[name], verdicts[name], thresholds)],
        events=[
            Event(month_name(month), text) for month, text in sorted(settings.events.items()) if month <= study.period
        ],
        _sections={sections[name].result: result for name, (result, _) in analysed.items()},
    )


def provenance_of(config: Config, inputs: list[InputRecord]) -> Provenance:
    digest = hashlib.sha256(json.dumps(config.recorded, sort_keys=True).encode()).hexdigest()
    return Provenance(version=__version__, inputs=inputs, config_sha256=digest, config=config.recorded)


def _checked(name: str, section: Section[Any], verdicts: Sequence[Verdict], limits: Mapping[str, Any]) -> list[Checked]:
    statuses: dict[str, dict[str, Status]] = {check.id: {} for check in section.checks}
    for verdict in verdicts:
        if verdict.check not in section.checks:
            raise TypeError(f"{name} does not list {verdict.check.id} among its checks.")
        statuses[verdict.check.id][verdict.subject] = verdict.status
    return [
        Checked(check.id, name, {key: limits[key] for key in check.limits}, statuses[check.id])
        for check in section.checks
        if statuses[check.id]
    ]


def _basis(settings: Settings, portfolio: Portfolio) -> Basis:
    outcome = settings.outcome
    extracted = portfolio.calendar.extracted
    return Basis(
        months=Months.of(portfolio.span.months),
        judged=Months.of(portfolio.span.judged),
        baseline=Months.of(portfolio.span.baseline),
        outcome=outcome.kind if outcome else None,
        window_months=outcome.window_months if outcome else None,
        outcomes_as_of=month_name(extracted) if outcome and extracted else None,
        headline_model=portfolio.headline.name if portfolio.headline else None,
        scorecards=[one.name for one in portfolio.leads],
    )
