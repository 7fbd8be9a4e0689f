"""Format 2 has no rule for reading pixels, and no boxes. Otherwise it is format 3."""

from typing import Any

import numpy as np

from cuefuse.images.intensity import PixelRule, refuse_standardised
from cuefuse.images.rasters import Range, Raster

#: No step had yet raised its version.
STEP_VERSIONS: dict[str, int] = {}


class PerFileRule(PixelRule):
    """Models of formats 1 and 2 scale each image of more than 8 bits by its own largest value."""

    choice: None = None

    def as_bytes(self, raster: Raster, is_new: bool = False) -> np.ndarray:
        return super().as_bytes(raster)

    def check_array(self, raster: Raster) -> None:
        refuse_standardised(raster)

    def _range(self, raster: Raster) -> Range:
        largest = np.nan_to_num(raster.values, posinf=0).max()
        whites = (1, 255, 4095, 65535)[raster.kind == "integer" :]
        return 0, next((white for white in whites if largest <= white), float(largest))


def model_settings(about: dict[str, Any]) -> dict[str, Any]:
    return about | {"pixels": PerFileRule().model_dump()}


def dataset_plan(plan: dict[str, Any]) -> dict[str, Any]:
    return plan | {"pixel_settings": {}, "objects_key": ""}
