"""What every section is built from."""

from riskreport.sections.core.checks import Check, Status, Topic, Verdict
from riskreport.sections.core.section import Page, Section
from riskreport.sections.core.study import Change, Study

__all__ = ["Change", "Check", "Page", "Section", "Status", "Study", "Topic", "Verdict"]
