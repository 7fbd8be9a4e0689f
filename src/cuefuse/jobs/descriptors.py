"""Keypoints and descriptors: cached in files, or computed again by the same code."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from cuefuse.errors import InputError
from cuefuse.hashing import file_digest
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.jobs import costs
from cuefuse.jobs.division import is_cached, shard_number, shards
from cuefuse.jobs.headers import by_image, by_step, header
from cuefuse.jobs.lists import MIRRORED, content_hash
from cuefuse.jobs.networks import convert_network
from cuefuse.jobs.plan import Job, Plan, Shard, once, paths
from cuefuse.keypoints.samplers import Mix
from cuefuse.steps.costs import Cost
from cuefuse.steps.keypoints import Keypoints, Points
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import (
    Cue,
    ImageContext,
    ImageStep,
    in_stage,
    loaded_states,
)
from cuefuse.steps.step import State, Step, distinct
from cuefuse.storage.npz import read_arrays, write_arrays

#: The size that images are scaled to, and how their pixels are read.
Preprocessing = tuple[WorkingSize, PixelRule]
Pictures = Iterable[tuple[str, Picture]]
#: One image's cached results, by their step's key.
_Cached = dict[str, Keypoints | np.ndarray]


@once
def detect_keypoints(plan: Plan, detectors: Mix) -> dict[Shard, Job]:
    return by_shard(plan, "detect_keypoints", detectors, "keypoints")


@once
def extract_descriptors(plan: Plan, cue: Cue) -> dict[Shard, Job]:
    return by_shard(plan, "extract_descriptors", cue, "descriptors")


def by_shard(
    plan: Plan,
    rule: str,
    step: Step,
    stage: str,
    dictionary_keys: Sequence[str] = (),
    dictionary_files: Sequence[str] = (),
    **params: Any,
) -> dict[Shard, Job]:
    """Add a job for each shard, which applies a step to its images."""
    stem, jobs = plan.stem(rule, step, params, list(dictionary_keys)), {}
    for shard in shards(plan, step):
        disk = len(shard.images) * step.result_bytes(plan.workload)
        inputs, cost = image_inputs(plan, step, shard.images, disk, stage)
        inputs |= {"learn_dictionaries": list(dictionary_files)}
        output = f"{stage}/{stem}/{PurePosixPath(shard.path).stem}.npz"
        jobs[shard] = plan.add(rule, step, [output], inputs, cost, **params)
    return jobs


def image_inputs(
    plan: Plan, step: Step, images: list[str], disk: float, stage: str = ""
) -> tuple[dict[str, list[str]], Cost]:
    """Return what a job reads to apply a step to some sorted images, and what it needs."""

    def is_read(source: Step) -> bool:
        return is_cached(plan, source) and not (source is step and stage == "descriptors")

    def holds_some(shard: Shard) -> bool:
        first, last = (shard_number(images[end], shard.count) for end in (0, -1))
        return first <= shard.number <= last

    steps: list[Any] = distinct(step.walk(is_read))
    computed = [source for source in steps if not is_read(source)]
    # A step may run its input's network on other pixels, even where that one's result is cached.
    running = [*computed, *(each for s in computed if s.runs_network for each in s.inputs)]
    # All detectors share one job, since they share their scale space.
    detectors = in_stage("keypoints", computed) if stage != "keypoints" else []
    found = detect_keypoints(plan, Mix(samplers=tuple(detectors))) if detectors else {}
    cached = [extract_descriptors(plan, s) for s in steps if is_read(s)]
    inputs = {
        "images": [shard.path for shard in shards(plan, step) if holds_some(shard)],
        "detect_keypoints": paths(job for shard, job in found.items() if holds_some(shard)),
        "extract_descriptors": paths(
            job for cue in cached for shard, job in cue.items() if holds_some(shard)
        ),
        "convert_network": paths(convert_network(plan, s) for s in running if s.needs_conversion),
    }
    # One shard of each cached cue is open at a time.
    held = sum(1e6 * max(job.resources["disk_mb"] for job in cue.values()) for cue in cached)
    memory = 1.2 * disk + held + costs.working_bytes(plan, computed)
    return inputs, Cost(memory, len(images) * costs.image_seconds(plan, step), disk)


class _Unopened(Picture):
    """Reads its file only if a step asks for pixels, which none does when all is cached."""

    def __init__(self, read: Callable[[], np.ndarray]) -> None:
        self._read, self.results = read, {}

    @cached_property
    def rgb(self) -> np.ndarray:  # type: ignore[override]
        return Picture(self._read()).rgb


def _read_pixels(image: str, path: Path, preprocessing: Preprocessing) -> np.ndarray:
    rgb = load_image(path, *preprocessing)
    if file_digest(path) != content_hash(image):
        raise InputError(f"{path} changed after the run was planned. Run again.")
    return rgb[:, ::-1] if image.endswith(MIRRORED) else rgb


def open_pictures(
    step: Step,
    paths: Mapping[str, Path],
    preprocessing: Preprocessing,
    keypoints: Sequence[Path] = (),
    descriptors: Sequence[Path] = (),
) -> Iterator[tuple[str, Picture]]:
    """Yield pictures in order of id, each holding what the files have of it for `step`."""
    cached = by_step(descriptors)
    steps = distinct(step.walk(lambda source: source.key in cached))
    # Files hold keypoints as loose points, which a cue would describe otherwise than a grid.
    read_directly = {source.key for s in steps if s.key not in cached for source in s.inputs}
    streams = [_read_keypoints(keypoints)] if keypoints else []
    streams += [
        _read_descriptors(cue, cached[cue.key], cue.sampler.key not in read_directly)
        for cue in steps
        if isinstance(cue, Cue) and cue.key in cached
    ]
    for image in sorted(paths):
        picture = _Unopened(partial(_read_pixels, image, paths[image], preprocessing))
        for stream in streams:
            picture.results |= next(results for found, results in stream if found == image)
        yield image, picture


def with_output(
    step: ImageStep, states: Mapping[str, State], opened: tuple[str, Picture]
) -> tuple[str, Picture]:
    """Pass a picture on, holding the step's result."""
    ImageContext(opened[1], states).output(step)
    return opened


