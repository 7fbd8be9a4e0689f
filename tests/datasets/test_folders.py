import os
import re
import shutil
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import build_manifest
from cuefuse.datasets.splits import make_splits, split_notes
from cuefuse.errors import InputError
from tests.datasets.reading import labelled, read_images


def make(root, *names):
    for index, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng([index, *os.fsencode(name)]).integers(
            0, 255, (8, 8, 3), np.uint8
        )
        Image.fromarray(pixels).save(root / name, "PNG")
    return root


def manifest(root, known=None, **config):
    return build_manifest(read_images(root), known, **config)


def test_other_files_is_counted_and_never_a_class(tmp_path):
    make(
        tmp_path, "a/1.png", "b/1.png", "a/._1.png", "__MACOSX/a/1.png", ".ipynb_checkpoints/1.png"
    )
    make(tmp_path, "results/_cache/_runs/x.png", "model.work/results/_cache/runs/x.png")
    for name in (".DS_NeighbourIndex", "a/Thumbs.db", "b/notes.txt"):
        (tmp_path / name).write_text("x")
    found = read_images(tmp_path)
    assert labelled(found) == {"a/1.png": "a", "b/1.png": "b"}
    (note,) = found.notes
    assert note.startswith("Ignored 8 files and folders") and "notes.txt" in note


def test_names_and_labels_come_back_as_written(tmp_path):
    classes = ["1", "2", "007", "10", "<b>x", "=1+1", "NA", "None", "true", "猫"]
    names = ["IMG_1.JPG", "é \"'{x}[1],.png", "no-extension"]
    found = read_images(make(tmp_path, *(f"{c}/{n}" for c in classes for n in names)))
    assert labelled(found) == {f"{c}/{n}": c for c in classes for n in names}
    assert found.classes[:4] == ["1", "2", "007", "10"]


def test_nesting_wrapping_and_links(tmp_path):
    root = make(tmp_path / "set", "wrap/a/x/y/1.png", "wrap/a/2.png")
    (root / "wrap/b").symlink_to(make(tmp_path / "elsewhere", "1.png"))
    (root / "wrap/a/circle").symlink_to(root / "wrap/a")
    assert labelled(read_images(root)) == {
        "wrap/a/2.png": "a",
        "wrap/a/x/y/1.png": "a",
        "wrap/b/1.png": "b",
    }


@pytest.mark.parametrize(
    ("parts", "roles"),
    [
        (["Test", "train", "val"], [TEST, TRAIN, TRAIN]),
        (["train", "validation"], [TRAIN, TEST]),
    ],
)
def test_given_split_is_respected(tmp_path, parts, roles):
    found = read_images(make(tmp_path, *(f"{part}/{c}/1.png" for part in parts for c in "ab")))
    assert found.classes == ["a", "b"] and found.given[0, ::2].tolist() == roles


def test_a_class_may_be_called_train(tmp_path):
    assert read_images(make(tmp_path, "train/1.png", "bus/1.png")).classes == ["bus", "train"]


def test_missing_and_empty_classes_are_named_and_shift_nothing(tmp_path):
    make(
        tmp_path, "train/a/1.png", "train/b/1.png", "train/c/1.png", "test/c/1.png", "test/a/1.png"
    )
    (tmp_path / "train/empty").mkdir()
    built = manifest(tmp_path)
    assert labelled(built.listing)["test/c/1.png"] == "c" and "empty" in built.listing.notes[0]
    assert split_notes(built, built.listing.given) == [
        "Without test images in a split, so not scored there:\n  b"
    ]


def test_all_broken_files_are_named_at_once_or_skipped(tmp_path):
    make(tmp_path, "a/1.png", "b/1.png")
    for name in ("a/empty.jpg", "b/phone.heic"):
        (tmp_path / name).touch()
    (tmp_path / "b/gone.jpg").symlink_to("nowhere")
    with pytest.raises(
        InputError, match=r"(?s)3 of 5.*skip_unreadable.*empty\.jpg.*gone\.jpg.*phone\.heic"
    ):
        manifest(tmp_path)
    built = manifest(tmp_path, skip_unreadable=True)
    assert len(built.skipped) == 3 and built.listing.paths == ["a/1.png", "b/1.png"]


def test_too_little_names_the_counts_and_the_setting(tmp_path):
    with pytest.raises(InputError, match="no class folders"):
        read_images(make(tmp_path, "loose.png"))
    with pytest.raises(InputError, match=r"has 1 class.*at least 2"):
        manifest(make(tmp_path, "a/1.png", "a/2.png"))
    make(tmp_path, "b/1.png", "b/2.png", "tiny/1.png")
    with pytest.raises(InputError, match=r"(?s)at least 2.*min_class_size.*tiny: 1"):
        make_splits(manifest(tmp_path))
    assert manifest(tmp_path, min_class_size=2).listing.classes == ["a", "b"]


