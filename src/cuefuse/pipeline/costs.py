"""Generous guesses at what steps cost. They size the jobs, and what each asks a cluster for."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from cuefuse.cues.network.pretrained import Pretrained
from cuefuse.cues.network.tokens import Network
from cuefuse.dictionary.mixture import Gmm
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.samplers import Grid, Tiling
from cuefuse.pipeline import box_files, files
from cuefuse.results.record import SplitPlan, size_key
from cuefuse.steps.roles import Cue, ImageStep, Vectors, Words, dictionaries, stored_steps
from cuefuse.steps.step import Step, distinct

MB = 1e6
# An idle job takes about half of this, and one that compiles its loops nearly all.
_BASE_MB, _PYTORCH_MB = 400, 900
# A first job also compiles its loops.
_BASE_SECONDS = 120
_PRODUCTS_A_SECOND, _PIXELS_A_SECOND, _BINS_A_SECOND = 1e10, 2e6, 1e5
_NETWORK_SECONDS = 1.0
# A shard's results are held until it is written. From the shortest, two jobs beat one.
_SHARD_MB, _SHARD_SECONDS, _SHORTEST_SECONDS, _SPLITS_SECONDS = 250, 200, 20, 600


#: Tells whether a cue's descriptors are read from files.
Kept = Callable[[Step], bool]
#: Bytes of memory, seconds and bytes of disk, beyond those of an idle job.
_Needs = tuple[float, float, float]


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
    kinds = (
        (box_files.EvidenceBoxes | box_files.WindowBoxes, _of_boxes),
        (files.Networks, _of_network),
        (files.FromImages, _of_images),
        (files.Dictionaries, _of_dictionaries),
        (files.Pyramids, _of_pyramids),
        (files.Choices | files.Classes, _of_divided_fit),
        (files.OfSplits, _of_divided_fit if getattr(file, "is_divided", False) else _of_fit),
    )
    estimate: Any = next(function for kind, function in kinds if isinstance(file, kind))
    memory, seconds, disk = estimate(file, file.plan.pixels[size_key(file.size)])
    if isinstance(file, files.FromImages | files.Models):
        memory += sum(1400 * network.step.dimension**2 for network in file.networks())
        memory += _PYTORCH_MB * MB * any(isinstance(s, Pretrained) for s in file.step.walk())
    return Cost(_BASE_MB + memory / MB, _BASE_SECONDS + seconds, disk / MB)


def _of_network(file: files.Networks, _: float) -> _Needs:
    return 9000 * file.step.dimension**2, 300.0, 160 * file.step.dimension**2


def _of_images(file: files.OfShard[Any] | files.Samples, pixels: float) -> _Needs:
    step, n_splits = file.step, len(file.plan.every_split)
    if isinstance(file, files.Samples):
        n_images, n_splits = len(file.images), 1
        disk = n_images * min(file.each, _keypoints(step, pixels)) * (step.dimension + 2)
    else:
        n_images = file.shard.n_images
        disk = n_images * image_bytes(step, pixels, n_splits)
    seconds = n_images * _image_seconds(step, pixels, n_splits)
    return 1.2 * disk + 300 * pixels + _kept_bytes(file, pixels), seconds, disk


def _kept_bytes(file: files.FromImages[Any], pixels: float) -> float:
    """One shard of each kept cue is open at a time."""
    shards = {kept.step.key: kept for kept in file.descriptors()}.values()
    return sum(kept.shard.n_images * image_bytes(kept.step, pixels) for kept in shards)


def _of_dictionaries(file: files.Dictionaries, _: float) -> _Needs:
    step, n_splits = file.step, len(file.plan.every_split)
    values = step.samples * step.cue.dimension
    seconds = 30 * n_splits * values * step.size / _PRODUCTS_A_SECOND
    memory = (n_splits + (7 if isinstance(step, Gmm) else 0)) * values
    return memory, seconds, 4 * n_splits * step.size * step.cue.dimension


def _of_pyramids(file: files.Pyramids, pixels: float) -> _Needs:
    step, plan = file.step, file.plan
    filled = min(step.length / 3, len(step.regions) * _keypoints(step, pixels))
    each_split, words = 6 * plan.n_images * filled, file.encodings()[0]
    memory = each_split + 1.5 * words.shard.n_images * image_bytes(words.step, pixels)
    return memory, len(plan.every_split) * each_split / 1e7, len(plan.every_split) * each_split


def _of_fit(file: files.OfSplits[Any], pixels: float) -> _Needs:
    step, plan, lengths = file.step, file.plan, _lengths(file.step)
    n_train = max(split.n_train for split in file.splits)
    read = distinct(source.step for source in file.encodings())
    held = 10 * sum(lengths) + 3 * sum(image_bytes(s, pixels) for s in read if isinstance(s, Words))
    memory = n_train * held + 12 * min(n_train, 10_000) ** 2 * (len(lengths) + 2)
    memory += 3 * plan.n_images * sum(source.step.length for source in file.pyramids())
    # A model is also tried on some images.
    memory += 1000 * pixels * isinstance(file, files.Models)
    seconds = _fit_seconds(step, file.splits) + 30 * len(file.splits)
    return memory, seconds, len(file.splits) * (200 * plan.n_images + 32 * sum(lengths))


def _of_divided_fit(file: files.OfSplits[Any], _: float) -> _Needs:
    """Of the vectors, only a sample or a block is held. Each image's labels and scores are."""
    (split,), length = file.splits, sum(_lengths(file.step))
    memory = (split.n_train + split.n_test) * (800 + 20 * split.n_classes)
    if isinstance(file, files.Classes):
        columns = len(file.classes()) * (1 + 3 * len(file.divisors()))
        seconds = split.n_train * length * (500 + 30 * columns) / _PRODUCTS_A_SECOND
        memory += (10 * split.n_train + 16 * length) * columns
        return memory, seconds, 4 * (split.n_train + length) * columns / 3
    seconds = 100 * (split.n_train + split.n_test) * length / _PRODUCTS_A_SECOND + 100
    return memory + 30_000 * length, seconds, 200 * split.n_train + 32 * length


def _of_boxes(file: box_files.EvidenceBoxes | box_files.WindowBoxes, pixels: float) -> _Needs:
    stored = stored_steps(file.step)
    if isinstance(file, box_files.EvidenceBoxes):
        n_images, memory = file.shard.n_images, 200 * MB + _kept_bytes(file, pixels)
    else:
        each = 2 * sum(image_bytes(step, pixels) for step in stored) + 16 * _lengths(file.step)[-1]
        n_images, memory = file.plan.n_images, file.plan.n_images * each
    seconds = n_images * (0.1 + sum(_image_seconds(step, pixels, 1) for step in stored))
    return memory, seconds, 100 * n_images
