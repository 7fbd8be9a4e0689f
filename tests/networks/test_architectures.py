"""The graphs against Transformers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.datasets.demo import draw_image
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.networks import hub
from cuefuse.networks.class_names import ClassNames
from cuefuse.networks.pixels import DEVIATION, MEAN, network_input
from cuefuse.networks.quantisation import agreement
from cuefuse.networks.tokens import ClassToken, Network
from tests.networks.tiny import (
    needs_transformers,
    network_outputs,
    save_tiny_network,
    save_tiny_siglip,
)

pytestmark = [pytest.mark.slow, needs_transformers]
IMAGE = draw_image("red", "star", 0)[0][:, 20:]


def oracle(model, **options):
    from transformers import AutoModel

    return AutoModel.from_pretrained(model, **options).eval().requires_grad_(False)


def tensor(array):
    import torch

    return torch.from_numpy(np.ascontiguousarray(array))


@pytest.mark.parametrize(
    ("settings", "side"),
    [
        ({}, 56),
        ({"num_register_tokens": 3}, 75),
        ({"use_swiglu_ffn": True}, 112),
        ({"kind": "vit"}, 84),
    ],
)
def test_tokens_and_middle_layers_in_floats(settings, side, tmp_path):
    step = Network(model=save_tiny_network(tmp_path, **settings), side=side, floats=True)
    network, ((tokens, middle),) = oracle(step.model), network_outputs(step, [IMAGE])
    expected = network(tensor(network_input(IMAGE, side)), output_hidden_states=True)
    assert_allclose(tokens, expected.last_hidden_state[0], atol=2e-4)
    patches = [network.layernorm(x[0, -((side // 14) ** 2) :]) for x in expected.hidden_states[1:4]]
    statistics = [pool(each.numpy(), axis=0) for each in patches for pool in (np.mean, np.std)]
    assert_allclose(middle, statistics, atol=2e-4)


def test_siglip_s_towers(tmp_path):
    step = Network(model=save_tiny_siglip(tmp_path), side=64, floats=True)
    network, ((tokens, _),) = oracle(step.model), network_outputs(step, [IMAGE])
    pixels = network_input(IMAGE, 64) * DEVIATION[:, None, None] + MEAN[:, None, None]
    expected = network.vision_model(tensor(2 * pixels - 1).float())
    assert_allclose(tokens[0], expected.pooler_output[0], atol=2e-4)
    assert_allclose(tokens[1:], expected.last_hidden_state[0], atol=2e-4)
    names = ClassNames(image=ClassToken(network=step), prompt="{}", classes=("Red_star", "blue"))
    texts = network.text_model(tensor([[2, 4] + [0] * 10, [3] + [0] * 11])).pooler_output
    assert_allclose(names.convert()["texts"], texts / texts.norm(dim=1, keepdim=True), atol=1e-4)


def test_the_default_network_in_floats_and_as_delivered(data):
    folders = ("soccer", "butterflies", "scene15", "eurosat", "flower17")
    files = [file for name in folders for file in sorted((data / name).rglob("*.jpg"))[::300][:2]]
    images = [IMAGE, *(load_image(file, WorkingSize(360)) for file in files)]
    network = oracle(hub.DEFAULT_MODEL, revision=Network().revision)
    expected = [network(tensor(network_input(x, 224))).last_hidden_state[0].numpy() for x in images]
    for floats, least in ((True, 0.9999), (False, 0.99)):
        found = network_outputs(Network(floats=floats), images)
        assert min(agreement(a[0], b) for a, b in zip(found, expected, strict=True)) > least


def test_the_central_view_is_the_network_s_own_preprocessing():
    from PIL import Image

    # Its `preprocessor_config.json`: bicubic to a short side of 256, then the central 224.
    photo = np.asarray(Image.fromarray(IMAGE).resize((480, 360)))
    scaled = np.asarray(Image.fromarray(photo).resize((342, 256), Image.Resampling.BICUBIC))
    expected = (scaled[16:240, 59:283] / 255 - MEAN) / DEVIATION
    found = network_input(photo, 224, "centre")[0].transpose(1, 2, 0)
    assert np.abs(found - expected).mean() < 0.02
