import shutil

import pytest

from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.errors import InputError
from tests.datasets.exports import yolo
from tests.datasets.reading import labelled, read_images
from tests.datasets.test_exports import drawn_bytes

LABELS = ["007", "007", "no", "no", "background", "background"]


@pytest.fixture
def root(tmp_path):
    return yolo(tmp_path / "set", drawn_bytes(*LABELS), ("train", "val"))


def read(root):
    found = read_images(root)
    return list(labelled(found).values()), None if found.given is None else found.given[0].tolist()


@pytest.mark.parametrize(
    "description",
    [
        "train: ../images/train\nval: ../images/val\ntest: ../test/images\nnc: 2\nnames: [007, no]",
        "train: /content/x/images/train\nval: C:\\x\\images\\val\ntest:\nnames: ['007', 'no']",
        "path: .\ntrain: [train.txt]\nval: images/val/\nnames: {1: no, 0: 007}",
    ],
)
def test_paths_and_names_as_tools_write_them(root, description):
    (root / "train.txt").write_text("".join(f"data/images/train/im {n}.png\n" for n in (0, 2, 4)))
    (root / "data.yaml").write_text(description)
    assert read(root) == (LABELS[::2] * 2, [TRAIN] * 3 + [TEST] * 3)


def test_a_list_of_classes_serves_too_and_without_names_it_is_refused(root):
    (root / "data.yaml").unlink()
    with pytest.raises(InputError, match="nothing names the classes"):
        read(root)
    (root / "classes.txt").write_text("007\r\nno\r\n")
    assert read(root) == (LABELS[::2] * 2, [TRAIN] * 3 + [TEST] * 3)


def test_no_label_file_is_background_unless_a_whole_part_has_none(root):
    (root / "labels/train/im 0.txt").unlink()
    shutil.rmtree(root / "labels/val")
    assert read(root) == (["background", "no", "background"], None)
    assert "Left out the 3 val images" in " ".join(read_images(root).notes)


def test_boxes_of_two_classes_make_it_multi_label(root):
    (root / "labels/train/im 0.txt").write_text("0 0.5 0.5 0.1 0.1\n\n1.0 0.2 0.2 0.1 0.1")
    assert read(root)[0][0] == "007+no" and read_images(root).labels.multilabel


def test_a_part_that_repeats_the_training_images_is_no_split(root):
    (root / "data.yaml").write_text("train: images/train\nval: images/train\nnames: [a, b]")
    assert read(root) == (["a", "b", "background"], None)


@pytest.mark.parametrize("line", ["2 0.5 0.5 0.1 0.1", "0,5 0,5", "no 1 1 1 1", "0.5 1 1 1 1", "1"])
def test_a_faulty_line_is_named(root, line):
    (root / "labels/val/im 1.txt").write_text(f"0 0.5 0.5 0.1 0.1\n{line}")
    with pytest.raises(InputError, match=r"im 1\.txt, line 2: expected a class's number \(0 to 1"):
        read(root)


def test_kolektor(data):
    if not (data / "kolektor").exists():
        pytest.skip("needs the YOLO export of KolektorSDD in CUEFUSE_DATA/kolektor")
    found = read_images(data / "kolektor")
    assert list(labelled(found).values()).count("defect") == 52 and len(found.paths) == 399
    assert [role == TEST for role in found.given[0]] == ["/val/" in path for path in found.paths]
