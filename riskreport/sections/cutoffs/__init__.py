"""What other cutoffs would have done to the judged months' applicants, against today's."""

from riskreport.sections.core import Section
from riskreport.sections.cutoffs.table import Cutoffs, analyse
from riskreport.sections.cutoffs.view import view

SECTION = Section(Cutoffs, analyse, view, is_of_each_scorecard=True)
