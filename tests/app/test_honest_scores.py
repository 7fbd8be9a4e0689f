"""The number that `train` prints first, under default settings, on real photos.

Labels are random wherever a leak is planted, so an honest score is 50.
"""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from benchmarks.cameras import DRIFTS, write_frames
from cuefuse import Model
from tests.images.test_dicom import dicom
from tests.running import cuefuse

pytestmark = pytest.mark.slow


@pytest.fixture
def photo(data):
    def read(number):
        image = Image.open(data / f"flower17/jpg/image_{number + 1:04}.jpg").convert("RGB")
        image.thumbnail((128, 128))
        return image

    return read


@pytest.fixture
def distinct(photo, random):
    """Photos of all kinds of flower in a random order, so that their places are random labels."""
    return map(photo, random.permutation(1360))


def save(image, path, quality=90):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=quality)


def train(folder, *settings):
    """Return the leading score's row, once every place is seen to give the same."""
    options = ["--preset", "fast", "--config", "image_size=128", *settings]
    done = cuefuse("train", "photos", "--out", "model", *options, cwd=folder)
    results = folder / "model.work/results/photos"
    score = pd.read_csv(results / "tables/summary.csv").iloc[0]
    info = cuefuse("info", folder / "model").stdout
    page = (results / "report.html").read_text().partition('class="headline"')[2]
    for text in (done.stdout, info, re.sub(r"<.*?>|95%", "", page)):
        first = re.findall(r"\d+\.?\d*", text.replace("95% interval", ""))[:4]
        assert list(map(float, first)) == pytest.approx(
            score[["mean", "images", "low", "high"]].tolist(), abs=0.06
        )
    return score, done.stderr, results


def augmented(image, random):
    image = ImageOps.mirror(image) if random.random() < 0.5 else image
    image = image.rotate(random.uniform(-15, 15), Image.BILINEAR)
    left, top, right, bottom = random.uniform(0, 0.1, 4) * (image.size * 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


def test_copies_views_bursts_and_masks_score_chance(tmp_path, distinct, random):
    for label in "ab":
        folder = tmp_path / "photos" / label
        for number, image in zip(range(20), distinct, strict=False):
            for copy in range(3):
                save(augmented(image, random), folder / f"{number}-{copy}.jpg")
        scene = np.asarray(next(distinct))
        for frame in range(30):
            noisy = np.roll(scene, random.integers(-2, 3), 1) + random.normal(0, 3, scene.shape)
            save(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), folder / f"f{frame}.jpg")
        save(Image.new("L", (128, 96)), folder / "f0_mask.png")
        for number, image in zip(range(5), distinct, strict=False):
            for view, corner in enumerate([(0, 0), (60, 0), (0, 30), (60, 30)]):
                view_box = (*corner, *np.add(corner, 60))
                save(image.crop(view_box), folder / f"patient_{label}{number}/{view}.jpg")
    score, notes, results = train(tmp_path)
    assert score["low"] < 50 < score["high"] and score["images"] == 220
    assert "Left out 2 masks" in notes and "Took 10 folders" in notes
    manifest = pd.read_parquet(results / "manifest.parquet")
    sources = manifest["path"].str.extract(r"^(./(?:f|patient_..|\d+))")[0]
    assert (manifest.groupby("group").apply(lambda g: sources[g.index].nunique()) == 1).all()
    assert manifest["group"].nunique() <= sources.nunique() + 3


def test_training_photos_are_not_scored_in_a_given_split_or_by_evaluate(tmp_path, distinct):
    for number, image in zip(range(60), distinct, strict=False):
        name = f"{'ab'[number % 2]}/{number}.jpg"
        save(image, tmp_path / "photos" / ("train" if number < 40 else "test") / name)
        if number < 40:
            save(image, tmp_path / "photos/test" / name, 90 if number < 20 else 60)
        save(ImageOps.mirror(image), tmp_path / "again" / name, 70)
    score, notes, _ = train(tmp_path)
    assert score["images"] == 20 and score["low"] < 50 < score["high"]
    assert "40 test images copy a training image" in notes
    for folder in ("photos/test", "again"):
        refused = cuefuse("evaluate", "model", folder, cwd=tmp_path, fails=True)
        assert "was trained on all 60" in refused.stderr and not refused.stdout
    for number, image in zip(range(8), distinct, strict=False):
        save(image, tmp_path / f"again/{'ab'[number % 2]}/new{number}.jpg")
    done = cuefuse("evaluate", "model", "again", "--out", "out", cwd=tmp_path)
    assert "trained on 60 of these 68" in done.stderr and "on 8 images" in done.stdout
    assert len(pd.read_parquet(tmp_path / "out/predictions.parquet")) == 8
    assert pd.read_csv(tmp_path / "out/tables/summary.csv")["images"][0] == 8


