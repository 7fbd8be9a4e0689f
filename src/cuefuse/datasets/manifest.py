"""Opening every image once, before any job: what it is, and whether it can be read."""

import io
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from cuefuse.core.errors import InputError, listing
from cuefuse.core.storage import stream_digest
from cuefuse.datasets.images import UnreadableImageError, decode
from cuefuse.datasets.listing import Listing

_GLANCE = 32
_READ_AT_ONCE = 1 << 24


class Facts(NamedTuple):
    """What opening a file showed. `stamp` changes with any write, even one that keeps its date."""

    stamp: str = ""
    content: str = ""
    width: int = 0
    height: int = 0
    flat: bool = False
    grey: bool = False
    fault: str = ""


@dataclass(frozen=True)
class Manifest:
    """A listing whose images are all readable."""

    listing: Listing
    facts: list[Facts]
    #: Each image's group 0, 1, ..., in order of first appearance.
    groups: np.ndarray
    skipped: list[str]
    #: Paths that hold the same bytes.
    duplicates: list[list[str]]

    @property
    def files(self) -> dict[str, str]:
        """An absolute path for each content hash."""
        paths = (str(self.listing.root / path) for path in self.listing.paths)
        return dict(zip((fact.content for fact in self.facts), paths, strict=True))


def inspect(path: Path, known: Facts | None) -> Facts:
    try:
        status = path.stat()
        stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        if known and known.stamp == stamp:
            return known
        # In one read, since threads queue for the interpreter's lock after each system call.
        is_small = status.st_size < _READ_AT_ONCE
        with io.BytesIO(path.read_bytes()) if is_small else path.open("rb") as file:
            rgb, (width, height) = decode(path, _GLANCE, file)
            content = stream_digest(file)
        spread = max(1, max(rgb.shape) // (4 * _GLANCE))
        pixels = rgb[::spread, ::spread].reshape(-1, 3)
        flat, grey = (pixels == pixels[0]).all(), (pixels[:, 1:] == pixels[:, :1]).all()
        return Facts(stamp, content, width, height, bool(flat), bool(grey))
    except UnreadableImageError as error:
        return Facts(fault=str(error))
    except OSError as error:
        return Facts(fault=f"{path}: {error.strerror}.")


def build_manifest(
    found: Listing, known: dict[str, Facts], skip_unreadable: bool = False, min_class_size: int = 1
) -> Manifest:
    """Check a listing's images. `known` holds facts by absolute path, and is brought up to date."""
    files = [str(found.root / path) for path in found.paths]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda f: inspect(Path(f), known.get(f)), files)
        facts = list(tqdm(results, "Checking images", len(files), False, disable=None, delay=1))
    skipped = [fact.fault for fact in facts if fact.fault]
    if skipped and not skip_unreadable:
        raise InputError(
            f"{len(skipped)} of {len(facts)} images cannot be read. Mend or remove them, or set "
            f"skip_unreadable=true:{listing(skipped, 1000)}"
        )
    known.update({file: f for file, f in zip(files, facts, strict=True) if not f.fault})

    keep, notes = _usable(found, np.array([not fact.fault for fact in facts]), min_class_size)
    if skipped:
        notes.append(f"Skipped {len(skipped)} unreadable images:{listing(skipped, 5)}")
    found, facts = found.keeping(keep), [f for f, kept in zip(facts, keep, strict=True) if kept]
    if len(found.classes) < 2:
        raise InputError(
            f"{found.root} has {len(found.classes)} class with images ({', '.join(found.classes)}),"
            " and at least 2 are needed."
        )
    if flat := [path for path, fact in zip(found.paths, facts, strict=True) if fact.flat]:
        notes.append(f"{len(flat)} images are one flat colour; they are kept:{listing(flat, 5)}")

    copies = defaultdict(list)
    for row, fact in enumerate(facts):
        copies[fact.content].append(row)
    repeated = [rows for rows in copies.values() if len(rows) > 1]
    notes += _duplicate_notes(found, repeated)
    # Published protocols stay as published, copies and all.
    groups = _groups(found, [] if found.protocol else repeated)
    duplicates = [[found.paths[row] for row in rows] for rows in repeated]
    return Manifest(replace(found, notes=found.notes + notes), facts, groups, skipped, duplicates)


def _usable(
    found: Listing, readable: np.ndarray, min_class_size: int
) -> tuple[np.ndarray, list[str]]:
    positive = found.labels.positive
    small = positive[readable].sum(axis=0) < min_class_size
    if not small.any():
        return readable, []
    names = [name for name, dropped in zip(found.classes, small, strict=True) if dropped]
    note = f"Dropped the classes with fewer than {min_class_size} images:{listing(names)}"
    return readable & ~positive[:, small].any(axis=1), [note]


def _duplicate_notes(found: Listing, repeated: list[list[int]]) -> list[str]:
    def describe(rows: list[int]) -> str:
        remarks = [" (under different labels)"] * bool(np.ptp(found.labels.matrix[rows], 0).any())
        if found.given is not None and np.ptp(found.given[:, rows], axis=1).any():
            remarks.append(" (across the split)")
        return " = ".join(found.paths[row] for row in rows) + "".join(remarks)

    if not repeated:
        return []
    worst_first = sorted(map(describe, repeated), key=lambda text: not text.endswith(")"))
    return [f"{len(repeated)} images occur more than once:{listing(worst_first, 5)}"]


def _groups(found: Listing, repeated: list[list[int]]) -> np.ndarray:
    """Join the images that share a named group or their bytes."""
    named = defaultdict(list)
    for row, name in enumerate(found.groups or ()):
        if name:
            named[name].append(row)
    leader = list(range(len(found.paths)))

    def find(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    for rows in (*named.values(), *repeated):
        for row in rows[1:]:
            first, second = sorted((find(rows[0]), find(row)))
            leader[second] = first
    return np.unique([find(row) for row in range(len(leader))], return_inverse=True)[1]
