"""Frames of a fixed camera, which are different photos however alike they are.

A burst looks the same. It differs in its part in the data set: it has one label, and is one of many
photos of its class. Within a scene, only an image that was made from a frame is a copy.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from cuefuse.datasets.near_copies.signature import unpacked
from cuefuse.datasets.near_copies.verification import aligned_detail, is_shift
from cuefuse.images.formats import FORMATS

#: The share of a class that look-alikes must have to be a scene. Of one class, no label can leak.
MOST_OF_A_CLASS, PART_OF_ONE_CLASS = 0.75, 0.1
_FEWEST_FRAMES, _FEWEST_OF_A_CLASS, _LEAST_SHARE_IN_PLACE = 4, 6, 0.2
# A frame is compared with so many darker and lighter ones, and opened beside the closest.
_NEIGHBOURS, _FRAMES_TO_OPEN = 200, 3
# In grey levels: what saving again does to coarse colours; and what is left, over all and at the
# worst place, when that saving is repeated.
_SAME_COLOURS, _SAME_PIXELS, _SAME_PLACE = 0.75, 0.3, 3
# Where a file is gone, the share of its signature's detail that may differ.
_SAME_DETAIL = 0.05
_FILTERS = [Image.Resampling[name] for name in ("BICUBIC", "LANCZOS", "BOX", "BILINEAR")]
_FORMATS = [*FORMATS, "TIFF"]


class Pictures(NamedTuple):
    """What the search knows of some images."""

    signatures: Sequence[bytes]
    #: The spans of their values, which signatures of high bit depth images do not keep.
    contrasts: np.ndarray
    #: Each one's class, or -1 if it is not known.
    labels: np.ndarray
    #: Gives a row's path, or "" if the file is gone.
    file: Callable[[int], str]
    #: The first so many are a model's training images, whose copies of each other do not matter.
    n_known: int = 0


class LookAlikes(NamedTuple):
    rows: np.ndarray
    #: Marks those that differ from the most usual view by no more than a shift.
    is_frame: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, pictures: Pictures) -> "LookAlikes":
        signatures = pictures.signatures

        def in_place(reference: int, others: np.ndarray) -> list[bool]:
            first = unpacked(signatures[reference])
            return [is_shift(first, unpacked(signatures[row])) for row in others]

        tried = known if len(known := rows[rows < pictures.n_known]) else rows
        tried = tried[:: len(tried) // 12 + 1]
        reference = max(tried, key=lambda row: sum(in_place(row, tried)))
        return cls(rows, np.array(in_place(reference, rows)) | (rows == reference))

    @property
    def frames(self) -> np.ndarray:
        return self.rows[self.is_frame]


def fixed_scenes(sets: list[np.ndarray], pictures: Pictures, share: float) -> list[LookAlikes]:
    """Return the sets of look-alikes that span labels, or that make up a `share` of a class.

    Where such sets prevail, the whole data set is one of fixed cameras, and all are returned.
    """
    labels = pictures.labels
    is_counted = (np.arange(len(labels)) < (pictures.n_known or len(labels))) & (labels >= 0)
    sizes = np.bincount(labels[is_counted], minlength=labels.max() + 1)

    def n_odd_labels(rows: np.ndarray) -> int:
        by_label = np.bincount(labels[rows][labels[rows] >= 0], minlength=1)
        return by_label.sum() - by_label.max()

    def may_be_a_scene(rows: np.ndarray) -> bool:
        held = np.bincount(labels[rows[is_counted[rows]]], minlength=len(sizes))
        fills_a_class = not share or (held >= np.maximum(share * sizes, _FEWEST_OF_A_CLASS)).any()
        # One wrong label in a long burst does not make it a scene.
        spans_labels = n_odd_labels(rows) >= min(2, len(rows) / 5)
        return len(rows) >= _FEWEST_FRAMES and bool(fills_a_class or spans_labels)

    scenes = [
        alike
        for alike in (LookAlikes.of(rows, pictures) for rows in filter(may_be_a_scene, sets))
        if len(alike.frames) >= max(_FEWEST_FRAMES, _LEAST_SHARE_IN_PLACE * len(alike.rows))
    ]
    # A fine texture's frames match only at the same shift, and so fall into many small sets.
    n_mixed = sum(n_odd_labels(rows) > 0 for rows in sets)
    are_fragments = n_mixed >= max(3, len(sets) / 4) and 2 * sum(map(len, sets)) >= len(labels)
    if share and (are_fragments or 2 * sum(len(scene.rows) for scene in scenes) >= len(labels)):
        return [LookAlikes.of(rows, pictures) for rows in sets]
    return scenes


def copies_within(
    scene: LookAlikes, pictures: Pictures, is_matched: np.ndarray
) -> Iterator[tuple[int, int]]:
    """`is_matched` marks the pictures that are close enough to another to be its copy."""
    yield from _saved_again(scene.frames, pictures)
    views = scene.rows[~scene.is_frame & is_matched[scene.rows]]
    yield from _with_sources(views, scene.frames, pictures)


def _saved_again(frames: np.ndarray, pictures: Pictures) -> Iterator[tuple[int, int]]:
    """Open each frame beside the few whose colours and detail are closest to its own."""
    signatures = np.array([unpacked(pictures.signatures[row]) for row in frames])
    order = np.argsort(signatures["colours"].sum(axis=(1, 2, 3)), kind="stable")
    frames, bits = frames[order], signatures["detail"][order].reshape(len(order), -1)
    colours = signatures["colours"][order].reshape(len(order), -1).astype(np.int16)
    pairs = set()
    for index in np.flatnonzero(frames >= pictures.n_known).tolist():
        near = np.arange(max(0, index - _NEIGHBOURS), min(index + _NEIGHBOURS, len(frames)))
        is_alike = np.abs(colours[near] - colours[index]).mean(axis=1) < _SAME_COLOURS
        near = near[is_alike & (near != index)]
        distances = np.bitwise_count(bits[near] ^ bits[index]).sum(axis=1)
        closest = near[np.argsort(distances, kind="stable")[:_FRAMES_TO_OPEN]]
        pairs |= {(min(index, other), max(index, other)) for other in closest.tolist()}
    for a, b in sorted(pairs):
        files = [pictures.file(row) for row in frames[[a, b]]]
        is_close = np.bitwise_count(bits[a] ^ bits[b]).mean() < 8 * _SAME_DETAIL
        if is_saved_again(*files) if all(files) else is_close:
            yield frames[a], frames[b]


def _with_sources(
    views: np.ndarray, frames: np.ndarray, pictures: Pictures
) -> Iterator[tuple[int, int]]:
    """Pair each turned, mirrored or cropped view with the frame that is most like it."""
    if not len(views := views[views >= pictures.n_known]):
        return
    # Of frames that cannot be told apart, a training one is the careful guess.
    frames = known if len(known := frames[frames < pictures.n_known]) else frames
    reference = unpacked(pictures.signatures[frames[0]])

    def detail(row: int) -> np.ndarray:
        return aligned_detail(reference, unpacked(pictures.signatures[row]))

    details = np.array(list(map(detail, frames)))
    for row in views.tolist():
        has_its_label = pictures.labels[frames] == pictures.labels[row]
        yield row, frames[np.argmax(details @ detail(row) + has_its_label)]


def is_saved_again(first: str, second: str) -> bool:
    """Tell whether resizing and encoding one file gives the other. Two frames differ in noise."""
    try:
        with Image.open(first, formats=_FORMATS) as a, Image.open(second, formats=_FORMATS) as b:
            return _gives(a, b) or _gives(b, a)
    except OSError:
        return False


def _gives(source: Image.Image, copy: Image.Image) -> bool:
    if source.width < copy.width or {source.mode, copy.mode} - {"L", "P", "RGB", "RGBA"}:
        return False
    grey = np.asarray(copy.convert("L"))
    for resampling in _FILTERS[: 1 if source.size == copy.size else None]:
        made = source.convert("RGB").resize(copy.size, resampling)
        if tables := getattr(copy, "quantization", None):
            sampling = JpegImagePlugin.get_sampling(copy)
            made.save(file := io.BytesIO(), "JPEG", qtables=tables, subsampling=sampling)
            made = Image.open(file)
        errors = cv2.absdiff(np.asarray(made.convert("L")), grey)
        if errors.mean() < _SAME_PIXELS and cv2.blur(errors, (16, 16)).max() < _SAME_PLACE:
            return True
    return False
