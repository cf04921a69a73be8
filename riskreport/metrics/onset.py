"""When a monthly series rose."""

from collections.abc import Mapping

import numpy as np

LOOK_BACK = 36  # months
LEAST_FIT = 0.5  # the share of the series' variance that one step must explain


def onset(series: Mapping[int, float | None]) -> int | None:
    """The first month of the one upward step that fits it best, or None if it has no clear step."""
    known = {month: value for month, value in sorted(series.items())[-LOOK_BACK:] if value is not None}
    if len(known) < 4:
        return None
    centred = np.array(list(known.values())) - np.mean(list(known.values()))
    before = np.arange(1, len(known))
    rise = -np.cumsum(centred)[:-1]
    explained = np.where(rise > 0, rise**2 * len(known) / (before * before[::-1]), 0)
    best = int(np.argmax(explained))
    return list(known)[best + 1] if explained[best] > LEAST_FIT * (centred @ centred) else None
