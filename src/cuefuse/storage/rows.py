"""Reading some rows of an array that is stored in npz files, without loading the rest."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cuefuse.storage.files import DamagedFileError
from cuefuse.storage.npz import array_place

_ITEMS_AT_ONCE = 64


class StoredRows:
    """An array that runs through several files. Each item, such as an image, has a run of its rows.

    Reading does not verify the files' checksums; `verify_arrays` does.
    """

    def __init__(
        self, files: Sequence[Path], name: str, counts: Sequence[np.ndarray] | None = None
    ) -> None:
        """`counts` has each item's number of rows, for each file. By default an item has one."""
        starts, shapes, dtypes = zip(*(array_place(file, name) for file in files), strict=True)
        counts = [np.ones(shape[0], int) for shape in shapes] if counts is None else counts
        self._files, self._row_shape, self._dtype = files, shapes[0][1:], dtypes[0]
        stride = self._dtype.itemsize * math.prod(self._row_shape)
        # For each item: its number of rows, its file's index, and its first byte there.
        self.counts = np.concatenate(counts).astype(int)
        self._file_indices = np.repeat(np.arange(len(files)), list(map(len, counts)))
        firsts = (np.cumsum(each, dtype=int) - each for each in counts)
        self._offsets = np.concatenate(
            [start + stride * first for start, first in zip(starts, firsts, strict=True)]
        )

    def read(self, items: np.ndarray) -> np.ndarray:
        """Return the rows of some items, end to end."""
        bounds = np.append(0, self.counts[items].cumsum()).tolist()
        rows = np.empty((bounds[-1], *self._row_shape), self._dtype)
        places = zip(
            self._file_indices[items].tolist(), self._offsets[items].tolist(), itertools.count()
        )
        # Not a memory map, whose pages would count as the job's own memory.
        for index, in_file in itertools.groupby(sorted(places), lambda place: place[0]):
            with self._files[index].open("rb", buffering=0) as file:
                for _, offset, position in in_file:
                    span = rows[bounds[position] : bounds[position + 1]]
                    file.seek(offset)
                    if span.size and file.readinto(span.data) < span.nbytes:
                        raise DamagedFileError(f"{self._files[index]} changed while it was read.")
        return rows

    def each(self, items: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each item's rows in turn, holding only a few at a time."""
        for first in range(0, len(items), _ITEMS_AT_ONCE):
            some = items[first : first + _ITEMS_AT_ONCE]
            yield from np.split(self.read(some), self.counts[some].cumsum()[:-1])
