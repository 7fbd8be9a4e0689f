"""Generous guesses at what steps cost. They size the jobs, and what each asks a cluster for."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from cuefuse.core.roles import Cue, ImageStep, Vectors, Words, dictionaries, stored_steps
from cuefuse.core.step import Step, distinct
from cuefuse.cues.tokens import Network
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.samplers import Grid, Tiling
from cuefuse.runs import box_files, files
from cuefuse.runs.plan import SplitPlan, size_key

MB = 1e6
_BASE_MB = 700
# A first job also compiles its loops.
_BASE_SECONDS = 120
_PRODUCTS_A_SECOND, _PIXELS_A_SECOND, _BINS_A_SECOND = 1e10, 2e6, 1e5
_NETWORK_SECONDS = 1.0
# A shard's results are held until it is written. From the shortest, two jobs beat one.
_SHARD_MB, _SHARD_SECONDS, _SHORTEST_SECONDS, _SPLITS_SECONDS = 250, 200, 20, 600


#: Tells whether a cue's descriptors are read from files.
Kept = Callable[[Step], bool]


class Cost(NamedTuple):
    memory_mb: float
    seconds: float
    disk_mb: float


def _keypoints(step: Step, pixels: float) -> float:
    cues = [s for s in step.walk(lambda s: isinstance(s, Cue)) if isinstance(s, Cue)]
    samplers: list[Step] = [cue.sampler for cue in cues]
    steps = distinct(s for root in samplers or [step] for s in root.walk())
    on_grids = sum(len(s.bin_sizes) / s.step**2 for s in steps if isinstance(s, Grid))
    in_cells = sum(count**2 for s in steps if isinstance(s, Tiling) for count in s.divisions)
    found = sum(s.max_points for s in steps if isinstance(s, Detector))
    return on_grids * pixels + in_cells + found


def image_bytes(step: Step, pixels: float, n_splits: int = 1) -> float:
    """Return what is stored of a step's result for one image."""
    copies = n_splits if dictionaries(step) else 1
    if isinstance(step, Vectors):
        return 2 * copies * step.length
    if isinstance(step, Words) and step.words_a_keypoint > 1:
        return _keypoints(step, pixels) * step.words_a_keypoint * (6 * copies + 2)
    each = step.dimension + 16 if isinstance(step, Cue) else 12
    return _keypoints(step, pixels) * (2 * copies + 6 if isinstance(step, Words) else each)


def _image_seconds(step: Step, pixels: float, n_splits: int, kept: Kept = lambda _: False) -> float:
    cues = distinct(s for s in step.walk(kept) if isinstance(s, Cue) and not kept(s))
    detectors = [s for s in distinct(step.walk()) if isinstance(s, Detector)]
    n_passes = len(cues) if isinstance(step, Cue | Words | Vectors) else 2 * len(detectors)
    products = sum(
        _keypoints(d, pixels) * d.cue.dimension * (getattr(d, "candidates", None) or d.size)
        for d in dictionaries(step)
    )
    seconds = n_passes * pixels / _PIXELS_A_SECOND + n_splits * products / _PRODUCTS_A_SECOND
    n_networks = sum(isinstance(cue, Network) for cue in cues)
    is_opaque = isinstance(step, Vectors) and not (seconds or step.inputs)
    return seconds + _NETWORK_SECONDS * (n_networks / 4 + is_opaque)


def _lengths(step: Step) -> list[int]:
    return [source.length for source in distinct(step.walk()) if isinstance(source, Vectors)]


def _fit_seconds(step: Step, splits: list[SplitPlan]) -> float:
    if isinstance(step, files.Compressor):
        return sum(split.n_train for split in splits) * (1e3 + sum(_lengths(step))) / _BINS_A_SECOND
    pairs = sum(min(s.n_train, 10_000) * (s.n_train + s.n_test) for s in splits)
    return pairs * (sum(_lengths(step)) + 1e5) / _PRODUCTS_A_SECOND


