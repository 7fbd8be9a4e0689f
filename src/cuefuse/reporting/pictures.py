"""The report's pictures: previews, patches and small charts."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cuefuse.images.loading import UnreadableImageError, WorkingSize, load_image
from cuefuse.results.outcomes import Dataset

WIDTH, HEIGHT = 360, 170


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg(rgb: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=85)
    return data_url(buffer.getvalue(), "jpeg")


def preview(dataset: Dataset, row: int) -> str:
    """Return nothing if the file has gone since the run."""
    file = Path(dataset.description.root, dataset.images.paths[row])
    try:
        return jpeg(load_image(file, WorkingSize(160), dataset.pixel_rule))
    except UnreadableImageError:
        return ""


def patch_sheet(patches: np.ndarray) -> str:
    """Lay out (words, patches, side, side, 3) with a row for each word."""
    framed = np.pad(patches, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    return jpeg(np.vstack([np.hstack(word) for word in framed]))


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
