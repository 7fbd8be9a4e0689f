"""Where the points of a small line chart go in the report's SVG."""

from collections.abc import Sequence
from typing import Any

import numpy as np

WIDTH, HEIGHT = 360, 170


def chart(xs: Sequence[float], ys: Sequence[float], x_end: float) -> dict[str, Any]:
    """Lay out percentages `ys` over an axis from 0 to `x_end`."""
    step = next(step for step in (1, 2, 5, 10, 25) if 100 - min(ys) <= 4 * step)
    low = 100 - 4 * step

    def place(x: float, y: float) -> tuple[float, float]:
        return round(WIDTH * x / x_end, 1), round(HEIGHT * (100 - y) / (100 - low), 1)

    return {
        "size": (WIDTH, HEIGHT),
        "points": list(map(place, xs, ys)),
        "x_ticks": [(place(x, 0)[0], x) for x in np.linspace(0, x_end, 5).round().astype(int)],
        "y_ticks": [(place(0, y)[1], y) for y in range(low, 101, step)],
    }
