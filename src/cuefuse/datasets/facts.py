"""Opening an image once, before any job: what it is, and whether it can be read."""

import io
from pathlib import Path
from typing import NamedTuple

from cuefuse.core.storage import digest, stream_digest
from cuefuse.datasets.images import UnreadableImageError, as_viewed, reading
from cuefuse.datasets.intensity import PixelRule, extremes
from cuefuse.datasets.near_copies import SIDE, thumbnail
from cuefuse.datasets.options import PixelSettings
from cuefuse.datasets.rasters import read_raster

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
    #: See `Raster.kind`; then the extremes of its values, and what near copies are found by.
    kind: str = "8-bit"
    low: float = 0.0
    high: float = 255.0
    thumbnail: bytes = b""


def inspect(path: Path, known: Facts | None, choice: PixelSettings, has_thumbnail: bool) -> Facts:
    try:
        with reading(path):
            status, manner = path.stat(), digest(choice.page, choice.bands, has_thumbnail)
            stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{manner}"
            if known and known.stamp == stamp:
                return known
            # In one read, since threads queue for the interpreter's lock after each system call.
            is_small = status.st_size < _READ_AT_ONCE
            with io.BytesIO(path.read_bytes()) if is_small else path.open("rb") as file:
                raster = read_raster(file, SIDE * (1 + has_thumbnail), choice)
                facts = Facts(stamp, stream_digest(file), *raster.size, kind=raster.kind)
            ranges = {} if raster.kind == "8-bit" else {raster.kind: extremes(raster.values)}
            rgb = as_viewed(raster, PixelRule(ranges=ranges))
    except UnreadableImageError as error:
        return Facts(fault=str(error))
    spread = max(1, max(rgb.shape) // (4 * SIDE))
    pixels = rgb[::spread, ::spread].reshape(-1, 3)
    flat, grey = (pixels == pixels[0]).all(), (pixels[:, 1:] == pixels[:, :1]).all()
    low, high = ranges.get(raster.kind, (0.0, 255.0))
    small = thumbnail(rgb) if has_thumbnail else b""
    return facts._replace(flat=bool(flat), grey=bool(grey), low=low, high=high, thumbnail=small)
