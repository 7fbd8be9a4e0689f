"""Pairs of pictures that share keypoints, found by sorting their codes in several bit orders.

Codes that differ in few bits often sort side by side, so each is compared only
with its next few neighbours, and the work does not grow with how alike the pictures are. The
sorting is external: memory holds one part of the codes at a time.
"""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from cuefuse.datasets.near_copies.signature import KEYPOINT, N_KEYPOINTS, places
from cuefuse.errors import InputError
from cuefuse.storage.spools import Buckets

_ORDERS, WINDOW, _CANDIDATES = 24, 3, 8
# A match is a Hamming distance in 4 bits, above a keypoint's index in 28 (4 million pictures).
_INDEX_BITS, _TOO_FAR = 28, 15
_NO_MATCH = _TOO_FAR << _INDEX_BITS
# Keypoints at a time, of whole pictures: to sort, and to count votes of.
_PART, _BLOCK = 4096 * N_KEYPOINTS, 256 * N_KEYPOINTS
# Codes whose keys share this many first bits are sorted together.
_PREFIX_BITS = 12
_SHAPE = np.dtype([(name, KEYPOINT[name]) for name in ("place", "angle", "level")])
_KEYED = np.dtype([("key", "u8"), ("code", "u8")])
_MATCHED = np.dtype([("index", "u4"), ("matches", "u4", WINDOW)])


