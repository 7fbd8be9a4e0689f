"""Boxes around a class's attribution, from a model that learned from whole images' labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from cuefuse.images.loading import ImageLike, load_sized
from cuefuse.model.attribution import by_occlusion, cue_attribution
from cuefuse.model.decision import DecisionRule, Outputs
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.steps.attribution import Placed
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext

if TYPE_CHECKING:
    from cuefuse.location.search import Window

#: Cells on the long side of the grid that is searched.
GRID = 64
# These were chosen on VOC 2007's trainval. In cells: a network's attribution is less noisy.
_NETWORK_BLUR, _BLUR = 2.0, 4.0
# Relative to the peak. A cell counts by how far it passes the threshold, within these bounds.
_FLOOR, _THRESHOLD, _CAP = 0.2, 0.3, 0.5
# In the score's own units, in which an SVM's margin is 1.
_LEAST_SCORE = 0.02
_SMALLEST_SIDE = 32


class Box(NamedTuple):
    """It covers `pixels[top:bottom, left:right]` of the upright image, at that one's own size."""

    label: str
    #: How far the attribution in the box passes the threshold, in units of the class's score.
    score: float
    left: int
    top: int
    right: int
    bottom: int


def find_boxes(
    model: Predictor, rule: DecisionRule, source: ImageLike, label: str | None, top: int
) -> tuple[Outputs, list[Box]]:
    """Return an image's outputs, and boxes for a class; by default, for each predicted one."""
    rgb, size = load_sized(source, model.size, model.pixels, is_new=True)
    image = ImageContext(Picture(rgb), model.states, model.threads)
    encoded = model.encode(image)
    outputs = model.outputs([encoded])
    if min(size) < _SMALLEST_SIDE or image.picture.is_blank:
        return outputs, []
    only = model.classifier.attributed_class
    predicted = [i for i in np.flatnonzero(rule.decide(outputs).given) if only in (None, i)]
    boxes = []
    for index in map(int, predicted) if label is None else [rule.class_index(label)]:
        grid = attribution_grid(model, image, encoded, index)
        for window in windows(grid, top):
            corners = np.array(window[1:5]) * np.tile(np.divide(size, grid.shape[::-1]), 2)
            starts, ends = np.floor(corners[:2] + 1e-6), np.ceil(corners[2:] - 1e-6)
            boxes.append(Box(model.classes[index], window.score, *map(int, (*starts, *ends))))
    return outputs, sorted(boxes, key=lambda box: -box.score)


def attribution_grid(
    model: Predictor, image: ImageContext, encoded: Encoded, index: int
) -> np.ndarray:
    """Return all cues' attribution to a class, in nearly square cells."""
    sides = np.array(image.picture.rgb.shape[:2])
    rows, columns = np.maximum(np.rint(GRID * sides / sides.max()), 1).astype(int).tolist()
    grid = np.zeros((rows, columns))
    for step, _, placed in cue_attribution(model, image, model.batch([encoded]), index):
        if placed is None:
            # A loss is that of occluding about an eighth of the image.
            losses = by_occlusion(model, image, encoded, step, index) * 8 / grid.size
            grid += cv2.resize(losses, (columns, rows), interpolation=cv2.INTER_AREA)
            continue
        has_network = any(source.runs_network for source in step.walk())
        binned, blur = _binned(placed, rows, columns), _NETWORK_BLUR if has_network else _BLUR
        blur = min(blur, placed.spacing / 2 * GRID / sides.max())
        grid += cv2.GaussianBlur(binned, (0, 0), blur, borderType=cv2.BORDER_REFLECT)
    return grid


def _binned(placed: Placed, rows: int, columns: int) -> np.ndarray:
    keypoints, (y, x) = placed.keypoints, placed.keypoints.pixels
    cells = y * rows // keypoints.height * columns + x * columns // keypoints.width
    return np.bincount(cells, placed.attribution, rows * columns).reshape(rows, columns)


def windows(grid: np.ndarray, count: int) -> Iterator["Window"]:
    """Yield the best box, then the best that overlaps none before it, while any is worth it."""
    from cuefuse.location.search import best_window

    peak = max(grid.max(), 0)
    values = np.clip(grid, _FLOOR * peak, _CAP * peak) - _THRESHOLD * peak
    barred = -np.abs(values).sum()
    for _ in range(count):
        if (window := best_window(values[None])).score < _LEAST_SCORE:
            return
        yield window
        values[window.top : window.bottom, window.left : window.right] = barred
