"""A file's or an array's own numbers, upright, before any intensity range is applied."""

import importlib
import importlib.util
import logging
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image

from cuefuse.errors import InputError
from cuefuse.images.options import PixelSettings

MAX_PIXELS, MAX_STACK_MEGABYTES = 150_000_000, 2000
TOO_MANY_PIXELS = f"more than the limit of {MAX_PIXELS:,} pixels"
# Named, because Pillow would hand some other formats to outside programs.
FORMATS = ["JPEG", "PNG", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF"]
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION, _ICC_PROFILE = 274, 34675
_ON_ITS_SIDE = (5, 6, 7, 8)
_TIFF_COLOURS = {"SEPARATED": "CMYK", "YCBCR": "YCbCr", "CIELAB": "LAB"}

if importlib.util.find_spec("pillow_heif"):
    importlib.import_module("pillow_heif").register_heif_opener()
    FORMATS.append("HEIF")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# It remarks on every odd tag; what matters is raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Raster:
    #: (height, width, bands), of any numeric type, without the transparency.
    values: np.ndarray
    #: The width and height at full size, of which a JPEG may be decoded at a fraction.
    size: tuple[int, int]
    #: (height, width) bytes.
    opacity: np.ndarray | None = None
    #: Pillow's name for the colour space, if it is neither grey nor RGB.
    space: str = ""
    profile: bytes | None = None
    #: Whether the least value is white.
    is_negative: bool = False
    #: Whether `size` is that of a file which lies on its side.
    is_turned: bool = False

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.is_turned else self.size

    @property
    def kind(self) -> str:
        if self.values.dtype == np.uint8:
            return "8-bit"
        return "float" if self.values.dtype.kind == "f" else "integer"


def read_raster(file: BinaryIO, long_side: int, choice: PixelSettings | None) -> Raster:
    """Decode at no less than `long_side`. For a `choice` of None, see `PixelRule`."""
    is_tiff = file.read(4) in TIFF_STARTS
    file.seek(0)
    if is_tiff:
        return _read_tiff(file, choice)
    with Image.open(file, formats=FORMATS) as image:
        size = image.size
        if math.prod(size) > MAX_PIXELS:
            raise InputError(TOO_MANY_PIXELS)
        # A JPEG decodes several times faster at a half, a quarter or an eighth of its size.
        image.draft(None, tuple(max(1, side * long_side // max(size)) for side in size))  # type: ignore[arg-type]
        may_be_deep = choice is not None and _may_be_deep_colour(image)
        image.load()
        raster = from_pillow(image, _deep_colour(file) if may_be_deep else None)
    return with_bands(replace(raster, size=size), choice)


def from_pillow(image: Image.Image, values: np.ndarray | None = None) -> Raster:
    """Take an image's values, unless better ones are given."""
    profile, orientation, space = image.info.get("icc_profile"), None, ""
    # Viewers, too, show a picture whose metadata are faulty.
    with suppress(Exception):
        orientation = image.getexif().get(_ORIENTATION)
    if values is not None:
        pass
    elif image.mode in ("I", "F") or image.mode.startswith("I;"):
        values = np.asarray(
            image, np.uint16 if (image.format, image.mode) == ("PPM", "I") else None
        )
    elif image.mode in ("CMYK", "LAB"):
        values, space = np.asarray(image), image.mode
    else:
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
        values = np.asarray(image if image.mode == mode else image.convert(mode))
    values = _upright(np.atleast_3d(values), orientation)
    raster = Raster(values, image.size, None, space, profile, is_turned=orientation in _ON_ITS_SIDE)
    return _without_opacity(raster, 3) if values.shape[2] == 4 and not space else raster


def from_values(pixels: np.ndarray, choice: PixelSettings | None = None) -> Raster:
    """Take (height, width[, bands]) numbers, or (bands, height, width) if that is plain."""
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4) and min(pixels.shape[1:]) > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    has_bands = bool(choice and choice.bands) and pixels.ndim == 3
    is_plain = pixels.ndim > 1 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if pixels.dtype.kind not in "biuf" or not pixels.size or not (is_plain or has_bands):
        raise InputError(
            "An image must be a path, a file's bytes, a PIL image, or numbers of shape (height, "
            f"width[, 3 or 4]); got {pixels.dtype} of shape {pixels.shape}."
        )
    values = np.atleast_3d(pixels * np.uint8(255) if pixels.dtype == bool else pixels)
    raster = Raster(values, (values.shape[1], values.shape[0]))
    if values.shape[2] == 4 and not has_bands:
        return _without_opacity(raster, 3)
    return with_bands(raster, choice)


def with_bands(raster: Raster, choice: PixelSettings | None) -> Raster:
    if choice and (choice.page or 1) > 1:
        raise InputError(f"pixels.page is {choice.page}, and it has 1 page")
    if not (choice and choice.bands):
        return raster
    if max(choice.bands) > (n_bands := raster.values.shape[2]):
        raise InputError(f"pixels.bands names band {max(choice.bands)}, and it has {n_bands}")
    values = raster.values[..., np.subtract(choice.bands, 1)]
    return Raster(values, raster.size, is_turned=raster.is_turned)


def _may_be_deep_colour(image: Any) -> bool:
    """Pillow keeps only the upper 8 bits of colour."""
    layout = image.tile[0][3] if image.tile else None
    by_format = {"PNG": ";16" in str(layout), "PPM": "65535" in str(layout), "JPEG2000": True}
    return image.mode in ("RGB", "RGBA") and by_format.get(image.format, False)


def _deep_colour(file: BinaryIO) -> np.ndarray | None:
    file.seek(0)
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.dtype == np.uint8 or values.ndim < 3:
        return None
    return values[..., [2, 1, 0, 3][: values.shape[2]]]


def _upright(values: np.ndarray, orientation: object) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation in _ON_ITS_SIDE else values
    down = -1 if orientation in (3, 4, 7, 8) else 1
    return values[::down, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _without_opacity(raster: Raster, band: int, is_multiplied: bool = False) -> Raster:
    values, opacity = raster.values[..., :band], raster.values[..., band]
    wholes = (1, 255, 4095, 65535)[raster.kind != "float" :]
    shares = opacity / next((w for w in wholes if w >= opacity.max()), opacity.max())
    if is_multiplied:
        restored = np.minimum(values / np.maximum(shares, 1e-6)[..., None], opacity.max())
        values = restored.astype(values.dtype)
    return replace(raster, values=values, opacity=np.rint(255 * shares).astype(np.uint8))


def _read_tiff(file: BinaryIO, choice: PixelSettings | None) -> Raster:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        # Smaller copies of the picture are no pages of their own.
        parts: list[Any] = [series for series in tiff.series if not series.keyframe.is_reduced]
        parts = parts if choice and parts else [tiff.pages[0]]
        page = parts[0].keyframe
        if max(p.keyframe.imagewidth * p.keyframe.imagelength for p in parts) > MAX_PIXELS:
            raise InputError(TOO_MANY_PIXELS)
        if sum(part.size * part.dtype.itemsize for part in parts) > MAX_STACK_MEGABYTES * 1e6:
            raise InputError(f"more than the limit of {MAX_STACK_MEGABYTES} MB when unpacked")
        pages = [each for part in parts for each in _pages(part.asarray(maxworkers=1), part.axes)]
        values = _upright(_chosen_page(pages, choice), page.tags.valueof(_ORIENTATION))
        if values.dtype.kind not in "biuf":
            raise InputError(f"its values are {values.dtype}, not real numbers")
        if "GDAL_NODATA" in page.tags and values.dtype != np.uint8 and page.nodata:
            lowest = values[values != page.nodata].min(initial=values.max())
            values = np.where(values == page.nodata, lowest, values)
        raster = Raster(values, (values.shape[1], values.shape[0]))
        if choice and choice.bands:
            return with_bands(raster, choice.model_copy(update={"page": None}))
        return _as_tagged(raster, page, is_per_file=choice is None)


def _pages(array: np.ndarray, axes: str) -> list[np.ndarray]:
    """Return a (height, width, bands) array for each page. Channels count as bands."""
    # An array of many bands, saved without saying so, lies as a page for each row.
    if axes == "QYX" and 2 * array.shape[2] < min(array.shape[:2]):
        axes = "YXS"
    last = [axes.index(axis) for axis in "YXCS" if axis in axes]
    array = np.moveaxis(array, last, range(-len(last), 0))
    height, width, *bands = array.shape[-len(last) :]
    return list(array.reshape(-1, height, width, math.prod(bands)))


def _chosen_page(pages: list[np.ndarray], choice: PixelSettings | None) -> np.ndarray:
    if choice and choice.page:
        if choice.page > len(pages):
            raise InputError(f"pixels.page is {choice.page}, and it has {len(pages)}")
        return pages[choice.page - 1]
    if choice and choice.bands and pages[1:] and all(page.shape[2] == 1 for page in pages):
        return np.concatenate(pages, axis=2)
    if choice and pages[1:]:
        raise InputError(f"it has {len(pages)} pages; choose with pixels.page, or pixels.bands")
    return pages[0]


def _as_tagged(raster: Raster, page: Any, is_per_file: bool) -> Raster:
    """Give a TIFF's bands the meaning that its tags state."""
    values, colours = raster.values, getattr(page.photometric, "name", "")
    # JPEG's decoder has already made RGB.
    space = _TIFF_COLOURS.get(colours, "") if page.compression not in (6, 7) else ""
    space = "CMYK" if colours == "SEPARATED" else space
    n_bands, extras = values.shape[2], [int(extra) for extra in page.extrasamples]
    has_opacity = extras[:1] in ([1], [2])
    n_colours = n_bands - len(extras) if has_opacity or colours == "RGB" else n_bands
    is_known = n_colours in ((4,) if space == "CMYK" else (1, 3)) and n_bands - n_colours < 2
    if not is_known or n_bands != page.samplesperpixel:
        raise InputError(f"it has {n_bands} bands; choose 1 or 3 of them with pixels.bands")
    if colours == "PALETTE":
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return Raster(palette.astype(np.uint8)[values[..., 0].astype(int)], raster.size)
    if values.dtype == bool or (values.dtype == np.uint8 and np.max(page.bitspersample) < 8):
        values = (values * (255 / (2 ** np.array(page.bitspersample) - 1))).round().astype(np.uint8)
    elif values.dtype.kind == "u" and (space or (is_per_file and n_colours == 3)):
        values = (values >> 8 * (values.itemsize - 1)).astype(np.uint8)
    profile, is_negative = page.tags.valueof(_ICC_PROFILE), colours == "MINISWHITE"
    raster = Raster(values, raster.size, None, space, profile, is_negative)
    if has_opacity:
        return _without_opacity(raster, n_colours, is_multiplied=extras[0] == 1)
    return replace(raster, values=values[..., :n_colours])
