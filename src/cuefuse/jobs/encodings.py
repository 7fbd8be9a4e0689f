"""Each image's words or vectors, under each split's dictionary."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.jobs.descriptors import by_shard
from cuefuse.jobs.dictionaries import learn_dictionaries, learned
from cuefuse.jobs.division import job_step
from cuefuse.jobs.headers import header
from cuefuse.jobs.plan import Job, Plan, Shard, once, paths
from cuefuse.jobs.together import Together
from cuefuse.steps.roles import Cue, ImageStep, Words, dictionaries
from cuefuse.steps.step import Step
from cuefuse.storage.npz import Blocks, read_arrays, write_arrays

_OF_KEYPOINTS = ("counts", "cells", "weights")


def encode_images(plan: Plan, step: ImageStep) -> dict[Shard, Job]:
    return _encode(plan, job_step(plan, step))


@once
def _encode(plan: Plan, step: ImageStep) -> dict[Shard, Job]:
    splits = list(plan.pools) if step.varies_by_split else []
    return by_shard(
        plan,
        "encode_images",
        step,
        "encodings",
        dictionary_keys=learned(plan, step, plan.pools),
        dictionary_files=paths(learn_dictionaries(plan, each) for each in dictionaries(step)),
        splits=splits,
    )


def write_encodings(
    file: Path, step: ImageStep, splits: Sequence[str], encoded: Iterable[tuple[str, list[Any]]]
) -> None:
    """Write each image's result in every split. Without splits, it has one for all."""
    images, results = zip(*encoded, strict=True)
    groups: list[tuple[str, Blocks]] = [header(step), ("", {"images": np.array(images)})]
    if isinstance(step, Together):
        for name, (number, member) in vector_places(step, splits).items():
            blocks = [by_split[number][member] for by_split in results]
            groups.append(("", {name: blocks}))
            if isinstance(step.members[member], Cue):
                groups.append(("", {f"{name}_counts": np.array(list(map(len, blocks)))}))
        write_arrays(file, groups)
        return
    fields = _fields_by_split(step)
    for index, split in enumerate(splits or [""]):
        rows = [by_split[index] for by_split in results]
        groups.append((split, {name: [getattr(row, name) for row in rows] for name in fields}))
    if isinstance(step, Words):
        shared = (name for name in _OF_KEYPOINTS if name not in fields)
        groups.append(("", {name: [getattr(r[0], name) for r in results] for name in shared}))
    write_arrays(file, groups)


def vector_places(step: Together, splits: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Return each array's name in the file, with the indices of its split and its member."""
    return {
        f"member{index + 1}/{array_name(member, split, 'vectors')}": (number, index)  # type: ignore[arg-type]
        for index, member in enumerate(step.members)
        for number, split in enumerate(splits or [""])
    }


def row_counts(files: Sequence[Path], step: Step, name: str) -> list[np.ndarray] | None:
    """Return how many rows of a member's array each image has, in each file, unless it is one."""
    if not isinstance(step, Cue):
        return None
    group, _, array = f"{name}_counts".rpartition("/")
    return [read_arrays(file, group, [array])[array] for file in files]


def _fields_by_split(step: ImageStep) -> tuple[str, ...]:
    if isinstance(step, Words) and step.words_a_keypoint > 1:
        return "words", "weights"
    return ("words",) if isinstance(step, Words) else ()


def array_name(step: ImageStep, split: str, name: str) -> str:
    is_splits_own = step.varies_by_split and name in (_fields_by_split(step) or ["vectors"])
    return f"{split}/{name}" if is_splits_own else name
