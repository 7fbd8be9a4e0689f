"""Color Attention (Khan, van de Weijer and Vanrell 2009)."""

from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from cuefuse._native.simd import compiled, load, splat, store
from cuefuse.steps.roles import SetStep, Vectors, Words, check_same_keypoints
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Training
from cuefuse.steps.words import WordLists


class Attention(SetStep, Vectors):
    """One shape histogram a class, in which a keypoint counts by p(class | its colour word)."""

    learns = True

    words: Words = Field(description="The shape words to count.")
    attend: tuple[Words, ...] = Field(
        min_length=1, description="Words of the same keypoints; their probabilities multiply."
    )
    power: NonNegativeFloat = Field(1.0, description="Strength of attention; 0 ignores it.")
    smoothing: NonNegativeFloat = Field(1.0, description="Added to every count of word and class.")
    leave_one_out: bool = Field(
        False, description="Encode a training image without its own counts, which give it away."
    )

    @model_validator(mode="after")
    def _same_keypoints(self) -> Self:
        check_same_keypoints(self.words, *self.attend)
        return self

    @property
    def length(self) -> int:
        """The length for each class."""
        return self.words.n_words

    def length_for(self, n_classes: int) -> int:
        return n_classes * self.length

    def fit(self, training: Training) -> State:
        positive = training.labels.positive.astype(float)
        state = {"prior": positive.sum(axis=0) / positive.sum()}
        for index, cue in enumerate(self.attend):
            state[f"counts{index}"] = _word_counts(training.output(cue), cue).T @ positive
        return state

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return self._encode(batch, [self._tables(state)] * len(batch.output(self.words)))

    def transform_training(self, state: State, training: Training) -> np.ndarray:
        if not self.leave_one_out:
            return self.transform(state, training)
        counts = [_word_counts(training.output(cue), cue) for cue in self.attend]

        def without(image: int) -> State:
            image_counts = (
                np.outer(each[image], training.labels.positive[image]) for each in counts
            )
            return state | {
                f"counts{i}": state[f"counts{i}"] - c for i, c in enumerate(image_counts)
            }

        return self._encode(training, (self._tables(without(i)) for i in range(len(counts[0]))))

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        shape = batch.output(self.words)
        pairs = zip(self._tables(state), self.attend, strict=True)
        mass = np.prod([table[batch.output(cue).words] for table, cue in pairs], axis=0)
        mass *= shape.weights[:, None]
        totals = np.zeros((self.words.n_words, mass.shape[1]))
        np.add.at(totals, shape.words, mass)
        rates = attribution.reshape(totals.T.shape).T / np.where(totals, totals, 1)
        return [(self.words, (mass * rates[shape.words]).sum(axis=1))]

    def _tables(self, state: State) -> list[np.ndarray]:
        """Return each attention cue's (words, classes) table of p(class | word) ** power."""
        tables = []
        for index in range(len(self.attend)):
            counts = np.maximum(state[f"counts{index}"], 0) + self.smoothing + 1e-12
            joint = counts / counts.sum(axis=0) * state["prior"]
            posterior = joint / joint.sum(axis=1, keepdims=True)
            tables.append((posterior**self.power).astype(np.float32, order="C"))
        return tables

    def _encode(self, batch: Batch, tables_by_image: Any) -> np.ndarray:
        shape, cues, vectors = batch.output(self.words), list(map(batch.output, self.attend)), []
        for image, tables in enumerate(tables_by_image):
            span = slice(*shape.starts[image : image + 2])
            n_classes, cue_words = tables[0].shape[1], np.array([cue.words[span] for cue in cues])
            padded = np.zeros(
                (len(tables), max(map(len, tables)), -(-n_classes // 8) * 8), np.float32
            )
            for rows, table in zip(padded, tables, strict=True):
                rows[: len(table), :n_classes] = table
            counts = _weighted_counts(
                shape.words[span], shape.weights[span], cue_words, padded, self.length
            )
            counts = counts[:, :n_classes]
            # Once for all classes: each block alone would forget how much attention it had.
            vectors.append(counts.T.ravel() / (counts.sum() or 1))
        return np.array(vectors, np.float32)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        counts = {
            f"counts{n}": ArraySpec((cue.n_words, n_classes)) for n, cue in enumerate(self.attend)
        }
        return counts | {"prior": ArraySpec((n_classes,))}


def _word_counts(lists: WordLists, cue: Words) -> np.ndarray:
    """Return (images, words), weighted by the samplers' `shares` and summing to the keypoints."""
    spans = map(slice, lists.starts[:-1], lists.starts[1:])
    fractions = [np.bincount(lists.words[span], lists.weights[span], cue.n_words) for span in spans]
    return np.array(fractions) * lists.counts[:, None]


@compiled
def _weighted_counts(
    words: np.ndarray, weights: np.ndarray, cue_words: np.ndarray, tables: np.ndarray, n_words: int
) -> np.ndarray:
    """`tables` is (cues, words, classes), with the classes padded to whole vectors."""
    n_cues, n_rows, width = tables.shape
    counts = np.zeros((n_words, width), np.float32)
    for point in range(len(words)):
        for first in range(0, width, 8):
            attention = splat(weights[point], 8)
            for cue in range(n_cues):
                attention *= load(tables, (cue * n_rows + cue_words[cue, point]) * width + first, 8)
            offset = words[point] * width + first
            store(counts, offset, load(counts, offset, 8) + attention)
    return counts
