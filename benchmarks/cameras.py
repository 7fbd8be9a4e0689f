"""Frames of a fixed camera, drawn surfaces, and the small changes that images undergo."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

_SPOT, _MARGIN = 16, 2


def frame(scene: np.ndarray, random: np.random.Generator, has_spot: bool = False) -> Image.Image:
    """Add noise, change the brightness slightly, and shift the scene by up to two pixels."""
    height, width = np.subtract(scene.shape[:2], 2 * _MARGIN)
    top, left = random.integers(0, 2 * _MARGIN + 1, 2)
    pixels = scene[top : top + height, left : left + width] * random.uniform(0.97, 1.03)
    if has_spot:
        y, x = (random.uniform(0.2, 0.7, 2) * (height, width)).astype(int)
        pixels[y : y + _SPOT, x : x + _SPOT] = (20, 20, 200)
    return Image.fromarray(random.normal(pixels, 2).clip(0, 255).astype(np.uint8))


def write_frames(
    folder: Path, scenes: list[np.ndarray], n_good: int, n_spotted: int, seed: int
) -> Path:
    """Write so many frames of each scene to `good/` and to `spot/`."""
    random = np.random.default_rng(seed)
    for label, count in (("good", n_good), ("spot", n_spotted)):
        for camera, number in np.ndindex(len(scenes), count):
            (folder / label).mkdir(parents=True, exist_ok=True)
            image = frame(scenes[camera], random, has_spot=label == "spot")
            image.save(folder / label / f"{camera}-{number}.png")
    return folder


def saved_again(image: Image.Image, quality: int = 60) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def shifted(image: Image.Image, share: float = 0.03) -> Image.Image:
    """Move the picture right and down, and repeat its edge."""
    pixels, (across, down) = np.asarray(image), (round(share * side) for side in image.size)
    padded = np.pad(pixels, [(down, 0), (across, 0), (0, 0)], "edge")
    return Image.fromarray(padded[: image.height, : image.width])


DRIFTS = {"shifted": shifted, "quality 60": saved_again, "halved": lambda image: image.reduce(2)}


def surface(random: np.random.Generator, has_crack: bool) -> Image.Image:
    """Draw a grainy grey surface of 640 by 480 pixels, and perhaps a short crack anywhere on it."""
    grain = cv2.resize(random.normal(size=(160, 213)), (640, 480), interpolation=cv2.INTER_CUBIC)
    pixels = (random.uniform(130, 170) + 12 * grain).clip(0, 255).astype(np.uint8)
    if has_crack:
        steps = random.normal((8, 0), (1, 3), (6, 2))
        points = random.uniform((10, 30), (570, 450)) + steps.cumsum(axis=0)
        cv2.polylines(pixels, [points.astype(np.int32)], False, 70, 2, cv2.LINE_AA)
    return Image.fromarray(pixels)
