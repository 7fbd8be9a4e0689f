"""TIFF files, with their pages, bands and tags."""

import logging
import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from cuefuse.errors import InputError
from cuefuse.images import rasters
from cuefuse.images.rasters import PixelSettings, Raster

MAX_MEGABYTES, _MOST_PAGES = 1200, 100_000
_ORIENTATION, _MAX_SAMPLE_VALUE, _ICC_PROFILE, _GDAL_NODATA = 274, 281, 34675, 42113
_COLOURS = {"SEPARATED": "CMYK", "YCBCR": "YCbCr", "CIELAB": "LAB"}

# It remarks on every odd tag; what matters is raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def read_tiff(file: BinaryIO, choice: PixelSettings | None) -> Raster:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        # Masks and smaller copies of the picture are no pages of their own.
        series: list[Any] = [each for each in tiff.series if not each.keyframe.is_reduced]
        masks = [each for each in series if each.keyframe.is_mask]
        parts = [each for each in series if not each.keyframe.is_mask]
        parts = parts if choice and parts else [tiff.pages[0]]
        page = parts[0].keyframe
        _check_size([*parts, *masks[:1]])
        values, size = _chosen_values(parts, choice)
        if values.dtype.kind not in "biuf":
            raise InputError(f"its values are {values.dtype}, not real numbers")
        values = rasters.without_no_data(values, _missing(values, page, masks))
        orientation = page.tags.valueof(_ORIENTATION)
        raster = Raster(
            rasters.upright(values, orientation),
            size[::-1] if orientation in rasters.ON_ITS_SIDE else size,
            declared=_declared(page),
        )
        if choice and choice.bands:
            return rasters.with_bands(raster, choice.model_copy(update={"page": None}))
        return _as_tagged(raster, page, is_per_file=choice is None)


def _check_size(parts: list[Any]) -> None:
    n_bytes = sum(part.size * part.dtype.itemsize for part in parts)
    for page in (part.keyframe for part in parts):
        rasters.check_size(page.imagewidth, page.imagelength)
        # A packed strip or tile is held as it is stored, unpacked, and in its place.
        piece = 0 if page.is_contiguous else math.prod(page.chunks) * page.dtype.itemsize
        if n_bytes + max(0, 3 * piece - 100e6) > MAX_MEGABYTES * 1e6:
            raise InputError(f"more than the limit of {MAX_MEGABYTES} MB while it is unpacked")


def _chosen_values(
    parts: list[Any], choice: PixelSettings | None
) -> tuple[np.ndarray, tuple[int, int]]:
    """Return (height, width, bands) of the chosen page or pages, and their full size."""
    arrays = ((part.asarray(maxworkers=1, buffersize=1 << 24), part.axes) for part in parts)
    pages = [page for array, axes in arrays for page in _pages(array, axes)]
    if choice and choice.page:
        if choice.page > len(pages):
            raise InputError(f"pixels.page is {choice.page}, and it has {len(pages)}")
        pages = [pages[choice.page - 1]]
    are_bands = choice and choice.bands and all(page[0, 0].size == 1 for page in pages)
    if choice and pages[1:] and not are_bands:
        raise InputError(f"it has {len(pages)} pages; choose with pixels.page, or pixels.bands")
    pages = pages if are_bands else pages[:1]
    n_pixels = math.prod(pages[0].shape[:2])
    step = rasters.thinning(max(4 * n_pixels, sum(page.nbytes for page in pages)))
    thin = [page[::step, ::step] for page in pages]
    values = np.concatenate([page.reshape(*page.shape[:2], -1) for page in thin], axis=2)
    return values, pages[0].shape[1::-1]


