"""The base of cues that describe keypoints straight from the picture."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import Cue, ImageContext, Sampler


class LocalCue(Cue):
    """Subclass this to add a cue: give it `dimension` and `describe`."""

    keypoints: Sampler = Field(description="Where to describe the image.")

    @property
    def sampler(self) -> Sampler:
        return self.keypoints

    @abstractmethod
    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        """Return (len(part.frames), dimension) uint8. The part is never empty."""

    def apply(self, image: ImageContext) -> np.ndarray:
        parts = [part for part in image.output(self.keypoints).parts if len(part.frames)]
        nothing = np.empty((0, self.dimension), np.uint8)
        return np.concatenate([nothing, *(self.describe(image, part) for part in parts)])
