"""Early fusion: several cues' descriptors side by side (Eq. 8 of Elfiky et al.)."""

from typing import Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from cuefuse.steps.roles import Cue, ImageContext, Sampler, check_same_keypoints


class Joined(Cue):
    """Early fusion. Each cue is scaled to a typical length of 1, and then by its share."""

    cues: tuple[Cue, ...] = Field(min_length=2, description="Cues of the same keypoints.")
    beta: float = Field(
        0.5, gt=0, lt=1, description="The first cue's share; the others divide the rest."
    )

    @model_validator(mode="after")
    def _same_keypoints(self) -> Self:
        check_same_keypoints(*self.cues)
        return self

    @property
    def sampler(self) -> Sampler:
        return self.cues[0].sampler

    @property
    def dimension(self) -> int:
        return sum(cue.dimension for cue in self.cues)

    @property
    def typical_length(self) -> float:
        return float(np.linalg.norm(self._gains() * [cue.typical_length for cue in self.cues]))

    def _gains(self) -> np.ndarray:
        others = len(self.cues) - 1
        fractions = np.array([self.beta, *[(1 - self.beta) / others] * others])
        gains = fractions / [cue.typical_length for cue in self.cues]
        # No cue is scaled up, so that all stay within a byte.
        return gains / gains.max()

    def apply(self, image: ImageContext) -> np.ndarray:
        parts = [image.output(cue) for cue in self.cues]
        if len(parts[0]):
            parts = [
                cv2.convertScaleAbs(p, alpha=g) for p, g in zip(parts, self._gains(), strict=True)
            ]
        return np.hstack(parts)