def test_copies_are_reported_and_grouped(tmp_path):
    make(tmp_path, "a/1.png", "a/2.png", "b/1.png")
    shutil.copy(tmp_path / "a/1.png", tmp_path / "b/copy.png")
    Image.new("L", (9, 9)).save(tmp_path / "b/flat.png")
    built = manifest(tmp_path)
    assert built.groups.tolist() == [0, 1, 2, 0, 3]
    assert "b/flat.png" in built.listing.notes[0]
    assert "different labels:\n  a/1.png = b/copy.png" in built.listing.notes[1]


def test_replacement_with_the_same_size_and_date_is_noticed(tmp_path):
    known, path = tmp_path / ".known", make(tmp_path, "a/1.png", "b/1.png") / "a/1.png"
    (first := manifest(tmp_path)).opened.write(known)
    again, status = manifest(tmp_path, known), path.stat()
    assert not again.opened.n_opened and again.facts.tolist() == first.facts.tolist()
    assert list(again.images.signatures) == list(first.images.signatures)
    path.write_bytes((tmp_path / "b/1.png").read_bytes())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert manifest(tmp_path, known).images.hashes[0] != first.images.hashes[0]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("data/TrainData/{}", "data/Val 2017/{}"),
        ("train/train/{}", "test/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_a_split_under_other_names(tmp_path, train, test):
    found = read_images(
        make(tmp_path, *(f"{p.format(c)}/1.png" for p in (train, test) for c in "ab"))
    )
    tested = {path for path, role in zip(found.paths, found.given[0], strict=True) if role == TEST}
    assert found.classes == ["a", "b"] and tested == {f"{test.format(c)}/1.png" for c in "ab"}


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ("train test", "lie in no class folders.*class_depth=1"),
        ("lernen/a lernen/b probe/a probe/b", "parts of a split.*class_depth=2"),
        ("train/a train/b test/a later/a", "only some are named"),
        ("car/front train/steam train/diesel", "two ways.*exclude='car'.*class_depth=1"),
        ("d0/oak d0/ash d1/oak d1/ash d2/oak d2/ash d3/oak d4/ash", "class_depth=1.*class_depth=2"),
        ("day0/0 day0/1 day1/0 day1/1 day2/0 day3/1", "two ways"),
        ("train/d0/oak train/d0/ash train/d1/oak train/d1/ash", "class_depth=3 for ash"),
        ("train/good test/good test/crack", r"one class.*split\.redraw.*crack"),
        ("train/images valid/images test/images", "no class folders"),
        ("Oak oak", "'oak' beside 'Oak'"),
        ("train/Oak train/elm test/oak", "'Oak' beside 'oak'"),
        ("a caf\udce9", r"not UTF-8:\s+caf"),
    ],
)
def test_an_ambiguous_layout_is_refused(tmp_path, folders, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read_images(make(tmp_path, *(f"{folder}/1.png" for folder in folders.split())))


def test_settings_settle_a_layout(tmp_path):
    make(tmp_path, "x/Oak/1.png", "x/elm/1.png", "y/oak /1.png", "y/elm/1.png")
    assert read_images(tmp_path, class_depth=1).classes == ["x", "y"]
    assert read_images(tmp_path, class_depth=2, table={"case": "merge"}).classes == ["elm", "Oak"]


def test_a_class_may_have_folders_and_be_called_train(tmp_path):
    make(tmp_path, "train/steam/1.png", "train/diesel/1.png", "bus/1.png", "car/1.png")
    assert read_images(tmp_path).classes == ["bus", "car", "train"]


def test_an_unlabelled_folder_is_no_class(tmp_path):
    found = read_images(make(tmp_path, "train/a/1.png", "train/b/1.png", "test/unknown/1.png"))
    assert found.classes == ["a", "b"] and found.given is None and "unknown" in found.notes[0]
    found = read_images(make(tmp_path, "val/a/1.png"))
    assert found.classes == ["a", "b"] and found.given.tolist() == [[TRAIN, TRAIN, TEST]]


def test_no_class_vanishes(tmp_path):
    make(tmp_path, "a/1.png", "a/_cache/1.png", ".22/1.png", ".NET/1.png", "b/1.png")
    make(tmp_path, "b/results/_cache/_runs/1.png", "b/results/figures/1.png")
    os.mkfifo(tmp_path / "a/pipe.jpg")
    found = read_images(tmp_path)
    assert labelled(found) == {".22/1.png": ".22", "a/1.png": "a", "b/1.png": "b"}
    assert ".NET" in found.notes[1] and "a/_cache" in found.notes[1]


@pytest.mark.parametrize(
    ("mask", "pattern"), [("1_mask.png", "*_MASK.*"), ("masks/1.png", "masks"), ("1.png", "*.png")]
)
def test_exclude_takes_patterns_of_files_and_folders(tmp_path, mask, pattern):
    make(tmp_path, *(f"{c}/{name}" for c in "ab" for name in ("1.jpg", mask)))
    found = read_images(tmp_path, exclude=[pattern])
    assert found.paths == ["a/1.jpg", "b/1.jpg"]


def folders_of(root, folders, **settings):
    return read_images(make(root, *(f"{folder}/1.png" for folder in folders.split())), **settings)


@pytest.mark.parametrize(
    ("folders", "left_out"),
    [
        ("a b no_label", "no_label"),
        ("train/a train/b train/Unlabeled test/a", "train/Unlabeled"),
        ("train/a/images train/b/images val/images test/images", "test/images\n  val/images"),
    ],
)
def test_folders_that_are_no_class_are_left_out_and_named(tmp_path, folders, left_out):
    found = folders_of(tmp_path, folders)
    assert found.classes == ["a", "b"] and found.notes[0].endswith(left_out)


def test_classes_may_be_named_like_parts_and_specimens_alike(tmp_path):
    assert len(folders_of(tmp_path / "x", "bullet_train test_tube vase zebra").classes) == 4
    assert folders_of(tmp_path / "y", "oak/tree_1 oak/tree_2 ash/tree_1 ash/tree_2").classes == [
        "ash",
        "oak",
    ]


def test_a_redrawn_split_keeps_a_class_that_is_only_tested(tmp_path):
    found = folders_of(tmp_path, "train/good test/good test/crack", split={"redraw": True})
    assert found.classes == ["crack", "good"] and found.given is None


def test_the_class_in_each_name_is_read_under_the_setting_that_the_refusal_names(tmp_path):
    names = {"scratch_12.jpg": "scratch", "scratch_3.jpg": "scratch"}
    names |= {"rolled-in.0.jpg": "rolled-in", "rolled-in (2).jpg": "rolled-in"}
    with pytest.raises(InputError, match="class_in_name=true"):
        read_images(make(tmp_path, *names))
    assert labelled(read_images(tmp_path, class_in_name=True)) == names
    assert read_images(tmp_path, class_in_name="^(.)").classes == ["r", "s"]


def test_pictures_that_cannot_be_read_are_named_whatever_their_extension(tmp_path):
    make(tmp_path, "a/1.png", "b/1.png", "b/.x.png")
    Image.new("RGB", (4, 4)).save(tmp_path / "a/scan.dat", "PCX")
    for name, content in (("a/x.exr", b""), ("a/render", b"v/1\x01"), ("a/x.new", b"?")):
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=r"(?s)3 of 5.*render.*scan\.dat.*x\.exr"):
        manifest(tmp_path)
    assert "x.new" in read_images(tmp_path).notes[0] and ".x.png" in read_images(tmp_path).notes[1]


