"""The jobs that go through images or learn dictionaries, with a function for each rule."""

import math
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from cuefuse.cues.network.backbone import Converted
from cuefuse.keypoints.detectors import Detector
from cuefuse.keypoints.samplers import Mix
from cuefuse.pipeline import costs
from cuefuse.pipeline.division import is_kept, job_step, n_shards, once, shard_number, shards
from cuefuse.pipeline.plan import Job, Needs, Plan, Shard, dictionary_key
from cuefuse.steps.roles import Cue, Dictionary, ImageStep, dictionaries
from cuefuse.steps.step import Step, distinct
from cuefuse.text import file_name


@once
def detect_keypoints(plan: Plan, detectors: Mix) -> dict[Shard, Job]:
    return _by_shard(plan, "detect_keypoints", detectors, "keypoints")


@once
def convert_network(plan: Plan, step: Converted) -> Job:
    output = f"networks/{file_name(plan.label(step))}-{step.key[:12]}.npz"
    needs = costs.of_conversion(step)
    return plan.add("convert_network", step, [output], {}, needs)


@once
def extract_descriptors(plan: Plan, cue: Cue) -> dict[Shard, Job]:
    return _by_shard(plan, "extract_descriptors", cue, "descriptors")


def sample_descriptors(plan: Plan, cue: Cue, pool: list[str], each: int) -> Iterable[Job]:
    """Draw `each` descriptors from every image of a sorted pool."""
    # Nothing else can run yet, so a cue that is worth dividing takes at least two jobs.
    count = max(
        min(2, n_shards(plan, cue)), round(n_shards(plan, cue) * len(pool) / len(plan.images))
    )
    count = 1 if is_kept(plan, cue) else min(count, len(pool))
    stem = plan.stem("sample_descriptors", cue, pool, each)
    for part in range(count):
        images = pool[len(pool) * part // count : len(pool) * (part + 1) // count]
        disk = len(images) * min(each, costs.n_keypoints(plan, cue)) * (cue.dimension + 2)
        inputs, needs = image_inputs(plan, cue, images, disk)
        output = f"samples/{stem}/{part + 1}of{count}.npz"
        yield plan.add("sample_descriptors", cue, [output], inputs, needs, images=images, each=each)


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
    inputs = {"samples": paths(samples), "frozen": list(frozen.values())}
    needs, params = costs.of_dictionaries(plan, step), {"pools": pools, "frozen": frozen}
    return plan.add("learn_dictionaries", step, [output], inputs, needs, tuple(keys), **params)


def encode_images(plan: Plan, step: ImageStep) -> dict[Shard, Job]:
    return _encode(plan, job_step(plan, step))


@once
def _encode(plan: Plan, step: ImageStep) -> dict[Shard, Job]:
    splits = list(plan.pools) if step.varies_by_split else []
    return _by_shard(plan, "encode_images", step, "encodings", splits=splits)


def _by_shard(plan: Plan, rule: str, step: Step, stage: str, **params: Any) -> dict[Shard, Job]:
    stem, jobs = plan.stem(rule, step, params, learned(plan, step, plan.pools)), {}
    for shard in shards(plan, step):
        disk = shard.n_images * costs.image_bytes(plan, step, len(plan.pools))
        inputs, needs = image_inputs(plan, step, plan.shard_lists[shard.path], disk, stage)
        inputs["dictionaries"] = paths(learn_dictionaries(plan, d) for d in dictionaries(step))
        output = f"{stage}/{stem}/{PurePosixPath(shard.path).stem}.npz"
        jobs[shard] = plan.add(rule, step, [output], inputs, needs, **params)
    return jobs


def image_inputs(
    plan: Plan, step: Step, images: list[str], disk: float, stage: str = ""
) -> tuple[dict[str, list[str]], Needs]:
    """Return what a job reads to apply a step to some sorted images, and what it needs."""

    def is_read(source: Step) -> bool:
        return is_kept(plan, source) and not (source is step and stage == "descriptors")

    def holds_some(shard: Shard) -> bool:
        first, last = (shard_number(images[end], shard.count) for end in (0, -1))
        return first <= shard.number <= last

    steps = distinct(step.walk(is_read))
    computed = [source for source in steps if not is_read(source)]
    # All detectors share one job, since they share their scale space.
    detectors = [s for s in computed if isinstance(s, Detector) and stage != "keypoints"]
    found = detect_keypoints(plan, Mix(samplers=tuple(detectors))) if detectors else {}
    kept = [extract_descriptors(plan, s) for s in steps if isinstance(s, Cue) and is_read(s)]
    inputs = {
        "images": [shard.path for shard in shards(plan, step) if holds_some(shard)],
        "keypoints": paths(job for shard, job in found.items() if holds_some(shard)),
        "descriptors": paths(
            job for cue in kept for shard, job in cue.items() if holds_some(shard)
        ),
        "networks": paths(convert_network(plan, s) for s in computed if isinstance(s, Converted)),
    }
    # One shard of each kept cue is open at a time.
    held = sum(1e6 * max(job.resources["disk_mb"] for job in cue.values()) for cue in kept)
    memory = 1.2 * disk + costs.picture_bytes(plan) + held + costs.network_bytes(computed)
    return inputs, Needs(memory, len(images) * costs.image_seconds(plan, step), disk)


def learned(plan: Plan, step: Step, splits: Iterable[str]) -> list[str]:
    """Identify a step's dictionaries in some splits."""
    return [_dictionary_key(plan, d, name) for name in splits for d in dictionaries(step)]


@once
def _dictionary_key(plan: Plan, step: Dictionary, split: str) -> str:
    return dictionary_key(step, plan.size, plan.pools[split])


def paths(jobs: Iterable[Job], output: int = 0) -> list[str]:
    return list(dict.fromkeys(job.outputs[output] for job in jobs))
