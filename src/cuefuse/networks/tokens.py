"""A vision transformer's tokens as descriptors, and the steps that read them."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from cuefuse.cues.local import LocalCue
from cuefuse.graphs.tensor import Array
from cuefuse.hashing import digest
from cuefuse.keypoints.samplers import Tiling
from cuefuse.networks.architectures import N_MIDDLE_ROWS
from cuefuse.networks.backbone import Backbone
from cuefuse.networks.pixels import View, places_in_picture
from cuefuse.steps.attribution import Placed
from cuefuse.steps.costs import Workload
from cuefuse.steps.keypoints import Keypoints, Lattice, Points
from cuefuse.steps.roles import Cue, ImageContext, ImageStep, Sampler, Vectors

#: A row is scaled to a root mean square of `_LEVELS`, and stored about `ZERO`.
ZERO, _LEVELS = 128, 16
_MAP_SIDE = 64


class Network(Backbone, Cue):
    """A frozen vision transformer in ONNX Runtime: its class token, then each patch's token."""

    gives = "a network's tokens"

    centre: bool = Field(
        False, description="After the whole image, squeezed, also see its central square."
    )
    foveated: bool = Field(
        False, description="See the whole image with its middle magnified, instead of squeezed."
    )
    middle_layers: bool = Field(False, description="Also keep statistics of three earlier layers.")

    @property
    def typical_length(self) -> float:
        return _LEVELS * self.dimension**0.5

    @cached_property
    def sampler(self) -> Tiling:
        view = (1, self.patches_a_side, *[1] * (N_MIDDLE_ROWS if self.middle_layers else 0))
        return Tiling(divisions=view * len(self.view_names))

    @property
    def view_names(self) -> list[View]:
        whole: View = "foveated" if self.foveated else "squeezed"
        return [whole, "centre"] if self.centre else [whole]

    def apply(self, image: ImageContext) -> np.ndarray:
        parts = []
        for view in self.view_names:
            tokens, *middle = self.run(image, self.seen(image, view))
            # Any tokens between those are registers, which belong to no place.
            parts += [tokens[:1], tokens[-(self.patches_a_side**2) :]]
            # Roots, or a few large values would outweigh the rest.
            parts += [np.sign(rows) * np.abs(rows) ** 0.5 for rows in middle if self.middle_layers]
        n_rows = sum(count**2 for count in self.sampler.divisions)
        return self.as_bytes(np.concatenate(parts).reshape(n_rows, self.dimension))

    def as_bytes(self, rows: np.ndarray) -> np.ndarray:
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        scaled = rows * (self.typical_length / lengths)
        return np.clip(np.rint(scaled + ZERO), 0, 255).astype(np.uint8)

    def views(self, image: ImageContext) -> np.ndarray:
        """Return the descriptors as (views, rows, width)."""
        return image.output(self).reshape(len(self.view_names), -1, self.dimension)


class OfOneView(ImageStep):
    """A step that reads the tokens of one of a network's views."""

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

    def token_rows(self, image: ImageContext) -> np.ndarray:
        return self.network.views(image)[int(self.centre), : 1 + self.network.patches_a_side**2]

    @property
    def view(self) -> View:
        return self.network.view_names[self.centre]

    def patch_tokens(self, image: ImageContext) -> np.ndarray:
        """Return (patches, width) floats, of about length 1."""
        return centred(self.token_rows(image)[1:]) / np.float32(self.network.typical_length)

    def central_weights(self, spread: float) -> np.ndarray:
        """Weigh the patches by a Gaussian about the middle, of this share of each side."""
        count = self.network.patches_a_side
        along = np.exp(-np.square((np.arange(count) + 0.5) / count - 0.5) / (2 * spread**2))
        return np.outer(along, along).astype(np.float32).ravel()

    def patches(self, image: ImageContext) -> Keypoints:
        """Return where the patches lie in the picture, row by row."""
        across, down = self.edges(image)
        x, y = np.meshgrid(*((edges[:-1] + edges[1:]) / 2 - 0.5 for edges in (across, down)))
        sigma = np.outer(np.diff(down), np.diff(across)) ** 0.5 / 12
        frames = np.stack([x, y, sigma], axis=2).reshape(-1, 3).astype(np.float32)
        return Keypoints.evenly((Points(frames),), image.picture.width, image.picture.height)

    def edges(self, image: ImageContext) -> Array:
        """Return where the borders of the patches lie, across and down the picture."""
        size, network = (image.picture.width, image.picture.height), self.network
        borders = np.arange(0, network.side + 1, network.patch)
        return places_in_picture(borders, size, network.side, self.view)


