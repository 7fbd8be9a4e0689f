"""The jobs that work on images: sampling descriptors, learning dictionaries, and encoding."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.core.errors import InputError
from cuefuse.core.picture import Picture
from cuefuse.core.roles import Cue, ImageContext, Words, loaded_states, stored_form
from cuefuse.core.storage import Arrays, file_digest, read_arrays, read_json, write_arrays
from cuefuse.core.words import WordLists
from cuefuse.datasets.images import WorkingSize, load_image
from cuefuse.pipeline.cache import Job
from cuefuse.pipeline.split import MIRRORED
from cuefuse.settings.registry import from_settings


def sample_descriptors(job: Job, cache: Path) -> None:
    cues = {task: from_settings(order["step"]) for task, order in job.tasks.items()}
    states = loaded_states(cues.values())
    names: list[str] = []
    samples: dict[str, list[np.ndarray]] = {task: [] for task in cues}
    for name, picture in _pictures(job, cache):
        names.append(name)
        for task, cue in cues.items():
            samples[task].append(
                sample(ImageContext(picture, states), cue, job.tasks[task]["each"], name)
            )

    def packed(rows: list[np.ndarray]) -> Arrays:
        counts = np.array([len(own) for own in rows])
        return {"images": np.array(names), "counts": counts, "descriptors": np.concatenate(rows)}

    write_arrays(cache / job.output, ((task, packed(rows)) for task, rows in samples.items()))


def sample(image: ImageContext, cue: Cue, count: int, name: str) -> np.ndarray:
    """Draw descriptors by their keypoints' weights, in an order of which any start is a sample."""
    keypoints = image.output(cue.sampler)
    waits = np.random.default_rng(int(name, 16)).exponential(size=len(keypoints.weights))
    drawn = np.argsort(waits / keypoints.weights)[:count]
    return np.hstack([image.output(cue)[drawn], keypoints.cells[drawn]])


def learn_dictionaries(job: Job, cache: Path) -> None:
    step = from_settings(job.common["step"])
    samples: dict[str, np.ndarray] = {}
    for task, file in job.common["files"].items():
        stored = read_arrays(cache / file, task)
        parts = np.split(stored["descriptors"], np.cumsum(stored["counts"])[:-1])
        samples |= dict(zip(stored["images"], parts, strict=True))

    def learn(images: list[str]) -> Arrays:
        each = math.ceil(step.samples / len(images))
        return step.learn(np.concatenate([samples[name][:each] for name in images])[: step.samples])

    write_arrays(cache / job.output, ((task, learn(images)) for task, images in job.tasks.items()))


def encode_images(job: Job, cache: Path) -> None:
    steps = {task: from_settings(order["step"]) for task, order in job.tasks.items()}
    loaded, files = loaded_states(steps.values()), job.common["files"]
    states = {
        task: loaded
        | {k: read_arrays(cache / files[t], t) for k, t in order["dictionaries"].items()}
        for task, order in job.tasks.items()
    }
    results: dict[str, list[Any]] = {task: [] for task in steps}
    for _, picture in _pictures(job, cache):
        for task, step in steps.items():
            results[task].append(stored_form(ImageContext(picture, states[task]).output(step)))

    def groups() -> Iterator[tuple[str, Arrays]]:
        written = set()
        for task, step in steps.items():
            if not isinstance(step, Words):
                yield task, {"vectors": np.concatenate(results.pop(task))}
                continue
            lists = WordLists.joined(results.pop(task))
            yield task, {"words": lists.words}
            if step.sampler.key not in written:
                written.add(step.sampler.key)
                shared = {"cells": lists.cells, "weights": lists.weights, "counts": lists.counts}
                yield step.sampler.key, shared

    write_arrays(cache / job.output, groups())


def _pictures(job: Job, cache: Path) -> Iterator[tuple[str, Picture]]:
    shard, size = read_json(cache / job.common["shard"]), WorkingSize(*job.common["size"])
    for name, path in zip(shard["images"], map(Path, shard["paths"]), strict=True):
        rgb = load_image(path, size)
        if file_digest(path) != name.removesuffix(MIRRORED):
            raise InputError(f"{path} changed after the run was planned. Run again.")
        yield name, Picture(rgb[:, ::-1] if name.endswith(MIRRORED) else rgb)
