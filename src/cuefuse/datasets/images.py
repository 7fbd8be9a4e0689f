"""The one image loader."""

import importlib
import importlib.util
import io
import warnings
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from cuefuse.core.errors import InputError

MAX_PIXELS = 150_000_000

_RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
_HEIF = {".heic", ".heif"}
_SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".pbm"}
_SUFFIXES |= {".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp", *_RAW, *_HEIF}
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF"]

if importlib.util.find_spec("pillow_heif"):
    importlib.import_module("pillow_heif").register_heif_opener()
    _FORMATS.append("HEIF")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImageError(InputError):
    """A file that cannot be shown as a picture. The message starts with its path."""


class WorkingSize(NamedTuple):
    """The long side that images are scaled to, and whether smaller ones grow to it."""

    long_side: int
    enlarge: bool = True

    def of(self, width: int, height: int) -> tuple[int, int]:
        factor = min(self.long_side / max(width, height), np.inf if self.enlarge else 1)
        return max(1, round(width * factor)), max(1, round(height * factor))

    def scale(self, rgb: np.ndarray) -> np.ndarray:
        size = self.of(rgb.shape[1], rgb.shape[0])
        method = cv2.INTER_AREA if max(size) < max(rgb.shape[:2]) else cv2.INTER_CUBIC
        return cv2.resize(rgb, size, interpolation=method)


def is_photo(path: Path) -> bool:
    """Tell photos, readable or not, from litter: by the name, or else by the first bytes."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    if path.name.endswith("~") or not path.is_file():
        return False
    try:
        with Image.open(path, formats=_FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def load_image(path: Path, size: WorkingSize) -> np.ndarray:
    """Return the picture as a viewer shows it: (height, width, 3) uint8 sRGB, scaled."""
    return size.scale(decode(path, size.long_side)[0])


def decode(
    path: Path, long_side: int, opened: BinaryIO | None = None
) -> tuple[np.ndarray, tuple[int, int]]:
    """Return pixels at no less than `long_side` if the file has that many, and its full size."""
    if path.suffix.lower() in _RAW:
        raise UnreadableImageError(f"{path}: camera RAW is not read; export it as JPEG or TIFF.")
    try:
        with Image.open(opened or path, formats=_FORMATS) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # A JPEG decodes several times faster at a half, a quarter or an eighth of its size.
            shrink = max(width, height) / long_side
            image.draft(None, (max(1, int(width / shrink)), max(1, int(height / shrink))))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return as_viewed(image), (width, height)
    except Exception as error:
        # Decoders raise all manner of errors on damaged files.
        raise UnreadableImageError(f"{path}: {_cause(path, error)}.") from error


def _cause(path: Path, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"more than the limit of {MAX_PIXELS:,} pixels"
    if isinstance(error, UnidentifiedImageError):
        if path.suffix.lower() in _HEIF and "HEIF" not in _FORMATS:
            return "HEIC needs a plug-in; run `pip install pillow-heif`"
        return "not an image in a format that is read" if path.stat().st_size else "empty file"
    return getattr(error, "strerror", None) or str(error)


def as_viewed(image: Image.Image) -> np.ndarray:
    """Convert any mode to 8-bit sRGB, with transparency over white."""
    if image.mode in ("I", "F") or image.mode.startswith("I;"):
        return from_array(np.asarray(image))
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK") and b"sRGB" not in profile:
        # Viewers, too, show a picture whose profile is faulty as if it had none.
        with suppress(OSError, ImageCms.PyCMSError):
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def from_array(pixels: np.ndarray) -> np.ndarray:
    """Convert grey, RGB or RGBA values to 8-bit RGB.

    White is the first of 1 (floats and booleans only), 255, 4095 and 65535 that no value exceeds,
    since 16-bit files often hold 12-bit data.
    """
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"An image must be (height, width[, 3 or 4]); got shape {pixels.shape}.")
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        whites = (1, 255, 4095, 65535)[pixels.dtype.kind in "iu" :]
        white = next((white for white in whites if values.max() <= white), values.max())
        pixels = np.rint(np.maximum(values, 0) * (255 / white)).astype(np.uint8)
    return as_viewed(Image.fromarray(pixels))
