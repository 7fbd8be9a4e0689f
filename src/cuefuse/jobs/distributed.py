"""A large fit in three stages: choose its settings, fit a few classes a job, and put them together.

Vectors stay on disk throughout. A class's fits for the inner folds and for the learning curve share
the passes of its fit to all images.
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cuefuse.classifiers.balancing import is_unequal
from cuefuse.classifiers.by_class import ByClass, by_class
from cuefuse.jobs import costs
from cuefuse.jobs.compression import plan_fit
from cuefuse.jobs.headers import header
from cuefuse.jobs.lists import Split
from cuefuse.jobs.plan import Job, Plan, once
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier
from cuefuse.steps.step import State
from cuefuse.steps.training import CURVE_DIVISORS, Training
from cuefuse.storage.npz import read_arrays, write_arrays

_ROWS = 256


# Images times values times classes. Each job of a distributed fit also reads the vectors anew.
_WORK_A_JOB, _MOST_JOBS = 4e9, 100


@once
def choose_settings(plan: Plan, step: Classifier, split: Split) -> Job:
    name, inputs, _ = plan_fit(plan, "choose_settings", step, (split,))
    cost = costs.of_distributed_fit(step, split)
    return plan.add("choose_settings", step, [f"choices/{name}.npz"], inputs, cost, (split.name,))


@once
def fit_classes(plan: Plan, step: Classifier, split: Split) -> list[Job]:
    n_classes, divisors, jobs = len(split.classes), _divisors(plan, step, split), []
    name, inputs, _ = plan_fit(plan, "fit_classes", step, (split,), divisors)
    inputs = inputs | {"choose_settings": choose_settings(plan, step, split).outputs}
    work = len(split.train) * step.length_for(n_classes) * n_classes
    count = min(max(2, math.ceil(work / _WORK_A_JOB)), n_classes, _MOST_JOBS)
    for part, classes in enumerate(np.array_split(np.arange(n_classes), count), 1):
        outputs = [f"classes/{name}/{part}of{count}.npz"]
        cost = costs.of_distributed_fit(step, split, len(classes) * (1 + 3 * len(divisors)))
        params = {"classes": classes.tolist(), "divisors": divisors}
        jobs.append(plan.add("fit_classes", step, outputs, inputs, cost, (split.name,), **params))
    return jobs


def _divisors(plan: Plan, step: Classifier, split: Split) -> list[int]:
    """Return the parts of the inner folds to fit: none, unless something reads those."""
    is_exported = split.name in plan.exported.get(step.key, ())
    if is_exported and split.name == plan.settings.save_model:
        return [1, *CURVE_DIVISORS]
    is_read = is_exported or not split.test or is_unequal(split.labels, split.groups)
    return [1] if is_read else []


def write_choices(file: Path, classifier: Classifier, training: Training) -> None:
    """Choose on a sample, and assign images to inner folds and to the learning curve's parts."""
    settings, random = by_class(classifier, training).choose(), np.random.default_rng(training.seed)
    ranks = random.random(training.groups.max() + 1, np.float32)[training.groups]
    top = {"folds": training.fold_numbers, "ranks": ranks}
    chosen = classifier.choice_state(training)
    write_arrays(file, [header(classifier), ("", top), ("settings", settings), ("choice", chosen)])


def _chosen(classifier: Classifier, training: Training, choices: Path) -> tuple[ByClass, State]:
    """Return what `write_choices` settled on."""
    if chosen := read_arrays(choices, "choice"):
        training.keep(classifier, "state", chosen)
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
    selected = [(folds != n) & (assigned["ranks"] * d < 1) for d in divisors for n in numbers]
    labels = Labels(np.hstack([targets, *(targets * rows[:, None] for rows in selected)]))
    weights, bias = fit.solve(settings, labels)

    held_out = np.zeros((len(divisors), *targets.shape), np.float32)
    columns = np.arange(len(classes), len(bias)).reshape(len(divisors), len(numbers), len(classes))
    for index, number in enumerate(numbers if divisors else ()):
        held, wanted = np.flatnonzero(folds == number), columns[:, index]
        fold_weights = weights[:, wanted.ravel()]
        for rows in np.array_split(held, len(held) // _ROWS + 1):
            scores = (features(rows) @ fold_weights).reshape(len(rows), *wanted.shape) + bias[
                wanted
            ]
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
