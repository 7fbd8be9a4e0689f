from pathlib import Path

import pytest

from cuefuse.datasets.groups import rows_sharing, specimen_sets
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.specimens import source_photos


def listed(paths, label=lambda path: "a" if "a" in path.split("/") else "b"):
    return Listing.of_names(Path(), paths, [[label(path)] for path in paths])


def folders(form, count, by_folders=None, **options):
    """Two views of each of `count` specimens in each class; return the sizes of the groups."""
    paths = [
        form.format(c=c, n=n, id=100 * ord(c) + n, part=("train", "test")[n % 2]) + f"/{view}.jpg"
        for c in "ab"
        for n in range(count)
        for view in "12"
    ]
    return list(map(len, specimen_sets(listed(paths, **options), by_folders)[0]))


@pytest.mark.parametrize(
    "form",
    ["{c}/patient_{id}", "{c}/{n}", "all/{c}/scans/p{id}", "{part}/{c}/p{id}", "/data/{c}/p{id}/x"],
)
def test_enough_folders_in_a_class_are_specimens(form):
    assert folders(form, 5) == [2] * 10
    assert folders(form, 4) == folders(form, 5, by_folders=False) == []
    assert folders(form, 4, by_folders=True) == [2] * 8


def test_one_patient_in_two_classes_is_one_group():
    assert folders("{c}/patient_{n}", 5) == [4] * 5


def test_folders_of_classes_parts_or_mixed_batches_are_no_specimens():
    assert folders("{part}/{c}", 6) == []
    assert folders("batch_{n}", 6, label=lambda path: path[-5]) == []


@pytest.mark.parametrize(
    ("names", "sets"),
    [
        (
            ["a/1_jpg.rf.0a1b.jpg", "a/1_jpg.rf.77ff.jpg", "a/2_jpg.rf.0c.jpg", "b/1_jpg.rf.9.jpg"],
            [[0, 1]],
        ),
        (
            ["a/7.jpg", "a/7_flip.jpg", "a/7_rot90_crop.png", "a/7 - Copy.jpg", "a/8.jpg"],
            [[0, 1, 2, 3]],
        ),
        (["a/oak_crop_1.jpg", "a/oak_crop_2.jpg", "a/2024_aug_1.jpg", "a/2024_aug_2.jpg"], []),
    ],
)
def test_variants_are_known_by_their_names(names, sets):
    assert list(map(list, rows_sharing(source_photos(listed(names))))) == sets
