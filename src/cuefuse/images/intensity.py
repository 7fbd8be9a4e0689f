"""Which values are black and white: one range for a data set, which its model keeps."""

import math
from collections.abc import Iterable

import numpy as np
from pydantic import Field, FiniteFloat

from cuefuse.errors import InputError
from cuefuse.images.rasters import PixelSettings, Range, Raster
from cuefuse.steps.validation import Section

_WHITES = (1, 255, 1023, 4095, 16383, 65535)
# The share of values at either end that may be hot or dead pixels; and how far a picture may
# overshoot a customary range, as sharpening and resampling make it do.
_STRAYS, _OVERSHOOT = 0.001, 0.25
# The share of the pictures at either end that may be outliers.
_ODD_PICTURES = 0.1
_VALUES_TO_LOOK_AT = 1 << 18


class PixelRule(Section):
    """How a data set's files become 8-bit pictures."""

    #: None takes a file's first page as an image viewer shows it, and refuses nothing.
    choice: PixelSettings | None = PixelSettings()
    #: By `Raster.kind`, for the kinds that the training images have.
    ranges: dict[str, tuple[FiniteFloat, FiniteFloat]] = Field({})

    def as_bytes(self, raster: Raster, is_new: bool = False) -> np.ndarray:
        """Scale the values. A picture that `is_new` to a model is refused if that blanks it."""
        if raster.kind == "8-bit" and "8-bit" not in self.ranges:
            return raster.values
        black, white = self._range(raster)
        scaled = np.empty(raster.values.shape, np.uint8)
        # Some rows at a time, since doubles are eight times the size of the result.
        for rows in np.array_split(np.arange(len(scaled)), scaled.size // (1 << 22) + 1):
            values = np.nan_to_num(raster.values[rows] - np.float64(black), posinf=0, neginf=0)
            scaled[rows] = np.rint(np.clip(values * (255 / (white - black or 1)), 0, 255))
        if is_new:
            (low, high), (darkest, lightest) = extremes(raster.values), extremes(scaled)
            is_foreign = raster.kind not in self.ranges or high < black or low > white
            has_more_bits = high - low > 4 * (white - black) and np.mean(scaled == 255) > 0.5
            if has_more_bits or (darkest == lightest and low < high and is_foreign):
                raise InputError(_mismatch(low, high, f"{black:g} to {white:g}"))
        return scaled

    def check_array(self, raster: Raster) -> None:
        """Raise an InputError for an array in memory that this rule cannot scale."""

    def _range(self, raster: Raster) -> Range:
        others = [found for kind, found in self.ranges.items() if kind != "8-bit"]
        known = (
            self.ranges.get(raster.kind)
            or next(iter(others), None)
            or (self.choice and self.choice.range)
        )
        return known or nominal_range(raster)


def extremes(values: np.ndarray) -> Range:
    """Return the least and the greatest value, less strays unless there is nothing else."""
    spread = math.ceil(math.sqrt(values.size / _VALUES_TO_LOOK_AT))
    finite = (some := values[::spread, ::spread])[np.isfinite(some)]
    if not finite.size:
        return 0.0, 0.0
    n_strays = max(int(_STRAYS * finite.size), min(values.shape[2], finite.size // 16))
    ends = np.partition(finite, [n_strays, -1 - n_strays])[[n_strays, -1 - n_strays]]
    low, high = ends if ends[0] < ends[1] else (finite.min(), finite.max())
    return float(low), float(high)


def nominal_range(raster: Raster) -> Range:
    """Return the range that the file declares or its type implies, for a model of 8-bit images."""
    dtype, (low, high) = raster.values.dtype, extremes(raster.values)
    if raster.declared and raster.declared[0] <= low <= high <= raster.declared[1]:
        black, white = raster.declared
        # All 16 bits are what a file declares when it says nothing, as a CT without a window does.
        if white - black >= 65535 and 0 < high - low <= (white - black) / 4:
            raise InputError(
                f"its values run only from {low:g} to {high:g}, within {black:g} to {white:g}, and "
                "the training images have 8 bits; give it a window, or train with a pixels.range"
            )
        return raster.declared
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return _unless_nearly_black(low, high, np.iinfo(dtype).max)
    # Wider integers and floats often hold plain bytes. Standardised values reach a few units.
    for white in (1, 255) if dtype.kind == "f" else (255, 65535):
        slack = _OVERSHOOT * white if dtype.kind == "f" else 0
        if -slack <= low <= high <= white + slack and not (white == 255 and slack and high < 8):
            return _unless_nearly_black(low, high, white) if white > 255 else (0, white)
    raise InputError(_mismatch(low, high, "0 to 1, or 0 to 255"))


def _unless_nearly_black(low: float, high: float, white: int) -> Range:
    """Cameras store 10, 12 or 14 bits in 16, and seldom say so."""
    if low < high <= white // 4:
        guess = next(each for each in _WHITES[2:] if high <= each)
        raise InputError(
            f"its values reach only {high:g} of {white}, it does not declare its depth, and the "
            f"training images have 8 bits; convert it, or train with pixels.range=0,{guess}"
        )
    return 0, white


def refuse_standardised(raster: Raster) -> None:
    """Scaling by the largest value would clip such an array to a few patches."""
    if raster.kind == "float" and (ends := extremes(raster.values))[0] < -_OVERSHOOT < ends[1] < 8:
        raise InputError(_mismatch(*ends, "0 to 1, or 0 to 255"))


def common_range(pictures: Iterable[Range], kind: str) -> Range:
    """Return a range for all the pictures but outliers, rounded so that few more move it."""
    ends = np.array(list(pictures))
    # A flat picture, such as one without data, says nothing of the contrast.
    ends = varied if len(varied := ends[ends[:, 0] < ends[:, 1]]) else ends
    lows, highs = np.sort(ends, axis=0).T
    if len(ends) > 4:
        n_odd = math.ceil(_ODD_PICTURES * len(ends))
        span = highs[-1 - n_odd] - lows[n_odd]
        lows = lows[1:][lows[1:] >= lows[n_odd] - span]
        highs = highs[:-1][highs[:-1] <= highs[-1 - n_odd] + span]
    low, high = float(lows[0]), float(highs[-1])
    for white in _WHITES:
        slack = 0.05 * white if kind == "float" else 0
        if -slack <= low <= high <= white + slack and high - low >= white / 2:
            return 0, white
    unit = 10 ** (math.floor(math.log10(high - low or 1)) - 1)
    return float(f"{math.floor(low / unit) * unit:.12g}"), float(
        f"{math.ceil(high / unit) * unit:.12g}"
    )


def _mismatch(low: float, high: float, wanted: str) -> str:
    return (
        f"its values run from {low:.5g} to {high:.5g}, and the model reads {wanted}; give the "
        "pixels as the training images had them, not normalised; or train with a pixels.range"
    )