def _pages(array: np.ndarray, axes: str) -> list[np.ndarray]:
    """Return a view of (height, width, ...) for each page. Channels count as bands."""
    # An array of many bands, saved without saying so, lies as a page for each row.
    if axes == "QYX" and 2 * array.shape[2] < min(array.shape[:2]):
        axes = "YXS"
    last = [axes.index(axis) for axis in "YXCS" if axis in axes]
    array = np.moveaxis(array, last, range(-len(last), 0))
    if math.prod(array.shape[: -len(last)]) > _MOST_PAGES:
        raise InputError(f"more than the limit of {_MOST_PAGES:,} pages")
    return [array[index] for index in np.ndindex(array.shape[: -len(last)])]


def _missing(values: np.ndarray, page: Any, masks: list[Any]) -> np.ndarray:
    """Mark what GDAL's tag or its page of a mask gives as no data."""
    missing = np.zeros(values.shape, bool)
    # tifffile's own reading of the tag turns the lowest float into 0.
    with suppress(TypeError, ValueError), np.errstate(over="ignore"):
        value = float(str(page.tags.valueof(_GDAL_NODATA)).replace(",", "."))
        missing |= values == (values.dtype.type(value) if values.dtype.kind == "f" else value)
    for mask in (mask for mask in masks[:1] if mask.shape == (page.imagelength, page.imagewidth)):
        rows, columns = (np.arange(n) * mask.shape[i] // n for i, n in enumerate(values.shape[:2]))
        missing |= mask.asarray(maxworkers=1)[np.ix_(rows, columns)][..., None] == 0
    return missing


def _declared(page: Any) -> rasters.Range | None:
    """Return the depth that the samples' width, the OME description or MaxSampleValue states."""
    if page.dtype.kind != "u":
        return None
    stated = re.search(r'SignificantBits="(\d\d?)"', page.description)
    whites = [2 ** int(np.max(page.bitspersample)) - 1, 2 ** int(stated[1]) - 1 if stated else 0]
    whites.append(int(np.max(page.tags.valueof(_MAX_SAMPLE_VALUE, 0))))
    depths = [w for w in whites if 255 < w < np.iinfo(page.dtype).max and not w & (w + 1)]
    return (0, min(depths)) if depths else None


def _as_tagged(raster: Raster, page: Any, is_per_file: bool) -> Raster:
    """Give a TIFF's bands the meaning that its tags state."""
    values, colours = raster.values, getattr(page.photometric, "name", "")
    # JPEG's decoder has already made RGB.
    space = _COLOURS.get(colours, "") if page.compression not in (6, 7) else ""
    space = "CMYK" if colours == "SEPARATED" else space
    n_bands, extras = values.shape[2], [int(extra) for extra in page.extrasamples]
    n_colours = 3 if colours == "RGB" else n_bands - (extras[:1] in ([1], [2])) * len(extras)
    is_known = n_colours in ((4,) if space == "CMYK" else (1, 3)) and n_bands - n_colours in (0, 1)
    is_lost = n_bands > n_colours and not is_per_file and rasters.holds_data(values[..., -1])
    if not is_known or n_bands != page.samplesperpixel or is_lost:
        raise InputError(f"it has {n_bands} bands of data; choose 1 or 3 with pixels.bands")
    if colours == "PALETTE":
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return Raster(palette.astype(np.uint8)[values[..., 0].astype(np.uint16)], raster.size)
    if values.dtype == bool or (values.dtype == np.uint8 and np.max(page.bitspersample) < 8):
        levels = np.rint(np.arange(256) * 255 / (2 ** np.max(page.bitspersample) - 1))
        values = levels.clip(0, 255).astype(np.uint8)[values.view(np.uint8)]
    elif values.dtype.kind == "u" and (space or (is_per_file and n_colours == 3)):
        values = (values >> 8 * (values.itemsize - 1)).astype(np.uint8)
    raster = replace(
        raster,
        values=values,
        space=space,
        profile=page.tags.valueof(_ICC_PROFILE),
        is_negative=colours == "MINISWHITE",
    )
    # Without the tag, as OpenCV writes it, a fourth band is the opacity.
    if n_bands > n_colours and extras[:1] != [0]:
        return rasters.without_opacity(raster, n_colours, is_multiplied=extras[:1] == [1])
    return replace(raster, values=values[..., :n_colours])
