"""Generous guesses at a job's memory, time and disk, which follow the size of its input."""

from collections.abc import Sequence

from cuefuse.core.roles import (
    Classifier,
    Cue,
    Dictionary,
    Vectors,
    Words,
    dictionaries,
    stored_steps,
)
from cuefuse.core.step import Step
from cuefuse.datasets.images import WorkingSize
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.samplers import Grid
from cuefuse.pipeline.cache import Cost

_MB = 1e6
_BASE_MB = 700
# A first job also compiles its loops.
_BASE_SECONDS = 120
_PRODUCTS_A_SECOND = 1e10
_PIXELS_A_SECOND = 2e6


def _pixels(size: WorkingSize) -> float:
    return 0.75 * size.long_side**2


def _keypoints(step: Step, size: WorkingSize) -> float:
    samplers = {sampler.key: sampler for sampler in step.walk()}.values()
    on_grids = sum(len(s.bin_sizes) / s.step**2 for s in samplers if isinstance(s, Grid))
    return on_grids * _pixels(size) + sum(s.max_points for s in samplers if isinstance(s, Detector))


def _stored_bytes(steps: Sequence[Step], size: WorkingSize) -> float:
    """An image's vectors and words, with one copy of each sampler's cells and weights."""
    words = [step for step in steps if isinstance(step, Words)]
    samplers = {step.sampler.key: step.sampler for step in words}.values()
    return (
        sum(2 * step.length for step in steps if isinstance(step, Vectors))
        + sum(2 * _keypoints(step, size) for step in words)
        + sum(6 * _keypoints(sampler, size) for sampler in samplers)
    )


def of_sampling(cues: Sequence[tuple[Cue, int]], size: WorkingSize, n_images: int) -> Cost:
    disk = n_images * sum(each * (cue.dimension + 2) for cue, each in cues) / _MB
    seconds = n_images * len(cues) * _pixels(size) / _PIXELS_A_SECOND
    return Cost(_BASE_MB + 2 * disk + _pixels(size) / 1e3, _BASE_SECONDS + seconds, disk)


def of_learning(step: Dictionary, n_tasks: int, n_splits: int) -> Cost:
    values = step.samples * step.cue.dimension
    seconds = 30 * n_tasks * values * step.size / _PRODUCTS_A_SECOND
    disk = 4 * n_tasks * step.size * step.cue.dimension / _MB
    return Cost(_BASE_MB + (2 * n_splits + 16) * values / _MB, _BASE_SECONDS + seconds, disk)


def of_encoding(steps: Sequence[Step], size: WorkingSize, n_images: int) -> Cost:
    products = sum(
        _keypoints(d, size) * d.size * d.cue.dimension for step in steps for d in dictionaries(step)
    )
    each = products / _PRODUCTS_A_SECOND + len(steps) * _pixels(size) / _PIXELS_A_SECOND
    disk = n_images * _stored_bytes(steps, size) / _MB
    return Cost(
        2 * _BASE_MB + 2 * disk + _pixels(size) / 1e3, _BASE_SECONDS + n_images * each, disk
    )


def of_fitting(
    classifiers: Sequence[Classifier], size: WorkingSize, n_train: int, n_test: int
) -> Cost:
    memory = seconds = 0.0
    gram = min(n_train, 10_000) ** 2
    for classifier in classifiers:
        steps = {step.key: step for step in classifier.walk()}.values()
        lengths = [step.length for step in steps if isinstance(step, Vectors)]
        held = n_train * (10 * sum(lengths) + 4 * _stored_bytes(stored_steps(classifier), size))
        memory = max(memory, held + 12 * gram * (len(lengths) + 2))
        pairs = min(n_train, 10_000) * (n_train + n_test)
        seconds += 30 + pairs * (sum(lengths) + 1e5) / _PRODUCTS_A_SECOND
    disk = len(classifiers) * (n_train + n_test) * 200 / _MB
    return Cost(_BASE_MB + 1.5 * memory / _MB, _BASE_SECONDS + seconds, disk)
