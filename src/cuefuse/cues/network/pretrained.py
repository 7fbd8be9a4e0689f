"""A network's tokens pooled at once, without being rounded or stored."""

import numpy as np
from pydantic import Field

from cuefuse.cues.network.backbone import Backbone
from cuefuse.cues.network.pooling import place_on_patches, pooled
from cuefuse.keypoints.samplers import CentralTiling, Tiling
from cuefuse.steps.roles import ImageContext, Placed, Vectors


class Pretrained(Backbone, Vectors):
    """A vision transformer's class token and mean patch token, together of length 1."""

    signed = True

    floats: bool | None = Field(True, description="Run in floats, not in 8 bits.")
    centre: bool = Field(False, description="See only the central square, as DINOv2's authors do.")

    @property
    def length(self) -> int:
        return 2 * self.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return pooled(self._tokens(image))

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed:
        cells = (CentralTiling if self.centre else Tiling)(divisions=(self.patches_a_side,))
        return place_on_patches(self._tokens(image), image.output(cells), evidence)

    def _tokens(self, image: ImageContext) -> np.ndarray:
        results, key = image.picture.results, f"{self.key} tokens"
        if key not in results:
            results[key] = self.run(image, "centre" if self.centre else "squeezed")[0]
        return results[key]
