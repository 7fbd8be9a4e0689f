"""The search for copies: what it finds, what it groups in real sets, and what it costs."""

import io
import resource
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from threadpoolctl import threadpool_limits

from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse.datasets.groups import connected
from cuefuse.datasets.inspection import _inspect
from cuefuse.datasets.near_copies import fingerprint
from cuefuse.datasets.near_copies.search import near_copies
from cuefuse.images.rasters import PixelSettings

PHOTOS = ("soccer", "flower17", "scene15", "butterflies", "voc2007")
OTHERS = ("eurosat", "kth_tips", "elpv")

Random = np.random.Generator
Change = Callable[[Image.Image, Random], Image.Image]


def _turned(image: Image.Image, random: Random, most: float = 15) -> Image.Image:
    """Turn with black, white or reflected corners; the first two on either size of canvas."""
    angle, corners = random.uniform(-most, most), random.choice(["black", "white", "reflected"])
    if corners != "reflected":
        expand = random.random() < 0.5
        return image.rotate(angle, Image.Resampling.BILINEAR, expand, fillcolor=str(corners))
    turn = cv2.getRotationMatrix2D((image.width / 2, image.height / 2), angle, 1)
    pixels = cv2.warpAffine(np.asarray(image), turn, image.size, borderMode=cv2.BORDER_REFLECT)
    return Image.fromarray(pixels)


def _cropped(image: Image.Image, random: Random, most: float = 0.2) -> Image.Image:
    """Cut up to `most` from the width and from the height, anywhere."""
    cut = random.uniform(0, most, 2) * image.size
    corner = random.uniform(0, cut)
    return image.crop((*corner, *(corner + image.size - cut)))


def _cropped_all_round(image: Image.Image, random: Random) -> Image.Image:
    first, last = random.uniform(0, 0.2, (2, 2)) * image.size
    return image.crop((*first, *(image.size - last)))


def _letterboxed(image: Image.Image, random: Random) -> Image.Image:
    shade = str(random.choice(["black", "white", "grey"]))
    if random.random() < 0.25:
        return ImageOps.expand(image, image.width // 8, shade)
    return ImageOps.pad(image, (max(image.size),) * 2, color=shade)


def _augmented(image: Image.Image, random: Random) -> Image.Image:
    image = ImageOps.mirror(image) if random.random() < 0.5 else image
    return _cropped(_turned(image, random), random)


def _jittered(image: Image.Image, random: Random) -> Image.Image:
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(random.uniform(0.7, 1.3))
    hsv = np.array(image.convert("HSV"))
    hsv[..., 0] += np.uint8(random.integers(-18, 19) % 256)
    return Image.frombytes("HSV", image.size, hsv.tobytes()).convert("RGB")


def _noisy(image: Image.Image, random: Random, deviation: float = 10) -> Image.Image:
    pixels = random.normal(np.asarray(image), deviation)
    return Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8))


def _cut_out(image: Image.Image, random: Random) -> Image.Image:
    image, side = image.copy(), min(image.size) // 6
    for x, y in random.integers(0, np.subtract(image.size, side), (3, 2)).tolist():
        image.paste("black", (x, y, x + side, y + side))
    return image


def _frame(image: Image.Image, random: Random) -> Image.Image:
    """Return a frame of a burst: shaken, exposed differently, and with something small in it."""
    image, side = image.copy(), min(image.size) // 10
    x, y = random.integers(0, np.subtract(image.size, side)).tolist()
    image.paste("brown", (x, y, x + side, y + side))
    image = _cropped(_turned(image, random, 1.5), random, 0.04)
    return _noisy(ImageEnhance.Brightness(image).enhance(random.uniform(0.85, 1.15)), random, 4)


CHANGES: dict[str, Change] = {
    "saved again": lambda image, _: image,
    "resized": lambda image, _: ImageOps.contain(image, (96, 96)),
    "brightened": lambda image, _: ImageEnhance.Brightness(image).enhance(1.3),
    "mirrored or quarter-turned": lambda image, random: image.transpose(random.integers(7)),
    "turned": _turned,
    "cropped": _cropped,
    "cropped at every edge": _cropped_all_round,
    "grey": lambda image, _: image.convert("L"),
    "letterboxed": _letterboxed,
    "squeezed": lambda image, _: image.resize((min(image.size),) * 2),
    "blurred": lambda image, _: image.filter(ImageFilter.GaussianBlur(max(image.size) / 150)),
    "noisy": _noisy,
    "jittered": _jittered,
    "cut out": _cut_out,
    "turned by up to 30 degrees": lambda image, random: _turned(image, random, 30),
    "augmented": _augmented,
    "augmented and letterboxed": lambda image, r: _letterboxed(_augmented(image, r), r),
    "burst": _frame,
}


