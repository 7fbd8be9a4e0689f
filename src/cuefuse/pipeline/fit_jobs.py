"""The jobs that work on many images' words or vectors, with a function for each rule."""

import math
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from cuefuse.classifiers.balancing import is_unequal
from cuefuse.classifiers.choice import Choice
from cuefuse.classifiers.svm import LeakingSvm
from cuefuse.compression.sweeps import Compressor, smallest
from cuefuse.cues.network.backbone import Converted
from cuefuse.cues.network.tokens import Network
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.hashing import digest
from cuefuse.pipeline import costs
from cuefuse.pipeline.division import (
    batches,
    is_distributed,
    is_kept,
    job_step,
    n_shards,
    once,
    shards,
)
from cuefuse.pipeline.image_jobs import (
    convert_network,
    encode_images,
    extract_descriptors,
    image_inputs,
    learn_dictionaries,
    learned,
    paths,
)
from cuefuse.pipeline.plan import Job, Needs, Plan
from cuefuse.results.cache.lists import Split
from cuefuse.steps.roles import Classifier, ImageStep, dictionaries, stored_steps
from cuefuse.steps.step import Step, distinct
from cuefuse.steps.training import CURVE_DIVISORS
from cuefuse.storage.files import FORMAT_VERSION

# Images times values times classes. Each job of a distributed fit also reads the vectors anew.
_WORK_A_JOB, _MOST_JOBS = 4e9, 100

Splits = tuple[Split, ...]
Inputs = dict[str, list[str]]


@once
def build_pyramids(plan: Plan, step: Pyramid) -> Job:
    identity = (
        list(plan.pools),
        learned(plan, step, plan.pools),
        [s.path for s in shards(plan, step.words)],
    )
    output = f"pyramids/{plan.stem('build_pyramids', step, *identity)}.npz"
    inputs = {"encodings": paths(encode_images(plan, step.words).values())}  # type: ignore[arg-type]
    needs = costs.of_pyramids(plan, step, n_shards(plan, step.words))
    return plan.add("build_pyramids", step, [output], inputs, needs, splits=list(plan.pools))


@once
def compress(plan: Plan, step: Compressor, splits: Splits) -> Job:
    sizes = plan.sweeps[step.key]
    name, inputs, needs = _fit(plan, "compress", step, splits, sizes)
    outputs = [f"compressed/{name}.npz"]
    return plan.add("compress", step, outputs, inputs, needs, _names(splits), sizes=sizes)


@once
def choose_settings(plan: Plan, step: Classifier, split: Split) -> Job:
    name, inputs, _ = _fit(plan, "choose_settings", step, (split,))
    needs = costs.of_distributed_fit(step, split)
    return plan.add("choose_settings", step, [f"choices/{name}.npz"], inputs, needs, (split.name,))


@once
def fit_classes(plan: Plan, step: Classifier, split: Split) -> list[Job]:
    n_classes, divisors, jobs = len(split.classes), _divisors(plan, step, split), []
    name, inputs, _ = _fit(plan, "fit_classes", step, (split,), divisors)
    inputs["choices"] = choose_settings(plan, step, split).outputs
    work = len(split.train) * step.length_for(n_classes) * n_classes
    count = min(max(2, math.ceil(work / _WORK_A_JOB)), n_classes, _MOST_JOBS)
    for part, classes in enumerate(np.array_split(np.arange(n_classes), count), 1):
        outputs = [f"classes/{name}/{part}of{count}.npz"]
        needs = costs.of_distributed_fit(step, split, len(classes) * (1 + 3 * len(divisors)))
        params = {"classes": classes.tolist(), "divisors": divisors}
        jobs.append(plan.add("fit_classes", step, outputs, inputs, needs, (split.name,), **params))
    return jobs


def _divisors(plan: Plan, step: Classifier, split: Split) -> list[int]:
    """Return the parts of the inner folds to fit: none, unless something reads those."""
    is_exported = split.name in plan.exported.get(step.key, ())
    if is_exported and split.name == plan.settings.save_model:
        return [1, *CURVE_DIVISORS]
    is_read = is_exported or not split.test or is_unequal(split.labels, split.groups)
    return [1] if is_read else []


def fit_classifiers(plan: Plan, step: Classifier, splits: Splits) -> Job:
    if isinstance(step, LeakingSvm):
        first = plan.splits[0]
        name, inputs, needs = _fit(plan, "fit_classifiers", step, splits, first.key)
        inputs["compressed"] = _fit(plan, "fit_classifiers", step, (first,))[1]["compressed"]
        inputs |= {"choices": [], "classes": []}
    else:
        name, inputs, needs = _whole_fit(plan, "fit_classifiers", step, splits)
    outputs = [f"scores/{name}.parquet", f"fitted/{name}.npz"]
    return plan.add("fit_classifiers", step, outputs, inputs, needs, _names(splits))


