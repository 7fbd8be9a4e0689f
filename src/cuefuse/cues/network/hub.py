"""Where a pretrained network comes from: the Hugging Face hub, or a folder."""

import importlib.util
import json
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cuefuse.errors import UnavailableError
from cuefuse.hashing import digest, file_digest

DEFAULT_MODEL = "facebook/dinov2-small"
INSTALL = 'the extra `deep`: in the cuefuse checkout, `pip install ".[deep]"`'

_WEIGHTS = "model.safetensors"
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def require(*modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise UnavailableError(
            f"A pretrained network needs {', '.join(missing)}. Install {INSTALL}."
        )


def folder_hash(model: str) -> str | None:
    if not Path(model).is_dir():
        return None
    return digest([file_digest(path) for path in sorted(Path(model).iterdir()) if path.is_file()])


def revision(model: str) -> str | None:
    """Return the commit of the weights in the hub's cache."""
    import huggingface_hub as hub

    path = hub.try_to_load_from_cache(model, _WEIGHTS)
    return Path(path).parent.name if isinstance(path, str) else None


def read_config(model: str) -> dict[str, Any]:
    """Return a network's settings, once its weights are known to be at hand or on offer."""
    require("transformers")
    if isinstance(found := _config_or_error(model), Exception):
        raise _not_loaded(model, found)
    return found


@cache
def _config_or_error(model: str) -> dict[str, Any] | Exception:
    """A failure is remembered too, since each try may wait for a connection."""
    import huggingface_hub as hub

    def cached(name: str) -> str | None:
        return path if isinstance(path := hub.try_to_load_from_cache(model, name), str) else None

    try:
        if Path(model).is_dir():
            return json.loads(Path(model, "config.json").read_bytes())
        if not cached(_WEIGHTS):
            hub.get_hf_file_metadata(hub.hf_hub_url(model, _WEIGHTS))
        file = cached("config.json") or hub.hf_hub_download(model, "config.json")
        return json.loads(Path(file).read_bytes())
    except Exception as error:
        return error


def load_network(model: str) -> Any:
    """Return the network in PyTorch. The hub's client keeps only downloads that are whole."""
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        return AutoModel.from_pretrained(model, use_safetensors=True).float().eval()
    except Exception as error:
        raise _not_loaded(model, error) from error


def _not_loaded(model: str, error: Exception) -> UnavailableError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0]
    return UnavailableError(
        f"Cannot load the pretrained model '{model}'. Check the name and the network, or give a "
        f"folder that holds it. {cause}"
    )


def network_input(rgb: np.ndarray, side: int) -> np.ndarray:
    """Squeeze a picture to (3, side, side) float32, standardised as ImageNet's were."""
    square = cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
    standardised = (square / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return standardised.transpose(2, 0, 1).astype(np.float32, order="C")
