import csv
import io

import numpy as np
import pytest
from PIL import Image

from cuefuse.app.cli import main
from cuefuse.datasets.demo import SIDE, draw_image
from cuefuse.model.locate import windows
from tests.models import ADDITIVE, KINDS, OTHERS, fit


@pytest.fixture(scope="module")
def model():
    return fit(ADDITIVE["fisher"], each=10)


def holds_object(box, mask):
    inside = mask[box.top : box.bottom, box.left : box.right]
    return inside.sum() > 0.7 * mask.sum() and inside.size < 0.5 * mask.size


def test_boxes_hold_the_objects(model):
    cases = [("_".join(kind), *draw_image(*kind, 50)) for kind in KINDS]
    hits = [holds_object(*model.locate(image, label), mask) for label, image, mask in cases]
    assert sum(hits) >= 8


def test_approximate_attribution_gives_boxes_too():
    model, hits = fit(OTHERS["product"], each=10), []
    for kind in KINDS:
        image, mask = draw_image(*kind, 50)
        boxes = model.locate(image, "_".join(kind))
        hits += [mask[b.top : b.bottom, b.left : b.right].sum() > mask.sum() / 2 for b in boxes]
    assert sum(hits) >= 6


def test_several_objects_get_boxes_apart_and_best_first():
    grid = np.zeros((20, 30))
    grid[2:6, 1:6], grid[10:18, 20:28] = 1, 1
    assert [window[1:5] for window in windows(grid, 5)] == [(20, 10, 28, 18), (1, 2, 6, 6)]
    assert list(windows(-grid, 5)) == list(windows(1e-4 * grid, 5)) == []


def test_multilabel_model_looks_for_each_predicted_class():
    model, names = fit(ADDITIVE["fisher"], 10, multilabel=True), ["red_star", "blue_disc"]
    image = np.hstack([draw_image(*name.split("_"), 50)[0] for name in names])
    model._predictor.calibration["offset"][:] = -999
    assert model.locate(image) == []
    model._predictor.calibration["offset"][np.isin(model.classes, names)] = 999
    boxes = model.locate(image)
    assert {box.label: (box.left + box.right) // 2 // SIDE for box in boxes} == {
        "red_star": 0,
        "blue_disc": 1,
    }
    assert boxes[0].score >= boxes[1].score


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (3, 500), (200, 300)])
def test_flat_or_tiny_image_has_no_box(model, shape, random):
    colours = (255, 0, 0) if min(shape) > 100 else random.integers(0, 256, (*shape, 3))
    image = np.full((*shape, 3), colours, np.uint8)
    assert model.locate(image) == model.locate(image, "red_star", top=3) == []


@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_boxes_are_in_the_upright_files_pixels(model, orientation, turn):
    image, mask = (
        Image.fromarray(a).resize((7 * SIDE, 5 * SIDE)) for a in draw_image("red", "star", 50)
    )
    exif, file = Image.Exif(), io.BytesIO()
    exif[274] = orientation
    image.rotate(turn, expand=True).save(file, "JPEG", exif=exif, quality=95)
    assert holds_object(*model.locate(file.getvalue(), "red_star"), np.array(mask))


def test_mistakes_are_named(model):
    with pytest.raises(ValueError, match="red_star"):
        model.locate(np.zeros((50, 50)), "red star")
    with pytest.raises(ValueError, match="top must be"):
        model.locate(np.zeros((50, 50)), top=0)


def test_command_prints_the_boxes_and_draws_over_no_photo(model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("cuefuse.app.cli.locate.tune_memory", lambda: None)
    model.save(tmp_path / "model")
    photos = [tmp_path / "new/a.png", tmp_path / "new/b/a.png"]
    photos[1].parent.mkdir(parents=True)
    for photo, kind in zip(photos, KINDS[::4], strict=False):
        Image.fromarray(draw_image(*kind, 50)[0]).save(photo)
    (tmp_path / "new/broken.jpg").write_text("no image")
    before, folder = [photo.read_bytes() for photo in photos], str(tmp_path / "new")
    for _ in range(2):
        assert main(["locate", str(tmp_path / "model"), folder, "--draw", folder]) == 1
        printed = capsys.readouterr()
        heading, *rows = csv.reader(printed.out.splitlines())
        assert heading == ["path", "label", "score", "left", "top", "right", "bottom"]
        boxes = [(photo, box) for photo in photos for box in model.locate(photo)]
        assert rows == [[str(p), b.label, f"{b.score:.4f}", *map(str, b[2:])] for p, b in boxes]
        assert len(rows) == 2 and "broken.jpg" in printed.err
    assert [photo.read_bytes() for photo in photos] == before
    assert sorted(p.name for p in tmp_path.glob("new/*.png")) == ["a (2).png", "a (3).png", "a.png"]
