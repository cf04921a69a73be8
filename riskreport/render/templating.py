"""The Jinja2 templates, built in or a team's own, and what they are given."""

import base64
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from riskreport import limits
from riskreport.blocks import Summary
from riskreport.config import Settings
from riskreport.errors import ConfigError
from riskreport.months import UNDATED, parse_month
from riskreport.names import printable
from riskreport.shipped import TEMPLATES
from riskreport.version import __version__

_LOGO_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}


@cache
def environment(overrides: Path | None) -> jinja2.Environment:
    """A team's folder comes first; its templates reach the built-in ones as `riskreport/NAME`."""
    built_in = jinja2.FileSystemLoader(TEMPLATES)
    if overrides and not overrides.is_dir():
        raise ConfigError(f"branding.templates: the folder {overrides} does not exist.", code="templates")
    own = [jinja2.FileSystemLoader(overrides)] if overrides else []
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([*own, built_in, jinja2.PrefixLoader({"riskreport": built_in})]),
        autoescape=lambda name: not (name or "").endswith(".txt"),
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern=f"riskreport_{__version__}_%s.cache"),
    )


def context(summary: Summary, stored: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """What every template can use, the email's too. The built-in ones use neither `r` nor `model`."""
    words = settings.words
    period = UNDATED if summary.period == "all" else parse_month(summary.period)
    return {
        "r": stored,
        "model": stored["models"].get(stored["basis"]["headline_model"]),
        "t": words,
        "show": words.format_field,
        "title": settings.title or settings.name,
        "language": settings.language,
        "version": __version__,
        "branding": settings.branding,
        "commentary": settings.commentary.get(period) or settings.commentary.get(UNDATED, ""),
        "summary": summary,
        "verdict": summary.verdict,
        "tiles": summary.tiles,
        "alerts": summary.alerts,
        "caveat": summary.caveat,
    }


def fill(template: str, settings: Settings, values: Mapping[str, Any]) -> str:
    try:
        return printable(environment(settings.branding.templates).get_template(template).render(values))
    except (jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        if not settings.branding.templates:
            raise
        where = f"{error.filename}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else template
        raise ConfigError(f"branding.templates: {where}: {type(error).__name__}: {error}", code="templates") from None


def logo_uri(settings: Settings) -> str:
    path = settings.branding.logo
    if not path:
        return ""
    if not path.is_file() or path.suffix.lower() not in _LOGO_TYPES or path.stat().st_size > limits.LOGO_BYTES:
        raise ConfigError(
            f"branding.logo: {path} must be a PNG, JPEG or SVG file of at most {limits.LOGO_BYTES:,} bytes.",
            code="logo",
        )
    return data_uri(path.read_bytes(), _LOGO_TYPES[path.suffix.lower()])


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
