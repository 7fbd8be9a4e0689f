"""The job that saves a model, and looks into it for the report."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.classifiers.calibration import calibrate
from cuefuse.classifiers.kernels import vectors_of
from cuefuse.core.roles import Classifier, SumsChannels, dictionaries, loaded_states
from cuefuse.core.storage import Arrays, read_arrays, write_arrays
from cuefuse.core.training import Batch, Training
from cuefuse.datasets.images import WorkingSize
from cuefuse.model.predictor import Predictor
from cuefuse.model.trained import Model
from cuefuse.pipeline.cache import Job
from cuefuse.pipeline.fitting import Encodings, learned_states, open_split
from cuefuse.pipeline.split import MIRRORED
from cuefuse.reporting.telling_words import telling_patches
from cuefuse.settings.registry import from_settings

_IMAGES_TO_TIME, _IMAGES_TO_SHOW, _IMAGES_TO_DIVIDE = 20, 80, 1500


def export_model(job: Job, cache: Path) -> None:
    split, encodings, training = open_split(job, cache)
    (settings,), common = job.tasks.values(), job.common
    classifier = from_settings(settings).best_estimator(training)
    states = loaded_states([classifier]) | learned_states(classifier, training)
    states |= {
        k: read_arrays(cache / common["files"][t], t) for k, t in common["dictionaries"].items()
    }
    model = Model(
        Predictor(
            classifier,
            states,
            calibrate(classifier.cross_validate(training), training.labels),
            common["classes"],
            training.labels.multilabel,
            WorkingSize(*common["size"]),
            common["step_names"],
        )
    )
    insights = {}
    if split["test"]:
        insights["patches"] = telling_patches(
            _examples(model, split, encodings, training),
            dictionaries(classifier),
            len(model.classes),
        )
        insights["channels"] = _channel_scores(classifier, split["test"], encodings, training)
        paths = [encodings.paths[name] for name in _spaced(split["test"], _IMAGES_TO_TIME)[1]]
        insights["time"] = {"ms": np.array(_milliseconds(model, paths))}
    write_arrays(cache / "insights" / f"{job.name}.npz", insights.items())
    model.save(cache / job.output)


def _examples(
    model: Model, split: dict[str, Any], encodings: Encodings, training: Training
) -> Iterator[Any]:
    each = max(2, _IMAGES_TO_SHOW // training.labels.n_classes)
    for label, members in enumerate(training.labels.positive.T):
        names = (split["train"][row] for row in np.flatnonzero(members))
        for name in [name for name in names if not name.endswith(MIRRORED)][:each]:
            yield label, model._predictor.open(encodings.paths[name])


def _spaced(names: list[str], most: int) -> tuple[np.ndarray, list[str]]:
    rows = np.unique(np.linspace(0, len(names) - 1, most).astype(int))
    return rows, [names[row] for row in rows]


def _channel_scores(
    classifier: Classifier, test: list[str], encodings: Encodings, training: Training
) -> Arrays:
    rows, names = _spaced(test, _IMAGES_TO_DIVIDE)
    batch = Batch(encodings.source(names), training.state)
    if not isinstance(classifier, SumsChannels):
        return {}
    if (scores := classifier.channel_scores(training.state(classifier), batch)) is None:
        return {}
    keys = [vectors_of(channel).key for channel in classifier.inputs]
    return {"rows": rows, "scores": scores, "steps": np.array(keys)}


def _milliseconds(model: Model, paths: list[str]) -> float:
    """Time whole predictions, from the file on, once everything is loaded."""
    model.predict(paths[:1])
    started = time.process_time()
    model.predict(paths)
    return 1000 * (time.process_time() - started) / len(paths)
