"""Dot products of byte vectors, which VNNI and AVX2 multiply at four times the rate of floats.

Without VNNI a dot product is held as two 16-bit sums, each over half of the dimensions. They cannot
overflow if bytes are below 128 and the halves' lengths multiply to less than 65536, which the cues'
scales see to.
"""

from typing import Any

import numpy as np

from cuefuse._native.simd import (
    BYTE_LANES,
    HAS_AVX2,
    add_byte_products,
    aligned,
    compiled,
    inlined,
    load,
    splat,
    whole_sums,
)

#: A tile of words stays in the first-level cache while it meets a block of rows.
LANES, TILE = BYTE_LANES, 2 * BYTE_LANES
_TOO_LONG = 1 << 17


def padded(rows: np.ndarray, multiple: int = 4) -> np.ndarray:
    """Append zeros to each row, up to a multiple of so many bytes."""
    missing = -rows.shape[1] % multiple
    return np.pad(rows, ((0, 0), (0, missing))) if missing else np.ascontiguousarray(rows)


def suits_bytes(row_half: int, word_half: int) -> bool:
    """Tell from the `largest_half` of the rows and of the words."""
    return HAS_AVX2 and max(row_half, word_half) < _TOO_LONG and row_half * word_half < 1 << 32


@compiled
def largest_half(rows: np.ndarray) -> int:
    """Bound the squared length of either half of any row; too long if a byte is above 127."""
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
    return _TOO_LONG if bits > 127 else largest


@compiled
def squared_length(row: np.ndarray) -> np.int32:
    length = np.int32(0)
    for value in range(len(row)):
        length = np.int32(length + np.int32(row[value]) * np.int32(row[value]))
    return length


@compiled
def as_tiles(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay out a tile's words side by side, four bytes of each at a time, with squared lengths."""
    quads, lengths = words.view(np.int32), np.empty(len(words), np.int64)
    n_tiles, n_quads = -(-len(words) // TILE), quads.shape[1]
    tiles = aligned(n_tiles * n_quads * TILE).reshape(n_tiles, n_quads, TILE)
    for word in range(len(words)):
        lengths[word] = squared_length(words[word])
        for quad in range(n_quads):
            tiles[word // TILE, quad, word % TILE] = quads[word, quad]
    return tiles, lengths


@inlined
def tile_products(quads: np.ndarray, row: int, tiles: np.ndarray, tile: int) -> Any:
    """Return four rows, each with its dot products with a tile's words as two vectors."""
    n_quads = quads.shape[1]
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(np.int32(0), LANES)
    for quad in range(n_quads):
        offset = TILE * (tile * n_quads + quad)
        left, right = load(tiles, offset, LANES), load(tiles, offset + LANES, LANES)
        # Unsigned, so that no index is checked for counting from the end.
        x = splat(quads[np.uint64(row), quad], LANES)
        a0, a1 = add_byte_products(a0, x, left), add_byte_products(a1, x, right)
        x = splat(quads[np.uint64(row + 1), quad], LANES)
        b0, b1 = add_byte_products(b0, x, left), add_byte_products(b1, x, right)
        x = splat(quads[np.uint64(row + 2), quad], LANES)
        c0, c1 = add_byte_products(c0, x, left), add_byte_products(c1, x, right)
        x = splat(quads[np.uint64(row + 3), quad], LANES)
        d0, d1 = add_byte_products(d0, x, left), add_byte_products(d1, x, right)
    return (
        (row, whole_sums(a0), whole_sums(a1)),
        (row + 1, whole_sums(b0), whole_sums(b1)),
        (row + 2, whole_sums(c0), whole_sums(c1)),
        (row + 3, whole_sums(d0), whole_sums(d1)),
    )
