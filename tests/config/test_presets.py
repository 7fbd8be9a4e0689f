import pytest

from cuefuse.app.trainer import Request, _settings
from cuefuse.config.experiments import build_experiments
from cuefuse.config.merge import load_settings
from cuefuse.errors import InputError
from cuefuse.home import PRESETS
from cuefuse.networks.tiles import TileTokens
from cuefuse.networks.tokens import Network


@pytest.fixture
def trained(tmp_path):
    """Return the experiment that `train` would save."""

    def plan(pairs="", preset=None):
        request = Request(tmp_path, tmp_path / "m", tmp_path, preset, [], pairs.split(), [])
        return build_experiments(_settings(request), "photos")[-1]

    return plan


@pytest.mark.parametrize("preset", PRESETS)
def test_a_named_preset_trains_its_own_experiment(trained, preset):
    assert trained(preset=preset).name == preset


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ("", "auto"),
        ("splits=1 mirror=true image_size=200", "auto"),
        ("steps.network.model=facebook/dinov2-base", "auto"),
        ("only=texture", "texture"),
        ("classifier.C=1", "auto"),
        ("only=accurate", "accurate"),
        ("freeze_dictionaries=true", "auto"),
    ],
)
def test_settings_amend_the_default(trained, pairs, expected):
    assert trained(pairs).name == expected


@pytest.mark.parametrize("pair", ["steps.object.power=0", "experiments.accurate.classifier.C=1"])
def test_another_preset_s_names_are_refused(trained, pair):
    with pytest.raises(InputError, match="Add --preset accurate"):
        trained(pair)
    assert trained(pair, "accurate").name == "accurate"


def test_the_run_s_classifier_settings_hold_for_the_fusion(trained):
    fusion = trained("classifier.balanced=false classifier.C=1 classifier.max_exact=9").classifier
    assert (fusion.balanced, fusion.C, fusion.max_exact) == (False, (1,), 9)


@pytest.mark.parametrize(
    ("pairs", "preset", "is_tiled"),
    [
        ("", None, False),
        ("tiles=true", None, True),
        ("tiles=true", "best", True),
        ("tiles=true", "pretrained", False),
        ("", "detail", True),
        ("one_class=true", None, False),
        ("one_class=true", "detail", True),
    ],
)
def test_tiles_are_seen_where_asked_for_and_the_picture_is_large_enough(
    trained, pairs, preset, is_tiled
):
    experiment = trained(pairs, preset)
    assert any(isinstance(step, TileTokens) for step in experiment.classifier.walk()) == is_tiled
    assert experiment.size.of(4000, 3000) == ((2688, 2016) if is_tiled else (360, 270))


def test_a_larger_network_input_is_not_made_from_a_shrunk_picture(trained):
    assert min(trained("steps.network.side=448").size.of(4000, 3000)) >= 448
    assert trained(preset="accurate").size.least_side == 0


def test_one_setting_changes_the_network(trained):
    auto = trained("steps.network.model=facebook/dinov2-base").classifier
    assert {step.width for step in auto.walk() if isinstance(step, Network)} == {768}
    deep = trained("steps.pretrained.model=facebook/dinov2-large", "deep").classifier
    assert deep.channels[0].length == 2048


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"among": ["sift", "hew"]}, "Did you mean 'hue'"),
        ({"among": ["sift"], "channels": ["shape"]}, "or else `among`"),
        ({"among": ["mine"]}, "Unknown experiment 'mine'"),
        ({"among": ["sift"], "classifier": {"C": 1}}, "takes no classifier"),
        ({}, "give channels"),
    ],
)
def test_slips_in_among_are_named(experiment, message):
    with pytest.raises(InputError, match=message):
        config = {"extends": "default", "experiments": {"mine": experiment}}
        build_experiments(load_settings(config), "photos")


def test_a_network_s_folder_is_found_from_where_the_command_was_typed(tmp_path):
    (tmp_path / "mine").mkdir()
    for model, expected in (("mine", str(tmp_path / "mine")), ("a/b", "a/b")):
        config = {"extends": "pretrained", "steps": {"network": {"model": model}}}
        assert load_settings(config, launched_in=tmp_path).steps["network"]["model"] == expected


@pytest.mark.parametrize("preset", ["fast", "accurate", "deep", "auto", "best", "detail"])
def test_a_row_of_the_presets_table_is_the_preset_itself(preset):
    settings = load_settings({"extends": "beyond"})
    (row,) = (r for r in settings.tables["presets"].rows if (r.label or r.experiment) == preset)
    (shown,) = (e for e in build_experiments(settings, "soccer") if e.name == row.experiment)
    (own,) = build_experiments(load_settings({"extends": preset}), "soccer")
    assert (shown.classifier.key, shown.size) == (own.classifier.key, own.size)
