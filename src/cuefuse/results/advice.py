"""Whether more images would help, where to set thresholds, and what to do next."""

import shlex
from typing import NamedTuple

import numpy as np

from cuefuse.results.intervals import pooled
from cuefuse.results.outcomes import Dataset, HeldOut

_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_FALSE_ALARMS = (1, 2, 5, 10, 20)
# In points. An accuracy is quoted only if it rests on this many answers.
_WORTH_HAVING, _NEARLY_ALL, _WIDE, _FEWEST_ANSWERS = 0.5, 99, 10, 20


class Curve(NamedTuple):
    images: list[int]
    points: list[float]
    reading: str


class Answered(NamedTuple):
    """What `--unsure` at a threshold leaves, in percent."""

    threshold: float
    share: float
    accuracy: float
    n_answers: int


class TradeOff(NamedTuple):
    """A class's recall at each share of false alarms, in percent, and at some round ones."""

    label: str
    false_alarms: list[float]
    recalls: list[float]
    rows: list[tuple[int, float]]
    n_members: int
    n_others: int


def learning_curve(dataset: Dataset) -> Curve | None:
    if not (dataset.held_out and (stored := dataset.audit("curve"))):
        return None
    images = np.rint(stored["shares"] * len(dataset.held_out.rows)).astype(int).tolist()
    points = stored["points"].tolist()
    if len(points) < 2:
        return Curve(images, points, "There are too few images for a learning curve. Add more.")
    gain = points[-1] - points[-2]
    if points[-1] >= _NEARLY_ALL:
        verdict = "More images of the same kind have little left to add"
    elif gain < _WORTH_HAVING:
        verdict = "More images of the same kind may not help"
    else:
        verdict = f"More images {'should' if stored['is_rising'] else 'may'} help"
    change = f"going from {images[-2]} to {images[-1]} moved the score by {gain:+z.1f} points"
    return Curve(images, points, f"{verdict}: {change}.")


def answered(held_out: HeldOut | None) -> list[Answered]:
    if not held_out or held_out.labels.multilabel:
        return []
    best = held_out.probabilities.max(axis=1)
    is_right = held_out.probabilities.argmax(axis=1) == held_out.labels.indices
    taken = {threshold: is_right[best >= threshold] for threshold in _THRESHOLDS}
    return [
        Answered(threshold, 100 * len(right) / len(best), 100 * right.mean(), len(right))
        for threshold, right in taken.items()
        if len(right)
    ]


def trade_off(dataset: Dataset) -> TradeOff | None:
    """Draw the curve for the rarer of two classes, or for the one that is found least often."""
    whole = pooled(dataset.main.outcomes)[0]
    labels, curves = whole.labels, {}
    is_scored = labels.positive.any(axis=0) & (labels.matrix < 0).any(axis=0)
    for index in np.flatnonzero(is_scored).tolist():
        rivals = 0 if labels.multilabel else np.delete(whole.scores, index, axis=1).max(axis=1)
        margins, marks = whole.scores[:, index] - rivals, labels.matrix[:, index]
        curves[index] = margins[marks > 0], np.sort(margins[marks < 0])[::-1]
    if not curves:
        return None
    if labels.n_classes == 2 and len(curves) == 2:
        index = rarer_class(dataset)
    else:
        index = min(curves, key=lambda index: np.mean(curves[index][0] > 0))
    members, others = curves[index]

    def recall(share: float) -> float:
        return 100 * float(
            np.mean(members > others[min(int(share * len(others) / 100), len(others) - 1)])
        )

    shares = np.linspace(0, 40, 81).tolist()
    rows = [(share, recall(share)) for share in _FALSE_ALARMS if share * (len(others) + 1) >= 100]
    counts = len(members), len(others)
    return TradeOff(dataset.classes[index], shares, list(map(recall, shares)), rows, *counts)


def rarer_class(dataset: Dataset) -> int:
    return 1 if dataset.images.one_class else int(dataset.labels.positive.sum(axis=0).argmin())


def next_steps(dataset: Dataset, n_suspects: int, width: float) -> list[tuple[str, str]]:
    """Return sentences, each with the section that bears it out. `width` is the interval's."""
    steps = []
    if n_suspects:
        steps.append(
            (f"Check the labels that the model doubts: there are {n_suspects}.", "suspects")
        )
    if curve := learning_curve(dataset):
        steps.append((curve.reading, "curve"))
    if width > _WIDE:
        steps.append(
            ("The score is rough; more images to score would narrow its interval.", "scores")
        )
    if dataset.images.one_class and not dataset.labels.positive[:, 1].any():
        return [*steps, ("Evaluate it on some bad images, to learn how many it finds.", "scores")]
    if len(dataset.classes) == 2 and (curve_of := trade_off(dataset)) and curve_of.rows[1:]:
        share, recall = curve_of.rows[-2]
        sentence = (
            f"To set the threshold yourself, predict with --find {shlex.quote(curve_of.label)} "
            f"--false-alarms {share / 100:g}: that finds {recall:.0f}% of that class."
        )
        steps.append((sentence, "trade"))
    if dataset.images.one_class:
        return steps
    everything, *fewer = answered(dataset.held_out) or [Answered(0, 100, 100, 0)]
    halving = (row for row in fewer if 2 * (100 - row.accuracy) <= 100 - everything.accuracy)
    row = next((row for row in halving if row.n_answers >= _FEWEST_ANSWERS), None)
    if row and everything.accuracy < 100:
        sentence = (
            f"To halve the errors, predict with --unsure {row.threshold:g}: it answers "
            f"{row.share:.0f}% of the images, and {row.accuracy:.1f}% of those rightly."
        )
        steps.append((sentence, "unsure"))
    return steps
