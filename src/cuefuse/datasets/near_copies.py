"""Photos that were saved again, resized, slightly cropped or brightened, found from thumbnails.

Trees of random splits propose pairs whose coarse shading is alike, in about linear time. A pair
counts only if, once aligned, its fine detail agrees all over: distinct photos of one scene or
texture share the first, but not the second.
"""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

#: Raise this when the same thumbnails would give other pairs.
VERSION = 1
SIDE, _COLOUR_SIDE = 32, 4
_FREQUENCIES, _TREES, _LEAF = 7, 12, 384
_NEIGHBOURS = 12
_COARSE_LIKENESS, _FINE_LIKENESS = 0.75, 0.9
# A texture, whose shading varies by less than this, must be more alike: two takes of one surface
# can agree as well as a photo and its crop do.
_TEXTURE_DEVIATION, _TEXTURE_LIKENESS = 20, 0.96
# How far alignment may move a corner, and magnify, as shares of the side.
_MOST_MOTION = 0.15
# In grey levels: detail below this is the noise of compression.
_FAINT = 1.5
_ALIGNMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-3)


def thumbnail(rgb: np.ndarray) -> bytes:
    """Return grey levels, squeezed to a square, and then a few colours."""
    small = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    colours = cv2.resize(small, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).tobytes() + colours.tobytes()


def near_copies(
    thumbnails: Sequence[bytes], contrasts: Sequence[float], groups: Iterable[list[int]] = ()
) -> list[tuple[int, int]]:
    """Return enough pairs of indices to connect each set of near copies.

    `contrasts` are the pictures' spans of values, which thumbnails of deep ones do not keep. Pairs
    within one of the `groups` stay together anyway, and are not tried.
    """
    packed = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(len(thumbnails), -1)
    greys = packed[:, : SIDE * SIDE].reshape(-1, SIDE, SIDE)
    colours = packed[:, SIDE * SIDE :].reshape(len(packed), -1, 3)
    sets = [[index] for index in range(len(packed))]
    has_failed, links, owners = np.zeros(len(packed), bool), [], np.arange(len(packed))
    for rows in groups:
        owners[rows] = rows[0]
    blocks = np.array_split(pairs := _proposals(_shading(greys), owners), len(pairs) // 4096 + 1)
    for a, b in (pair for p in blocks for pair in p[~has_failed[p].all(axis=1)].tolist()):
        # Less alike pairs are not tried after a failure, which keeps the work linear.
        if sets[a] is sets[b] or (has_failed[a] and has_failed[b]):
            continue
        is_as_bright = max(contrasts[a], contrasts[b]) <= 2 * min(contrasts[a], contrasts[b])
        if (
            is_as_bright
            and _same_hues(colours[a], colours[b])
            and (_same_detail(greys[a], greys[b]))
        ):
            links.append((a, b))
            smaller, larger = sorted((sets[a], sets[b]), key=len)
            larger += smaller
            for index in smaller:
                sets[index] = larger
        else:
            has_failed[[a, b]] = True
    return links


def _shading(greys: np.ndarray) -> np.ndarray:
    """Return unit vectors of the lowest frequencies, with the border, which crops move, faded."""
    order, positions = np.arange(_FREQUENCIES), (np.arange(SIDE) + 0.5) / SIDE
    waves = np.cos(np.pi * order[:, None] * positions) * np.sin(np.pi * positions) ** 0.5
    # Photos' low frequencies are far stronger, and would drown the rest.
    gains, basis = np.hypot(order[:, None], order).ravel(), np.kron(waves, waves).T
    basis = ((basis - basis.mean(axis=0)) * gains).astype(np.float32)
    blocks = np.array_split(greys.reshape(len(greys), -1), len(greys) // 4096 + 1)
    vectors = np.concatenate([block @ basis for block in blocks])
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > SIDE * _FAINT, vectors / np.maximum(lengths, 1e-6), 0)


def _proposals(vectors: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) indices of alike vectors with different owners, the likest first."""
    random, count, codes = np.random.default_rng(0), len(vectors), [np.empty(0, int)]
    for _ in range(_TREES if count > _LEAF else 1):
        for leaf in _leaves(vectors, np.arange(count), random):
            likeness = np.triu(vectors[leaf] @ vectors[leaf].T, 1)
            is_apart = owners[leaf, None] != owners[leaf]
            rows, columns = np.nonzero((likeness > _COARSE_LIKENESS) & is_apart)
            order = np.lexsort((-likeness[rows, columns], rows))
            best = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < _NEIGHBOURS]
            codes.append(leaf[rows[best]] * count + leaf[columns[best]])
    pairs = np.column_stack(np.divmod(np.unique(np.concatenate(codes)), count))
    blocks = np.array_split(pairs, len(pairs) // 65536 + 1)
    likeness = np.concatenate([(vectors[p[:, 0]] * vectors[p[:, 1]]).sum(axis=1) for p in blocks])
    return pairs[np.argsort(-likeness, kind="stable")]


def _leaves(
    vectors: np.ndarray, members: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    if len(members) <= _LEAF:
        yield np.sort(members)
        return
    first, second = vectors[random.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(vectors[members] @ (first - second))], 2):
        yield from _leaves(vectors, half, random)


def _same_hues(first: np.ndarray, second: np.ndarray) -> bool:
    a, b = ((colours - colours.mean(axis=1, keepdims=True)).ravel() for colours in (first, second))
    faint = 2 * _FAINT * len(a) ** 0.5
    return bool(np.linalg.norm(a - b) <= faint + 0.35 * max(np.linalg.norm(a), np.linalg.norm(b)))


def _same_detail(first: np.ndarray, second: np.ndarray) -> bool:
    """Align two thumbnails, and compare their locally normalised detail."""
    a, b = first.astype(np.float32), second.astype(np.float32)
    is_texture = cv2.blur(a, (5, 5)).std() < _TEXTURE_DEVIATION
    enough = _TEXTURE_LIKENESS if is_texture else _FINE_LIKENESS
    if _correlation(a, b, margin=1) >= enough:
        return True
    try:
        start = np.eye(2, 3, dtype=np.float32)
        warp = cv2.findTransformECC(a, b, start, cv2.MOTION_AFFINE, _ALIGNMENT, None, 3)[1]
    except cv2.error:
        return False
    corners = np.array([[0, 0, SIDE, SIDE], [0, SIDE, 0, SIDE], [1, 1, 1, 1]])
    motion, zoom = np.abs(warp @ corners - corners[:2]).max(), np.abs(np.diag(warp)) + 1e-6
    if max(motion / SIDE, *np.abs(np.log(zoom))) > _MOST_MOTION:
        return False
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    b = cv2.warpAffine(b, warp, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return _correlation(a, b, margin=1 + round(motion)) >= enough


def _correlation(first: np.ndarray, second: np.ndarray, margin: int) -> float:
    a, b = (_detail(grey)[margin:-margin, margin:-margin].ravel() for grey in (first, second))
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


def _detail(grey: np.ndarray) -> np.ndarray:
    detail = cv2.GaussianBlur(grey, (3, 3), 0.6) - cv2.GaussianBlur(grey, (7, 7), 1.2)
    return detail / np.sqrt(cv2.blur(detail * detail, (5, 5)) + (_FAINT / 2) ** 2)
