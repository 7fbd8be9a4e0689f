"""What every step that runs a pretrained network has: its settings and its graph."""

import logging
import math
from abc import abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from cuefuse.errors import InputError
from cuefuse.graphs.runtime import has_gpu_runtime
from cuefuse.graphs.tensor import Array
from cuefuse.hashing import digest
from cuefuse.networks import hub
from cuefuse.networks.architectures import (
    by_any_name,
    image_graph,
    tower_config,
    usual_normalisation,
)
from cuefuse.networks.graph import NetworkGraph
from cuefuse.networks.pixels import MOST_MAGNIFICATION, View, square_view, standardised
from cuefuse.networks.quantisation import checked_graph
from cuefuse.steps.costs import Cost, Workload
from cuefuse.steps.roles import ImageContext, ImageStep
from cuefuse.steps.step import ArraySpec, State

# In floats they fill the 2 GB that an ONNX graph can hold.
_MOST_WEIGHTS = 500_000_000
# Raise this when the same weights would give another graph.
_GRAPH_VERSION = 3


class Converted(ImageStep):
    """A step whose state comes from a download. The workflow makes it once; a model keeps it."""

    needs_conversion = True

    @abstractmethod
    def convert(self) -> State:
        """Return the state that `apply` needs."""

    def conversion_cost(self) -> Cost:
        width = next(each.dimension for each in self.walk() if isinstance(each, Backbone))
        return Cost(memory=5000 * width**2, seconds=300, disk=600 * width**2)


class Backbone(Converted):
    """A frozen vision transformer."""

    runs_network = is_traced = True

    model: str = Field(hub.DEFAULT_MODEL, description="A Hugging Face name, or a folder.")
    revision: str | None = Field(None, description="Its commit on the hub; else a pinned one.")
    side: int = Field(224, ge=28, le=1024, description="The side of the square that it sees.")
    device: str | None = Field(
        None, description="`cpu`, `cuda` or `cuda:N`; else a GPU if the extra `gpu` is installed."
    )
    floats: bool | None = Field(
        None, description="Run in floats, not in 8 bits; the default if a device is used or named."
    )
    width: PositiveInt | None = Field(None, description="Filled in: the hidden size.")
    patch: PositiveInt | None = Field(None, description="Filled in: a patch's side, in pixels.")
    normalisation: hub.Normalisation | None = Field(
        None, description="Filled in: its pixels' means and deviations, if not the usual ones."
    )
    model_hash: str | None = Field(None, description="Filled in from a folder's content.")

    def model_post_init(self, _: Any) -> None:
        filled = self.__dict__
        filled["model_hash"] = self.model_hash or hub.folder_hash(self.model)
        if not (self.width and self.patch and (self.revision or self.model_hash)):
            filled.update(self._release()._asdict())
        if self.floats is not False and not self.device:
            filled["device"] = "cuda" if has_gpu_runtime() else None
        if self.floats is None:
            filled["floats"] = bool(self.device)
        if self.side < filled["patch"]:
            raise ValueError(f"side must be at least a patch, {self.patch} pixels.")

    def _release(self) -> hub.Release:
        if self.model in hub.PINNED and not (self.revision or self.model_hash):
            return hub.PINNED[self.model]
        published, revision = hub.read_config(self.model, self.revision)
        if not (config := tower_config(published)):
            raise InputError(f"'{self.model}' is not a DINOv2, a ViT or a SigLIP of fixed size.")
        stated = self.normalisation or hub.read_normalisation(self.model, revision)
        self.__dict__["normalisation"] = None if stated == usual_normalisation(config) else stated
        with hub.naming_faults(self.model):
            return hub.Release(revision, int(config["hidden_size"]), int(config["patch_size"]))

    def identity(self) -> dict[str, Any]:
        chosen = {"device": self.is_on_gpu, "model": self.model_hash or self.model}
        identity = super().identity() | chosen
        if not self.normalisation:
            del identity["normalisation"]
        return identity

    @cached_property
    def graph_keys(self) -> tuple[str, ...]:
        network = self.model_hash or self.model, self.revision, *(self.normalisation or ())
        return (digest(_GRAPH_VERSION, *network, self.side, self.floats),)

    @property
    def is_on_gpu(self) -> bool:
        """Multiplications in int8 have no GPU kernel."""
        return bool(self.floats and self.device and self.device.startswith("cuda"))

    @property
    def gpu(self) -> str | None:
        return self.device if self.is_on_gpu else None

    @property
    def dimension(self) -> int:
        assert self.width
        return self.width

    @property
    def patches_a_side(self) -> int:
        assert self.patch
        return self.side // self.patch

    @property
    def least_side(self) -> int:
        return math.ceil(self.side * MOST_MAGNIFICATION)

    def seen_size(self, width: int, height: int) -> tuple[int, int]:
        return self.side, self.side

    def convert(self) -> State:
        from safetensors import safe_open

        config = tower_config(hub.read_config(self.model, self.revision)[0]) or {}
        config["normalisation"] = self.normalisation
        path = hub.fetch(self.model, self.revision, "model.safetensors")
        with hub.naming_faults(self.model), safe_open(path, "np") as file:
            names = [name for name in file.keys() if not name.startswith("text_")]  # noqa: SIM118
            if sum(math.prod(file.get_slice(n).get_shape()) for n in names) > _MOST_WEIGHTS:
                raise InputError(f"'{self.model}' passes the limit of {_MOST_WEIGHTS:,} weights.")
            # Opened for each array, or the whole mapped file would count as our memory.
            weights = by_any_name(names, lambda name: safe_open(path, "np").get_tensor(name))
            build = partial(image_graph, config=config, weights=weights, side=self.side)
            graph = build(NetworkGraph()) if self.floats else checked_graph(build, self.side)
        return {"onnx": np.frombuffer(graph, np.uint8)}

    def seen(self, image: ImageContext, view: View) -> Array:
        """Return the (side, side, 3) pixels that the network is given."""
        return image.remember(
            f"{view} view of {self.side}", lambda: square_view(image.picture.rgb, self.side, view)
        )

    def run(self, image: ImageContext, square: Array) -> list[Array]:
        """Add the network to a graph. Return its outputs, as `architectures` describes them."""
        logging.getLogger("cuefuse.network").info("Started a network: %s", self.model)
        pixels, dims = standardised(square), (1, None, self.dimension)
        try:
            outputs = square.graph.call(self.key, image.state(self)["onnx"], pixels, dims)
        except Exception as error:
            raise InputError(f"The model's network is damaged: {error!r}.") from error
        return [each[0] for each in outputs]

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {"onnx": ArraySpec((None,), np.uint8)}

    def image_seconds(self, workload: Workload) -> float:
        return 2 * (self.dimension / 768) ** 2

    def memory_bytes(self) -> float:
        # CUDA's libraries take gigabytes of the host's memory too.
        return 3e9 * self.is_on_gpu + (5000 if self.floats else 2500) * self.dimension**2
