"""Stand-ins for earlier steps, so that a step can be tested on values of the test's choosing."""

import numpy as np

from cuefuse.keypoints.samplers import Grid
from cuefuse.steps.descriptors import DescriptorLists
from cuefuse.steps.keypoints import Keypoints, Points
from cuefuse.steps.labels import Labels
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import Cue, ImageContext, Sampler, Vectors, Words, loaded_states
from cuefuse.steps.training import Batch, Training
from cuefuse.steps.words import WordLists


class At(Sampler):
    frames: tuple[tuple[float, float, float], ...]

    def apply(self, image):
        points = Points(np.array(self.frames, np.float32).reshape(-1, 3))
        return Keypoints.evenly((points,), image.picture.width, image.picture.height)


class GivenVectors(Vectors):
    name: str
    width: int = 10_000

    @property
    def length(self):
        return self.width


class GivenSigned(GivenVectors):
    signed = True


class GivenScores(GivenSigned):
    gives_class_scores = True


class GivenCue(Cue):
    name: str
    dimension = property(lambda _: 16)
    sampler = property(lambda _: Grid())

    def apply(self, image):
        raise NotImplementedError


class GivenWords(Words):
    name: str
    size: int

    @property
    def n_words(self):
        return self.size

    @property
    def sampler(self):
        return Grid()


def apply(step, rgb, states=None):
    return ImageContext(Picture(rgb), loaded_states([step]) | (states or {})).output(step)


def word_lists(*images):
    """Each image is a list of words, or of (word, x cell, y cell)."""
    rows = [
        np.array([p if np.ndim(p) else (p, 0, 0) for p in image]).reshape(-1, 3) for image in images
    ]
    points = np.concatenate(rows)
    weights = np.concatenate([np.ones(len(image), np.float32) / len(image) for image in rows])
    counts = np.array([len(image) for image in rows])
    return WordLists(
        points[:, 0].astype(np.uint16), points[:, 1:].astype(np.uint8), weights, counts
    )


def source(values):
    return lambda step: values.get(getattr(step, "name", None))


def training(y, groups=None, n_folds=3, **values):
    labels = y if isinstance(y, Labels) else Labels.of_classes(y, max(y) + 1)
    groups = np.arange(len(labels)) if groups is None else groups
    return Training(source(values), labels, groups, n_folds)


def batch(fitted, **values):
    return Batch(source(values), fitted.state)


def histograms(random, y, n_bins=40, contrast=1.0, counts=60):
    """Draw word frequencies, with a distribution for each class that every call shares."""
    rates = np.exp(contrast * np.random.default_rng(1).normal(size=(max(y) + 1, n_bins)))
    drawn = random.multinomial(counts, (rates / rates.sum(axis=1, keepdims=True))[y])
    return (drawn / counts).astype(np.float32)


def patch_lists(random, is_faulty, most=400, contrast=40):
    """Images of different numbers of patches. In a faulty one, the last patch is a little odd."""
    images = [random.normal(128, 10, (random.integers(most // 2, most), 16)) for _ in is_faulty]
    for rows, has_fault in zip(images, is_faulty, strict=True):
        rows[-1, :4] += contrast * has_fault
    return DescriptorLists.of([rows.astype(np.uint8) for rows in images])
