"""Page one: the verdict, the sections' tiles, the findings that there is room for, and the standing caveat."""

from collections import Counter
from collections.abc import Sequence

from riskreport.blocks import Item, Summary
from riskreport.blocks.document import ACCEPTED_SHOWN
from riskreport.sections import stability
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.core import Page, Status
from riskreport.sections.core.results import Finding
from riskreport.sections.core.scope import filter_text
from riskreport.sections.selection_bias.result import Selection
from riskreport.sections.selection_bias.view import caveat
from riskreport.wording import Words

PAGE_ONE_BYTES = 1500  # of UTF-8, which tracks width in Hangul too
NAMED_BYTES = 330
ACCEPTED_BYTES = 150
MARK_BYTES = 60  # the room that a finding's status takes


def as_item(finding: Finding, t: Words) -> Item:
    accepted = ""
    if one := finding.accepted:
        accepted = t(
            "accepted.with_note" if one.note else "accepted.by", owner=one.owner, until=one.until, note=one.note
        )
    return Item(finding.status, finding.trend, finding.title, finding.message, finding.action, accepted)


def summarise(page: Page) -> Summary:
    t = page.t
    results = page.results
    alerts = [finding for finding in results.findings if finding.action and finding.counts]
    in_full, named = fitting_page_one(results.findings)
    left_over = len(alerts) - len(in_full)
    resolved = [one.title for one in results.resolved]
    lapsed = [t("findings_page.lapsed_one", title=one.title, reason=one.reason) for one in results.lapsed]
    with_tiles = [(section.tiles, section.result) for section in load_sections().values() if section.tiles]
    return Summary(
        period=results.period,
        status=results.status,
        baseline=t("page.baseline", baseline=page.basis.baseline) if page.basis.baseline.from_ else "",
        scope=filter_text(page),
        verdict=_verdict(page),
        tiles=[tile for tiles, result in with_tiles for tile in tiles(results.of(result), page)],
        alerts=[as_item(finding, t) for finding in alerts],
        in_full=[as_item(finding, t) for finding in in_full],
        named=[as_item(finding, t) for finding in named],
        accepted=[as_item(finding, t) for finding in results.findings if finding.accepted],
        lapsed=t("findings_page.lapsed", titles=lapsed) if lapsed else "",
        more_alerts=t("page.more_findings", count=left_over) if left_over > 0 else "",
        resolved=t("findings_page.resolved", month=results.previous_period, titles=resolved) if resolved else "",
        restated=t("page.restated", count=len(results.restated)) if results.restated else "",
        caveat_status=results.of(Selection).selection_bias.status,
        caveat=list(caveat(page)),
    )


def _verdict(page: Page) -> str:
    statuses = Counter(finding.status for finding in page.results.findings if finding.counts)
    counts = {status.value: statuses[status] for status in Status}
    verdict = page.t(f"verdict.{page.results.status}", **counts)
    if 0 < statuses[Status.UNASSESSED] < statuses.total():
        verdict += " " + page.t("verdict.some_unassessed", **counts)
    if accepted := sum(bool(finding.accepted) for finding in page.results.findings):
        verdict += " " + page.t("verdict.accepted", count=accepted)
    return verdict


def fitting_page_one(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The findings that page one has room to give in full, worst first, and the further alerts that it can name."""
    in_full: list[Finding] = []
    named: list[Finding] = []
    used = min(sum(bool(finding.accepted) for finding in findings), ACCEPTED_SHOWN) * ACCEPTED_BYTES
    for finding in findings:
        adds_nothing = finding.check == stability.FEATURE_PSI.id or finding.message in (one.message for one in in_full)
        if not finding.counts or (adds_nothing and not finding.action):
            continue
        used += MARK_BYTES + len((finding.title + finding.message + (finding.action or "")).encode())
        if used <= PAGE_ONE_BYTES or not in_full:
            in_full.append(finding)
        elif finding.action and sum(len(one.title.encode()) for one in (*named, finding)) <= NAMED_BYTES:
            named.append(finding)
    return in_full, named
