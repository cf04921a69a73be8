"""A bureau's record of how each applicant did on other credit."""

import narwhals.stable.v2 as nw

from riskreport.config.outcome import Bureau
from riskreport.loans.labels import match_labels
from riskreport.loans.queries import coded
from riskreport.loans.states import DecisionCode, OutcomeCode
from riskreport.loans.survey import Survey
from riskreport.sources import Table
from riskreport.sources.fields import cell_error


def bureau_codes(bureau: Bureau, table: Table, survey: Survey, decisions: dict[object, int]) -> nw.Expr:
    """As `OutcomeCode`s. It gauges the declined against the booked, so both must have records."""
    listed = dict(enumerate((bureau.good, bureau.bad, bureau.exclude)))
    fix = "Add each to bad, good or exclude under outcome.bureau."
    codes = match_labels(table, "bureau", survey.rows_by("bureau"), listed, OutcomeCode.UNKNOWN, fix)
    sides = {
        decisions[one] for one, label in survey.rows_by("decided", "bureau") if codes[label] != OutcomeCode.UNKNOWN
    }
    for side, name in ((DecisionCode.BOOKED, "booked"), (DecisionCode.DECLINED, "declined")):
        if side not in sides:
            problem = (
                f"has no bureau outcome for any {name} applicant. It is needed on both sides, since the booked "
                "loans show how it relates to your own. Get it for both, or remove outcome.bureau."
            )
            raise cell_error(table.inputs[0].name, None, bureau.column, problem)
    return coded("bureau", codes, OutcomeCode.UNKNOWN).cast(nw.Int8)
