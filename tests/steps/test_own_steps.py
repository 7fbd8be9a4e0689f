"""Steps from outside the package take part in planning and in models with no other edit."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from cuefuse import Model, load_run
from cuefuse.config.experiments import experiments_by_dataset
from cuefuse.config.merge import load_settings
from cuefuse.errors import InputError
from cuefuse.jobs.dataset import plan_dataset
from tests.running import snakemake, write_config
from tests.steps import own_steps


def config(images, module, cue="PixelColour", channel="short"):
    steps = {
        "cue": {"type": f"{module}:{cue}", "keypoints": {"type": "grid", "bin_sizes": [3]}},
        "words": {"type": "kmeans", "cue": "cue", "size": 12, "samples": 2000},
        "bag": {"type": "pyramid", "words": "words", "levels": 0},
        "short": {"type": f"{module}:WidestBins", "input": "bag", "size": 10},
        "vector": {"type": f"{module}:ShortVector"},
    }
    return {
        "name": "own",
        "extends": [],
        "images": str(images),
        "image_size": 64,
        "splits": 1,
        "save_model": "all",
        "steps": steps,
        "classifier": {"type": f"{module}:NearestMean"},
        "experiments": {"mine": {"channels": [channel]}},
    }


def planned(images, results, **options):
    settings = load_settings(config(images, own_steps.__name__, **options))
    ((name, (settings, experiments)),) = experiments_by_dataset(settings).items()
    return {
        job.rule: job.resources for job in plan_dataset(name, settings, experiments, results)[1]
    }


def test_each_steps_own_estimate_sizes_its_job(drawn, tmp_path, monkeypatch):
    declared = planned(drawn, tmp_path)
    monkeypatch.delattr(own_steps.PixelColour, "memory_bytes")
    monkeypatch.delattr(own_steps.WidestBins, "fit_seconds")
    monkeypatch.delattr(own_steps.NearestMean, "memory_bytes")
    default = planned(drawn, tmp_path)

    def more(rule, resource):
        return declared[rule][resource] - default[rule][resource]

    assert more("extract_descriptors", "mem_mb") == 50
    assert more("compress", "runtime") == pytest.approx(100, abs=1)
    assert more("fit_classifiers", "mem_mb") == 70


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cue": "OneRow"}, r"OneRow must return one row for each of \d+ keypoints"),
        ({"cue": "Fractions"}, "whole numbers from 0 to 255"),
        ({"cue": "Failing"}, r"line \d+ of .*own_steps.py. AttributeError"),
        ({"channel": "vector"}, r"an array of 4 numbers. It gave float64 of shape \(3,\)"),
    ],
)
def test_planning_finds_a_wrong_result(options, message, drawn, tmp_path):
    with pytest.raises(InputError, match=message):
        planned(drawn, tmp_path, **options)


@pytest.mark.slow
def test_a_cue_a_compressor_and_a_classifier_from_outside(drawn, tmp_path, monkeypatch):
    shutil.copy(own_steps.__file__, tmp_path / "my_steps.py")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    wrong = write_config(tmp_path, config(drawn, "my_steps", cue="OneRow"))
    assert "one row for each" in snakemake(tmp_path, "-n", "--configfile", wrong, fails=True)

    right = write_config(tmp_path, config(drawn, "my_steps"))
    listed = snakemake(tmp_path, "-n", "--configfile", right)
    for wildcards in (r"step=cue-\w+, shard=1of1", r"step=mine-\w+, split=split1"):
        assert re.search(wildcards, listed)
    snakemake(tmp_path, "--configfile", right)
    run, file = load_run(tmp_path / "results/own"), tmp_path / "results/own/model.cuefuse"
    model, images = Model.load(file), sorted(Path(drawn).glob("*/*.png"))
    accuracy = np.mean(model.predict(images) == np.array([path.parent.name for path in images]))
    # Colours alone cannot tell the shapes apart.
    assert min(run.scores["value"].min(), accuracy) > 1.4 / len(model.classes)

    with np.load(file) as stored:
        arrays = dict(stored)
    for name, change in (("bins", lambda bins: bins + 12), ("means", lambda means: means[1:])):
        (key,) = (key for key in arrays if key.endswith(f"/{name}"))
        np.savez(tmp_path / "changed.npz", **arrays | {key: change(arrays[key])})
        with pytest.raises(InputError, match=f"the array '{name}' of its my_steps:"):
            Model.load(tmp_path / "changed.npz")
