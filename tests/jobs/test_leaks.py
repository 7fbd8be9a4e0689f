"""Nothing fitted may depend on a test image or label."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cuefuse.datasets.demo import draw_demo
from tests.running import mean_scores, predictions, small_run, stored_files

pytestmark = pytest.mark.slow

SUPERVISED = {
    "compact": {
        "channels": [
            "compact_shape",
            {"type": "pls", "input": "shape_pyramid", "size": 10},
            {"type": "attention", "words": "shape_words", "attend": ["hue_words"]},
        ],
        "classifier": {"C": [1, 10], "weights": "tuned"},
    },
    "late_fusion": {"channels": ["hues"], "classifier": {"type": "lrff"}},
    "fused": {
        "channels": ["hues", "compact_shape", {"type": "patch_scores", "cue": "hue"}],
        "classifier": {"type": "fusion", "skip_scores": False},
    },
}


def learned(file):
    with np.load(file) as arrays:
        return {name: arrays[name].tobytes() for name in arrays if not name.endswith("/seconds")}


def test_other_test_images_and_labels_change_no_fitted_file(drawn, tmp_path):
    fitted = []
    for variant in (tmp_path / "first", tmp_path / "second"):
        for path in drawn.glob("*/*.png"):
            part, label, image = (
                "train" if path.stem < "06" else "test",
                path.parent.name,
                Image.open(path),
            )
            if part == "test" and variant.name == "second":
                label, image = (
                    label.replace("red", "blue").replace("disc", "star"),
                    image.rotate(90),
                )
            (variant / "images" / part / label).mkdir(parents=True, exist_ok=True)
            image.save(variant / "images" / part / label / f"{path.parent.name}{path.name}")
        small_run(variant, variant / "images", experiments=SUPERVISED)
        stages = ("dictionaries", "compressed", "fitted", "models")
        files = [path for stage in stages for path in stored_files(variant, stage)]
        fitted.append([learned(variant / "results/_cache" / file) for file in files])
        shutil.rmtree(variant / "images")
    assert len(fitted[0]) == 8 and fitted[0] == fitted[1]
    assert not predictions(tmp_path / "first").equals(predictions(tmp_path / "second"))


def shuffled_labels(tmp_path, random):
    draw_demo(tmp_path / "drawn", images_a_class=20)
    paths = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("drawn/*/*.png"))
    rows = zip(paths, random.permutation(np.arange(len(paths)) % 3), strict=True)
    table = tmp_path / "shuffled.csv"
    table.write_text("path,label\n" + "".join(f"{path},{label}\n" for path, label in rows))
    return table


def test_shuffled_labels_score_at_chance_through_stored_compressors(tmp_path, random):
    table = shuffled_labels(tmp_path, random)
    # Many bins for few images: a compressor that saw the held-out labels would score nearly 1.
    steps = {"shape_words": {"size": 300}}
    # Folds score all 180 images, so the margin is four standard errors on any processor.
    settings = {"only": ["compact"], "main": "compact", "split": {"folds": 3}, "splits": None}
    for part in ("validation", "test"):
        small_run(tmp_path, table, steps=steps, score_on=part, **settings)
        assert abs(mean_scores(tmp_path / "results/small")["compact"] - 1 / 3) < 0.15


def test_a_compressor_that_is_fitted_once_leaks_and_is_marked(tmp_path, random):
    leaking = {"channels": ["compact_shape"], "classifier": {"type": "leaking_svm"}}
    rows = [{"experiment": "compact"}, {"experiment": "leaking"}]
    small_run(
        tmp_path,
        shuffled_labels(tmp_path, random),
        steps={"shape_words": {"size": 300}},
        experiments={"leaking": leaking},
        only=["compact", "leaking"],
        main="compact",
        split={"folds": 3},
        splits=None,
        tables={"shape": {"rows": rows}},
        claims=[{"text": "It leads", "experiment": "leaking", "over": "compact"}],
    )
    results = tmp_path / "results/small"
    scores = pd.read_csv(results / "scores.csv").query("metric == 'accuracy'")
    honest, leaked = (scores[scores["experiment"] == e]["value"] for e in ("compact", "leaking"))
    assert leaked.iloc[0] == honest.iloc[0] and leaked.iloc[1:].min() > honest.max() + 0.2
    assert all("leaks test" in (results / f).read_text() for f in ("tables/shape.md", "claims.md"))
    assert pd.read_csv(results / "tables/differences.csv")["verdict"].isna().all()
    assert "The best is" not in (results / "report.html").read_text()
