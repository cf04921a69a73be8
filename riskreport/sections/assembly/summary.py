"""Page one: the verdict, the sections' tiles, the findings that there is room for, and the standing caveat."""

from collections import Counter
from collections.abc import Sequence

from riskreport.blocks import Item, Summary
from riskreport.sections import stability
from riskreport.sections.assembly.registry import load_sections
from riskreport.sections.core import Page, Status
from riskreport.sections.core.results import Finding
from riskreport.sections.selection_bias.result import Selection
from riskreport.sections.selection_bias.view import caveat

PAGE_ONE_BYTES = 1500  # of UTF-8, which tracks width in Hangul too
NAMED_BYTES = 330
MARK_BYTES = 60  # the room that a finding's status takes


def as_item(finding: Finding) -> Item:
    return Item(finding.status, finding.trend, finding.title, finding.message, finding.action)


def summarise(page: Page) -> Summary:
    t = page.t
    results = page.results
    alerts = [finding for finding in results.findings if finding.action and not finding.standing]
    in_full, named = fitting_page_one(results.findings)
    left_over = len(alerts) - len(in_full)
    resolved = [one.title for one in results.resolved]
    with_tiles = [(section.tiles, section.result) for section in load_sections().values() if section.tiles]
    return Summary(
        period=results.period,
        status=results.status,
        baseline=t("page.baseline", baseline=page.basis.baseline) if page.basis.baseline.from_ else "",
        verdict=_verdict(page),
        tiles=[tile for tiles, result in with_tiles for tile in tiles(results.of(result), page)],
        alerts=list(map(as_item, alerts)),
        in_full=list(map(as_item, in_full)),
        named=list(map(as_item, named)),
        more_alerts=t("page.more_findings", count=left_over) if left_over > 0 else "",
        resolved=t("findings_page.resolved", month=results.previous_period, titles=resolved) if resolved else "",
        restated=t("page.restated", count=len(results.restated)) if results.restated else "",
        caveat_status=results.of(Selection).selection_bias.status,
        caveat=list(caveat(page)),
    )


def _verdict(page: Page) -> str:
    statuses = Counter(finding.status for finding in page.results.findings if not finding.standing)
    counts = {status.value: statuses[status] for status in Status}
    verdict = page.t(f"verdict.{page.results.status}", **counts)
    if 0 < statuses[Status.UNASSESSED] < statuses.total():
        return f"{verdict} {page.t('verdict.some_unassessed', **counts)}"
    return verdict


def fitting_page_one(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The findings that page one has room to give in full, worst first, and the further alerts that it can name."""
    in_full: list[Finding] = []
    named: list[Finding] = []
    used = 0
    for finding in findings:
        adds_nothing = finding.check == stability.FEATURE_PSI.id or finding.message in (one.message for one in in_full)
        if finding.standing or (adds_nothing and not finding.action):
            continue
        used += MARK_BYTES + len((finding.title + finding.message + (finding.action or "")).encode())
        if used <= PAGE_ONE_BYTES or not in_full:
            in_full.append(finding)
        elif finding.action and sum(len(one.title.encode()) for one in (*named, finding)) <= NAMED_BYTES:
            named.append(finding)
    return in_full, named
