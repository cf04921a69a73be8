"""HTML to PDF. Nothing is fetched, and a character that no font has is an error."""

import contextlib
import io
import logging
import re
from typing import Any

from riskreport.errors import OutputError

_INSTALL_PANGO = (
    "The PDF needs the Pango library. Install it with: sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 "
    "libharfbuzz-subset0 (Debian, Ubuntu), sudo dnf install pango (Fedora) or brew install pango (macOS)."
)
_INSTALL_FONTS = (
    "No installed font has {characters}, so the PDF would show boxes. Install one with: "
    "sudo apt-get install fonts-noto-cjk (Korean, Chinese, Japanese) or fonts-noto (other scripts and emoji)."
)
# A longer run may be a team's own text with no spaces, which has to break somewhere.
_TAG_OR_KOREAN = re.compile(r"(<[^>]*>|&\w+;|&#\w+;)|[^\s<>&가-힣]{0,12}[가-힣][^\s<>&]{0,11}")


class _MissingGlyphs(logging.Handler):
    """WeasyPrint reports a missing glyph only in its log."""

    def __init__(self) -> None:
        super().__init__()
        self.characters: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in (message := record.getMessage()):
            self.characters.update(re.findall(r"U\+[0-9A-F]+", message) or ["a character"])


def render_pdf(html: str) -> bytes:
    weasyprint = _import_weasyprint()
    log = logging.getLogger("weasyprint")
    missing = _MissingGlyphs()
    level, propagate = log.level, log.propagate
    log.setLevel(logging.WARNING)
    log.propagate = False
    log.addHandler(missing)
    try:
        fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
        pdf: bytes = weasyprint.HTML(string=_with_whole_words(html), url_fetcher=fetcher).write_pdf()
    finally:
        log.removeHandler(missing)
        log.setLevel(level)
        log.propagate = propagate
    if missing.characters:
        raise OutputError(
            _INSTALL_FONTS.format(characters=", ".join(sorted(missing.characters)[:5])), code="missing_font"
        )
    return pdf


def _with_whole_words(html: str) -> str:
    """WeasyPrint lacks `word-break: keep-all`, and would end a line inside a Korean word."""
    start = max(html.find("<body"), 0)
    return html[:start] + _TAG_OR_KOREAN.sub(lambda found: found[1] or f"<nobr>{found[0]}</nobr>", html[start:])


def _import_weasyprint() -> Any:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # without Pango it prints a page of advice
            import weasyprint
    except OSError:
        raise OutputError(_INSTALL_PANGO, code="missing_pango") from None
    return weasyprint
