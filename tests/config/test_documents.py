"""Settings as they are written and typed: none vanishes, and `train` and `run` agree."""

import pytest

from cuefuse.app.command import snakemake_command
from cuefuse.config.merge import read_settings
from cuefuse.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text="", *pairs, **options):
        (file := tmp_path / "mine.yaml").write_text(text)
        settings = read_settings([file], pairs, **options)
        passed = snakemake_command([word for pair in pairs for word in ("--config", pair)])
        through_run = passed[passed.index("--config") + 1 :] if pairs else []
        assert read_settings([file], through_run, **options) == settings
        return settings

    return read


@pytest.mark.parametrize("name", ["2024_06", "2024-13-45", "007", "1.10", "no", "1e3", "12:30"])
def test_names_stay_as_written(read, name):
    assert read(f"name: {name}").name == read("", f"images={name}").name == name
    assert read("", f"table.label={name}").table.label == name


def test_typed_keys_add_up(read, tmp_path):
    (tmp_path / "base.yaml").write_text("split: {train: 0.5}")
    for found in (
        read("", "split.train=0.5", "split.test=3"),
        read("split: {train: 0.5}", "split.test=3"),
        read("extends: base.yaml", "split={test: 3}"),
    ):
        assert (found.split.train, found.split.test) == (0.5, 3)
    assert read("split: {train: 0.5}", "split.folds=4").split.folds == 4
    assert read("w2c: a.mat", "w2c=null").w2c is None
    assert read("", "exclude=*_mask.png,[ab]*").exclude == ["*_mask.png", "[ab]*"]
    changed = read("", "experiments.sift.set.shape_words.size=9").experiments["sift"]
    assert changed.set == {"shape_words.size": 9}


def test_extending_one_s_own_config_keeps_the_defaults(read, tmp_path):
    (tmp_path / "base.yaml").write_text("steps: {grid: {step: 9}}")
    extended = read("extends: base.yaml")
    assert extended.steps["grid"] == {"type": "grid", "step": 9} and "sift" in extended.experiments
    assert list(read("extends: base.yaml", default="accurate").experiments) == ["accurate"]
    assert "fast" not in read("extends: deep", default="fast").experiments


LAUGHS = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("table: {group: site}\nseed: 1\ntable: {case: merge}", "'table' is on lines 1 and 3"),
        ("steps: &a {grid: *a}", "an anchor holds itself"),
        (LAUGHS, "limit of 100,000 values"),
        ("a: " + "[" * 2000, "nested more than 40"),
        ("#" * 300_000, "limit of 250 kB"),
        ("seed: !!int x", "invalid literal"),
        ("- a", "key: value"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_gets_one_line(read, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("steps: {grid: {type: grid}}", "steps.grid.type=grid"),
        ("steps: {grid: {bin_sizes: [3]}}", "steps.grid.bin_sizes=[3]"),
        ("experiments: {sift: {channels: [hues]}}", "experiments.sift.channels=[hues]"),
        ("split: {test: 3}", "split.test=3"),
        ("split: {folds: 3}", "split={folds: 3}"),
    ],
)
def test_a_change_means_the_same_in_any_place(tmp_path, text, pair):
    base, second, child = (tmp_path / f"{name}.yaml" for name in ("base", "second", "child"))
    base.write_text("extends: default\nsplit: {train: 5}\nsteps: {grid: {step: 9}}")
    second.write_text(text)
    child.write_text(f"extends: base.yaml\n{text}")
    ways = ([base], [pair]), ([base, second], []), ([child], [])
    first, *others = (read_settings(*w).model_dump(exclude={"name", "extends"}) for w in ways)
    assert others == [first, first] and first != read_settings([base], []).model_dump(
        exclude={"name", "extends"}
    )
