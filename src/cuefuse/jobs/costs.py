"""Generous estimates of what jobs need, from what their steps declare.

They size the jobs, and what each asks a cluster for.
"""

from collections.abc import Callable, Iterable, Sequence

from cuefuse.encoding.pyramid import Pyramid
from cuefuse.jobs.lists import Split
from cuefuse.jobs.plan import Plan
from cuefuse.steps.costs import MULTIPLY_ADDS_A_SECOND, Cost, Workload
from cuefuse.steps.roles import Words, in_stage, stored_steps, vector_lengths
from cuefuse.steps.step import Step, distinct


def image_seconds(
    plan: Plan, step: Step, is_cached: Callable[[Step], bool] = lambda _: False
) -> float:
    """Return the time for one image, with that of the inputs that have to be computed."""
    computed = distinct(source for source in step.walk(is_cached) if not is_cached(source))
    return sum(source.image_seconds(plan.workload) for source in computed)


def fit_seconds(step: Step, splits: Iterable[Split]) -> float:
    return sum(step.fit_seconds(len(split.train), len(split.test)) for split in splits)


def working_bytes(plan: Plan, steps: Iterable[Step]) -> float:
    """Return the memory that decoding one image and applying some steps to it takes."""
    picture = min(40 * plan.largest_area, 2e9) + 300 * plan.mean_area
    return picture + sum(step.memory_bytes() for step in steps)


def of_pyramids(plan: Plan, step: Pyramid, n_shards: int) -> Cost:
    n_keypoints, n_splits = step.words.sampler.n_keypoints(plan.workload), len(plan.pools)
    each_split = 6 * len(plan.images) * min(step.length / 3, len(step.regions) * n_keypoints)
    words = 1.5 * len(plan.images) / n_shards * _bytes_in_one_split(plan, step.words)
    return Cost(
        memory=each_split + words, seconds=n_splits * each_split / 1e7, disk=n_splits * each_split
    )


def of_fit(plan: Plan, step: Step, cached: Sequence[Step], splits: Sequence[Split]) -> Cost:
    """`cached` are the steps whose results the job reads."""
    lengths, n_train = vector_lengths(step), max(len(split.train) for split in splits)
    words = sum(_bytes_in_one_split(plan, each) for each in cached if isinstance(each, Words))
    vectors = n_train * (10 * sum(lengths) + 3 * words)
    grams = 12 * min(n_train, 10_000) ** 2 * (len(lengths) + 2)
    pyramids = 3 * len(plan.images) * sum(each.length for each in in_stage("pyramids", cached))
    return Cost(
        memory=vectors + grams + pyramids + _learning_bytes(step),
        seconds=fit_seconds(step, splits) + 30 * len(splits),
        disk=len(splits) * (200 * len(plan.images) + 32 * sum(lengths)),
    )


def of_distributed_fit(step: Step, split: Split, n_svms: int = 0) -> Cost:
    """Such a job holds each image's labels and scores, but only a sample or a block of vectors."""
    n_train, n_images = len(split.train), len(split.train + split.test)
    length, scores = sum(vector_lengths(step)), n_images * (800 + 20 * len(split.classes))
    if n_svms:
        return Cost(
            memory=scores + (10 * n_train + 16 * length) * n_svms,
            seconds=n_train * length * (500 + 30 * n_svms) / MULTIPLY_ADDS_A_SECOND,
            disk=1.4 * (n_train + length) * n_svms,
        )
    return Cost(
        memory=scores + 30_000 * length + _learning_bytes(step),
        seconds=100 * n_images * length / MULTIPLY_ADDS_A_SECOND + 100,
        disk=200 * n_train + 32 * length,
    )


def of_boxes(plan: Plan, step: Step, n_images: int, n_held: int) -> Cost:
    stored = stored_steps(step)
    held = 2 * sum(_bytes_in_one_split(plan, each) for each in stored)
    held += 16 * vector_lengths(step)[-1]
    seconds = n_images * (0.1 + sum(image_seconds(plan, each) for each in stored))
    return Cost(memory=200e6 + n_held * held, seconds=seconds, disk=100 * n_images)


def _learning_bytes(step: Step) -> float:
    """Steps are fitted one after another."""
    return step.memory_bytes() + max(
        (each.memory_bytes() for each in step.walk() if each.learns and each is not step), default=0
    )


def _bytes_in_one_split(plan: Plan, step: Step) -> float:
    return step.result_bytes(Workload(plan.mean_area))
