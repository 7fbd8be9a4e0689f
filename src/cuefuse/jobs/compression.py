"""Compressors, fitted at each size and in each fold; and the inputs of any job that fits a step."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cuefuse.hashing import digest
from cuefuse.jobs import costs
from cuefuse.jobs.dictionaries import learned
from cuefuse.jobs.division import batches
from cuefuse.jobs.encodings import encode_images
from cuefuse.jobs.features import fit_name
from cuefuse.jobs.headers import header
from cuefuse.jobs.lists import Split
from cuefuse.jobs.plan import Job, Plan, once, paths
from cuefuse.jobs.pyramids import build_pyramids
from cuefuse.steps.costs import Cost
from cuefuse.steps.roles import Compressor, ImageStep, in_stage, stored_steps
from cuefuse.steps.step import Step, distinct
from cuefuse.steps.training import Training
from cuefuse.storage.npz import (
    Blocks,
    write_arrays,
)

Splits = tuple[Split, ...]


class FitPlan(NamedTuple):
    """What all jobs that fit a step to some splits have in common."""

    #: `STEP/SPLITS`, which names the outputs.
    name: str
    inputs: dict[str, list[str]]
    cost: Cost


@once
def compress(plan: Plan, step: Compressor, splits: Splits) -> Job:
    sizes = plan.sweeps[step.key]
    fit = plan_fit(plan, "compress", step, splits, sizes)
    outputs, names = [f"compressed/{fit.name}.npz"], split_names(splits)
    return plan.add("compress", step, outputs, fit.inputs, fit.cost, names, sizes=sizes)


def plan_fit(plan: Plan, rule: str, step: Step, splits: Splits, *identity: Any) -> FitPlan:
    """`identity` is whatever else decides the outputs' content."""
    cached: Sequence[Step] = distinct(
        s for source in step.inputs for s in source.walk(_is_cached) if _is_cached(s)
    )
    # A distributed fit counts each image's pyramid as it reads the words.
    cached = stored_steps(step) if step.fits_by_class(len(splits[0].train)) else cached
    below = (s for s in step.walk(lambda s: s.fits_own_inputs) if s is not step)
    compressors = distinct(each.smallest for each in in_stage("compressed", below))
    encoded = (encode_images(plan, s) for s in cached if isinstance(s, ImageStep))
    inputs = {
        "splits": list(map(plan.split_path, splits)),
        "encode_images": paths(job for by_shard in encoded for job in by_shard.values()),
        "build_pyramids": paths(build_pyramids(plan, s) for s in in_stage("pyramids", cached)),
        "compress": paths(
            compress(plan, compressor, batch)
            for compressor in compressors
            for batch in (batches(plan, compressor) if splits[0] in plan.splits else [splits])
            if set(batch) & set(splits)
        ),
    }
    label = splits[0].name + (f"to{splits[-1].name.removeprefix('split')}" if splits[1:] else "")
    key = digest([split.key for split in splits], learned(plan, step, split_names(splits)))
    name = f"{plan.stem(rule, step, *identity)}/{label}-{key[:12]}"
    return FitPlan(name, inputs, costs.of_fit(plan, step, cached, splits))


def _is_cached(step: Step) -> bool:
    return step.job_stage == "pyramids" or isinstance(step, ImageStep)


def split_names(splits: Splits) -> tuple[str, ...]:
    return tuple(split.name for split in splits)


def write_compressed(
    file: Path, step: Compressor, sizes: list[int], trainings: Iterable[tuple[str, Training]]
) -> None:
    """Fit each size to each split's training set, and again without each of its inner folds."""

    def groups() -> Iterator[tuple[str, Blocks]]:
        yield header(step)
        for split, training in trainings:
            yield split, {"folds": training.fold_numbers}
            for source in step.inputs:
                training.output(source)
            for size in sizes:
                compressor, started = step.resized(size), time.process_time()
                state = compressor.fit(training)
                yield f"{split}/size{size}", {"seconds": np.array(time.process_time() - started)}
                yield fit_name(split, size, 0), state
                for fold in training.folds:
                    yield fit_name(split, size, fold.number), compressor.fit(fold.training)
            # So that it is freed before the next split is read.
            del training, fold

    write_arrays(file, groups())
