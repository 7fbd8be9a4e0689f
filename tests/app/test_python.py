"""`cuefuse.train`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from cuefuse import Model, train
from cuefuse.app.api import _write_table
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize, load_image, save_image
from cuefuse.images.rasters import PixelSettings
from tests.datasets.reading import read_table
from tests.reporting.test_marking import COLOUR_ALONE, colours
from tests.running import SMALL

BLANK = np.zeros((9, 9), np.uint8)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["absent"], {}, "absent does not exist"),
        (["."], {"preset": "fsat"}, "Did you mean 'fast'"),
        (["."], {"splitz": 1}, "Unknown setting 'splitz'"),
        (["."], {"cores": 0}, "cores must be"),
        ([".", ["a"]], {}, "brings its own labels"),
        ([[BLANK]], {}, "labels must be a sequence"),
        ([[BLANK] * 3, ["a", "b"]], {}, "3 images and 2 labels"),
        ([[BLANK] * 2, ["a", np.nan]], {}, "Image 1 has no label"),
        ([[BLANK] * 2, np.eye(2)], {}, "is a matrix"),
        ([[BLANK] * 2, [[0, 1], [1, 0]]], {}, "is a matrix"),
        ([[BLANK, "absent.png"], ["a", "b"]], {}, "Image 1: absent.png is no file"),
        ([[BLANK, np.zeros(5)], ["a", "b"]], {}, "Image 1: An image must be"),
        ([pd.DataFrame({"file": ["a"]})], {}, "needs the columns"),
        ([[BLANK, BLANK + 1], ["a", "a"]], {"preset": "fast"}, "1 class with images"),
    ],
)
def test_mistakes_are_named(arguments, settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        train(*arguments, **settings)
    assert not list(tmp_path.iterdir())


def test_images_in_memory_are_written_as_prediction_reads_them(rgb, tmp_path):
    translucent = np.dstack([rgb, rgb[..., 0]])
    sources = [rgb, rgb[..., 0], translucent, Image.fromarray(rgb).convert("P"), rgb / 255]
    sources += [rgb.astype(np.uint16) * 257, rgb[..., 0].astype(int), rgb.transpose(2, 0, 1)]
    for index, source in enumerate(sources):
        file, size = save_image(source, tmp_path / str(index)), WorkingSize(64)
        assert_array_equal(load_image(file, size), load_image(source, size))


@pytest.mark.parametrize(
    ("dtype", "n_bands"), [(np.uint16, 4), (np.float32, 4), (np.uint8, 4), (np.uint16, 6)]
)
def test_an_array_s_further_bands_are_read_as_a_tiff_s(random, tmp_path, dtype, n_bands):
    array, size = random.integers(1, 250, (20, 30, n_bands)).astype(dtype), WorkingSize(30)
    file = save_image(array, tmp_path / "0")
    rule = PixelRule(choice=PixelSettings(bands=[4, 1, 2], range=(0, 255)))
    for source in (array, file):
        assert_array_equal(load_image(source, size, rule), array[..., [3, 0, 1]])
        if (n_bands, dtype) == (4, np.uint16):
            with pytest.raises(ValueError, match="4 bands of data"):
                load_image(source, size)


def test_a_deep_array_s_opacity_is_cached(rgb, tmp_path):
    array, size = (
        np.dstack([rgb, 255 * (rgb[..., 0] > 120)]).astype(np.uint16) * 257,
        WorkingSize(64),
    )
    assert_array_equal(load_image(save_image(array, tmp_path / "0"), size), load_image(array, size))


@pytest.mark.parametrize(
    "labels", [["a,b", '"', "NA"], [7, 8, 10], ["a", "b", "a b"], [["a;b", "c"], [], ["c"]]]
)
def test_labels_reach_the_workflow_as_given(labels, tmp_path):
    settings = _write_table([BLANK] * 3, labels, tmp_path / "t.csv", {})
    found = read_table(tmp_path / "t.csv", **settings)
    read = [[found.classes[i] for i in np.flatnonzero(row)] for row in found.labels.positive]
    assert read == [each if isinstance(each, list) else [str(each)] for each in labels]


@pytest.mark.slow
def test_a_folder_or_its_paths_give_the_commands_model(finished, again, drawn):
    settings = SMALL | {"extends": "default", "split": {"train": 0.7}, "save_model": "split1"}
    model = train(drawn, out=again / "m", workdir=again, **settings)
    assert (again / "m").read_bytes() == (finished / "results/small/model.cuefuse").read_bytes()

    manifest = pd.read_parquet(finished / "results/small/manifest.parquet")
    frame = pd.DataFrame({"path": manifest["path"], "label": manifest["labels"].str[0]})
    frame["split"] = manifest["splits"].str[0]
    shuffled = frame.sample(frac=1, random_state=0)
    other = train(shuffled, table={"folder": drawn}, **settings | {"only": "late_fusion"})
    images = sorted(drawn.glob("*/00.png"))
    assert isinstance(other, Model) and other.classes == model.classes
    assert_array_equal(other.decision_function(images), model.decision_function(images))


@pytest.mark.slow
def test_labels_that_are_numbers_are_answered_as_numbers(random, tmp_path):
    y = np.repeat([0, 10, 2], 8)
    images = colours(random, np.arange(24) // 8, 3)
    train(images, y[:, None], out=tmp_path / "m", **COLOUR_ALONE)
    model = Model.load(tmp_path / "m")
    assert model.classes == [0, 2, 10] and model.predict(images, unknown=0).dtype.kind == "i"
    assert np.mean(model.predict(images, find=10, false_alarms=0.1, unknown=0) == y) == 1
    assert model.predict([images[0], BLANK]).tolist() == [0, "unknown"]
    assert model.explain(images[0], label=2).label == 2 and model.similar(images[0])[0].label == 0