def proposals(keypoints: Iterable[np.ndarray], owners: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) indices of pictures with different owners, the likest first.

    `keypoints` gives `N_KEYPOINTS` for each picture in turn.
    """
    if (count := len(owners) * N_KEYPOINTS) > 1 << _INDEX_BITS:
        raise InputError(
            "The search for copies takes 4 million images. Set group_near_copies=false."
        )
    codes, shapes, waiting = Buckets(np.uint64), Buckets(_SHAPE), iter(keypoints)
    for part in range(n_parts := math.ceil(count / _PART)):
        some = np.concatenate(list(itertools.islice(waiting, _PART // N_KEYPOINTS)))
        codes.put(part, some["code"])
        shapes.put(part, some[["place", "angle", "level"]].astype(_SHAPE))
    ranked = np.concatenate(list(_all_votes(_matches(codes, owners, n_parts), shapes, count)))
    return ranked[np.argsort(-ranked[:, 2], kind="stable"), :2]


def _all_votes(best: Buckets, stored: Buckets, count: int) -> Iterator[np.ndarray]:
    shapes, starts = np.empty(count, _SHAPE), range(0, count, _PART)
    for part, start in enumerate(starts):
        shapes[start : start + _PART] = stored.take(part)
    for part, start in enumerate(starts):
        matches = best.take(part).reshape(-1, WINDOW)
        for first in range(0, len(matches), _BLOCK):
            yield _votes(shapes, matches[first : first + _BLOCK], start + first)


def _matches(codes: Buckets, owners: np.ndarray, n_parts: int) -> Buckets:
    """Return by part each code's best match at each offset in the sorted orders.

    With a single best match, exact duplicates would hide their other copies from each other.
    """
    best, random = Buckets(np.uint32), np.random.default_rng(0)
    for part in range(n_parts):
        best.put(part, np.full((len(codes.take(part)), WINDOW), _NO_MATCH, np.uint32))
    for _ in range(_ORDERS):
        tables, keyed, found = _key_tables(random), Buckets(_KEYED), Buckets(_MATCHED)
        for part in range(n_parts):
            records = _keyed(codes.take(part), part * _PART, tables)
            prefixes = (records["key"] >> np.uint64(64 - _PREFIX_BITS)).astype(np.intp)
            keyed.deal(prefixes * 2654435761 % 65521 % n_parts, records)
        for part in range(n_parts):
            records = _neighbours(keyed.take(part), owners)
            found.deal(records["index"] // _PART, records)
        earlier, best = best, Buckets(np.uint32)
        for part in range(n_parts):
            matches, records = earlier.take(part).reshape(-1, WINDOW).copy(), found.take(part)
            rows = records["index"] % _PART
            matches[rows] = np.minimum(matches[rows], records["matches"])
            best.put(part, matches)
    return best


def _key_tables(random: np.random.Generator) -> list[np.ndarray]:
    """Return for each 16 bits of a code where they go in the upper half of a key, if anywhere."""
    tables = []
    for targets in random.permutation(64).reshape(4, 16).tolist():
        table = np.zeros(1, np.uint64)
        for target in targets:
            table = np.append(table, table | np.uint64(1 << target if target >= 32 else 0))
        tables.append(table)
    return tables


def _keyed(codes: np.ndarray, first: int, tables: list[np.ndarray]) -> np.ndarray:
    """Give the keypoints that exist a key, whose lower half is their index."""
    present = np.flatnonzero(codes)
    codes, keys = codes[present], (first + present).astype(np.uint64)
    for column, table in enumerate(tables):
        keys |= table.take(codes.view("<u2")[column::4])
    return np.column_stack([keys, codes]).view(_KEYED)[:, 0]


def _neighbours(records: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Sort some codes, and return those that match one of their next few neighbours."""
    order = np.argsort(records["key"])
    codes, indices = records["code"].take(order), records["key"].take(order).astype(np.uint32)
    owner, best = (
        owners.take(indices // N_KEYPOINTS),
        np.full((WINDOW, len(codes)), _NO_MATCH, "u4"),
    )
    for offset, found in enumerate(best, 1):
        early, late = slice(-offset), slice(offset, None)
        bits = np.bitwise_count(codes[early] ^ codes[late]).astype(np.uint32)
        is_void = (bits > _TOO_FAR) | (owner[early] == owner[late])
        bits = np.where(is_void, _TOO_FAR, bits) << _INDEX_BITS
        found[early] = np.minimum(found[early], bits | indices[late])
        found[late] = np.minimum(found[late], bits | indices[early])
    rows = np.flatnonzero(best.min(axis=0) < _NO_MATCH)
    return np.ascontiguousarray(np.vstack([indices[rows], best[:, rows]]).T).view(_MATCHED)[:, 0]


def _votes(shapes: np.ndarray, matches: np.ndarray, first: int) -> np.ndarray:
    """Return rows of a picture, one of its best candidates, and the weight of their matches."""
    bits, others = np.divmod(matches.astype(int), 1 << _INDEX_BITS)
    is_match, count = bits < _TOO_FAR, len(shapes) // N_KEYPOINTS
    ones, others, bits = first + np.nonzero(is_match)[0], others[is_match], bits[is_match]
    weights = (20 - bits) * _plausibility(shapes.take(ones), shapes.take(others))
    # A keypoint votes once for a picture.
    once = np.unique(ones * count + others // N_KEYPOINTS, return_index=True)[1]
    pairs = ones // N_KEYPOINTS * count + others // N_KEYPOINTS
    pairs, which = np.unique(pairs[once], return_inverse=True)
    votes = np.bincount(which, weights[once])
    order = np.lexsort((-votes, pairs // count))
    a, b = np.divmod(pairs[order], count)
    is_best = np.arange(len(a)) - np.searchsorted(a, a) < _CANDIDATES
    return np.column_stack([a, b, votes[order]])[is_best].astype(np.int32)


def _plausibility(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Weigh matches by how little they would move the picture's centre, and change its scale."""
    centres = []
    for keypoints in (first, second):
        centre = places(keypoints) * np.exp(-1j * np.pi / 128 * keypoints["angle"])
        centres.append(np.where(keypoints["level"] % 2, centre.conj(), centre))
    steps = first["level"] // 2 - (second["level"] // 2).astype(int)
    return np.exp(-((np.abs(centres[0] - centres[1]) / 0.35) ** 2) - (steps / 2.5) ** 2)
