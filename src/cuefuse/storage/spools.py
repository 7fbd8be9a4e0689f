"""Arrays that would outgrow memory, in temporary files. Small ones never reach the disk."""

import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

_IN_MEMORY, _ROWS_AT_ONCE = 1 << 21, 2048


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, content: Any) -> int:
        """Return where the bytes start."""
        start = self._file.seek(0, os.SEEK_END)
        self._file.write(content)
        return start

    def read(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)


class SpooledRows(Sequence[bytes]):
    """Pieces of one length, by where they start in a spool."""

    def __init__(self, spool: Spool, starts: np.ndarray, length: int) -> None:
        self._spool, self._starts, self.length = spool, starts, length

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        return self._spool.read(int(self._starts[index]), self.length)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield (some rows, length) uint8."""
        for first in range(0, len(self), _ROWS_AT_ONCE):
            rows = range(first, min(first + _ROWS_AT_ONCE, len(self)))
            yield np.frombuffer(b"".join(self[row] for row in rows), np.uint8).reshape(
                len(rows), -1
            )


class Buckets:
    """Records that are put into numbered buckets in any order, and taken out a bucket at a time."""

    def __init__(self, dtype: Any) -> None:
        self._spool, self._dtype = Spool(), np.dtype(dtype)
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def put(self, bucket: int, records: np.ndarray) -> None:
        self._pieces[bucket].append((self._spool.append(records.tobytes()), records.nbytes))

    def deal(self, buckets: np.ndarray, records: np.ndarray) -> None:
        """Put each record into its own bucket, keeping their order."""
        ends = np.bincount(buckets).cumsum()
        ordered = (
            records[np.argsort(buckets.astype(np.uint16), kind="stable")]
            if ends[1:].size
            else records
        )
        for bucket, piece in enumerate(np.split(ordered, ends[:-1])):
            self.put(bucket, piece)

    def take(self, bucket: int) -> np.ndarray:
        content = b"".join(self._spool.read(*piece) for piece in self._pieces[bucket])
        return np.frombuffer(content, self._dtype)
