"""The nearest word, exactly, from among the few whose sketches leave them a chance.

The word with the nearest sketch is a first guess. Any better word has its sketch within the guess's
true distance, give or take rounding, and only those words are compared in full.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from cuefuse._native.simd import (
    add_byte_products,
    aligned,
    compiled,
    inlined,
    least,
    load,
    marks_up_to,
    minimum,
    splat,
    store,
    total,
    whole_sums,
)
from cuefuse.dictionary.byte_tiles import (
    LANES,
    TILE,
    as_tiles,
    padded,
    squared_length,
    tile_products,
)
from cuefuse.dictionary.sketches import BLOCK, Axes, sketch, sketch_axes

# A key holds a squared distance above a word's number, counted from the least int32. A distance
# that does not fit, or a 16-bit sum that overflows, wraps round to a smaller one: still a bound.
_WORD_BITS = 15
_WORD_MASK, _KEY_ZERO, _KEY_SPAN = (1 << _WORD_BITS) - 1, -(1 << 31), 1 << 32 - _WORD_BITS
# The words that one integer marks.
_MARKS = 64
# With fewer, comparing with them all is as quick.
_FEWEST_WORDS = 800


class Shortlist:
    """Searches words whose bytes suit `byte_tiles`."""

    def __init__(self, words: np.ndarray, axes: Axes) -> None:
        sketches, errors = sketch(words, np.arange(len(words)), *axes)
        self._axes, self._error = axes, errors.max()
        self._tiles, lengths = as_tiles(sketches)
        self._keys = ((lengths << _WORD_BITS) + np.arange(len(words)) + _KEY_ZERO).astype(np.int32)
        self._words, self._lengths = aligned(words.size // 4), as_tiles(words)[1]
        self._words[:] = words.view(np.int32).ravel()

    @classmethod
    def of(cls, centroids: np.ndarray) -> "Shortlist | None":
        """Return None where it would save no work."""
        if not _FEWEST_WORDS <= len(centroids) <= _WORD_MASK:
            return None
        # Copies of the last word are never chosen, since the first of equals is.
        words = np.pad(
            padded(centroids, 4 * LANES), ((0, -len(centroids) % _MARKS), (0, 0)), "edge"
        )
        axes = sketch_axes(words, centroids.shape[1])
        return cls(words, axes) if axes else None

    def nearest(self, descriptors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        rows = padded(descriptors, 4 * LANES)
        sketches, errors = sketch(rows, wanted, *self._axes)
        short = sketches, errors + self._error, self._tiles, self._keys
        # As a tuple, so that the compiler knows their number.
        strips = tuple(range(0, rows.shape[1] // 4, LANES))
        return _search(*short, rows.view(np.int32), wanted, self._words, self._lengths, strips)


@compiled
def _search(
    sketches: np.ndarray,
    errors: np.ndarray,
    tiles: np.ndarray,
    word_keys: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    words: np.ndarray,
    lengths: np.ndarray,
    strips: tuple[int, ...],
) -> np.ndarray:
    n_quads, best = rows.shape[1], np.empty(len(sketches), np.int64)
    keys, lowest = aligned(BLOCK * len(lengths)), aligned(BLOCK * LANES)
    block, own_keys, limits = aligned(BLOCK * n_quads), aligned(BLOCK), aligned(BLOCK)
    marks, quads = np.empty((len(keys) // _MARKS + 1, 2), np.uint64), sketches.view(np.int32)
    for first in range(0, len(wanted), BLOCK):
        for row in range(BLOCK):
            source = wanted[min(first + row, len(wanted) - 1)] * n_quads
            for strip in strips:
                store(block, row * n_quads + strip, load(rows, source + strip, LANES))
            own_keys[row] = squared_length(sketches[first + row]) << _WORD_BITS
            store(lowest, row * LANES, splat(np.int32(-1 - _KEY_ZERO), LANES))
        _bound(quads[first:], own_keys, tiles, word_keys, keys, lowest)
        for row in range(BLOCK):
            guess = least(load(lowest, row * LANES, LANES)) & _WORD_MASK
            distance = lengths[guess] - 2 * _dot(block, row, words, guess, strips)
            best[first + row] = (distance << _WORD_BITS) + guess
            reach = np.sqrt(np.float32(distance + _dot(block, row, block, row, strips)))
            reach += errors[first + row]
            limits[row] = (min(int(reach * reach) + 2, _KEY_SPAN) << _WORD_BITS) + _KEY_ZERO - 1
        _compare(keys, limits, marks, block, words, lengths, strips, best[first:])
    for row in range(len(wanted)):
        best[row] &= _WORD_MASK
    return best[: len(wanted)]


@compiled
def _bound(
    sketches: np.ndarray,
    own_keys: np.ndarray,
    tiles: np.ndarray,
    word_keys: np.ndarray,
    keys: np.ndarray,
    lowest: np.ndarray,
) -> None:
    """Fill in a block's keys, as (words / 64, rows, 64), and each row's lowest in each lane."""
    scale = np.int32(2 << _WORD_BITS)
    for tile in range(len(tiles)):
        start = TILE * tile
        offset = start // _MARKS * _MARKS * BLOCK + start % _MARKS
        left_keys, right_keys = load(word_keys, start, LANES), load(word_keys, start + LANES, LANES)
        for first in range(0, BLOCK, 4):
            for row, left_sums, right_sums in tile_products(sketches, first, tiles, tile):
                own = own_keys[np.uint64(row)]
                left, right = (
                    left_keys - left_sums * scale + own,
                    right_keys - right_sums * scale + own,
                )
                store(keys, offset + row * _MARKS, left)
                store(keys, offset + row * _MARKS + LANES, right)
                so_far = load(lowest, row * LANES, LANES)
                store(lowest, row * LANES, minimum(minimum(left, right), so_far))


@compiled
def _compare(
    keys: np.ndarray,
    limits: np.ndarray,
    marks: np.ndarray,
    block: np.ndarray,
    words: np.ndarray,
    lengths: np.ndarray,
    strips: tuple[int, ...],
    best: np.ndarray,
) -> None:
    """Lower each row's `best` by the words within its limit.

    No processor can predict which those are, so they are listed and taken off without branches.
    """
    count, one = np.uint64(0), np.uint64(1)
    for start in range(0, len(lengths), _MARKS):
        for row in range(BLOCK):
            found = marks_up_to(load(keys, start * BLOCK + row * _MARKS, _MARKS), limits[row])
            marks[count, 0], marks[count, 1] = found, (row << _WORD_BITS) + start
            count += np.uint64(found != 0)
    while count:
        n_left = np.uint64(0)
        for index in range(count):
            found, place = marks[index, 0], marks[index, 1]
            owner = place >> np.uint64(_WORD_BITS)
            word = (place & np.uint64(_WORD_MASK)) + trailing_zeros(found)
            distance = lengths[word] - 2 * _dot(
                block, np.int64(owner), words, np.int64(word), strips
            )
            best[owner] = min(best[owner], (distance << _WORD_BITS) + np.int64(word))
            others = found & (found - one)
            marks[n_left, 0], marks[n_left, 1] = others, place
            n_left += np.uint64(others != 0)
        count = n_left


@inlined
def _dot(rows: np.ndarray, row: int, words: np.ndarray, word: int, strips: tuple[int, ...]) -> int:
    n_quads, sums = LANES * len(strips), splat(np.int32(0), LANES)
    for strip in range(0, n_quads, LANES):
        x, y = load(rows, row * n_quads + strip, LANES), load(words, word * n_quads + strip, LANES)
        sums = add_byte_products(sums, x, y)
    return int(total(whole_sums(sums)))
