import itertools
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.copies import CHANGES, PHOTOS, recall, sample, saved, sets_of
from cuefuse.datasets import inspection as facts
from cuefuse.datasets.demo import COLOURS, SHAPES, draw_image
from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.manifest import build_manifest
from cuefuse.datasets.near_copies import FINGERPRINT_BYTES, fingerprint, proposal
from cuefuse.datasets.near_copies.search import near_copies
from cuefuse.datasets.training_images import TrainingImages
from cuefuse.images.rasters import PixelSettings


def layers(seed, sides, size=(160, 120)):
    random = np.random.default_rng(seed)
    noise = (random.normal(size=(side, side, 3)) for side in sides)
    return sum(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in noise)


def picture(values):
    return Image.fromarray(np.clip(values, 0, 255).astype(np.uint8))


def photo(seed, size=(160, 120)):
    return picture(120 + 28 * layers(seed, (3, 8, 20, 40), size))


def thumbnails(pictures):
    return [fingerprint(np.asarray(each)) for each in pictures]


def count_sets(pictures):
    return len(set(sets_of(thumbnails(pictures))))


@pytest.mark.parametrize("kind", CHANGES)
def test_each_kind_of_copy_joins_its_own_source(kind, random):
    sources = [photo(seed) for seed in range(6)]
    copies = [saved(CHANGES[kind](source, random)) for source in sources]
    assert sets_of(thumbnails(sources + copies)).tolist() == [*range(6), *range(6)]


@pytest.mark.parametrize("size", [(96, 72), (900, 600)])
def test_augmented_copies_join_without_their_source(size):
    assert recall([photo(seed, size) for seed in range(5)], "augmented") == 1


def test_each_burst_is_one_set(random):
    scenes = [photo(0), photo(1)]
    frames = [CHANGES["burst"](scene, random) for scene in scenes for _ in range(30)]
    assert sets_of(thumbnails(frames)).tolist() == np.repeat([0, 1], 30).tolist()


def test_exact_duplicates_do_not_hide_other_copies(random):
    assert count_sets([photo(0)] * 20 + [CHANGES["augmented"](photo(0), random)] * 20) == 1


def test_distinct_drawings_stay_apart():
    drawings = itertools.starmap(draw_image, itertools.product(COLOURS, SHAPES, range(25)))
    assert count_sets(pixels for pixels, _ in drawings) == 225


def test_different_objects_before_one_background_stay_apart():
    pictures = [photo(0) for _ in range(10)]
    for seed, each in enumerate(pictures, 1):
        each.paste(photo(seed).crop((0, 0, 55, 45)), (50, 40))
    assert count_sets(pictures) == 10


def test_one_shape_in_different_places_stays_apart():
    pictures = [np.full((128, 128, 3), 230, np.uint8) for _ in range(6)]
    for step, each in enumerate(pictures):
        cv2.fillPoly(each, [np.array([[30, 30], [75, 40], [45, 80]]) + 4 * step], (200, 40, 40))
    assert count_sets(pictures) == 6


def test_cells_with_the_same_bars_and_a_similar_grain_stay_apart():
    cells = [150 + 12 * layers(0, (20, 40)) + 4 * layers(seed, (20, 40)) for seed in range(1, 9)]
    for cell in cells:
        cell[20::40] = cell[21::40] = 40
    assert count_sets(map(picture, cells)) == 8
    assert count_sets([picture(cells[0]), ImageOps.mirror(picture(cells[0]))]) == 1


def test_faint_textures_that_were_saved_again_are_found():
    assert recall([picture(120 + 4 * layers(seed, (20, 40))) for seed in range(6)], "resized") == 1


def test_one_pattern_in_opposite_hues_stays_apart():
    grey = np.asarray(photo(0).convert("L"))[..., None]
    assert count_sets(picture(grey * tint) for tint in ([1, 0.5, 0.5], [0.5, 1, 0.5])) == 2


def test_pairs_of_one_group_or_of_unlike_contrast_are_left_out():
    twins = thumbnails([photo(0), photo(0)])
    assert near_copies(twins, [255, 255]).copies == [(0, 1)]
    assert near_copies(twins, [255, 255], [0, 0]) == near_copies(twins, [100, 4000]) == ([], [])


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (50, 50)])
def test_blank_pictures_of_any_shape_are_no_copies(shape):
    assert count_sets(np.full((*shape, 3), shade, np.uint8) for shade in (0, 90, 91, 255)) == 4


def test_the_size_of_blocks_changes_no_pair(random, monkeypatch):
    found = thumbnails(CHANGES["augmented"](photo(seed // 3), random) for seed in range(18))
    links = near_copies(found, [255] * 18)
    monkeypatch.setattr(proposal, "_BLOCK", 128)
    assert near_copies(found, [255] * 18) == links and len(links.copies) == 12


def test_copies_of_fingerprinted_photos_are_known(random):
    known = fingerprints(thumbnails(map(photo, range(4))))
    assert (known.shape, known.dtype) == ((4, FINGERPRINT_BYTES), np.uint8)
    seeds = np.array([7, 7, 1, 8, *[3] * 12])
    new = thumbnails(saved(CHANGES["augmented"](photo(seed), random)) for seed in seeds)
    assert known_copies(known, new).tolist() == (seeds < 4).tolist()
    assert known_copies(fingerprints([]), new).tolist() == [False] * 16


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("share", [0.02, 0.1, 0.3, 1])
def test_damaged_fingerprints_match_no_other_photo(share, random):
    new = thumbnails([photo(0), photo(1)])
    known = fingerprints(new[:1] * 60).copy()
    is_damaged = random.random(known.shape) < share
    known[is_damaged] = random.integers(0, 256, is_damaged.sum())
    known[0], known[1] = 0, 255
    assert not known_copies(known, new)[1]


def test_thumbnails_of_another_version_are_made_again(tmp_path, monkeypatch):
    photo(0).save(file := str(tmp_path / "photo.png"))
    facts.inspect_all([file], PixelSettings(), True).write(known := tmp_path / "known.npz")
    assert facts.inspect_all([file], PixelSettings(), True, known).n_opened == 0
    monkeypatch.setattr(facts, "VERSION", facts.VERSION + 1)
    assert facts.inspect_all([file], PixelSettings(), True, known).n_opened == 1


def known_copies(known, new):
    images = SimpleNamespace(signatures=new, contrasts=np.ones(len(new)))
    record = TrainingImages(signatures=list(map(bytes, known)), signed=[""] * len(known))
    return record.copies(images, [""] * len(new), [None] * len(new), 0.75)[0]


def fingerprints(signatures):
    return np.frombuffer(b"".join(signatures), np.uint8).reshape(-1, FINGERPRINT_BYTES)


def test_augmented_real_photos_are_found(data):
    photos = [each for name in PHOTOS for each in sample(data / name, 16)]
    assert recall(photos, "augmented") >= 0.97


def test_distinct_tiles_stay_apart(data):
    assert len(set(build_manifest(read_folders(data / "eurosat")).groups)) == 2000


def test_sorting_in_parts_finds_the_same_copies(monkeypatch):
    found = thumbnails(
        image for seed in range(9) for image in (photo(seed), ImageOps.mirror(photo(seed)))
    )
    monkeypatch.setattr(proposal, "_PART", 4 * 64)
    assert sorted(map(sorted, near_copies(found, [255] * 18).copies)) == [
        [n, n + 1] for n in range(0, 18, 2)
    ]
