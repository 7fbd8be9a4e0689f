"""The intersection and chi-squared kernels of histograms.

Pyramids are mostly zeros, and a zero adds nothing to either. So X is read as a sparse matrix. Each
of its entries meets 64 rows of Y at once, from a transposed panel that fits the first-level cache.
"""

import numpy as np
from numpy.typing import ArrayLike

from cuefuse._native.simd import (
    BYTE_LANES,
    aligned,
    compiled,
    load,
    minimum_of_positives,
    splat,
    store,
)

_LANES, _BINS = 64, 64
_ROWS, _DENSE_SHARE = 2048, 0.9
# Two of the processor's own vectors.
_STRIP = 2 * BYTE_LANES


def intersection_kernel(X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
    """Return the sum of element-wise minima of every row of X with every row of Y.

    Can be passed to scikit-learn as `SVC(kernel=intersection_kernel)`.

    Parameters
    ----------
    X : array of shape (n, bins), not negative
    Y : array of shape (m, bins), not negative; X if left out

    Returns
    -------
    float64 array of shape (n, m), computed in single precision
    """
    left = _histograms(X, "X")
    right = left if Y is None or Y is X else _histograms(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"X has {left.shape[1]} bins and Y has {right.shape[1]}.")
    return additive_kernel(left, None if right is left else right).astype(np.float64)


def additive_kernel(
    left: np.ndarray, right: np.ndarray | None = None, chi_squared: bool = False
) -> np.ndarray:
    """Return the float32 sums of min(x, y), or of 2xy / (x + y), for float32 histograms."""
    left, symmetric = np.ascontiguousarray(left), right is None
    right = left if right is None else np.ascontiguousarray(right)
    kernel = np.empty((len(left), len(right)), np.float32)
    filled = _DENSE_SHARE * left.shape[1]
    for first in range(0, len(left), _ROWS):
        rows = slice(first, first + _ROWS)
        diagonal, is_dense = first if symmetric else len(right), (left[first] > 0).sum() > filled
        tiles = _sum_terms(left[rows], right, diagonal, chi_squared, is_dense and not chi_squared)
        kernel[rows] = tiles.swapaxes(0, 1).reshape(len(left[rows]), -1)[:, : len(right)]
    for row in range(len(left) if symmetric else 0):
        kernel[:row, row] = kernel[row, :row]
    return kernel


def _histograms(values: ArrayLike, name: str) -> np.ndarray:
    array = np.ascontiguousarray(values, np.float32)
    if array.ndim != 2:
        raise ValueError(f"{name} must have a row for each histogram; got shape {array.shape}.")
    # In one pass: as integers, the floats with a sign and those that are not finite come last.
    is_plain = array.view(np.uint32).max(initial=0) < np.float32(np.inf).view(np.uint32)
    if not (is_plain or (array.min() >= 0 and array.max() < np.inf)):
        raise ValueError(f"{name} must be finite and not negative.")
    return array


@compiled
def _sum_terms(
    left: np.ndarray, right: np.ndarray, diagonal: int, chi_squared: bool, is_dense: bool
) -> np.ndarray:
    """Return (tiles, n, 64) sums. Row i of `left` needs no column beyond `diagonal + i`."""
    n_rows, n_bins = left.shape
    sums = np.zeros((-(-len(right) // _LANES), n_rows, _LANES), np.float32)
    values, offsets = (
        np.empty(n_rows * _BINS + 1, np.float32),
        np.empty(n_rows * _BINS + 1, np.uint16),
    )
    starts = np.zeros(n_rows + 1, np.uint64)
    panel = aligned(_BINS * _LANES).view(np.float32)
    for first_bin in range(0, n_bins, _BINS):
        bins = slice(first_bin, min(first_bin + _BINS, n_bins))
        if not is_dense:
            _list_entries(left, bins, values, offsets, starts)
        for tile in range(len(sums)):
            first_row = max(0, tile * _LANES - diagonal)
            if first_row >= n_rows:
                break
            for lane in range(min(_LANES, len(right) - tile * _LANES)):
                column = right[tile * _LANES + lane][bins]
                for index in range(len(column)):
                    panel[index * _LANES + lane] = column[index]
            n_dense = (n_rows - first_row) // 4 * 4 * is_dense
            for row in range(first_row, first_row + n_dense, 4):
                _add_dense(left, row, bins, panel, sums[tile])
            rest = slice(first_row + n_dense, n_rows)
            if is_dense:
                _list_entries(left[rest], bins, values, offsets, starts[rest.start :])
            for row in range(rest.start, n_rows):
                total = splat(np.float32(0), _LANES)
                if chi_squared:
                    for entry in range(starts[row], starts[row + 1]):
                        x, y = values[entry], load(panel, offsets[entry], _LANES)
                        total += (x + x) * y / (x + y)
                else:
                    for entry in range(starts[row], starts[row + 1]):
                        x, y = values[entry], load(panel, offsets[entry], _LANES)
                        total += minimum_of_positives(x, y)
                offset = (tile * n_rows + row) * _LANES
                store(sums, offset, load(sums, offset, _LANES) + total)
    return sums


@compiled
def _add_dense(
    left: np.ndarray, row: int, bins: slice, panel: np.ndarray, sums: np.ndarray
) -> None:
    """Four rows with few zeros share each load from the panel."""
    w, x, y, z = left[row][bins], left[row + 1][bins], left[row + 2][bins], left[row + 3][bins]
    for lane in range(0, _LANES, _STRIP):
        a = b = c = d = splat(np.float32(0), _STRIP)
        for index in range(len(w)):
            strip = load(panel, index * _LANES + lane, _STRIP)
            a += minimum_of_positives(w[index], strip)
            b += minimum_of_positives(x[index], strip)
            c += minimum_of_positives(y[index], strip)
            d += minimum_of_positives(z[index], strip)
        for below, total in enumerate((a, b, c, d)):
            offset = (row + below) * _LANES + lane
            store(sums, offset, load(sums, offset, _STRIP) + total)


@compiled
def _list_entries(
    left: np.ndarray, bins: slice, values: np.ndarray, offsets: np.ndarray, starts: np.ndarray
) -> None:
    count = starts[0] = np.uint64(0)
    for row in range(len(left)):
        part = left[row][bins]
        for index in range(len(part)):
            values[count], offsets[count] = part[index], index * _LANES
            count += np.uint64(part[index] > 0)
        starts[row + 1] = count
