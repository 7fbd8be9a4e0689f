"""Efficient sub-window search (Lampert, Blaschko and Hofmann 2008): branch and bound over boxes.

A set of boxes is an interval for each of the four sides. No box in it can score more than the
positive values in their union and the negative ones in their intersection. The set with the highest
such bound is halved, again and again, until it is a single box; then no other can beat it.

With a pyramid inside the window, each of its cells sums a one_map of its own. A cell's edges rise
with the window's, so the bound holds cell by cell.

Under an additive kernel, each bin adds a function of its count. That is a rising function less
another, so it is at most the first at the union's count less the second at the intersection's.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cuefuse._native.simd import compiled


class Window(NamedTuple):
    """It covers `maps[:, top:bottom, left:right]`."""

    score: float
    left: int
    top: int
    right: int
    bottom: int
    #: How many sets of boxes the search halved.
    steps: int


class Bins(NamedTuple):
    """An image's histograms, and what each bin of a window's vector scores."""

    #: (maps, height + 1, width + 1, values) float32 integral images. Cells may share one map.
    integrals: np.ndarray
    #: Where each cell's values start in the vector.
    offsets: np.ndarray
    #: A bin's level is its count times this, rounded down, and at most the tables' last.
    scales: np.ndarray
    #: (bins, levels, 2): the sum of the function's rises up to a level, and of its falls.
    tables: np.ndarray


def cell_table(divisions: Sequence[tuple[int, int]]) -> np.ndarray:
    """Return each cell's row, number of rows, column and number of columns, counted through."""
    cells = [(r, n, c, m) for n, m in divisions for r in range(n) for c in range(m)]
    return np.array(cells, np.int64)


def best_window(maps: np.ndarray, divisions: Sequence[tuple[int, int]] = ((1, 1),)) -> Window:
    """Return the box with the highest sum, given (cells, height, width) values.

    `divisions` are rows by columns. The k-th of n columns starts at left + (right - left) k // n.
    """
    if max(maps.shape[1:]) > 255:
        raise ValueError(f"Maps of {maps.shape[1:]} pass the limit of 255 a side.")
    signed = np.stack([np.maximum(maps, 0), np.minimum(maps, 0)]).astype(float)
    integrals = np.pad(signed.cumsum(axis=2).cumsum(axis=3), ((0, 0), (0, 0), (1, 0), (1, 0)))
    edges = _edges(divisions, max(maps.shape[1:]))
    return Window(*_search((integrals[0], integrals[1]), None, edges, *maps.shape[1:]))


def best_kernel_window(bins: Bins, divisions: Sequence[tuple[int, int]]) -> Window:
    height, width = np.subtract(bins.integrals.shape[1:3], 1)
    room = np.empty((2, len(bins.scales)), np.float32)
    edges = _edges(divisions, max(height, width))
    return Window(*_search(None, (*bins, room), edges, height, width))


def _edges(divisions: Sequence[tuple[int, int]], side: int) -> np.ndarray:
    """Looking a cell's edge up is quicker than dividing."""
    positions = np.arange(side + 1)
    return np.array(
        [
            [positions * (k + end) // n for k, n in ((c, m), (r, n)) for end in (0, 1)]
            for r, n, c, m in cell_table(divisions)
        ]
    )


@compiled
def _search(
    sums: Any, bins: Any, edges: np.ndarray, height: int, width: int
) -> tuple[float, int, int, int, int, int]:
    # A set is eight bytes: the least left, top, right and bottom, then the greatest.
    sides = np.array([0, 0, 1, 1, width - 1, height - 1, width, height])
    half = np.empty(8, np.int64)
    bounds, sets = np.empty(1024), np.empty(1024, np.uint64)
    count, steps, bound = 0, 0, _bound(sums, bins, edges, sides)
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
                _push(bounds, sets, count, _bound(sums, bins, edges, half), packed)
                count += 1
        bound, packed, count, steps = bounds[0], sets[0], count - 1, steps + 1
        _drop_first(bounds, sets, count)
        for side in range(8):
            sides[side] = (packed >> np.uint64(8 * side)) & np.uint64(255)


@compiled
def _bound(sums: Any, bins: Any, edges: np.ndarray, sides: np.ndarray) -> float:
    """One of `sums` and `bins` is None, and its branch is then not compiled."""
    total = 0.0
    if sums is not None:
        total += _linear_bound(sums[0], sums[1], edges, sides)
    if bins is not None:
        total += _kernel_bound(bins[0], bins[1], bins[2], bins[3], bins[4], edges, sides)
    return total


@compiled
def _kernel_bound(
    integrals: np.ndarray,
    offsets: np.ndarray,
    scales: np.ndarray,
    tables: np.ndarray,
    counts: np.ndarray,
    edges: np.ndarray,
    sides: np.ndarray,
) -> float:
    counts[:] = 0
    for cell in range(len(edges)):
        low = _corners(edges, cell, sides[0], sides[1], sides[2], sides[3])
        high = _corners(edges, cell, sides[4], sides[5], sides[6], sides[7])
        one_map, first = integrals[cell % len(integrals)], offsets[cell]
        _add_counts(one_map, low[0], low[1], high[2], high[3], counts[0, first:])
        if high[0] < low[2] and high[1] < low[3]:
            _add_counts(one_map, high[0], high[1], low[2], low[3], counts[1, first:])
    total, last = 0.0, tables.shape[1] - 1
    for index in range(len(scales)):
        most = min(int(counts[0, index] * scales[index]), last)
        least = min(int(counts[1, index] * scales[index]), last)
        total += tables[index, most, 0] - tables[index, least, 1]
    return total


@compiled
def _add_counts(
    one_map: np.ndarray, left: int, top: int, right: int, bottom: int, out: np.ndarray
) -> None:
    a, b, c, d = (
        one_map[bottom, right],
        one_map[bottom, left],
        one_map[top, right],
        one_map[top, left],
    )
    for value in range(len(a)):
        out[value] += a[value] - b[value] - c[value] + d[value]


@compiled
def _linear_bound(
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


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the (boxes, others) areas of intersection over those of union."""
    a, b = boxes[:, None], others[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(axis=2)
    areas = sum((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (a, b))
    return shared / (areas - shared)


def holds(boxes: np.ndarray, point: np.ndarray) -> bool:
    """Whether x and y lie in any of the boxes."""
    return bool(((boxes[:, :2] <= point) & (point <= boxes[:, 2:])).all(axis=1).any())
