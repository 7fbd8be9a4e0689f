"""Gradient orientation histograms in 4 x 4 bins: SIFT before its normalisation.

A pixel's votes for the 8 orientations are one vector, so pooling costs one multiply-add a pixel.
Value `t + 8 i + 32 j` of a result is orientation t of the bin in column i and row j.
"""

from functools import lru_cache

import numpy as np

from cuefuse._native.simd import compiled, load, maximum, minimum, splat, store
from cuefuse.steps.keypoints import Lattice

_ORIENTATIONS = np.arange(8, dtype=np.float32)
_ZERO = np.float32(0)
# atan(r) / r for r in [0, 1], as a polynomial in r squared, in eighths of a turn.
_ARCTANGENT = tuple(
    np.float32(4 / np.pi * c) for c in (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)
)


@compiled
def _polar(dx: np.float32, dy: np.float32, period: np.float32) -> tuple[np.float32, np.float32]:
    if period:
        dx, dy = dx - period * np.rint(dx / period), dy - period * np.rint(dy / period)
    across, down = abs(dx), abs(dy)
    ratio = min(across, down) / max(max(across, down), np.float32(1e-30))
    square = ratio * ratio
    a, b, c, d, e = _ARCTANGENT
    angle = ratio * (a + square * (b + square * (c + square * (d + square * e))))
    angle = np.float32(2) - angle if down > across else angle
    angle = np.float32(4) - angle if dx < 0 else angle
    angle = np.float32(8) - angle if dy < 0 else angle
    return np.float32(0.5) * np.sqrt(dx * dx + dy * dy), angle


@compiled
def polar_gradient(plane: np.ndarray, period: float) -> np.ndarray:
    """Return (2, height, width): the gradient's magnitude, and its angle in eighths of a turn.

    Differences are central, and one-sided on the border. With a `period`, values wrap round.
    """
    height, width = plane.shape
    polar = np.empty((2, height, width), np.float32)
    wrap = np.float32(period)
    for y in range(height):
        above, row, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
        magnitude, angle = polar[0, y], polar[1, y]
        gain = np.float32(1 if 0 < y < height - 1 else 2)
        for x in range(width - 2):
            dy = gain * (below[x + 1] - above[x + 1])
            magnitude[x + 1], angle[x + 1] = _polar(row[x + 2] - row[x], dy, wrap)
        for x in (0, width - 1):
            dx = np.float32(2) * (row[min(x + 1, width - 1)] - row[max(x - 1, 0)])
            magnitude[x], angle[x] = _polar(dx, gain * (below[x] - above[x]), wrap)
    return polar


@compiled
def _votes(magnitude: np.float32, angle: np.float32) -> object:
    """Share a magnitude between the two nearest of 8 orientations."""
    offset = load(_ORIENTATIONS, 0, 8) - angle
    distance = maximum(offset, _ZERO - offset)
    return maximum(1 - minimum(distance, 8 - distance), _ZERO) * magnitude


def pool_lattice(polar: np.ndarray, lattice: Lattice, window: float) -> np.ndarray:
    """Return (n, 128) float32 for a grid, with VLFeat's flat window of `window` bins."""
    size = lattice.bin_size
    triangle, gains = _filters(size, window)
    (columns, column_of), (rows, row_of) = (
        _bin_positions(tuple(starts.tolist()), size) for starts in (lattice.xs, lattice.ys)
    )
    return _sample_cells(_filter_at(polar, triangle, columns, rows), column_of, row_of, gains)


@lru_cache(64)
def _filters(size: int, window: float) -> tuple[np.ndarray, np.ndarray]:
    taps, bins = np.arange(1 - size, size), np.arange(4)
    gaussians = np.exp(-0.5 * ((taps / size - (bins[:, None] - 1.5)) / window) ** 2)
    return (1 - abs(taps) / size).astype(np.float32), gaussians.mean(axis=1).astype(np.float32)


