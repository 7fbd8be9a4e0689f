from pathlib import Path

import numpy as np
import pytest

from cuefuse.datasets.groups import connected, rows_sharing
from cuefuse.datasets.inspection import FACTS
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.names import specimen_key
from cuefuse.datasets.options import Grouping
from cuefuse.datasets.specimens import shows_any, source_photos, specimens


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
    return sizes(listed(paths, **options), Grouping(folders=by_folders))


def sizes(found, options, facts=None):
    keys = specimens(found, np.zeros(len(found.paths), FACTS) if facts is None else facts, options)
    sets = [rows for each in keys.keys for rows in rows_sharing(each)]
    return list(map(len, rows_sharing(connected(len(found.paths), sets))))


@pytest.mark.parametrize(
    "form",
    ["{c}/patient_{id}", "{c}/{n}", "all/{c}/scans/p{id}", "{part}/{c}/p{id}", "/data/{c}/p{id}/x"],
)
def test_two_folders_in_a_class_are_specimens(form):
    assert folders(form, 5) == [2] * 10 and folders(form, 2) == [2] * 4
    assert folders(form, 1) == folders(form, 5, by_folders=False) == []


@pytest.mark.parametrize("form", ["{c}/patient_{n}", "{c}/1025{n}", "1025{n}/{c}", "{n}/{c}"])
def test_one_patient_in_two_classes_is_one_group(form):
    assert folders(form, 3) == [4] * 3


def test_a_patient_may_have_the_number_of_a_class():
    paths = [f"{patient}/{label}/{n}.png" for patient in "012" for label in "01" for n in "12"]
    assert sizes(listed(paths, lambda path: path[2]), Grouping()) == [4] * 3


@pytest.mark.parametrize(
    ("form", "count"),
    [("patient0000{n}", 2), ("train/patient{n}/study_{c}", 2), ("Doe_{n}", 5), ("site/10{n}", 5)],
)
def test_a_patient_in_a_table_s_path_may_have_several_labels(form, count):
    assert folders(form, count, label=lambda path: path[-5]) == [4] * count


def test_patients_are_preferred_to_the_sites_above_them():
    assert folders("{c}/{part}ville/patient_{id}", 4) == [2] * 8


def test_folders_of_classes_parts_cameras_or_mixed_batches_are_no_specimens():
    assert folders("{part}/{c}", 6) == folders("{c}/cam{n}", 5) == []
    assert folders("batch_{n}/{c}", 6) == folders("{part}ville/{c}", 2) == []
    assert folders("batch_{n}", 6, label=lambda path: path[-5]) == []
    assert folders("{c}/cam{n}", 5, by_folders=True) == [4] * 5


@pytest.mark.parametrize(
    ("patients", "expected"),
    [("11122", [3, 2]), ("11111", [2, 3]), ("   12", [2]), ("     ", [2, 3])],
)
def test_dicom_files_are_grouped_by_patient_or_else_by_study(patients, expected):
    facts, found = np.zeros(5, FACTS), listed([f"a/{n}.dcm" for n in range(5)])
    facts["patient"], facts["study"] = (list(map(specimen_key, ids)) for ids in (patients, "xxyyy"))
    assert sizes(found, Grouping(), facts) == expected
    assert sizes(found, Grouping(dicom=False), facts) == []


def test_a_known_patient_is_found_in_any_layout():
    found = listed(["a/P_7/1.jpg", "p_7/b/1.jpg", "b/P_8/1.jpg", "a/1.jpg", "a/2.jpg"])
    facts = np.zeros(5, FACTS)
    facts["patient"][3] = known = specimen_key("p_7")
    assert shows_any(found, facts, Grouping(), {known}).tolist() == [True, True, False, True, False]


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
