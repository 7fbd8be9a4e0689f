import itertools
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageEnhance

from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.listing import TEST, TRAIN
from cuefuse.datasets.manifest import build_manifest
from cuefuse.datasets.options import Grouping
from cuefuse.datasets.splits import make_splits
from cuefuse.errors import InputError
from tests.running import mean_scores, small_run

CHANGES = {
    "saved": lambda image: image,
    "cropped": lambda image: image.crop((4, 4, image.width - 4, image.height - 4)),
    "halved": lambda image: image.reduce(2),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
}


def photo(seed):
    random = np.random.default_rng(seed)
    layers = (random.random((side, side, 3)) for side in (4, 10, 24))
    smooth = sum(cv2.resize(layer, (160, 120), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return Image.fromarray(np.clip(smooth * 75, 0, 255).astype(np.uint8))


def with_copies(folder, count, place=lambda seed, name: "abc"[seed % 3]):
    for seed, (index, (name, change)) in itertools.product(
        range(count), enumerate(CHANGES.items())
    ):
        (folder / place(seed, name)).mkdir(parents=True, exist_ok=True)
        change(photo(seed)).save(
            folder / place(seed, name) / f"{seed}-{name}.jpg", quality=95 - 15 * index
        )
    return folder


def test_each_photo_s_copies_are_one_group(tmp_path):
    built = build_manifest(read_folders(with_copies(tmp_path, 9)))
    seeds = [path[2] for path in built.listing.paths]
    assert len(set(zip(seeds, built.groups, strict=True))) == len(set(built.groups)) == 9
    assert "36 images are copies or near copies, of 9 photos" in built.listing.notes[0]
    apart = build_manifest(read_folders(tmp_path), grouping=Grouping(near_copies=False))
    assert len(set(apart.groups)) == 36


def test_copies_across_a_given_split_are_counted_and_not_scored(tmp_path):
    with_copies(tmp_path, 4, lambda n, name: f"{'test' if name == 'halved' else 'train'}/{n % 2}")
    with pytest.raises(InputError, match=r"All 4 test images .* copy a training image"):
        build_manifest(read_folders(tmp_path))
    photo(9).save(tmp_path / "test/1/new.jpg")
    found = build_manifest(read_folders(tmp_path)).listing
    assert np.array(found.paths)[found.given[0] == TEST].tolist() == ["test/1/new.jpg"]
    assert (found.given == TRAIN).sum() == 12 and "4 test images copy" in found.notes[-1]


def test_a_class_of_one_picture_is_refused(tmp_path):
    with pytest.raises(InputError, match="a: 4 in 1 group of copies"):
        make_splits(build_manifest(read_folders(with_copies(tmp_path, 3))))


@pytest.mark.slow
def test_meaningless_labels_score_near_chance(tmp_path):
    settings = {"only": ["late_fusion"], "split": {"folds": 4}, "splits": None}
    output = small_run(tmp_path / "run", with_copies(tmp_path / "photos", 24), **settings)
    assert mean_scores(tmp_path / "run/results/small")["late_fusion"] < 0.6
    assert (
        "groups: 24" in output
        and "groups: 24" in (tmp_path / "run/results/small/report.html").read_text()
    )


def test_a_search_is_done_once_and_again_when_an_image_changes(drawn, tmp_path, monkeypatch):
    folder, links, searches = shutil.copytree(drawn, tmp_path / "photos"), {}, []
    monkeypatch.setattr(
        "cuefuse.datasets.groups.near_copies", lambda *_: searches.append(1) or ([(0, 1)], [])
    )
    for _ in range(2):
        assert np.bincount(build_manifest(read_folders(folder), links=links).groups).max() == 2
    assert len(searches) == 1
    (folder / "red_star/00.png").unlink()
    build_manifest(read_folders(folder), links=links)
    assert (len(searches), len(links)) == (2, 2)


def test_processes_find_the_facts_that_threads_do(drawn, monkeypatch):
    by_threads = build_manifest(read_folders(drawn)).facts.tolist()
    monkeypatch.setattr("cuefuse.datasets.inspection._FEWEST_FOR_PROCESSES", 1)
    assert build_manifest(read_folders(drawn)).facts.tolist() == by_threads
