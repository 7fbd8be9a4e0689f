"""How work is divided into jobs, and which descriptors are kept between them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from cuefuse.classifiers.choice import Choice
from cuefuse.classifiers.lrff import Logistic, Lrff
from cuefuse.classifiers.named_svm import NamedSvm
from cuefuse.classifiers.svm import Svm
from cuefuse.config.experiments import Experiment
from cuefuse.cues.network.tokens import Network
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.encoding.together import Together
from cuefuse.hashing import digest
from cuefuse.images.loading import WorkingSize
from cuefuse.pipeline import costs
from cuefuse.pipeline.plan import Plan, Shard
from cuefuse.results.cache.lists import Split, content_hash
from cuefuse.steps import Cue, ImageStep, Step, Vectors
from cuefuse.steps.roles import stored_steps
from cuefuse.steps.step import distinct

_KEPT_BYTES_A_CUE = 500e6
# A shard's results are held until it is written. From the shortest, two jobs beat one.
_SHARD_BYTES, _SHARD_SECONDS, _SHORTEST_SECONDS, _SPLITS_SECONDS = 250e6, 200, 20, 600

Function = TypeVar("Function", bound=Callable[..., Any])


def once(function: Function) -> Function:
    """Remember the result for a step, since many jobs read the same files."""

    @wraps(function)
    def remembered(plan: Plan, step: Step, *more: Any) -> Any:
        if (key := (function, plan.size, step.key, *more)) not in plan.known:
            plan.known[key] = function(plan, step, *more)
        return plan.known[key]

    return cast(Function, remembered)


def encoded_together(experiments: list[Experiment]) -> dict[tuple[str, WorkingSize], ImageStep]:
    """Give one job all the vectors that the same experiments read. Words have a job each."""
    readers = defaultdict(list)
    for experiment in experiments:
        for step in stored_steps(experiment.classifier):
            readers[step.key, experiment.size].append((experiment.name, step))
    found: dict[tuple[str, WorkingSize], ImageStep] = {}
    alike: dict[Any, list[Vectors]] = defaultdict(list)
    for (key, size), uses in readers.items():
        found[key, size] = step = uses[0][1]
        if isinstance(step, Vectors):
            alike[size, tuple(name for name, _ in uses)].append(step)
    for (size, _), members in alike.items():
        found |= dict.fromkeys(
            [(each.key, size) for each in members], Together(members=tuple(members))
        )
    return found


def job_step(plan: Plan, step: ImageStep) -> ImageStep:
    return plan.together[step.key, plan.size]


@once
def is_kept(plan: Plan, step: Step) -> bool:
    """Whether a cue's descriptors are stored, instead of made again by each job that needs them."""
    wanted, is_network = plan.settings.keep_descriptors, isinstance(step, Network)
    if wanted is False or not isinstance(step, Cue) or step.varies_by_split:
        return False
    if isinstance(wanted, list):
        return is_network or bool({*plan.names.get(step.key, ())} & {*wanted})
    is_small = len(plan.images) * costs.image_bytes(plan, step) <= _KEPT_BYTES_A_CUE
    if is_network and wanted is not True:
        jobs = distinct(each for (_, size), each in plan.together.items() if size == plan.size)
        readers = [each for each in jobs if step.key in {source.key for source in each.walk()}]
        return len(readers) > 1 or any(each.varies_by_split for each in readers)
    # A cue that reads others is made from those at no cost.
    is_derived = any(isinstance(source, Cue) for source in step.inputs)
    return not is_derived and (wanted is True or is_small)


@once
def n_shards(plan: Plan, step: Step) -> int:
    """Return a power of two, so that any two steps' shards nest."""
    if most := plan.settings.shard_size:
        return 2 ** max(1, math.ceil(math.log2(len(plan.images) / most)))
    each = costs.image_seconds(plan, step, lambda s: s is not step and is_kept(plan, s))
    is_stored = is_kept(plan, step) or not isinstance(step, Cue)
    size = len(plan.images) * costs.image_bytes(plan, step, len(plan.pools)) if is_stored else 0
    seconds = len(plan.images) * each
    need = max(
        1, min(2, seconds / _SHORTEST_SECONDS), seconds / _SHARD_SECONDS, size / _SHARD_BYTES
    )
    return 2 ** math.ceil(math.log2(need))


def shard_number(image: str, count: int) -> int:
    """Shards are ranges of the hash, so a new image changes one, and moving an image none."""
    return int(content_hash(image), 16) * count >> 64


def shards(plan: Plan, step: Step) -> list[Shard]:
    if (count := n_shards(plan, step)) not in plan.known:
        plan.known[count] = []
        for number, members in itertools.groupby(plan.images, partial(shard_number, count=count)):
            key = digest(images := list(members))[:12]
            path = f"{plan.folder}/shards/{number + 1}of{count}-{key}.parquet"
            plan.shard_lists[path] = images
            plan.known[count].append(Shard(number, count, len(images), path))
    return plan.known[count]


def batches(plan: Plan, step: Step) -> list[tuple[Split, ...]]:
    """Return the scored splits by the jobs that fit them. Cheap ones share a job."""
    is_large = any(is_distributed(step, split) for split in plan.splits)
    if is_large or costs.fit_seconds(step, plan.splits) > _SPLITS_SECONDS:
        return [(split,) for split in plan.splits]
    return [tuple(plan.splits)]


def is_distributed(step: Step, split: Split) -> bool:
    """Whether a classifier comes down to a linear one for each class, which jobs can share."""
    if isinstance(step, Choice):
        are_linear = (not isinstance(o, Choice) and is_distributed(o, split) for o in step.options)
        return bool(step.subsample) and not step.against and all(are_linear)
    if isinstance(step, Svm) and type(step) in (Svm, NamedSvm) and step.combine != "product":
        most, channels = step.max_exact, [kernel.input for kernel in step.kernels]
    elif isinstance(step, Logistic) and type(step) in (Logistic, Lrff) and step.l1_ratio < 1:
        most, channels = step.max_exact, list(step.channels)
    else:
        return False
    is_stored = all(
        isinstance(c.words if isinstance(c, Pyramid) else c, ImageStep) for c in channels
    )
    return is_stored and len(split.train) > (most or math.inf)
