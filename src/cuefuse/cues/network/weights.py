"""A network's weights by their published names, whichever version of Transformers stored them."""

import re
from collections.abc import Callable, Iterable

import numpy as np

#: Gives a float32 array by its name.
Weights = Callable[[str], np.ndarray]

# To one form that every version's names, and ViT's, reduce to.
_RENAMINGS = (
    (r"^(dinov2|dinov2_with_registers|vit)\.", ""),
    (r"\b(encoder\.layer|layers)\.", "layer."),
    (r"\battention\.attention\.(q|k|v)(uery|ey|alue)\b", r"attention.\1_proj"),
    (r"\battention\.output\.dense\b", "attention.o_proj"),
    (r"\bintermediate\.dense\b", "mlp.fc1"),
    (r"\boutput\.dense\b", "mlp.fc2"),
    (r"\bweights_out\b", "down_proj"),
    (r"\blayernorm_before\b", "norm1"),
    (r"\blayernorm_after\b", "norm2"),
)


def by_any_name(stored: Iterable[str], read: Callable[[str], np.ndarray]) -> Weights:
    """`read` gives the array of each `stored` name."""
    names = {_common_name(name): name for name in stored}

    def weights(name: str) -> np.ndarray:
        if (name := _common_name(name)) not in names and "weights_in" in name:
            # Later versions keep this matrix in halves.
            halves = (name.replace("weights_in", half) for half in ("gate_proj", "up_proj"))
            return np.concatenate(list(map(weights, halves)))
        return np.asarray(read(names[name]), np.float32)

    return weights


def _common_name(name: str) -> str:
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name)
    return name