def export_model(plan: Plan, step: Classifier, split: Split, **params: Any) -> Job:
    name, inputs, needs = _whole_fit(plan, "export_model", step, (split,), params, FORMAT_VERSION)
    steps = distinct(step.walk())
    inputs["dictionaries"] = paths(learn_dictionaries(plan, d) for d in dictionaries(step))
    inputs["networks"] = paths(convert_network(plan, s) for s in steps if isinstance(s, Converted))
    inputs["images"] = [shard.path for shard in shards(plan, job_step(plan, stored_steps(step)[0]))]
    kept = (s for s in steps if isinstance(s, Network) and is_kept(plan, s) and split.test)
    inputs["descriptors"] = paths(
        job for s in kept for job in extract_descriptors(plan, s).values()
    )
    # The model is also tried on some images.
    trying = costs.picture_bytes(plan) + 700 * plan.mean_area + costs.network_bytes(steps)
    needs = needs._replace(memory=needs.memory + trying)
    outputs = [f"models/{name}.npz", f"insights/{name}.npz"]
    return plan.add("export_model", step, outputs, inputs, needs, (split.name,), **params)


def locate_evidence(plan: Plan, step: Classifier, model: str, objects: str) -> list[Job]:
    stem, jobs = plan.stem("locate_evidence", step, model, objects), []
    for shard in max((shards(plan, job_step(plan, each)) for each in stored_steps(step)), key=len):
        inputs, reading = image_inputs(plan, step, plan.shard_lists[shard.path], 0)
        inputs |= {"images": [shard.path], "model": [model], "objects": [objects]}
        inputs["splits"] = [plan.split_path(plan.splits[0])]
        needs = costs.of_boxes(plan, step, shard.n_images, 0)._replace(
            memory=200e6 + reading.memory
        )
        output = f"boxes/{stem}/{PurePosixPath(shard.path).name}"
        jobs.append(plan.add("locate_evidence", step, [output], inputs, needs))
    return jobs


def search_windows(plan: Plan, step: Classifier, objects: str, method: str) -> Job:
    split = plan.splits[0]
    stem = plan.stem(
        f"search_{method}", step, split.key, learned(plan, step, [split.name]), objects
    )
    encodings = paths(job for s in stored_steps(step) for job in encode_images(plan, s).values())
    inputs = {"splits": [plan.split_path(split)], "objects": [objects], "encodings": encodings}
    needs = costs.of_boxes(plan, step, len(plan.images), len(plan.images))
    return plan.add(
        "search_windows", step, [f"windows/{stem}.parquet"], inputs, needs, method=method
    )


def _whole_fit(
    plan: Plan, rule: str, step: Classifier, splits: Splits, *identity: Any
) -> tuple[str, Inputs, Needs]:
    """As `_fit`; but of a large fit, the job only puts together what others have fitted."""
    is_large = is_distributed(step, splits[0])
    name, inputs, needs = _fit(plan, rule, step, splits, *identity)
    inputs["choices"] = choose_settings(plan, step, splits[0]).outputs if is_large else []
    inputs["classes"] = paths(fit_classes(plan, step, splits[0])) if is_large else []
    return name, inputs, costs.of_distributed_fit(step, splits[0]) if is_large else needs


def _fit(
    plan: Plan, rule: str, step: Step, splits: Splits, *identity: Any
) -> tuple[str, Inputs, Needs]:
    """Return the name, inputs and needs of a job that fits a step to some splits."""
    read: Sequence[Step] = distinct(
        s for source in step.inputs for s in source.walk(_is_stored) if _is_stored(s)
    )
    # A distributed fit counts each image's pyramid as it reads the words.
    read = stored_steps(step) if is_distributed(step, splits[0]) else read
    # What is chosen on a subsample has to be fitted on that subsample, in the job itself.
    below = step.walk(lambda s: isinstance(s, Choice) and bool(s.subsample))
    compressors = distinct(
        smallest(s) for s in below if isinstance(s, Compressor) and s is not step
    )
    encoded = (encode_images(plan, s) for s in read if isinstance(s, ImageStep))
    inputs = {
        "splits": list(map(plan.split_path, splits)),
        "encodings": paths(job for by_shard in encoded for job in by_shard.values()),
        "pyramids": paths(build_pyramids(plan, s) for s in read if isinstance(s, Pyramid)),
        "compressed": paths(
            compress(plan, compressor, batch)
            for compressor in compressors
            for batch in (batches(plan, compressor) if splits[0] in plan.splits else [splits])
            if set(batch) & set(splits)
        ),
    }
    label = splits[0].name + (f"to{splits[-1].name.removeprefix('split')}" if splits[1:] else "")
    key = digest([split.key for split in splits], learned(plan, step, _names(splits)))
    name = f"{plan.stem(rule, step, *identity)}/{label}-{key[:12]}"
    return name, inputs, costs.of_fit(plan, step, list(read), list(splits))


def _is_stored(step: Step) -> bool:
    is_pyramid = isinstance(step, Pyramid) and isinstance(step.words, ImageStep)
    return is_pyramid or isinstance(step, ImageStep)


def _names(splits: Splits) -> tuple[str, ...]:
    return tuple(split.name for split in splits)
