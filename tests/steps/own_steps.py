"""A cue, a compressor and a classifier as a user writes them, and some that are wrong."""

import numpy as np

from cuefuse.cues.local import LocalCue
from cuefuse.steps import ArraySpec, Classifier, Compressor, ImageStep, Vectors


class PixelColour(LocalCue):
    @property
    def dimension(self):
        return 3

    def describe(self, image, part):
        x, y = part.frames[:, :2].astype(int).T
        return image.picture.rgb[y, x]

    def memory_bytes(self):
        return 50e6


class WidestBins(Compressor, Vectors):
    input: Vectors
    size: int

    @property
    def length(self):
        return self.size

    def fit(self, training):
        return {"bins": np.argsort(-training.output(self.input).var(axis=0))[: self.size]}

    def transform(self, state, batch):
        return batch.output(self.input)[:, state["bins"]]

    def state_specs(self, state, n_classes):
        return {"bins": ArraySpec((self.size,), below=self.input.length)}

    def fit_seconds(self, n_train, n_test):
        return 60 * 100


class NearestMean(Classifier):
    channels: tuple[Vectors, ...]

    def _vectors(self, batch):
        return np.hstack([batch.output(channel) for channel in self.channels])

    def fit(self, training):
        vectors, positive = self._vectors(training), training.labels.positive
        return {"means": np.array([vectors[rows].mean(axis=0) for rows in positive.T])}

    def transform(self, state, batch):
        return -np.linalg.norm(self._vectors(batch)[:, None] - state["means"], axis=2)

    def cross_validate(self, training):
        return training.out_of_fold(lambda fold: fold.batch.output(self))

    def state_specs(self, state, n_classes):
        return {"means": ArraySpec((n_classes, self.length_for(n_classes)))}

    def memory_bytes(self):
        return 70e6


class OneRow(PixelColour):
    def describe(self, image, part):
        return np.zeros((1, 3), np.uint8)


class Fractions(PixelColour):
    def describe(self, image, part):
        return super().describe(image, part) / 255


class Failing(PixelColour):
    def describe(self, image, part):
        return image.pixels


class ShortVector(ImageStep, Vectors):
    @property
    def length(self):
        return 4

    def apply(self, image):
        return image.picture.rgb.mean(axis=(0, 1))
