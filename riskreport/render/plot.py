"""A chart's layers placed on number axes, in one restrained palette."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from riskreport.blocks import chart
from riskreport.blocks.chart import Band, Bars, Chart, Level, Line, Rule, X, Zone
from riskreport.months import parse_month

_LATIN_FONTS = "Inter, 'Segoe UI', 'Helvetica Neue', 'Liberation Sans', Arial, 'Noto Sans', 'DejaVu Sans'"
_OWN_FONTS = {"ko": "'Noto Sans CJK KR', 'Malgun Gothic'"}


def fonts_for(language: str) -> str:
    """A large CJK font is slow to embed, so it is named only for a language that needs it."""
    return ", ".join(filter(None, (_LATIN_FONTS, _OWN_FONTS.get(language), "sans-serif")))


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
        "third": "#2a9d8f",
        "fourth": "#8e6bb0",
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

    @property
    def is_data(self) -> bool:
        return self.kind in ("line", "band", "bars")

    @property
    def is_stroke(self) -> bool:
        return self.kind in ("line", "level", "rule")


@dataclass(frozen=True)
class Plot:
    chart: Chart
    layers: list[Layer]

    @property
    def legend(self) -> list[Layer]:
        return list({layer.label: layer for layer in self.layers if layer.label}.values())


def plot_of(whole: Chart, accent: str) -> Plot:
    placed = (_placed(layer, whole, palette(accent)) for layer in whole.layers)
    return Plot(whole, [layer for layer in placed if layer])


def _placed(layer: chart.Layer, whole: Chart, colours: Mapping[str, str]) -> Layer | None:
    """None if it has nothing to show."""
    match layer:
        case Line():
            xs, (ys,) = _series(whole, [x for x, _ in layer.points], [y for _, y in layer.points])
            if any(y is not None for y in ys):
                look = colours[layer.colour]
                return Layer("line", look, layer.label, xs, ys, dash=layer.dash, width=layer.width, dots=layer.dots)
        case Band() if any(low is not None for _, low, _ in layer.points):
            xs, (lows, highs) = _series(whole, *zip(*layer.points, strict=True))
            return Layer("band", colours[layer.colour], layer.label, xs, lows, top=highs)
        case Bars() if any(top > foot for _, foot, top in layer.points):
            xs, (feet, tops) = _series(whole, *zip(*layer.points, strict=True))
            step = min((after - before for before, after in pairwise(xs)), default=1)
            return Layer("bars", colours[layer.colour], layer.label, xs, feet, top=tops, width=0.85 * step)
        case Zone() if layer.first is not None and layer.last is not None:
            margin = 0.5 if whole.x_style in ("month", "category") else 0
            low, high = sorted((_position(whole, layer.first), _position(whole, layer.last)))
            return Layer("zone", colours[layer.colour], layer.label, (low - margin, high + margin))
        case Level() if layer.y is not None:
            return Layer("level", colours[layer.colour], layer.label, y=(layer.y,), dash=layer.dash, width=0.8)
        case Rule() if layer.x is not None and (whole.x_style != "category" or layer.x in whole.categories):
            return Layer(
                "rule", colours[layer.colour], layer.label, (_position(whole, layer.x),), dash="dashed", width=0.9
            )
    return None


def _position(whole: Chart, x: X) -> float:
    if whole.x_style == "category":
        return whole.categories.index(x)
    return parse_month(str(x)) if whole.x_style == "month" else float(x)


def _series(
    whole: Chart, xs: Sequence[X], *values: Sequence[float | None]
) -> tuple[list[float], list[list[float | None]]]:
    positions = [_position(whole, x) for x in xs]
    if whole.x_style != "month" or not positions:
        return positions, [list(series) for series in values]
    # A missing month is a gap, not a straight line.
    months = list(map(float, range(int(min(positions)), int(max(positions)) + 1)))
    known = [dict(zip(positions, series, strict=True)) for series in values]
    return months, [[series.get(month) for month in months] for series in known]
