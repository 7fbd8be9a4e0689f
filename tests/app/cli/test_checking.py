"""What follows a first model: evaluating it, strangers, sorting, and corrected labels."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cuefuse import Model, load_run
from cuefuse.app.cli import main
from cuefuse.datasets.demo import draw_image
from cuefuse.model.predictor import Predictor
from tests.model.test_file import STORED, rewritten, with_type
from tests.running import jobs, small_run

RESULTS = "results/small"


@pytest.fixture
def model(finished):
    return finished / RESULTS / "model.cuefuse"


@pytest.fixture
def command(capsys, monkeypatch):
    """Run in this process, whose allocator is not ours to tune."""
    for module in ("predict", "evaluate"):
        monkeypatch.setattr(f"cuefuse.app.cli.{module}.tune_memory", lambda: None)

    def run(*arguments, fails=False):
        code, printed = main(list(map(str, arguments))), capsys.readouterr()
        assert bool(code) == fails, printed.err
        return printed

    return run


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


@pytest.fixture
def new(tmp_path, drawn):
    """Two known classes, one only under `test`; an unknown class; and an image of training."""
    folders = {"train/red_star": "red_star", "test/Blue_Disc": "blue_disc", "train/oak": "red_disc"}
    for folder, kind in folders.items():
        (tmp_path / "new" / folder).mkdir(parents=True)
        for seed in range(50, 56):
            image = Image.fromarray(draw_image(*kind.split("_"), seed)[0])
            image.save(tmp_path / "new" / folder / f"{seed}.png")
    return tmp_path / "new"


def test_evaluate_agrees_with_predict_and_names_what_it_cannot_score(command, model, new, finished):
    manifest = load_run(finished / RESULTS).manifest
    seen = manifest[manifest["splits"].str[0] == "train"].query("path.str.startswith('red_star')")
    root = load_run(finished / RESULTS).settings.images
    shutil.copy(f"{root}/{seen['path'].iloc[0]}", new / "train/red_star/old.png")
    printed = command("evaluate", model, new, "--out", out := new.parent / "out")
    assert "oak (6 images)" in printed.err and "trained on 1 of these 13" in printed.err
    assert "95% interval" in printed.out

    (new / "train/red_star/old.png").unlink()
    answers = table(command("predict", model, new / "train/red_star", new / "test", "--unknown", 0))
    truth = answers["path"].str.split("/").str[-2].str.lower()
    right = (answers["label"] == truth).groupby(truth)
    scores = pd.read_csv(out / "scores.csv")
    assert_allclose(scores["value"], [right.sum().sum() / 12, right.mean().mean()])
    by_class = pd.read_csv(out / "class_scores.csv").dropna().set_index("class")["value"]
    assert by_class.to_dict() == pytest.approx(right.mean().to_dict())
    for name in ("scores.csv", "class_scores.csv"):
        assert list(pd.read_csv(out / name)) == list(pd.read_csv(finished / RESULTS / name))
    assert "Confusion matrix" in (out / "report.html").read_text()


def test_evaluate_takes_one_class_or_a_table_and_replaces_only_its_own(command, model, new, again):
    (new / "t.csv").write_text("file;label;split\ntrain/red_star/50.png;red_star;test\n")
    for images in ([new / "test"], [new / "t.csv", "--config", "table.path=file"]):
        assert "1 of its 9 classes" in command("evaluate", model, *images, "--out", new / ".o").out
    refused = command("evaluate", model, new, "--out", again / RESULTS, fails=True)
    assert "did not write" in refused.err
    assert (
        "Unknown setting" in command("evaluate", model, new, "--config", "seed=1", fails=True).err
    )
    shutil.rmtree(new / "train/red_star")
    assert "knows none" in command("evaluate", model, new / "train", fails=True).err


def test_strangers_are_unknown_and_sorted_apart(command, model, new, rgb):
    Image.fromarray(rgb).save(new / "texture.png")
    for _ in range(2):
        answers = table(
            command("predict", model, new, "--unknown", 0.05, "--sort-into", new / "by")
        )
    assert list(answers) == ["path", "label", "score", "novelty"] and len(answers) == 19
    stranger = answers.loc[answers["novelty"].idxmax()]
    assert stranger["path"].endswith("texture.png") and stranger["label"] == "unknown"
    assert (answers["label"] == "unknown").sum() <= 4
    copies = pd.Series([path.parent.name for path in new.glob("by/*/*")])
    assert copies.value_counts().to_dict() == answers["label"].value_counts().to_dict()


def test_by_default_blanks_and_strangers_are_unknown(command, model, new, rgb, random):
    blanks = [np.full((80, 80, 3), colour, np.uint8) for colour in (0, 255, (255, 0, 0))]
    blanks.append(random.integers(0, 9, (80, 80), np.uint8))
    loaded, released = Model.load(model), Model.load(STORED / "format1-svm.cuefuse")
    assert set(loaded.predict([*blanks, rgb])) == set(released.predict(blanks)) == {"unknown"}
    assert "unknown" not in [*loaded.predict([*blanks, rgb], unknown=0), *released.predict(rgb)]
    assert loaded.explain(blanks[0]).is_unknown and not released.explain(rgb).is_unknown
    Image.fromarray(rgb).save(new / "texture.png")
    answers = table(command("predict", model, new))
    assert list(answers) == ["path", "label", "score"]
    assert answers.query("label == 'unknown'")["path"].tolist() == [str(new / "texture.png")]
    loaded.classes[0] = "unknown"
    assert loaded.predict(rgb).tolist() == ["(unknown)"]


def test_a_released_model_says_what_it_lacks(command, new):
    released = STORED / "format1-svm.cuefuse"
    refused = command("predict", released, new, "--unknown", 0.1, fails=True)
    assert "Train it again" in refused.err and not refused.out
    assert "does not record" in command("evaluate", released, new).err
    assert "not recorded" in command("info", released).out
    (vector,) = Model.load(released).embed(STORED / "red_star.png")
    assert vector @ vector == pytest.approx(1)


def test_info_tells_the_score_and_imports_nothing(command, model, finished, tmp_path):
    scores = load_run(finished / RESULTS).scores.query("experiment == 'late_fusion'")
    told = " ".join(command("info", model).out.split())
    assert f"Score: {100 * scores['value'].iloc[1]:.1f}% mean class accuracy" in told
    assert "Preset: late_fusion" in told and "Training images: 54" in told and "red_star" in told
    assert (
        "'absent_module'"
        in command("info", rewritten(tmp_path / "m", with_type("absent_module:X"))).out
    )


def test_a_model_names_no_file_and_says_what_it_cannot_do_alone(command, model, new, drawn):
    shared = shutil.copy(model, new.parent / "shared")
    for text in (drawn.name, drawn.parent.name, ".png"):
        assert all(text.encode(code) not in shared.read_bytes() for code in ("utf-8", "utf-32-le"))
    with np.load(shared) as arrays:
        assert [name for name in arrays if name.startswith("seen/")] == ["seen/hashes"]
    with pytest.warns(UserWarning, match="work folder was not found"):
        assert Model.load(shared).similar(new / "train/red_star/50.png")[0].path == ""
    assert "work folder was not found" in command("evaluate", shared, new).err
    assert "work folder" not in command("evaluate", shared, new, "--workdir", model.parents[2]).err
    assert "no record" in command("evaluate", shared, new, "--workdir", new, fails=True).err


def test_classify_gives_everything_from_one_description(model, new, monkeypatch):
    loaded, files = Model.load(model), sorted(new.glob("train/red_star/*"))
    images = [*files, np.zeros((64, 64), np.uint8)]
    labels, chances, boxes = (
        loaded.predict(images),
        loaded.predict_proba(images),
        map(loaded.locate, images),
    )
    expected = [(label, [*box, None][0]) for label, box in zip(labels, boxes, strict=True)]
    calls, encode = [], Predictor.encode
    monkeypatch.setattr(Predictor, "encode", lambda *given: calls.append(1) or encode(*given))
    found = loaded.classify(images, locate=True)
    assert [(each.label, each.box) for each in found] == expected and len(calls) == len(images)
    assert_allclose([each.probabilities for each in found], chances, atol=1e-5)
    assert found[0].score == found[0].probabilities.max() and found[0].box
    assert found[-1].label == "unknown" and found[-1].novelty > found[0].novelty


@pytest.mark.parametrize("find", [[], ["--find", "red_star", "--false-alarms", 0.1]])
@pytest.mark.parametrize("unsure", [[], ["--unsure", 0.5]])
@pytest.mark.parametrize("unknown", [[], ["--unknown", 0.3]])
def test_evaluate_counts_what_predict_answers(command, model, new, rgb, find, unsure, unknown):
    shutil.rmtree(new / "train/oak")
    Image.fromarray(rgb).save(new / "train/red_star/texture.png")
    Image.new("RGB", (64, 64)).save(new / "train/red_star/blank.png")
    arguments, out = [model, new, *find, *unsure, *unknown], new.parent / "out"
    printed, answers = (
        command("evaluate", *arguments, "--out", out),
        table(command("predict", *arguments)),
    )
    truth, given = answers["path"].str.split("/").str[-2].str.lower(), answers["label"]
    assert pd.read_parquet(out / "predictions.parquet")["predicted"].tolist() == given.tolist()
    right = (given == truth).groupby(truth).mean()
    assert pd.read_csv(out / "tables/summary.csv")["mean"][0] == round(100 * right.mean(), 2)
    assert f"'unknown' for {(given == 'unknown').sum()} " in printed.out
    if find:
        found = (given == "red_star").groupby(truth).sum()
        assert trade_off(out)[10] == (found["blue_disc"], 6, found["red_star"], 8)


def trade_off(folder):
    """Return by the rate asked: false alarms and their total, then those found and theirs."""
    table = (
        (folder / "report.html").read_text().partition('id="trade-off')[2].partition("</table")[0]
    )
    rows = re.findall(r">(\d+)</td>.*?(\d+) of (\d+).*?(\d+) of (\d+)", table)
    return {int(rate): tuple(map(int, counts)) for rate, *counts in rows}


def test_the_report_s_trade_off_is_what_predict_says_of_it(command, model, new):
    label = re.search("Finding <i>(.*?)</i>", (model.parent / "report.html").read_text())[1]
    rows = trade_off(model.parent)
    assert len(rows) >= 4
    for rate, (n_false, n_others, n_found, n_members) in rows.items():
        said = command(
            "predict", model, new / "test", "--find", label, "--false-alarms", rate / 100
        )
        assert f"{n_found} of {n_members} of '{label}', and {n_false} of {n_others} of" in said.err


def test_one_line_says_when_many_images_are_unlike_the_training_ones(command, model, new, rgb):
    assert not command("predict", model, new).err
    for turns in range(4):
        Image.fromarray(np.rot90(rgb, turns)).save(new / f"test/{turns}.png")
    (line,) = command("predict", model, new / "test").err.splitlines()
    assert "4 of the 10 images are unlike the training images" in line


def test_similar_images_and_pictures_survive_saving(model, tmp_path):
    Model.load(model).save(tmp_path / "copy")
    loaded, image = (
        Model.load(tmp_path / "copy", model.parents[2]),
        draw_image("red", "star", 50)[0],
    )
    found = loaded.similar(image, k=3)
    assert all(f"/{each.label}/" in each.path for each in found) and found[0].label.startswith(
        "red"
    )
    vectors = loaded.embed([image, *(each.path for each in found)])
    assert_allclose(1 - vectors[1:] @ vectors[0], [each.distance for each in found], atol=3e-3)
    assert loaded.embed([]).shape == (0, 80)
    explanation = loaded.explain(image)
    explanation.save(tmp_path / "why.png")
    assert (tmp_path / "why.png").read_bytes() == explanation._repr_png_()
    with pytest.raises(ValueError, match="would overwrite"):
        explanation.save(tmp_path / "copy")


def test_suspects_list_every_training_image_likeliest_first(finished):
    suspects = pd.read_csv(finished / RESULTS / "tables/suspects.csv")
    assert list(suspects) == ["path", "label", "suggested", "confidence"] and len(suspects) == 54
    assert suspects["confidence"].is_monotonic_decreasing
    assert (suspects["label"] == suspects["path"].str.split("/").str[0]).all()
    assert (suspects["label"] != suspects["suggested"]).all()


@pytest.mark.slow
def test_a_wrong_label_is_suspected_and_corrected_without_describing_again(again, images):
    manifest = load_run(again / RESULTS).manifest
    trained = manifest["path"][manifest["splits"].str[0] == "train"]
    wrong, dropped = (trained[trained.str.startswith(kind)].iloc[0] for kind in ("red_s", "blue_d"))
    (file := again / "fixes.csv").write_text(f"path,label\n{wrong},blue_disc\n{dropped},\n")
    before = {path: path.read_bytes() for path in images.glob("*/*")}
    output = small_run(again, images, corrections=str(file), save_model="split1")
    assert not jobs(output).keys() & {"extract_descriptors", "learn_dictionaries", "encode_images"}
    assert before == {path: path.read_bytes() for path in images.glob("*/*")}
    after = load_run(again / RESULTS).manifest.set_index("path")
    assert list(after.loc[wrong, "labels"]) == ["blue_disc"] and dropped not in after.index
    assert np.array_equal(
        after["splits"].str[0], manifest.query("path != @dropped")["splits"].str[0]
    )
    # So small a model confuses shapes, but no colours.
    suspects = pd.read_csv(again / RESULTS / "tables/suspects.csv")
    doubted = suspects.head(len(suspects) // 2).set_index("path")
    assert doubted.loc[wrong, "suggested"].startswith("red")
