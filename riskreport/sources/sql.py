"""The text of a user's query: it may only read, and any literal in it may be a key."""

import re
from typing import Any

from sqlparse import lexer, tokens

from riskreport.config.secrets import MASK
from riskreport.errors import DataError

_READING = ("select", "with", "values", "table", "from", "call", "exec", "execute")
_WRITING = ("commit", "into")


def _tokens(query: str) -> list[tuple[Any, str]]:
    return [(kind, text) for kind, text in lexer.tokenize(query) if text.strip()]


def refuse_writes(query: str, source: str) -> None:
    """A read-only transaction alone is no guard: a second statement can end it."""
    words = [text.lower() for kind, text in _tokens(query) if kind not in tokens.Comment and text != "("]
    while words[-1:] == [";"]:
        words.pop()
    if not words or words[0] not in _READING or ";" in words or any(word in _WRITING for word in words):
        raise DataError(f"The query on {source} may only read. Write it as one SELECT statement.", code="query_writes")


def without_literals(message: str, query: str) -> tuple[str, str]:
    """The database's message with whatever it repeats of the query's literals masked, and the rest of the query."""
    secret = set()
    rest = []
    for kind, text in _tokens(query):
        if kind in tokens.Literal or kind in tokens.Comment:
            secret.update(re.findall(r"\w+", text.lower()))
        else:
            rest.append(text)
    secret -= {text.lower() for text in rest}

    def masked(word: re.Match[str]) -> str:
        typed = word[0].lower()
        is_cut_short = len(typed) > 3 and any(one.startswith(typed) for one in secret)  # as MySQL quotes a query
        return MASK if typed in secret or is_cut_short else word[0]

    return re.sub(r"\w+", masked, message), " ".join(rest)
