"""Whether two signatures show one photo: an affine map from keypoints, then detail under it."""

from enum import Enum, auto

import cv2
import numpy as np

from cuefuse.datasets.near_copies.signature import BLANK_SIDE, DETAIL_SIDE, SCALE_STEP, blur, places

_MATCHES, _MOST_BITS, _FEWEST_INLIERS = 32, 19, 4
_MOST_ZOOM, _LEAST_OVERLAP = 2.2, 0.25
# Correlations of detail: to be worth aligning finely, and to be a copy.
_PROMISING, _ALIKE = 0.3, 0.64
# Other takes of a surface, and wafers cut from one block, agree as well as a photo and its crop.
_TURNED_TEXTURE, _MOVED_TEXTURE, _UPRIGHT_TEXTURE, _PLAIN = 0.7, 0.9, 0.965, 0.9
# In grey levels: a texture's shading is below the first, and a scene's above the second.
_SHADING = (10, 17)
# The share of the middle that may differ: something small may move, but not be exchanged.
_MOST_CHANGED = 0.09
# Saving again wears faint detail away, but keeps coarse colours to within these grey levels.
_SAVED_AGAIN, _SAME_COLOURS = 0.5, 0.5
# A camera that stands still: its turn and zoom, and its shift in pixels of detail. Then the least
# correlation of its frames, and how much better a mirror image must correlate to count as one.
_STILL, _MOST_SHIFT, _SHIFTED, _MIRRORED = 0.02, 6, 0.45, 0.15
_CORNERS = np.array([[0, 0, DETAIL_SIDE, DETAIL_SIDE], [0, DETAIL_SIDE] * 2, [1] * 4])
_ECC = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 3e-3)
_SIZE, _MIDDLE = (DETAIL_SIDE, DETAIL_SIDE), (slice(DETAIL_SIDE // 6, -DETAIL_SIDE // 6),) * 2


class Likeness(Enum):
    DISTINCT = auto()
    #: One scene from one place, in which something differs.
    SAME_VIEW = auto()
    COPY = auto()


def compare(first: np.void, second: np.void, usual_shading: float) -> Likeness:
    """Tell whether two signatures align, and then agree in detail and in hue.

    `usual_shading` is the median of their data set, since textures seldom come alone.
    """
    if (warp := _affine_map(first["keypoints"], second["keypoints"])) is None:
        return Likeness.DISTINCT
    # The closer view is shrunk onto the wider one, and blurred to hold the same frequencies.
    if _zoom(warp) < 1:
        first, second, warp = second, first, cv2.invertAffineTransform(warp)
    a, b = blur(_detail(first), 0.6), blur(_detail(second), 0.6 * _zoom(warp) ** 1.5)
    if (warp := _refined(a, b, warp)) is None:
        return Likeness.DISTINCT
    b, overlap = _warped(b, warp), _overlap(warp)
    blank = np.maximum(_blank(first), _warped(_blank(second), warp))
    # The mixed derivative drops the upright and level lines that made things have in common.
    likeness = _correlation(cv2.Sobel(a, -1, 1, 1), cv2.Sobel(b, -1, 1, 1), overlap)
    if (
        likeness >= _least_likeness(first, second, warp, usual_shading)
        and _changed(a, b, overlap * (blank == 0)) <= _MOST_CHANGED
        and _same_hues(first, second, warp)
    ):
        return Likeness.COPY
    is_still = np.abs(warp[:, :2] - np.eye(2)).max() < _STILL and not first["is_plain"]
    return Likeness.SAME_VIEW if is_still and likeness >= _ALIKE else Likeness.DISTINCT


def is_shift(first: np.void, second: np.void) -> bool:
    """Tell whether a small shift aligns two pictures' detail, and no mirroring does it better."""

    def match(a: np.ndarray, b: np.ndarray) -> float:
        middle = b[_MOST_SHIFT:-_MOST_SHIFT, _MOST_SHIFT:-_MOST_SHIFT]
        return cv2.matchTemplate(a, middle, cv2.TM_CCORR_NORMED).max()

    a, b = blur(_detail(first), 0.6), blur(_detail(second), 0.6)
    if match(a, b) < _SHIFTED:
        return False
    # Made things are often symmetric, but for what the mixed derivative keeps.
    views = b, *(cv2.flip(b, axis) for axis in (0, 1, -1))
    upright, *mirrored = (match(*(cv2.Sobel(each, -1, 1, 1) for each in (a, v))) for v in views)
    return bool(max(mirrored) < upright + _MIRRORED)


def aligned_detail(first: np.void, second: np.void) -> np.ndarray:
    """Return the middle of the second picture's detail as the first sees it, of length 1."""
    warp = _affine_map(first["keypoints"], second["keypoints"])
    a, b = blur(_detail(first), 0.6), blur(_detail(second), 0.6)
    warp = _refined(a, b, np.eye(2, 3, dtype=np.float32) if warp is None else warp)
    middle = (b if warp is None else _warped(b, warp))[_MIDDLE].ravel()
    return middle / (np.linalg.norm(middle) + 1e-6)


def _affine_map(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Fit a map from the first picture's detail to the second's, if enough matches agree."""
    bits = np.bitwise_count(first["code"][:, None] ^ second["code"])
    least = np.where(first["code"], bits.min(axis=1), 64)
    rows = np.argsort(least, kind="stable")[: min(_MATCHES, (least <= _MOST_BITS).sum())]
    if len(rows) < _FEWEST_INLIERS:
        return None
    a, b = first[rows], second[bits[rows].argmin(axis=1)]
    p, q = (places(k) * DETAIL_SIDE + (DETAIL_SIDE - 1) * (0.5 + 0.5j) for k in (a, b))
    inliers = _consensus(a, b, p, q)
    points = np.column_stack([p.real, p.imag, np.ones(len(p))])
    for tolerance in (3, 2, 1.5):
        if len(set(q[inliers].tolist())) < _FEWEST_INLIERS:
            return None
        chosen = points[inliers]
        fit = np.linalg.solve(chosen.T @ chosen + 1e-6 * np.eye(3), chosen.T @ q[inliers])
        inliers = np.abs(points @ fit - q) < tolerance
    warp = np.array([fit.real, fit.imag], np.float32)
    zooms = np.linalg.svd(warp[:, :2], compute_uv=False)
    return warp if zooms[1] > 1 / _MOST_ZOOM and zooms[0] < _MOST_ZOOM else None


def _consensus(a: np.ndarray, b: np.ndarray, p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Mark the most matches that agree with the similarity which one of them implies."""
    is_mirrored = (a["level"] ^ b["level"]) % 2 == 1
    angles = b["angle"] - np.where(is_mirrored, -1, 1) * a["angle"]
    zooms = SCALE_STEP ** (b["level"] // 2 * 1.0 - a["level"] // 2)
    factors = zooms * np.exp(1j * np.pi / 128 * angles)
    steps = p - p[:, None]
    steps = factors[:, None] * np.where(is_mirrored[:, None], steps.conj(), steps)
    agrees = np.abs(q - q[:, None] - steps) < 1.5 + 0.3 * np.abs(steps)
    agrees &= (is_mirrored == is_mirrored[:, None]) & (np.abs(factors / factors[:, None] - 1) < 0.6)
    return agrees[agrees.sum(axis=1).argmax()]


def _refined(a: np.ndarray, b: np.ndarray, warp: np.ndarray) -> np.ndarray | None:
    if _correlation(a, _warped(b, warp), _overlap(warp)) < _PROMISING:
        return None
    try:
        return cv2.findTransformECC(a, b, warp, cv2.MOTION_AFFINE, _ECC, None, 1)[1]
    except cv2.error:
        return None


def _least_likeness(first: np.void, second: np.void, warp: np.ndarray, usual: float) -> float:
    """Return the correlation that distinct pictures of this kind, aligned so, do not reach."""
    # Borders keep the overlap below 0.9.
    is_in_place = (overlap := _overlap(warp).mean()) > 0.85
    if is_in_place and np.abs(np.subtract(*_colours(first, second, warp))).mean() < _SAME_COLOURS:
        return _SAVED_AGAIN
    if first["is_plain"] or second["is_plain"]:
        # One shape on a blank ground is a crop of any other of its kind, so it may not move.
        return _PLAIN if is_in_place else np.inf
    # Alike objects in different places align only if much of their surroundings is left out.
    of_scene = _ALIKE + 0.7 * max(0, 0.8 - overlap * _zoom(warp) ** 2)
    shading = (usual * float(min(first["shading"], second["shading"]))) ** 0.5
    return max(of_scene, float(np.interp(shading, _SHADING, (_of_texture(warp), _ALIKE))))


def _of_texture(warp: np.ndarray) -> float:
    """Ask more of a texture if a camera rig, and no edit or shaking hand, could give this map."""
    axes = np.degrees(np.arctan2(warp[1, :2], warp[0, :2]))
    if (np.abs((axes + 45) % 90 - 45) > 1.5).all():
        return _TURNED_TEXTURE
    is_flipped = np.diag(warp).min() < 0.25
    is_shaken = 1.2 < np.abs((warp - np.eye(2, 3)) @ _CORNERS).max() < 3.5
    return _MOVED_TEXTURE if is_flipped or is_shaken else _UPRIGHT_TEXTURE


def _zoom(warp: np.ndarray) -> float:
    return abs(cv2.determinant(warp[:, :2])) ** 0.5


def _detail(signature: np.void) -> np.ndarray:
    is_positive, is_strong = np.unpackbits(signature["detail"], axis=1).astype(np.float32)
    return ((2 * is_positive - 1) * (0.25 + 0.75 * is_strong)).reshape(_SIZE)


def _blank(signature: np.void) -> np.ndarray:
    """Return more than 0 in and around cut-outs, blown highlights and corners left by a turn."""
    cells = np.unpackbits(signature["blank"]).reshape(BLANK_SIDE, BLANK_SIDE)
    return cv2.resize(cv2.dilate(cells, None), _SIZE)


def _warped(values: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(values, warp, _SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _overlap(warp: np.ndarray) -> np.ndarray:
    """Return 1 where both pictures have detail that their borders do not disturb, and else 0."""
    inside = _warped(np.ones(_SIZE, np.uint8), warp)
    return cv2.erode(inside, None, iterations=2, borderValue=0).astype(np.float32)


def _correlation(a: np.ndarray, b: np.ndarray, overlap: np.ndarray) -> float:
    if overlap.sum() < _LEAST_OVERLAP * overlap.size:
        return 0.0
    a, b = (a * overlap).ravel(), (b * overlap).ravel()
    return float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-6))


def _changed(a: np.ndarray, b: np.ndarray, counted: np.ndarray) -> float:
    """Return the share of the middle around which the detail is strong, and correlates poorly."""
    excess = ((a - b) ** 2 - 0.55 * (a * a + b * b) - 0.03) * counted
    differs = cv2.blur(excess, (11, 11)) > 0
    return float((differs * counted)[_MIDDLE].sum() / (counted[_MIDDLE].sum() + 1))


def _colours(first: np.void, second: np.void, warp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both pictures' blurred RGB at a grid of places in their overlap."""
    a, b = (cv2.resize(each["colours"].astype(np.float32), _SIZE) for each in (first, second))
    is_inside = _overlap(warp)[::4, ::4] > 0
    return a[::4, ::4][is_inside], _warped(b, warp)[::4, ::4][is_inside]


def _same_hues(first: np.void, second: np.void, warp: np.ndarray) -> bool:
    """Tell whether hues are within 60 degrees overall. A grey picture agrees with any."""
    a, b = (
        (rgb - rgb.mean(axis=1, keepdims=True)).ravel() for rgb in _colours(first, second, warp)
    )
    return bool(min(a @ a, b @ b) < 6 * len(a) or a @ b > 0.5 * np.sqrt((a @ a) * (b @ b)))
