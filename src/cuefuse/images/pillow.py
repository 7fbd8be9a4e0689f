"""The formats that Pillow decodes."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from cuefuse.images import rasters
from cuefuse.images.formats import FORMATS
from cuefuse.images.rasters import PixelSettings, Raster

_ORIENTATION = 274
_COSTLY = ("WEBP", "AVIF", "HEIF", "JPEG2000")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Photo editors write megabytes of XMP. Pillow's limit on all of a file's text stays.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


def read_pillow(
    file: BinaryIO, scaled: Callable[[int, int], tuple[int, int]], choice: PixelSettings | None
) -> Raster:
    """Decode at no less than the size that `scaled` gives for the image's width and height."""
    with Image.open(file, formats=FORMATS) as image:
        size, may_be_16_bit = image.size, choice is not None and _may_be_16_bit_colour(image)
        is_costly = may_be_16_bit or image.format in _COSTLY
        rasters.check_size(*size, rasters.MAX_COSTLY_PIXELS if is_costly else rasters.MAX_PIXELS)
        # A JPEG decodes several times faster at a half, a quarter or an eighth of its size.
        long_side = max(scaled(*size))
        image.draft(None, tuple(max(1, side * long_side // max(size)) for side in size))  # type: ignore[arg-type]
        raster, orientation = from_pillow(image), _orientation(image)
        is_codestream = image.format == "JPEG2000"
    del image
    if may_be_16_bit:
        file.seek(0)
        content = file.read()
        if (values := _decode_16_bit_colour(content)) is not None:
            declared = _codestream_range(content) if is_codestream else None
            raster = replace(raster, values=rasters.upright(values, orientation), declared=declared)
    return rasters.with_bands(replace(raster, size=size), choice)


def from_pillow(image: Image.Image) -> Raster:
    """Take an image's values, with any opacity as a fourth band."""
    # Loading turns a TIFF upright and drops its tag, so it comes before the tag is read.
    image.load()
    profile, orientation, size = image.info.get("icc_profile"), _orientation(image), image.size
    is_wide = image.mode in ("I", "F") or image.mode.startswith("I;")
    dtype = np.uint16 if (image.format, image.mode) == ("PPM", "I") else None
    if (step := rasters.thinning(4 * image.width * image.height)) > 1:
        image = image.resize([-(-side // step) for side in size], Image.Resampling.NEAREST)  # type: ignore[arg-type]
    space = image.mode if image.mode in ("CMYK", "LAB") else ""
    if not (is_wide or space):
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    values = rasters.without_no_data(np.atleast_3d(np.asarray(image, dtype)))
    is_turned = orientation in rasters.ON_ITS_SIDE
    return Raster(
        rasters.upright(values, orientation), size, None, space, profile, False, is_turned
    )


def _orientation(image: Image.Image) -> object:
    # Viewers, too, show a picture whose metadata are faulty.
    with suppress(Exception):
        return image.getexif().get(_ORIENTATION)
    return None


def _may_be_16_bit_colour(image: Any) -> bool:
    """Pillow keeps only the upper 8 bits of colour."""
    layout = image.tile[0][3] if image.tile else None
    by_format = {"PNG": ";16" in str(layout), "PPM": "65535" in str(layout), "JPEG2000": True}
    return image.mode in ("RGB", "RGBA") and by_format.get(image.format, False)


def _decode_16_bit_colour(content: bytes) -> np.ndarray | None:
    values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.dtype == np.uint8 or values.ndim < 3:
        return None
    return rasters.thinned(values)[..., [2, 1, 0, 3][: values.shape[2]]]


def _codestream_range(content: bytes) -> rasters.Range:
    """The first band's bits, less one, stand 42 bytes into a JPEG 2000 codestream."""
    return 0, 2 ** ((content[content.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1) - 1
