import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuefuse.datasets.demo import draw_image
from tests.models import ADDITIVE, KINDS, OTHERS, fit, fit_preset, reloaded
from tests.networks.tiny import save_tiny_network, save_tiny_siglip


@pytest.mark.parametrize("name", ADDITIVE)
def test_maps_and_bias_sum_to_the_score(name, tmp_path):
    model, (image, _) = fit(ADDITIVE[name]), draw_image("red", "star", 50)
    for label in (None, "blue_disc"):
        found = reloaded(model, tmp_path).explain(image, label)
        assert all(cue.exact for cue in found.cues)
        assert found.score == model.decision_function(image)[0, model.classes.index(found.label)]
        assert_allclose(
            sum(cue.map.sum() for cue in found.cues) + found.bias, found.score, atol=1e-4
        )


def check_sums_on_any_image(model):
    @settings(max_examples=6)
    @given(st.integers(0, 99), st.integers(1, 99), st.integers(1, 99), st.integers(1, 40))
    def check(seed, width, height, grain):
        """With a grain of 1 the image is flat."""
        noise = np.random.default_rng(seed).integers(0, 256, (grain, grain, 3), np.uint8)
        found = model.explain(cv2.resize(noise, (width, height)), model.classes[seed % 3])
        assert all(cue.exact == cue.has_place for cue in found.cues)
        parts = [cue.map.sum() if cue.has_place else cue.total for cue in found.cues]
        assert_allclose(parts, [cue.total for cue in found.cues], atol=1e-6)
        assert_allclose(sum(parts) + found.bias, found.score, atol=1e-4)

    check()


@pytest.mark.parametrize("preset", ["fast", "accurate", "texture"])
def test_presets_attribution_sums_to_the_score(preset):
    check_sums_on_any_image(*fit_preset(preset))


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["pretrained", "deep", "auto", "best"])
def test_patches_and_class_token_sum_to_the_score(preset, tmp_path):
    folder = save_tiny_network(tmp_path / "network", num_register_tokens=2)
    second = {"model": save_tiny_siglip(tmp_path / "second"), "side": 64}
    first = {"model": folder}
    models = fit_preset(preset, network=first, pretrained=first, second_network=second)
    for model in models:
        check_sums_on_any_image(model)
    why = reloaded(models[0], tmp_path).explain(draw_image("red", "star", 50)[0])
    placeless = [cue.total for cue in why.cues if not cue.has_place]
    assert len(placeless) == {"auto": 2, "best": 5}.get(preset, 1) and placeless[0]
    why.save(tmp_path / "why.png")


@pytest.mark.parametrize("name", [*OTHERS, "fisher"])
def test_maps_find_the_object_and_approximate_ones_say_so(name, tmp_path):
    model = reloaded(fit((ADDITIVE | OTHERS)[name], each=10), tmp_path)
    shares = []
    for kind in KINDS:
        image, mask = draw_image(*kind, 50)
        (cue,) = model.explain(image, "_".join(kind)).cues
        assert cue.exact == (name in ADDITIVE)
        shares.append(mask[cue.map > np.quantile(cue.map, 0.97)].mean())
    # The objects cover less than a tenth of the images.
    assert np.mean(shares) > 0.4


@pytest.mark.slow
def test_pretrained_cue_fuses_and_is_saved_whole(tmp_path):
    model = fit({"channels": [{"type": "pretrained", "side": 112}, "colours"]}, each=3)
    images = [draw_image(*kind, 50)[0] for kind in KINDS]
    assert np.mean(model.predict(images) == model.classes) > 0.6
    assert_allclose(
        reloaded(model, tmp_path).decision_function(images), model.decision_function(images)
    )
