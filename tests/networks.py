"""A network that takes no download and next to no time."""

import importlib.util

import pytest

needs_deep = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "transformers", "onnx"))),
    reason="needs the extra `deep`",
)


def save_tiny_network(folder, **settings):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    kind = "dinov2_with_registers" if settings else "dinov2"
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 14}
    AutoModel.from_config(AutoConfig.for_model(kind, **shape, **settings)).save_pretrained(folder)
    return str(folder)
