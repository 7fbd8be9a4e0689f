"""A frozen pretrained network as one more channel. Only this cue imports PyTorch."""

import importlib.util
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import Field

from cuefuse.core.errors import InputError
from cuefuse.core.roles import ImageContext, ImageStep, Vectors
from cuefuse.core.step import State
from cuefuse.core.storage import digest, file_digest
from cuefuse.cues.network import as_state, from_state

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Transformers imports its parts on first use, which threads cannot do at once.
_BUILDING = threading.Lock()


class Pretrained(ImageStep, Vectors):
    """A vision transformer's class token and mean patch token, together of length 1."""

    signed = True

    model: str = Field("facebook/dinov2-small", description="A Hugging Face name, or a folder.")
    side: int = Field(
        224, ge=28, le=1024, description="The whole image is squeezed to this square."
    )
    width: int = Field(384, ge=1, description="The model's hidden size.")
    device: str | None = Field(None, description="A PyTorch device; else a GPU if there is one.")
    model_hash: str | None = Field(None, description="Filled in from a folder's content.")

    def model_post_init(self, _: Any) -> None:
        if not self.model_hash and Path(self.model).is_dir():
            files = sorted(path for path in Path(self.model).iterdir() if path.is_file())
            self.__dict__["model_hash"] = digest([file_digest(path) for path in files])

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"device": None, "model": self.model_hash or self.model}

    @property
    def length(self) -> int:
        return 2 * self.width

    def check(self) -> None:
        if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
            raise InputError(
                "The pretrained cue needs PyTorch and Transformers. Install the extra `deep`: in "
                'the cuefuse checkout, `pip install ".[deep]"`.'
            )

    def load(self) -> State:
        self.check()
        from transformers import AutoModel
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            network = AutoModel.from_pretrained(self.model, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load the pretrained model '{self.model}'. Check the name and the network, "
                f"or give a folder that holds it. {str(error).splitlines()[0]}"
            ) from error
        if (width := getattr(network.config, "hidden_size", None)) != self.width:
            raise InputError(f"'{self.model}' has a hidden size of {width}; set width to that.")
        return as_state(network)

    def apply(self, image: ImageContext) -> np.ndarray:
        network = self._network(image.state(self))
        import torch

        rgb = cv2.resize(image.picture.rgb, (self.side, self.side), interpolation=cv2.INTER_AREA)
        pixels = ((rgb / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION).transpose(2, 0, 1)[None]
        with torch.inference_mode():
            batch = torch.from_numpy(pixels.astype(np.float32)).to(network.device)
            tokens = network(pixel_values=batch).last_hidden_state[0].cpu().numpy()
        halves = np.stack([tokens[0], tokens[1:].mean(axis=0)])
        return (halves / np.linalg.norm(halves, axis=1, keepdims=True)).ravel() * 0.5**0.5

    def _network(self, state: State) -> Any:
        with _BUILDING:
            if "network" not in self.__dict__:
                self.check()
                import torch

                device = self.device or ("cuda" if torch.cuda.is_available() else "cpu")
                self.__dict__["network"] = from_state(state).to(device)
        return self.__dict__["network"]