def test_nesting_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="limit of 64 folders"):
        folders_of(tmp_path, "a b" + "/x" * 64)


WORDS = ["oak", "ash", "train", "test", "7", "8", "x y", "猫", "day0", "day1", "images"]
FOLDERS = st.lists(st.sampled_from(WORDS), max_size=3).map("/".join)


@given(st.sets(FOLDERS, min_size=1, max_size=8))
def test_in_any_tree_each_photo_has_a_folders_class_or_is_counted(tmp_path_factory, folders):
    root = make(tmp_path_factory.mktemp("tree"), *(f"./{folder}/1.png" for folder in folders))
    with suppress(InputError):
        found = read_images(root, split={"redraw": True})
        assert all(label in path.split("/")[:-1] for path, label in labelled(found).items())
        counts = re.findall(r"Left out (\d+) images", "".join(found.notes))
        assert len(found.paths) + sum(map(int, counts)) == len(folders)


@given(
    classes=st.sets(st.sampled_from(WORDS[:2] + WORDS[4:8]), min_size=2),
    form=st.sampled_from(
        ["{c}", "{c}/{c}{n}x", "{p}/{c}", "{c}/{p}", "{p}/{p}/{c}", "{p}/{c}/images"]
    ),
    wrapper=st.sampled_from(["", "archive/", "a/b/"]),
)
def test_a_usual_layout_gives_its_classes_and_its_split(tmp_path_factory, classes, form, wrapper):
    parts = enumerate(("train", "test"))
    expected = {
        f"{wrapper}{form.format(c=c, p=p, n=n)}/{p}.png": c for n, p in parts for c in classes
    }
    found = read_images(make(tmp_path_factory.mktemp("tree"), *expected))
    assert labelled(found) == expected
    roles = [[TEST if path.endswith("test.png") else TRAIN for path in found.paths]]
    assert found.given.tolist() == roles if "{p}" in form else found.given is None
