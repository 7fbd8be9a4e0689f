"""When the default looks at tiles, and what it says of the images' size."""

import cv2
import numpy as np
import pytest

from tests.running import planned


def photo(random, size):
    return cv2.resize(random.integers(0, 256, (4, 4, 3), np.uint8), size)


def frame(random, size):
    scene = photo(np.random.default_rng(0), size)
    return scene // 2 + photo(random, size) // 16


def grey(random, size):
    return photo(random, size)[..., 0]


def plan(folder, draw, size, random, **settings):
    for number in range(12):
        (folder / f"photos/{number % 2}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"photos/{number % 2}/{number}.jpg"), draw(random, size))
    config = {"extends": "auto", "images": str(folder / "photos"), "group_near_copies": False}
    record, _, _ = planned(folder / "results", **config | settings)
    types = {step["settings"]["type"] for step in record.steps.values()}
    return "tile_tokens" in types, "\n".join(record.description.notes)


@pytest.mark.parametrize(
    ("draw", "size", "settings", "is_tiled"),
    [
        (photo, (800, 600), {}, False),
        (frame, (800, 600), {}, True),
        (grey, (800, 600), {}, True),
        (frame, (400, 300), {}, False),
        (frame, (800, 600), {"tiles": False}, False),
        (photo, (800, 600), {"tiles": True}, True),
        (frame, (800, 600), {"one_class": "0"}, True),
        (photo, (800, 600), {"one_class": "0"}, False),
    ],
)
def test_only_large_images_that_are_grey_or_alike_are_tiled(
    tmp_path, random, draw, size, settings, is_tiled
):
    found, notes = plan(tmp_path, draw, size, random, **settings)
    assert found == is_tiled == ("also seen as 4 tiles, shrunk 1.6 times" in notes)
    assert ("grey or much alike" in notes) == (is_tiled and "tiles" not in settings)


@pytest.mark.parametrize(
    ("preset", "size", "text"),
    [
        ("auto", (800, 600), "800 by 600 pixels, is shrunk 3.1 times, to 224 by 224. If the"),
        ("fast", (512, 384), "is shrunk 2.0 times, to 256 by 192."),
        ("auto", (200, 200), None),
    ],
)
def test_the_notes_say_how_far_images_are_shrunk(tmp_path, random, preset, size, text):
    _, notes = plan(tmp_path, photo, size, random, extends=preset)
    assert text in notes if text else "shrunk" not in notes
