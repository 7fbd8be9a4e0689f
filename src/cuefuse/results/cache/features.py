"""The files of images' words and vectors, of pyramids, and of fitted compressors."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.compression.sweeps import Compressor, resized, smallest
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.encoding.together import Together
from cuefuse.results.cache.headers import header
from cuefuse.results.cache.lists import Split
from cuefuse.results.cache.stored_vectors import StoredVectors
from cuefuse.results.cache.stored_words import CountedPyramids, StoredWords
from cuefuse.steps.roles import ImageStep, Words
from cuefuse.steps.step import State, Step
from cuefuse.steps.training import Batch, Source, Training
from cuefuse.steps.words import WordLists
from cuefuse.storage.npz import (
    Blocks,
    read_arrays,
    read_spans,
    verify_arrays,
    write_arrays,
)

_BINS_AT_ONCE = 1 << 22
_WORDS = ("words", "cells", "weights")
_OF_KEYPOINTS = ("counts", "cells", "weights")


def write_encodings(
    file: Path, step: ImageStep, splits: Sequence[str], encoded: Iterable[tuple[str, list[Any]]]
) -> None:
    """Write each image's result in every split. Without splits, it has one for all."""
    images, results = zip(*encoded, strict=True)
    groups: list[tuple[str, Blocks]] = [header(step), ("", {"images": np.array(images)})]
    if isinstance(step, Together):
        for name, (number, member) in vector_places(step, splits).items():
            groups.append(("", {name: [by_split[number][member] for by_split in results]}))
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
        f"member{index + 1}/{_member(member, split, 'vectors')}": (number, index)  # type: ignore[arg-type]
        for index, member in enumerate(step.members)
        for number, split in enumerate(splits or [""])
    }


def _fields_by_split(step: ImageStep) -> tuple[str, ...]:
    if isinstance(step, Words) and step.words_a_keypoint > 1:
        return "words", "weights"
    return ("words",) if isinstance(step, Words) else ()


def _member(step: ImageStep, split: str, name: str) -> str:
    is_splits_own = step.varies_by_split and name in (_fields_by_split(step) or ["vectors"])
    return f"{split}/{name}" if is_splits_own else name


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

    Only the images that are asked for are read. If `streamed`, training vectors stay on disk too.
    """

    def __init__(
        self,
        files: Mapping[str, list[Path]],
        streamed: bool = False,
        written_as: Mapping[str, str] | None = None,
    ) -> None:
        """`files` holds the encodings, pyramids and fitted compressors, by their step's key.

        `written_as` has the key that a step had then, if that is another.
        """
        self._written_as = written_as or {}
        self._files, self._is_streamed = files, streamed
        self._opened: dict[tuple[str, str], Any] = {}
        self._prefixes: dict[str, str] = {}
        self._verified: set[tuple[Path, str]] = set()

    def training(self, split: Split) -> Training:
        source, fitted = self.source(split.name, split.train), partial(self.state, split.name)
        if self._is_streamed:
            source = partial(self._stored, split.name, split.train)
        return Training(source, split.labels, split.groups, split.inner_folds, split.seed, fitted)

    def batch(self, split: str, images: Sequence[str], training: Training) -> Batch:
        return Batch(self.source(split, images), training.state)

    def source(self, split: str, images: Sequence[str]) -> Source:
        def read(step: Step) -> Any:
            if isinstance(step, Pyramid) and step.key in self._files:
                return self._histograms(self._files[step.key][0], split, images)
            if isinstance(step, ImageStep) and isinstance(step, Words):
                return self._word_lists(step, split, images)
            return self._vectors(step, split, images) if isinstance(step, ImageStep) else None

        return read

    def verify(self, split: str) -> None:
        """Check the split's vectors and words, since reading rows of them does not."""
        for file in {file for files in self._files.values() for file in files}:
            verify_arrays(file, rf"(member\d+/)?({split}/|vectors|cells|weights)")

    def _vectors_name(self, step: ImageStep, split: str) -> str:
        """A file of an earlier release holds one step's vectors, and lists no members."""
        if step.key not in self._prefixes:
            listed = read_arrays(self._files[step.key][0], "", ["members"]).get("members")
            key = self._written_as.get(step.key, step.key)
            self._prefixes[step.key] = (
                "" if listed is None else f"member{[*listed].index(key) + 1}/"
            )
        return self._prefixes[step.key] + _member(step, split, "vectors")

    def _stored(self, split: str, images: Sequence[str], step: Step) -> Any:
        if isinstance(step, Pyramid) and isinstance(step.words, ImageStep):
            return CountedPyramids(step, self._stored_words(step.words, split).of(images))
        if not isinstance(step, ImageStep):
            return None
        member = self._vectors_name(step, split)
        if (step.key, member) not in self._opened:
            self._opened[step.key, member] = StoredVectors.open(self._files[step.key], member)
        return self._opened[step.key, member].of(images)

    def state(self, split: str, step: Step, fold: int) -> State | None:
        if not isinstance(step, Compressor):
            return None
        return self._fitted(step, _fit_name(split, step.size, fold))

    def fit_seconds(self, split: str, step: Compressor) -> float | None:
        stored = self._fitted(step, f"{split}/size{step.size}", "seconds")
        return float(stored["seconds"]) if stored else None

    def _fitted(self, step: Compressor, group: str, *names: str) -> State | None:
        files = self._files.get(smallest(step).key, [])
        return next(filter(None, (read_arrays(file, group, names) for file in files)), None)

    def _vectors(self, step: ImageStep, split: str, images: Sequence[str]) -> np.ndarray:
        for file in () if self._is_streamed else self._files[step.key]:
            self._verify(file, self._vectors_name(step, split))
        return np.asarray(self._stored(split, images, step))

    def _word_lists(self, step: ImageStep, split: str, images: Sequence[str]) -> WordLists:
        for file, name in itertools.product(
            () if self._is_streamed else self._files[step.key], _WORDS
        ):
            self._verify(file, _member(step, split, name))
        return self._stored_words(step, split).of(images)[np.arange(len(images))]

    def _stored_words(self, step: ImageStep, split: str) -> StoredWords:
        if (step.key, split) not in self._opened:
            members = {name: _member(step, split, name) for name in _WORDS}
            self._opened[step.key, split] = StoredWords.open(self._files[step.key], members)
        return self._opened[step.key, split]

    def _histograms(self, file: Path, split: str, images: Sequence[str]) -> np.ndarray:
        top, ends = read_arrays(file, ""), read_arrays(file, split, ["indptr"])["indptr"]
        histograms = np.zeros((len(images), top["shape"][1]), np.float32)
        rows = np.searchsorted(top["images"], images)
        self._verify(file, f"{split}/")
        spans = (read_spans(file, f"{split}/{name}", ends, rows) for name in ("indices", "data"))
        for histogram, bins, values in zip(histograms, *spans, strict=True):
            histogram[bins] = values
        return histograms

    def _verify(self, file: Path, members: str) -> None:
        """Check some arrays' checksums once, since reading rows of them does not."""
        if (file, members) not in self._verified:
            verify_arrays(file, members)
            self._verified.add((file, members))


class FirstSplitFeatures(Features):
    """For `LeakingSvm`: every split, and each of its folds, gets what the first one fitted."""

    def source(self, split: str, images: Sequence[str]) -> Source:
        return super().source("split1", images)

    def state(self, split: str, step: Step, fold: int) -> State | None:
        return super().state("split1", step, 0)
