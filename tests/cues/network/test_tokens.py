import importlib.util

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuefuse.config.registry import from_settings
from cuefuse.cues.network import hub
from cuefuse.cues.network.quantised import start_session
from cuefuse.cues.network.tokens import Network, PatchTokens, PooledTokens
from cuefuse.datasets.demo import draw_image
from cuefuse.errors import InputError, UnavailableError
from cuefuse.keypoints.samplers import Tiling
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext
from tests.networks import needs_deep, save_tiny_network
from tests.stand_ins import At, apply

NETWORK = Network(side=56, width=6, patch=14)


@pytest.fixture
def described(rgb, random):
    picture = Picture(rgb)
    picture.results[NETWORK.key] = random.integers(60, 200, (17, 6), np.uint8)
    return ImageContext(picture, {}), picture.results[NETWORK.key]


def test_a_keypoint_gets_the_token_of_its_patch(described):
    image, tokens = described
    centres = PatchTokens(network=NETWORK, keypoints=Tiling(divisions=(4,)))
    assert_array_equal(image.output(centres), tokens[1:])
    # The picture is 96 wide and 80 high.
    points = At(frames=[(0, 0, 1), (95, 0, 1), (24, 19, 9), (23, 20, 9), (120, 90, 1)])
    found = image.output(PatchTokens(network=NETWORK, keypoints=points))
    assert_array_equal(found, tokens[[1, 4, 2, 5, 16]])


def test_pooled_tokens_match_their_definition(described):
    image, tokens = described
    halves = [tokens[0] - 128.0, np.mean(tokens[1:] - 128.0, axis=0)]
    literal = np.concatenate([half / np.sqrt(2 * half @ half) for half in halves])
    assert_allclose(image.output(PooledTokens(network=NETWORK)), literal, atol=1e-6)


def test_a_damaged_graph_gets_a_message():
    with pytest.raises(InputError, match="cannot run the model's network"):
        start_session(np.arange(99, dtype=np.uint8))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UnavailableError, match=r"needs transformers.*\[deep\]"):
        from_settings({"type": "network"})


def cosines(left, right):
    left, right = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (left, right))
    return (left * right).sum(axis=1)


@pytest.mark.slow
@needs_deep
@pytest.mark.parametrize("is_real", [True, False])
def test_bytes_agree_with_the_librarys_forward_pass(is_real, tmp_path):
    """The small network is read from a folder, has registers, and does not divide the side."""
    import onnx
    import torch

    model = hub.DEFAULT_MODEL if is_real else save_tiny_network(tmp_path, num_register_tokens=3)
    step, image = Network(model=model, side=224 if is_real else 75), draw_image("red", "star", 0)[0]
    assert (step.dimension, step.patches_a_side) == ((384, 16) if is_real else (32, 5))
    pixels = torch.from_numpy(hub.network_input(image, step.side)[None])
    floats = hub.load_network(model)(pixels).last_hidden_state[0].detach().numpy()
    floats = np.delete(floats, [] if is_real else [1, 2, 3], axis=0)
    state = step.convert()
    agreement = cosines(apply(step, image, {step.key: state}) - 128.0, floats)
    assert agreement[0] > 0.97 and agreement.mean() > 0.97
    stored = onnx.load_from_string(state["onnx"].tobytes()).graph.initializer
    weights = [a for a in map(onnx.numpy_helper.to_array, stored) if a.dtype == np.int8]
    assert 2 * 255 * max(np.abs(a.astype(int)).max() for a in weights) < 2**15

    on_device = Network(model=model, side=step.side, device="cpu")
    pictures = [("a", Picture(image[::-1])), ("b", Picture(image))]
    batched = dict(on_device.in_batches(pictures))["b"].results[on_device.key]
    assert cosines(batched - 128.0, floats).min() > 0.999 and on_device.key != step.key


@pytest.mark.slow
@needs_deep
def test_weights_that_were_cut_short_get_a_message(tmp_path):
    step, weights = Network(model=save_tiny_network(tmp_path)), tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(UnavailableError, match="Cannot load the pretrained model"):
        step.convert()
