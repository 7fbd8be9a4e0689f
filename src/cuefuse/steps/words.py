"""The words of many images, end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cuefuse.steps.keypoints import Keypoints


@dataclass(frozen=True)
class WordLists:
    """For each keypoint its word, cell and weight; `counts` tells how many each image has."""

    words: np.ndarray
    cells: np.ndarray
    weights: np.ndarray
    counts: np.ndarray

    @classmethod
    def of_image(cls, words: np.ndarray, keypoints: Keypoints) -> "WordLists":
        counts = np.array([len(words)])
        return cls(words.astype(np.uint16), keypoints.cells, keypoints.weights, counts)

    @classmethod
    def joined(cls, lists: Sequence["WordLists"]) -> "WordLists":
        return cls(*map(np.concatenate, zip(*(part.fields for part in lists), strict=True)))

    @property
    def fields(self) -> tuple[np.ndarray, ...]:
        return self.words, self.cells, self.weights, self.counts

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each image's keypoints start, and where the last one's end."""
        return np.concatenate([[0], np.cumsum(self.counts)])

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, images: np.ndarray) -> "WordLists":
        spans = [slice(0, 0), *(slice(self.starts[i], self.starts[i + 1]) for i in images)]
        words, cells, weights = (
            np.concatenate([field[span] for span in spans]) for field in self.fields[:3]
        )
        return WordLists(words, cells, weights, self.counts[images])

    def with_words(self, words: np.ndarray) -> "WordLists":
        return replace(self, words=words)
