"""Bags of words and spatial pyramids (Lazebnik, Schmid and Ponce 2006)."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cuefuse._native.simd import compiled
from cuefuse.steps.keypoints import CELLS
from cuefuse.steps.roles import SetStep, Vectors, Words
from cuefuse.steps.step import State, Step
from cuefuse.steps.training import Batch
from cuefuse.steps.words import WordLists

_SIDES = [side for side in range(1, 17) if CELLS % side == 0]


def parse_division(text: str) -> tuple[int, int]:
    """Read `3x1` as three rows and one column."""
    rows, _, columns = text.lower().partition("x")
    if not all(part.strip().isdigit() and int(part) in _SIDES for part in (rows, columns)):
        raise ValueError(f"'{text}' is not ROWSxCOLUMNS with each one of {_SIDES}.")
    return int(rows), int(columns)


Division = Annotated[str, AfterValidator(lambda text: "{}x{}".format(*parse_division(text)))]


def region_table(divisions: Iterable[tuple[int, int]]) -> np.ndarray:
    """Return (divisions, 240, 240): the region of each cell, by y then x, counted through."""
    tables, first = [], 0
    for rows, columns in divisions:
        row, column = (np.arange(CELLS) * count // CELLS for count in (rows, columns))
        tables.append(first + row[:, None] * columns + column)
        first += rows * columns
    return np.array(tables, np.uint16)


class Pyramid(SetStep, Vectors):
    """Word histograms of ever finer regions. The vector sums to 1, or to 0 without keypoints."""

    words: Words = Field(description="The words to count.")
    levels: int = Field(0, ge=0, le=3, description="Finest level; 0 is a plain bag of words.")
    layout: tuple[Division, ...] | None = Field(
        None, min_length=1, description="Instead of levels, rows by columns: `[1x1, 2x2, 3x1]`."
    )
    weighting: Literal["lazebnik", "halving", "uniform"] = Field(
        "lazebnik", description="Level 2 weighs 1:1:2, 1:2:4 or 1:1:1. A layout is always uniform."
    )
    pooling: Literal["sum", "max"] = Field(
        "sum", description="`max` keeps a word's largest weight in a region, as suits sparse codes."
    )

    @model_validator(mode="after")
    def _levels_or_layout(self) -> Self:
        if self.layout and self.levels:
            raise ValueError("give levels or a layout, not both.")
        return self

    @cached_property
    def divisions(self) -> list[tuple[int, int]]:
        """Rows by columns."""
        levels = [(2**level, 2**level) for level in range(self.levels + 1)]
        return list(map(parse_division, self.layout)) if self.layout else levels

    @cached_property
    def regions(self) -> np.ndarray:
        return region_table(self.divisions)

    @cached_property
    def level_weights(self) -> np.ndarray:
        level = np.arange(len(self.regions))
        exponents = {"uniform": 0 * level, "halving": level, "lazebnik": np.maximum(level, 1)}
        weights = 2.0 ** exponents["uniform" if self.layout else self.weighting]
        return (weights / weights.sum()).astype(np.float32)

    @property
    def n_cells(self) -> int:
        return int(self.regions.max()) + 1

    @property
    def length(self) -> int:
        return self.n_cells * self.words.n_words

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return self.count(batch.output(self.words))

    def count(self, lists: WordLists) -> np.ndarray:
        """Return (images, length) float32, region by region and within each by word."""
        histograms = np.zeros((len(lists), self.length), np.float32)
        shaped = histograms.reshape(len(lists), -1, self.words.n_words)
        layout = lists.starts, self.regions, self.level_weights, shaped
        if self.pooling == "sum":
            _count(lists.words, lists.cells, lists.weights, *layout)
            return histograms
        _pool(lists.words, lists.cells, self._codes(lists), *layout)
        histograms /= np.maximum(histograms.sum(axis=1, keepdims=True), np.float32(1e-30))
        return histograms

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        lists = batch.output(self.words)
        regions = self.regions[:, lists.cells[:, 1], lists.cells[:, 0]].astype(np.int64)
        bins = regions * self.words.n_words + lists.words
        mass = self.level_weights[:, None] * lists.weights
        if self.pooling == "max":
            largest, codes = np.zeros(self.length, np.float32), self._codes(lists)
            np.maximum.at(largest, bins.ravel(), np.tile(codes, len(bins)))
            mass *= codes == largest[bins]
        totals = np.bincount(bins.ravel(), mass.ravel(), self.length)
        rates = attribution / np.where(totals, totals, 1)
        return [(self.words, (rates[bins] * mass).sum(axis=0))]

    def _codes(self, lists: WordLists) -> np.ndarray:
        """Give each entry its word's whole weight at its keypoint, where merging made it recur."""
        return _word_totals(lists.words, lists.weights, self.words.words_a_keypoint)

    @property
    def job_stage(self) -> str:  # type: ignore[override]
        """Words that are merged by the labels differ in each fold, and so does their pyramid."""
        return "pyramids" if self.words.job_stage == "encodings" else ""


@compiled
def _count(
    words: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    regions: np.ndarray,
    level_weights: np.ndarray,
    histograms: np.ndarray,
) -> None:
    for image in range(len(histograms)):
        for level in range(len(regions)):
            for point in range(starts[image], starts[image + 1]):
                region = regions[level, cells[point, 1], cells[point, 0]]
                histograms[image, region, words[point]] += level_weights[level] * weights[point]


@compiled
def _pool(
    words: np.ndarray,
    cells: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    regions: np.ndarray,
    level_weights: np.ndarray,
    pooled: np.ndarray,
) -> None:
    for image in range(len(pooled)):
        for level in range(len(regions)):
            for point in range(starts[image], starts[image + 1]):
                place = image, regions[level, cells[point, 1], cells[point, 0]], words[point]
                pooled[place] = max(pooled[place], level_weights[level] * codes[point])


@compiled
def _word_totals(words: np.ndarray, weights: np.ndarray, each: int) -> np.ndarray:
    totals = np.zeros(len(words), np.float32)
    for first in range(0, len(words), each):
        for entry in range(first, first + each):
            for other in range(first, first + each):
                totals[entry] += weights[other] * np.float32(words[other] == words[entry])
    return totals
