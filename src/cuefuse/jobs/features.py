"""Reading the cached words, vectors, pyramids and fitted compressors that a fit starts from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse._native.float16 import as_float32
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.jobs.encodings import array_name, row_counts
from cuefuse.jobs.lists import Split
from cuefuse.steps.descriptors import DescriptorLists
from cuefuse.steps.roles import Compressor, Cue, ImageStep, Words
from cuefuse.steps.step import State, Step
from cuefuse.steps.training import Batch, Source, Training
from cuefuse.steps.words import WordLists
from cuefuse.storage.npz import member_prefix, read_arrays, verify_arrays
from cuefuse.storage.rows import StoredRows

_WORD_FIELDS = ("words", "cells", "weights")
_PYRAMIDS_AT_ONCE, _TEST_IMAGES_AT_ONCE = 256, 1000


@dataclass(frozen=True)
class LazyMatrix:
    """Indexed by rows, like a float32 matrix, but reads them only when they are asked for."""

    read: Callable[[np.ndarray], np.ndarray]
    #: For each row, what `read` takes.
    items: np.ndarray

    def __len__(self) -> int:
        return len(self.items)

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        return self.read(self.items)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.read(self.items[rows])


class Features:
    """Gives steps the results that earlier stages stored, for any images of a split.

    Only the images that are asked for are read. If `streamed`, training vectors stay on disk too.
    """

    def __init__(
        self,
        files: Mapping[str, list[Path]],
        streamed: bool = False,
        prefixes: Mapping[str, str] | None = None,
    ) -> None:
        """`files` holds the encodings, pyramids and fitted compressors, by their step's key.

        `prefixes` has the `member_prefix` of steps whose files list them under another key.
        """
        self._files, self._is_streamed, self._prefixes = files, streamed, dict(prefixes or {})
        self._ids: dict[str, np.ndarray] = {}
        self._arrays: dict[tuple[str, str], StoredRows] = {}

    def training(self, split: Split) -> Training:
        source = self.source(split.name, split.train)
        if self._is_streamed:
            source = partial(self._lazy, split.name, split.train)
        fitted = partial(self.state, split.name)
        return Training(source, split.labels, split.groups, split.inner_folds, split.seed, fitted)

    def test_output(self, step: Step, split: Split, training: Training) -> np.ndarray:
        """Apply a fitted step to the split's test images, some at a time."""
        firsts = range(0, len(split.test), _TEST_IMAGES_AT_ONCE)
        blocks = (split.test[first : first + _TEST_IMAGES_AT_ONCE] for first in firsts)
        batches = (Batch(self.source(split.name, images), training.state) for images in blocks)
        return np.concatenate([batch.output(step) for batch in batches])

    def source(self, split: str, images: Sequence[str]) -> Source:
        def read(step: Step) -> Any:
            if isinstance(step, Pyramid) and step.key in self._files:
                return self._histograms(step, split, self._items(step, images))
            if not isinstance(step, ImageStep):
                return None
            if isinstance(step, Cue):
                return self._descriptors(step, split, images)
            reader = self._word_lists if isinstance(step, Words) else self._vectors
            return reader(step, split, self._items(step, images))

        return read

    def verify(self, split: str) -> None:
        """Check the split's checksums. The jobs of a distributed fit leave that to the first."""
        for file in {file for files in self._files.values() for file in files}:
            verify_arrays(file, rf"(member\d+/)?({split}/|vectors|cells|weights)")

    def state(self, split: str, step: Step, fold: int) -> State | None:
        if not isinstance(step, Compressor):
            return None
        return self._fitted(step, fit_name(split, step.size, fold))

    def fit_seconds(self, split: str, step: Compressor) -> float | None:
        stored = self._fitted(step, f"{split}/size{step.size}", "seconds")
        return float(stored["seconds"]) if stored else None

    def _fitted(self, step: Compressor, group: str, *names: str) -> State | None:
        files = self._files.get(step.smallest.key, [])
        return next(filter(None, (read_arrays(file, group, names) for file in files)), None)

    def _lazy(self, split: str, images: Sequence[str], step: Step) -> Any:
        if isinstance(step, Cue):
            return self._descriptors(step, split, images)
        if isinstance(step, Pyramid) and step.job_stage:
            return LazyMatrix(partial(self._counted, step, split), self._items(step.words, images))
        if isinstance(step, ImageStep):
            return LazyMatrix(partial(self._vectors, step, split), self._items(step, images))
        return None

    def _items(self, step: Step, images: Sequence[str]) -> np.ndarray:
        """Return the places of some images among those in a step's files, which are sorted."""
        if step.key not in self._ids:
            self._ids[step.key] = np.concatenate(self._of_each_file(step, "", "images"))
        return np.searchsorted(self._ids[step.key], images)

    def _vectors(self, step: ImageStep, split: str, items: np.ndarray) -> np.ndarray:
        return as_float32(self._member(step, split).read(items))

    def _descriptors(self, step: Cue, split: str, images: Sequence[str]) -> DescriptorLists:
        return DescriptorLists(self._member(step, split).each, self._items(step, images))

    def _member(self, step: ImageStep, split: str) -> StoredRows:
        if step.key not in self._prefixes:
            self._prefixes[step.key] = member_prefix(self._files[step.key][0], step.key)
        name = self._prefixes[step.key] + array_name(step, split, "vectors")
        return self._rows(step, name, partial(row_counts, self._files[step.key], step, name))

    def _word_lists(self, step: Any, split: str, items: np.ndarray) -> WordLists:
        counts = partial(self._of_each_file, step, "", "counts")
        rows = {f: self._rows(step, array_name(step, split, f), counts) for f in _WORD_FIELDS}
        fields = {field: each.read(items) for field, each in rows.items()}
        return WordLists(**fields, counts=rows["words"].counts[items])

    def _counted(self, step: Pyramid, split: str, items: np.ndarray) -> np.ndarray:
        histograms = np.empty((len(items), step.length), np.float32)
        for first in range(0, len(items), _PYRAMIDS_AT_ONCE):
            block = slice(first, first + _PYRAMIDS_AT_ONCE)
            histograms[block] = step.count(self._word_lists(step.words, split, items[block]))
        return histograms

    def _histograms(self, step: Pyramid, split: str, items: np.ndarray) -> np.ndarray:
        def counts() -> list[np.ndarray]:
            return list(map(np.diff, self._of_each_file(step, split, "indptr")))

        histograms = np.zeros((len(items), step.length), np.float32)
        indices, data = (self._rows(step, f"{split}/{n}", counts) for n in ("indices", "data"))
        rows = zip(histograms, indices.each(items), data.each(items), strict=True)
        for histogram, bins, values in rows:
            histogram[bins] = values
        return histograms

    def _rows(
        self, step: Step, name: str, counts: Callable[[], list[np.ndarray] | None] | None = None
    ) -> StoredRows:
        """Open one of a step's arrays, and verify its checksums the first time."""
        if (step.key, name) not in self._arrays:
            for file in () if self._is_streamed else self._files[step.key]:
                verify_arrays(file, name)
            rows = StoredRows(self._files[step.key], name, counts() if counts else None)
            self._arrays[step.key, name] = rows
        return self._arrays[step.key, name]

    def _of_each_file(self, step: Step, group: str, name: str) -> list[np.ndarray]:
        return [read_arrays(file, group, [name])[name] for file in self._files[step.key]]


class FirstSplitFeatures(Features):
    """For `LeakingSvm`: every split, and each of its folds, gets what the first one fitted."""

    def source(self, split: str, images: Sequence[str]) -> Source:
        return super().source("split1", images)

    def state(self, split: str, step: Step, fold: int) -> State | None:
        return super().state("split1", step, 0)


def fit_name(split: str, size: int, fold: int) -> str:
    """Name the group of a compressor's state. Fold 0 stands for the whole training set."""
    return f"{split}/size{size}/" + (f"fold{fold}" if fold else "training")
