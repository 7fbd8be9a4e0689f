"""The presets with a network, from the command to a prediction."""

import io
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks.cameras import surface
from cuefuse import Model, load_run
from tests.networks.tiny import WITHOUT_PYTORCH, save_tiny_network, save_tiny_siglip
from tests.running import call, cuefuse, stored_files, write_config

pytestmark = pytest.mark.slow
#: Patch tokens in the papers' methods, beside the preset.
STEPS = {
    "token_bag": {"type": "pyramid", "words": "token_words", "levels": 1},
    "hue_words": {"type": "kmeans", "cue": {"type": "hue", "keypoints": "patches"}, "size": 8},
}
CHANNELS = [
    {"type": "ditc", "input": "token_bag", "size": 10},
    {"type": "attention", "words": "token_words", "attend": ["hue_words"]},
    {
        "type": "pyramid",
        "words": {"type": "merged_words", "words": ["token_words", "hue_words"], "size": 9},
    },
]


def test_pretrained_trains_once_and_predicts_without_pytorch(drawn, tmp_path):
    for name in ("red_star", "blue_disc"):
        shutil.copytree(drawn / name, tmp_path / "photos" / name)
    network = {"model": save_tiny_network(tmp_path / "tiny"), "side": 56}
    config = {
        "steps": STEPS | {"network": network},
        "experiments": {"papers": {"channels": CHANNELS, "classifier": {"type": "lrff"}}},
        "only": ["pretrained", "papers"],
        "main": "pretrained",
        "image_size": 96,
        "splits": 1,
    }
    options = ["--preset", "pretrained", "--configfile", write_config(tmp_path, config)]
    done = cuefuse("train", "photos", "--out", "m", *options, cwd=tmp_path)
    assert "The saved model: " in done.stdout and "in cross-validation on 16" in done.stdout
    assert all(line.startswith(("cuefuse: ", "  ")) for line in done.stderr.splitlines())
    assert len(stored_files(tmp_path / "m.work", "networks")) == 1
    run = load_run(tmp_path / "m.work/results/photos")
    assert run.descriptors("tokens", "red_star/00.png").shape == (256, 32)
    assert np.isfinite(np.stack(run.predictions["scores"])).all()

    shutil.rmtree(tmp_path / "tiny")
    predict = [sys.executable, "-c", WITHOUT_PYTORCH, "predict", "m", "photos", "--unknown", "0"]
    one, two = (call([*predict, "--cores", cores], cwd=tmp_path) for cores in (1, 2))
    assert one.stdout == two.stdout and not one.stderr
    answers = pd.read_csv(io.StringIO(one.stdout))
    assert (answers["path"].str.split("/").str[1] == answers["label"]).all()


def test_best_reads_the_classes_names_and_records_its_networks(drawn, tmp_path):
    for name in ("red_star", "blue_disc"):
        shutil.copytree(drawn / name, tmp_path / "photos" / name)
    steps = {
        "network": {"model": save_tiny_network(tmp_path / "first")},
        "second_network": {"model": save_tiny_siglip(tmp_path / "second"), "side": 64},
    }
    config = write_config(tmp_path, {"steps": steps, "image_size": 96, "splits": 1})
    cuefuse(
        "train", "photos", "--out", "m", "--preset", "best", "--configfile", config, cwd=tmp_path
    )
    run = load_run(tmp_path / "m.work/results/photos")
    assert len(stored_files(tmp_path / "m.work", "networks")) == 3
    assert run.features("class_names").shape == (16, 2)
    assert set(run.provenance["networks"]) == {each["model"] for each in steps.values()}
    answers = pd.read_csv(io.StringIO(cuefuse("predict", "m", "photos", cwd=tmp_path).stdout))
    assert (answers["path"].str.split("/").str[1] == answers["label"]).all()


def test_without_the_weights_train_stops_and_says_what_to_do(drawn, tmp_path):
    empty = dict.fromkeys(("HF_HUB_CACHE", "CUEFUSE_CACHE"), str(tmp_path / "empty"))
    offline = os.environ | empty | {"HF_HUB_OFFLINE": "1"}
    done = cuefuse("train", drawn, "--out", "m", fails=True, cwd=tmp_path, env=offline)
    assert "--preset accurate" in done.stderr and "hf download facebook/dinov2-small" in done.stderr
    assert "Traceback" not in done.stderr and not (tmp_path / "m").exists()


@pytest.mark.parametrize("settings", [{}, {"keep_descriptors": ["network"]}, {"one_class": "good"}])
def test_tiles_of_images_of_any_size_score_in_the_workflow_as_in_the_model(
    tmp_path, random, settings
):
    for number in range(20):
        path = tmp_path / f"photos/{('good', 'crack')[number % 2]}/{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        surface(random, number % 2).crop((0, 0, 640, 300 + 9 * number)).save(path)
    network = {"model": save_tiny_network(tmp_path / "tiny"), "side": 56}
    steps = {"network": network, "tiles": {"shrink": 4}}
    config = {"steps": steps, "splits": 1, "save_model": "split1", "shard_size": 10} | settings
    options = ["--preset", "detail", "--configfile", write_config(tmp_path, config)]
    cuefuse("train", "photos", "--out", "m", *options, cwd=tmp_path)
    run, model = load_run(tmp_path / "m.work/results/photos"), Model.load(tmp_path / "m")
    files = [tmp_path / "photos" / path for path in run.predictions["path"]]
    scores = np.stack(run.predictions["scores"])
    np.testing.assert_allclose(model.decision_function(files), scores, rtol=1e-3, atol=1e-3)
    assert len(run.descriptors("tiles", "good/0.png")) < len(
        run.descriptors("tiles", "good/18.png")
    )
    why = model.explain(files[0])
    assert "tiles" in [cue.name for cue in why.cues] and all(
        c.exact for c in why.cues if c.has_place
    )
    parts = [cue.map.sum() if cue.has_place else cue.total for cue in why.cues]
    assert sum(parts) + why.bias == pytest.approx(why.score, abs=0.01)
    if not settings:
        assert run.features("tile_scores").shape == (20, 2)
        page = (tmp_path / "m.work/results/photos/report.html").read_text()
        assert "How much each cue counts" in page and "The few places that speak most" in page
