"""Resizing in a graph, for images of any size. Each filter follows a library's.

ONNX's own `Resize` has no area filter, and not every runtime heeds its `antialias`.
"""

import numpy as np

from cuefuse.graphs.tensor import Array, arange

# The slope of the cubic filter at a distance of 1.
_OPENCV_SLOPE, _PILLOW_SLOPE = -0.75, -0.5


def by_area(rgb: Array, width: Array, height: Array) -> Array:
    """Give each pixel the mean of the area that it covers, as OpenCV's `INTER_AREA` does."""
    old_height, old_width, _ = rgb.shape
    return rgb.graph.either(
        rgb.graph.constant((width > old_width) | (height > old_height)),
        lambda: _by_two_taps(rgb, width, height),
        lambda: _separably(rgb, _area_taps(old_width, width), _area_taps(old_height, height)),
    )


def enlarged(rgb: Array, width: Array, height: Array) -> Array:
    """Interpolate as OpenCV's `INTER_CUBIC` does."""
    return _separably(rgb, _cubic_taps(rgb.shape[1], width), _cubic_taps(rgb.shape[0], height))


def warped(rgb: Array, across: Array, down: Array) -> Array:
    """Resample by Pillow's antialiased bicubic, given where the new pixels' borders lie."""
    bands = rgb.transpose(2, 0, 1).astype(np.float32)
    bands = _rounded(bands @ _antialiased(across, rgb.shape[1]).T)
    bands = _rounded(_antialiased(down, rgb.shape[0]) @ bands)
    return bands.astype(np.uint8).transpose(1, 2, 0)


def _separably(rgb: Array, across: tuple[Array, Array], down: tuple[Array, Array]) -> Array:
    # Moving one axis to the end and back is several times faster than swapping two.
    columns = _summed_rows(_summed_rows(rgb, *down).transpose(1, 2, 0), *across)
    return _rounded(columns).astype(np.uint8).transpose(2, 0, 1)


def _summed_rows(values: Array, rows: Array, weights: Array) -> Array:
    """Both are (taps, new rows). One tap at a time, so that no large photo is held as floats."""
    graph, rows = values.graph, np.clip(rows, 0, values.shape[0] - 1)

    def added(tap: Array, total: Array) -> Array:
        row, weight = graph.constant(rows)[tap], graph.constant(weights)[tap]
        return total + values[row].astype(np.float32) * weight[:, None, None]

    return graph.loop(rows.shape[0], added, start=np.zeros_like(values[rows[0]], np.float32))


def _area_taps(length: Array, count: Array) -> tuple[Array, Array]:
    """Places are whole numbers of 1 / `count` pixels."""
    starts = arange(count) * length
    first, last = starts // count, (starts + length - 1) // count
    rows = first + arange((last - first).max() + 1)[:, None]
    before, through = (np.clip(row * count - starts, 0, length) for row in (rows, rows + 1))
    return rows, (through - before) / length


def _by_two_taps(rgb: Array, width: Array, height: Array) -> Array:
    """Where either side grows, OpenCV's second tap takes all that the first leaves, in integers."""

    def weighted(values: Array, count: Array) -> list[Array]:
        rows, weights = _area_taps(values.shape[0], count)
        first = np.rint(2048 * weights[0]).astype(np.int32)[:, None, None]
        second = np.minimum(rows[0] + 1, values.shape[0] - 1)
        return [values[rows[0]] * first, values[second] * (2048 - first)]

    left, right = weighted(rgb.transpose(1, 2, 0), width)
    upper, lower = weighted(((left + right) // 16).transpose(2, 0, 1), height)
    return ((upper // 65536 + lower // 65536 + 2) // 4).astype(np.uint8)


def _cubic_taps(length: Array, count: Array) -> tuple[Array, Array]:
    centres = (arange(count) + 0.5) * length / count - 0.5
    rows = np.floor(centres) + np.arange(-1, 3)[:, None]
    return rows.astype(np.int64), _cubic(rows - centres, _OPENCV_SLOPE)


def _antialiased(borders: Array, length: Array) -> Array:
    """Return (new, old) weights. Where pixels are merged, the filter widens with them."""
    starts, ends = borders[:-1, None], borders[1:, None]
    offsets = (arange(length) + 0.5 - (starts + ends) / 2) / np.maximum(ends - starts, 1)
    weights = _cubic(offsets, _PILLOW_SLOPE)
    return weights / weights.sum(axis=1, keepdims=True)


def _cubic(offsets: Array, slope: float) -> Array:
    """Keys' filter (1981). Each of its two pieces is 0 where the other holds."""
    near, far = np.minimum(np.abs(offsets), 1), np.clip(np.abs(offsets), 1, 2)
    inner = ((slope + 2) * near - (slope + 3)) * near**2 + 1
    return inner + slope * (far - 1) * (far - 2) ** 2


def _rounded(values: Array) -> Array:
    return np.rint(np.clip(values, 0, 255))
