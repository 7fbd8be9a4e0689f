"""Compression of words rather than bins, before any pyramid."""

import math
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cuefuse.compression.aib import cut_tree, merge_tree
from cuefuse.compression.ditc import ditc
from cuefuse.compression.steps import clustering_state
from cuefuse.steps.roles import Compressor, Sampler, Words, check_same_keypoints
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Training
from cuefuse.steps.words import WordLists

_MOST_COMBINATIONS = 1_000_000


class MergedWords(Compressor, Words):
    """Merges one dictionary's words (CompPyr), or the combinations of several (compound words)."""

    version = 2

    words: tuple[Words, ...] = Field(min_length=1, description="Words of the same keypoints.")
    size: int = Field(ge=1, le=65535, description="Number of words left.")
    method: Literal["ditc", "aib"] = Field("ditc", description="How to cluster.")
    smoothing: float = Field(
        0.5, ge=0, le=1, description="Share of a class's counts spread as if cues were independent."
    )
    seed: int = Field(0, ge=0, description="Seeds DITC.")

    @model_validator(mode="after")
    def _can_merge(self) -> Self:
        check_same_keypoints(*self.words)
        if not self.size <= math.prod(self._shape) <= _MOST_COMBINATIONS:
            raise ValueError(
                f"the {math.prod(self._shape)} words to merge must number from size "
                f"({self.size}) to {_MOST_COMBINATIONS}."
            )
        return self

    @property
    def n_words(self) -> int:
        return self.size

    @property
    def words_a_keypoint(self) -> int:
        return self.words[0].words_a_keypoint

    @property
    def sampler(self) -> Sampler:
        return self.words[0].sampler

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(source.n_words for source in self.words)

    def fit(self, training: Training) -> State:
        lists = self._combined(training)
        counts = np.zeros((training.labels.n_classes, math.prod(self._shape)))
        for image, label in np.argwhere(training.labels.positive):
            span = slice(*lists.starts[image : image + 2])
            np.add.at(counts[label], lists.words[span], lists.weights[span].astype(float))
        table = np.column_stack(
            [smoothed(row.reshape(self._shape), self.smoothing) for row in counts]
        )
        size, clusters = (
            min(self.size, int(table.any(axis=1).sum())),
            np.zeros(len(table), int),
        )
        if size and self.method == "aib":
            clusters = cut_tree(table, merge_tree(table)[0], size)
        elif size:
            clusters = ditc(table, size, self.seed)[0]
        return clustering_state(table, clusters, self.size)

    def transform(self, state: State, batch: Batch) -> WordLists:
        lists = self._combined(batch)
        return lists.with_words(state["clusters"].astype(np.uint16)[lists.words])

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        return [(self.words[0], attribution)]

    def _combined(self, batch: Batch) -> WordLists:
        first, *others = (batch.output(source) for source in self.words)
        words = first.words
        for lists, size in zip(others, self._shape[1:], strict=True):
            words = words * np.uint32(size) + lists.words
        return first.with_words(words)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {"clusters": ArraySpec((math.prod(self._shape),), below=self.size)}


def smoothed(counts: np.ndarray, share: float) -> np.ndarray:
    """Blend counts, with an axis for each cue, with the product of their marginals; flattened."""
    total, axes = counts.sum() or 1, set(range(counts.ndim))
    marginals = [counts.sum(axis=tuple(axes - {axis})) / total for axis in sorted(axes)]
    return ((1 - share) * counts + share * total * reduce(np.multiply.outer, marginals)).ravel()