def write_keypoints(file: Path, detectors: Mix, pictures: Pictures) -> None:
    images, sizes, states = [], [], loaded_states([detectors])
    frames: list[list[np.ndarray]] = [[] for _ in detectors.samplers]
    for image, picture in pictures:
        images.append(image)
        sizes.append((picture.width, picture.height))
        for found, detector in zip(frames, detectors.samplers, strict=True):
            found.append(ImageContext(picture, states).output(detector).frames)
    keys = np.array([detector.key for detector in detectors.samplers])
    top = {"images": np.array(images), "sizes": np.array(sizes), "detectors": keys}
    groups = [
        (f"detector{number}", {"counts": np.array(list(map(len, found))), "frames": found})
        for number, found in enumerate(frames, 1)
    ]
    write_arrays(file, [header(detectors), ("", top), *groups])  # type: ignore[list-item]


def _read_keypoints(files: Iterable[Path]) -> Iterator[tuple[str, _Cached]]:
    for file in files:
        top, frames = read_arrays(file, ""), {}
        for number, key in enumerate(top["detectors"].tolist(), 1):
            stored = read_arrays(file, f"detector{number}")
            frames[key] = by_image(stored["frames"], stored["counts"])
        for row, (width, height) in enumerate(top["sizes"].tolist()):
            points = {key: (Points(found[row]),) for key, found in frames.items()}
            cached = {key: Keypoints.evenly(parts, width, height) for key, parts in points.items()}
            yield top["images"][row], {**cached}


def write_descriptors(
    file: Path, cue: Cue, pictures: Pictures, states: Mapping[str, State]
) -> None:
    images, sizes, frames, weights, descriptors = [], [], [], [], []
    for image, picture in pictures:
        context = ImageContext(picture, states)
        keypoints = context.output(cue.sampler)
        images.append(image)
        sizes.append((keypoints.width, keypoints.height))
        frames.append(keypoints.frames)
        weights.append(keypoints.weights)
        descriptors.append(context.output(cue))
    counts = np.array(list(map(len, frames)))
    per_image = {"images": np.array(images), "sizes": np.array(sizes), "counts": counts}
    per_keypoint = {"frames": frames, "weights": weights, "descriptors": descriptors}
    write_arrays(file, [header(cue), ("", per_image), ("", per_keypoint)])


def stored_descriptors(file: Path, image: str) -> np.ndarray | None:
    """Return an image's descriptors, if the file has them."""
    if image not in (images := read_arrays(file, "", ["images"])["images"].tolist()):
        return None
    stored = read_arrays(file, "", ["descriptors", "counts"])
    return by_image(stored["descriptors"], stored["counts"])[images.index(image)].copy()


def _read_descriptors(
    cue: Cue, files: Iterable[Path], with_keypoints: bool
) -> Iterator[tuple[str, _Cached]]:
    for file in files:
        stored = read_arrays(file, "")
        ends = np.cumsum(stored["counts"])
        for row, (width, height) in enumerate(stored["sizes"].tolist()):
            span = slice(ends[row] - stored["counts"][row], ends[row])
            # Copies, so that no picture holds on to the whole file.
            cached: _Cached = {cue.key: stored["descriptors"][span].copy()}
            if with_keypoints:
                frames, weights = (stored[name][span].copy() for name in ("frames", "weights"))
                cached[cue.sampler.key] = Keypoints((Points(frames),), weights, width, height)
            yield stored["images"][row], cached
        stored.clear()
