"""A work folder that a release left must carry on, frozen dictionaries included."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cuefuse import load_run
from cuefuse.migrations.format4 import with_label_sets
from tests.migrations.record import intermediates
from tests.running import cuefuse

RESULTS = "work/results/photos"


def train(release, *settings):
    options = ["--out", "model", "--workdir", "work", "--configfile", "settings.yaml"]
    return cuefuse("train", "photos", *options, "--config", *settings, cwd=release)


def centroids(model):
    with np.load(model) as arrays:
        return sorted(arrays[name].tolist() for name in arrays if name.endswith("/centroids"))


@pytest.mark.slow
@pytest.mark.parametrize("release", [1, 4], indirect=True)
def test_another_run_gives_the_same_files_columns_and_scores(release):
    before = shutil.copytree(release / RESULTS, release / "before")
    cache = {
        path: path.read_bytes()
        for path in release.glob("work/results/_cache/**/dictionaries/*.npz")
    }
    # Freezing keeps the earlier splits, which were drawn by name.
    train(release, "main=svm", "freeze_dictionaries=true")
    old, new = (json.loads((f / "run.json").read_text()) for f in (before, release / RESULTS))
    assert old.keys() <= new.keys() and set(old["files"]) <= set(new["files"])
    assert old["classes"] == new["classes"]
    assert all((release / RESULTS / name).exists() for name in old["files"])

    for name in (name for name in old["files"] if name.endswith((".csv", ".parquet"))):
        read = pd.read_csv if name.endswith(".csv") else pd.read_parquet
        expected, found = read(before / name), read(release / RESULTS / name)
        assert list(found)[: expected.shape[1]] == list(expected), name
        if name == "tables/compression.csv":
            # It has a row for each size that a split chose, which a near tie decides.
            expected, found = (
                t.drop_duplicates(["experiment", "method"]) for t in (expected, found)
            )
        assert len(found) == len(expected), name
    expected, found = (
        pd.read_parquet(f / "predictions.parquet") for f in (before, release / RESULTS)
    )
    assert found["path"].equals(expected["path"])
    # On another processor a dictionary can come out differently, and so can some answers.
    assert np.mean(found["predicted"] == expected["predicted"]) > 0.7
    assert_allclose(np.stack(found["scores"]).mean(), np.stack(expected["scores"]).mean(), atol=0.1)
    assert cache and all(path.read_bytes() == content for path, content in cache.items())


@pytest.mark.slow
def test_frozen_dictionaries_outlive_the_images_that_they_learned_from(release):
    (release / "photos/red_star/0.png").unlink()
    shutil.copy(release / "new/red_star/50.png", release / "photos/red_star")
    # The images that they learned from stay in training, so the test needs new ones.
    for name in ("red_disc", "blue_star"):
        shutil.copy(release / f"new/{name}/50.png", release / "photos" / name)
    train(release, "only=svm", "baseline=null", "splits=1", "freeze_dictionaries=true")
    assert centroids(release / "model") == centroids(release / "models/svm.cuefuse")


@pytest.mark.parametrize("release", [1], indirect=True)
def test_format_1_gives_its_frames_and_says_what_it_lacks(release):
    run = load_run(release / RESULTS)
    assert len(run.scores) and set(run.predictions["path"]) <= set(run.manifest["path"])
    with pytest.raises(ValueError, match="Run the workflow again"):
        run.features("shape")


@pytest.mark.parametrize("release", [2, 3, 4], indirect=True)
def test_intermediates_load_as_they_did_also_after_cleaning(release):
    folder = release / "work/results/_cache/photos"
    stale = shutil.copy(next(folder.glob("pyramids/*")), folder / "pyramids/old-0123456789ab.npz")
    assert "Removed 1 files" in cuefuse("cache", release / "work", "--clean").stdout
    expected = json.loads((release / "answers.json").read_text())["intermediates"]
    assert intermediates(release / RESULTS) == pytest.approx(expected, abs=1e-3)
    assert not stale.exists()


def test_an_older_run_compares_with_a_new_one(release, finished):
    old = load_run(release / RESULTS)
    scores, differing = old.compare(load_run(finished / "results/small"))
    svm = old.scores.query("experiment == 'svm' and metric == 'mean_class_accuracy'")
    first = scores.set_index("experiment")["first"]
    assert first["svm"] == pytest.approx(100 * svm["value"].mean(), abs=0.01)
    assert differing["settings.image_size"] == (64, 96) and "date" in differing


def test_frozen_dictionaries_of_another_preset_are_not_dropped(release):
    record = release / RESULTS / "run.json"
    for file in (record, *release.glob("work/results/_cache/runs/*")):
        file.write_text(file.read_text().replace('"main": "svm"', '"main": "accurate"'))
    options = ["--out", "model", "--workdir", "work", "--config", "freeze_dictionaries=true"]
    assert (
        "--preset accurate" in cuefuse("train", "photos", *options, cwd=release, fails=True).stderr
    )


def test_corrected_labels_of_format_4_become_the_second_set():
    files = {"scores": ["new"], "fitted": ["fit"], "uncorrected_scores": ["old"]}
    manifests = {"manifest": "new", "uncorrected_manifest": "old"}
    record = with_label_sets({"files": manifests, "experiments": {"svm": {"files": files}}})
    assert record["files"] == {"manifest": "old", "corrected_manifest": "new"}
    found = record["experiments"]["svm"]["files"]
    assert (found["scores"], found["corrected_scores"]) == (["old"], ["new"])
    assert found["corrected_fitted"] == ["fit"]
