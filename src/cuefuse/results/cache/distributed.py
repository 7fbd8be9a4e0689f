"""A large fit in three stages: choose its settings, fit a few classes a job, and put them together.

Vectors stay on disk throughout. A class's fits for the inner folds and for the learning curve share
the passes of its fit to all images.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cuefuse.classifiers.by_class import ByClass, by_class
from cuefuse.classifiers.choice import Choice
from cuefuse.results.cache.headers import header
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier
from cuefuse.steps.step import State
from cuefuse.steps.training import Training
from cuefuse.storage.npz import read_arrays, write_arrays

_ROWS = 256


def write_choices(file: Path, classifier: Classifier, training: Training) -> None:
    """Choose on a sample, and assign images to inner folds and to the learning curve's parts."""
    settings, random = by_class(classifier, training).choose(), np.random.default_rng(training.seed)
    ranks = random.random(training.groups.max() + 1, np.float32)[training.groups]
    top = {"folds": training.fold_numbers, "ranks": ranks}
    chosen = training.state(classifier) if isinstance(classifier, Choice) else {}
    write_arrays(file, [header(classifier), ("", top), ("settings", settings), ("choice", chosen)])


def _chosen(classifier: Classifier, training: Training, choices: Path) -> tuple[ByClass, State]:
    """Return what `write_choices` settled on."""
    if isinstance(classifier, Choice):
        training.keep(classifier, "state", read_arrays(choices, "choice"))
    return by_class(classifier, training), read_arrays(choices, "settings")


def write_classes(
    file: Path,
    classifier: Classifier,
    training: Training,
    choices: Path,
    classes: list[int],
    divisors: list[int],
) -> None:
    """Fit some classes to all images, and for each divisor to that part of every fold's others."""
    (fit, settings), assigned = _chosen(classifier, training, choices), read_arrays(choices, "")
    folds, features = assigned["folds"], fit.features(settings)
    numbers, targets = np.unique(folds), training.labels.matrix[:, classes]
    kept = [(folds != n) & (assigned["ranks"] * d < 1) for d in divisors for n in numbers]
    labels = Labels(np.hstack([targets, *(targets * rows[:, None] for rows in kept)]))
    weights, bias = fit.solve(settings, labels)

    held_out = np.zeros((len(divisors), *targets.shape), np.float32)
    columns = np.arange(len(classes), len(bias)).reshape(len(divisors), len(numbers), len(classes))
    for index, number in enumerate(numbers if divisors else ()):
        held, wanted = np.flatnonzero(folds == number), columns[:, index]
        planes = weights[:, wanted.ravel()]
        for rows in np.array_split(held, len(held) // _ROWS + 1):
            scores = (features(rows) @ planes).reshape(len(rows), *wanted.shape) + bias[wanted]
            held_out[:, rows] = scores.swapaxes(0, 1)
    top = {"weights": weights[:, : len(classes)], "bias": bias[: len(classes)]}
    by_divisor = dict(zip(map(str, divisors), held_out, strict=True))
    write_arrays(file, [header(classifier), ("", top), ("held_out", by_divisor)])


def take_over(
    classifier: Classifier, training: Training, choices: Iterable[Path], classes: list[Path]
) -> None:
    """Give the training set all that a distributed fit's jobs found, if there were any."""
    for file in choices:
        fit, settings = _chosen(classifier, training, file)
        fits, parts = ([read_arrays(f, group) for f in classes] for group in ("", "held_out"))
        weights, bias = (np.hstack([each[name] for each in fits]) for name in ("weights", "bias"))
        held_out = {int(n): np.hstack([part.pop(n) for part in parts]) for n in list(parts[0])}
        fit.assemble(settings, weights, bias, held_out)
