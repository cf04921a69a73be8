"""The tiles of page one, laid out in rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from riskreport.blocks import Tile

TREND_POINTS = 24
LONG_VALUE = 6  # characters


@dataclass(frozen=True)
class PlacedTile:
    tile: Tile
    css: str  # of its value
    sparkline: list[tuple[float, float]]  # in a box 60 wide and 20 high


def tile_rows(tiles: Sequence[Tile]) -> list[list[PlacedTile]]:
    placed = [
        PlacedTile(one, "value long" if len(one.value) > LONG_VALUE else "value", sparkline(one)) for one in tiles
    ]
    across = 3 if len(tiles) in (5, 6) else 4
    return [placed[start : start + across] for start in range(0, len(placed), across)]


def sparkline(tile: Tile) -> list[tuple[float, float]]:
    known = {index: value for index, value in enumerate(tile.trend[-TREND_POINTS:]) if value is not None}
    if len(known) < 2:
        return []
    low = min(known.values())
    high = max(known.values())
    first = min(known)
    last = max(known)
    # A steady series must look steady, so the box spans at least a tenth of the level.
    span = max(high - low, abs(high) / 10) or 1
    return [
        (round(2 + 56 * (index - first) / (last - first), 1), round(10 - 16 * (value - (low + high) / 2) / span, 1))
        for index, value in known.items()
    ]
