"""Opening an image once, before any job: what it is, and whether it can be read."""

import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from cuefuse.datasets.names import specimen_key
from cuefuse.datasets.near_copies import FINGERPRINT_BYTES, SIDE, VERSION, fingerprint
from cuefuse.hashing import digest, stream_digest
from cuefuse.home import usable_cores
from cuefuse.images.intensity import PixelRule, extremes
from cuefuse.images.loading import (
    UnreadableImageError,
    WorkingSize,
    as_viewed,
    naming_faults,
    read_raster,
)
from cuefuse.images.rasters import PixelSettings
from cuefuse.storage.npz import read_arrays, verify_arrays, write_arrays
from cuefuse.storage.rows import StoredRows
from cuefuse.storage.spools import Spool, SpooledRows

# Raise this when a file may be read differently, or `FACTS` changes.
_VERSION = 4
_READ_AT_ONCE = 1 << 24
# The least long side to decode: to tell flat and grey, and to fill the fingerprint of a 4:3 photo.
_GLANCE, _FINGERPRINT_DECODE = 32, SIDE * 4 // 3
_THUMBNAIL = 6
_CHUNK, _FEWEST_FOR_PROCESSES, _MOST_WORKERS = 32, 3000, 16

#: What opening a file showed. `stamp` is a hash of its path that changes with any write, even one
#: that keeps its date. `kind` is the raster's, and `low` and `high` are its extremes.
#: `patient` and `study` are the `specimen_key`s of a DICOM file's ids. `thumbnail` is RGB.
FACTS = np.dtype(
    [
        *(("stamp", "S16"), ("content", "S16"), ("width", "i4"), ("height", "i4")),
        *(("kind", "S7"), ("low", "f8"), ("high", "f8")),
        *(("is_flat", "?"), ("is_grey", "?"), ("is_translucent", "?")),
        *(("patient", "S16"), ("study", "S16")),
        ("thumbnail", f"V{3 * _THUMBNAIL**2}"),
    ]
)


@dataclass(frozen=True)
class Inspected:
    """A row of `FACTS` for each file. What near copies are found by is too large to hold."""

    facts: np.ndarray
    #: Where each one's signature starts in the spool, if they were made.
    starts: np.ndarray | None = None
    spool: Spool = field(default_factory=Spool)
    #: The messages of those that cannot be read, by row, and how many were opened anew.
    faults: dict[int, str] = field(default_factory=dict)
    n_opened: int = 0

    @property
    def signatures(self) -> SpooledRows:
        """Empty if none were made."""
        starts = np.zeros(0, int) if self.starts is None else self.starts
        return SpooledRows(self.spool, starts, FINGERPRINT_BYTES)

    @property
    def contrasts(self) -> np.ndarray:
        return self.facts["high"] - self.facts["low"]

    @property
    def hashes(self) -> list[str]:
        return [content.decode() for content in self.facts["content"]]

    def __getitem__(self, rows: np.ndarray) -> "Inspected":
        return Inspected(
            self.facts[rows], None if self.starts is None else self.starts[rows], self.spool
        )

    def write(self, file: Path) -> None:
        readable = self[self.facts["content"] != b""]
        arrays: dict[str, Any] = {"facts": readable.facts, "signatures": readable.signatures}
        write_arrays(file, [(f"version{_VERSION}", arrays)])


def inspect_all(
    files: Sequence[str], choice: PixelSettings, has_fingerprint: bool, known: Path | None = None
) -> Inspected:
    """Open the files, on all of this machine's cores; but not those that `known` has unchanged."""
    manner = digest(choice.page, choice.bands, bool(choice.range), has_fingerprint and VERSION)
    facts, starts, spool, faults = (
        np.zeros(len(files), FACTS),
        np.zeros(len(files), int),
        Spool(),
        {},
    )
    if known and known.exists():
        stamps = np.fromiter((_stamp(file, manner) for file in files), FACTS["stamp"], len(files))
        for row, found, signature in _unchanged(known, stamps, has_fingerprint):
            facts[row], starts[row] = found, spool.append(signature)
    new = np.flatnonzero(facts["content"] == b"")
    work = partial(_inspect_some, manner=manner, choice=choice, has_fingerprint=has_fingerprint)
    with tqdm(None, "Checking images", len(new), False, disable=None, delay=1) as progress:
        for row, result in zip(new, _in_parallel(work, files, new), strict=True):
            if isinstance(result, str):
                faults[int(row)] = result
            else:
                facts[row], starts[row] = result[0], spool.append(result[1])
            progress.update()
    return Inspected(
        facts, starts if has_fingerprint else None, spool, faults, len(new) - len(faults)
    )


