"""What the report shows of a fitted model: telling patches, each channel's part, and its speed."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from cuefuse.classifiers.kernels import vectors_of
from cuefuse.model.predictor import Predictor
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.lists import MIRRORED, Split
from cuefuse.results.telling_words import telling_patches
from cuefuse.steps.roles import ImageContext, SumsChannels, dictionaries
from cuefuse.steps.training import Batch
from cuefuse.storage.npz import Arrays

_IMAGES_TO_TIME, _IMAGES_TO_SHOW, _IMAGES_TO_DIVIDE = 20, 80, 1500


def examine(
    predictor: Predictor, split: Split, features: Features, paths: Mapping[str, Path]
) -> dict[str, Arrays]:
    if not split.test:
        return {}
    examples, steps = _examples(predictor, split, paths), dictionaries(predictor.classifier)
    timed = [paths[image] for image in _spaced(split.test, _IMAGES_TO_TIME)[1]]
    return {
        "patches": telling_patches(examples, steps, len(split.classes)),
        "channels": _channel_scores(predictor, split, features),
        "time": {"ms": np.array(_milliseconds(predictor, timed))},
    }


def _examples(
    predictor: Predictor, split: Split, paths: Mapping[str, Path]
) -> Iterator[tuple[int, ImageContext]]:
    each = max(2, _IMAGES_TO_SHOW // len(split.classes))
    for label, members in enumerate(split.labels.positive.T):
        images = (split.train[row] for row in np.flatnonzero(members))
        for image in [image for image in images if not image.endswith(MIRRORED)][:each]:
            yield label, predictor.open(paths[image], is_new=False)


def _spaced(images: list[str], most: int) -> tuple[np.ndarray, list[str]]:
    rows = np.unique(np.linspace(0, len(images) - 1, most).astype(int))
    return rows, [images[row] for row in rows]


def _channel_scores(predictor: Predictor, split: Split, features: Features) -> Arrays:
    classifier, states = predictor.classifier, predictor.states
    if not isinstance(classifier, SumsChannels):
        return {}
    rows, images = _spaced(split.test, _IMAGES_TO_DIVIDE)
    batch = Batch(features.source(split.name, images), lambda step: states.get(step.key, {}))
    if (scores := classifier.channel_scores(states[classifier.key], batch)) is None:
        return {}
    keys = [vectors_of(channel).key for channel in classifier.inputs]
    return {"rows": rows, "scores": scores, "steps": np.array(keys)}


def _milliseconds(predictor: Predictor, paths: list[Path]) -> float:
    """Time whole predictions, from the file on, once everything is loaded."""

    def predict(some: list[Path]) -> None:
        predictor.scores([predictor.encode(predictor.open(path, is_new=False)) for path in some])

    predict(paths[:1])
    started = time.process_time()
    predict(paths)
    return 1000 * (time.process_time() - started) / len(paths)
