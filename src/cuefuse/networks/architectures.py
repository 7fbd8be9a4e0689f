"""DINOv2, ViT and SigLIP as ONNX graphs, straight from their weights.

An image graph takes (1, 3, side, side) `pixels`, standardised as ImageNet's. It gives the last
layer's tokens, with the whole image's first and the patches' last. Then it gives the mean and the
deviation of the patches' tokens after a quarter, a half and three quarters of the layers.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from PIL import Image

from cuefuse.graphs.tensor import Array
from cuefuse.networks.graph import Affine, NetworkGraph, attention, gelu, layer_norm, tanh_gelu
from cuefuse.networks.hub import Normalisation
from cuefuse.networks.pixels import DEVIATION, MEAN

N_MIDDLE_ROWS = 6

_SIGLIP_DEFAULTS = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12}
_SIGLIP_DEFAULTS |= {"patch_size": 16, "image_size": 224}
_WITH_CLASS_TOKEN = ("dinov2", "dinov2_with_registers", "vit")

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
            # Later versions keep this matrix in two parts.
            parts = (name.replace("weights_in", half) for half in ("gate_proj", "up_proj"))
            return np.concatenate(list(map(weights, parts)))
        return np.asarray(read(names[name]), np.float32)

    return weights


def _common_name(name: str) -> str:
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name)
    return name


@dataclass(frozen=True)
class _Layer:
    first_norm: Affine
    qkv: Affine
    proj: Affine
    second_norm: Affine
    fc1: Affine
    fc2: Affine


def tower_config(config: Mapping[str, Any], tower: str = "vision") -> dict[str, Any] | None:
    """Return the settings of a network's transformer, or None if it is not one that is known."""
    if config.get("model_type") == "siglip":
        return _SIGLIP_DEFAULTS | config.get(f"{tower}_config", {}) | {"model_type": "siglip"}
    is_known = config.get("model_type") in _WITH_CLASS_TOKEN and tower == "vision"
    return dict(config) if is_known else None


def usual_normalisation(config: Mapping[str, Any]) -> Normalisation:
    if config["model_type"] == "siglip":
        return (0.5,) * 3, (0.5,) * 3
    return tuple(MEAN.tolist()), tuple(DEVIATION.tolist())


def image_graph(
    graph: NetworkGraph, config: Mapping[str, Any], weights: Weights, side: int
) -> bytes:
    build = _siglip if config["model_type"] == "siglip" else _dinov2
    tokens, middle = build(graph, config, weights, side)
    return graph.serialised({"tokens": tokens, "middle": middle} | graph.matmuls)


def text_graph(config: Mapping[str, Any], weights: Weights) -> bytes:
    """From a text's (1, 64, width) token `embeddings` to SigLIP's `vector` of it, in floats."""
    graph, positions = NetworkGraph(), weights("text_model.embeddings.position_embedding.weight")
    x = graph.input("embeddings", np.float32, (1, *positions.shape)) + positions
    *_, x = _encoded(graph, config, x, _siglip_layers(config, weights, "text_model"))
    norm, head = (_affine(weights, f"text_model.{name}") for name in ("final_layer_norm", "head"))
    vector = graph.normalised_matmul("head", x[:, -1:], norm, _epsilon(config), head)
    return graph.serialised({"vector": vector})


