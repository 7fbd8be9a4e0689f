"""A file's or an array's own numbers, upright, before any intensity range is applied."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from cuefuse.errors import InputError
from cuefuse.steps.validation import Section

#: The second is for formats whose decoders hold several copies of the picture.
MAX_PIXELS, MAX_COSTLY_PIXELS, MAX_SIDE = 150_000_000, 52_000_000, 1_000_000
ON_ITS_SIDE = (5, 6, 7, 8)
# Above the first size a picture is thinned out to the second, which is still more than any
# working size needs.
_LARGEST_BYTES, _THINNED_BYTES = 200e6, 100e6
# What programs write for a missing value, besides the largest floats.
_NO_DATA = (-9999, -32768)

Range = tuple[float, float]


def _listed(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else [value] if type(value) is int else value


class PixelSettings(Section):
    """How files other than ordinary 8-bit pictures are read. The model keeps these."""

    range: Annotated[tuple[float, float] | None, BeforeValidator(_listed)] = Field(
        None, description="The values of black and white; else found from the training images."
    )
    page: PositiveInt | None = Field(None, description="The page of a TIFF stack, from 1.")
    bands: Annotated[tuple[PositiveInt, ...] | None, BeforeValidator(_listed)] = Field(
        None, description="One band as grey, or three as RGB, from 1; or as many grey pages."
    )

    @model_validator(mode="after")
    def _makes_a_picture(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must run from the lower value to the higher.")
        if self.bands is not None and len(self.bands) not in (1, 3):
            raise ValueError(f"bands must name 1 or 3, not {len(self.bands)}.")
        return self


@dataclass(frozen=True)
class Raster:
    #: (height, width, bands), of any numeric type, without the transparency.
    values: np.ndarray
    #: The width and height at full size, of which a large picture may be decoded at a fraction.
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
    #: The values that the file says it can hold, as 0 to 4095 for 12 bits.
    declared: Range | None = None
    #: The ids that a DICOM file gives.
    patient: str = ""
    study: str = ""

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.is_turned else self.size

    @property
    def kind(self) -> str:
        if self.values.dtype == np.uint8:
            return "8-bit"
        return "float" if self.values.dtype.kind == "f" else "integer"


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit or max(width, height) > MAX_SIDE:
        raise InputError(f"more than the limit of {limit:,} pixels, or {MAX_SIDE:,} a side")


def thinning(n_bytes: int) -> int:
    """Return the step at which to take the rows and columns of a picture of this size."""
    return math.ceil(math.sqrt(n_bytes / _THINNED_BYTES)) if n_bytes > _LARGEST_BYTES else 1


def thinned(values: np.ndarray) -> np.ndarray:
    return values if (step := thinning(values.nbytes)) == 1 else values[::step, ::step].copy()


def from_values(pixels: np.ndarray, choice: PixelSettings | None = None) -> Raster:
    """Take (height, width[, bands]) numbers, or (bands, height, width) if that is plain."""
    raster = all_bands(pixels, may_have_any=bool(choice and choice.bands))
    # In 8-bit images, a fourth band is an opacity by convention.
    has_four = raster.values.shape[2] == 4 and raster.kind != "8-bit"
    if has_four and choice and not choice.bands and holds_data(raster.values[..., 3]):
        raise InputError("it has 4 bands of data; choose 1 or 3 with pixels.bands")
    return with_bands(raster, choice)


def all_bands(pixels: np.ndarray, may_have_any: bool = True) -> Raster:
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4) and min(pixels.shape[1:]) > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    has_bands = may_have_any and pixels.ndim == 3
    is_plain = pixels.ndim > 1 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if pixels.dtype.kind not in "biuf" or not pixels.size or not (is_plain or has_bands):
        raise InputError(
            "An image must be a path, a file's bytes, a PIL image, or numbers of shape (height, "
            f"width[, 3 or 4]); got {pixels.dtype} of shape {pixels.shape}."
        )
    values = thinned(np.atleast_3d(pixels * np.uint8(255) if pixels.dtype == bool else pixels))
    return Raster(without_no_data(values), (pixels.shape[1], pixels.shape[0]))


def holds_data(band: np.ndarray) -> bool:
    """An opacity is mostly at its two ends. Programs tag any fourth band as one, infrared too."""
    some = band[:: len(band) // 256 + 1, :: band.shape[1] // 256 + 1]
    shown = some[some > 0]
    return bool(shown.size) and np.mean(shown == shown.max()) < 0.25


def with_bands(raster: Raster, choice: PixelSettings | None) -> Raster:
    """Take the bands that were chosen; or else a fourth as the opacity."""
    if choice and (choice.page or 1) > 1:
        raise InputError(f"pixels.page is {choice.page}, and it has 1 page")
    n_bands = raster.values.shape[2]
    if not (choice and choice.bands):
        return without_opacity(raster, 3) if n_bands == 4 and not raster.space else raster
    if max(choice.bands) > n_bands:
        raise InputError(f"pixels.bands names band {max(choice.bands)}, and it has {n_bands}")
    values = raster.values[..., np.subtract(choice.bands, 1)]
    return Raster(values, raster.size, is_turned=raster.is_turned, declared=raster.declared)


def upright(values: np.ndarray, orientation: object) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation in ON_ITS_SIDE else values
    down = -1 if orientation in (3, 4, 7, 8) else 1
    return values[::down, :: -1 if orientation in (2, 3, 6, 7) else 1]


def without_opacity(raster: Raster, band: int, is_multiplied: bool = False) -> Raster:
    values, opacity = raster.values[..., :band], raster.values[..., band]
    # A band of zeros is padding, and no wish to show nothing.
    if not (most := np.nanmax(opacity)) > 0:
        return replace(raster, values=values)
    if raster.kind == "8-bit" and not is_multiplied:
        return replace(raster, values=values, opacity=opacity)
    wholes = (1, 255, 4095, 65535)[raster.kind != "float" :]
    fractions = np.nan_to_num(opacity / np.float32(next((w for w in wholes if w >= most), most)))
    if is_multiplied:
        values = values.copy()
        for plane in np.moveaxis(values, 2, 0):
            plane[:] = np.minimum(plane / np.maximum(fractions, 1e-6), most)
    return replace(raster, values=values, opacity=np.rint(255 * fractions.clip(0)).astype(np.uint8))


def without_no_data(values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """Give missing pixels the least value of the others, so that they decide no range."""
    if values.dtype.itemsize == 1:
        return values
    missing = np.zeros(values.shape, bool) | (False if missing is None else missing)
    if values.dtype.kind == "f" and values.dtype.itemsize > 2:
        missing |= (values < -1e30) | (values > 1e30)
    is_valid = ~missing & (values == values)
    if is_valid.any() and (least := values[is_valid].min()).item() in _NO_DATA:
        missing |= values == least
    if not missing.any():
        return values
    others = values[is_valid & ~missing]
    return np.where(missing, others.min() if others.size else values.dtype.type(0), values)
