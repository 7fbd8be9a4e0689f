"""Models of every kind of channel, fitted in this process on the drawn images."""

import importlib.util
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse import Model
from cuefuse.core.labels import Labels
from cuefuse.core.roles import dictionaries, loaded_states
from cuefuse.core.training import Training
from cuefuse.datasets.demo import COLOURS, SHAPES, SIDE, draw_image
from cuefuse.datasets.images import WorkingSize
from cuefuse.dictionary.sampling import draw_descriptors
from cuefuse.model.predictor import Predictor
from cuefuse.settings.registry import StepBuilder

KINDS = list(itertools.product(COLOURS, SHAPES))
STEPS = {
    "grid": {"type": "grid", "step": 8, "bin_sizes": [4, 6]},
    "sift": {"type": "sift", "keypoints": "grid"},
    "shape": {"type": "kmeans", "cue": "sift", "size": 30},
    "colour": {"type": "kmeans", "cue": {"type": "hue", "keypoints": "grid"}, "size": 20},
    "pyramid": {"type": "pyramid", "words": "shape", "levels": 1},
    "colours": {"type": "pyramid", "words": "colour"},
    "statistics": {"type": "colour_statistics", "keypoints": "grid"},
    "mixture": {
        "type": "gmm",
        "cue": "statistics",
        "size": 32,
        "components": 20,
        "coordinates": False,
    },
}
ADDITIVE = {
    "fusion": {"channels": ["pyramid", "colours"], "weights": [0.5, 2]},
    "kernels": {
        "channels": [
            {"type": "chi_squared", "input": "pyramid"},
            {"type": "hellinger", "input": "colours"},
        ]
    },
    "ditc": {"channels": [{"type": "ditc", "input": "pyramid", "size": 15}, "colours"]},
    "attention": {"channels": [{"type": "attention", "words": "shape", "attend": ["colour"]}]},
    "compound": {
        "channels": [
            {
                "type": "pyramid",
                "words": {"type": "merged_words", "words": ["shape", "colour"], "size": 30},
            }
        ]
    },
    "streaming": {"channels": ["pyramid", "colours"], "max_exact": 10},
}
OTHERS = {
    "fisher": {"channels": [{"type": "fisher", "mixture": "mixture"}]},
    "lrff": {"type": "lrff", "channels": ["colours"], "l1_ratio": 1, "strengths": 0.03},
    "product": {"channels": ["colours", "colours"], "combine": "product"},
}


def fit(settings, each=4):
    classifier = StepBuilder(STEPS).build({"type": "svm"} | settings)
    states, names = loaded_states([classifier]), ["_".join(kind) for kind in KINDS]
    blank = Predictor(classifier, states, {}, names, False, WorkingSize(SIDE), {})
    images = [blank.open(draw_image(*kind, seed)[0]) for kind in KINDS for seed in range(each)]
    for step in dictionaries(classifier):
        states[step.key] = step.learn(
            np.concatenate([draw_descriptors(i, step.cue, 100, 0) for i in images])
        )
    labels = Labels.of_classes(np.arange(len(images)) // each, len(KINDS))
    training = Training(
        blank.batch(list(map(blank.encode, images)))._source, labels, np.arange(len(images))
    )
    return Model(Predictor.fit(classifier, training, states, names, WorkingSize(SIDE), {}))


def reloaded(model, folder):
    model.save(folder / "model")
    return Model.load(folder / "model")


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


@pytest.mark.parametrize("name", OTHERS)
def test_approximate_maps_say_so_and_find_the_object(name, tmp_path):
    model = reloaded(fit(OTHERS[name], each=10), tmp_path)
    shares = []
    for kind in KINDS:
        image, mask = draw_image(*kind, 50)
        (cue,) = model.explain(image, "_".join(kind)).cues
        assert not cue.exact
        shares.append(mask[cue.map > np.quantile(cue.map, 0.97)].mean())
    # The objects cover less than a tenth of the images.
    assert np.mean(shares) > 0.4


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the extra `deep`")
def test_pretrained_cue_fuses_and_is_saved_whole(tmp_path):
    model = fit({"channels": [{"type": "pretrained", "side": 112}, "colours"]}, each=3)
    images = [draw_image(*kind, 50)[0] for kind in KINDS]
    assert np.mean(model.predict(images) == model.classes) > 0.6
    assert_allclose(
        reloaded(model, tmp_path).decision_function(images), model.decision_function(images)
    )


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the extra `deep`")
def test_pretrained_cue_from_a_folder_matches_the_librarys_forward_pass(tmp_path):
    import torch
    from transformers import AutoModel

    from cuefuse.cues.pretrained import Pretrained
    from tests.steps import apply

    network, image = (
        AutoModel.from_pretrained("facebook/dinov2-small"),
        draw_image("red", "star", 0)[0][:140, :140],
    )
    network.save_pretrained(tmp_path)
    pixels = (torch.tensor(image) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    expected = network(pixels.permute(2, 0, 1)[None]).pooler_output[0].detach().numpy()
    ours = apply(Pretrained(model=str(tmp_path), side=140), image)
    assert_allclose(ours[:384] * 2**0.5, expected / np.linalg.norm(expected), atol=1e-4)
