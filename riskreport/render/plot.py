"""A chart as a template declares it: layers of data, in one restrained palette."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from riskreport.months import parse_month
from riskreport.render.tables import pick

FONTS = "Inter, 'Segoe UI', 'Helvetica Neue', 'Liberation Sans', Arial, 'Noto Sans CJK KR', 'Malgun Gothic', sans-serif"
Rows = Sequence[Any]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white."""
    return "#" + "".join(f"{round(255 - (255 - channel) * strength):02x}" for channel in bytes.fromhex(colour[1:]))


def palette(accent: str) -> dict[str, str]:
    """Series differ in dash or lightness as well as hue, for colour-blind readers and grey print."""
    return {
        "main": accent,
        "main_band": tint(accent, 0.27),
        "second": "#d9822b",
        "second_band": "#f3cfa6",
        "reference": "#6b7683",
        "faint": "#c3cad3",
        "baseline": "#f1f3f5",
        "held": "#e4e1da",
        "amber": "#b7791f",
        "red": "#b3261e",
    }


@dataclass(frozen=True)
class Layer:
    kind: str  # line, band, bars, zone, level or rule
    colour: str
    label: str = ""
    x: Sequence[float] = ()
    y: Sequence[float | None] = ()
    top: Sequence[float | None] = ()
    dash: str = "solid"
    width: float = 1.4
    dots: bool = False


@dataclass
class Plot:
    """Each method adds a layer and returns the plot. Paths are dotted keys into the rows."""

    colours: Mapping[str, str]
    title: str
    x_style: str  # month, category, or a number style
    y_style: str
    x_label: str = ""
    y_label: str = ""
    y_includes: Sequence[float] = (0,)
    categories: Sequence[str] = ()
    height: float = 136
    layers: list[Layer] = field(default_factory=list)

    @property
    def has_data(self) -> bool:
        return any(layer.kind in ("line", "band", "bars") for layer in self.layers)

    @property
    def legend(self) -> list[Layer]:
        return list({layer.label: layer for layer in self.layers if layer.label}.values())

    def line(self, rows: Rows, x: str, y: str, label: str = "", colour: str = "main", **look: Any) -> "Plot":
        xs, (ys,) = self._series(rows, x, y)
        return self._add(any(y is not None for y in ys), Layer("line", self.colours[colour], label, xs, ys, **look))

    def band(self, rows: Rows, x: str, low: str, high: str, label: str = "", colour: str = "main_band") -> "Plot":
        xs, (lows, highs) = self._series(rows, x, low, high)
        return self._add(any(y is not None for y in lows), Layer("band", self.colours[colour], label, xs, lows, highs))

    def bars(self, rows: Rows, x: str, y: str, label: str = "", colour: str = "main", on: str = "") -> "Plot":
        """`on` names the values that these bars stand on."""
        xs, (heights, bases) = self._series(rows, x, y, on or y)
        lows = [(base or 0) if on else 0 for base in bases]
        highs = [low + (height or 0) for low, height in zip(lows, heights, strict=True)]
        step = min((after - before for before, after in pairwise(xs)), default=1)
        return self._add(any(heights), Layer("bars", self.colours[colour], label, xs, lows, highs, width=0.85 * step))

    def zone(self, first: Any, last: Any, label: str, colour: str) -> "Plot":
        if first is None:
            return self
        margin = 0.5 if self.x_style in ("month", "category") else 0
        low, high = sorted(map(self._position, (first, last)))
        return self._add(True, Layer("zone", self.colours[colour], label, (low - margin, high + margin)))

    def level(self, y: float | None, label: str, colour: str = "reference", dash: str = "dashed") -> "Plot":
        return self._add(y is not None, Layer("level", self.colours[colour], label, y=(y,), dash=dash, width=0.8))

    def rule(self, x: Any, label: str) -> "Plot":
        if x is None or (self.x_style == "category" and x not in self.categories):
            return self
        return self._add(
            True, Layer("rule", self.colours["red"], label, (self._position(x),), dash="dashed", width=0.9)
        )

    def _add(self, wanted: bool, layer: Layer) -> "Plot":
        if wanted:
            self.layers.append(layer)
        return self

    def _position(self, x: Any) -> float:
        if self.x_style == "category":
            return self.categories.index(x)
        return parse_month(x) if self.x_style == "month" else float(x)

    def _series(self, rows: Rows, x: str, *paths: str) -> tuple[list[float], list[list[Any]]]:
        points = [
            (self._position(pick(row, x)), row) for row in rows if pick(row, x) != "all" or self.x_style != "month"
        ]
        if self.x_style == "month" and points:  # a missing month is a gap, not a straight line
            known = dict(points)
            points = [(month, known.get(month)) for month in range(int(min(known)), int(max(known)) + 1)]
        return [position for position, _ in points], [[pick(row, path) for _, row in points] for path in paths]
