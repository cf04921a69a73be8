"""Selection bias: what figures on approved loans can say of all applicants."""

from dataclasses import replace

from riskreport.sections.core import Section, Study, Verdict
from riskreport.sections.core.selection import Caveat, ModelSelection, Selection
from riskreport.sections.selection_bias import flag, narrowing
from riskreport.sections.selection_bias.view import tiles, view


def analyse(study: Study) -> tuple[Selection, list[Verdict]]:
    portfolio = study.portfolio
    models = {}
    verdicts = []
    for name, scores in portfolio.scores.items():
        months = narrowing.by_month(study, scores)
        models[name] = ModelSelection(flag.assess(study, scores), list(months.values()))
        if scores.is_live and study.sees_declines:
            verdicts.append(narrowing.verdict_on(study, scores, months))
    lead = models[portfolio.headline.name].selection_bias if portfolio.headline else flag.without_a_model(study)
    caveat = Caveat(lead.evidence, lead.status, lead.reason, lead.unobserved_share)
    verdicts.append(flag.verdict_on(lead))
    verdicts += (
        replace(flag.verdict_on(models[one.name].selection_bias), subject=one.name) for one in portfolio.leads[1:]
    )
    return Selection(caveat, models), verdicts


SECTION = Section(
    Selection, analyse, view, checks=[flag.SELECTION_BIAS, narrowing.NARROWING], tiles=tiles, is_of_each_scorecard=True
)
