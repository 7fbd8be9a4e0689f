"""Frames of a fixed camera are photos of their own, and their copies are not."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.cameras import frame, write_frames
from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.manifest import build_manifest, opened_images
from cuefuse.datasets.training_images import TrainingImages
from cuefuse.images.rasters import PixelSettings
from tests.datasets.test_copy_search import photo

SCENES = [np.asarray(photo(seed)) for seed in range(5)]
COPIES = {
    "quality 60": lambda image, file: image.save(file.with_suffix(".jpg"), quality=60),
    "another format": lambda image, file: image.save(file.with_suffix(".bmp")),
    "halved": lambda image, file: image.resize((78, 58)).save(file.with_suffix(".jpg")),
    "mirrored": lambda image, file: ImageOps.mirror(image).save(file.with_suffix(".png")),
}


def groups(folder, **options):
    manifest = build_manifest(read_folders(folder), **options)
    return dict(zip(manifest.listing.paths, manifest.groups, strict=True)), manifest.listing.notes


@pytest.mark.parametrize(
    ("n_cameras", "n_good", "n_spotted"), [(1, 20, 12), (5, 5, 3), (1, 20, 0), (5, 6, 0)]
)
def test_each_frame_counts_and_that_is_said(tmp_path, n_cameras, n_good, n_spotted):
    write_frames(tmp_path, SCENES[:n_cameras], n_good, n_spotted, seed=0)
    found, (note,) = groups(tmp_path, one_class=not n_spotted)
    assert len(set(found.values())) == len(found) and "fixed camera" in note


def test_a_camera_for_each_class_fills_it(tmp_path):
    write_frames(tmp_path, SCENES[:1], 8, 0, seed=0)
    write_frames(tmp_path, SCENES[1:2], 0, 8, seed=0)
    assert len(set(groups(tmp_path)[0].values())) == 16


def test_bursts_stay_whole_even_with_a_wrong_label(tmp_path):
    write_frames(tmp_path, SCENES[:3], 8, 0, seed=0)
    write_frames(tmp_path, SCENES[3:], 0, 8, seed=0)
    (tmp_path / "good/0-0.png").rename(tmp_path / "spot/wrong.png")
    assert len(set(groups(tmp_path)[0].values())) == 5


@pytest.mark.parametrize("kind", COPIES)
def test_a_frame_s_copy_joins_that_frame(tmp_path, kind):
    write_frames(tmp_path, SCENES[:1], 12, 8, seed=0)
    COPIES[kind](Image.open(tmp_path / "spot/0-3.png"), tmp_path / "spot/other")
    found, _ = groups(tmp_path)
    (copy,) = (path for path in found if "other" in path)
    assert found[copy] == found["spot/0-3.png"] and len(set(found.values())) == 20


@pytest.mark.parametrize("kind", COPIES)
@pytest.mark.parametrize("is_labelled", [True, False])
def test_of_new_frames_only_a_copy_is_known(tmp_path, kind, is_labelled):
    known = record(write_frames(tmp_path / "old", SCENES, 4, 2, seed=0))
    write_frames(tmp_path / "new", SCENES, 4, 3, seed=1)
    COPIES[kind](Image.open(tmp_path / "old/spot/2-1.png"), tmp_path / "new/spot/other")
    assert [path[:10] for path in known_copies(known, tmp_path / "new", is_labelled)] == [
        "spot/other"
    ]


def test_frames_that_differ_only_in_noise_are_new_and_a_moved_one_is_still_known(tmp_path, random):
    still = np.asarray(frame(SCENES[0], random))
    for name in (
        f"{part}/{label}/{n}" for part in ("old", "new") for label in "ab" for n in range(6)
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        noisy = random.normal(still, 2).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(tmp_path / f"{name}.jpg", quality=90)
    known = record(tmp_path / "old")
    Image.open(tmp_path / "old/a/1.jpg").save(tmp_path / "new/a/other.jpg", quality=75)
    assert known_copies(known, tmp_path / "new") == ["a/other.jpg"]
    shutil.rmtree(tmp_path / "old")
    assert "a/other.jpg" in known_copies(known, tmp_path / "new")


def record(folder):
    manifest = build_manifest(found := read_folders(folder))
    hashes = manifest.images.hashes
    paths, labels = (dict(zip(hashes, v, strict=True)) for v in (found.files, found.label_names))
    return TrainingImages(paths, labels, [], manifest.images.signatures, hashes)


def known_copies(known, folder, is_labelled=True):
    images = opened_images(found := read_folders(folder), PixelSettings(), True).images
    labels, share = (found.label_names, 0.75) if is_labelled else ([None] * len(found.paths), 0)
    return np.array(found.paths)[known.copies(images, found.files, labels, share)[0]].tolist()
