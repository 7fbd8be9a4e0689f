"""The jobs that fit classifiers to a split."""

import json
import logging
import time
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.classifiers.choice import Choice
from cuefuse.core.labels import Labels
from cuefuse.core.roles import Classifier, ImageStep, SetStep, Words
from cuefuse.core.step import State, Step
from cuefuse.core.storage import Arrays, read_arrays, read_json, write_arrays
from cuefuse.core.training import Batch, Source, Training
from cuefuse.core.words import WordLists
from cuefuse.pipeline.cache import Job
from cuefuse.settings.registry import from_settings

logger = logging.getLogger(__name__)
_TEST_IMAGES_AT_ONCE = 3000


class Encodings:
    """Reads the stored words and vectors of any images from the shards that hold them."""

    def __init__(self, job: Job, cache: Path) -> None:
        self._job, self._cache = job, cache
        self._places: dict[str, tuple[int, int]] = {}
        self.paths: dict[str, str] = {}
        for shard, file in enumerate(job.common["shards"]):
            listed = read_json(cache / file)
            self._places |= {name: (shard, row) for row, name in enumerate(listed["images"])}
            self.paths |= dict(zip(listed["images"], listed["paths"], strict=True))

    def source(self, images: list[str]) -> Source:
        return lambda step: self.read(step, images) if isinstance(step, ImageStep) else None

    def read(self, step: Step, images: list[str]) -> Any:
        shards, rows = np.array([self._places[name] for name in images]).T
        parts = {n: self._shard(step, n)[rows[shards == n]] for n in np.unique(shards)}
        if isinstance(step, Words):
            order = np.argsort(np.argsort(shards, kind="stable"))
            return WordLists.joined([parts.pop(shard) for shard in list(parts)])[order]
        vectors = np.empty((len(images), parts[shards[0]].shape[1]), np.float32)
        for shard in list(parts):
            vectors[shards == shard] = parts.pop(shard)
        return vectors

    def _shard(self, step: Step, shard: int) -> Any:
        task = self._job.common["encoded"][step.key][shard]
        file = self._cache / self._job.common["files"][task]
        if isinstance(step, Words):
            return WordLists(**read_arrays(file, task), **read_arrays(file, step.sampler.key))
        return read_arrays(file, task)["vectors"]


def open_split(job: Job, cache: Path) -> tuple[dict[str, Any], Encodings, Training]:
    split, encodings = read_json(cache / job.common["split"]), Encodings(job, cache)
    training = Training(
        encodings.source(split["train"]),
        Labels.of_lists(**split["labels"]),
        np.array(split["groups"]),
        split["inner_folds"],
        split["seed"],
    )
    return split, encodings, training


def fit_classifiers(job: Job, cache: Path) -> None:
    split, encodings, training = open_split(job, cache)
    waiting: dict[str, Classifier] = {task: from_settings(s) for task, s in job.tasks.items()}
    test = [
        split["test"][first : first + _TEST_IMAGES_AT_ONCE]
        for first in range(0, len(split["test"]), _TEST_IMAGES_AT_ONCE)
    ]
    # One batch is kept between experiments, which mostly read the same vectors.
    kept = Batch(encodings.source(test[0]), training.state) if len(test) == 1 else None
    results: dict[str, Arrays] = {}
    fitted: dict[str, State] = {}
    for task in list(waiting):
        started, classifier = time.process_time(), waiting.pop(task)
        settled = classifier.best_estimator(training)
        if split["validate"]:
            scores = settled.cross_validate(training)
        else:
            batches = (kept or Batch(encodings.source(part), training.state) for part in test)
            scores = np.concatenate([batch.output(settled) for batch in batches])
        states = _without_support(learned_states(settled, training))
        fitted |= states
        facts = {
            "size": settled.length_for(training.labels.n_classes),
            "choices": settled.choices(training),
            "classifier": settled.key,
            "fit_seconds": {key: training.seconds[key] for key in states},
        }
        if isinstance(classifier, Choice):
            facts["choices"] = classifier.choices(training) | settled.choices(training)
        results[task] = {"scores": scores, "facts": np.array(json.dumps(facts))}
        for batch in filter(None, (training, kept)):
            batch.keep_only(waiting.values())
        logger.info("%s took %.1f s: %s", task, time.process_time() - started, facts["choices"])
    write_arrays(cache / "fitted" / f"{job.name}.npz", fitted.items())
    write_arrays(cache / job.output, results.items())


def _without_support(states: dict[str, State]) -> dict[str, State]:
    """Support vectors are large, and only the training images' own, which `rows` lists."""
    return {
        key: {name: array for name, array in state.items() if not name.startswith("support")}
        for key, state in states.items()
    }


def learned_states(classifier: Classifier, training: Training) -> dict[str, State]:
    steps = (step for step in classifier.walk() if isinstance(step, SetStep) and step.learns)
    return {step.key: training.state(step) for step in steps}