@lru_cache(1024)
def _bin_positions(starts: tuple[int, ...], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring descriptors share bins: filter once at each position that any of them needs."""
    return np.unique(np.array(starts, int)[:, None] + size * np.arange(4), return_inverse=True)


@compiled
def _filter_at(
    polar: np.ndarray, triangle: np.ndarray, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    _, height, width = polar.shape
    n_taps, reach = len(triangle), len(triangle) // 2
    # Four columns at a time, so that four sums are in flight and none waits for the one before.
    n_columns = -(-len(columns) // 4) * 4
    starts = np.zeros(n_columns, np.int64)
    starts[: len(columns)] = 8 * columns
    line = np.empty(8 * (width + 2 * reach), np.float32)
    recent = np.empty((n_taps, 8 * n_columns), np.float32)
    filtered = np.empty((len(rows), 8 * n_columns), np.float32)
    weights, done = np.empty(n_taps, np.float32), -reach
    for index, centre in enumerate(rows):
        for y in range(max(done, centre - reach), centre + reach + 1):
            source = min(max(y, 0), height - 1)
            _vote_line(polar[0, source], polar[1, source], reach, line)
            _filter_line(line, triangle, starts, recent[(y + reach) % n_taps])
        done = centre + reach + 1
        for tap in range(n_taps):
            weights[(tap + centre) % n_taps] = triangle[tap]
        out = filtered[index]
        for offset in range(0, 8 * n_columns, 32):
            total = splat(_ZERO, 32)
            for tap in range(n_taps):
                total += load(recent, tap * 8 * n_columns + offset, 32) * weights[tap]
            store(out, offset, total)
    return filtered


@compiled
def _vote_line(magnitude: np.ndarray, angle: np.ndarray, reach: int, line: np.ndarray) -> None:
    width = len(magnitude)
    for x in range(width):
        store(line, 8 * (x + reach), _votes(magnitude[x], angle[x]))
    for x in range(reach):
        store(line, 8 * x, load(line, 8 * reach, 8))
        store(line, 8 * (reach + width + x), load(line, 8 * (reach + width - 1), 8))


@compiled
def _filter_line(
    line: np.ndarray, triangle: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    for column in range(0, len(starts), 4):
        a = b = c = d = splat(_ZERO, 8)
        for tap in range(len(triangle)):
            a += load(line, starts[column] + 8 * tap, 8) * triangle[tap]
            b += load(line, starts[column + 1] + 8 * tap, 8) * triangle[tap]
            c += load(line, starts[column + 2] + 8 * tap, 8) * triangle[tap]
            d += load(line, starts[column + 3] + 8 * tap, 8) * triangle[tap]
        for lane, total in enumerate((a, b, c, d)):
            store(out, 8 * (column + lane), total)


@compiled
def _sample_cells(
    filtered: np.ndarray, column_of: np.ndarray, row_of: np.ndarray, window: np.ndarray
) -> np.ndarray:
    pooled = np.empty((len(row_of) * len(column_of), 128), np.float32)
    written = 0
    for y in range(len(row_of)):
        for x in range(len(column_of)):
            for j in range(4):
                for i in range(4):
                    offset = row_of[y, j] * filtered.shape[1] + 8 * column_of[x, i]
                    store(pooled, written, load(filtered, offset, 8) * (window[i] * window[j]))
                    written += 8
    return pooled


@compiled
def pool_points(polar: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return (n, 128) float32: upright bins of 3 sigma under a Gaussian window of 2 bins."""
    _, height, width = polar.shape
    pooled = np.zeros((len(frames), 128), np.float32)
    across, down = np.empty((width, 4), np.float32), np.empty((height, 4), np.float32)
    for point in range(len(frames)):
        left, right = _bin_weights(frames[point, 0], 3 * frames[point, 2], across)
        top, bottom = _bin_weights(frames[point, 1], 3 * frames[point, 2], down)
        for y in range(top, bottom):
            a = b = c = d = splat(_ZERO, 8)
            for x in range(np.uint64(left), np.uint64(right)):
                votes = _votes(polar[0, y, x], polar[1, y, x])
                a, b = a + votes * across[x, 0], b + votes * across[x, 1]
                c, d = c + votes * across[x, 2], d + votes * across[x, 3]
            for j in range(4):
                for i, total in enumerate((a, b, c, d)):
                    offset = 128 * point + 32 * j + 8 * i
                    store(pooled, offset, load(pooled, offset, 8) + total * down[y, j])
    return pooled


@compiled
def _bin_weights(centre: float, size: float, weights: np.ndarray) -> tuple[int, int]:
    """Fill each pixel's weight in the 4 bins of one axis, and return the range of pixels."""
    start = min(max(0, int(np.ceil(centre - 2.5 * size))), len(weights))
    stop = max(min(len(weights), int(np.floor(centre + 2.5 * size)) + 1), start)
    for pixel in range(start, stop):
        offset = (pixel - centre) / size
        window = np.exp(np.float32(-offset * offset / 8))
        for index in range(4):
            weights[pixel, index] = window * max(0.0, 1 - abs(offset - (index - 1.5)))
    return start, stop