def saved(image: Image.Image) -> np.ndarray:
    """Return the RGB pixels that come back from a JPEG file."""
    image.save(file := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(file).convert("RGB"))


def sets_of(thumbnails: list[bytes]) -> np.ndarray:
    return connected(len(thumbnails), near_copies(thumbnails, [255] * len(thumbnails)).copies)


def recall(sources: list[Image.Image], kind: str, count: int = 3, seed: int = 0) -> float:
    """Return the share of pictures that join the largest set of their source's, if it has two.

    A burst or an augmented set has `count` copies; any other kind has one, and its source.
    """
    random, change, pictures = np.random.default_rng(seed), CHANGES[kind], []
    for source in sources:
        if kind.startswith(("augmented", "burst")):
            pictures += [saved(change(source, random)) for _ in range(count)]
        else:
            pictures += [np.asarray(source), saved(change(source, random))]
    sets = sets_of([fingerprint(picture) for picture in pictures]).reshape(len(sources), -1)
    largest = np.array([np.bincount(row).max() for row in sets])
    return largest[largest > 1].sum() / sets.size


def files_of(folder: Path) -> list[Path]:
    return sorted(file for file in folder.resolve().rglob("*") if file.suffix in (".jpg", ".png"))


def sample(folder: Path, count: int) -> list[Image.Image]:
    """Return random pictures, shrunk to at most 96, 128, 256 and 500 pixels in turn."""
    files = np.random.default_rng(1).permutation(np.array(files_of(folder)))[:count]
    pictures = [Image.open(file).convert("RGB") for file in files]
    for picture, side in zip(pictures, np.resize([96, 128, 256, 500], count), strict=False):
        picture.thumbnail((side, side))
    return pictures


def _recalls(data: Path, names: list[str]) -> Figures:
    photos = [picture for name in PHOTOS for picture in sample(data / name, 40)]
    for kind in CHANGES:
        found = recall(photos[::7], kind, 30) if kind == "burst" else recall(photos, kind)
        yield f"Copies of photos found: {kind}", f"{found:.1%}"
    for name in names:
        pictures = sample(data / name, 200)
        shares = (f"{kind} {recall(pictures, kind):.1%}" for kind in ("augmented", "saved again"))
        yield f"Copies of {name} found", ", ".join(shares)


def _timed(work: Callable[..., list], *arguments: object) -> tuple[list, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def _thumbnails(files: list[Path], are_wanted: bool = True) -> list[bytes]:
    return [_inspect(str(file), "", PixelSettings(), are_wanted)[1] for file in files]


def _growth(thumbnails: list[bytes]) -> str:
    """Time the search of all the pictures, and of each of ten random tenths."""
    tenths = np.array_split(np.random.default_rng(0).permutation(len(thumbnails)), 10)
    few = np.mean([_timed(sets_of, [thumbnails[row] for row in rows])[1] for rows in tenths])
    many = _timed(sets_of, thumbnails)[1]
    return f"{few:.2f} s for {len(tenths[0])}, {many:.1f} s for all: {many / few:.1f} times"


def _share_of_a_run(folder: Path, work: Path) -> str:
    """Compare the processor time that the search adds with that of a run without it."""
    thumbnails, signing = _timed(_thumbnails, files := files_of(folder))
    added = signing - _timed(_thumbnails, files, False)[1] + _timed(sets_of, thumbnails)[1]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    options = ["--preset", "fast", "--out", "model", "--config", "group_near_copies=false"]
    measure([CUEFUSE, "train", folder, *options], work)
    rest = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return f"{1e3 * added / len(files):.1f} ms an image, {added / (added + rest):.1%} of the run"


def copies(data: Path, work: Path) -> Figures:
    cv2.setNumThreads(1)
    names, photos = [name for name in PHOTOS + OTHERS if (data / name).exists()], []
    with threadpool_limits(1):
        yield from _recalls(data, names)
        for name in names:
            sizes = np.bincount(sets_of(thumbnails := _thumbnails(files_of(data / name))))
            grouped = f"{sizes[sizes > 1].sum()} of {sizes.sum()}; largest set {sizes.max()}"
            yield f"Images of {name} grouped", grouped
            if name in PHOTOS:
                photos += thumbnails
        yield f"Search of {len(photos)} photos", _growth(photos)
        for name in ("butterflies", "scene15"):
            yield f"The search in `fast` on {name}", _share_of_a_run(data / name, work / name)


ALL = {"copies": copies}
