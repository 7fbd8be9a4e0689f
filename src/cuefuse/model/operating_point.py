"""A threshold on one class's score that meets a rate of false alarms, or a recall."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
    #: For the held-out images of the class and for the others: how many pass, and of how many.
    found: tuple[int, int]
    false_alarms: tuple[int, int]


def operating_point(
    log_odds: np.ndarray,
    held_out: HeldOutScores,
    index: int,
    name: str,
    false_alarms: float | None = None,
    recall: float | None = None,
) -> OperatingPoint:
    """Set the threshold at an order statistic of a class's held-out `log_odds`.

    A new image falls into each of the n + 1 gaps between n others equally often. So it passes the
    k-th largest with a probability of k / (n + 1), and k is the most that keeps the rate.
    """
    rate = false_alarms if recall is None else 1 - recall
    if rate is None or (false_alarms is not None and recall is not None):
        raise InputError("To find a class, give either a rate of false alarms or a recall.")
    if not 0 < rate < 1:
        raise InputError("A rate of false alarms or a recall must lie between 0 and 1.")
    marks = held_out.labels[:, index]
    rows = marks < 0 if recall is None else marks > 0
    n_groups, needed = len(np.unique(held_out.groups[rows])), math.ceil(1 / rate - 1 - 1e-9)
    if n_groups < needed:
        asked = f"{100 * rate:g}% false alarms" if recall is None else f"a recall of {recall:g}"
        raise InputError(
            f"Promising {asked} takes at least {needed} distinct training images "
            f"{'outside' if recall is None else 'of'} the class '{name}', and the model has "
            f"{n_groups}. Ask for less, or train on more."
        )
    ranked, k = np.sort(log_odds[rows]), max(1, math.floor(rate * (rows.sum() + 1) + 1e-9))
    threshold = ranked[-k] if recall is None else np.nextafter(ranked[k - 1], -np.inf)
    members, others = (log_odds[side] > threshold for side in (marks > 0, marks < 0))
    counts = ((int(passed.sum()), len(passed)) for passed in (members, others))
    return OperatingPoint(index, float(threshold), *counts)