class NetworkPatches(OfOneView, Sampler):
    """The centres of the patches that a network sees, row by row."""

    @property
    def divisions(self) -> tuple[int]:
        return (self.network.patches_a_side,)

    def apply(self, image: ImageContext) -> Keypoints:
        return self.patches(image)

    def n_keypoints(self, workload: Workload) -> float:
        return self.network.patches_a_side**2


class PatchTokens(OfOneView, LocalCue):
    """The token of the network's patch that each keypoint lies in. Ignores sigma."""

    @property
    def dimension(self) -> int:
        return self.network.dimension

    @property
    def typical_length(self) -> float:
        return self.network.typical_length

    @cached_property
    def is_traced(self) -> bool:  # type: ignore[override]
        """Whether the keypoints are the patches themselves."""
        own = NetworkPatches(network=self.network, centre=self.centre)
        even = Tiling(divisions=own.divisions) if self.view == "squeezed" else own
        return self.keypoints.key in (own.key, even.key)

    def apply(self, image: ImageContext) -> np.ndarray:
        return self.token_rows(image)[1:] if self.is_traced else super().apply(image)

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        pairs = zip(self.edges(image), part.frames[:, :2].T + 0.5, strict=True)
        x, y = (np.searchsorted(edges[1:-1], places, "right") for edges, places in pairs)
        return self.token_rows(image)[1 + y * self.network.patches_a_side + x]

    def as_map(self, image: ImageContext, values: Array) -> Array:
        """Turn a row for each patch into an even (rows, columns, values) grid over the picture."""
        count, size = self.network.patches_a_side, (image.picture.width, image.picture.height)
        cells = np.stack(size)[:, None] * (np.arange(_MAP_SIDE) + 0.5) / _MAP_SIDE
        x, y = (cells[:, :, None] > self.edges(image)[:, None, 1:-1]).sum(axis=2)
        return values[y[:, None] * count + x]


class ClassToken(OfOneView, Vectors):
    """A network's own vector of the whole image, of length 1."""

    signed = is_traced = True

    @property
    def meaning(self) -> str:
        return "what a network takes the whole image for"

    @property
    def length(self) -> int:
        return self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return _unit(self.token_rows(image)[0])

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        return without_place(image, attribution)


class MiddleLayers(ImageStep, Vectors):
    """The mean and deviation of three earlier layers' tokens, which see colour and texture."""

    signed = is_traced = True

    network: Network = Field(description="A network with `middle_layers`. All its views are read.")

    @model_validator(mode="after")
    def _has_the_layers(self) -> Self:
        if not self.network.middle_layers:
            raise ValueError("its network needs middle_layers: true.")
        return self

    @property
    def meaning(self) -> str:
        return "textures and colours"

    @property
    def length(self) -> int:
        return (1 + self.network.centre) * N_MIDDLE_ROWS * self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return _unit(self.network.views(image)[:, -N_MIDDLE_ROWS:].ravel())

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        return without_place(image, attribution)


def centred(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.float32) - ZERO


def _unit(row: np.ndarray) -> np.ndarray:
    return centred(row) / np.linalg.norm(centred(row))


def without_place(image: ImageContext, attribution: np.ndarray) -> Placed:
    return Placed(image.output(Tiling(divisions=(1,))), np.zeros(1), float(attribution.sum()))
