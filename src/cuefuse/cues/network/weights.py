"""A Transformers network as plain arrays, which outlive the library's own names for them."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from cuefuse.errors import InputError
from cuefuse.steps.step import State

# From Transformers' names before 5.18 to one form that every version's names reduce to.
_RENAMINGS = (
    (r"\b(encoder\.layer|layers)\.", "layer."),
    (r"\battention\.attention\.(q|k|v)(uery|ey|alue)\b", r"attention.\1_proj"),
    (r"\battention\.output\.dense\b", "attention.o_proj"),
    (r"\bintermediate\.dense\b", "mlp.fc1"),
    (r"\boutput\.dense\b", "mlp.fc2"),
    (r"\bweights_out\b", "down_proj"),
)


def as_state(network: Any) -> State:
    weights = {name: value.float().numpy() for name, value in network.state_dict().items()}
    return weights | {"config": np.array(network.config.to_json_string(use_diff=False))}


def from_state(state: State) -> Any:
    """Build the network, so that a saved model needs no download."""
    import torch
    from transformers import AutoConfig, AutoModel

    try:
        config = json.loads(str(state["config"]))
        if config.get("num_hidden_layers", 0) > len(state):
            raise ValueError("it has more layers than weights")
        config = AutoConfig.for_model(**config)
        # Without memory at first, since the config may ask for more than the weights fill.
        with torch.device("meta"):
            wanted = AutoModel.from_config(config, trust_remote_code=False).state_dict()
        weights = renamed(state, wanted)
        if odd := [name for name in wanted if weights[name].shape != wanted[name].shape]:
            raise ValueError(f"{odd[0]} has another shape")
    except Exception as error:
        raise InputError(
            f"The model's network cannot be built by this version of Transformers: {error!r}."
        ) from error
    network = AutoModel.from_config(config, trust_remote_code=False)
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.float().eval()


def renamed(stored: State, names: Iterable[str]) -> State:
    """Return the stored weights under `names`, whichever version of Transformers gave either."""
    pieces: State = {}
    for name, value in stored.items():
        parts = _common_names(name)
        pieces |= dict(zip(parts, np.split(value, 2) if parts[1:] else [value], strict=True))
    found = {name: [pieces[part] for part in _common_names(name)] for name in names}
    return {name: np.concatenate(parts) if parts[1:] else parts[0] for name, parts in found.items()}


def _common_names(name: str) -> list[str]:
    """One name; or two, for the matrix that later versions keep in halves."""
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name)
    halves = (name.replace("weights_in", half) for half in ("gate_proj", "up_proj"))
    return list(dict.fromkeys(halves))
