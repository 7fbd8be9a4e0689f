"""What a step offers so that a score can be attributed to its inputs, and to places."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from cuefuse.steps.keypoints import Keypoints
from cuefuse.steps.roles import Cue, ImageContext
from cuefuse.steps.step import State, Step
from cuefuse.steps.training import Batch


@runtime_checkable
class AttributesToInputs(Protocol):
    """A `SetStep` whose result is a sum of parts that belong to its inputs' values."""

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]] | None:
        """Divide the attribution in one image's result among the values of the step's inputs.

        The parts must sum to the whole. None means that under these settings there is no such sum.
        """


class Placed(NamedTuple):
    """Attribution by keypoint, and what belongs to none, as a class token's does."""

    keypoints: Keypoints
    attribution: np.ndarray
    placeless: float | None = None
    #: The pixels between neighbouring keypoints, if the map is exact to that distance.
    spacing: float = np.inf


def per_unit(attribution: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return each sum's attribution for a unit of its terms. A sum of 0 has none to divide."""
    return attribution / np.where(totals, totals, np.inf)


@runtime_checkable
class AttributesToKeypoints(Protocol):
    """An `ImageStep` whose vector is made of parts that belong to keypoints."""

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed | None:
        """Divide the attribution in the vector's values without loss, or return None."""


@runtime_checkable
class SumsChannels(Protocol):
    """A `Classifier` that adds up a score from each input."""

    def channel_scores(self, state: State, batch: Batch) -> np.ndarray | None:
        """Return (inputs, images, classes) parts, or None if under these settings it does not."""


@runtime_checkable
class ScoresPatches(Protocol):
    """A `SetStep` that scores each of its cues' keypoints."""

    def patch_scores(self, state: State, batch: Batch) -> dict[Cue, np.ndarray]:
        """Return one image's (keypoints, classes) scores, for each cue."""
