"""A vision transformer's tokens: as local descriptors, and pooled into one vector."""

import ctypes.util
import itertools
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from cuefuse.cues.local import LocalCue
from cuefuse.cues.network import hub
from cuefuse.cues.network.pooling import place_on_patches, pooled
from cuefuse.cues.network.quantised import quantise, start_session
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import Tiling
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import Cue, ImageContext, ImageStep, Placed, Sampler, Vectors
from cuefuse.steps.step import State

#: A token is scaled to a root mean square of `_LEVELS`, and stored about `_ZERO`.
_ZERO, _LEVELS = 128, 16
_IMAGES_AT_ONCE = 32
_STARTING = threading.Lock()


class Network(Cue):
    """A frozen vision transformer in ONNX Runtime: its class token, then each patch's token."""

    gives = "a network's tokens"

    model: str = Field(hub.DEFAULT_MODEL, description="A Hugging Face name, or a folder.")
    side: int = Field(
        224, ge=28, le=1024, description="The whole image is squeezed to this square."
    )
    device: str | None = Field(
        None, description="Where PyTorch describes training images; else a GPU if there is one."
    )
    width: PositiveInt | None = Field(None, description="Filled in: the hidden size.")
    patch: PositiveInt | None = Field(None, description="Filled in: a patch's side, in pixels.")
    model_hash: str | None = Field(None, description="Filled in from a folder's content.")

    def model_post_init(self, _: Any) -> None:
        self.__dict__["model_hash"] = self.model_hash or hub.folder_hash(self.model)
        if self.width and self.patch:
            return
        config = hub.read_config(self.model)
        width, patch = config.get("hidden_size"), config.get("patch_size")
        if not (isinstance(width, int) and isinstance(patch, int)):
            raise InputError(f"'{self.model}' is not a vision transformer such as DINOv2.")
        self.__dict__.update(width=width, patch=patch)

    def identity(self) -> dict[str, Any]:
        chosen = {"device": bool(self.device), "model": self.model_hash or self.model}
        return super().identity() | chosen

    @property
    def dimension(self) -> int:
        assert self.width
        return self.width

    @property
    def patches_a_side(self) -> int:
        assert self.patch
        return self.side // self.patch

    @property
    def typical_length(self) -> float:
        return _LEVELS * self.dimension**0.5

    @cached_property
    def sampler(self) -> Sampler:
        return Tiling(divisions=(1, self.patches_a_side))

    def check(self) -> None:
        hub.require("torch", "transformers", "onnx")

    def convert(self) -> State:
        """Return the state that `apply` needs. The workflow makes it once, and a model keeps it."""
        self.check()
        network = hub.load_network(self.model)
        try:
            return {"onnx": quantise(network, self.side)}
        except Exception as error:
            raise InputError(f"Cannot convert '{self.model}' to ONNX: {error!r:.300}.") from error

    def apply(self, image: ImageContext) -> np.ndarray:
        with _STARTING:
            if "session" not in self.__dict__:
                self.__dict__["session"] = start_session(image.state(self)["onnx"])
        pixels = hub.network_input(image.picture.rgb, self.side)[None]
        return self._as_bytes(self.__dict__["session"].run(None, {"pixels": pixels})[0][0])

    def in_batches(self, pictures: Iterable[tuple[str, Picture]]) -> Iterator[tuple[str, Picture]]:
        """Pass pictures on; where there is a device for it, with their tokens from PyTorch."""
        if not (device := self.device or _gpu()):
            yield from pictures
            return
        import torch

        network, waiting = hub.load_network(self.model).to(device), iter(pictures)
        while batch := list(itertools.islice(waiting, _IMAGES_AT_ONCE)):
            pixels = np.stack([hub.network_input(picture.rgb, self.side) for _, picture in batch])
            with torch.inference_mode():
                last_layer = network(pixel_values=torch.from_numpy(pixels).to(device))[0]
            for (_, picture), tokens in zip(batch, last_layer.cpu().numpy(), strict=True):
                picture.results[self.key] = self._as_bytes(tokens)
            yield from batch

    def _as_bytes(self, tokens: np.ndarray) -> np.ndarray:
        n_patches = self.patches_a_side**2
        if not 0 < n_patches < len(tokens) or tokens.shape[1:] != (self.dimension,):
            raise InputError(f"'{self.model}' gives no class token and {n_patches} patch tokens.")
        # Any tokens between those are registers, which belong to no place.
        kept = np.vstack([tokens[:1], tokens[-n_patches:]])
        scaled = kept * (self.typical_length / np.linalg.norm(kept, axis=1, keepdims=True))
        return np.clip(np.rint(scaled + _ZERO), 0, 255).astype(np.uint8)


def _gpu() -> str | None:
    # Importing PyTorch takes seconds, so look for a driver first.
    if not ctypes.util.find_library("cuda"):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


class PatchTokens(LocalCue):
    """The token of the network's patch that each keypoint lies in. Ignores sigma."""

    network: Network = Field(description="The network, which runs once however many read it.")

    @property
    def dimension(self) -> int:
        return self.network.dimension

    @property
    def typical_length(self) -> float:
        return self.network.typical_length

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        whole, count = image.output(self.network.sampler), self.network.patches_a_side
        places = (part.frames[:, :2] + 0.5) * count / (whole.width, whole.height)
        x, y = np.clip(places.astype(int), 0, count - 1).T
        return image.output(self.network)[1 + y * count + x]


class PooledTokens(ImageStep, Vectors):
    """A network's class token and mean patch token, together of length 1."""

    signed = True

    network: Network = Field(description="The network, which runs once however many read it.")

    @property
    def length(self) -> int:
        return 2 * self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return pooled(self._tokens(image))

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed:
        patches = image.output(Tiling(divisions=(self.network.patches_a_side,)))
        return place_on_patches(self._tokens(image), patches, evidence)

    def _tokens(self, image: ImageContext) -> np.ndarray:
        return image.output(self.network).astype(np.float32) - _ZERO
