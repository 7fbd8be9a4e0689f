import numpy as np
import pytest

from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.published import read_published
from cuefuse.datasets.splits import make_splits
from cuefuse.errors import InputError
from tests import published


def protocol(found):
    roles = make_splits(Manifest(found, [], np.arange(len(found.paths)), [], []))
    return [
        found.status,
        len(found.classes),
        len(roles),
        (roles[0] == TRAIN).sum(),
        (roles[0] == TEST).sum(),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("soccer", ["comparable", 7, 5, 175, 105]),
        ("flower17", ["comparable", 17, 3, 1020, 340]),
        ("scene15", ["comparable", 15, 5, 1500, 2985]),
    ],
)
def test_real_sets_follow_their_protocols(data, name, expected):
    assert protocol(read_published(name, data)) == expected


@pytest.mark.parametrize(
    ("name", "folder", "counts", "expected"),
    [
        (
            "sports8",
            "event_img",
            [200, 137, 236, 182, 194, 250, 190, 190],
            ["comparable", 8, 5, 560, 480],
        ),
        ("butterflies", "", [111, 42, 83, 74, 84, 134, 91], ["comparable", 7, 5, 182, 437]),
        ("butterflies", "", [6] * 7, ["sample", 7, 5, 21, 21]),
    ],
)
def test_layouts_of_the_other_sets(tmp_path, name, folder, counts, expected):
    for index, count in enumerate(counts):
        (members := tmp_path / name / folder / f"class{index}").mkdir(parents=True)
        for number in range(count):
            (members / f"{number}.jpg").touch()
    assert protocol(read_published(name, tmp_path)) == expected


def test_flowers_train_on_train_and_validation(tmp_path):
    published.flowers(tmp_path / "flower17")
    found = read_published("flower17", tmp_path)
    assert protocol(found) == ["sample", 17, 3, 51, 17]
    assert found.labels.indices[found.paths.index("jpg/image_0081.jpg")] == 1


def test_voc_keeps_several_labels_and_difficult_ones(tmp_path):
    published.voc(tmp_path / "voc2009", 2009, ["train", "val"])
    found = read_published("voc2009", tmp_path)
    assert found.labels.multilabel and found.labels.matrix[0, :4].tolist() == [1, 1, 0, -1]
    assert protocol(found) == ["sample", 20, 1, 20, 20]


def test_list_naming_a_missing_image_is_an_error(tmp_path):
    published.voc(tmp_path / "voc2007", 2007, ["trainval", "test"])
    next(tmp_path.rglob("2007_000003.jpg")).unlink()
    with pytest.raises(InputError, match=r"(?s)name 1 images.*2007_000003"):
        read_published("voc2007", tmp_path)
    next(tmp_path.rglob("cat_test.txt")).write_text("2007_000020 yes")
    with pytest.raises(InputError, match=r"cat_test\.txt, line 1"):
        read_published("voc2007", tmp_path)
