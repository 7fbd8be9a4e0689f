"""Opening an image once, before any job: what it is, and whether it can be read."""

import io
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from cuefuse.datasets.near_copies import SIDE, VERSION, thumbnail
from cuefuse.hashing import digest, stream_digest
from cuefuse.images.intensity import PixelRule, extremes
from cuefuse.images.loading import UnreadableImageError, as_viewed, read_raster, reading
from cuefuse.images.options import PixelSettings

# Raise this when a file may be read differently.
_VERSION = 2
_READ_AT_ONCE = 1 << 24
# The least long side to decode: to tell flat and grey, and to fill the thumbnail of a 4:3 photo.
_GLANCE, _THUMBNAIL_DECODE = 32, SIDE * 4 // 3
_CHUNK, _FEWEST_FOR_PROCESSES, _MOST_WORKERS = 32, 3000, 16


class ImageInfo(NamedTuple):
    """What opening a file showed. `stamp` changes with any write, even one that keeps its date."""

    stamp: str = ""
    content: str = ""
    width: int = 0
    height: int = 0
    flat: bool = False
    grey: bool = False
    fault: str = ""
    #: See `Raster.kind`; then the extremes of its values, and what near copies are found by.
    kind: str = "8-bit"
    low: float = 0.0
    high: float = 255.0
    thumbnail: bytes = b""
    is_translucent: bool = False


def inspect_all(
    files: list[str], known: Mapping[str, ImageInfo], choice: PixelSettings, has_thumbnail: bool
) -> list[ImageInfo]:
    """Open the files that are new or changed, on all of this machine's cores."""
    manner = digest(
        _VERSION, choice.page, choice.bands, bool(choice.range), VERSION if has_thumbnail else None
    )
    facts = {f: known[f] for f in files if f in known and _is_unchanged(f, known[f], manner)}
    new = [file for file in files if file not in facts]
    if not new:
        return [facts[file] for file in files]
    from joblib import Parallel, cpu_count, delayed

    chunks = [new[first : first + _CHUNK] for first in range(0, len(new), _CHUNK)]
    work = partial(_inspect_some, manner=manner, choice=choice, has_thumbnail=has_thumbnail)
    # Threads queue for the interpreter's lock, and processes take a moment to start.
    backend = "loky" if len(new) >= _FEWEST_FOR_PROCESSES else "threading"
    pool = Parallel(min(cpu_count(), _MOST_WORKERS), backend, return_as="generator")
    with tqdm(None, "Checking images", len(new), False, disable=None, delay=1) as progress:
        for chunk, found in zip(chunks, pool(map(delayed(work), chunks)), strict=True):
            facts.update(zip(chunk, found, strict=True))
            progress.update(len(chunk))
    return [facts[file] for file in files]


def _stamp(status: os.stat_result, manner: str) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{manner}"


def _is_unchanged(file: str, facts: ImageInfo, manner: str) -> bool:
    try:
        return facts.stamp == _stamp(os.stat(file), manner)  # noqa: PTH116
    except OSError:
        return False


def _inspect_some(files: list[str], **options: Any) -> list[ImageInfo]:
    return [_inspect(Path(file), **options) for file in files]


def _inspect(path: Path, manner: str, choice: PixelSettings, has_thumbnail: bool) -> ImageInfo:
    try:
        with reading(path):
            stamp = _stamp(status := path.stat(), manner)
            # In one read, which the hash and the decoder share.
            is_small = status.st_size < _READ_AT_ONCE
            with io.BytesIO(path.read_bytes()) if is_small else path.open("rb") as file:
                raster = read_raster(file, _THUMBNAIL_DECODE if has_thumbnail else _GLANCE, choice)
                facts = ImageInfo(stamp, stream_digest(file), *raster.size, kind=raster.kind)
            ranges = {} if raster.kind == "8-bit" else {raster.kind: extremes(raster.values)}
            rgb = as_viewed(raster, PixelRule(ranges=ranges))
    except UnreadableImageError as error:
        return ImageInfo(fault=str(error))
    spread = max(1, max(rgb.shape) // (4 * _GLANCE))
    pixels = rgb[::spread, ::spread].reshape(-1, 3)
    flat, grey = (pixels == pixels[0]).all(), (pixels[:, 1:] == pixels[:, :1]).all()
    low, high = ranges.get(raster.kind, (0.0, 255.0))
    small = thumbnail(rgb) if has_thumbnail else b""
    facts = facts._replace(
        is_translucent=raster.opacity is not None and bool(raster.opacity.min() < 255)
    )
    return facts._replace(flat=bool(flat), grey=bool(grey), low=low, high=high, thumbnail=small)