def test_accepted_suggestions_raise_only_the_upper_bound(tmp_path, distinct):
    for number, image in zip(range(120), distinct, strict=False):
        save(image, tmp_path / f"photos/{'ab'[number % 2]}/{number}.jpg")
    before, _, results = train(tmp_path)
    suspects = pd.read_csv(results / "tables/suspects.csv").head(60)
    suspects.assign(label=suspects["suggested"]).to_csv(tmp_path / "fixes.csv", index=False)
    after, _, _ = train(tmp_path, "corrections=fixes.csv")
    assert after["mean"] == before["mean"] and after["low"] < 50 < after["high"]
    assert after["corrected"] > after["mean"] + 5
    assert f"upper bound: {after['corrected']:.1f}%" in (results / "summary.txt").read_text()


def test_small_classes_count_once_and_get_their_due_and_blanks_get_none(tmp_path, photo):
    """Tulips, crocuses and the like, which are easily confused."""
    kinds, counts = [7, 4, 14, 0, 11], [50, 15, 8, 2, 2]
    for kind, count in zip(kinds, counts, strict=True):
        for number in [*range(count), *range(50, 80)]:
            part = "photos" if number < 50 else "new"
            save(photo(80 * kind + number), tmp_path / f"{part}/{kind}/{number}.jpg")
    score, _, results = train(tmp_path)
    answers = pd.read_parquet(results / "predictions.parquet")
    truth = answers["path"].str.partition("/")[0]
    recalls = (answers["predicted"] == truth).groupby(truth).mean()
    assert score["mean"] == pytest.approx(100 * recalls.mean(), abs=0.01)
    assert re.search(r"commonest class\) +20.0 +64.9", (results / "summary.txt").read_text())

    model, new = Model.load(tmp_path / "model"), sorted(tmp_path.glob("new/*/*"))
    shares = [counts[kinds.index(int(name))] for name in model.classes]
    truth = np.array([model.classes.index(path.parent.name) for path in new])
    found = model.predict_proba(new)
    accuracy, allowed = (np.mean(each.argmax(axis=1) == truth) for each in (found, found / shares))
    assert accuracy > allowed - 0.03 and score["low"] < 100 * accuracy < score["high"]
    assert np.mean(model.predict(new) == "unknown") <= 0.02

    for colour in ("black", "white", "red"):
        save(Image.new("RGB", (128, 96), colour), tmp_path / f"blank/{colour}.jpg")
    table = pd.read_csv(io.StringIO(cuefuse("predict", "model", "blank", cwd=tmp_path).stdout))
    assert list(table) == ["path", "label", "score"] and table["label"].eq("unknown").all()


def views(image, count):
    """Crops that share too little to be found as copies, and enough to tell their source."""
    corners = [(0, 0), (60, 30), (60, 0), (0, 30)][:count]
    return [image.crop((*corner, *np.add(corner, 60))) for corner in corners]


