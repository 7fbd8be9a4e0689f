"""Where a dense grid's keypoints lie."""

import numpy as np

from cuefuse.steps.keypoints import Lattice


def lattices(width: int, height: int, step: int, bin_sizes: tuple[int, ...]) -> tuple[Lattice, ...]:
    """Lay out VLFeat's multi-scale grid, in which all scales share their centres."""

    def lattice(size: int) -> Lattice:
        offset = int(1.5 * (max(bin_sizes) - size))
        xs, ys = (np.arange(offset, side - 3 * size, step) for side in (width, height))
        return Lattice(size, xs, ys)

    return tuple(map(lattice, bin_sizes))


def symmetric_lattices(
    width: int, height: int, step: int, bin_sizes: tuple[int, ...]
) -> tuple[Lattice, ...]:
    """Lay out grids that reach from border to border, and that mirroring maps onto themselves."""

    def starts(side: int, size: int) -> np.ndarray:
        last = side - 1 - 3 * size
        # Stopping short of the middle, where the two halves would crowd each other.
        near = np.arange(0, max(last // 2 - step // 4, min(last, 0)) + 1, step)
        return np.union1d(near, last - near)

    return tuple(Lattice(size, starts(width, size), starts(height, size)) for size in bin_sizes)
