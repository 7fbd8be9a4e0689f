"""A drawn data set, in which neither shape nor colour alone tells the classes apart."""

import itertools
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

SIDE = 160
IMAGES_A_CLASS = 24
COLOURS = {"red": (205, 45, 40), "green": (40, 150, 60), "blue": (50, 100, 225)}
#: The distance from the centre of each corner of an outline.
SHAPES = {"disc": [0.85] * 40, "star": [1.1, 0.45] * 5, "triangle": [1.15] * 3}


def draw_image(colour: str, shape: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an RGB picture of one object on grey clutter, and the object's mask."""
    random = np.random.default_rng([seed, list(COLOURS).index(colour), list(SHAPES).index(shape)])
    shades = random.uniform(150, 215, (4, 4))
    grey = cv2.resize(shades, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).astype(np.uint8)
    for _ in range(4):
        start = random.integers(0, SIDE, 2)
        end = start + random.integers(-25, 26, 2)
        cv2.line(grey, start.tolist(), end.tolist(), int(random.integers(110, 250)), 2, cv2.LINE_AA)

    radii = np.array(SHAPES[shape]) * random.uniform(0.17, 0.26) * SIDE
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False) + random.uniform(0, 2 * np.pi)
    centre = random.uniform(0.3, 0.7, 2) * SIDE
    outline = centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    mask = cv2.fillPoly(np.zeros_like(grey), [np.rint(outline).astype(np.int32)], 255, cv2.LINE_AA)

    cover = mask[..., None] / 255
    paint = np.array(COLOURS[colour]) * random.uniform(0.7, 1.1) + random.normal(0, 14, 3)
    pixels = cover * paint + (1 - cover) * grey[..., None] + random.normal(0, 3, (SIDE, SIDE, 1))
    return np.clip(pixels, 0, 255).astype(np.uint8), mask > 127


def draw_demo(folder: Path, images_a_class: int = IMAGES_A_CLASS) -> None:
    """Write a folder of PNG files for each pair of a colour and a shape."""
    for colour, shape in itertools.product(COLOURS, SHAPES):
        (folder / f"{colour}_{shape}").mkdir(parents=True, exist_ok=True)
        for seed in range(images_a_class):
            path = folder / f"{colour}_{shape}" / f"{seed:02}.png"
            Image.fromarray(draw_image(colour, shape, seed)[0]).save(path, compress_level=1)