def shard_count(step: ImageStep, pixels: float, n_images: int, n_splits: int, kept: Kept) -> int:
    """Return a power of two, so that any two steps' shards nest."""
    seconds = n_images * _image_seconds(step, pixels, n_splits, lambda s: s != step and kept(s))
    is_stored = kept(step) or not isinstance(step, Cue)
    megabytes = is_stored * n_images * image_bytes(step, pixels, n_splits) / MB
    need = max(1, min(2, seconds / _SHORTEST_SECONDS), seconds / _SHARD_SECONDS)
    return 2 ** math.ceil(math.log2(max(need, megabytes / _SHARD_MB)))


def split_jobs(step: Step, splits: list[SplitPlan]) -> int:
    is_large = any(files.is_divided(step, split) for split in splits)
    return len(splits) if is_large or _fit_seconds(step, splits) > _SPLITS_SECONDS else 1


def cost_of(file: files.File[Any]) -> Cost:
    step, plan = file.step, file.plan
    pixels, n_splits = plan.pixels[size_key(file.size)], len(plan.every_split)
    if isinstance(file, files.Networks):
        disk, memory, seconds = 160 * step.dimension**2, 7000 * step.dimension**2, 300.0
    elif isinstance(file, box_files.EvidenceBoxes | box_files.WindowBoxes):
        stored, is_trained = stored_steps(step), isinstance(file, box_files.WindowBoxes)
        n_images = file.shard.n_images if isinstance(file, files.OfShard) else plan.n_images
        seconds = n_images * (0.1 + sum(_image_seconds(s, pixels, 1) for s in stored))
        each = 2 * sum(image_bytes(s, pixels) for s in stored) + 20 * max(_lengths(step))
        disk, memory = 100 * n_images, n_images * each if is_trained else 500 * MB
    elif isinstance(file, files.OfShard):
        disk = file.shard.n_images * image_bytes(step, pixels, n_splits)
        seconds = file.shard.n_images * _image_seconds(step, pixels, n_splits)
        memory = 2 * disk + 1e3 * pixels + _BASE_MB * MB * isinstance(file, files.Encodings)
        memory += sum(3000 * network.step.dimension**2 for network in file.networks())
    elif isinstance(file, files.Samples):
        disk = len(file.images) * min(file.each, _keypoints(step, pixels)) * (step.dimension + 2)
        memory, seconds = (
            2 * disk + 1e3 * pixels,
            len(file.images) * _image_seconds(step, pixels, 1),
        )
    elif isinstance(file, files.Dictionaries):
        values, disk = (
            step.samples * step.cue.dimension,
            4 * n_splits * step.size * step.cue.dimension,
        )
        memory = (2 * n_splits + 16) * values
        seconds = 30 * n_splits * values * step.size / _PRODUCTS_A_SECOND
    elif isinstance(file, files.Pyramids):
        filled = min(step.length / 3, len(step.regions) * _keypoints(step, pixels))
        disk = 6 * n_splits * plan.n_images * filled
        memory, seconds = 3 * disk / n_splits, disk / 1e7
    else:
        assert isinstance(file, files.OfSplits)
        n_train, lengths = max(split.n_train for split in file.splits), _lengths(step)
        held = 10 * sum(lengths) + 4 * sum(image_bytes(s, pixels) for s in stored_steps(step))
        memory = 1.5 * (n_train * held + 12 * min(n_train, 10_000) ** 2 * (len(lengths) + 2))
        memory += 3 * plan.n_images * sum(source.step.length for source in file.pyramids())
        seconds = _fit_seconds(step, file.splits) + 30 * len(file.splits)
        disk = len(file.splits) * (200 * plan.n_images + 32 * sum(lengths))
    return Cost(_BASE_MB + memory / MB, _BASE_SECONDS + seconds, disk / MB)
