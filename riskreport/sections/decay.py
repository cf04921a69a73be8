"""Has the model decayed, or has a tighter cutoff only made it look so?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from riskreport.blocks import STATUS, Block, Column, Table, columns_of, paragraph
from riskreport.config.thresholds import Levels
from riskreport.counts.scores import Scores
from riskreport.metrics import ranking
from riskreport.metrics.decay import like_for_like
from riskreport.metrics.rates import Z95, Estimate, two_sided_p
from riskreport.months import Months
from riskreport.sections.core import Change, Check, Page, Section, Status, Study, Topic, Verdict
from riskreport.sections.core.auroc import BARELY_RANKS
from riskreport.sections.overrides import override_masks

STRICTNESS = 2  # on small books this test is otherwise the commonest false alarm
MANY_OVERRIDES = 0.02  # of decisions
APPROVAL_MOVED = 0.05
DECAY = Check("decay", Topic.RANKING, ("auroc_change",))


@dataclass(frozen=True)
class Decay:
    status: Status = Status.UNASSESSED
    reason: str | None = None
    baseline: Months | None = None
    recent: Months | None = None
    baseline_auroc: float | None = None
    recent_auroc: float | None = None
    raw_change: float | None = None
    change: float | None = None  # like for like: the model's part
    low: float | None = None
    high: float | None = None
    from_selection: float | None = None  # the rest: who was approved
    kept_share: float | None = None


@dataclass(frozen=True)
class ModelDecay:
    decay: Decay


@dataclass(frozen=True)
class Decays:
    models: dict[str, ModelDecay]


def analyse(study: Study) -> tuple[Decays, list[Verdict]]:
    models = {}
    verdicts = []
    for name, scores in study.portfolio.scores.items():
        decay = _test(study, scores)
        verdict = _verdict(study, scores, decay)
        models[name] = ModelDecay(
            replace(decay, status=verdict.status, reason=verdict.reason) if verdict.reason else decay
        )
        if scores.span.judged or scores.is_live:
            verdicts.append(verdict)
    return Decays(models), verdicts


def _verdict(study: Study, scores: Scores, decay: Decay) -> Verdict:
    if decay.change is None:
        return DECAY.unassessed(decay.reason or "too_few", scores.name)
    if decay.status.is_alert:
        wording = decay.reason or "decayed"
    elif (decay.recent_auroc or 1) < BARELY_RANKS:
        return DECAY.unassessed("no_power", scores.name)
    else:
        wording = "noise" if decay.status is Status.UNASSESSED else "none"
    verdict = DECAY.verdict(
        study.of_model(scores, decay.status),
        wording,
        subject=scores.name,
        raw_change=decay.raw_change,
        change=decay.change,
        low=decay.low,
        high=decay.high,
        from_selection=decay.from_selection,
    )
    return study.on_outcomes(verdict)


def _test(study: Study, scores: Scores) -> Decay:
    if reason := study.why_not_comparable(scores):
        return Decay(reason=reason)
    months = scores.span.mature_baseline, scores.span.recent
    before, after = (scores.tally_of(side, all_outcomes=True) for side in months)
    first, second = ranking.auroc_value(before), ranking.auroc_value(after)
    if first is None or second is None:
        return Decay(reason="too_few")
    raw = Decay(
        reason="too_few",
        baseline=Months.of(months[0]),
        recent=Months.of(months[1]),
        baseline_auroc=first,
        recent_auroc=second,
        raw_change=second - first,
    )
    matched = like_for_like(before, after, study.thresholds.min_outcomes)
    if not matched:
        return raw
    margin = Z95 * matched.standard_error
    level = study.thresholds.auroc_change
    p = two_sided_p(matched.change / matched.standard_error) if matched.standard_error else float(not matched.change)
    status = study.alert(-matched.change, Levels(amber=level, red=level), p, STRICTNESS)
    is_in_doubt = status.is_alert and _underwriters_may_explain_it(study, scores)
    return replace(
        raw,
        status=status.at_most_amber() if is_in_doubt else status,
        reason="overrides" if is_in_doubt else None,
        change=matched.change,
        low=matched.change - margin,
        high=matched.change + margin,
        from_selection=second - first - matched.change,
        kept_share=matched.kept_share,
    )


def _underwriters_may_explain_it(study: Study, scores: Scores) -> bool:
    """Overrides select on what the score does not see, which no reweighting by score can undo."""
    span = scores.span
    totals = scores.totals
    change = Change.of(totals.during(span.mature_baseline).approval_rate, totals.during(span.recent).approval_rate)
    if not change or abs(change.difference) <= APPROVAL_MOVED or study.evidence[scores.name].level == "complete":
        return False
    months = [cells for month, cells in scores.by_month.items() if month in (*span.mature_baseline, *span.recent)]
    overrides = sum(cells.total(mask) for cells in months for mask in override_masks(scores, cells))
    return overrides > MANY_OVERRIDES * sum(cells.total() for cells in months)


def view(result: Decays, page: Page) -> Iterator[Block]:
    t = page.t
    tested = {name: model.decay for name, model in result.models.items() if model.decay.raw_change is not None}
    headline = page.of_model(result.models)
    if not (tested and headline):
        return
    decay = headline.decay
    if decay.change is None:
        split = page.why(decay.reason)
    else:
        parts = {"raw_change": decay.raw_change, "change": decay.change, "from_selection": decay.from_selection}
        split = t("decay.split", baseline=decay.baseline, recent=decay.recent, **parts)
    yield paragraph(t("decay.intro"), split)
    column = columns_of(list(tested.values()))
    columns = [
        Column("model", "text", list(tested)),
        column("baseline_auroc", "auc", lambda row: row.baseline_auroc),
        column("recent_auroc", "auc", lambda row: row.recent_auroc),
        column("raw_change", "auc_change", lambda row: row.raw_change),
        column("from_model", "auc_change", lambda row: Estimate(row.change, row.low, row.high)),
        column("from_selection", "auc_change", lambda row: row.from_selection),
        column("kept_share", "pct0", lambda row: row.kept_share),
        column("status", STATUS, lambda row: row.status),
    ]
    yield Table("decay", t("decay.table"), columns)


SECTION = Section(Decays, analyse, view, checks=[DECAY])
