"""The files of images' words and vectors, of pyramids, and of fitted compressors."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.core.roles import ImageStep, Words
from cuefuse.core.step import State, Step
from cuefuse.core.storage import Blocks, read_arrays, verify_arrays, write_arrays
from cuefuse.core.training import Batch, Source, Training
from cuefuse.core.words import WordLists
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.encoding.sparse_codes import SparseCodes
from cuefuse.runs.files import Compressor, resized, smallest
from cuefuse.runs.headers import by_step, header
from cuefuse.runs.lists import Split
from cuefuse.runs.stored_vectors import StoredVectors, widened

_BINS_AT_ONCE = 1 << 22
_OF_KEYPOINTS = ("counts", "cells", "weights")


def write_encodings(
    file: Path, step: ImageStep, splits: Sequence[str], encoded: Iterable[tuple[str, list[Any]]]
) -> None:
    """Write each image's result in every split. Without splits, it has one for all."""
    images, results = zip(*encoded, strict=True)
    groups: list[tuple[str, Blocks]] = [header(step), ("", {"images": np.array(images)})]
    fields = _fields_by_split(step)
    for index, split in enumerate(splits or [""]):
        rows = [by_split[index] for by_split in results]
        arrays = {name: [getattr(row, name) for row in rows] for name in fields}
        groups.append((split, arrays or {"vectors": rows}))
    if isinstance(step, Words):
        shared = (name for name in _OF_KEYPOINTS if name not in fields)
        groups.append(("", {name: [getattr(r[0], name) for r in results] for name in shared}))
    write_arrays(file, groups)


def _fields_by_split(step: ImageStep) -> tuple[str, ...]:
    if isinstance(step, SparseCodes):
        return "words", "weights"
    return ("words",) if isinstance(step, Words) else ()


def _read_encodings(file: Path, step: ImageStep, split: str) -> Any:
    group = split if step.varies_by_split else ""
    if isinstance(step, Words):
        keypoints = read_arrays(file, "", _OF_KEYPOINTS)
        return WordLists(**keypoints | read_arrays(file, group, _fields_by_split(step)))
    return read_arrays(file, group, ["vectors"])["vectors"]


def _images(file: Path) -> np.ndarray:
    return read_arrays(file, "", ["images"])["images"]


