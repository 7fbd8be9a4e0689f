"""Programs written against a release must keep working."""

import importlib
import json

import pytest

from tests.migrations.record import config_keys
from tests.running import cuefuse, snakemake

IMPORTS = {
    "cuefuse": "AIB DITC LRFFClassifier Model dense_sift intersection_kernel",
    "cuefuse.compression.estimators": "PCA PLS",
    "cuefuse.cues.local": "LocalCue",
    "cuefuse.home": "HOME",
    "cuefuse.steps": "Channel Classifier Cue Dictionary ImageStep Sampler SetStep State Step "
    "Vectors Words",
}
FLAGS = {
    "train": "--out --preset --cores --configfile --config --profile --workdir fast accurate deep",
    "predict": "--top --unsure --cores",
    "explain": "--out --label",
}
RULES = (
    "all default download sample_descriptors learn_dictionaries encode_images fit_classifiers "
    "export_model write_results"
)


@pytest.mark.parametrize("module", IMPORTS)
def test_imports(module):
    found = importlib.import_module(module)
    assert [name for name in IMPORTS[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    usage = cuefuse(command, "--help").stdout
    assert [flag for flag in FLAGS[command].split() if flag not in usage] == []


def test_config_keys_and_step_types(release):
    today = config_keys()
    for section, keys in json.loads((release / "config_keys.json").read_text()).items():
        assert set(keys) <= set(today[section]), section


def test_rule_names(tmp_path):
    assert set(RULES.split()) <= set(snakemake(tmp_path, "--list-rules").split())


@pytest.mark.parametrize("release", [1], indirect=True)
def test_predicting_and_explaining_with_a_released_model(release):
    answers = json.loads((release / "answers.json").read_text())["svm"]
    model, image = "models/svm.cuefuse", "new/blue_star/50.png"
    best, label = max(zip(answers["probabilities"][0], answers["classes"], strict=True))
    heading, row = cuefuse("predict", model, image, "--cores", "1", cwd=release).stdout.split()
    assert heading == "path,label,score" and row.startswith(f"{image},{label},")
    assert float(row.split(",")[2]) == pytest.approx(best, abs=0.05)
    explained = cuefuse("explain", model, image, "--out", "why.png", cwd=release).stdout
    assert explained.startswith(f"{label}: probability") and (release / "why.png").exists()
