"""The nearest centroid of each byte descriptor, exactly; of equally near ones, the first.

Distances are |c|^2 - 2 x.c in integers. AVX2 multiplies 32 bytes at once and adds the products in
pairs, four times the rate of float arithmetic, as long as the sums stay in 16 bits. A dot product
is kept as two such sums, each over half of the dimensions. They cannot overflow if bytes are below
128 and the halves' lengths multiply to less than 65536, which the cues' scales see to. Anything
else, and any other processor, goes through floats that are wide enough to hold the integers.
"""

import numpy as np

from cuefuse.simd import (
    HAS_AVX2,
    add_byte_products,
    add_halves,
    compiled,
    load,
    minimum,
    splat,
    store,
)

_ROWS, _WORDS = 4, 16
# A key holds a distance in its upper bits and a block of 8 words in its lower 12.
_BLOCK_BITS = 12
_FLOAT_ROWS = 512


def nearest_centroid(descriptors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the index in (k, d) uint8 `centroids` for each row of (n, d) uint8 `descriptors`."""
    if descriptors.shape[1] != centroids.shape[1]:
        raise ValueError(
            f"Descriptors have {descriptors.shape[1]} values and centroids {centroids.shape[1]}."
        )
    rows, words = _in_fours(descriptors), _in_fours(centroids)
    if HAS_AVX2 and len(centroids) <= 8 << _BLOCK_BITS:
        row_bound, word_bound = _largest_half(rows), _largest_half(words)
        if max(row_bound, word_bound) < 1 << 17 and row_bound * word_bound < 1 << 32:
            return _search(rows.view(np.int32), *_pack(words))
    return _search_in_floats(descriptors, centroids)


def _in_fours(array: np.ndarray) -> np.ndarray:
    if array.shape[1] % 4 == 0:
        return np.ascontiguousarray(array)
    padded = np.zeros((len(array), -(-array.shape[1] // 4) * 4), np.uint8)
    padded[:, : array.shape[1]] = array
    return padded


@compiled
def _largest_half(rows: np.ndarray) -> int:
    """Bound the squared length of either half of any row; 2**17 if a byte is above 127."""
    largest, bits = 0, np.uint8(0)
    for index in range(len(rows)):
        row, whole = rows[index], np.int32(0)
        for value in range(len(row)):
            whole = np.int32(whole + np.int32(row[value]) * np.int32(row[value]))
            bits |= row[value]
        if whole < 1 << 16:
            largest = max(largest, int(whole))
            continue
        half = 0
        for value in range(0, len(row), 4):
            half += int(np.int64(row[value]) ** 2 + np.int64(row[value + 1]) ** 2)
        largest = max(largest, half, int(whole - half))
    return 1 << 17 if bits > 127 else largest


@compiled
def _pack(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay out 16 words side by side, four bytes of each at a time, with their starting keys."""
    quads = words.view(np.int32)
    n_tiles = -(-len(words) // _WORDS)
    tiles = np.zeros((n_tiles, quads.shape[1], _WORDS), np.int32)
    keys = np.full(n_tiles * _WORDS, np.iinfo(np.int32).max, np.int32)
    for word in range(len(words)):
        for quad in range(quads.shape[1]):
            tiles[word // _WORDS, quad, word % _WORDS] = quads[word, quad]
        length = np.int32(0)
        for value in range(words.shape[1]):
            length = np.int32(length + np.int32(words[word, value]) * np.int32(words[word, value]))
        keys[word] = (length << _BLOCK_BITS) + word // 8
    return tiles, keys


@compiled
def _improve(best: object, keys: np.ndarray, tile: int, left: object, right: object) -> object:
    scale = np.int32(2 << _BLOCK_BITS)
    best = minimum(best, load(keys, _WORDS * tile, 8) - add_halves(left) * scale)
    return minimum(best, load(keys, _WORDS * tile + 8, 8) - add_halves(right) * scale)


@compiled
def _search(rows: np.ndarray, tiles: np.ndarray, keys: np.ndarray) -> np.ndarray:
    n_rows, n_quads = rows.shape
    nearest, lanes = np.empty(n_rows, np.int64), np.empty(8, np.int32)
    for first in range(0, n_rows, _ROWS):
        last = n_rows - 1
        a, b = rows[first], rows[min(first + 1, last)]
        c, d = rows[min(first + 2, last)], rows[min(first + 3, last)]
        best_a = best_b = best_c = best_d = splat(np.int32(np.iinfo(np.int32).max), 8)
        for tile in range(len(tiles)):
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(np.int32(0), 8)
            for quad in range(n_quads):
                offset = _WORDS * (tile * n_quads + quad)
                left, right = load(tiles, offset, 8), load(tiles, offset + 8, 8)
                x = splat(a[quad], 8)
                a0, a1 = add_byte_products(a0, x, left), add_byte_products(a1, x, right)
                x = splat(b[quad], 8)
                b0, b1 = add_byte_products(b0, x, left), add_byte_products(b1, x, right)
                x = splat(c[quad], 8)
                c0, c1 = add_byte_products(c0, x, left), add_byte_products(c1, x, right)
                x = splat(d[quad], 8)
                d0, d1 = add_byte_products(d0, x, left), add_byte_products(d1, x, right)
            best_a, best_b = (
                _improve(best_a, keys, tile, a0, a1),
                _improve(best_b, keys, tile, b0, b1),
            )
            best_c, best_d = (
                _improve(best_c, keys, tile, c0, c1),
                _improve(best_d, keys, tile, d0, d1),
            )
        for row, best in enumerate((best_a, best_b, best_c, best_d)):
            store(lanes, 0, best)
            winner = np.int64(lanes[0]) * 8
            for lane in range(1, 8):
                winner = min(winner, np.int64(lanes[lane]) * 8 + lane)
            nearest[min(first + row, last)] = winner & ((8 << _BLOCK_BITS) - 1)
    return nearest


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
