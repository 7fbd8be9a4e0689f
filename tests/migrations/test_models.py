"""Models that a release wrote must give the same answers in every later one."""

import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from cuefuse import Model
from tests.migrations.record import EXPERIMENTS
from tests.pipeline.running import CHECKOUT, call, cuefuse

FOLDER = Path(__file__).with_name("stored")
FIRST_RELEASE = "37bd677"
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
    [*((1, kind) for kind in EXPERIMENTS), (2, "svm"), (3, "svm")],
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


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the extra `deep`")
@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs the project's history")
@pytest.mark.parametrize("release", [1], indirect=True)
def test_deep_model_trained_by_the_release_itself(release, tmp_path):
    """Such a model is too large to commit. It holds all of `accurate` too."""
    call(["git", "archive", "--output", tmp_path / "source.tar", FIRST_RELEASE], cwd=CHECKOUT)
    shutil.unpack_archive(tmp_path / "source.tar", tmp_path / "source")
    train = "train photos --out deep --preset deep --config splits=1 image_size=160"
    script = (
        "import glob, json, cuefuse, cuefuse.cli\n"
        f"assert cuefuse.__file__.startswith({str(tmp_path)!r})\n"
        f"assert not cuefuse.cli.main({train!r}.split())\n"
        "images = sorted(glob.glob('new/*/*.png'))\n"
        "print(json.dumps(cuefuse.Model.load('deep').decision_function(images).tolist()))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "source/src")}
    printed = call([sys.executable, "-c", script], cwd=release, env=environment).stdout
    scores = Model.load(release / "deep").decision_function(sorted(release.glob("new/*/*.png")))
    assert_allclose(scores, json.loads(printed.splitlines()[-1]), atol=1e-4)
    why = Model.load(release / "deep").explain(min(release.glob("new/*/*.png")))
    parts = (cue.map.sum() if cue.has_place else cue.total for cue in why.cues)
    assert_allclose(sum(parts) + why.bias, why.score, atol=1e-4)
    done = cuefuse("predict", "deep", "new", "--cores", "2", cwd=release)
    assert len(done.stdout.splitlines()) == 1 + len(scores) and not done.stderr
