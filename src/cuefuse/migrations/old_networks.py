"""In formats 1 to 3, a `pretrained` step held PyTorch's weights, and a `network` only bytes."""

import json
from typing import Any

import numpy as np

from cuefuse.config.registry import nested_steps
from cuefuse.cues.network.architectures import image_graph, tower_config
from cuefuse.cues.network.graph import Graph
from cuefuse.cues.network.pretrained import Pretrained
from cuefuse.cues.network.weights import by_any_name
from cuefuse.errors import InputError
from cuefuse.steps.step import State, Step


def with_settings(about: dict[str, Any], groups: dict[str, State]) -> dict[str, Any]:
    """Add to a model's steps the settings that they lacked."""
    for step, place in zip(nested_steps(about["classifier"]), about["steps"], strict=False):
        if step["type"] == "network":
            step["floats"] = False
        if step["type"] == "pretrained":
            step["patch"] = _config(groups[place["state"]]).get("patch_size")
    return about


def states(steps: list[Step], stored: dict[str, State]) -> dict[str, State]:
    return {s.key: _as_graph(stored[s.key], s.side) for s in steps if isinstance(s, Pretrained)}


def _config(state: State) -> dict[str, Any]:
    return json.loads(str(state["config"]))


def _as_graph(state: State, side: int) -> State:
    if not (config := tower_config(_config(state))):
        raise InputError("its network is neither a DINOv2 nor a ViT.")
    graph = image_graph(Graph(), config, by_any_name(state, state.__getitem__), side)
    return {"onnx": np.frombuffer(graph, np.uint8)}