@pytest.mark.parametrize("layout", ["dicom", "two folders", "above the class", "table"])
def test_each_layout_of_patients_scores_chance(tmp_path, distinct, layout):
    n_patients, rows, settings = 4 if layout == "two folders" else 16, [], []
    for patient, image in zip(range(n_patients), distinct, strict=False):
        for number, view in enumerate(views(image, 4)):
            # In two layouts a patient has both labels, and mostly one.
            label = "ab"[(patient + (number == 3 and layout in ("above the class", "table"))) % 2]
            name = {
                "dicom": f"{label}/{patient}-{number}.dcm",
                "two folders": f"{label}/Doe_{patient}/{number}.jpg",
                "above the class": f"{10250 + patient}/{label}/{number}.jpg",
                "table": f"patient{patient:05}/{number}.jpg",
            }[layout]
            save(view, file := tmp_path / "photos" / name.replace(".dcm", ".jpg"))
            if layout == "dicom":
                content = dicom(np.asarray(view), "RGB", PatientID=f"Doe_{patient}")
                file.rename(file.with_suffix(".dcm")).write_bytes(content)
            rows.append([name, label, patient])
    table = pd.DataFrame(rows, columns=["path", "label", "truth"])
    if layout == "table":
        table[["path", "label"]].to_csv(tmp_path / "photos/labels.csv", index=False)
        settings = ["table.label=label"]
    score, _, results = train(
        tmp_path, *settings, *["class_depth=2"] * (layout == "above the class")
    )
    assert score["low"] < 50
    found = pd.read_parquet(results / "manifest.parquet").merge(table, on="path")
    assert found["group"].nunique() == len(found.groupby(["group", "truth"])) == n_patients
    assert not re.search(b"Doe_|patient0|photos", (tmp_path / "model").read_bytes())

    if layout in ("dicom", "two folders"):
        for patient, image in zip([0, 1, 90, 91], distinct, strict=False):
            save(image, file := tmp_path / f"later/{'ab'[patient % 2]}/Doe_{patient}/x.jpg")
            if layout == "dicom":
                file.unlink()
                content = dicom(np.asarray(image), "RGB", PatientID=f"Doe_{patient}")
                (file.parents[1] / f"{patient}.dcm").write_bytes(content)
        done = cuefuse("evaluate", "model", "later", cwd=tmp_path)
        assert (
            "same patients or specimens (2 images)" in done.stderr and "on 2 images" in done.stdout
        )


def test_the_default_scores_chance_on_random_labels_with_views_of_each_photo(
    tmp_path, distinct, random
):
    for number in range(60):
        image = next(distinct)
        for view in range(2):
            save(augmented(image, random), tmp_path / f"photos/{number % 2}/p{number}/{view}.jpg")
    cuefuse("train", "photos", "--out", "m", cwd=tmp_path)
    score = pd.read_csv(tmp_path / "m.work/results/photos/tables/summary.csv").iloc[0]
    assert score["images"] == 120 and score["low"] <= 50 <= score["high"]
    held_out = Model.load(tmp_path / "m").predictor.held_out
    assert np.mean(held_out.scores.argmax(axis=1) == held_out.labels.argmax(axis=1)) < 0.72


def test_one_fixed_camera_trains_with_two_classes_and_with_one(tmp_path, data):
    scene = np.asarray(Image.open(data / "flower17/jpg/image_0001.jpg").reduce(2))
    write_frames(tmp_path / "frames", [scene], 20, 12, seed=0)
    write_frames(tmp_path / "new", [scene], 12, 12, seed=1)
    for arguments in (["frames"], ["frames/good", "--config", "one_class=true"]):
        assert "fixed camera" in cuefuse("train", *arguments, "--out", "m", cwd=tmp_path).stderr
        cuefuse("evaluate", "m", "new", "--out", "out", cwd=tmp_path)
        score = pd.read_csv(tmp_path / "out/tables/summary.csv").iloc[0]
        assert score["images"] == 24 and score["mean"] >= 100 * 22 / 24 - 0.01
        (tmp_path / "m").rename(tmp_path / arguments[0].replace("/", "-").upper())

    new = [Image.open(file) for file in sorted(tmp_path.glob("new/*/*"))]
    model = Model.load(tmp_path / "FRAMES")
    assert not any("unknown" in model.predict(map(change, new)) for change in DRIFTS.values())
    assert set(model.predict(sorted(data.glob("butterflies/*/*01.jpg")))) == {"unknown"}
    for number, image in enumerate(new[:12]):
        save(DRIFTS["halved"](image), tmp_path / f"halved/{number}.jpg")
    done = cuefuse("predict", "FRAMES-GOOD", "halved", cwd=tmp_path)
    assert "of the 12 images pass the model's threshold" in done.stderr