def write_pyramids(file: Path, step: Pyramid, splits: Sequence[str], shards: list[Path]) -> None:
    """Write a matrix of compressed sparse rows for each split."""
    assert isinstance(step.words, ImageStep)
    words, bin_type = step.words, np.min_scalar_type(step.length)

    def sparse(split: str) -> Blocks:
        data, indices, counts = [], [], [np.zeros(1, int)]
        for lists in (_read_encodings(shard, words, split) for shard in shards):
            n_blocks = min(len(lists), len(lists) * step.length // _BINS_AT_ONCE + 1)
            for rows in np.array_split(np.arange(len(lists)), n_blocks):
                histograms = step.count(lists[rows])
                filled = np.flatnonzero(histograms != 0)
                data.append(histograms.ravel()[filled])
                indices.append((filled % step.length).astype(bin_type))
                counts.append(np.bincount(filled // step.length, minlength=len(rows)))
        return {"data": data, "indices": indices, "indptr": np.concatenate(counts).cumsum()}

    def groups() -> Iterator[tuple[str, Blocks]]:
        images = np.concatenate(list(map(_images, shards)))
        yield header(step)
        yield "", {"images": images, "shape": np.array([len(images), step.length])}
        yield from ((split, sparse(split)) for split in splits)

    write_arrays(file, groups())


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
                compressor, started = resized(step, size), time.process_time()
                state = compressor.fit(training)
                yield f"{split}/size{size}", {"seconds": np.array(time.process_time() - started)}
                yield _fit_name(split, size, 0), state
                for fold in training.folds:
                    yield _fit_name(split, size, fold.number), compressor.fit(fold.training)
            # So that it is freed before the next split is read.
            del training, fold

    write_arrays(file, groups())


def _fit_name(split: str, size: int, fold: int) -> str:
    return f"{split}/size{size}/" + (f"fold{fold}" if fold else "training")


class Features:
    """Gives steps the results that earlier stages stored, for any images of a split.

    If they are `streamed`, only the rows that are asked for are read.
    """

    def __init__(
        self,
        encodings: Iterable[Path],
        pyramids: Iterable[Path] = (),
        compressed: Iterable[Path] = (),
        *,
        streamed: bool = False,
    ) -> None:
        self._is_streamed, self._opened = streamed, dict[tuple[str, str], StoredVectors]()
        self._encodings, self._pyramids, self._compressed = map(
            by_step, (encodings, pyramids, compressed)
        )

    def training(self, split: Split) -> Training:
        source, fitted = self.source(split.name, split.train), partial(self.state, split.name)
        if self._is_streamed:
            source = partial(self._stored, split.name, split.train)
        groups = np.array(split.groups)
        return Training(source, split.labels, groups, split.inner_folds, split.seed, fitted)

    def batch(self, split: str, images: Sequence[str], training: Training) -> Batch:
        return Batch(self.source(split, images), training.state)

    def source(self, split: str, images: Sequence[str]) -> Source:
        def read(step: Step) -> Any:
            if self._is_streamed and (stored := self._stored(split, images, step)):
                return np.asarray(stored)
            if step.key in self._pyramids:
                return _read_pyramids(self._pyramids[step.key][0], split, images)
            return self._encoded(step, split, images) if isinstance(step, ImageStep) else None

        return read

    def verify(self, split: str) -> None:
        """Check the split's vectors, since reading rows of them does not."""
        for file in (file for files in self._encodings.values() for file in files):
            verify_arrays(file, f"{split}/")
            verify_arrays(file, "vectors")

    def _stored(self, split: str, images: Sequence[str], step: Step) -> StoredVectors | None:
        if not isinstance(step, ImageStep):
            return None
        member = f"{split}/vectors" if step.varies_by_split else "vectors"
        if (step.key, member) not in self._opened:
            self._opened[step.key, member] = StoredVectors.open(self._encodings[step.key], member)
        return self._opened[step.key, member].of(images)

    def state(self, split: str, step: Step, fold: int) -> State | None:
        if not isinstance(step, Compressor):
            return None
        return self._fitted(step, _fit_name(split, step.size, fold))

    def fit_seconds(self, split: str, step: Compressor) -> float | None:
        stored = self._fitted(step, f"{split}/size{step.size}", "seconds")
        return float(stored["seconds"]) if stored else None

    def _fitted(self, step: Compressor, group: str, *names: str) -> State | None:
        files = self._compressed.get(smallest(step).key, [])
        return next(filter(None, (read_arrays(file, group, names) for file in files)), None)

    def _encoded(self, step: ImageStep, split: str, images: Sequence[str]) -> Any:
        wanted, places, parts = np.array(images), [], []
        for file in self._encodings[step.key]:
            stored = _images(file)
            if len(here := np.flatnonzero(np.isin(wanted, stored))):
                places.append(here)
                rows = np.searchsorted(stored, wanted[here])
                parts.append(_read_encodings(file, step, split)[rows])
        if isinstance(step, Words):
            joined = WordLists.joined([parts.pop(0) for _ in places])
            return joined[np.argsort(np.concatenate(places))]
        vectors = np.empty((len(images), parts[0].shape[1]), np.float32)
        for here in places:
            vectors[here] = widened(parts.pop(0))
        return vectors


def _read_pyramids(file: Path, split: str, images: Sequence[str]) -> np.ndarray:
    top, matrix = read_arrays(file, ""), read_arrays(file, split)
    histograms = np.zeros((len(images), top["shape"][1]), np.float32)
    for histogram, row in zip(histograms, np.searchsorted(top["images"], images), strict=True):
        span = slice(*matrix["indptr"][row : row + 2])
        histogram[matrix["indices"][span]] = matrix["data"][span]
    return histograms
