"""Whether two signatures show one photo: an affine map from keypoints, then detail under it."""

import cv2
import numpy as np

from cuefuse.datasets.near_copies.signature import BLACK_SIDE, DETAIL_SIDE, SCALE_STEP, blur

_MATCHES, _MOST_BITS, _FEWEST_INLIERS = 32, 19, 4
_MOST_ZOOM, _LEAST_OVERLAP = 2.2, 0.25
# Correlations of detail: to be worth aligning finely, and to be a copy.
_PROMISING, _ALIKE = 0.3, 0.76
# Other takes of a surface, and wafers cut from one block, agree as well as a photo and its crop.
# So a texture needs more, unless it was turned by an angle that a camera rig would not give.
_FLIPPED_TEXTURE, _UPRIGHT_TEXTURE, _RIG_DEGREES = 0.91, 0.965, 1.5
# In grey levels: a texture's shading is below the first, and a scene's above the second.
_SHADING = (10, 17)
# The share of the middle that may differ: something small may move, but not be exchanged.
_MOST_CHANGED = 0.09
_ECC = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 3e-3)
_SIZE, _MIDDLE = (DETAIL_SIDE, DETAIL_SIDE), (slice(DETAIL_SIDE // 6, -DETAIL_SIDE // 6),) * 2


def is_copy(first: np.void, second: np.void, usual_shading: float) -> bool:
    """Tell whether two signatures align, and then agree in detail and in hue.

    `usual_shading` is the median of their data set, since textures seldom come alone.
    """
    warp = _affine_map(first["keypoints"], second["keypoints"])
    if warp is None:
        return False
    # The closer view is shrunk onto the wider one, and blurred to hold the same frequencies.
    if (zoom := abs(cv2.determinant(warp[:, :2])) ** 0.5) < 1:
        first, second, warp, zoom = second, first, cv2.invertAffineTransform(warp), 1 / zoom
    a, b = blur(_detail(first), 0.6), blur(_detail(second), 0.6 * zoom**1.5)
    if _correlation(a, _warped(b, warp), _overlap(warp)) < _PROMISING:
        return False
    try:
        warp = cv2.findTransformECC(a, b, warp, cv2.MOTION_AFFINE, _ECC, None, 1)[1]
    except cv2.error:
        return False
    b, overlap = _warped(b, warp), _overlap(warp)
    black = np.maximum(_black(first), _warped(_black(second), warp))
    shading = (usual_shading * float(min(first["shading"], second["shading"]))) ** 0.5
    return (
        _correlation(_corners(a), _corners(b), overlap) >= _least_likeness(warp, shading)
        and _changed(a, b, overlap * (black == 0)) <= _MOST_CHANGED
        and _same_hues(first, second, warp, overlap)
    )


def _affine_map(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Fit a map from the first picture's detail to the second's, if enough matches agree."""
    bits = np.bitwise_count(first["code"][:, None] ^ second["code"])
    least = np.where(first["code"], bits.min(axis=1), 64)
    rows = np.argsort(least, kind="stable")[: min(_MATCHES, (least <= _MOST_BITS).sum())]
    if len(rows) < _FEWEST_INLIERS:
        return None
    a, b = first[rows], second[bits[rows].argmin(axis=1)]
    p, q = (k["place"] @ [1, 1j] * (DETAIL_SIDE / 256) - (0.5 + 0.5j) for k in (a, b))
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


def _least_likeness(warp: np.ndarray, shading: float) -> float:
    (xx, xy), (yx, yy) = warp[:, :2].tolist()
    sign = np.sign(xx * yy - xy * yx)
    degrees = np.degrees(np.arctan2(yx - sign * xy, xx + sign * yy))
    if _RIG_DEGREES < degrees % 90 < 90 - _RIG_DEGREES:
        return _ALIKE
    most = _UPRIGHT_TEXTURE if sign > 0 and abs(degrees) < 45 else _FLIPPED_TEXTURE
    return float(np.interp(shading, _SHADING, (most, _ALIKE)))


def _detail(signature: np.void) -> np.ndarray:
    is_positive, is_strong = np.unpackbits(signature["detail"], axis=1).astype(np.float32)
    return ((2 * is_positive - 1) * (0.25 + 0.75 * is_strong)).reshape(_SIZE)


def _black(signature: np.void) -> np.ndarray:
    """Return more than 0 in and around cut-outs and the corners that a turn left empty."""
    cells = np.unpackbits(signature["black"]).reshape(BLACK_SIDE, BLACK_SIDE)
    return cv2.resize(cv2.dilate(cells, None), _SIZE)


def _warped(values: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(values, warp, _SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _overlap(warp: np.ndarray) -> np.ndarray:
    """Return 1 where both pictures have detail that their borders do not disturb, and else 0."""
    inside = _warped(np.ones(_SIZE, np.uint8), warp)
    return cv2.erode(inside, None, iterations=2, borderValue=0).astype(np.float32)


def _corners(detail: np.ndarray) -> np.ndarray:
    """Return the mixed derivative, which drops the upright and level lines of look-alikes."""
    return cv2.Sobel(detail, -1, 1, 1)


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


def _same_hues(first: np.void, second: np.void, warp: np.ndarray, overlap: np.ndarray) -> bool:
    """Tell whether hues are within 60 degrees overall. A grey picture agrees with any."""
    a, b = (cv2.resize(s["chroma"].astype(np.float32), _SIZE) for s in (first, second))
    a, b = a[overlap > 0].ravel(), _warped(b, warp)[overlap > 0].ravel()
    return bool(min(a @ a, b @ b) < 4 * len(a) or a @ b > 0.5 * np.sqrt((a @ a) * (b @ b)))
