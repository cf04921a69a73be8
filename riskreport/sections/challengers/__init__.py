"""The champion against each other model."""

from riskreport.counts.pairs import Pairs
from riskreport.sections.challengers.comparison import CHALLENGER, Challengers, analyse
from riskreport.sections.challengers.view import view
from riskreport.sections.core import Section

SECTION = Section(Challengers, analyse, view, requests=[Pairs()], checks=[CHALLENGER], is_of_each_scorecard=True)
