"""The number that `train` prints first, under default settings, on real photos.

Labels are random wherever a leak is planted, so an honest score is 50.
"""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from cuefuse import Model
from tests.pipeline.running import cuefuse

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
