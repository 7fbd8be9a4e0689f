"""One small run: what it writes, what it reruns, and the model that it saves."""

import csv
import io
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cuefuse import Model
from cuefuse.core.errors import InputError
from cuefuse.core.storage import write_arrays
from cuefuse.cues.hue import Hue
from cuefuse.datasets.demo import draw_image
from cuefuse.pipeline.plan import plan_run
from cuefuse.settings.files import load_settings
from tests.workflow.running import SMALL, cuefuse, jobs, predictions, small_run

RESULTS = "results/small"
CLASSIFY_ONLY = {"fit_classifiers": 1, "export_model": 1, "write_results": 1}


def planned(directory, images, **config):
    return jobs(small_run(directory, images, "--dry-run", **{"save_model": "split1"} | config))


def test_scores_have_the_fixed_columns_and_follow_from_the_predictions(finished):
    scores = pd.read_csv(finished / RESULTS / "scores.csv")
    assert list(scores) == ["dataset", "experiment", "split", "size", "metric", "value"]
    accuracy = scores.query("metric == 'accuracy'").set_index("experiment")
    assert accuracy["size"].tolist() == [40, 40, 40, 120, 2520, 90]
    for name, own in predictions(finished).groupby("experiment"):
        right = own["path"].str.split("/").str[0] == own["predicted"]
        assert accuracy.loc[name, "value"] == pytest.approx(right.mean())


def test_every_job_leaves_a_log_and_a_benchmark(finished):
    for order in (finished / "results/_cache/jobs").glob("*/*.json"):
        log = finished / "results/_logs" / order.parent.name / f"{order.stem}.log"
        assert "Finished" in log.read_text() and log.with_suffix(".tsv").exists()


def test_second_run_does_nothing_even_without_snakemakes_records(again, drawn):
    assert planned(again, drawn) == {}
    shutil.rmtree(again / ".snakemake")
    assert planned(again, drawn) == {}


def test_changing_c_reruns_no_descriptor_and_going_back_restores_the_scores(again, drawn):
    before = predictions(again)
    assert jobs(small_run(again, drawn, classifier={"C": 0.01})) == CLASSIFY_ONLY
    assert not predictions(again).equals(before)
    shutil.rmtree(again / ".snakemake")
    assert jobs(small_run(again, drawn, save_model="split1")) == {"write_results": 1}
    assert predictions(again).equals(before)


def test_changing_one_dictionary_redoes_only_its_words(again, drawn):
    earlier = set(again.glob("results/_cache/jobs/*/*.json"))
    expected = CLASSIFY_ONLY | {"learn_dictionaries": 1, "encode_images": 2}
    assert planned(again, drawn, steps={"hue_words": {"size": 41}}) == expected
    orders = [
        json.loads(p.read_text()) for p in set(again.glob("results/_cache/jobs/*/*.json")) - earlier
    ]
    tasks = {order["stage"]: len(order["tasks"]) for order in orders}
    # Of the six experiments, two do not use hue.
    assert tasks == {"dictionaries": 1, "encodings": 1, "scores": 4, "models": 1}


def test_a_changed_algorithm_redoes_only_what_depends_on_it(again, drawn, monkeypatch):
    earlier = set(again.glob("results/_cache/jobs/*/*"))
    monkeypatch.setattr(Hue, "version", Hue.version + 1)
    plan_run(load_settings(SMALL | {"images": str(drawn)}), again / "results")
    new = [
        path.name
        for path in set(again.glob("results/_cache/jobs/*/*")) - earlier
        if "split" not in path.name
    ]
    assert len(new) == 5 and all("hue" in name and "shape" not in name for name in new)


def test_moved_images_are_not_described_again(again, images):
    assert planned(again, images) == {"write_results": 1}


def test_replaced_image_with_an_older_date_is_noticed(again, images):
    planned(again, images)
    path = images / predictions(again)["path"][0]
    Image.fromarray(draw_image("red", "star", 99)[0]).save(path)
    os.utime(path, (0, 0))
    found = planned(again, images)
    assert found.pop("encode_images") <= 2 and found == CLASSIFY_ONLY


def test_with_frozen_dictionaries_a_new_image_reruns_only_its_shard(again, images):
    Image.fromarray(draw_image("red", "star", 99)[0]).save(images / "red_star/added.png")
    assert planned(again, images)["learn_dictionaries"] == 3
    assert planned(again, images, freeze_dictionaries=True) == CLASSIFY_ONLY | {"encode_images": 1}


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
        next(again.glob("results/_cache/encodings/*.npz")),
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
    monkeypatch.setattr("cuefuse.core.storage.FORMAT_VERSION", 0)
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
    ],
)
def test_a_mistake_on_the_command_line_is_one_sentence(tmp_path, arguments):
    done = cuefuse(*arguments, fails=True, cwd=tmp_path)
    assert done.stderr.startswith("cuefuse: error: ") and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
