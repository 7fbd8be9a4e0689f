"""What other tools export."""

import json

import pandas as pd
import pytest

from cuefuse import train
from cuefuse.app.api import _write_table
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import build_manifest
from cuefuse.datasets.options import SplitSettings
from cuefuse.datasets.splits import make_splits
from cuefuse.errors import InputError
from tests.datasets.exports import WRITERS
from tests.datasets.reading import labelled, read_images, read_table
from tests.running import SMALL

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
    return found.classes, found.labels.multilabel, manifest.groups.max(), sorted(rows)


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


@pytest.mark.parametrize("form", ["roboflow_csv", "roboflow_coco", "shards", "yolo"])
def test_an_exports_split_is_cached(tmp_path, photos, form):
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


def drawn_bytes(*labels):
    return [(bytes([number]), label) for number, label in enumerate(labels)]


@pytest.mark.parametrize("imported", ["label", "category", "kind"])
def test_label_studios_answers_win_over_what_was_imported(tmp_path, imported):
    file = WRITERS["studio_json"](tmp_path, drawn_bytes("x", "y"))
    tasks = json.loads(file.read_text())
    file.write_text(
        json.dumps([task | {"data": task["data"] | {imported: "old"}} for task in tasks])
    )
    assert list(labelled(read_table(file)).values()) == ["x", "y"]
    tasks[0]["annotations"][1]["result"].append(
        {"from_name": "sharp", "value": {"choices": ["no"]}}
    )
    file.write_text(json.dumps(tasks))
    with pytest.raises(InputError, match="answers to 'kind' and 'sharp'"):
        read_table(file)


@pytest.mark.parametrize(
    ("old", "new"), [("label", "choice"), ("category", "choice"), ("label", "kind")]
)
def test_label_studios_csv_with_two_candidates_is_refused(folder, old, new):
    columns = {"image": ["a/1.jpg", "a/2.jpg"], old: ["p", "q"], new: ["x", "y"]}
    pd.DataFrame(columns | {"annotation_id": 1, "annotator": 1}).to_csv(
        folder / "t.csv", index=False
    )
    with pytest.raises(InputError, match=f"{old}.*{new}"):
        read_table(folder / "t.csv")
    assert read_table(folder / "t.csv", label=new).classes == ["x", "y"]


@pytest.mark.parametrize("form", ["coco", "cvat"])
def test_images_without_annotations_need_a_setting(tmp_path, form):
    given = WRITERS[form](tmp_path, drawn_bytes("x", "y", "background"))
    if form == "coco":
        coco = json.loads(given.read_text())
        coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] < 2]
        given.write_text(json.dumps(coco))
    with pytest.raises(InputError, match=r"annotates 2 of its 3 .*=leave_out.*=background"):
        read_images(tmp_path)
    for meant, classes in (("leave_out", ["x", "y"]), ("background", ["background", "x", "y"])):
        found = read_images(given, table={"unannotated": meant})
        assert sorted(labelled(found).values()) == classes and not found.labels.multilabel


@pytest.mark.parametrize(("no", "expected"), [("0.0", 0), ("", 0), ("-1", -1)])
def test_minus_one_is_uncertain_where_something_else_says_no(folder, no, expected):
    (folder / "t.csv").write_text(f"Path,p,q\na/1.jpg,1,{no}\na/2.jpg,-1,1\nb/3.jpg,1,1")
    matrix = read_table(folder / "t.csv", multilabel=True).labels.matrix
    assert matrix.tolist() == [[1, -1], [expected, 1], [1, 1]]


def test_shards_of_other_splits_or_configs_are_refused(tmp_path):
    root = WRITERS["shards"](tmp_path / "a", drawn_bytes(*"xyxyxy"), ("train", "test", "noise"))
    with pytest.raises(InputError, match=r"(?s)these are not.*noise-00002"):
        read_images(root, tmp_path / ".cache")
    assert len(read_images(root, tmp_path / ".cache", exclude="noise*").paths) == 4
    for config in ("full", "small"):
        WRITERS["shards"](tmp_path / "b" / config, drawn_bytes(*"xyxy"), ("train", "test"))
    with pytest.raises(InputError, match=r"(?s)several data sets.*full.*small"):
        read_images(tmp_path / "b", tmp_path / ".cache")


def test_embedded_images_need_no_path_beside_their_names(tmp_path):
    frame = as_frame(drawn_bytes("x", "y")).assign(filename=["1.png", "2.png"])
    frame.to_parquet(tmp_path / "t.parquet")
    assert labelled(read_table(tmp_path / "t.parquet")) == {"1.png": "x", "2.png": "y"}
    settings = _write_table(frame, None, tmp_path / "t.csv", {})
    assert labelled(read_table(tmp_path / "t.csv", **settings)) == {"0": "x", "1": "y"}


def test_test_beside_the_classes_is_the_split_and_another_tools_runs_are_no_class(folder):
    for name in ("test/a/4.jpg", "test/b/5.jpg", "val/6.jpg", "runs/classify/train/results.png"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    found = read_images(folder)
    assert found.classes == ["a", "b"] and found.given.tolist() == [[TRAIN] * 3 + [TEST] * 2]
    assert "runs/classify/train" in found.notes[0] and "val" in found.notes[0]


def test_a_saved_table_is_known_under_any_spelling_of_its_headings(folder):
    lines = ["Path,Label,Uncertain Labels,Cuefuse ID", "a/1.jpg,x;y,[],", "a/2.jpg,y,x,"]
    (folder / "t.csv").write_text("\n".join(lines))
    assert read_table(folder / "t.csv").labels.matrix.tolist() == [[1, 1], [0, 1]]
