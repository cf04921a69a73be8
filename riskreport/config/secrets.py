"""Keeping passwords out of messages and archives."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

MASK = "***"
LONG_KEY = 6
_HASH = "sha256:"
_SECRET_KEYS = ("password", "token_command", "storage_options", "remote")
_URL_KEYS = ("url", "path", "source")
_REFERENCE = re.compile(r"\$\{\w+\}")
_URL_PASSWORD = re.compile(r"(://[^:/]*:)(.*)(@)")
_URL_TOKEN = re.compile(r"(https?://)([^:/@]+)@")
_URL_QUERY = re.compile(r"(://[^?]*\?)(.*=.*)")


def safe_url(url: str) -> str:
    """The URL without its password and query string, either of which may be a secret."""
    url = _URL_TOKEN.sub(rf"\1{MASK}@", _URL_PASSWORD.sub(rf"\1{MASK}\3", url))
    return _URL_QUERY.sub(rf"\1{MASK}", url)


def url_secrets(url: str) -> Iterator[str]:
    if match := _URL_PASSWORD.search(url):
        yield from (match[2], unquote(match[2]), *match[2].split("@"))
    if match := _URL_TOKEN.search(url):
        yield match[2]
    if match := _URL_QUERY.search(url):
        yield from (match[2], *(value for _, value in parse_qsl(match[2])))


def scrub(text: str, secrets: Iterable[str]) -> str:
    """Another program's message with the secrets masked."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def hidden_variables(value: Any, key: str = "") -> dict[str, str]:
    """The variables inside URLs and queries, any of which may be a key: a pattern for each value, and its `${NAME}`."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [(key, item) for item in value]
        return {secret: name for inner, item in items for secret, name in hidden_variables(item, inner).items()}
    if not isinstance(value, str) or not (key == "query" or "://" in value):
        return {}
    patterns = {}
    for match in _REFERENCE.finditer(value):
        secret = os.environ.get(match[0][2:-1], "")
        if len(secret) >= LONG_KEY:
            patterns[re.escape(secret)] = match[0]
        elif secret:
            # A short value occurs inside other words by chance, so it must stand apart wherever it was typed so.
            start = "" if value[: match.start()][-1:].isalnum() else r"(?<![^\W_])"
            end = "" if value[match.end() :][:1].isalnum() else r"(?![^\W_])"
            patterns[start + re.escape(secret) + end] = match[0]
    return patterns


def without_secrets(value: Any, key: str = "") -> Any:
    """The config as it was typed, fit to be archived: `${NAME}` stays, a literal secret does not."""
    if key in _SECRET_KEYS and not (isinstance(value, str) and _REFERENCE.fullmatch(value)):
        return MASK
    if isinstance(value, dict):
        return {str(name): without_secrets(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, key) for item in value]
    if (
        isinstance(value, str) and key == "query" and not value.startswith(_HASH)
    ):  # any word in it may be a key; the hash still shows a change
        return _HASH + hashlib.sha256(value.encode()).hexdigest()
    if isinstance(value, str):
        return safe_url(value) if key in _URL_KEYS else value
    return value if isinstance(value, int | float | None) else f"<{type(value).__name__}>"
