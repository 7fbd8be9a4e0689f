import json
from dataclasses import replace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from benchmarks.deployment import WEB_PACKAGES
from cuefuse import Model
from cuefuse.app.cli import main
from cuefuse.classifiers.svm import Svm
from cuefuse.config.registry import StepBuilder
from cuefuse.datasets.demo import draw_image
from cuefuse.errors import InputError
from cuefuse.images.intensity import PixelRule
from cuefuse.model import export
from cuefuse.model.predictor import Predictor
from tests.models import ADDITIVE, KINDS, fit, fit_classifier
from tests.networks.tiny import save_tiny_network, save_tiny_siglip
from tests.running import call

PHOTO = draw_image(*KINDS[0], 50)[0]
IMAGES = [draw_image(*kind, seed)[0][seed:] for kind in KINDS[:4] for seed in (20, 21)]
IMAGES += [cv2.resize(PHOTO, (700, 300)), PHOTO[30:60, 40:49, [1, 1, 1]], PHOTO[:1, :1], 0 * PHOTO]
VECTORS = ["whole", "centre", "layers", "words", "colours"]
CLASSIFIERS = {
    "auto": {"type": "fusion", "channels": [*VECTORS, "scores"], "skip_scores": False},
    "detail": {"type": "fusion", "channels": ["whole", "tile_scores"], "skip_scores": False},
    "best": {"type": "fusion", "channels": ["whole", "meaning", "names"]},
    "released auto": {"type": "svm", "channels": VECTORS, "loss": "squared"},
    "released best": {"type": "named_svm", "channels": ["words", "colours"], "names": "names"},
    "one class": {"type": "patch_memory", "channels": ["all_patches", "tiles"], "power": 2},
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, of = tmp_path_factory.mktemp("networks"), {"network": "network"}
    network = {"model": save_tiny_network(folder / "a"), "foveated": True, "middle_layers": True}
    steps = {
        "network": {"type": "network", "side": 56} | network,
        "siglip": {"type": "network", "side": 64, "model": save_tiny_siglip(folder / "b")},
        "whole": {"type": "pooled_tokens"} | of,
        "centre": {"type": "central_tokens"} | of,
        "layers": {"type": "middle_layers"} | of,
        "words": {"type": "random_words", "threshold": 1} | of,
        "colours": {"type": "colour_covariance"} | of,
        "patches": {"type": "patch_tokens", "keypoints": {"type": "network_patches"} | of} | of,
        "all_patches": {"type": "patches", "cue": "patches"},
        "tiles": {"type": "tile_tokens", "most": 6} | of,
        "scores": {"type": "patch_scores", "cue": "patches"},
        "tile_scores": {"type": "patch_scores", "cue": "tiles"},
        "meaning": {"type": "class_token", "network": "siglip"},
        "names": {"type": "class_names", "image": "meaning", "classes": ["red", "blue", "star"]},
    }

    def train(name, multilabel=False):
        classifier = StepBuilder(steps).build(CLASSIFIERS[name])
        kinds = KINDS[: 2 if classifier.is_one_class else 3]
        model = fit_classifier(classifier, 6, multilabel, kinds, remembers=True)
        if classifier.is_one_class:
            model.classes[1] = "unknown"
        return model

    return train


def check_agreement(model, file, **options):
    model.export(file, **options)
    session = onnxruntime.InferenceSession(file)
    names = [each.name for each in session.get_outputs()]
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    for rgb, expected in zip(IMAGES, model.classify(IMAGES, **options), strict=True):
        label, probabilities, novelty = session.run(names[:3], {"image": rgb})
        if model.multilabel:
            assert set(np.array(classes)[label == 1]) == set(expected.label) - {"unknown", "unsure"}
        else:
            assert [*classes, "unsure", "unknown"][label] == expected.label
        assert_allclose(probabilities, expected.probabilities, atol=1e-3)
        assert_allclose(novelty, expected.novelty, rtol=1e-3, atol=1e-4)
    return session


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_an_export_answers_as_classify_does(trained, name, tmp_path):
    model = trained(name)
    session = check_agreement(model, tmp_path / "model.onnx")
    assert session.run(["label"], {"image": 0 * PHOTO}) == [-1]
    has_map = "map" in [each.name for each in session.get_outputs()]
    assert has_map == (name in ("auto", "detail", "one class"))
    onnx.checker.check_model(stored := onnx.load(tmp_path / "model.onnx"), full_check=True)
    assert [each.domain for each in stored.opset_import] == [""]


@pytest.mark.parametrize("multilabel", [False, True])
def test_an_export_holds_the_options_of_the_decision(trained, multilabel, tmp_path):
    model, answers = trained("auto", multilabel), set()
    find = {"find": model.classes[1], "false_alarms": 0.6}
    for options in ({}, {"unsure": 0.9}, {"unknown": 0}, {"unknown": 0.9}, find):
        check_agreement(model, tmp_path / "model.onnx", **options)
        answers.add(str(model.predict(IMAGES, **options)))
    assert len(answers) >= 4


def test_the_map_holds_the_scores_of_the_tiles_patches(trained, tmp_path):
    model, rgb = trained("detail"), cv2.resize(PHOTO, (168, 84))
    model.export(tmp_path / "model.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["map"], {"image": rgb})
    step, image = model.predictor.classifier.channels[1], model.predictor.open(rgb)
    state, frames = model.predictor.states[step.key], image.output(step.cue.sampler).frames
    scores = image.output(step.cue) @ state["weights"].mean(axis=0) + state["bias"].mean(axis=0)
    cells = ((frames[:, :2] + 0.5) / (168, 84) * found.shape[:0:-1]).astype(int)
    assert_allclose(found[:, cells[:, 1], cells[:, 0]].T, scores, atol=1e-3)


def test_the_metadata_have_the_range_of_deep_images_and_no_names_of_images(trained, tmp_path):
    rule = PixelRule(ranges={"integer": (100, 4095)})
    Model(predictor := replace(trained("auto").predictor, pixels=rule)).export(tmp_path / "m.onnx")
    metadata = {each.key: each.value for each in onnx.load(tmp_path / "m.onnx").metadata_props}
    assert json.loads(metadata["pixel_ranges"]) == {"integer": [100, 4095]}
    content = (tmp_path / "m.onnx").read_bytes()
    assert not any(image.encode() in content for image in predictor.neighbours.images)


def test_a_model_of_sift_words_is_refused_with_the_presets_that_can(tmp_path, capsys):
    fit(ADDITIVE["fusion"]).save(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--out", str(tmp_path / "m.onnx")]) == 1
    assert "auto, best or detail" in capsys.readouterr().err and not (tmp_path / "m.onnx").exists()


def test_a_classifier_that_cannot_be_traced_is_refused(trained, tmp_path, monkeypatch):
    model = trained("released auto")
    monkeypatch.setattr(Svm, "transform", lambda s, _, batch: np.cumsum(batch.output(s.inputs[0])))
    with pytest.raises(InputError, match="classifier cannot be exported"):
        model.export(tmp_path / "m.onnx")


def test_a_file_that_answers_otherwise_is_not_written(trained, tmp_path, monkeypatch):
    def biased(self, images):
        found = outputs(self, images)
        return found._replace(novelty=found.novelty + 0.01 * isinstance(found.scores, np.ndarray))

    model, outputs = trained("released auto"), Predictor.outputs
    monkeypatch.setattr(export.Predictor, "outputs", biased)
    with pytest.raises(InputError, match=r"not written.*its novelty"):
        model.export(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_export_is_overwritten(trained, tmp_path, capsys):
    trained("released auto").save(model := tmp_path / "model")
    for _ in range(2):
        assert main(["export", str(model), "--out", str(tmp_path / "m.onnx")]) == 0
    assert main(["export", str(model), "--out", str(model)]) == 1
    assert "would overwrite" in capsys.readouterr().err and Model.load(model)


IN_WEB_ASSEMBLY = """
const ort = require("onnxruntime-web"), read = require("fs").readFileSync;
ort.env.wasm.numThreads = 1;
ort.InferenceSession.create(read("m.onnx")).then(async (session) => {
  const image = new ort.Tensor("uint8", read("rgb"), [300, 700, 3]);
  console.log(JSON.stringify([...(await session.run({ image })).probabilities.data]));
});
"""


@pytest.mark.slow
@pytest.mark.skipif(not WEB_PACKAGES.exists(), reason="needs onnxruntime-web; see .ci/run")
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_other_runtimes_run_every_kind(trained, name, tmp_path):
    """They round otherwise, which an int8 network amplifies."""
    openvino, model, rgb = pytest.importorskip("openvino"), trained(name), IMAGES[8]
    model.export(tmp_path / "m.onnx")
    rgb.tofile(tmp_path / "rgb")
    (tmp_path / "node_modules").symlink_to(WEB_PACKAGES)
    in_floats = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.Core().compile_model(tmp_path / "m.onnx", "CPU", in_floats)
    printed = call(["node", "--eval", IN_WEB_ASSEMBLY], cwd=tmp_path).stdout
    for found in (compiled(rgb)["probabilities"], json.loads(printed)):
        assert_allclose(found, model.predict_proba(rgb)[0], atol=0.05)
