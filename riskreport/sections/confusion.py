"""The confusion matrix at the cutoff, with the half that a lender cannot see left empty."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from riskreport.blocks import Block, Column, Matrix, Pair, Table, Word, columns_of, paragraph
from riskreport.counts.scores import Scores
from riskreport.loans.states import OutcomeCode
from riskreport.metrics.classes import Confusion
from riskreport.metrics.tally import quantile_positions
from riskreport.months import Months
from riskreport.sections.core import Page, Section, Study, Verdict

STRICTER_KEEPS = 0.9  # of the booked loans


@dataclass(frozen=True)
class CutoffConfusion(Confusion):
    basis: str = "no_cutoff"  # or complete, measured, not_identifiable, approved
    cutoffs: tuple[float | str, ...] = ()  # those in force in the judged months
    months: Months | None = None


@dataclass(frozen=True)
class ModelConfusion:
    confusion: CutoffConfusion
    stricter_confusion: CutoffConfusion | None


@dataclass(frozen=True)
class Confusions:
    models: dict[str, ModelConfusion]


def analyse(study: Study) -> tuple[Confusions, list[Verdict]]:
    models = {
        name: ModelConfusion(
            _at_the_cutoff(study, scores), _at_a_stricter_cutoff(scores, scores.model.cutoff_risk(study.period))
        )
        for name, scores in study.portfolio.scores.items()
    }
    return Confusions(models), []


def _at_the_cutoff(study: Study, scores: Scores) -> CutoffConfusion:
    evidence = study.evidence[scores.name]
    months = evidence.test.months if evidence.test and evidence.test.speaks_for_all else scores.span.judged
    cutoffs = tuple(one for one in dict.fromkeys(map(scores.model.cutoff_score, months)) if one is not None)
    if not cutoffs or not study.settings.outcome:
        return CutoffConfusion()
    cells = scores.judged
    inside, beyond = scores.sides(cells)
    if evidence.level == "complete":
        bad, good = cells.went(OutcomeCode.BAD), cells.went(OutcomeCode.GOOD)
        basis = "complete"
        counts = Confusion.of(
            tp=cells.total(beyond & bad),
            fp=cells.total(beyond & good),
            tn=cells.total(inside & good),
            fn=cells.total(inside & bad),
        )
    elif evidence.test and evidence.test.speaks_for_all:
        basis = "measured"
        tp, fp = evidence.test.beyond
        fn, tn = evidence.test.inside
        counts = Confusion.of(tp=tp, fp=fp, tn=tn, fn=fn)
    else:  # overrides are not a fair sample of those beyond the cutoff, so they do not fill that half
        basis = "not_identifiable"
        counts = Confusion(tn=cells.total(inside & cells.good), fn=cells.total(inside & cells.bad))
    return CutoffConfusion(**asdict(counts), basis=basis, cutoffs=cutoffs, months=Months.of(months))


def _at_a_stricter_cutoff(scores: Scores, today: float | None) -> CutoffConfusion | None:
    """Among booked loans every figure can be had: here, declining about a tenth of those inside today's cutoff."""
    tally = scores.loans
    allowed = tally.observed.total[: len(tally.risk) if today is None else np.searchsorted(tally.risk, today, "right")]
    if len(allowed) < 2:
        return None
    last = min(int(quantile_positions(allowed, STRICTER_KEEPS)), len(allowed) - 2)
    inside, beyond = tally[: last + 1], tally[last + 1 :]
    counts = Confusion.of(float(beyond.bad), float(beyond.good), float(inside.good), float(inside.bad))
    cutoff = scores.model.score_of(tally.risk[last])
    return CutoffConfusion(**asdict(counts), basis="approved", cutoffs=(cutoff,))


def view(result: Confusions, page: Page) -> Iterator[Block]:
    t = page.t
    model = page.of_model(result.models)
    if not model or not (model.confusion.cutoffs or model.stricter_confusion):
        return
    live = model.confusion
    stricter = model.stricter_confusion
    yield paragraph(t(f"confusion.basis.{live.basis}"), t("confusion.stricter") if stricter else "")
    shown = {}
    if live.cutoffs:
        key = "confusion.live_measured" if live.basis == "measured" else "confusion.live_counted"
        shown[t(key, cutoffs=_cutoffs(live, page), months=live.months)] = live
    if stricter:
        shown[t("confusion.stricter_title", cutoffs=_cutoffs(stricter, page))] = stricter
    matrices = [_matrix(title, counts, page) for title, counts in shown.items()]
    yield Pair(matrices[:1], matrices[1:])
    note = t("confusion.dashes") if live.basis == "not_identifiable" else ""
    yield Table(
        None,
        t("confusion.table"),
        [Column("cutoff", "text", list(shown)), *_rates(list(shown.values()))],
        note=note,
        is_technical=True,
    )
    yield _table_of_all(result, page)


def _cutoffs(counts: CutoffConfusion, page: Page) -> str:
    return ", ".join(page.show(cutoff, "score") for cutoff in counts.cutoffs)


def _matrix(title: str, counts: Confusion, page: Page) -> Matrix:
    t = page.t
    rows = {
        t("confusion.beyond"): [("TP", counts.tp), ("FP", counts.fp)],
        t("confusion.inside"): [("FN", counts.fn), ("TN", counts.tn)],
    }
    return Matrix(title, [t("confusion.went_bad"), t("confusion.repaid")], rows)


def _rates(rows: Sequence[Confusion]) -> list[Column]:
    column = columns_of(rows)
    return [
        column("accuracy", "pct", lambda row: row.accuracy),
        column("precision", "pct", lambda row: row.precision),
        column("recall", "pct", lambda row: row.recall),
        column("f1", "auc", lambda row: row.f1),
        column("tpr", "pct", lambda row: row.tpr),
        column("fnr", "pct", lambda row: row.fnr),
        column("tnr", "pct", lambda row: row.tnr),
        column("fpr", "pct", lambda row: row.fpr),
    ]


def _table_of_all(result: Confusions, page: Page) -> Table:
    named = [
        (name, counts)
        for name, model in result.models.items()
        for counts in (model.confusion, model.stricter_confusion)
        if counts and counts.cutoffs
    ]
    rows = [counts for _, counts in named]
    column = columns_of(rows)
    columns = [
        Column("model", "text", [name for name, _ in named]),
        column("cutoff", "text", lambda row: _cutoffs(row, page)),
        column("basis", Word("confusion_basis"), lambda row: row.basis),
        column("tp", "count", lambda row: row.tp),
        column("fp", "count", lambda row: row.fp),
        column("tn", "count", lambda row: row.tn),
        column("fn", "count", lambda row: row.fn),
        *_rates(rows),
    ]
    return Table("confusion", page.t("sections.confusion"), columns, on_page=False)


SECTION = Section(Confusions, analyse, view, is_of_each_scorecard=True)
