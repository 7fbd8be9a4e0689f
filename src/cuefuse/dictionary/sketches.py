"""Short sketches of descriptors, which are never further apart than the descriptors are.

If a matrix T lengthens no vector, |x|^2 = |Tx|^2 + r(x)^2 defines the length r of the rest, and

    |x - c|^2 >= |Tx - Tc|^2 + (r(x) - r(c))^2.

The sketch is (Tx, r(x)). With a dictionary's principal axes as T, the two sides nearly agree.
Clipping to bytes lengthens no distance, and what rounding adds is returned with each sketch.
"""

from typing import NamedTuple

import numpy as np

from cuefuse._native.simd import compiled, load, pair_products, splat, store, total
from cuefuse.dictionary.byte_tiles import LANES

#: Sketches are made and searched this many at a time.
BLOCK = 16
# A sketch's length is a multiple of this. 128 values get 48, and 384 get 96.
_STRIP, _LENGTH_A_ROOT = 16, 4.5
# With less of the words' variance in the sketches, too few words are ruled out.
_LEAST_VARIANCE = 0.88
# Axes are 16-bit integers in these units.
_UNIT = 2.0**-14
_MIDDLE, _TOP, _HALF = np.float32(64), np.float32(127), np.float32(0.5)


class Axes(NamedTuple):
    mean: np.ndarray
    #: (dimension / 2, length) int32, each two values of an axis. The last axis is left for r.
    pairs: np.ndarray


def sketch_axes(words: np.ndarray, dimension: int) -> Axes | None:
    """Fit axes to words that were padded from `dimension`; None if sketches would save no work."""
    length = _STRIP * max(1, round(_LENGTH_A_ROOT * dimension**0.5 / _STRIP))
    if 5 * length > 2 * dimension:
        return None
    mean = words.mean(axis=0).astype(np.int16)
    centred = (words - mean).astype(np.float32)
    variances, principal = np.linalg.eigh((centred.T @ centred).astype(float))
    if variances[1 - length :].sum() <= _LEAST_VARIANCE * variances.sum():
        return None
    # A random turn spreads the variance evenly, so that few values need clipping.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(length - 1, length - 1)))[0]
    # Shortened by the most that rounding could lengthen a vector.
    gain = 1 / _UNIT - (length * len(mean)) ** 0.5 / 2
    axes = np.zeros((length, len(mean)), np.int16)
    axes[:-1] = np.rint(gain * principal[:, 1 - length :] @ turn).T
    return Axes(mean, np.ascontiguousarray(axes.view(np.int32).T))


@compiled
def sketch(
    rows: np.ndarray, wanted: np.ndarray, mean: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the wanted rows' sketches, in whole blocks, and how far rounding moved each."""
    length, n_padded = pairs.shape[1], -(-len(wanted) // BLOCK) * BLOCK
    sketches, errors = np.empty((n_padded, length), np.uint8), np.empty(n_padded, np.float32)
    centred, energies = np.empty((BLOCK, len(mean)), np.int16), np.empty(BLOCK, np.float32)
    sums = np.empty(BLOCK * length, np.int32)
    squares, shifts = np.empty(len(sums), np.float32), np.empty(len(sums), np.float32)
    for first in range(0, n_padded, BLOCK):
        for row in range(BLOCK):
            source, out = rows[wanted[min(first + row, len(wanted) - 1)]], centred[row]
            energy = np.int32(0)
            for value in range(len(out)):
                out[value] = difference = np.int16(np.int16(source[value]) - mean[value])
                energy = np.int32(energy + np.int32(difference) * np.int32(difference))
            energies[row] = energy
        _project(centred.view(np.int32), pairs, sums)
        values = sketches[first : first + BLOCK].reshape(-1)
        for index in range(len(sums)):
            along = np.float32(sums[index]) * np.float32(_UNIT)
            clipped = min(max(along + _MIDDLE, np.float32(0)), _TOP)
            values[index] = rounded = np.int32(clipped + _HALF)
            shift = np.float32(rounded) - clipped
            squares[index], shifts[index] = along * along, shift * shift
        for row in range(BLOCK):
            captured = moved = splat(np.float32(0), _STRIP)
            for offset in range(row * length, (row + 1) * length, _STRIP):
                captured += load(squares, offset, _STRIP)
                moved += load(shifts, offset, _STRIP)
            rest = np.sqrt(max(energies[row] - total(captured), np.float32(0)))
            sketches[first + row, length - 1] = np.int32(min(rest, _TOP) + _HALF)
            # The rest is off by half a level from rounding, and by less from single precision.
            errors[first + row] = np.sqrt(total(moved) + np.float32(1))
    return sketches, errors


@compiled
def _project(rows: np.ndarray, pairs: np.ndarray, sums: np.ndarray) -> None:
    length = pairs.shape[1]
    for strip in range(0, length, LANES):
        for row in range(0, BLOCK, 4):
            a = b = c = d = splat(np.int32(0), LANES)
            for pair in range(len(pairs)):
                axes = load(pairs, pair * length + strip, LANES)
                a += pair_products(splat(rows[row, pair], LANES), axes)
                b += pair_products(splat(rows[row + 1, pair], LANES), axes)
                c += pair_products(splat(rows[row + 2, pair], LANES), axes)
                d += pair_products(splat(rows[row + 3, pair], LANES), axes)
            for below, along in enumerate((a, b, c, d)):
                store(sums, (row + below) * length + strip, along)
