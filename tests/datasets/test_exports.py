"""What other tools export."""

import json

import pandas as pd
import pytest

from cuefuse import train
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import build_manifest
from cuefuse.datasets.options import SplitSettings
from cuefuse.datasets.splits import make_splits
from cuefuse.errors import InputError
from cuefuse.pipeline.api import _write_table
from tests.datasets.exports import WRITERS
from tests.datasets.reading import labelled, read_images, read_table
from tests.pipeline.running import SMALL

CLASSES = {"red_disc": "007", "blue_disc": "chêne", "red_star": "label"}


@pytest.fixture
def photos(drawn):
    return [
        (file.read_bytes(), label)
        for folder, label in CLASSES.items()
        for file in sorted((drawn / folder).iterdir())
    ]


def manifest_rows(found):
    manifest = build_manifest(found)
    roles = make_splits(manifest, SplitSettings(folds=3)).T.tolist()
    hashes = manifest.images.hashes
    rows = zip(hashes, labelled(found).values(), roles, strict=True)
    return found.classes, found.labels.multilabel, sorted(rows)


def as_frame(photos):
    images = [{"bytes": content, "path": None} for content, _ in photos]
    return pd.DataFrame({"image": images, "label": [label for _, label in photos]})


@pytest.mark.parametrize("form", [*WRITERS][1:])
def test_every_form_gives_the_same_images_labels_and_folds(tmp_path, photos, form):
    expected = manifest_rows(read_images(WRITERS["folders"](tmp_path / "folders", photos)))
    found = read_images(WRITERS[form](tmp_path / form, photos), tmp_path / "cache")
    assert manifest_rows(found) == expected


def test_so_does_a_frame_and_its_parquet_file(tmp_path, photos):
    expected = manifest_rows(read_images(WRITERS["folders"](tmp_path / "folders", photos)))
    settings = _write_table(as_frame(photos), None, tmp_path / "t.csv", {})
    assert manifest_rows(read_table(tmp_path / "t.csv", **settings)) == expected
    as_frame(photos).to_parquet(tmp_path / "t.parquet")
    assert manifest_rows(read_table(tmp_path / "t.parquet")) == expected


@pytest.mark.slow
def test_every_form_gives_the_same_score(tmp_path, photos):
    settings = SMALL | {"extends": "default", "only": ["compact"], "splits": 2, "tables": {}}
    given = [
        WRITERS[form](tmp_path / form, photos) for form in ("folders", "shards", "studio_json")
    ]
    scores = set()
    for number, images in enumerate([*given, as_frame(photos)]):
        train(images, workdir=tmp_path / str(number), **settings)
        frame = pd.read_parquet(tmp_path / f"{number}/results/small/predictions.parquet")
        scores.add(tuple(sorted(map(tuple, frame["scores"]))))
    assert len(scores) == 1


@pytest.mark.parametrize("form", ["roboflow_csv", "roboflow_coco", "shards"])
def test_an_exports_split_is_kept(tmp_path, photos, form):
    root = WRITERS[form](tmp_path / form, photos, ("train", "valid", "test"))
    found = read_images(root, tmp_path / "cache")
    contents = [(found.root / path).read_bytes() for path in found.paths]
    expected = {content: TEST if n % 3 == 2 else TRAIN for n, (content, _) in enumerate(photos)}
    assert dict(zip(contents, found.given[0], strict=True)) == expected
    assert found.layout.endswith("in test and train and val")


@pytest.fixture
def folder(tmp_path):
    for name in ("a/1.jpg", "a/2.jpg", "b/3.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_a_table_that_gives_other_classes_than_the_folders_is_a_second_reading(folder):
    (folder / "t.csv").write_text("path,label\na/1.jpg,x\na/2.jpg,y\nb/3.jpg,x")
    with pytest.raises(InputError, match=r"two ways. Give .*t\.csv.*x, y.*class_depth=1.*a, b"):
        read_images(folder)
    assert read_images(folder, class_depth=1).classes == ["a", "b"]
    (folder / "t.csv").write_text("path,label\na/1.jpg,b")
    assert labelled(found := read_images(folder))["a/1.jpg"] == "a" and "t.csv" in found.notes[1]


def test_metadata_without_a_known_column_names_both_settings(folder):
    (folder / "metadata.csv").write_text("file_name,kind\na/1.jpg,x\na/2.jpg,y\nb/3.jpg,x")
    with pytest.raises(InputError, match=r"table\.label to one of kind.*class_depth"):
        read_images(folder)
    assert read_images(folder, table={"label": "kind"}).classes == ["x", "y"]


def test_a_fault_in_an_exports_table_is_named(folder):
    (folder / "metadata.jsonl").write_text('{"file_name": "a/1.jpg", "label": "x"}\n{"file')
    with pytest.raises(InputError, match=r"metadata\.jsonl cannot be read"):
        read_images(folder)


def test_label_studios_several_choices_and_unlabelled_tasks(folder):
    cells = [json.dumps({"choices": ["x", "y"]}), "x", ""]
    paths = ["https://example.org/a/1.jpg?key=1", "s3://bucket/a/2.jpg", "/data/upload/1/3.jpg"]
    frame = pd.DataFrame({"annotation_id": 1, "annotator": 1, "choice": cells, "image": paths})
    frame.to_csv(folder / "t.csv", index=False)
    with pytest.raises(InputError, match=r"table\.multilabel"):
        read_table(folder / "t.csv")
    found = read_table(folder / "t.csv", multilabel=True)
    assert labelled(found) == {"a/1.jpg": "x+y", "a/2.jpg": "x"}
    assert any("1 images that t.csv has as unlabelled" in note for note in found.notes)


def test_a_small_parquet_file_may_not_unpack_without_end(folder, monkeypatch):
    monkeypatch.setattr("cuefuse.datasets.records.MAX_MEGABYTES", 1)
    pd.DataFrame({"path": "a/1.jpg", "label": ["x" * 10_000] * 200}).to_parquet(
        folder / "t.parquet"
    )
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_table(folder / "t.parquet")
