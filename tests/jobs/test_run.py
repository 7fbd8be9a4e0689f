"""One small run: what it writes and refuses, and the model that it saves."""

import csv
import io
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cuefuse import Model
from cuefuse.errors import InputError
from cuefuse.storage.npz import write_arrays
from tests.running import STAGES, cuefuse, predictions, small_run, stored_files

RESULTS = "results/small"


def test_scores_have_the_fixed_columns_and_follow_from_the_predictions(finished):
    scores = pd.read_csv(finished / RESULTS / "scores.csv")
    assert list(scores) == ["dataset", "experiment", "split", "size", "metric", "value", "images"]
    accuracy = scores.query("metric == 'accuracy'").set_index("experiment")
    assert accuracy["size"].tolist() == [30, 80]
    for name, rows in predictions(finished).groupby("experiment"):
        right = rows["path"].str.split("/").str[0] == rows["predicted"]
        assert accuracy.loc[name, "images"] == len(rows)
        assert accuracy.loc[name, "value"] == pytest.approx(right.mean())


def test_every_job_leaves_a_log_and_a_benchmark(finished):
    for stage in STAGES:
        logs = [finished / "results/_logs" / file for file in stored_files(finished, stage)]
        assert logs and all("Finished" in log.with_suffix(".log").read_text() for log in logs)
        assert all(log.with_suffix(".tsv").exists() for log in logs)


@pytest.mark.parametrize(
    ("damage", "config", "message"),
    [
        (shutil.rmtree, {}, "does not exist"),
        (lambda images: (images / "red_star/00.png").write_text("x"), {}, "red_star/00.png"),
        (
            lambda images: [path.unlink() for path in images.glob("red_star/0[1-9].png")],
            {},
            "red_star: 1",
        ),
        (
            lambda images: None,
            {"steps": {"hue_words": {"size": 5000}}},
            "hue_words.size is 5000, but at most 3000",
        ),
        (lambda images: None, {"sead": 1}, "Did you mean 'seed'"),
    ],
)
def test_a_mistake_gives_one_message_and_no_output(tmp_path, images, damage, config, message):
    damage(images)
    output = small_run(tmp_path / "run", images, fails=True, **config)
    assert output.count("cuefuse: error:") == 1 and message in output and "Traceback" not in output
    assert not (tmp_path / "run/results").exists()


def test_truncated_intermediate_is_named_and_the_old_results_stay(again, drawn):
    before, shard = (
        (again / RESULTS / "scores.csv").read_bytes(),
        next(again.glob("results/_cache/*/pyramids/hues-*.npz")),
    )
    os.truncate(shard, shard.stat().st_size // 2)
    output = small_run(again, drawn, fails=True, classifier={"C": 2})
    assert f"{shard.name} is damaged. Remove it" in output
    assert (again / RESULTS / "scores.csv").read_bytes() == before


@pytest.fixture
def model_file(finished):
    return finished / RESULTS / "model.cuefuse"


def test_reloaded_model_gives_the_workflows_scores(finished, drawn, model_file):
    expected, model = (
        predictions(finished).query("experiment == 'late_fusion'"),
        Model.load(model_file),
    )
    paths = [drawn / path for path in expected["path"]]
    assert_allclose(model.decision_function(paths), list(expected["scores"]), atol=1e-6)
    assert model.predict(np.asarray(Image.open(path)) for path in paths).tolist() == list(
        expected["predicted"]
    )
    assert_allclose(model.predict_proba(paths[0]).sum(axis=1), [1])
    assert model.predict([]).shape == (0,)


def test_featureless_and_odd_images_get_finite_scores(model_file):
    odd = [np.zeros(shape, np.uint8) for shape in ((8, 8), (1, 1, 3), (20, 4000), (50, 50, 4))]
    assert np.isfinite(Model.load(model_file).decision_function(odd)).all()


def test_foreign_and_newer_files_get_one_line(tmp_path, model_file, monkeypatch):
    (tmp_path / "cut").write_bytes(model_file.read_bytes()[:5000])
    (tmp_path / "text").write_text("hello")
    write_arrays(tmp_path / "other", [("x", {"y": np.ones(2)})])
    for name in ("cut", "text", "other"):
        with pytest.raises(InputError, match=f"{name} is not a cuefuse model"):
            Model.load(tmp_path / name)
    monkeypatch.setattr("cuefuse.storage.files.FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Upgrade cuefuse"):
        Model.load(model_file)


def test_predict_names_the_unreadable_and_labels_the_rest(images, model_file):
    (images / "red_star/broken.jpg").write_text("x")
    shutil.copy(images / "red_disc/00.png", images / "red_star/猫, 'a'.png")
    done = cuefuse(
        "predict", model_file, images / "red_star", "absent.png", "--top", "2", fails=True
    )
    heading, *rows = csv.reader(io.StringIO(done.stdout))
    assert heading == ["path", "label", "score"] and len(rows) == 18
    assert rows[-1][0].endswith("猫, 'a'.png") and float(rows[0][2]) >= float(rows[1][2])
    assert [line.count("cannot read") for line in done.stderr.splitlines()] == [1, 1]
    assert "broken.jpg" in done.stderr and "absent.png" in done.stderr


def test_predict_can_be_unsure(drawn, model_file):
    done = cuefuse("predict", model_file, drawn / "red_star/00.png", "--unsure", "1")
    assert done.stdout.splitlines()[1].split(",")[1] == "unsure" and not done.stderr


def test_explain_writes_a_picture(drawn, model_file, tmp_path):
    done = cuefuse("explain", model_file, drawn / "red_star/00.png", "--out", tmp_path / "why.png")
    assert "hue_words" in done.stdout and Image.open(tmp_path / "why.png").width > 500


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", "absent.cuefuse", "."],
        ["train", "absent", "--out", "m"],
        ["train", ".", "--out", "m", "--config", "splitz=2"],
        ["train", ".", "--out", "m", "--preset", "fast"],
        ["train", ".", "--out", "."],
        ["train", ".", "--out", "m", "--config", "save_model=null"],
    ],
)
def test_a_mistake_on_the_command_line_is_one_sentence(tmp_path, arguments):
    done = cuefuse(*arguments, fails=True, cwd=tmp_path)
    assert done.stderr.startswith("cuefuse: error: ") and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
