"""Links from the terms of the trade to their definitions."""

import re
from dataclasses import dataclass, field
from functools import cache

from markupsafe import Markup, escape

from riskreport.wording import Words, catalogue


@cache
def _terms(language: str) -> tuple[list[str], re.Pattern[str]]:
    """The glossary's keys, and a pattern with a group for each."""
    patterns = {key.split(".")[1]: text for key, text in catalogue(language).items() if key.startswith("term_pattern.")}
    groups = "|".join(f"({pattern})" for pattern in patterns.values())
    return list(patterns), re.compile(rf"(?<!\w)(?:{groups})(?![A-Za-z_])")


@dataclass
class Terms:
    words: Words
    used: set[str] = field(default_factory=set)  # in the whole report
    linked: set[str] = field(default_factory=set)  # in this section

    def found_in(self, text: str) -> list[str]:
        keys, pattern = _terms(self.words.language)
        found = list(dict.fromkeys(keys[(match.lastindex or 1) - 1] for match in pattern.finditer(text)))
        self.used.update(found)
        return found

    def link(self, text: str) -> Markup:
        """Only a term's first use in a section is a link."""
        keys, pattern = _terms(self.words.language)
        parts = []
        end = 0
        for match in pattern.finditer(text):
            key = keys[(match.lastindex or 1) - 1]
            if key not in self.linked:
                self.linked.add(key)
                self.used.add(key)
                parts += [
                    escape(text[end : match.start()]),
                    Markup('<a class="term" href="#term-{}">{}</a>').format(key, match[0]),
                ]
                end = match.end()
        return Markup().join([*parts, escape(text[end:])])

    @property
    def glossary(self) -> list[str]:
        return sorted(self.used, key=lambda key: self.words(f"term.{key}").lower())
