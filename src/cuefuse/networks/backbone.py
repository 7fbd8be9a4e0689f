"""What every step that runs a pretrained network has: its settings, its graph and its session."""

import logging
import math
import threading
from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from cuefuse.errors import InputError
from cuefuse.hashing import digest
from cuefuse.networks import hub
from cuefuse.networks.architectures import (
    by_any_name,
    image_graph,
    tower_config,
    usual_normalisation,
)
from cuefuse.networks.graph import Graph
from cuefuse.networks.pixels import MOST_MAGNIFICATION, View, square_view, standardised
from cuefuse.networks.quantisation import checked_graph
from cuefuse.networks.runtime import has_gpu_runtime, start_session
from cuefuse.steps.costs import Cost, Workload
from cuefuse.steps.roles import ImageContext, ImageStep
from cuefuse.steps.step import ArraySpec, State

# In floats they fill the 2 GB that an ONNX graph can hold.
_MOST_WEIGHTS = 500_000_000
# Raise this, and the steps' versions, when the same weights would give another graph.
_GRAPH_VERSION = 1
_STARTING = threading.Lock()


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

    runs_network = True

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

    def __getstate__(self) -> dict[Any, Any]:
        """A session cannot be pickled. The copy starts its own."""
        fields = {name: value for name, value in self.__dict__.items() if name != "session"}
        return super().__getstate__() | {"__dict__": fields}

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

    @property
    def graph_key(self) -> str:
        """A hash of all that decides the graph."""
        network = self.model_hash or self.model, self.revision, *(self.normalisation or ())
        return digest(_GRAPH_VERSION, *network, self.side, self.floats)

    @property
    def is_on_gpu(self) -> bool:
        """Multiplications in int8 have no GPU kernel."""
        return bool(self.floats and self.device and self.device.startswith("cuda"))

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
            graph = build(Graph()) if self.floats else checked_graph(build, self.side)
        return {"onnx": np.frombuffer(graph, np.uint8)}

    def seen(self, image: ImageContext, view: View) -> np.ndarray:
        """Return the (side, side, 3) pixels that the network is given."""
        shared, key = image.picture.results, f"{view} view of {self.side}"
        if key not in shared:
            shared[key] = square_view(image.picture.rgb, self.side, view)
        return shared[key]

    def run(self, image: ImageContext, view: View = "squeezed") -> list[np.ndarray]:
        """Return the graph's outputs, as `architectures` describes them."""
        return self.run_on(image, self.seen(image, view))

    def run_on(self, image: ImageContext, square: np.ndarray) -> list[np.ndarray]:
        """The same for any (side, side, 3) pixels."""
        with _STARTING:
            if "session" not in self.__dict__:
                graph, gpu = image.state(self)["onnx"], self.device if self.is_on_gpu else None
                logging.getLogger("cuefuse.network").info("Started a network: %s", self.model)
                self.__dict__["session"] = start_session(graph.tobytes(), gpu)
        pixels = standardised(square)
        outputs = [each[0] for each in self.__dict__["session"].run(None, {"pixels": pixels})]
        tokens, n_patches = outputs[0], self.patches_a_side**2
        if n_patches >= len(tokens) or tokens.shape[1:] != (self.dimension,):
            raise InputError(f"'{self.model}' gives no class token and {n_patches} patch tokens.")
        return outputs

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {"onnx": ArraySpec((None,), np.uint8)}

    def image_seconds(self, workload: Workload) -> float:
        return 2 * (self.dimension / 768) ** 2

    def memory_bytes(self) -> float:
        # CUDA's libraries take gigabytes of the host's memory too.
        return 3e9 * self.is_on_gpu + (5000 if self.floats else 2500) * self.dimension**2
