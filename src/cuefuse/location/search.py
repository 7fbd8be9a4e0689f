"""Efficient sub-window search (Lampert, Blaschko and Hofmann 2008): branch and bound over boxes.

A set of boxes is an interval for each of the four sides. No box in it can score more than the
positive values in their union and the negative ones in their intersection. The set with the highest
such bound is halved, again and again, until it is a single box; then no other can beat it.

With a pyramid inside the window, each of its cells sums a plane of its own. A cell's edges rise
with the window's, so the bound holds cell by cell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuefuse._native.simd import compiled


class Window(NamedTuple):
    """It covers `planes[:, top:bottom, left:right]`."""

    score: float
    left: int
    top: int
    right: int
    bottom: int
    #: How many sets of boxes the search halved.
    steps: int


def cell_table(divisions: Sequence[tuple[int, int]]) -> np.ndarray:
    """Return each cell's row, number of rows, column and number of columns, counted through."""
    cells = [(r, n, c, m) for n, m in divisions for r in range(n) for c in range(m)]
    return np.array(cells, np.int64)


def best_window(planes: np.ndarray, divisions: Sequence[tuple[int, int]] = ((1, 1),)) -> Window:
    """Return the box with the highest sum, given (cells, height, width) values.

    `divisions` are rows by columns. The k-th of n columns starts at left + (right - left) k // n.
    """
    if max(planes.shape[1:]) > 255:
        raise ValueError(f"Planes of {planes.shape[1:]} pass the limit of 255 a side.")
    signed = np.stack([np.maximum(planes, 0), np.minimum(planes, 0)]).astype(float)
    integrals = np.pad(signed.cumsum(axis=2).cumsum(axis=3), ((0, 0), (0, 0), (1, 0), (1, 0)))
    positions = np.arange(max(integrals.shape[2:]))
    cells = cell_table(divisions)
    # Looking an edge up is quicker than dividing.
    edges = np.array(
        [
            [positions * (k + end) // n for k, n in ((c, m), (r, n)) for end in (0, 1)]
            for r, n, c, m in cells
        ]
    )
    return Window(*_search(integrals[0], integrals[1], edges))


@compiled
def _search(
    positive: np.ndarray, negative: np.ndarray, edges: np.ndarray
) -> tuple[float, int, int, int, int, int]:
    height, width = positive.shape[1] - 1, positive.shape[2] - 1
    # A set is eight bytes: the least left, top, right and bottom, then the greatest.
    sides = np.array([0, 0, 1, 1, width - 1, height - 1, width, height])
    half = np.empty(8, np.int64)
    bounds, sets = np.empty(1024), np.empty(1024, np.uint64)
    count, steps, bound = 0, 0, _bound(positive, negative, edges, sides)
    while True:
        widest = 0
        for side in range(1, 4):
            if sides[side + 4] - sides[side] > sides[widest + 4] - sides[widest]:
                widest = side
        if sides[widest + 4] == sides[widest]:
            return bound, sides[0], sides[1], sides[2], sides[3], steps
        if count + 2 > len(bounds):
            bounds, sets = np.concatenate((bounds, bounds)), np.concatenate((sets, sets))
        middle = (sides[widest] + sides[widest + 4]) // 2
        for is_upper in range(2):
            for side in range(8):
                half[side] = sides[side]
            half[widest + 4 * (1 - is_upper)] = middle + is_upper
            for axis in range(2):
                half[axis + 4] = min(half[axis + 4], half[axis + 6] - 1)
                half[axis + 2] = max(half[axis + 2], half[axis] + 1)
            if half[0] <= half[4] and half[1] <= half[5]:
                packed = np.uint64(0)
                for side in range(8):
                    packed |= np.uint64(half[side]) << np.uint64(8 * side)
                _push(bounds, sets, count, _bound(positive, negative, edges, half), packed)
                count += 1
        bound, packed, count, steps = bounds[0], sets[0], count - 1, steps + 1
        _drop_first(bounds, sets, count)
        for side in range(8):
            sides[side] = (packed >> np.uint64(8 * side)) & np.uint64(255)


@compiled
def _bound(
    positive: np.ndarray, negative: np.ndarray, edges: np.ndarray, sides: np.ndarray
) -> float:
    total = 0.0
    for cell in range(len(edges)):
        low = _corners(edges, cell, sides[0], sides[1], sides[2], sides[3])
        high = _corners(edges, cell, sides[4], sides[5], sides[6], sides[7])
        total += _sum(positive, cell, low[0], low[1], high[2], high[3])
        if high[0] < low[2] and high[1] < low[3]:
            total += _sum(negative, cell, high[0], high[1], low[2], low[3])
    return total


@compiled
def _corners(
    edges: np.ndarray, cell: int, left: int, top: int, right: int, bottom: int
) -> tuple[int, int, int, int]:
    width, height = right - left, bottom - top
    x0, x1 = left + edges[cell, 0, width], left + edges[cell, 1, width]
    return x0, top + edges[cell, 2, height], x1, top + edges[cell, 3, height]


@compiled
def _sum(integrals: np.ndarray, cell: int, left: int, top: int, right: int, bottom: int) -> float:
    below = integrals[cell, bottom, right] - integrals[cell, bottom, left]
    return below - (integrals[cell, top, right] - integrals[cell, top, left])


@compiled
def _push(bounds: np.ndarray, sets: np.ndarray, place: int, bound: float, boxes: int) -> None:
    """Add to a heap of `place` sets. Of equal bounds the newest leads, so ties go depth first."""
    while place and bounds[(place - 1) // 2] <= bound:
        parent = (place - 1) // 2
        bounds[place], sets[place], place = bounds[parent], sets[parent], parent
    bounds[place], sets[place] = bound, boxes


@compiled
def _drop_first(bounds: np.ndarray, sets: np.ndarray, last: int) -> None:
    place = 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and bounds[child + 1] > bounds[child]:
            child += 1
        if bounds[child] < bounds[last]:
            break
        bounds[place], sets[place], place = bounds[child], sets[child], child
    bounds[place], sets[place] = bounds[last], sets[last]
