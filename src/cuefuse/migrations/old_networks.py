"""In formats 1 to 3, a `pretrained` step held PyTorch's weights, and a `network` only bytes."""

import io
import json
import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np

from cuefuse.config.registry import nested_steps
from cuefuse.errors import InputError
from cuefuse.graphs.builder import OPSET
from cuefuse.networks.architectures import by_any_name, image_graph, tower_config
from cuefuse.networks.graph import NetworkGraph
from cuefuse.networks.pooling import Pretrained
from cuefuse.steps.step import State, Step


def with_settings(about: dict[str, Any], groups: dict[str, State]) -> dict[str, Any]:
    """Add to a model's steps the settings that they lacked."""
    for step, place in zip(nested_steps(about["classifier"]), about["steps"], strict=False):
        if step["type"] == "network":
            step["floats"] = False
        if step["type"] == "pretrained":
            config = _config(groups[place["state"]])
            # These merge or drop patches, so their tokens have no place.
            has_grid = "patch_size" in config and not {"depths", "mask_ratio"} & config.keys()
            step["patch"] = config["patch_size"] if has_grid else step["side"]
    return about


def states(steps: list[Step], stored: dict[str, State]) -> dict[str, State]:
    return {s.key: _as_graph(stored[s.key], s.side) for s in steps if isinstance(s, Pretrained)}


def _config(state: State) -> dict[str, Any]:
    return json.loads(str(state["config"]))


def _as_graph(state: State, side: int) -> State:
    config = tower_config(_config(state))
    if config and config.get("qkv_bias", True) and config.get("hidden_act", "gelu") == "gelu":
        graph = image_graph(NetworkGraph(), config, by_any_name(state, state.__getitem__), side)
    else:
        graph = _traced(state, side)
    return {"onnx": np.frombuffer(graph, np.uint8)}


def _traced(state: State, side: int) -> bytes:
    """Those formats took any network of Transformers. Only that library knows its layers."""
    settings = _config(state)
    if not all(map(find_spec, ("torch", "transformers"))):
        raise InputError(
            f"its network, a {settings.get('model_type')}, is converted by the packages that "
            "trained it. Run `pip install torch transformers`. After `Model.load(OLD).save(NEW)`, "
            "the new file needs neither."
        )
    import torch
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(**settings)
    config._attn_implementation = "eager"
    network = AutoModel.from_config(config).float().eval()
    # Loaded as a checkpoint, so that Transformers renames what it has renamed since.
    weights = {name: torch.tensor(array) for name, array in state.items() if name != "config"}
    network = type(network).from_pretrained(None, config=config, state_dict=weights).float().eval()

    class Tokens(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, pixels: Any) -> Any:
            return self.network(pixel_values=pixels).last_hidden_state

    with warnings.catch_warnings(action="ignore"):
        pixels, graph = torch.zeros(1, 3, side, side), io.BytesIO()
        torch.onnx.export(Tokens().eval(), (pixels,), graph, opset_version=OPSET, dynamo=False)
    return graph.getvalue()
