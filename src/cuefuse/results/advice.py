"""Whether more images would help, when to answer "unsure", and what to do next."""

from typing import NamedTuple

import numpy as np

from cuefuse.results.outcomes import Dataset, HeldOut

_THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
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
    change = f"going from {images[-2]} to {images[-1]} moved the score by {gain:+.1f} points"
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
