"""A fit that is divided into jobs gives what one process would."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cuefuse import Model, load_run
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.steps.labels import Labels
from tests.running import DISTRIBUTED, jobs, snakemake, write_config

pytestmark = pytest.mark.slow


def test_scores_model_and_suspects_come_from_the_classes_jobs(images, tmp_path):
    shutil.move(images / "red_disc/01.png", images / "blue_star/moved.png")
    settings = {"images": str(images), "save_model": "split1", "shard_size": 40}
    config = write_config(tmp_path, DISTRIBUTED | settings)
    assert jobs(snakemake(tmp_path, "--configfile", config))["fit_classes"] == 2
    folder = tmp_path / "results/divided"
    run, choices = load_run(folder), pd.read_csv(folder / "choices.csv")

    manifest = run.manifest.assign(row=range(len(run.manifest))).sort_values("hash")
    train = manifest[manifest["splits"].str[0] == "train"]
    labels = Labels.of_classes(pd.Categorical(train["labels"].str[0]).codes, 9)
    vectors, costs = run.features("fisher"), float(choices["value"][0]) * labels.balancing_weights()
    weights, bias = fit_linear_svms(vectors[train["row"]].__getitem__, labels, costs)
    tested = manifest.set_index("path")["row"][run.predictions["path"]]
    scores = np.stack(run.predictions["scores"])
    assert_allclose(scores, vectors[tested] @ weights + bias, atol=1e-4)
    model = Model.load(folder / "model.cuefuse")
    assert_allclose(model.decision_function([images / p for p in tested.index]), scores, atol=1e-4)

    held_out = next(iter(run.datasets.values())).held_out
    assert np.mean(held_out.probabilities.argmax(axis=1) == held_out.labels.indices) > 0.25
    assert len(pd.read_csv(folder / "tables/suspects.csv")) == len(train)

    damaged = next(tmp_path.glob("results/_cache/*/encodings/*/*"))
    content = bytearray(damaged.read_bytes())
    content[len(content) * 3 // 4] ^= 1
    damaged.write_bytes(content)
    assert f"{damaged.name} is damaged" in snakemake(
        tmp_path, "--configfile", config, "--config", "inner_folds=2", fails=True
    )


def test_pyramids_and_lrff_are_divided_too_and_score_as_in_one_job(drawn, tmp_path):
    steps = {"words": {"type": "kmeans", "cue": "cue", "size": 30, "samples": 3000}}
    steps["pyramid"] = {"type": "pyramid", "words": "words", "levels": 1}
    classifiers = {"svm": {"type": "svm"}, "lrff": {"type": "lrff", "strengths": [0.1, 0.03]}}
    experiments = {
        f"{name}{most}": {"channels": ["pyramid"], "classifier": each | {"max_exact": most}}
        for name, each in classifiers.items()
        for most in (99, 30)
    }
    settings = DISTRIBUTED | {"images": str(drawn), "experiments": experiments, "tables": {}}
    settings |= {"steps": DISTRIBUTED["steps"] | steps, "save_model": "split1"}
    assert (
        jobs(snakemake(tmp_path, "--configfile", write_config(tmp_path, settings)))["fit_classes"]
        == 4
    )
    predictions = load_run(tmp_path / "results/divided").predictions.groupby("experiment")
    scores = {name: np.stack(rows["scores"]) for name, rows in predictions}
    for name in classifiers:
        assert np.corrcoef(scores[f"{name}30"].ravel(), scores[f"{name}99"].ravel())[0, 1] > 0.9
    files = [drawn / path for path in predictions.get_group("lrff30")["path"]]
    model = Model.load(tmp_path / "results/divided/model.cuefuse")
    assert_allclose(model.decision_function(files), scores["lrff30"], atol=1e-3)


def test_a_large_fusion_with_patch_scores_is_divided_and_scores_as_in_one_job(drawn, tmp_path):
    channels = ["fisher", {"type": "patch_scores", "cue": "cue"}]
    fusion = {"type": "fusion", "skip_scores": False}
    experiments = {
        f"upto{most}": {"channels": channels, "classifier": fusion | {"max_exact": most}}
        for most in (99, 30)
    }
    settings = {"images": str(drawn), "experiments": experiments, "tables": {}}
    config = write_config(tmp_path, DISTRIBUTED | settings | {"save_model": "split1"})
    assert jobs(snakemake(tmp_path, "--configfile", config))["fit_classes"] == 2
    predictions = load_run(tmp_path / "results/divided").predictions.groupby("experiment")
    scores = {name: np.stack(rows["scores"]) for name, rows in predictions}
    assert np.corrcoef(scores["upto30"].ravel(), scores["upto99"].ravel())[0, 1] > 0.99
    files = [drawn / path for path in predictions.get_group("upto30")["path"]]
    model = Model.load(tmp_path / "results/divided/model.cuefuse")
    assert_allclose(model.decision_function(files), scores["upto30"], atol=1e-3)
