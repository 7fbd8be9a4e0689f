"""The steps that shorten vectors. Given a pyramid, they are the design called PyrComp."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from cuefuse.compression.aib import cut_tree, cut_trees, merge_tree
from cuefuse.compression.ditc import ditc
from cuefuse.compression.information import (
    joint_table,
    merge_columns,
    merge_rows,
    mutual_information,
)
from cuefuse.compression.projections import first_columns, partial_least_squares, principal_axes
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.errors import InputError
from cuefuse.steps.roles import Compressor, Vectors
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Training

_MOST_IMAGES_TO_PROJECT, _IMAGES_AT_ONCE = 12_000, 256


class Compression(Compressor, Vectors):
    input: Vectors = Field(description="The vectors to shorten.")
    size: PositiveInt = Field(description="Length of the result.")

    @model_validator(mode="after")
    def _shortens(self) -> Self:
        if self.size > self.input.length:
            raise ValueError(
                f"size {self.size} is more than the input's {self.input.length} values. Lower it."
            )
        return self

    @property
    def length(self) -> int:
        return self.size


class MergedBins(Compression):
    """Adds up the bins that say alike things about the classes."""

    @model_validator(mode="after")
    def _takes_histograms(self) -> Self:
        if self.input.signed:
            raise ValueError("merging bins needs histograms, and the input is signed. Use 'pca'.")
        return self

    @abstractmethod
    def cluster(self, table: np.ndarray, size: int, training: Training) -> np.ndarray:
        """Return the cluster of each row of a (bins, classes) table."""

    def fit(self, training: Training) -> State:
        def count() -> np.ndarray:
            return joint_table(training.output(self.input), training.labels.positive)

        table = training.remember(self.input, "joint table", count)
        # With fewer bins in use than `size`, nothing needs merging and the rest stay empty.
        size = min(self.size, int(table.any(axis=1).sum()))
        clusters = self.cluster(table, size, training) if size else np.zeros(len(table), int)
        return clustering_state(table, clusters, self.size)

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return merge_columns(batch.output(self.input), state["clusters"], self.size)

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        bins, merged = batch.output(self.input)[0], batch.output(self)[0][state["clusters"]]
        return [(self.input, attribution[state["clusters"]] * bins / np.where(merged, merged, 1))]

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {"clusters": ArraySpec((self.input.length_for(n_classes),), below=self.size)}


def clustering_state(table: np.ndarray, clusters: np.ndarray, size: int) -> State:
    before, after = mutual_information(table), mutual_information(merge_rows(table, clusters, size))
    return {"clusters": clusters, "information": np.array([before, after])}


class DitcBins(MergedBins):
    """Merges histogram bins by divisive information-theoretic clustering."""

    version = 2

    seed: int = Field(0, ge=0, description="Seeds the first split of each class's bins.")

    def cluster(self, table: np.ndarray, size: int, training: Training) -> np.ndarray:
        return ditc(table, size, self.seed)[0]


class AibBins(MergedBins):
    """Merges histogram bins by the agglomerative information bottleneck."""

    within_cells: bool = Field(
        False, description="Merge only bins of one pyramid cell, leaving each cell equally many."
    )

    @model_validator(mode="after")
    def _has_cells(self) -> Self:
        if self.within_cells and not isinstance(self.input, Pyramid):
            raise ValueError("within_cells needs a pyramid as the input.")
        if self.size < self.least_size:
            raise ValueError(f"size {self.size} is less than the {self.least_size} cells.")
        return self

    @property
    def least_size(self) -> int:
        return self.input.n_cells if self.within_cells and isinstance(self.input, Pyramid) else 1

    def cluster(self, table: np.ndarray, size: int, training: Training) -> np.ndarray:
        if self.within_cells:
            cells = np.split(table, self.least_size)
            trees = training.remember(
                self.input, "cells' trees", lambda: list(map(merge_tree, cells))
            )
            return cut_trees(cells, [pairs for pairs, _ in trees], self.size)
        pairs, _ = training.remember(self.input, "merge tree", lambda: merge_tree(table))
        return cut_tree(table, pairs, size)


class Projection(Compression):
    """Projects centred vectors, and scales them to a mean squared length of 1."""

    signed = True

    root: bool = Field(True, description="Take square roots first, which suits histograms.")

    @abstractmethod
    def coefficients(self, gram: np.ndarray, training: Training) -> np.ndarray:
        """See `cuefuse.compression.projections`."""

    def fit(self, training: Training) -> State:
        if len(training.labels) > _MOST_IMAGES_TO_PROJECT:
            raise InputError(
                f"PCA and PLS take at most {_MOST_IMAGES_TO_PROJECT} training images, and there "
                f"are {len(training.labels)}. Use ditc."
            )
        centred = self._rooted(training.output(self.input))
        centred -= (mean := centred.mean(axis=0))
        gram = training.remember(self.input, f"gram {self.root}", lambda: centred @ centred.T)
        coefficients = self.coefficients(gram, training).astype(np.float32)
        spread = np.sqrt(np.square(gram @ coefficients).sum(axis=1).mean())
        return {"mean": mean, "axes": centred.T @ (coefficients / (spread or 1))}

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        vectors = batch.output(self.input)
        blocks = np.array_split(vectors, len(vectors) // _IMAGES_AT_ONCE + 1)
        return np.concatenate([(self._rooted(b) - state["mean"]) @ state["axes"] for b in blocks])

    def _rooted(self, vectors: np.ndarray) -> np.ndarray:
        """Return a new array."""
        return np.sqrt(vectors) if self.root and not self.input.signed else vectors.copy()

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        length = self.input.length_for(n_classes)
        return {"mean": ArraySpec((length,)), "axes": ArraySpec((length, self.size))}


class Pca(Projection):
    """Principal components. Those beyond the number of training images are zeros."""

    def coefficients(self, gram: np.ndarray, training: Training) -> np.ndarray:
        axes = training.remember(self.input, f"axes {self.root}", lambda: principal_axes(gram))
        return first_columns(axes, self.size)


class Pls(Projection):
    """Partial least squares: the directions that covary most with the classes."""

    def coefficients(self, gram: np.ndarray, training: Training) -> np.ndarray:
        return partial_least_squares(gram, training.labels.positive, self.size)
