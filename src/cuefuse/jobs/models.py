"""Exporting a model, and measuring what the report shows of it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.classifiers.kernels import vectors_of
from cuefuse.jobs import costs
from cuefuse.jobs.classifiers import plan_classifier
from cuefuse.jobs.descriptors import extract_descriptors, open_pictures
from cuefuse.jobs.dictionaries import learn_dictionaries
from cuefuse.jobs.discriminative_words import discriminative_patches
from cuefuse.jobs.division import is_cached, job_step, shards
from cuefuse.jobs.features import Features
from cuefuse.jobs.lists import Split
from cuefuse.jobs.networks import convert_network
from cuefuse.jobs.plan import Job, Plan, paths
from cuefuse.model.predictor import Predictor
from cuefuse.steps.attribution import SumsChannels
from cuefuse.steps.roles import Classifier, ImageContext, dictionaries, stored_steps
from cuefuse.steps.step import distinct
from cuefuse.steps.training import Batch
from cuefuse.storage.files import FORMAT_VERSION
from cuefuse.storage.npz import Arrays

_IMAGES_TO_TIME, _IMAGES_TO_SHOW, _IMAGES_TO_DIVIDE = 20, 80, 1500


def export_model(plan: Plan, step: Classifier, split: Split, **params: Any) -> Job:
    fit = plan_classifier(plan, "export_model", step, (split,), params, FORMAT_VERSION)
    steps: list[Any] = distinct(step.walk())
    networks = [s for s in steps if s.runs_network and is_cached(plan, s) and split.test]
    inputs = fit.inputs | {
        "learn_dictionaries": paths(learn_dictionaries(plan, d) for d in dictionaries(step)),
        "convert_network": paths(convert_network(plan, s) for s in steps if s.needs_conversion),
        "images": [shard.path for shard in shards(plan, job_step(plan, stored_steps(step)[0]))],
        "extract_descriptors": paths(
            job for network in networks for job in extract_descriptors(plan, network).values()
        ),
    }
    # The model is also tried on some images.
    trying = costs.working_bytes(plan, steps) + 700 * plan.mean_area
    cost = fit.cost._replace(memory=fit.cost.memory + trying)
    outputs = [f"models/{fit.name}.npz", f"insights/{fit.name}.npz"]
    return plan.add("export_model", step, outputs, inputs, cost, (split.name,), **params)


def examine(
    predictor: Predictor,
    split: Split,
    features: Features,
    paths: Mapping[str, Path],
    cached: list[Path],
) -> dict[str, Arrays]:
    """`cached` are the files of the networks' descriptors."""
    if not split.test:
        return {}
    examples, steps = _examples(predictor, split, paths, cached), dictionaries(predictor.classifier)
    return {
        "patches": discriminative_patches(examples, steps, len(split.classes)) if steps else {},
        "channels": _channel_scores(predictor, split, features),
    }


def _examples(
    predictor: Predictor, split: Split, paths: Mapping[str, Path], cached: list[Path]
) -> Iterator[tuple[int, ImageContext]]:
    each, labels = max(2, _IMAGES_TO_SHOW // len(split.classes)), defaultdict(list)
    for label, members in enumerate(split.labels.positive[: len(split.originals)].T):
        for row in np.flatnonzero(members)[:each]:
            labels[split.train[row]].append(label)
    shown, preprocessing = (
        {image: paths[image] for image in labels},
        (predictor.size, predictor.pixels),
    )
    for image, picture in open_pictures(
        predictor.classifier, shown, preprocessing, descriptors=cached
    ):
        yield from ((label, ImageContext(picture, predictor.states)) for label in labels[image])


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


def timing(predictor: Predictor, split: Split, files: Mapping[str, Path]) -> Arrays:
    """Time whole predictions, from the file on, once everything is loaded."""

    def predict(some: list[Path]) -> None:
        predictor.scores([predictor.encode(predictor.open(path, is_new=False)) for path in some])

    if not split.test:
        return {}
    paths = [files[image] for image in _spaced(split.test, _IMAGES_TO_TIME)[1]]
    predict(paths[:1])
    started = time.process_time()
    predict(paths)
    return {"ms": np.array(1000 * (time.process_time() - started) / len(paths))}
