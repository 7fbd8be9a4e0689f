"""Words that stay on disk, of which any images' can be read, or counted in a pyramid."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from cuefuse.encoding.pyramid import Pyramid
from cuefuse.steps.words import WordLists
from cuefuse.storage.files import DamagedFileError
from cuefuse.storage.npz import array_place, read_arrays

_ROWS = 256


@dataclass(frozen=True)
class StoredWords:
    """Indexed by rows, like `WordLists`. Reading passes over the files' checksums."""

    files: Sequence[Path]
    #: For each field, its `array_place` in each file.
    places: dict[str, list[tuple[int, tuple[int, ...], np.dtype]]]
    #: For each row: its image, its file's index, its first keypoint there, and their number.
    images: np.ndarray
    shards: np.ndarray
    firsts: np.ndarray
    counts: np.ndarray

    @classmethod
    def open(cls, files: Sequence[Path], members: Mapping[str, str]) -> Self:
        """`members` names the arrays of `words`, `cells` and `weights`."""
        tops = [read_arrays(file, "", ["images", "counts"]) for file in files]
        places = {name: [array_place(file, m) for file in files] for name, m in members.items()}
        images, counts = (np.concatenate([top[n] for top in tops]) for n in ("images", "counts"))
        shards = np.repeat(np.arange(len(files)), [len(top["images"]) for top in tops])
        firsts = np.concatenate([top["counts"].cumsum() - top["counts"] for top in tops])
        return cls(files, places, images, shards, firsts, counts)

    def of(self, images: Sequence[str]) -> Self:
        """Choose rows from all that were opened, which are in order of id."""
        rows, names = np.searchsorted(self.images, images), ("images", "shards", "firsts", "counts")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: np.ndarray) -> WordLists:
        counts = self.counts[rows].astype(int)
        starts = np.append(0, counts.cumsum())
        fields = {
            name: np.empty((starts[-1], *shape[1:]), dtype)
            for name, ((_, shape, dtype), *_) in self.places.items()
        }
        wanted = zip(self.shards[rows].tolist(), self.firsts[rows].tolist(), itertools.count())
        for shard, some in itertools.groupby(sorted(wanted), lambda place: place[0]):
            with self.files[shard].open("rb", buffering=0) as file:
                for (_, first, row), (name, field) in itertools.product(some, fields.items()):
                    span = field[starts[row] : starts[row + 1]]
                    stride = field.itemsize * math.prod(field.shape[1:])
                    file.seek(self.places[name][shard][0] + first * stride)
                    if span.size and file.readinto(span.data) < span.nbytes:
                        raise DamagedFileError(f"{self.files[shard]} changed while it was read.")
        return WordLists(**fields, counts=counts)


@dataclass(frozen=True)
class CountedPyramids:
    """Indexed by rows, like a float32 matrix. Each is counted from its words when it is read."""

    pyramid: Pyramid
    words: StoredWords

    def __len__(self) -> int:
        return len(self.words)

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        return self[np.arange(len(self))]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        histograms = np.empty((len(rows), self.pyramid.length), np.float32)
        for block in (slice(first, first + _ROWS) for first in range(0, len(rows), _ROWS)):
            histograms[block] = self.pyramid.count(self.words[rows[block]])
        return histograms
