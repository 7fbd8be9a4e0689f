"""The one way in for pixels: files, their bytes, PIL images and arrays."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageCms, UnidentifiedImageError

from cuefuse.errors import InputError
from cuefuse.graphs.runtime import in_graph
from cuefuse.graphs.tensor import Array
from cuefuse.images import formats, rasters
from cuefuse.images.dicom import read_dicom
from cuefuse.images.intensity import PixelRule
from cuefuse.images.pillow import from_pillow, read_pillow
from cuefuse.images.rasters import PixelSettings, Raster
from cuefuse.images.resampling import by_area, enlarged
from cuefuse.images.tiff import read_tiff

#: A file's path or content, a PIL image, or (height, width) grey or (height, width, 3 or 4) RGB(A).
ImageLike = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | ArrayLike

ORDINARY = PixelRule()
# From this level up, a picture is as good as white.
_WHITE = 239
_NEEDS_PLUG_IN = "HEIC needs a plug-in; run `pip install pillow-heif`"


class UnreadableImageError(InputError):
    """A file that cannot be shown as a picture. The message starts with its path."""


class WorkingSize(NamedTuple):
    """The long side that images are scaled to, and whether smaller ones grow to it."""

    long_side: int
    enlarge: bool = True
    #: Above 0 if a network is to see the picture. Shrinking stops at this short side, since the
    #: network's view would otherwise enlarge it again.
    least_side: int = 0

    def of(self, width: int, height: int) -> tuple[int, int]:
        width, height = self.sides(width, height).tolist()
        return width, height

    def sides(self, width: Array, height: Array) -> Array:
        """Return the same as an array, also in a graph."""
        long, short = np.maximum(width, height), np.minimum(width, height)
        factor = np.minimum(self.long_side / long, np.inf if self.enlarge else 1)
        factor = np.maximum(factor, np.minimum(self.least_side / short, 1))
        return np.maximum(np.rint(np.stack([width, height]) * factor), 1).astype(np.int64)

    def scale(self, rgb: Array) -> Array:
        if self.least_side:
            return _scaled_for_a_network(rgb, self)
        size = self.of(rgb.shape[1], rgb.shape[0])
        method = cv2.INTER_AREA if max(size) < max(rgb.shape[:2]) else cv2.INTER_CUBIC
        return cv2.resize(rgb, size, interpolation=method)


@in_graph
def _scaled_for_a_network(rgb: Array, size: WorkingSize) -> Array:
    old_height, old_width, _ = rgb.shape
    width, height = size.sides(old_width, old_height)
    growth, either = width + height - old_width - old_height, rgb.graph.either

    def resized() -> Array:
        larger, smaller = (partial(f, rgb, width, height) for f in (enlarged, by_area))
        return either(growth > 0, larger, smaller)

    return either(growth == 0, lambda: rgb, resized)


def read_raster(file: BinaryIO, size: WorkingSize, choice: PixelSettings | None) -> Raster:
    """Decode at no less than `size`. For a `choice` of None, see `PixelRule`."""
    start = file.read(132)
    file.seek(0)
    if formats.is_dicom(start):
        return read_dicom(file, choice)
    if (
        start[4:12] in formats.HEIF_BRANDS
        and "HEIF" not in formats.FORMATS
        and b"avif" not in start
    ):
        raise InputError(_NEEDS_PLUG_IN)
    if start.startswith(formats.TIFF_STARTS):
        return read_tiff(file, choice)
    return read_pillow(file, size.of, choice)


def load_image(
    source: ImageLike, size: WorkingSize, rule: PixelRule = ORDINARY, is_new: bool = False
) -> np.ndarray:
    """Return the picture as a viewer shows it: (height, width, 3) uint8 sRGB, scaled."""
    return load_sized(source, size, rule, is_new)[0]


def load_sized(
    source: ImageLike, size: WorkingSize, rule: PixelRule = ORDINARY, is_new: bool = False
) -> tuple[np.ndarray, tuple[int, int]]:
    """Also return the upright picture's own width and height."""
    if isinstance(source, str | os.PathLike):
        with naming_faults(path := Path(source)), path.open("rb") as file:
            seekable = file if file.seekable() else io.BytesIO(file.read())
            raster = read_raster(seekable, size, rule.choice)
            return size.scale(as_viewed(raster, rule, is_new)), raster.upright_size
    with naming_faults(None):
        raster = _in_memory(source, size, rule)
        return size.scale(as_viewed(raster, rule, is_new)), raster.upright_size


def detached(source: ImageLike) -> ImageLike:
    """Return an image that stays as it is when its owner closes a file or fills a buffer anew."""
    with naming_faults(None):
        if isinstance(source, Image.Image):
            (copy := source.copy()).format = source.format
            return copy
        return source.copy() if isinstance(source, np.ndarray) else _content(source)


