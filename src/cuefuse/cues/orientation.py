"""SIFT's histograms in a frame that turns with the image (Lowe 2004, sections 5 and 6).

Angles are in eighths of a turn, as `polar_gradient` gives them.
"""

import numpy as np

from cuefuse._native.simd import compiled

_DIRECTIONS, _SMOOTHINGS = 36, 6
_RADIANS = np.pi / 4


@compiled
def dominant_angles(polar: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return the commonest gradient direction under a Gaussian of 1.5 sigma around each point."""
    _, height, width = polar.shape
    angles, votes = np.zeros(len(frames), np.float32), np.empty(_DIRECTIONS)
    across, down = np.empty(width, np.float32), np.empty(height, np.float32)
    for point in range(len(frames)):
        deviation = 1.5 * frames[point, 2]
        left, right = _gaussian(frames[point, 0], deviation, 3 * deviation, across)
        top, bottom = _gaussian(frames[point, 1], deviation, 3 * deviation, down)
        votes[:] = 0
        for y in range(top, bottom):
            for x in range(left, right):
                position = polar[1, y, x] * (_DIRECTIONS / 8)
                lower, weight = int(position), polar[0, y, x] * across[x] * down[y]
                votes[lower % _DIRECTIONS] += weight * (lower + 1 - position)
                votes[(lower + 1) % _DIRECTIONS] += weight * (position - lower)
        angles[point] = _smoothed_peak(votes) * (8 / _DIRECTIONS) % 8
    return angles


@compiled
def _smoothed_peak(votes: np.ndarray) -> float:
    for _ in range(_SMOOTHINGS):
        before, first = votes[-1], votes[0]
        for index in range(_DIRECTIONS):
            after = votes[index + 1] if index + 1 < _DIRECTIONS else first
            before, votes[index] = votes[index], (before + votes[index] + after) / 3
    peak = 0
    for index in range(_DIRECTIONS):
        peak = index if votes[index] > votes[peak] else peak
    before, after = votes[peak - 1], votes[(peak + 1) % _DIRECTIONS]
    curvature = before - 2 * votes[peak] + after
    return peak + (0.5 * (before - after) / curvature if curvature else 0.0)


@compiled
def pool_turned(polar: np.ndarray, frames: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return what `pool_points` does, with each point's bins and orientations turned."""
    _, height, width = polar.shape
    pooled = np.empty((len(frames), 4, 4, 8), np.float32)
    # A margin of bins takes the votes that fall just outside, which saves testing for them.
    bins = np.empty((6, 6, 8), np.float32)
    across, down = np.empty(width, np.float32), np.empty(height, np.float32)
    for point in range(len(frames)):
        centre_x, centre_y, size = frames[point, 0], frames[point, 1], 3 * frames[point, 2]
        cosine, sine = np.cos(_RADIANS * angles[point]), np.sin(_RADIANS * angles[point])
        reach = 2.5 * size * (abs(cosine) + abs(sine))
        left, right = _gaussian(centre_x, 2 * size, reach, across)
        top, bottom = _gaussian(centre_y, 2 * size, reach, down)
        bins[:] = 0
        for y in range(top, bottom):
            for x in range(left, right):
                u = (cosine * (x - centre_x) + sine * (y - centre_y)) / size + 2.5
                v = (cosine * (y - centre_y) - sine * (x - centre_x)) / size + 2.5
                if 0 < u < 5 and 0 < v < 5:
                    weight = polar[0, y, x] * across[x] * down[y]
                    _vote(bins, u, v, polar[1, y, x] - angles[point] + 8, weight)
        for j in range(4):
            for i in range(4):
                for t in range(8):
                    pooled[point, j, i, t] = bins[j + 1, i + 1, t]
    return pooled.reshape(len(frames), 128)


@compiled
def _vote(bins: np.ndarray, u: float, v: float, angle: float, weight: float) -> None:
    i, j, t = int(u), int(v), int(angle)
    for row, row_share in ((j, j + 1 - v), (j + 1, v - j)):
        for column, column_share in ((i, i + 1 - u), (i + 1, u - i)):
            share = weight * row_share * column_share
            bins[row, column, t & 7] += share * (t + 1 - angle)
            bins[row, column, (t + 1) & 7] += share * (angle - t)


@compiled
def _gaussian(
    centre: float, deviation: float, reach: float, weights: np.ndarray
) -> tuple[int, int]:
    """Fill the weights of the pixels within reach along one axis, and return their range."""
    start = min(max(0, int(np.ceil(centre - reach))), len(weights))
    stop = max(min(len(weights), int(np.floor(centre + reach)) + 1), start)
    for pixel in range(start, stop):
        weights[pixel] = np.exp(-0.5 * ((pixel - centre) / deviation) ** 2)
    return start, stop
