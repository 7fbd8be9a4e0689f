"""A work folder that a release left must carry on, frozen dictionaries included."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cuefuse import load_run
from tests.pipeline.running import cuefuse

RESULTS = "work/results/photos"


def train(release, *settings):
    options = ["--out", "model", "--workdir", "work", "--configfile", "settings.yaml"]
    return cuefuse("train", "photos", *options, "--config", *settings, cwd=release)


def centroids(model):
    with np.load(model) as arrays:
        return sorted(arrays[name].tolist() for name in arrays if name.endswith("/centroids"))


@pytest.mark.slow
def test_same_command_gives_the_same_files_columns_and_scores(release):
    before = shutil.copytree(release / RESULTS, release / "before")
    cache = {path: path.read_bytes() for path in release.glob("work/results/_cache/*/*.npz")}
    train(release, "main=svm")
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


def test_load_run_gives_the_frames_and_says_what_it_lacks(release):
    run = load_run(release / RESULTS)
    assert len(run.scores) and set(run.predictions["path"]) <= set(run.manifest["path"])
    with pytest.raises(ValueError, match="Run the workflow again"):
        run.features("shape")
