"""A picture's fingerprint: keypoints, the signs of its band-pass detail, and a few colours.

Pictures are squeezed to a square, so a change of aspect ratio leaves the signature as it was.
"""

import cv2
import numpy as np

#: The sides of the squares in which keypoints are found, and the other fields are computed.
SIDE, DETAIL_SIDE, BLANK_SIDE, COLOUR_SIDE = 96, 64, 16, 4
N_KEYPOINTS = 64
#: A keypoint's `code` is 0 if there is none. `place` is x and y in 256ths of the side, `angle` is
#: in 256ths of a turn, and `level` is twice the index of its scale, plus 1 if it was mirrored.
KEYPOINT = np.dtype([("code", "<u8"), ("place", "u1", 2), ("angle", "u1"), ("level", "u1")])
SIGNATURE = np.dtype(
    [
        ("keypoints", KEYPOINT, N_KEYPOINTS),
        ("detail", "u1", (2, DETAIL_SIDE**2 // 8)),
        ("blank", "u1", BLANK_SIDE**2 // 8),
        ("colours", "u1", (COLOUR_SIDE, COLOUR_SIDE, 3)),
        ("shading", "u1"),
        ("is_plain", "u1"),
    ]
)
SCALE_STEP = 1.25
_SCALES = 1.5 * SCALE_STEP ** np.arange(6)
_RADII = np.linspace(0.8, 8, 8)
_RINGS = (_RADII[:, None] * np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
_HARMONICS = np.arange(7)
# Cosines along the radius, times harmonics around it: a turn only shifts the phase of each.
_BASIS = np.kron(
    np.cos(np.pi * np.outer(np.arange(8) + 0.5, np.arange(5)) / 8),
    np.exp(-2j * np.pi * np.outer(np.arange(24), _HARMONICS) / 24),
).astype(np.complex64)
# In grey levels, what compression adds: to detail, to black or white, and to a bar.
_FAINT, _CLIPPED, _BAR_NOISE = 0.4, 5, 12
# Pictures with fewer pixels a side hold too little detail to tell a copy from a look-alike.
_TINY = 40


def fingerprint(rgb: np.ndarray) -> bytes:
    """Return the `SIGNATURE` of an 8-bit RGB picture."""
    small = _squeezed(_without_bars(rgb), SIDE)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    signature = np.zeros((), SIGNATURE)
    keypoints = _keypoints(grey)
    signature["keypoints"][: len(keypoints)] = keypoints
    signature["detail"] = _detail(_squeezed(grey, DETAIL_SIDE))
    signature["colours"] = _squeezed(small, COLOUR_SIDE)
    signature["blank"] = np.packbits(abs(_squeezed(grey, BLANK_SIDE) - 127.5) > 127.5 - _CLIPPED)
    # How much the ninths of the middle differ: little in a texture.
    ninths = _squeezed(small[SIDE // 8 : -SIDE // 8, SIDE // 8 : -SIDE // 8], 3)
    signature["shading"] = ninths.std(axis=(0, 1)).max()
    signature["is_plain"] = max(rgb.shape[:2]) < _TINY or _has_two_tones(grey)
    return signature.tobytes()


def unpacked(signature: bytes) -> np.void:
    return np.frombuffer(signature, SIGNATURE)[0]


def places(keypoints: np.ndarray) -> np.ndarray:
    """Return x + iy from the picture's centre, as fractions of its side."""
    return (keypoints["place"][..., 0] + 1j * keypoints["place"][..., 1]) / 256 - (0.5 + 0.5j)


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    size = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(values, (size, size), sigma)


def _squeezed(pixels: np.ndarray, side: int) -> np.ndarray:
    manner = cv2.INTER_AREA if min(pixels.shape[:2]) >= side else cv2.INTER_LINEAR
    return cv2.resize(pixels, (side, side), interpolation=manner)


def _without_bars(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    top, bottom, left, right = (_bar(view) for view in (grey, grey[::-1], grey.T, grey.T[::-1]))
    inside = rgb[top : len(rgb) - bottom, left : rgb.shape[1] - right]
    return inside if inside.size >= rgb.size / 5 else rgb


def _bar(grey: np.ndarray) -> int:
    """Count the first rows of one shade, if they end abruptly, as a plain backdrop does not."""
    if np.ptp(grey[0]) > _BAR_NOISE:
        return 0
    fractions = (np.abs(grey.astype(np.int16) - int(grey[0].mean())) > _BAR_NOISE).mean(axis=1)
    end = int(np.argmax(fractions > 0.15))
    return end + 1 if end and fractions[end : end + 2].max() > 0.4 else 0


def _has_two_tones(grey: np.ndarray) -> bool:
    """Tell whether nearly all pixels have one of two shades, as in a drawn shape."""
    counts = cv2.calcHist([grey], [0], None, [64], [0, 256]).ravel()
    for _ in range(2):
        peak = np.convolve(counts, np.ones(5), "same").argmax()
        counts[max(peak - 2, 0) : peak + 3] = 0
    return bool(counts.sum() < 0.04 * grey.size)


def _keypoints(grey: np.ndarray) -> np.ndarray:
    levels = np.stack([blur(grey, scale) for scale in _SCALES])
    level, place = _blobs(levels)
    keypoints = np.zeros(len(level), KEYPOINT)
    if len(level):
        rings = place[:, None] + _SCALES[level, None] * _RINGS
        x, y = np.clip([rings.real, rings.imag], 0, SIDE - 1).astype(np.float32)
        y += SIDE * level[:, None]
        samples = cv2.remap(levels.reshape(-1, SIDE), x, y, cv2.INTER_LINEAR)
        keypoints["code"], angle, is_mirrored = _describe(samples)
        keypoints["place"] = np.rint((np.column_stack([place.real, place.imag]) + 0.5) * 256 / SIDE)
        keypoints["angle"] = np.rint(angle * 128 / np.pi) % 256
        keypoints["level"] = 2 * level + is_mirrored
    return keypoints


def _blobs(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the level and the place x + iy of the strongest peaks of the Hessian determinant."""
    stack = levels.reshape(-1, SIDE)
    xx, yy, xy = (cv2.Sobel(stack, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    response = (xx * yy - xy * xy).reshape(levels.shape)
    response *= (_SCALES**4 / 16).astype(np.float32)[:, None, None]
    around = cv2.dilate(response.reshape(-1, SIDE), None).reshape(levels.shape)
    is_peak = (response >= around) & (response > _FAINT**2)
    is_peak[1:] &= response[1:] >= around[:-1]
    is_peak[:-1] &= response[:-1] >= around[1:]
    level, y, x = np.unravel_index(np.flatnonzero(is_peak), levels.shape)
    # Crops remove what is near the border, and the corners of a turned picture are made up.
    room = np.minimum(np.minimum(x, y), SIDE - 1 - np.maximum(x, y)) > 2 * _SCALES[level]
    level, y, x = level[room], y[room], x[room]
    weight = np.exp(-((x - SIDE / 2) ** 2 + (y - SIDE / 2) ** 2) / (0.3 * SIDE) ** 2)
    best = np.argsort(-response[level, y, x] * weight, kind="stable")[:N_KEYPOINTS]
    return level[best], (x + 1j * y)[best]


def _describe(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return 64-bit codes of rings of samples, and the turn and mirroring that they leave out."""
    terms = (samples @ _BASIS).reshape(len(samples), -1, len(_HARMONICS))
    angle = -np.angle(terms[:, 0, 1])
    terms = terms * np.exp(1j * angle[:, None, None] * _HARMONICS)
    is_mirrored = terms[:, 0, 2].imag < 0
    terms[is_mirrored] = terms[is_mirrored].conj()
    waves = terms[:, :, 1:].reshape(len(terms), -1)
    bits = np.hstack([terms[:, 1:, 0].real, waves.real, waves.imag]) > 0
    return np.packbits(bits, axis=1).view("<u8")[:, 0], angle, is_mirrored


def _detail(grey: np.ndarray) -> np.ndarray:
    """Return two bitmaps: where detail is positive, and where it is strong for its area."""
    detail = blur(grey, 0.7) - blur(grey, 1.6)
    is_strong = np.abs(detail) > 0.6 * blur(np.abs(detail), 2) + _FAINT
    return np.packbits(np.reshape([detail > 0, is_strong], (2, -1)), axis=1)
