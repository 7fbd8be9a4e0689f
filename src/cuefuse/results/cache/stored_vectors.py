"""Vectors that stay on disk, of which any rows can be read."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from cuefuse._native.simd import compiled
from cuefuse.storage.files import DamagedFileError
from cuefuse.storage.npz import array_place, read_arrays


@dataclass(frozen=True)
class StoredVectors:
    """Indexed by rows, like a float32 matrix. Reading passes over the files' checksums."""

    files: Sequence[Path]
    length: int
    #: For each row: its image, its file's index, and its first byte there.
    images: np.ndarray
    shards: np.ndarray
    offsets: np.ndarray

    @classmethod
    def open(cls, files: Sequence[Path], member: str) -> Self:
        images = [read_arrays(file, "", ["images"])["images"] for file in files]
        places = [array_place(file, member) for file in files]
        offsets = [start + 2 * length * np.arange(count) for start, (count, length), _ in places]
        shards = np.repeat(np.arange(len(files)), list(map(len, images)))
        return cls(files, places[0][1][1], np.concatenate(images), shards, np.concatenate(offsets))

    def of(self, images: Sequence[str]) -> Self:
        """Choose rows from all that were opened, which are in order of id."""
        rows = np.searchsorted(self.images, images)
        chosen = {name: getattr(self, name)[rows] for name in ("images", "shards", "offsets")}
        return replace(self, **chosen)

    def __len__(self) -> int:
        return len(self.images)

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        return self[np.arange(len(self))]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        halves = np.empty((len(rows), self.length), np.uint16)
        places = zip(self.shards[rows].tolist(), self.offsets[rows].tolist(), itertools.count())
        # Not a memory map, whose pages would count as the job's own memory.
        for shard, some in itertools.groupby(sorted(places), lambda place: place[0]):
            with self.files[shard].open("rb", buffering=0) as file:
                for _, offset, row in some:
                    file.seek(offset)
                    if file.readinto(halves[row].data) < 2 * self.length:
                        raise DamagedFileError(f"{self.files[shard]} changed while it was read.")
        return widened(halves)


def widened(halves: np.ndarray) -> np.ndarray:
    """Return float16 values, or their bits, as float32; several times as fast as NumPy."""
    floats = np.empty(halves.shape, np.float32)
    _widen(halves.view(np.uint16).ravel(), floats.ravel())
    return floats


@compiled
def _widen(halves: np.ndarray, floats: np.ndarray) -> None:
    for index in range(len(halves)):
        size = np.int32(halves[index] & 0x7FFF)
        # Moves the exponent's bias from 15 to 127. Values below the least exponent count 2^-24ths.
        # The highest exponent, of infinity and NaN, stays the highest.
        normal = np.int32((size << 13) + ((224 if size >= 31 << 10 else 112) << 23)).view(
            np.float32
        )
        value = normal if size >= 1 << 10 else np.float32(size) * np.float32(2.0**-24)
        floats[index] = -value if halves[index] >> 15 else value
