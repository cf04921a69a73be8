"""Page one: the story, the findings that there is room for, the sections' tiles, and the standing caveat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from riskreport.blocks import Item, Summary
from riskreport.blocks.document import ACCEPTED_SHOWN, EVIDENCE_SHOWN
from riskreport.names import width_of
from riskreport.sections import stability
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.assembly.story import story_of
from riskreport.sections.core import Page, Status
from riskreport.sections.core.results import Finding
from riskreport.sections.core.scope import filter_text
from riskreport.sections.core.selection import Selection
from riskreport.sections.selection_bias.view import caveat

# Room on page one, in Latin letters.
PAGE_ONE_ROOM = 2700
BESIDE_CHART_ROOM = 1250  # the first finding takes at least this much
TILE_ROW_ROOM = 520
NAMED_ROOM = 330
ACCEPTED_ROOM = 150
MARK_ROOM = 70  # the room that a finding's status takes
TILES_ACROSS = 4


def as_item(finding: Finding, page: Page) -> Item:
    accepted = ""
    if one := finding.accepted:
        key = "accepted.with_note" if one.note else "accepted.by"
        accepted = page.t(key, owner=one.owner, until=one.until, note=one.note)
    evidence = [as_item(other, page) for other in page.results.findings if other.cause == finding.id]
    status = Status.worst((finding.status, *(Status(one.status) for one in evidence)))
    section = "causes" if "kind" in finding.values else finding.section
    return Item(status, finding.trend, finding.title, finding.message, finding.action, accepted, section, evidence)


def told(page: Page) -> list[Finding]:
    """The findings that count and are no evidence for another, worst first."""
    own = [one for one in page.results.findings if one.counts and not one.cause]
    return sorted(own, key=lambda one: Status(as_item(one, page).status).order)


def summarise(page: Page) -> Summary:
    t = page.t
    results = page.results
    findings = told(page)
    alerts = [finding for finding in findings if finding.action]
    tiles = [
        replace(tile, section=tile.section or name)
        for name, section in load_sections().items()
        if section.tiles
        for tile in section.tiles(results.of(section.result), page)
    ]
    story = story_of(alerts, page)
    caveats = list(caveat(page))
    scope = filter_text(page)
    taken = -(-len(tiles) // TILES_ACROSS) * TILE_ROW_ROOM + width_of(*story, *caveats, scope) - 1200
    in_full, named = _fitting(findings, page, taken)
    left_over = len(alerts) - len(in_full)
    resolved = [one.title for one in results.resolved]
    lapsed = [t("findings_page.lapsed_one", title=one.title, reason=one.reason) for one in results.lapsed]
    return Summary(
        period=results.period,
        status=results.status,
        baseline=t("page.baseline", baseline=page.basis.baseline) if page.basis.baseline.from_ else "",
        scope=scope,
        verdict=_verdict(findings, page),
        story=story,
        tiles=tiles,
        alerts=[as_item(finding, page) for finding in alerts],
        in_full=[as_item(finding, page) for finding in in_full],
        named=[as_item(finding, page) for finding in named],
        accepted=[as_item(finding, page) for finding in results.findings if finding.accepted],
        lapsed=t("findings_page.lapsed", titles=lapsed) if lapsed else "",
        more_alerts=t("page.more_findings", count=left_over) if left_over > 0 else "",
        resolved=t("findings_page.resolved", month=results.previous_period, titles=resolved) if resolved else "",
        restated=t("page.restated", count=len(results.restated)) if results.restated else "",
        caveat_status=results.of(Selection).selection_bias.status,
        caveat=caveats,
    )


def _verdict(findings: Sequence[Finding], page: Page) -> str:
    statuses = Counter(as_item(finding, page).status for finding in findings)
    counts = {status.value: statuses[status] for status in Status}
    verdict = page.t(f"verdict.{page.results.status}", **counts)
    if 0 < statuses[Status.UNASSESSED] < statuses.total():
        verdict += " " + page.t("verdict.some_unassessed", **counts)
    if accepted := sum(bool(finding.accepted) for finding in page.results.findings):
        verdict += " " + page.t("verdict.accepted", count=accepted)
    return verdict


def _fitting(findings: Sequence[Finding], page: Page, taken: int) -> tuple[list[Finding], list[Finding]]:
    """The findings that page one has room to give in full, and the further alerts that it can name."""
    in_full: list[Finding] = []
    named: list[Finding] = []
    used = taken + min(sum(bool(one.accepted) for one in page.results.findings), ACCEPTED_SHOWN) * ACCEPTED_ROOM
    has_alerts = any(finding.action for finding in findings)
    for finding in findings:
        adds_nothing = finding.check == stability.FEATURE_PSI.id or finding.message in (one.message for one in in_full)
        if not finding.action and (has_alerts or adds_nothing):
            continue
        item = as_item(finding, page)
        size = sum(MARK_ROOM + width_of(one.title, one.message) for one in (item, *item.evidence[:EVIDENCE_SHOWN]))
        size += width_of(item.action)
        used += size if in_full else max(2 * size, BESIDE_CHART_ROOM)
        if used <= PAGE_ONE_ROOM or not in_full:
            in_full.append(finding)
        elif finding.action and width_of(*(one.title for one in (*named, finding))) <= NAMED_ROOM:
            named.append(finding)
    return in_full, named