def _dinov2(
    graph: NetworkGraph, config: Mapping[str, Any], weights: Weights, side: int
) -> list[Array]:
    has_registers = config["model_type"] == "dinov2_with_registers"
    table = weights("embeddings.position_embeddings")[0]
    x = _patches(graph, config, _affine(weights, "embeddings.patch_embeddings.projection"), side)
    x = x + _positions(table[1:], side // config["patch_size"], has_registers)
    first = [weights("embeddings.cls_token") + table[0]]
    first += [weights("embeddings.register_tokens")] if has_registers else []
    x = np.concatenate([*first, x], axis=1)
    after = list(_encoded(graph, config, x, _dinov2_layers(config, weights)))
    norm = _affine(weights, "layernorm")
    last = layer_norm(after[-1], norm, _epsilon(config))
    return [last, _middle_statistics(config, after, norm, side)]


def _middle_statistics(
    config: Mapping[str, Any], after: Sequence[Array], norm: Affine, side: int
) -> Array:
    n_patches, rows = (side // config["patch_size"]) ** 2, []
    for quarters in (1, 2, 3):
        tokens = after[max(len(after) * quarters // 4, 1) - 1]
        x = layer_norm(tokens[:, -n_patches:], norm, _epsilon(config))
        mean = x.mean(axis=1, keepdims=True)
        rows += [mean, np.sqrt(np.square(x - mean).mean(axis=1, keepdims=True))]
    return np.concatenate(rows, axis=1)


def _dinov2_layers(config: Mapping[str, Any], weights: Weights) -> Iterator[_Layer]:
    def scaled(name: str, by: str) -> Affine:
        if config["model_type"] == "vit":
            return _affine(weights, name)
        (weight, bias), scale = _affine(weights, name), weights(f"{by}.lambda1")
        return weight * scale[:, None], bias * scale

    fc1, fc2 = ("weights_in", "weights_out") if config.get("use_swiglu_ffn") else ("fc1", "fc2")
    for at in (f"encoder.layer.{index}" for index in range(config["num_hidden_layers"])):
        parts = (f"{at}.attention.attention.{part}" for part in ("query", "key", "value"))
        yield _Layer(
            _affine(weights, f"{at}.norm1"),
            _affine(weights, *parts),
            scaled(f"{at}.attention.output.dense", f"{at}.layer_scale1"),
            _affine(weights, f"{at}.norm2"),
            _affine(weights, f"{at}.mlp.{fc1}"),
            scaled(f"{at}.mlp.{fc2}", f"{at}.layer_scale2"),
        )


def _siglip(
    graph: NetworkGraph, config: Mapping[str, Any], weights: Weights, side: int
) -> list[Array]:
    table = weights("vision_model.embeddings.position_embedding.weight")
    x = _patches(graph, config, _affine(weights, "vision_model.embeddings.patch_embedding"), side)
    x = x + _positions(table, side // config["patch_size"], antialias=False)
    after = list(_encoded(graph, config, x, _siglip_layers(config, weights, "vision_model")))
    norm = _affine(weights, "vision_model.post_layernorm")
    last = layer_norm(after[-1], norm, _epsilon(config))
    whole = _attention_pool(graph, config, lambda name: weights(f"vision_model.head.{name}"), last)
    return [np.concatenate([whole, last], axis=1), _middle_statistics(config, after, norm, side)]


def _attention_pool(
    graph: NetworkGraph, config: Mapping[str, Any], weights: Weights, tokens: Array
) -> Array:
    """SigLIP has no class token. One learned query pools the patches instead."""
    matrices, biases = (np.split(weights(f"attention.in_proj_{n}"), 3) for n in ("weight", "bias"))
    query = weights("probe") @ matrices[0].T + biases[0]
    keys, values = (graph.matmul(f"pool.{n}", tokens, (matrices[n], biases[n])) for n in (1, 2))
    x = attention(graph.constant(query), keys, values, config["num_attention_heads"])
    x = graph.matmul("pool.proj", x, _affine(weights, "attention.out_proj"))
    affines = (_affine(weights, name) for name in ("layernorm", "mlp.fc1", "mlp.fc2"))
    return _mlp(graph, config, "pool", x, *affines)


def _siglip_layers(config: Mapping[str, Any], weights: Weights, tower: str) -> Iterator[_Layer]:
    for at in (f"{tower}.encoder.layers.{index}" for index in range(config["num_hidden_layers"])):
        qkv = _affine(weights, *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        rest = ("self_attn.out_proj", "layer_norm2", "mlp.fc1", "mlp.fc2")
        norm = _affine(weights, f"{at}.layer_norm1")
        yield _Layer(norm, qkv, *(_affine(weights, f"{at}.{name}") for name in rest))


def _encoded(
    graph: NetworkGraph, config: Mapping[str, Any], x: Array, layers: Iterator[_Layer]
) -> Iterator[Array]:
    """Yield the tokens after each layer."""
    for at, layer in enumerate(layers):
        y = graph.normalised_matmul(f"{at}.qkv", x, layer.first_norm, _epsilon(config), layer.qkv)
        queries, keys, values = y.op("Split", n_outputs=3, axis=2)
        y = attention(queries, keys, values, config["num_attention_heads"])
        x = x + graph.matmul(f"{at}.proj", y, layer.proj)
        x = _mlp(graph, config, str(at), x, layer.second_norm, layer.fc1, layer.fc2)
        yield x


def _mlp(
    graph: NetworkGraph,
    config: Mapping[str, Any],
    at: str,
    x: Array,
    norm: Affine,
    fc1: Affine,
    fc2: Affine,
) -> Array:
    y = graph.normalised_matmul(f"{at}.fc1", x, norm, _epsilon(config), fc1)
    if config.get("use_swiglu_ffn"):
        gate, y = y.op("Split", n_outputs=2, axis=2)
        y = gate * gate.op("Sigmoid") * y
    else:
        y = tanh_gelu(y) if config["model_type"] == "siglip" else gelu(y)
    return x + graph.matmul(f"{at}.fc2", y, fc2)


def _patches(
    graph: NetworkGraph, config: Mapping[str, Any], projection: Affine, side: int
) -> Array:
    """The projection also turns ImageNet's standardisation into the network's own."""
    mean, deviation = np.array(config.get("normalisation") or usual_normalisation(config))
    scale, shift = np.array([DEVIATION / deviation, (MEAN - mean) / deviation], np.float32)
    weight, bias = projection
    weight, bias = weight * scale[:, None, None], bias + weight.sum(axis=(2, 3)) @ shift
    pixels = graph.input("pixels", np.float32, (1, 3, side, side))
    x = pixels.op("Conv", weight, bias, strides=weight.shape[2:])
    return x.reshape(1, len(bias), -1).transpose(0, 2, 1)


def _positions(table: np.ndarray, count: int, antialias: bool) -> np.ndarray:
    """Resample position embeddings. PyTorch's bicubic is OpenCV's, or antialiased Pillow's."""
    old, size = round(len(table) ** 0.5), (count, count)
    grids = np.ascontiguousarray(table.T).reshape(-1, old, old)
    if antialias:
        new = [np.asarray(Image.fromarray(p).resize(size, Image.Resampling.BICUBIC)) for p in grids]
    else:
        new = [cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC) for grid in grids]
    return np.reshape(new, (len(grids), -1)).T


def _affine(weights: Weights, *names: str) -> Affine:
    """Read a weight and its bias; of several, stacked."""
    weight, bias = (
        np.concatenate([weights(f"{n}.{part}") for n in names]) for part in ("weight", "bias")
    )
    return weight, bias


def _epsilon(config: Mapping[str, Any]) -> float:
    return config.get("layer_norm_eps", 1e-6)