def _unchanged(known: Path, stamps: np.ndarray, has_fingerprint: bool) -> Iterator[tuple[Any, ...]]:
    """Yield each unchanged file's row, facts and signature."""
    if (facts := read_arrays(known, f"version{_VERSION}", ["facts"]).get("facts")) is None:
        return
    _, rows, stored = np.intersect1d(stamps, facts["stamp"], return_indices=True)
    rows, stored, name = rows[np.argsort(stored)], np.sort(stored), f"version{_VERSION}/signatures"
    verify_arrays(known, name)
    signatures = StoredRows([known], name).each(stored)
    for row, index in zip(rows, stored, strict=True):
        yield row, facts[index], next(signatures).tobytes() if has_fingerprint else b""


def _in_parallel(work: Any, files: Sequence[str], rows: np.ndarray) -> Iterator[Any]:
    if not len(rows):
        return
    from joblib import Parallel, delayed

    chunks = ([files[row] for row in rows[n : n + _CHUNK]] for n in range(0, len(rows), _CHUNK))
    # Threads queue for the interpreter's lock, and processes take a moment to start.
    backend = "loky" if len(rows) >= _FEWEST_FOR_PROCESSES else "threading"
    pool = Parallel(min(usable_cores(), _MOST_WORKERS), backend, return_as="generator")
    for results in pool(map(delayed(work), chunks)):
        yield from results


def _stamp(file: str, manner: str) -> bytes:
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116
        state = f"{file!a} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {manner}"
        return hashlib.blake2b(state.encode(), digest_size=16).digest()
    return b""


def _inspect_some(files: list[str], **options: Any) -> list[tuple[tuple[Any, ...], bytes] | str]:
    return [_inspect(file, **options) for file in files]


def _inspect(
    name: str, manner: str, choice: PixelSettings, has_fingerprint: bool
) -> tuple[tuple[Any, ...], bytes] | str:
    """Return a file's facts and signature, or else why it cannot be read."""
    stamp = _stamp(name, manner)
    try:
        with naming_faults(path := Path(name)):
            # In one read, which the hash and the decoder share.
            is_small = path.stat().st_size < _READ_AT_ONCE
            with io.BytesIO(path.read_bytes()) if is_small else path.open("rb") as file:
                least = WorkingSize(_FINGERPRINT_DECODE if has_fingerprint else _GLANCE)
                raster = read_raster(file, least, choice)
                content = stream_digest(file)
            ranges = {} if raster.kind == "8-bit" else {raster.kind: extremes(raster.values)}
            rgb = as_viewed(raster, PixelRule(ranges=ranges))
    except UnreadableImageError as error:
        return str(error)
    spread = max(1, max(rgb.shape) // (4 * _GLANCE))
    pixels = rgb[::spread, ::spread].reshape(-1, 3)
    is_flat, is_grey = (pixels == pixels[0]).all(), (pixels[:, 1:] == pixels[:, :1]).all()
    is_translucent = raster.opacity is not None and raster.opacity.min() < 255
    values = raster.kind, *ranges.get(raster.kind, (0, 255))
    facts: tuple[Any, ...] = stamp, content, *raster.size, *values, is_flat, is_grey, is_translucent
    facts += tuple(map(specimen_key, (raster.patient, raster.study)))
    size = (_THUMBNAIL, _THUMBNAIL)
    facts += (cv2.resize(rgb[::spread, ::spread], size, interpolation=cv2.INTER_AREA).tobytes(),)
    return facts, fingerprint(rgb) if has_fingerprint else b""
