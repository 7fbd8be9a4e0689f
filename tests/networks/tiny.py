"""Networks with random weights, which take no download and next to no time."""

import importlib.util
import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from cuefuse.graphs.runtime import Session
from cuefuse.networks.pixels import network_input

needs_transformers = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "transformers"))),
    reason="needs PyTorch and Transformers, as oracles",
)
WITHOUT_PYTORCH = (
    "import sys; sys.modules.update(torch=None, transformers=None)\n"
    "from cuefuse.app.cli import main; sys.exit(main())"
)
WIDTH, LAYERS = 32, 4
SHAPE = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
WORDS = ["<pad>", "<unknown>", "red", "blue", "star", "disc"]


def save_tiny_network(folder, kind="dinov2", **settings):
    config = SHAPE | {"model_type": kind, "patch_size": 14, "image_size": 84} | settings
    shapes = {
        "embeddings.cls_token": (1, 1, WIDTH),
        "embeddings.position_embeddings": (1, 37, WIDTH),
    }
    shapes |= affine("embeddings.patch_embeddings.projection", WIDTH, 3, 14, 14)
    shapes |= affine("layernorm", WIDTH)
    if count := settings.get("num_register_tokens"):
        shapes["embeddings.register_tokens"] = 1, count, WIDTH
        config["model_type"] = "dinov2_with_registers"
    parts = ["attention.query", "attention.key", "attention.value", "output.dense"]
    norms, products = ("norm1", "norm2"), {"mlp.fc1": (128, WIDTH), "mlp.fc2": (WIDTH, 128)}
    if settings.get("use_swiglu_ffn"):
        products = {"mlp.weights_in": (176, WIDTH), "mlp.weights_out": (WIDTH, 88)}
    if kind == "vit":
        norms, config["intermediate_size"] = ("layernorm_before", "layernorm_after"), 128
        products = dict(zip(("intermediate.dense", "output.dense"), products.values(), strict=True))
    products |= {f"attention.{part}": (WIDTH, WIDTH) for part in parts}
    for at in (f"encoder.layer.{index}" for index in range(LAYERS)):
        for name, shape in (products | dict.fromkeys(norms, (WIDTH,))).items():
            shapes |= affine(f"{at}.{name}", *shape)
        shapes |= {f"{at}.layer_scale{n}.lambda1": (WIDTH,) for n in (1, 2) if kind != "vit"}
    return save(folder, config, shapes)


def save_tiny_siglip(folder):
    tower = SHAPE | {"intermediate_size": 64}
    config = {
        "model_type": "siglip",
        "vision_config": tower | {"patch_size": 16, "image_size": 64},
        "text_config": tower | {"vocab_size": len(WORDS), "max_position_embeddings": 12},
    }
    shapes = {
        "vision_model.embeddings.position_embedding.weight": (16, WIDTH),
        "text_model.embeddings.position_embedding.weight": (12, WIDTH),
        "text_model.embeddings.token_embedding.weight": (len(WORDS), WIDTH),
        "vision_model.head.probe": (1, 1, WIDTH),
        "vision_model.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
        "vision_model.head.attention.in_proj_bias": (3 * WIDTH,),
    }
    square, perceptron = (WIDTH, WIDTH), {"mlp.fc1": (64, WIDTH), "mlp.fc2": (WIDTH, 64)}
    layer = {f"self_attn.{part}_proj": square for part in ("q", "k", "v", "out")} | perceptron
    layer |= {"layer_norm1": (WIDTH,), "layer_norm2": (WIDTH,)}
    towers = ("vision_model", "text_model")
    parts = {f"{tower}.encoder.layers.{n}": layer for tower in towers for n in range(LAYERS)}
    parts["vision_model.head"] = perceptron | {"attention.out_proj": square, "layernorm": (WIDTH,)}
    parts["vision_model"] = {"post_layernorm": (WIDTH,)}
    parts["vision_model.embeddings"] = {"patch_embedding": (WIDTH, 3, 16, 16)}
    parts["text_model"] = {"final_layer_norm": (WIDTH,), "head": square}
    for at, members in parts.items():
        for name, shape in members.items():
            shapes |= affine(f"{at}.{name}", *shape)
    saved = save(folder, config, shapes)
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, "<unknown>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return saved


def affine(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def save(folder, config, shapes):
    random, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        noise = random.normal(size=shape) / max(np.prod(shape[1:]), 25) ** 0.5
        weights[name] = (noise + (len(shape) == 1 and "bias" not in name)).astype(np.float32)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return str(folder)


def network_outputs(step, images):
    """Yield the tokens and the middle layers' rows, straight from the network's own graph."""
    session = Session(step.convert()["onnx"].tobytes(), step.gpu)
    for rgb in images:
        yield [x[0] for x in session.run({"pixels": network_input(rgb, step.side)}).values()]
