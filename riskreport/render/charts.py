"""Charts as SVG. Titles and legends are HTML, so that they wrap and never overlap the data."""

import io
import re
import threading
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from riskreport.names import shortened, width_of
from riskreport.render.plot import Layer, Plot, fonts_for
from riskreport.wording import Words

WIDTH, FONT_SIZE = 246, 7  # points: half a page, and about a phone's width
MUTED, GRID = "#566170", "#e3e7ec"
_DASHES = {"solid": "-", "dashed": (0, (4, 2)), "dotted": (0, (1, 1.6))}
_STYLE = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "svg.fonttype": "none",
    "svg.hashsalt": "riskreport",
    "text.usetex": False,
    "path.sketch": None,
}
_STYLE_LOCK = threading.Lock()  # rc_context is shared by all threads


def draw(plot: Plot, words: Words) -> bytes:
    """Artists go straight onto the figure: an Axes with its ticks would take most of the report's time."""
    x_low, x_high = _x_range(plot)
    y_ticks = _y_ticks(plot)
    y_labels = _tick_labels(y_ticks, plot.chart.y_style, words)
    left = 8 + 4.3 * max(map(len, y_labels))
    right = 14
    top = 16 if plot.chart.y_label else 6
    bottom = 27 if plot.chart.x_label else 15
    to_points = (
        Affine2D()
        .translate(-x_low, -y_ticks[0])
        .scale(
            (WIDTH - left - right) / (x_high - x_low), (plot.chart.height - top - bottom) / (y_ticks[-1] - y_ticks[0])
        )
        .translate(left, bottom)
    )
    with _STYLE_LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # text stays text, in the reader's fonts
        figure = Figure((WIDTH / 72, plot.chart.height / 72), dpi=72, frameon=False)

        def write(text: str, x: float, y: float, align: Literal["left", "center", "right"]) -> None:
            look: dict[str, Any] = {"size": FONT_SIZE, "color": MUTED, "family": "DejaVu Sans", "parse_math": False}
            figure.add_artist(Text(x, y, text, horizontalalignment=align, transform=Affine2D(), **look))

        grid = [[(x_low, y), (x_high, y)] for y in y_ticks]
        colours = [MUTED] + [GRID] * (len(grid) - 1)
        figure.add_artist(LineCollection(grid, colors=colours, linewidths=0.5, transform=to_points, zorder=1))
        for y, label in zip(y_ticks, y_labels, strict=True):
            write(label, left - 4, to_points.transform((0, y))[1] - 2.4, "right")
        for x, label in _x_ticks(plot, x_low, x_high, words):
            half = 2.1 * width_of(label)
            write(label, min(max(to_points.transform((x, 0))[0], half), WIDTH - half), bottom - 10, "center")
        if plot.chart.x_label:
            write(plot.chart.x_label, (left + WIDTH - right) / 2, 4, "center")
        if plot.chart.y_label:
            write(plot.chart.y_label, 1, plot.chart.height - 8, "left")
        for layer in plot.layers:
            for artist in _artists(layer, (x_low, x_high), (y_ticks[0], y_ticks[-1])):
                artist.set_transform(to_points)
                figure.add_artist(artist)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    text = svg.getvalue()
    text = re.sub(
        r"font-family: 'DejaVu Sans'", f"font-family: {fonts_for(words.language)}", text[text.index("<svg") :]
    )
    # Two decimals of a point are finer than any printer, and halve the size.
    return re.sub(r' d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+|\n", r"\1", path[0]), text).encode()


def _artists(layer: Layer, x_range: tuple[float, float], y_range: tuple[float, float]) -> list[Any]:
    x, y, top = (np.array(values, dtype=float) for values in (layer.x, layer.y, layer.top))
    line: dict[str, Any] = {"color": layer.colour, "linestyle": _DASHES[layer.dash], "linewidth": layer.width}
    fill: dict[str, Any] = {"facecolors": layer.colour, "edgecolors": "none"}
    match layer.kind:
        case "line":
            known = np.r_[False, ~np.isnan(y), False]
            alone = known[1:-1] & ~known[:-2] & ~known[2:]
            dots = np.flatnonzero(known[1:-1] if layer.dots else alone).tolist()
            marker: dict[str, Any] = {"marker": "o", "markersize": 2.6, "markevery": dots} if dots else {}
            return [Line2D(x, y, zorder=4, solid_capstyle="round", **line, **marker)]
        case "band":
            known = np.flatnonzero(~np.isnan(y + top))
            runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
            shapes = [np.c_[np.r_[x[run], x[run][::-1]], np.r_[y[run], top[run][::-1]]] for run in runs if len(run) > 1]
            whiskers = [[(x[run[0]], y[run[0]]), (x[run[0]], top[run[0]])] for run in runs if len(run) == 1]
            return [
                PolyCollection(shapes, zorder=2, **fill),
                LineCollection(whiskers, colors=layer.colour, linewidths=5, zorder=2),
            ]
        case "bars":
            half = layer.width / 2
            boxes = [
                _box(at - half, at + half, low, high) for at, low, high in zip(x, y, top, strict=True) if high > low
            ]
            return [PolyCollection(boxes, zorder=3, **fill)]
        case "zone":
            return [PolyCollection([_box(max(x[0], x_range[0]), min(x[1], x_range[1]), *y_range)], zorder=0, **fill)]
        case "level":
            return [Line2D(x_range, [y[0], y[0]], zorder=3, **line)]
        case _:
            return [Line2D([x[0], x[0]], y_range, zorder=5, **line)] if x_range[0] <= x[0] <= x_range[1] else []


def _box(left: float, right: float, low: float, high: float) -> list[tuple[float, float]]:
    return [(left, low), (right, low), (right, high), (left, high)]


def _x_range(plot: Plot) -> tuple[float, float]:
    data = [layer for layer in plot.layers if layer.is_data]
    xs = [x for layer in data for x in layer.x]
    margin = max([layer.width * 0.6 for layer in data if layer.kind == "bars"], default=0)
    margin = margin or (0.5 if plot.chart.x_style in ("month", "category") or min(xs) == max(xs) else 0)
    return min(xs) - margin, max(xs) + margin


def _y_ticks(plot: Plot) -> list[float]:
    values = [y for layer in plot.layers for y in (*layer.y, *layer.top) if y is not None] + list(plot.chart.y_includes)
    low = min(values)
    high = max(values)
    if high - low < 1e-9:
        low, high = (low - 0.05, high) if low >= 1 else (low, high + 0.05)
    locator = MaxNLocator(
        5, steps=[1, 2, 2.5, 5, 10] if low == 0 and high == 1 else [1, 2, 5, 10], integer=plot.chart.y_style == "int"
    )
    return [float(tick) for tick in locator.tick_values(low, high)]


def _tick_labels(ticks: Sequence[float], style: str, words: Words) -> list[str]:
    whole = style == "pct" and all(abs(tick * 100 - round(tick * 100)) < 1e-6 for tick in ticks)
    coarse = style == "auc" and all(abs(tick * 100 - round(tick * 100)) < 1e-6 for tick in ticks)
    return [words.format_field(round(tick, 12), "pct0" if whole else "two" if coarse else style) for tick in ticks]


def _x_ticks(plot: Plot, low: float, high: float, words: Words) -> list[tuple[float, str]]:
    whole = range(int(np.ceil(low)), int(high) + 1)
    if plot.chart.x_style == "month":
        step = next((step for step in (1, 2, 3, 6, 12, 24, 36, 60) if len(whole) <= 4 * step), 120)
        return [(month, words.format_field(month, "month")) for month in whole if month % step == 0]
    if plot.chart.x_style == "category":
        names = [shortened(name, 12) for name in map(words.label, map(str, plot.chart.categories))]
        step = int(len(names) * (max(map(width_of, names)) + 2) / 46) + 1
        return [(float(position), name) for position, name in enumerate(names)][::step]
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=plot.chart.x_style == "int")
    ticks = [float(tick) for tick in locator.tick_values(low, high) if low - 1e-9 <= tick <= high + 1e-9]
    return list(zip(ticks, _tick_labels(ticks, plot.chart.x_style, words), strict=True))
