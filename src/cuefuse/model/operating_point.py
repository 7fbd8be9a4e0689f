"""A threshold on one class's score that meets a rate of false alarms, or a recall."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuefuse.classifiers.design_effect import effective_count
from cuefuse.errors import InputError

# A model keeps the scores of as many images as this allows, and of at least the second number.
_MOST_VALUES, _FEWEST_IMAGES = 4_000_000, 2000


@dataclass(frozen=True)
class HeldOutScores:
    """Training images' (images, classes) scores under the folds that held them out."""

    scores: np.ndarray
    #: As `Labels.matrix`.
    labels: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> "HeldOutScores":
        """Keep the first rows, whose order is a random one."""
        rows = slice(max(_FEWEST_IMAGES, _MOST_VALUES // scores.shape[1]))
        return cls(scores[rows].astype(np.float32), labels[rows], groups[rows].astype(np.int32))


class OperatingPoint(NamedTuple):
    """A class is answered where its log odds are above `threshold`."""

    index: int  # type: ignore[assignment]
    threshold: float
    #: Whether it is also answered wherever it is by default, since that adds no false alarm.
    keeps_default: bool = False


def operating_point(
    log_odds: np.ndarray,
    marks: np.ndarray,
    groups: np.ndarray,
    name: str,
    false_alarms: float | None = None,
    recall: float | None = None,
) -> float:
    """Return a threshold on a class's held-out `log_odds`. `marks` is its column of the labels.

    A new image falls into each of the n + 1 gaps between n others equally often. So it passes the
    k-th largest with a probability of k / (n + 1), and k is the most that keeps the rate. From
    there the threshold moves to the middle of the nearest gap that has an image of the class above
    it and another below, which improves one rate at no cost in the other.
    """
    rate = false_alarms if recall is None else 1 - recall
    if rate is None or (false_alarms is not None and recall is not None):
        raise InputError("To find a class, give either a rate of false alarms or a recall.")
    if not 0 < rate < 1:
        raise InputError("A rate of false alarms or a recall must lie between 0 and 1.")
    rows = marks < 0 if recall is None else marks > 0
    size, needed = effective_count(log_odds[rows], groups[rows]), math.ceil(1 / rate - 1 - 1e-9)
    if size < needed - 1e-6:
        asked = f"{100 * rate:g}% false alarms" if recall is None else f"a recall of {recall:g}"
        count, n_groups = rows.sum(), len(np.unique(groups[rows]))
        grouped = f" in {n_groups} groups, which are so alike that they count as {int(size)}"
        raise InputError(
            f"Promising {asked} takes at least {needed} distinct training images "
            f"{'outside' if recall is None else 'of'} the class '{name}', and the model has "
            f"{count}{grouped if n_groups < count else ''}. Ask for less, or train on more."
        )
    k = max(1, math.floor(rate * (rows.sum() + 1) + 1e-9))
    members, others = np.sort(log_odds[marks > 0]), np.sort(log_odds[marks < 0])
    if recall is None:
        above = members[members > others[-k]]
        return _middle(others[others < above[0]][-1], above[0]) if len(above) else others[-k]
    if not len(below := others[others < members[k - 1]]):
        return np.nextafter(members[0], -np.inf)
    return _middle(below[-1], members[members > below[-1]][0])


def _middle(low: float, high: float) -> float:
    return min((low + high) / 2, np.nextafter(high, -np.inf))
