"""Segments: where a rate moved, and whether from the mix of values or from their own rates."""

from riskreport.counts.exposures import Exposures
from riskreport.counts.segments import SegmentRolls, Segments, SegmentsByCutoff, SegmentScores
from riskreport.sections.core import Section
from riskreport.sections.segments import limits, verdicts
from riskreport.sections.segments.breakdowns import Breakdowns, analyse
from riskreport.sections.segments.view import view

SECTION = Section(
    Breakdowns,
    analyse,
    view,
    requests=[Segments(), SegmentScores(), SegmentsByCutoff(), SegmentRolls(), Exposures()],
    checks=[*verdicts.CHECKS, *limits.CHECKS],
)