def save_image(source: ImageLike, stem: Path) -> Path:
    """Write an image in memory to a file that `load_image` reads as the same picture."""
    with naming_faults(None):
        if isinstance(content := _content(source), bytes | bytearray | memoryview):
            stem.write_bytes(content)
            return stem
        # With all its bands, so that the run's settings choose among them as the model's will.
        is_pillow = isinstance(content, Image.Image)
        raster = from_pillow(content) if is_pillow else rasters.all_bands(np.asarray(content))
        values, n_bands = raster.values, raster.values.shape[2]
        if raster.space or (raster.profile and raster.kind == "8-bit"):
            values = as_viewed(rasters.with_bands(raster, None), ORDINARY)
        values = values[..., 0] if values.shape[2] == 1 else values
        if raster.kind == "8-bit" and n_bands in (1, 3, 4):
            Image.fromarray(values).save(stem.with_suffix(".png"))
            return stem.with_suffix(".png")
        import tifffile

        tifffile.imwrite(
            stem.with_suffix(".tif"),
            values,
            photometric="rgb" if n_bands in (3, 4) else "minisblack",
            planarconfig="contig" if n_bands > 1 else None,
        )
        return stem.with_suffix(".tif")


def _content(source: Any) -> Any:
    """Read a stream from its start, since an earlier call may have left it at its end."""
    if not hasattr(source, "read"):
        return source
    with suppress(AttributeError, OSError):
        source.seek(0)
    return source.read()


def _in_memory(source: ImageLike, size: WorkingSize, rule: PixelRule) -> Raster:
    if isinstance(content := _content(source), bytes | bytearray | memoryview):
        return read_raster(io.BytesIO(content), size, rule.choice)
    if isinstance(source, Image.Image):
        return rasters.with_bands(from_pillow(source), rule.choice)
    raster = rasters.from_values(np.asarray(source), rule.choice)
    rule.check_array(raster)
    return raster


@contextmanager
def naming_faults(path: Path | None) -> Iterator[None]:
    """Turn any failure into one message. Decoders raise all manner of errors on damaged files."""
    if path and path.suffix.lower() in formats.RAW:
        raise UnreadableImageError(f"{path}: camera RAW is not read; export it as JPEG or TIFF.")
    try:
        yield
    except Exception as error:
        cause = _cause(path, error).removesuffix(".")
        raise UnreadableImageError(f"{path or 'The image given'}: {cause}.") from error


def _cause(path: Path | None, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"more than the limit of {rasters.MAX_PIXELS:,} pixels"
    if isinstance(error, UnidentifiedImageError):
        if path and path.suffix.lower() in formats.HEIF and "HEIF" not in formats.FORMATS:
            return _NEEDS_PLUG_IN
        is_empty = path and not path.stat().st_size
        return "empty file" if is_empty else "not an image in a format that is read, such as PNG"
    return getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__


def as_viewed(raster: Raster, rule: PixelRule, is_new: bool = False) -> np.ndarray:
    """Convert to 8-bit sRGB, with transparency over white; or over black, if white hides it all."""
    values = raster.values if raster.space else rule.as_bytes(raster, is_new)
    values = np.ascontiguousarray(255 - values if raster.is_negative else values)
    mode = raster.space or ("L" if values.shape[2] == 1 else "RGB")
    if mode in ("L", "RGB") and raster.opacity is None and not raster.profile:
        return values if mode == "RGB" else cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
    image = Image.frombytes(mode, values.shape[1::-1], values.tobytes())
    if raster.opacity is not None:
        marks, opacity = image.convert("RGB"), Image.fromarray(raster.opacity)
        image = Image.composite(marks, Image.new("RGB", image.size, "white"), opacity)
        if np.min(image.getextrema()) >= _WHITE and np.ptp(raster.opacity):
            image = Image.composite(marks, Image.new("RGB", image.size, "black"), opacity)
    if raster.profile and (transform := _to_srgb(bytes(raster.profile), image.mode)):
        image = transform.apply(image)
    return np.asarray(image.convert("RGB"))


@lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if it would change nothing. A profile's name does not tell."""
    if mode not in ("RGB", "CMYK"):
        return None
    try:
        srgb = ImageCms.createProfile("sRGB")
        # Without its cache of one pixel, a transform can serve several threads.
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        # Viewers, too, show a picture whose profile is faulty as if it had none.
        return None
    if mode == "CMYK":
        return transform
    colours = (51 * np.indices((6, 6, 6))).reshape(3, 1, -1).T.astype(np.uint8, order="C")
    moved = np.asarray(transform.apply(Image.fromarray(colours)), int) - colours
    return transform if np.abs(moved).max() > 3 else None
