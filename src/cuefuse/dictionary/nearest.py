"""The nearest centroid of each byte descriptor, exactly; of equally near ones, the first.

Distances are |c|^2 - 2 x.c in integers, since VNNI and AVX2 multiply bytes at four times the rate
of floats. Without VNNI a dot product is kept as two 16-bit sums, each over half of the dimensions.
They cannot overflow if bytes are below 128 and the halves' lengths multiply to less than 65536,
which the cues' scales see to. Anything else, and any other processor, goes through floats that are
wide enough to hold the integers.
"""

import numpy as np

from cuefuse.core.simd import (
    BYTE_LANES,
    HAS_AVX2,
    add_byte_products,
    compiled,
    load,
    minimum,
    splat,
    store,
    whole_sums,
)

# A tile of words stays in the first-level cache while it meets a block of rows.
_LANES, _WORDS, _BLOCK = BYTE_LANES, 2 * BYTE_LANES, 48
# A key holds a distance in its upper bits and the number of a vector of words in its lower 12.
_VECTOR_BITS = 12
_FLOAT_ROWS = 512
_INT32_MAX, _INT64_MAX = np.iinfo(np.int32).max, np.iinfo(np.int64).max


def nearest_centroid(descriptors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the index in (k, d) uint8 `centroids` for each row of (n, d) uint8 `descriptors`."""
    if descriptors.shape[1] != centroids.shape[1]:
        raise ValueError(
            f"Descriptors have {descriptors.shape[1]} values and centroids {centroids.shape[1]}."
        )
    rows, words = _in_fours(descriptors), _in_fours(centroids)
    if _suits_bytes(rows, words):
        return _search(rows.view(np.int32), *_pack(words))
    return _search_in_floats(descriptors, centroids)


def nearest_candidate(
    descriptors: np.ndarray, centroids: np.ndarray, lists: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """Return each descriptor's nearest centroid among `candidates[lists[descriptor]]`."""
    rows, words = _in_fours(descriptors), _in_fours(centroids)
    in_bytes, nearest = _suits_bytes(rows, words), np.empty(len(rows), np.int64)
    for number in np.unique(lists):
        members, listed = np.flatnonzero(lists == number), candidates[number]
        if in_bytes:
            nearest[members] = listed[_search(rows[members].view(np.int32), *_pack(words[listed]))]
        else:
            nearest[members] = listed[_search_in_floats(rows[members], words[listed])]
    return nearest


def _suits_bytes(rows: np.ndarray, words: np.ndarray) -> bool:
    if not HAS_AVX2 or len(words) > _LANES << _VECTOR_BITS:
        return False
    row_bound, word_bound = _largest_half(rows), _largest_half(words)
    return max(row_bound, word_bound) < 1 << 17 and row_bound * word_bound < 1 << 32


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
    """Lay out a tile's words side by side, four bytes of each at a time, with their first keys."""
    quads = words.view(np.int32)
    n_tiles = -(-len(words) // _WORDS)
    tiles = np.zeros((n_tiles, quads.shape[1], _WORDS), np.int32)
    keys = np.full(n_tiles * _WORDS, _INT32_MAX, np.int32)
    for word in range(len(words)):
        for quad in range(quads.shape[1]):
            tiles[word // _WORDS, quad, word % _WORDS] = quads[word, quad]
        length = np.int32(0)
        for value in range(words.shape[1]):
            length = np.int32(length + np.int32(words[word, value]) * np.int32(words[word, value]))
        keys[word] = (length << _VECTOR_BITS) + word // _LANES
    return tiles, keys


@compiled
def _search(rows: np.ndarray, tiles: np.ndarray, keys: np.ndarray) -> np.ndarray:
    nearest, best = np.empty(len(rows), np.int64), np.empty((_BLOCK, _LANES), np.int32)
    block = np.zeros((_BLOCK, rows.shape[1]), np.int32)
    # Flat regions are all zeros, and have the same word, so only the first of them is searched.
    wanted, n_wanted, first_flat = np.empty(len(rows), np.int64), 0, -1
    for row in range(len(rows)):
        bits = np.int32(0)
        for quad in range(rows.shape[1]):
            bits |= rows[row, quad]
        nearest[row], wanted[n_wanted] = -1, row
        if bits or first_flat < 0:
            n_wanted += 1
            first_flat = first_flat if bits else row
    for first in range(0, n_wanted, _BLOCK):
        count = min(_BLOCK, n_wanted - first)
        for row in range(count):
            source = rows[wanted[first + row]]
            for quad in range(len(source)):
                block[row, quad] = source[quad]
        best[:] = _INT32_MAX
        for tile in range(len(tiles)):
            _meet(block, tiles, keys, tile, best)
        for row in range(count):
            winner = _INT64_MAX
            for lane in range(best.shape[1]):
                winner = min(winner, int(np.int64(best[row, lane])) * _LANES + lane)
            nearest[wanted[first + row]] = winner & ((_LANES << _VECTOR_BITS) - 1)
    for row in range(len(rows)):
        if nearest[row] < 0:
            nearest[row] = nearest[first_flat]
    return nearest


@compiled
def _meet(
    block: np.ndarray, tiles: np.ndarray, keys: np.ndarray, tile: int, best: np.ndarray
) -> None:
    """Lower each row's `best` keys by a tile's. Four rows' sums are in flight at once."""
    n_quads, scale = block.shape[1], np.int32(2 << _VECTOR_BITS)
    left_keys, right_keys = (
        load(keys, _WORDS * tile, _LANES),
        load(keys, _WORDS * tile + _LANES, _LANES),
    )
    for row in range(0, _BLOCK, 4):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(np.int32(0), _LANES)
        for quad in range(n_quads):
            offset = _WORDS * (tile * n_quads + quad)
            left, right = load(tiles, offset, _LANES), load(tiles, offset + _LANES, _LANES)
            x = splat(block[row, quad], _LANES)
            a0, a1 = add_byte_products(a0, x, left), add_byte_products(a1, x, right)
            x = splat(block[row + 1, quad], _LANES)
            b0, b1 = add_byte_products(b0, x, left), add_byte_products(b1, x, right)
            x = splat(block[row + 2, quad], _LANES)
            c0, c1 = add_byte_products(c0, x, left), add_byte_products(c1, x, right)
            x = splat(block[row + 3, quad], _LANES)
            d0, d1 = add_byte_products(d0, x, left), add_byte_products(d1, x, right)
        for index, (left, right) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
            least = minimum(
                left_keys - whole_sums(left) * scale, right_keys - whole_sums(right) * scale
            )
            offset = _LANES * (row + index)
            store(best, offset, minimum(least, load(best, offset, _LANES)))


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
