"""Comparing boxes, each given as left, top, right and bottom."""

import numpy as np


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the (boxes, others) areas of intersection over those of union."""
    a, b = boxes[:, None], others[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(axis=2)
    areas = sum((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (a, b))
    return shared / (areas - shared)


def holds(boxes: np.ndarray, point: np.ndarray) -> bool:
    """Whether x and y lie in any of the boxes."""
    return bool(((boxes[:, :2] <= point) & (point <= boxes[:, 2:])).all(axis=1).any())
