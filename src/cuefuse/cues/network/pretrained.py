"""The network of the preset `deep`: in PyTorch, and only as one vector an image."""

import threading
from typing import Any

import numpy as np
from pydantic import Field

from cuefuse.cues.network import hub
from cuefuse.cues.network.pooling import place_on_patches, pooled
from cuefuse.cues.network.weights import as_state, from_state
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import Tiling
from cuefuse.steps.roles import ImageContext, ImageStep, Placed, Vectors
from cuefuse.steps.step import State

# Transformers imports its parts on first use, which threads cannot do at once.
_BUILDING = threading.Lock()


class Pretrained(ImageStep, Vectors):
    """A vision transformer's class token and mean patch token, together of length 1."""

    signed = True

    model: str = Field(hub.DEFAULT_MODEL, description="A Hugging Face name, or a folder.")
    side: int = Field(
        224, ge=28, le=1024, description="The whole image is squeezed to this square."
    )
    width: int = Field(384, ge=1, description="The hidden size; read from any other model.")
    device: str | None = Field(None, description="A PyTorch device; else a GPU if there is one.")
    model_hash: str | None = Field(None, description="Filled in from a folder's content.")

    def model_post_init(self, _: Any) -> None:
        self.__dict__["model_hash"] = self.model_hash or hub.folder_hash(self.model)
        if self.model != hub.DEFAULT_MODEL and "width" not in self.model_fields_set:
            self.__dict__["width"] = hub.read_config(self.model).get("hidden_size", self.width)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"device": None, "model": self.model_hash or self.model}

    @property
    def length(self) -> int:
        return 2 * self.width

    def check(self) -> None:
        hub.require("torch", "transformers")

    def load(self) -> State:
        self.check()
        network = hub.load_network(self.model)
        if (width := getattr(network.config, "hidden_size", None)) != self.width:
            raise InputError(f"'{self.model}' has a hidden size of {width}; set width to that.")
        return as_state(network)

    def apply(self, image: ImageContext) -> np.ndarray:
        return pooled(self._tokens(image))

    def place_evidence(self, image: ImageContext, evidence: np.ndarray) -> Placed | None:
        patch = getattr(self._network(image.state(self)).config, "patch_size", None)
        count, tokens = self.side // patch if isinstance(patch, int) else 0, self._tokens(image)
        if not 0 < count**2 < len(tokens):
            return None
        return place_on_patches(tokens, image.output(Tiling(divisions=(count,))), evidence)

    def _tokens(self, image: ImageContext) -> np.ndarray:
        results, key = image.picture.results, f"{self.key} tokens"
        if key not in results:
            network = self._network(image.state(self))
            import torch

            pixels = hub.network_input(image.picture.rgb, self.side)[None]
            with torch.inference_mode():
                batch = torch.from_numpy(pixels).to(network.device)
                results[key] = network(pixel_values=batch).last_hidden_state[0].cpu().numpy()
        return results[key]

    def _network(self, state: State) -> Any:
        with _BUILDING:
            if "network" not in self.__dict__:
                self.check()
                import torch

                device = self.device or ("cuda" if torch.cuda.is_available() else "cpu")
                self.__dict__["network"] = from_state(state).to(device)
        return self.__dict__["network"]
