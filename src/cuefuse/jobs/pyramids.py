"""Spatial pyramids of all of a data set's images, as sparse matrices."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cuefuse.encoding.pyramid import Pyramid
from cuefuse.jobs import costs
from cuefuse.jobs.dictionaries import learned
from cuefuse.jobs.division import n_shards, shards
from cuefuse.jobs.encodings import encode_images
from cuefuse.jobs.features import Features
from cuefuse.jobs.headers import header
from cuefuse.jobs.plan import Job, Plan, once, paths
from cuefuse.steps.roles import ImageStep
from cuefuse.storage.npz import (
    Blocks,
    read_arrays,
    write_arrays,
)

_BINS_AT_ONCE = 1 << 22


@once
def build_pyramids(plan: Plan, step: Pyramid) -> Job:
    identity = (
        list(plan.pools),
        learned(plan, step, plan.pools),
        [s.path for s in shards(plan, step.words)],
    )
    output = f"pyramids/{plan.stem('build_pyramids', step, *identity)}.npz"
    inputs = {"encode_images": paths(encode_images(plan, step.words).values())}  # type: ignore[arg-type]
    cost = costs.of_pyramids(plan, step, n_shards(plan, step.words))
    return plan.add("build_pyramids", step, [output], inputs, cost, splits=list(plan.pools))


def _images(file: Path) -> np.ndarray:
    return read_arrays(file, "", ["images"])["images"]


def write_pyramids(file: Path, step: Pyramid, splits: Sequence[str], shards: list[Path]) -> None:
    """Write a matrix of compressed sparse rows for each split."""
    assert isinstance(step.words, ImageStep)
    words, bin_type = step.words, np.min_scalar_type(step.length)
    readers = [(Features({words.key: [shard]}), _images(shard)) for shard in shards]

    def sparse(split: str) -> Blocks:
        data, indices, counts = [], [], [np.zeros(1, int)]
        for features, stored in readers:
            n_blocks = min(len(stored), len(stored) * step.length // _BINS_AT_ONCE + 1)
            for rows in np.array_split(stored, n_blocks):
                histograms = step.count(features.source(split, rows.tolist())(words))
                filled = np.flatnonzero(histograms != 0)
                data.append(histograms.ravel()[filled])
                indices.append((filled % step.length).astype(bin_type))
                counts.append(np.bincount(filled // step.length, minlength=len(rows)))
        return {"data": data, "indices": indices, "indptr": np.concatenate(counts).cumsum()}

    def groups() -> Iterator[tuple[str, Blocks]]:
        images = np.concatenate([stored for _, stored in readers])
        yield header(step)
        yield "", {"images": images, "shape": np.array([len(images), step.length])}
        yield from ((split, sparse(split)) for split in splits)

    write_arrays(file, groups())
