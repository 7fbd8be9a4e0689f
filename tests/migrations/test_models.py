"""Models that a release wrote must give the same answers in every later one."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cuefuse import Model, load_run
from tests.migrations.record import EXPERIMENTS
from tests.networks.tiny import WITHOUT_PYTORCH, needs_transformers, save_tiny_network
from tests.running import CHECKOUT, call, cuefuse

FOLDER = Path(__file__).with_name("stored")
# Processors round differently, which can move a keypoint to another word.
ACROSS_PROCESSORS = 0.05


@pytest.mark.parametrize("name", ["format1-svm", "format1-lrff"])
def test_stored_model_still_gives_its_scores(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    model = Model.load(FOLDER / f"{name}.cuefuse")
    scores = model.decision_function(FOLDER / "red_star.png")[0]
    found = [scores[model.classes.index(label)] for label in expected]
    assert_allclose(found, list(expected.values()), atol=ACROSS_PROCESSORS)


@pytest.mark.parametrize(
    ("release", "kind"),
    [*((1, kind) for kind in EXPERIMENTS), (2, "svm"), (3, "svm"), (4, "svm")],
    indirect=["release"],
)
def test_every_kind_of_classifier_still_gives_its_answers(release, kind):
    expected = json.loads((release / "answers.json").read_text())[kind]
    model = Model.load(release / f"models/{kind}.cuefuse")
    images = sorted(release.glob("new/*/*.png"))
    assert model.classes == expected["classes"]
    assert_allclose(model.decision_function(images), expected["scores"], atol=ACROSS_PROCESSORS)
    assert_allclose(model.predict_proba(images), expected["probabilities"], atol=ACROSS_PROCESSORS)
    why = model.explain(images[0])
    assert why.label == model.predict(images[0])[0]
    if all(cue.exact for cue in why.cues):
        assert_allclose(sum(cue.map.sum() for cue in why.cues) + why.bias, why.score, atol=1e-4)


@pytest.mark.parametrize("release", [3, 4], indirect=True)
def test_a_model_keeps_its_training_images_paths_until_it_is_saved_again(release):
    model, image = Model.load(release / "models/svm.cuefuse"), release / "photos/red_star/3.png"
    assert model.similar(image, k=1)[0].path.endswith("photos/red_star/3.png")
    model.save(release / "shared")
    assert b"photos" not in (release / "shared").read_bytes()
    assert_array_equal(
        Model.load(release / "shared").predict_proba(image), model.predict_proba(image)
    )


@pytest.mark.parametrize("release", [4], indirect=True)
def test_a_model_still_knows_copies_of_its_training_images(release):
    Image.open(release / "photos/red_star/3.png").convert("RGB").save(
        release / "new/red_star/3.bmp"
    )
    done = cuefuse("evaluate", "models/svm.cuefuse", "new", cwd=release)
    assert "trained on 1 of these 4" in done.stderr


def other_network(kind, folder):
    import transformers

    shape = {"embed_dim": 16, "depths": [2, 2], "num_heads": [2, 2], "window_size": 4}
    config = getattr(transformers, f"{kind}Config")(image_size=64, **shape)
    transformers.AutoModel.from_config(config).save_pretrained(folder / kind)
    return folder / kind


@pytest.mark.slow
@needs_transformers
@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs the project's history")
@pytest.mark.parametrize("release", [1], indirect=True)
@pytest.mark.parametrize(
    ("commit", "preset", "kind"),
    [("37bd677", "deep", ""), ("66a5d16", "pretrained", ""), ("37bd677", "deep", "Swin")],
)
def test_networks_stored_by_the_releases_themselves(release, commit, preset, kind, tmp_path):
    """Such models are too large to commit."""
    call(["git", "archive", "--output", tmp_path / "source.tar", commit], cwd=CHECKOUT)
    shutil.unpack_archive(tmp_path / "source.tar", tmp_path / "source")
    train = f"train photos --out {preset} --preset {preset} --config splits=1 image_size=160"
    if kind:
        train += (
            f" steps.pretrained.model={other_network(kind, tmp_path)} steps.pretrained.width=32"
        )
        train += " steps.pretrained.side=64 experiments.deep.channels=[pretrained]"
        train += " experiments.deep.classifier.tied=[0]"
    script = (
        "import glob, json, cuefuse, cuefuse.cli\n"
        f"assert cuefuse.__file__.startswith({str(tmp_path)!r})\n"
        f"assert not cuefuse.cli.main({train!r}.split())\n"
        "images = sorted(glob.glob('new/*/*.png'))\n"
        f"print(json.dumps(cuefuse.Model.load({preset!r}).predict_proba(images).tolist()))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "source/src")}
    printed = call([sys.executable, "-c", script], cwd=release, env=environment).stdout
    Model.load(release / preset).save(tmp_path / "saved again")
    model = Model.load(tmp_path / "saved again")
    scores = model.predict_proba(sorted(release.glob("new/*/*.png")))
    assert_allclose(scores, json.loads(printed.splitlines()[-1]), atol=1e-3)
    why = model.explain(min(release.glob("new/*/*.png")))
    parts = (cue.map.sum() if cue.has_place else cue.total for cue in why.cues)
    assert_allclose(sum(parts) + why.bias, why.score, atol=1e-4)
    command = [sys.executable, "-c", WITHOUT_PYTORCH, "predict"]
    if kind:
        assert "pip install torch" in call([*command, preset, "new"], True, cwd=release).stderr
    done = call([*command, tmp_path / "saved again" if kind else preset, "new"], cwd=release)
    assert len(done.stdout.splitlines()) == 1 + len(scores) and not done.stderr
    if preset == "pretrained":
        results = release / "pretrained.work/results/photos"
        before = load_run(results).dictionary("token_words")["centroids"]
        cuefuse(*train.split(), "freeze_dictionaries=true", cwd=release)
        assert_array_equal(load_run(results).dictionary("token_words")["centroids"], before)


@pytest.mark.slow
@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs the project's history")
@pytest.mark.parametrize("release", [4], indirect=True)
def test_the_released_default_gives_its_answers_and_can_be_exported(release, tmp_path):
    call(["git", "archive", "--output", tmp_path / "source.tar", "0735a98"], cwd=CHECKOUT)
    shutil.unpack_archive(tmp_path / "source.tar", tmp_path / "source")
    network = save_tiny_network(tmp_path / "network")
    script = (
        "import glob, json, cuefuse\n"
        f"assert cuefuse.__file__.startswith({str(tmp_path)!r})\n"
        f"steps = {{'network': {{'model': {network!r}, 'side': 56}}}}\n"
        "model = cuefuse.train('photos', out='auto', splits=1, steps=steps)\n"
        "print(json.dumps(model.predict_proba(sorted(glob.glob('new/*/*.png'))).tolist()))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "source/src")}
    printed = call([sys.executable, "-c", script], cwd=release, env=environment).stdout
    expected, images = json.loads(printed.splitlines()[-1]), sorted(release.glob("new/*/*.png"))
    assert_allclose(
        found := Model.load(release / "auto").predict_proba(images), expected, atol=0.02
    )
    cuefuse("export", "auto", "--out", "auto.onnx", cwd=release)
    session, rgb = onnxruntime.InferenceSession(release / "auto.onnx"), Image.open(images[0])
    (exported,) = session.run(["probabilities"], {"image": np.asarray(rgb.convert("RGB"))})
    assert_allclose(exported, found[0], atol=1e-3)
