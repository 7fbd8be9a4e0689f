"""Samples of descriptors, and the dictionaries that are learned from them."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from cuefuse.jobs.descriptors import image_inputs
from cuefuse.jobs.division import is_cached, n_shards
from cuefuse.jobs.headers import by_image, by_step, header
from cuefuse.jobs.plan import Job, Plan, dictionary_key, once, paths
from cuefuse.steps.roles import Cue, Dictionary, dictionaries
from cuefuse.steps.step import State, Step
from cuefuse.storage.npz import Blocks, read_arrays, write_arrays


def sample_descriptors(plan: Plan, cue: Cue, pool: list[str], each: int) -> Iterable[Job]:
    """Draw `each` descriptors from every image of a sorted pool."""
    # Nothing else can run yet, so a cue that is worth dividing takes at least two jobs.
    count = max(
        min(2, n_shards(plan, cue)), round(n_shards(plan, cue) * len(pool) / len(plan.images))
    )
    count = 1 if is_cached(plan, cue) else min(count, len(pool))
    stem = plan.stem("sample_descriptors", cue, pool, each)
    for part in range(count):
        images = pool[len(pool) * part // count : len(pool) * (part + 1) // count]
        disk = len(images) * min(each, cue.sampler.n_keypoints(plan.workload)) * (cue.dimension + 2)
        inputs, cost = image_inputs(plan, cue, images, disk)
        output = f"samples/{stem}/{part + 1}of{count}.npz"
        yield plan.add("sample_descriptors", cue, [output], inputs, cost, images=images, each=each)


@once
def learn_dictionaries(plan: Plan, step: Dictionary) -> Job:
    keys = {name: dictionary_key(step, plan.size, pool) for name, pool in plan.pools.items()}
    frozen = {name: plan.frozen[key] for name, key in keys.items() if key in plan.frozen}
    pools = {name: pool[: step.images] for name, pool in plan.pools.items() if name not in frozen}
    samples: Iterable[Job] = []
    if pools:
        each = math.ceil(step.samples / min(map(len, pools.values())))
        samples = sample_descriptors(plan, step.cue, sorted(set().union(*pools.values())), each)
    output = f"dictionaries/{plan.stem('learn_dictionaries', step, keys)}.npz"
    inputs = {"sample_descriptors": paths(samples), "frozen": list(frozen.values())}
    cost, params = step.learning_cost(len(plan.pools)), {"pools": pools, "frozen": frozen}
    return plan.add("learn_dictionaries", step, [output], inputs, cost, tuple(keys), **params)


def learned(plan: Plan, step: Step, splits: Iterable[str]) -> list[str]:
    """Identify a step's dictionaries in some splits."""
    return [_dictionary_key(plan, d, name) for name in splits for d in dictionaries(step)]


@once
def _dictionary_key(plan: Plan, step: Dictionary, split: str) -> str:
    return dictionary_key(step, plan.size, plan.pools[split])


def write_samples(file: Path, cue: Cue, samples: Mapping[str, np.ndarray]) -> None:
    rows = list(samples.values())
    counts = np.array(list(map(len, rows)))
    arrays: Blocks = {"images": np.array(list(samples)), "counts": counts, "descriptors": rows}
    write_arrays(file, [header(cue), ("", arrays)])


def read_samples(files: Iterable[Path]) -> dict[str, np.ndarray]:
    samples: dict[str, np.ndarray] = {}
    for stored in (read_arrays(file, "") for file in files):
        rows = by_image(stored["descriptors"], stored["counts"])
        samples |= zip(stored["images"].tolist(), rows, strict=True)
    return samples


def write_dictionaries(file: Path, step: Dictionary, by_split: Mapping[str, State]) -> None:
    write_arrays(file, [header(step), *sorted(by_split.items())])


def read_dictionaries(files: Iterable[Path], split: str) -> dict[str, State]:
    """Return a split's dictionaries by their step's key."""
    return {key: read_arrays(file, split) for key, (file,) in by_step(files).items()}
