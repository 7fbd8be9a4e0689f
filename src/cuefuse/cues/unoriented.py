"""Descriptors that quarter turns and mirroring do not change.

Such a move only permutes the values of a descriptor of 4 x 4 cells. Of its eight forms, the one is
used that points most nearly in a fixed direction, so all eight images give the same one.
"""

from functools import cached_property
from typing import Protocol, Self, runtime_checkable

import numpy as np
from pydantic import Field, model_validator

from cuefuse._native.simd import compiled
from cuefuse.steps.roles import Cue, ImageContext, Sampler

#: In eighths of a turn: halfway between two mirror axes.
_HEADING = 0.5


@runtime_checkable
class InCells(Protocol):
    """A cue whose values belong to 4 x 4 cells."""

    def places(self) -> np.ndarray:
        """Return the values' indices as (channels, rows, columns, 1 or 8 orientations)."""


class Unoriented(Cue):
    """Another cue, the same however the image is turned by quarters or mirrored."""

    cue: Cue = Field(description="`sift`, `colour_sift` or `colour_statistics`.")

    @model_validator(mode="after")
    def _has_cells(self) -> Self:
        if not isinstance(self.cue, InCells):
            raise ValueError("its cue must be sift, colour_sift or colour_statistics.")
        return self

    @property
    def sampler(self) -> Sampler:
        return self.cue.sampler

    @property
    def dimension(self) -> int:
        return self.cue.dimension

    @property
    def typical_length(self) -> float:
        return self.cue.typical_length

    @cached_property
    def forms(self) -> tuple[np.ndarray, np.ndarray]:
        """(8, dimension) permutations, and (dimension, 8) weights that rate each one's result."""
        assert isinstance(self.cue, InCells)
        places = self.cue.places()
        moved, turns = [places], np.arange(places.shape[3])
        for _ in range(3):
            # A transposition and then a mirroring make a quarter turn.
            moved.append(moved[-1].swapaxes(1, 2)[:, :, ::-1][..., (turns - 2) % len(turns)])
        moved += [each[:, :, ::-1][..., (4 - turns) % len(turns)] for each in moved]
        permutations = np.empty((8, self.dimension), int)
        permutations[:, places.ravel()] = np.reshape(moved, (8, -1))
        weights = np.zeros((self.dimension, 8), np.float32)
        weights[np.reshape(moved, (8, -1)), np.arange(8)[:, None]] = _pointing(places.shape).ravel()
        return permutations, weights

    def apply(self, image: ImageContext) -> np.ndarray:
        descriptors, (permutations, weights) = image.output(self.cue), self.forms
        return _permuted(descriptors, permutations, (descriptors @ weights).argmax(axis=1))


def _pointing(shape: tuple[int, ...]) -> np.ndarray:
    """Rate values by their gradient's direction, or else by their cell's side. Sums are exact."""
    _, y, x, turns = np.indices(shape)
    if shape[3] == 1:
        angle = np.pi / 4 * _HEADING
        return np.rint(16 * ((x - 1.5) * np.cos(angle) + (y - 1.5) * np.sin(angle)))
    # The second term decides for lines, whose gradients point both ways.
    angles = np.pi / 4 * (turns - _HEADING)
    return np.rint(16 * (np.cos(angles) + np.cos(2 * angles)))


@compiled
def _permuted(descriptors: np.ndarray, permutations: np.ndarray, forms: np.ndarray) -> np.ndarray:
    permuted = np.empty_like(descriptors)
    for index in range(len(forms)):
        row, order, out = descriptors[index], permutations[forms[index]], permuted[index]
        for value in range(len(out)):
            out[value] = row[np.uint64(order[value])]
    return permuted
