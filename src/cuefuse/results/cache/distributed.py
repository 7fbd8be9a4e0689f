"""A large fit in three stages: choose its settings, fit a few classes a job, and put them together.

Vectors stay on disk throughout. A class's SVMs for the inner folds and for the learning curve share
the passes of its SVM on all images.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cuefuse.classifiers.balancing import balancing_offsets
from cuefuse.classifiers.choice import Choice
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.classifiers.svm import Setting, StreamingSvm
from cuefuse.results.cache.headers import header
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier
from cuefuse.steps.training import Training, held_out_topic
from cuefuse.storage.npz import read_arrays, write_arrays

_ROWS = 256


def write_choices(file: Path, classifier: Classifier, training: Training) -> None:
    """Choose on a sample, and assign images to inner folds and to the learning curve's parts."""
    best = classifier.best_estimator(training)
    assert isinstance(best, StreamingSvm)
    setting, random = best.setting(training), np.random.default_rng(training.seed)
    top = {"C": np.array(setting.cost), "weights": np.array(setting.weights)}
    top["folds"] = training.fold_numbers
    top["ranks"] = random.random(training.groups.max() + 1, np.float32)[training.groups]
    chosen = training.state(classifier) if isinstance(classifier, Choice) else {}
    write_arrays(file, [header(classifier), ("", top), ("choice", chosen)])


def _chosen_svm(classifier: Classifier, training: Training, choices: Path) -> StreamingSvm:
    """Give the training set what `write_choices` found."""
    stored = read_arrays(choices, "", ("C", "weights"))
    if isinstance(classifier, Choice):
        training.keep(classifier, "state", read_arrays(choices, "choice"))
    best = classifier.best_estimator(training)
    assert isinstance(best, StreamingSvm)
    setting = Setting(float(stored["C"]), tuple(stored["weights"].tolist()))
    training.keep(best, "setting", setting)
    return best


def write_classes(
    file: Path,
    classifier: Classifier,
    training: Training,
    choices: Path,
    classes: list[int],
    divisors: list[int],
) -> None:
    """Fit some classes to all images, and for each divisor to that part of every fold's others."""
    svm, assigned = _chosen_svm(classifier, training, choices), read_arrays(choices, "")
    folds, setting = assigned["folds"], svm.setting(training)
    numbers, targets = np.unique(folds), training.labels.matrix[:, classes]
    kept = [(folds != n) & (assigned["ranks"] * d < 1) for d in divisors for n in numbers]
    labels = Labels(np.hstack([targets, *(targets * rows[:, None] for rows in kept)]))
    features = svm.features(training, setting)
    weights, bias = fit_linear_svms(
        features, labels, svm.costs(training, setting), svm.loss == "squared"
    )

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
        svm, fits = _chosen_svm(classifier, training, file), [read_arrays(f, "") for f in classes]
        weights, bias = (np.hstack([fit[name] for fit in fits]) for name in ("weights", "bias"))
        parts = [read_arrays(part, "held_out") for part in classes]
        for divisor in map(int, list(parts[0])):
            scores = np.hstack([part.pop(str(divisor)) for part in parts])
            # The learning curve's parts are balanced here, and the whole by the SVM itself.
            if divisor > 1 and svm.is_rebalanced(training):
                scores += balancing_offsets(scores, training.labels, training.groups)
            training.keep(svm, held_out_topic(divisor), scores)
        state = svm.as_state(training, svm.setting(training), weights, bias)
        training.keep(svm, "state", svm.balanced_state(training, state))
