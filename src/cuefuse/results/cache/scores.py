"""Scoring a classifier on a split, and the files that hold the scores and what was fitted."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.classifiers.choice import Choice
from cuefuse.compression.sweeps import Compressor
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.headers import header
from cuefuse.results.cache.lists import Split
from cuefuse.steps.names import type_name
from cuefuse.steps.roles import Classifier, learned_states
from cuefuse.steps.step import State, Step, distinct
from cuefuse.steps.training import Training
from cuefuse.storage.npz import write_arrays
from cuefuse.storage.parquet import read_parquet, write_parquet

_TEST_IMAGES_AT_ONCE = 1000


@dataclass(frozen=True)
class CompressorFit:
    #: The step's key and type.
    step: str
    method: str
    size: int
    #: Mutual information with the classes. Projections have none, not being distributions.
    bits_before: float | None
    bits_after: float | None
    seconds: float


@dataclass(frozen=True)
class Fit:
    """What there is to say about a classifier on one split, besides its scores."""

    classes: list[str]
    #: The length of an image's vector.
    size: int
    choices: dict[str, Any]
    compressors: list[CompressorFit]


@dataclass(frozen=True)
class Scored:
    split: str
    images: list[str]
    #: (images, classes)
    scores: np.ndarray
    fit: Fit
    #: What was fitted here, by `fitted_name`.
    states: dict[str, State]


def fitted_name(step: Step) -> str:
    return "classifier" if isinstance(step, Classifier) else f"{type_name(step)}-{step.key}"


def score_split(
    classifier: Classifier, split: Split, features: Features, training: Training
) -> Scored:
    """Fit to the training images, and score the test images; without any, the inner folds."""
    best = classifier.best_estimator(training)
    if split.test:
        starts = range(0, len(split.test), _TEST_IMAGES_AT_ONCE)
        parts = (split.test[start : start + _TEST_IMAGES_AT_ONCE] for start in starts)
        scores = np.concatenate(
            [features.batch(split.name, p, training).output(best) for p in parts]
        )
    else:
        scores = best.cross_validate(training)
    states = learned_states(best, training)
    # Support vectors are large, and only the training images' own, which `rows` lists.
    fitted_here = {
        fitted_name(step): {
            n: a for n, a in states[step.key].items() if not n.startswith("support")
        }
        for step in best.walk()
        if step.key in states and (step is best or step.key in training.seconds)
    }
    choices = classifier.choices(training) if isinstance(classifier, Choice) else {}
    fit = Fit(
        split.classes,
        best.length_for(len(split.classes)),
        choices | best.choices(training),
        list(_compressors(best, split.name, features, training)),
    )
    return Scored(split.name, split.test or split.train, scores, fit, fitted_here)


def _compressors(
    classifier: Classifier, split: str, features: Features, training: Training
) -> Iterator[CompressorFit]:
    for step in distinct(step for step in classifier.walk() if isinstance(step, Compressor)):
        nats = training.state(step).get("information")
        before, after = (None, None) if nats is None else (nats / np.log(2)).tolist()
        seconds = features.fit_seconds(split, step) or training.seconds.get(step.key, 0.0)
        yield CompressorFit(step.key, type_name(step), step.size, before, after, seconds)


def write_scores(file: Path, fitted: Path, classifier: Classifier, splits: list[Scored]) -> None:
    states = ((f"{s.split}/{name}", state) for s in splits for name, state in s.states.items())
    write_arrays(fitted, [header(classifier), *states])
    parts = (
        {"split": [s.split] * len(s.images), "image": s.images, "scores": s.scores.astype(float)}
        for s in splits
    )
    write_parquet(file, parts, {scored.split: asdict(scored.fit) for scored in splits})


def read_scores(file: Path) -> Iterable[tuple[np.ndarray, Fit]]:
    """Yield each split's (images, classes) scores."""
    columns, fits = read_parquet(file, ["split", "scores"])
    pairs = list(zip(columns["split"], columns["scores"], strict=True))
    for split, fit in fits.items():
        compressors = [CompressorFit(**fields) for fields in fit.pop("compressors")]
        scores = np.array([row for name, row in pairs if name == split])
        yield scores, Fit(**fit, compressors=compressors)
