"""A chart, as layers of data. A layer that has nothing to show is left out, and so is a chart with no data."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from riskreport.blocks.table import NumberStyle

X = float | str  # a number, a month or a category
Colour = Literal[
    "main",
    "main_band",
    "second",
    "second_band",
    "third",
    "fourth",
    "reference",
    "faint",
    "baseline",
    "held",
    "amber",
    "red",
]
Dash = Literal["solid", "dashed", "dotted"]


@dataclass(frozen=True)
class Line:
    points: Sequence[tuple[X, float | None]]
    label: str
    colour: Colour = "main"
    _: KW_ONLY
    dash: Dash = "solid"
    width: float = 1.4
    dots: bool = False


@dataclass(frozen=True)
class Band:
    points: Sequence[tuple[X, float | None, float | None]]  # with the low and high ends
    label: str
    colour: Colour = "main_band"


@dataclass(frozen=True)
class Bars:
    points: Sequence[tuple[X, float, float]]  # with the foot and the top
    label: str
    colour: Colour = "main"


@dataclass(frozen=True)
class Zone:
    first: X | None
    last: X | None
    label: str
    colour: Colour


@dataclass(frozen=True)
class Level:
    y: float | None
    label: str
    colour: Colour = "reference"
    dash: Dash = "dashed"


@dataclass(frozen=True)
class Rule:
    x: X | None
    label: str
    colour: Colour = "red"


Layer = Line | Band | Bars | Zone | Level | Rule


@dataclass(frozen=True)
class Chart:
    title: str
    x_style: NumberStyle | Literal["month", "category"]
    y_style: NumberStyle
    layers: Sequence[Layer]
    _: KW_ONLY
    x_label: str = ""
    y_label: str = ""
    y_includes: Sequence[float] = (0,)
    categories: Sequence[X] = ()
    height: float = 124
    shows: Sequence[str] = ()  # the ids of findings, or of checks, that it is the evidence for

    @property
    def has_data(self) -> bool:
        for layer in self.layers:
            if isinstance(layer, Line | Band) and any(point[1] is not None for point in layer.points):
                return True
            if isinstance(layer, Bars) and any(top > foot for _, foot, top in layer.points):
                return True
        return False
