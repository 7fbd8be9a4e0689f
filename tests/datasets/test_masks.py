import numpy as np
import pytest
from PIL import Image

from cuefuse.datasets.demo import draw_image
from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.masks import without_masks


def kept(root, rgb, photos, masks):
    mask = draw_image("red", "star", 0)[1].astype(np.uint8) * 255
    for names, pixels in ((photos, rgb), (masks, mask)):
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / name)
    return without_masks(read_folders(root))


@pytest.mark.parametrize(
    "mask",
    [
        "a/1_mask.png",
        "a/1_mask_2.png",
        "a/GT-1.jpg",
        "a/1_label.png",
        "a/masks/1.png",
        "a/1.png",
        "masks/1.png",
    ],
)
def test_masks_are_left_out_and_counted(tmp_path, rgb, mask):
    found = kept(tmp_path, rgb, ["a/1.jpg", "b/2.jpg"], [mask])
    assert (found.paths, found.classes) == (["a/1.jpg", "b/2.jpg"], ["a", "b"])
    assert "Left out 1 masks" in found.notes[-1]


@pytest.mark.parametrize(
    "photo", ["mask/1.jpg", "b/1_mask.jpg", "a/1_label.jpg", "a/1.png", "a/2_mask.jpg"]
)
def test_photos_with_such_names_are_kept(tmp_path, rgb, photo):
    assert photo in kept(tmp_path, rgb, ["a/1.jpg", "b/3.jpg", photo], []).paths
