import logging

import pytest

from cuefuse.config.documents import read_config
from cuefuse.config.experiments import build_experiments, check_names
from cuefuse.config.merge import for_dataset, load_settings
from cuefuse.config.registry import as_settings, from_settings
from cuefuse.errors import InputError
from cuefuse.home import HOME


def experiments(config, dataset="soccer"):
    settings = for_dataset(load_settings(config), dataset)
    check_names(settings, [settings])
    return {experiment.name: experiment for experiment in build_experiments(settings, dataset)}


def with_channel(step):
    return {"experiments": {"mine": {"channels": [step]}}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"imagez": "x"}, "Unknown setting 'imagez'. Did you mean 'images'"),
        ({"split": {"trian": 5}}, "split: Unknown setting 'trian'. Did you mean 'train'"),
        ({"split": {"train": 2.5}}, "neither a count nor a fraction"),
        ({"splits": 0}, "splits: 0 is not allowed; expected greater than or equal to 1"),
        ({"name": "../up"}, "name: '../up' must be a short file name"),
        ({"name": "reference"}, "published tables"),
        ({"datasets": "socer"}, "unknown data set 'socer'. Allowed: soccer"),
        (
            {"steps": {"grid": {"stepp": 3}}},
            "steps.grid: Unknown setting 'stepp'.* bin_sizes, step",
        ),
        ({"steps": {"gird": {"step": 3}}}, "steps.gird: .*'type'"),
        ({"steps": {"unused": {"type": "sfit"}}}, "Unknown step type 'sfit'. Did you mean 'sift'"),
        ({"steps": {"shape": {"levels": 4}}}, "steps.shape.levels: 4 is not allowed"),
        ({"steps": {"shape": {"layout": ["7x1"]}}}, "steps.shape.layout: '7x1' is not"),
        ({"steps": {"shape": {"words": "sift"}}}, "needs words, but 'sift' gives descriptors"),
        ({"steps": {"keypoints": {"samplers": ["keypoints"]}}}, "in a circle"),
        ({"steps": {"keypoints": {"shares": [1]}}}, "1 shares for 3 samplers"),
        ({"steps": {"compact_shape": {"size": 9000}}}, "size 9000 is more than the input's 8400"),
        ({"classifier": {"C": -1}}, "classifier.C: -1 is not allowed"),
        ({"classifier": {"weights": "best"}}, "'equal' or 'tuned'"),
        (
            {"experiments": {"sift": {"chanels": []}}},
            "experiments.sift: Unknown setting 'chanels'.* channels",
        ),
        ({"experiments": {"sift": {"set": {"hue.patch": 3}}}}, "'hue', which it does not use"),
        ({"experiments": {"sift": {"sweep": {"size": [3]}}}}, "must be STEP.SETTING"),
        (with_channel("shap"), "Unknown step 'shap'. Did you mean 'shape'"),
        (with_channel({"type": "nowhere:Cue"}), "Cannot import step type"),
        (
            with_channel(
                {"type": "intersection", "input": {"type": "pca", "input": "shape", "size": 5}}
            ),
            "needs histograms.*'linear'",
        ),
        ({"only": "sfit"}, "only: Unknown experiment 'sfit'"),
        ({"extends": "elfiky"}, "Did you mean 'elfiky2012'"),
        ({"per_dataset": {"soccer": {"name": "x"}}}, "belongs to the whole run"),
    ],
)
def test_a_bad_setting_is_named(config, message):
    with pytest.raises(InputError, match=message):
        experiments(config)


@pytest.mark.parametrize(
    "path", sorted((HOME / "config").rglob("*.yaml")), ids=lambda path: path.stem
)
def test_shipped_configs_build_and_survive_being_stored(path):
    settings = load_settings(read_config(path), [path])
    assert settings.name == {"config": "demo"}.get(path.stem, path.stem)
    for dataset in settings.datasets or ["soccer"]:
        built = build_experiments(for_dataset(settings, dataset), dataset)
        assert built
        for experiment in built:
            assert (
                from_settings(as_settings(experiment.classifier)).key == experiment.classifier.key
            )


def test_a_setting_changes_only_the_keys_that_depend_on_it():
    before, after = experiments({}), experiments({"steps": {"hue": {"patch": 9}}})
    changed = [name for name in before if before[name].classifier.key != after[name].classifier.key]
    assert changed == ["hue", "late_fusion", "pyramid", "compact_pyramid"]


def test_sweeps_multiply_and_choices_nest():
    experiment = {
        "channels": ["shape"],
        "sweep": {"shape.levels": [0, 1]},
        "choose": {"shape_words.size": [5, 7]},
    }
    built = experiments({"experiments": {"mine": experiment}})
    assert list(built) == ["mine@0", "mine@1"]
    assert [option.length_for(2) for option in built["mine@1"].classifier.options] == [25, 35]


def test_an_extension_has_its_own_name_and_the_last_word(tmp_path):
    (tmp_path / "base.yaml").write_text(
        "name: base\nextends: default\nper_dataset: {soccer: {seed: 5, splits: 2}}"
    )
    settings = load_settings({"extends": "base.yaml", "seed": 9}, [tmp_path / "mine.yaml"])
    assert settings.name == "mine"
    assert (for_dataset(settings, "soccer").seed, for_dataset(settings, "soccer").splits) == (9, 2)


def test_run_is_named_after_its_images(tmp_path):
    assert load_settings({"images": f"{tmp_path}/2024/"}).name == "2024"
    assert load_settings({"name": 2024}).name == "2024"


def test_rows_are_added_through_every_level_and_null_drops_a_table(tmp_path):
    (tmp_path / "first.yaml").write_text(
        "extends: fernando2012\ntables: {table1: null, table2: {add_rows: [{experiment: lr}]}}"
    )
    added = {"table2": {"add_rows": [{"experiment": "cpk", "paper": {"soccer": 77}}]}}
    settings = load_settings({"extends": str(tmp_path / "first.yaml"), "tables": added})
    *inherited, first, second = settings.tables["table2"].rows
    assert len(inherited) == 20 and list(settings.tables) == ["table2", "table3", "table4"]
    assert (first.experiment, first.ours, first.paper) == ("lr", True, {"soccer": None})
    assert (second.ours, second.paper) == (False, {"soccer": 77})
    again = load_settings(settings.model_dump(exclude_unset=True) | {"extends": []})
    assert again.tables == settings.tables


def test_replacing_inherited_rows_is_said(monkeypatch):
    said, rows = [], [{"experiment": "lr"}]
    monkeypatch.setattr(logging.getLogger("cuefuse.workflow"), "warning", lambda *a: said.append(a))
    settings = load_settings({"extends": "fernando2012", "tables": {"table2": {"rows": rows}}})
    assert len(settings.tables["table2"].rows) == len(said) == 1 and "add_rows" in said[0][0]


@pytest.mark.parametrize("entry", [None, {"add_rows": [{"experiment": "lr"}]}])
def test_a_misspelt_table_cannot_be_dropped_or_extended(entry):
    with pytest.raises(InputError, match="Did you mean 'table"):
        load_settings({"extends": "fernando2012", "tables": {"tabel2": entry}})
