"""From verdicts to findings: each cause told once, in words, with what the team has accepted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from riskreport.config.log import Accepted
from riskreport.months import month_name
from riskreport.names import name_key
from riskreport.sections.core import Check, Status, Topic, Verdict
from riskreport.sections.core.results import Acceptance, Finding
from riskreport.wording import Words

UNMATCHED_ACCEPTANCE = Check("unmatched_acceptance", Topic.OTHER)


def unmatched_acceptances(accepted: Sequence[Accepted], ids: Sequence[str], period: int) -> list[Verdict]:
    """An id that no check knows is a slip of the pen, or is left over from another config."""
    known = set(map(name_key, ids))
    unmatched = [one.finding for one in accepted if name_key(one.finding) not in known and one.until >= period]
    return [UNMATCHED_ACCEPTANCE.verdict(Status.AMBER, subject=finding) for finding in dict.fromkeys(unmatched)]


def findings_of(
    verdicts: Mapping[str, Sequence[Verdict]], accepted: Sequence[Accepted], period: int, words: Words
) -> list[Finding]:
    """`verdicts` are by section. The findings come worst first, with accepted alerts after the others."""
    listed = [(verdict, section) for section, found in verdicts.items() for verdict in found if not verdict.is_quiet]
    alerts = {verdict.id: verdict for verdict, _ in listed if verdict.status.is_alert}
    explained = {other for verdict in alerts.values() for other in verdict.explains} & alerts.keys()
    placed = []
    for verdict, section in listed:
        if verdict.id in explained:
            continue
        finding = _worded(verdict, section, words)
        if others := [alerts[other] for other in verdict.explains if other in alerts and verdict.status.is_alert]:
            titles = [_worded(other, section, words).title for other in others]
            finding = replace(
                finding,
                status=Status.worst(one.status for one in (verdict, *others)),
                message=f"{finding.message} {words('findings_page.explains', titles=titles)}",
            )
        finding = _with_acceptance(finding, accepted, period, words)
        is_aside = bool(finding.accepted) or not finding.status.is_alert
        placed.append(((finding.standing, is_aside, finding.status.order, verdict.check.topic), finding))
    return [finding for _, finding in sorted(placed, key=lambda pair: pair[0])]


def _worded(verdict: Verdict, section: str, words: Words) -> Finding:
    check = verdict.check
    key = f"findings.{check.id}"
    values = {"subject": verdict.subject, **verdict.values}
    own_action = f"{key}.{verdict.wording}_action"
    action = own_action if own_action in words.messages else f"{key}.action"
    sentences = [f"reasons.{verdict.reason}" if verdict.reason else f"{key}.{verdict.wording}"]
    for wording in verdict.more:
        sentences.append(f"{key}.{wording}" if f"{key}.{wording}" in words.messages else f"shared_sentences.{wording}")
    title = words(f"{key}.title", **values)
    names_model = check.is_of_each_scorecard and verdict.subject
    return Finding(
        id=verdict.id,
        check=check.id,
        status=verdict.status,
        title=words("findings_page.of_model", title=title, model=verdict.subject) if names_model else title,
        message=" ".join(words(sentence, **values) for sentence in sentences),
        action=words(action, **values) if verdict.status.is_alert else None,
        standing=check.is_standing,
        section=section,
        subject=verdict.subject,
        values=verdict.values,
    )


def _with_acceptance(finding: Finding, accepted: Sequence[Accepted], period: int, words: Words) -> Finding:
    entries = [one for one in accepted if name_key(one.finding) == name_key(finding.id)]
    if not entries or not finding.status.is_alert:
        return finding
    current = [one for one in entries if one.until >= period]
    if covering := [one for one in current if Status(one.status).order <= finding.status.order]:
        entry = max(covering, key=lambda one: one.until)
        return replace(finding, accepted=Acceptance(entry.owner, month_name(entry.until), entry.note))
    entry = max(entries, key=lambda one: one.until)
    why = words("accepted.worse" if current else "accepted.expired", owner=entry.owner, until=entry.until)
    return replace(finding, message=f"{finding.message} {why}")
