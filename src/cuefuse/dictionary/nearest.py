"""The nearest centroid of each byte descriptor, exactly; of equally near ones, the first.

Distances are |c|^2 - 2 x.c in integers. What does not suit `byte_tiles`, and any other processor,
goes through floats that are wide enough to hold the integers.
"""

from functools import cached_property

import numpy as np

from cuefuse._native.simd import aligned, compiled, load, minimum, store
from cuefuse.dictionary.byte_tiles import (
    LANES,
    TILE,
    as_tiles,
    largest_half,
    padded,
    suits_bytes,
    tile_products,
)
from cuefuse.dictionary.shortlist import Shortlist

_BLOCK, _FLOAT_ROWS = 48, 512
# A key holds a distance in its upper bits and the number of a vector of words in its lower 12.
_VECTOR_BITS = 12
_MOST_WORDS = LANES << _VECTOR_BITS
_INT32_MAX, _INT64_MAX = np.iinfo(np.int32).max, np.iinfo(np.int64).max


class WordSearch:
    """Searches (k, d) uint8 centroids. What it works out about them serves every later call."""

    def __init__(self, centroids: np.ndarray) -> None:
        self.centroids, self._words = centroids, padded(centroids)
        self._half = largest_half(self._words)

    def nearest(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the index of a centroid for each row of (n, d) uint8."""
        if descriptors.shape[1] != self.centroids.shape[1]:
            raise ValueError(
                f"Descriptors have {descriptors.shape[1]} values and centroids "
                f"{self.centroids.shape[1]}."
            )
        rows = padded(descriptors)
        if len(self._words) > _MOST_WORDS or not suits_bytes(largest_half(rows), self._half):
            return _search_in_floats(descriptors, self.centroids)
        wanted, places = _one_flat_row(rows.view(np.int32))
        if self._shortlist:
            return self._shortlist.nearest(descriptors, wanted)[places]
        return _search(rows.view(np.int32), wanted, *self._tiles)[places]

    @cached_property
    def _shortlist(self) -> Shortlist | None:
        return Shortlist.of(self.centroids)

    @cached_property
    def _tiles(self) -> tuple[np.ndarray, np.ndarray]:
        return as_tiles(self._words)


def nearest_centroid(descriptors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    return WordSearch(centroids).nearest(descriptors)


def nearest_candidate(
    descriptors: np.ndarray, centroids: np.ndarray, lists: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """Return each descriptor's nearest centroid among `candidates[lists[descriptor]]`."""
    rows, words = padded(descriptors), padded(centroids)
    is_int8 = len(words) <= _MOST_WORDS and suits_bytes(largest_half(rows), largest_half(words))
    nearest = np.empty(len(rows), np.int64)
    for number in np.unique(lists):
        members, listed = np.flatnonzero(lists == number), candidates[number]
        if is_int8:
            found = _search(rows.view(np.int32), members, *as_tiles(words[listed]))
        else:
            found = _search_in_floats(rows[members], words[listed])
        nearest[members] = listed[found]
    return nearest


@compiled
def _one_flat_row(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to search, and each row's place among them. Flat regions are all zeros."""
    wanted, places = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    count, flat = 0, -1
    for row in range(len(rows)):
        bits = np.int32(0)
        for quad in range(rows.shape[1]):
            bits |= rows[row, quad]
        wanted[count] = row
        if bits or flat < 0:
            places[row], flat = count, flat if bits else count
            count += 1
        else:
            places[row] = flat
    return wanted[:count], places


@compiled
def _search(
    rows: np.ndarray, wanted: np.ndarray, tiles: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    nearest, best = np.empty(len(wanted), np.int64), aligned(_BLOCK * LANES)
    block, keys = np.zeros((_BLOCK, rows.shape[1]), np.int32), aligned(len(tiles) * TILE)
    keys[:] = _INT32_MAX
    for word in range(len(lengths)):
        keys[word] = (lengths[word] << _VECTOR_BITS) + word // LANES
    for first in range(0, len(wanted), _BLOCK):
        count = min(_BLOCK, len(wanted) - first)
        for row in range(count):
            source = rows[wanted[first + row]]
            for quad in range(len(source)):
                block[row, quad] = source[quad]
        best[:] = _INT32_MAX
        _meet(block, tiles, keys, best)
        for row in range(count):
            winner = _INT64_MAX
            for lane in range(LANES):
                winner = min(
                    winner, int(np.int64(best[np.uint64(row * LANES + lane)])) * LANES + lane
                )
            nearest[first + row] = winner & (_MOST_WORDS - 1)
    return nearest


@compiled
def _meet(block: np.ndarray, tiles: np.ndarray, keys: np.ndarray, best: np.ndarray) -> None:
    """Lower each row's `best` keys by those of every word."""
    scale = np.int32(2 << _VECTOR_BITS)
    for tile in range(len(tiles)):
        start = TILE * tile
        left_keys, right_keys = load(keys, start, LANES), load(keys, start + LANES, LANES)
        for first in range(0, _BLOCK, 4):
            for row, left, right in tile_products(block, first, tiles, tile):
                least = minimum(left_keys - left * scale, right_keys - right * scale)
                store(best, LANES * row, minimum(least, load(best, LANES * row, LANES)))


def _search_in_floats(descriptors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    lengths = np.square(centroids, dtype=np.int64).sum(axis=1)
    largest_product = int(descriptors.max(initial=0)) * int(centroids.sum(axis=1).max())
    exact: type = np.float32 if max(2 * largest_product, lengths.max()) < 1 << 24 else np.float64
    words: np.ndarray = -2 * centroids.T.astype(exact)
    offsets = lengths.astype(exact)
    nearest = np.empty(len(descriptors), np.int64)
    for first in range(0, len(descriptors), _FLOAT_ROWS):
        distances = descriptors[first : first + _FLOAT_ROWS].astype(exact) @ words
        distances += offsets
        nearest[first : first + _FLOAT_ROWS] = distances.argmin(axis=1)
    return nearest
