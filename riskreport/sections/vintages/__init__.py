"""Each month's loans by their age, and the early warning."""

from riskreport.counts.histories import Histories
from riskreport.sections.core import Section
from riskreport.sections.vintages.view import tiles, view
from riskreport.sections.vintages.warning import EARLY_WARNING, LOST_LOANS, Vintages, analyse

SECTION = Section(Vintages, analyse, view, requests=[Histories()], checks=[EARLY_WARNING, LOST_LOANS], tiles=tiles)
