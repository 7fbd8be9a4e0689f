"""The words that are most particular to each class, and patches that show them."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from cuefuse.steps.roles import Dictionary, ImageContext

N_WORDS, N_PATCHES, SIDE = 3, 4, 36


class _Seen(NamedTuple):
    rgb: np.ndarray
    words: np.ndarray
    frames: np.ndarray


def discriminative_patches(
    examples: Iterable[tuple[int, ImageContext]], steps: list[Dictionary], n_classes: int
) -> dict[str, np.ndarray]:
    """Return (classes, words, patches, side, side, 3) by dictionary, from (class, image)s."""
    seen: dict[str, list[list[_Seen]]] = {s.key: [[] for _ in range(n_classes)] for s in steps}
    fractions = {step.key: np.zeros((n_classes, step.size)) for step in steps}
    for label, image in examples:
        for step in steps:
            keypoints, words = image.output(step.cue.sampler), step.likeliest_words(image)
            seen[step.key][label].append(_Seen(image.picture.rgb, words, keypoints.frames))
            # Square roots, so that a word counts for more if many images have it.
            fractions[step.key][label] += np.sqrt(np.bincount(words, keypoints.weights, step.size))
    patches = {}
    for key, by_class in seen.items():
        means = fractions[key] / np.maximum(list(map(len, by_class)), 1)[:, None]
        merit = means * np.log((means + 1e-3) / (means.mean(axis=0) + 1e-3))
        best = np.argsort(-merit, axis=1, kind="stable")[:, :N_WORDS]
        patches[key] = np.array(
            [
                [_patches(images, word) for word in words]
                for images, words in zip(by_class, best, strict=True)
            ]
        )
    return patches


def _patches(images: list[_Seen], word: int) -> np.ndarray:
    """Cut out a word's keypoints, from as many different images as have it."""
    random, found = np.random.default_rng(0), []
    for image in images:
        frames = random.permutation(image.frames[image.words == word])
        found += [
            (turn, -len(frames), image.rgb, frame) for turn, frame in enumerate(frames[:N_PATCHES])
        ]
    patches = np.full((N_PATCHES, SIDE, SIDE, 3), 255, np.uint8)
    for slot, (*_, rgb, (x, y, sigma)) in enumerate(sorted(found, key=lambda f: f[:2])[:N_PATCHES]):
        side = max(4, round(12 * sigma))
        patch = cv2.getRectSubPix(rgb, (side, side), (float(x), float(y)))
        method = cv2.INTER_AREA if side > SIDE else cv2.INTER_LINEAR
        patches[slot] = cv2.resize(patch, (SIDE, SIDE), interpolation=method)
    return patches
