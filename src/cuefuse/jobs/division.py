"""How work is divided into jobs, and which descriptors are cached between them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from cuefuse.config.experiments import Experiment
from cuefuse.hashing import digest
from cuefuse.images.loading import WorkingSize
from cuefuse.jobs import costs
from cuefuse.jobs.lists import Split, content_hash
from cuefuse.jobs.plan import Plan, Shard, once
from cuefuse.jobs.together import Together
from cuefuse.steps import Cue, ImageStep, Step, Vectors
from cuefuse.steps.roles import dictionaries, in_stage, stored_steps
from cuefuse.steps.step import distinct

_CACHED_BYTES_A_CUE = 500e6
# A shard's results are held until it is written. From the shortest, two jobs beat one.
_SHARD_BYTES, _SHARD_SECONDS, _SHORTEST_SECONDS, _SPLITS_SECONDS = 250e6, 200, 20, 600


def encoded_together(experiments: list[Experiment]) -> dict[tuple[str, WorkingSize], ImageStep]:
    """Give one job all that the same experiments read, but for words, which have a job each."""
    readers = defaultdict(list)
    for experiment in experiments:
        for step in stored_steps(experiment.classifier):
            readers[step.key, experiment.size].append((experiment.name, step))
    found: dict[tuple[str, WorkingSize], ImageStep] = {}
    alike: dict[Any, list[Vectors | Cue]] = defaultdict(list)
    for (key, size), uses in readers.items():
        found[key, size] = step = uses[0][1]
        if isinstance(step, Vectors | Cue):
            alike[size, tuple(name for name, _ in uses)].append(step)
    for (size, _), members in alike.items():
        found |= dict.fromkeys(
            [(each.key, size) for each in members], Together(members=tuple(members))
        )
    return found


def job_step(plan: Plan, step: ImageStep) -> ImageStep:
    return plan.together[step.key, plan.size]


@once
def is_cached(plan: Plan, step: Step) -> bool:
    """Whether a cue's descriptors are stored, instead of made again by each job that needs them."""
    wanted, is_network = plan.settings.keep_descriptors, step.runs_network
    if wanted is False or step.job_stage != "descriptors" or dictionaries(step):
        return False
    if isinstance(wanted, list):
        return is_network or bool({*plan.names.get(step.key, ())} & {*wanted})
    is_small = len(plan.images) * step.result_bytes(plan.workload) <= _CACHED_BYTES_A_CUE
    if is_network and wanted is not True:
        jobs = distinct(each for (_, size), each in plan.together.items() if size == plan.size)
        readers = [each for each in jobs if step.key in {source.key for source in each.walk()}]
        return len(readers) > 1 or any(each.varies_by_split for each in readers)
    # A cue that reads others is made from those at no cost.
    is_derived = bool(in_stage("descriptors", step.inputs))
    return not is_derived and (wanted is True or is_small)


@once
def n_shards(plan: Plan, step: Step) -> int:
    """Return a power of two, so that any two steps' shards nest."""
    if most := plan.settings.shard_size:
        return 2 ** max(1, math.ceil(math.log2(len(plan.images) / most)))
    each = costs.image_seconds(plan, step, lambda s: s is not step and is_cached(plan, s))
    is_stored = is_cached(plan, step) or step.job_stage != "descriptors"
    size = len(plan.images) * step.result_bytes(plan.workload) if is_stored else 0
    seconds = len(plan.images) * each
    need = max(
        1, min(2, seconds / _SHORTEST_SECONDS), seconds / _SHARD_SECONDS, size / _SHARD_BYTES
    )
    return 2 ** math.ceil(math.log2(need))


def shard_number(image: str, count: int) -> int:
    """Shards are ranges of the hash, so a new image changes one, and moving an image none."""
    return int(content_hash(image), 16) * count >> 64


def shards(plan: Plan, step: Step) -> list[Shard]:
    if (count := n_shards(plan, step)) not in plan.graph.shards:
        plan.graph.shards[count] = list(_divided(plan, count))
    return plan.graph.shards[count]


def _divided(plan: Plan, count: int) -> Iterator[Shard]:
    for number, members in itertools.groupby(plan.images, partial(shard_number, count=count)):
        images = list(members)
        path = f"{plan.folder}/shards/{number + 1}of{count}-{digest(images)[:12]}.parquet"
        yield Shard(number, count, path, images)


def batches(plan: Plan, step: Step) -> list[tuple[Split, ...]]:
    """Return the scored splits by the jobs that fit them. Cheap ones share a job, or two."""
    splits, seconds = plan.splits, costs.fit_seconds(step, plan.splits)
    if seconds > _SPLITS_SECONDS or any(step.fits_by_class(len(each.train)) for each in splits):
        return [(split,) for split in splits]
    count = math.ceil(len(splits) / 2) if seconds > _SHORTEST_SECONDS else len(splits)
    return [tuple(splits[first : first + count]) for first in range(0, len(splits), count)]
