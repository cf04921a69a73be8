"""Results to one self-contained HTML page, through the templates."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from riskreport import limits
from riskreport.config import Settings
from riskreport.errors import ConfigError
from riskreport.months import UNDATED, parse_month
from riskreport.names import printable
from riskreport.render import headline
from riskreport.render.plot import FONTS, Plot, palette, tint
from riskreport.render.tables import Table, cell_text, make_table
from riskreport.shipped import TEMPLATES
from riskreport.version import __version__
from riskreport.wording import Words, section_names

_LOGO_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Page:
    html: str
    tables: list[Table] = field(default_factory=list)


@cache
def environment(overrides: Path | None) -> jinja2.Environment:
    """A team's folder comes first; its templates reach the built-in ones as `riskreport/NAME`."""
    built_in = jinja2.FileSystemLoader(TEMPLATES)
    if overrides and not overrides.is_dir():
        raise ConfigError(f"branding.templates: the folder {overrides} does not exist.")
    own = [jinja2.FileSystemLoader(overrides)] if overrides else []
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([*own, built_in, jinja2.PrefixLoader({"riskreport": built_in})]),
        autoescape=lambda name: not (name or "").endswith(".txt"),
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern=f"riskreport_{__version__}_%s.cache"),
    )


def context(results: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """What every template can use, the email's too."""
    words = Words(settings.language, settings.currency)
    period = UNDATED if results["period"] == "all" else parse_month(results["period"])
    return {
        "r": results,
        "model": headline.headline_model(results),
        "t": words,
        "show": words.format_field,
        "title": settings.title or settings.name,
        "language": settings.language,
        "branding": settings.branding,
        "commentary": settings.commentary.get(period) or settings.commentary.get(UNDATED, ""),
        "verdict": headline.verdict(results, words),
        "tiles": headline.tiles(results, words),
        "alerts": headline.alerts(results),
        "caveat": headline.caveat(results, words),
    }


def fill(template: str, settings: Settings, values: Mapping[str, Any]) -> str:
    try:
        return printable(environment(settings.branding.templates).get_template(template).render(values))
    except (jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        if not settings.branding.templates:
            raise
        where = f"{error.filename}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else template
        raise ConfigError(f"branding.templates: {where}: {type(error).__name__}: {error}") from None


def render_page(results: Mapping[str, Any], settings: Settings, *, with_charts: bool = True) -> Page:
    values, tables = context(results, settings), list[Table]()
    words, colours = values["t"], palette(settings.branding.accent)

    def table(name: str, title: str, rows: Iterable[Any], columns: Sequence[Any], **layout: Any) -> Markup:
        made = make_table(name, title, rows, columns, words)
        if not made.rows:
            return Markup()
        if name:  # a table with no name is an excerpt of another
            tables.append(made)
        if layout.pop("workbook_only", False):
            return Markup()
        cell = partial(cell_text, words=words)
        return Markup(fill("table.html", settings, {"table": made, "cell": cell, "t": words, "layout": layout}))

    def chart(plot: Plot) -> Markup:
        if not (with_charts and plot.has_data):
            return Markup()
        from riskreport.render.charts import draw

        return Markup(
            fill("chart.html", settings, {"plot": plot, "image": _data_uri(draw(plot, words), "image/svg+xml")})
        )

    values |= {
        "table": table,
        "chart": chart,
        "plot": partial(Plot, colours),
        "page_one": headline.fitting_page_one(results),
    }
    values |= {"fonts": Markup(FONTS), "tint": tint, "logo": logo_uri(settings)}
    names = section_names() if settings.sections is None else settings.sections
    bodies = {name: Markup(fill(f"sections/{name}.html", settings, values).strip()) for name in names}
    html = fill("report.html", settings, values | {"sections": {name: body for name, body in bodies.items() if body}})
    return Page(html, tables)


def logo_uri(settings: Settings) -> str:
    path = settings.branding.logo
    if not path:
        return ""
    if not path.is_file() or path.suffix.lower() not in _LOGO_TYPES or path.stat().st_size > limits.LOGO_BYTES:
        raise ConfigError(
            f"branding.logo: {path} must be a PNG, JPEG or SVG file of at most {limits.LOGO_BYTES:,} bytes."
        )
    return _data_uri(path.read_bytes(), _LOGO_TYPES[path.suffix.lower()])


def _data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
