"""A vision transformer's tokens as descriptors, and the steps that read them."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from cuefuse.cues.local import LocalCue
from cuefuse.cues.network.architectures import N_MIDDLE_ROWS
from cuefuse.cues.network.backbone import Backbone
from cuefuse.cues.network.pooling import place_on_patches, pooled, without_place
from cuefuse.hashing import digest
from cuefuse.keypoints.samplers import CENTRAL_SHARE, CentralTiling, Tiling
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import Cue, ImageContext, ImageStep, Placed, Sampler, Vectors

#: A row is scaled to a root mean square of `_LEVELS`, and stored about `_ZERO`.
_ZERO, _LEVELS = 128, 16


class Network(Backbone, Cue):
    """A frozen vision transformer in ONNX Runtime: its class token, then each patch's token."""

    gives = "a network's tokens"

    centre: bool = Field(
        False, description="After the whole image, squeezed, also see its central square."
    )
    middle_layers: bool = Field(False, description="Also keep statistics of three earlier layers.")

    @property
    def typical_length(self) -> float:
        return _LEVELS * self.dimension**0.5

    @cached_property
    def sampler(self) -> Sampler:
        view = (1, self.patches_a_side, *[1] * (N_MIDDLE_ROWS if self.middle_layers else 0))
        return Tiling(divisions=view * len(self._views))

    @property
    def _views(self) -> list[bool]:
        return [False, True] if self.centre else [False]

    def apply(self, image: ImageContext) -> np.ndarray:
        parts = []
        for centre in self._views:
            tokens, *middle = self.run(image, centre)
            # Any tokens between those are registers, which belong to no place.
            parts += [tokens[:1], tokens[-(self.patches_a_side**2) :]]
            # Roots, or a few large values would outweigh the rest.
            parts += [np.sign(rows) * np.abs(rows) ** 0.5 for rows in middle if self.middle_layers]
        rows = np.vstack(parts)
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        scaled = rows * (self.typical_length / lengths)
        return np.clip(np.rint(scaled + _ZERO), 0, 255).astype(np.uint8)

    def views(self, image: ImageContext) -> np.ndarray:
        """Return the descriptors as (views, rows, width)."""
        return image.output(self).reshape(len(self._views), -1, self.dimension)


class _OfOneView(ImageStep):
    network: Network = Field(description="The network, which runs once however many read it.")
    centre: bool = Field(False, description="Read its view of the central square.")

    @model_validator(mode="after")
    def _has_the_view(self) -> Self:
        if self.centre and not self.network.centre:
            raise ValueError("its network needs centre: true.")
        return self

    def identity(self) -> dict[str, Any]:
        # So that dictionaries stay as they are when the network also keeps other rows.
        network = self.network.identity() | {"centre": None, "middle_layers": None}
        return super().identity() | {"network": digest(self.network.code_key(), network)}

    def _rows(self, image: ImageContext) -> np.ndarray:
        return self.network.views(image)[int(self.centre), : 1 + self.network.patches_a_side**2]


class PatchTokens(_OfOneView, LocalCue):
    """The token of the network's patch that each keypoint lies in. Ignores sigma."""

    @property
    def dimension(self) -> int:
        return self.network.dimension

    @property
    def typical_length(self) -> float:
        return self.network.typical_length

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        sides = np.array([image.picture.width, image.picture.height])
        seen, count = (
            CENTRAL_SHARE * sides.min() if self.centre else sides,
            self.network.patches_a_side,
        )
        places = (part.frames[:, :2] + 0.5 - (sides - seen) / 2) * count / seen
        x, y = np.clip(places.astype(int), 0, count - 1).T
        return self._rows(image)[1 + y * count + x]


class PooledTokens(_OfOneView, Vectors):
    """A network's class token and mean patch token, together of length 1."""

    signed = True

    @property
    def length(self) -> int:
        return 2 * self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return pooled(_centred(self._rows(image)))

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed:
        cells = (CentralTiling if self.centre else Tiling)(divisions=(self.network.patches_a_side,))
        return place_on_patches(_centred(self._rows(image)), image.output(cells), evidence)


class ClassToken(_OfOneView, Vectors):
    """A network's own vector of the whole image, of length 1."""

    signed = True

    @property
    def length(self) -> int:
        return self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return _unit(self._rows(image)[0])

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed:
        return without_place(image, evidence)


class MiddleLayers(ImageStep, Vectors):
    """The mean and deviation of three earlier layers' tokens, which see colour and texture."""

    signed = True

    network: Network = Field(description="A network with `middle_layers`. All its views are read.")

    @model_validator(mode="after")
    def _has_the_layers(self) -> Self:
        if not self.network.middle_layers:
            raise ValueError("its network needs middle_layers: true.")
        return self

    @property
    def length(self) -> int:
        return (1 + self.network.centre) * N_MIDDLE_ROWS * self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return _unit(self.network.views(image)[:, -N_MIDDLE_ROWS:].ravel())

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed:
        return without_place(image, evidence)


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.float32) - _ZERO


def _unit(row: np.ndarray) -> np.ndarray:
    return _centred(row) / np.linalg.norm(_centred(row))
