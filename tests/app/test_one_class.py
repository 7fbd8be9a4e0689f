"""Training on good examples alone."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cuefuse import Model, load_run, train
from cuefuse.config.experiments import build_experiments
from cuefuse.config.merge import load_settings
from cuefuse.reporting.figures import primary_scores
from tests.running import cuefuse, planned


def parts(folder, seeds, scratched=False):
    folder.mkdir(parents=True)
    for seed in seeds:
        pixels = np.random.default_rng(seed).normal(150, 12, (64, 64, 3)).astype(np.uint8)
        if scratched:
            pixels[8:14, 40:56] = 200, 20, 20
        Image.fromarray(pixels).save(folder / f"{seed}.png")
    return folder


def test_one_class_takes_a_presets_place():
    for preset, has_network in (("auto", True), ("texture", False)):
        settings = load_settings({"one_class": True, "extends": preset})
        assert [each.name for each in build_experiments(settings, "")] == ["one_class"]
        assert ("network" in settings.steps) == has_network


def test_of_several_classes_the_good_one_is_named_and_alone_trains(drawn, tmp_path):
    settings = {"images": str(drawn), "extends": "fast", "save_model": "all"}
    with pytest.raises(ValueError, match="one_class=NAME"):
        planned(tmp_path, **settings, one_class=True)
    record, *_ = planned(tmp_path, **settings, one_class="red_disc")
    assert [split.n_test for split in record.splits] == [18] * 5 + [0]


@pytest.mark.slow
def test_from_good_parts_to_a_map_of_the_scratch(tmp_path):
    settings = {"preset": "fast", "one_class": True, "image_size": 64, "splits": 1}
    model = train(parts(tmp_path / "good", range(40)), out=tmp_path / "m", **settings)
    good = sorted(parts(tmp_path / "new/good", range(40, 80)).iterdir())
    bad = sorted(parts(tmp_path / "new/scratch", range(80, 90), scratched=True).iterdir())
    assert set(model.predict(bad)) == {"unknown"} and np.mean(model.predict(good) == "good") >= 0.85
    assert set(model.predict(bad, unknown=0)) == {"good"}
    assert np.mean(model.predict(good, find="unknown", false_alarms=0.5) == "unknown") > 0.2
    with pytest.raises(ValueError, match="at least 9 distinct"):
        model.predict(bad, find="unknown", recall=0.9)

    (cue,) = Model.load(tmp_path / "m").explain(bad[0]).cues
    y, x = np.unravel_index(cue.map.argmax(), cue.map.shape)
    assert 4 <= y < 18 and 36 <= x < 60
    cuefuse("evaluate", "m", "new", "--out", "checked", cwd=tmp_path)
    summary = pd.read_csv(tmp_path / "checked/tables/summary.csv").set_index("metric")
    assert summary.loc["auroc", "mean"] == 100
    (tmp_path / "new/good").rename(tmp_path / "monday")
    done = cuefuse("evaluate", "m", "monday", cwd=tmp_path)
    assert "of good images passed on 40 images" in done.stdout and "taken for good" in done.stderr


@pytest.mark.slow
def test_bad_parts_under_test_are_scored_and_never_trained_on(tmp_path):
    parts(tmp_path / "set/train/good", range(30))
    parts(tmp_path / "set/test/good", range(30, 40))
    parts(tmp_path / "set/test/scratch", range(40, 45), scratched=True)
    options = "--preset", "fast", "--config", "one_class=true", "image_size=64"
    assert "AUROC is 100.0" in cuefuse("train", "set", "--out", "m", *options, cwd=tmp_path).stdout
    assert "Training images: 40" in cuefuse("info", tmp_path / "m").stdout
    (dataset,) = load_run(results := tmp_path / "m.work/results/set").datasets.values()
    assert list(primary_scores(dataset.results.values())["metric"]) == ["mean_class_accuracy"]
    assert "--unsure" not in (results / "report.html").read_text()


@pytest.mark.slow
def test_a_rate_that_few_images_cannot_reach_is_corrected(tmp_path):
    parts(tmp_path / "good", range(8))
    options = "--preset", "fast", "--config", "one_class=true", "image_size=64"
    said = cuefuse("train", "good", "--out", "m", *options, cwd=tmp_path).stdout
    assert "flags about 11.1% of new good ones, not 5%. That rate takes 19 images." in said
