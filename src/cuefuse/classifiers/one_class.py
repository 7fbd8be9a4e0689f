"""Learning from good examples alone: how far an image's patches lie from remembered ones."""

from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from cuefuse.classifiers.design_effect import effective_count
from cuefuse.keypoints.samplers import Tiling
from cuefuse.networks.tokens import NetworkPatches
from cuefuse.steps.attribution import Placed
from cuefuse.steps.roles import Channel, Classifier, Cue, ImageContext, ImageStep, Vectors
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Fold, Training

_SAMPLES_A_CENTRE, _ITERATIONS, _ROWS = 8, 2, 4096


class Patches(ImageStep, Vectors):
    """All of a cue's descriptors, one after another."""

    signed = True

    cue: Cue = Field(description="A cue whose keypoints are a `tiling`, or `network_patches`.")

    @model_validator(mode="after")
    def _is_tiled(self) -> Self:
        if not isinstance(self.cue.sampler, Tiling | NetworkPatches):
            raise ValueError("its cue must describe a tiling, or a network's patches.")
        return self

    @property
    def length(self) -> int:
        assert isinstance(self.cue.sampler, Tiling | NetworkPatches)
        return sum(count**2 for count in self.cue.sampler.divisions) * self.cue.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        return image.output(self.cue).ravel().astype(np.float32)

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        by_patch = attribution.reshape(-1, self.cue.dimension).sum(axis=1)
        return Placed(image.output(self.cue.sampler), by_patch)


class PatchMemory(Classifier):
    """For `one_class`. Its scores are for the good class and for "unknown", and sum to 0.

    An image's anomaly score is the sum over its patches of a high power of the distance to the
    nearest remembered one. So its worst patches decide, and each one's part is exact.
    """

    is_one_class = True
    attributed_class = 1
    # There are no bad examples to calibrate on. This gives 0.5 at the threshold.
    fixed_calibration = {"slope": np.array(2.0), "offset": np.array(0.0)}  # noqa: RUF012

    channels: tuple[Channel, ...] = Field(min_length=1, max_length=1, description="`patches`.")
    size: PositiveInt = Field(2000, description="The most patches to remember.")
    power: float = Field(14.0, ge=1, le=32, description="Distances are raised to this.")
    false_alarms: float = Field(
        0.05, gt=0, lt=1, description="The share of held-out good images above the threshold."
    )

    @model_validator(mode="after")
    def _reads_patches(self) -> Self:
        if not isinstance(self.channels[0], Patches):
            raise ValueError("its one channel must be of the type `patches`.")
        return self

    @property
    def patches(self) -> Patches:
        assert isinstance(self.channels[0], Patches)
        return self.channels[0]

    def fit(self, training: Training) -> State:
        gain = np.array(1 / self._threshold(training))
        # From as many patches as a fold has, so that the folds' threshold suits it.
        memory = self._memory(training, round(np.mean([len(f.trained) for f in training.folds])))
        return {"memory": memory, "gain": gain, "bias": np.array([1.0, -1.0])}

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return _as_scores(state["gain"] * self._by_patch(state["memory"], batch).sum(axis=1))

    def cross_validate(self, training: Training) -> np.ndarray:
        return _as_scores(self._held_out(training) / self._threshold(training))

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        (parts,) = (
            (attribution[1] - attribution[0])
            * state["gain"]
            * self._by_patch(state["memory"], batch)
        )
        dimension = self.patches.cue.dimension
        return [(self.patches, np.repeat(parts / dimension, dimension))]

    def _threshold(self, training: Training) -> float:
        """Return the k-th largest of n held-out values, which k in n + 1 new good images pass."""
        ranked = np.sort(self._held_out(training))
        return max(ranked[-max(1, int(self.false_alarms * (len(ranked) + 1)))], 1e-100)

    def _held_out(self, training: Training) -> np.ndarray:
        def anomaly_scores(fold: Fold) -> np.ndarray:
            by_patch = self._by_patch(self._memory(fold.training, len(fold.trained)), fold.batch)
            return by_patch.sum(axis=1, keepdims=True)

        return training.remember(
            self, "held out", lambda: training.out_of_fold(anomaly_scores)[:, 0]
        )

    def _memory(self, training: Training, n_images: int) -> np.ndarray:
        """Draw patches, and move each to the mean of a larger sample's nearest ones."""
        rows = training.output(self.patches).reshape(-1, self.patches.cue.dimension)
        order = np.random.default_rng(training.seed).permutation(len(rows))
        order = order[: len(rows) // len(training.labels) * n_images]
        memory, sample = rows[order[: self.size]], rows[order[: _SAMPLES_A_CENTRE * self.size]]
        for _ in range(_ITERATIONS if len(order) > self.size else 0):
            owners, sums = nearest(sample, memory)[0], np.zeros_like(memory)
            np.add.at(sums, owners, sample)
            counts = np.bincount(owners, minlength=len(memory))[:, None]
            memory = np.where(counts, sums / np.maximum(counts, 1), memory).astype(np.float32)
        return memory

    def _by_patch(self, memory: np.ndarray, batch: Batch) -> np.ndarray:
        """Return (images, patches) parts of the anomaly score."""
        vectors, cue = batch.output(self.patches), self.patches.cue
        squares = nearest(vectors.reshape(-1, cue.dimension), memory)[1].astype(float)
        return (squares.reshape(len(vectors), -1) / cue.typical_length**2) ** (self.power / 2)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {
            "memory": ArraySpec((None, self.patches.cue.dimension), np.float32),
            "gain": ArraySpec(()),
            "bias": ArraySpec((n_classes,) if n_classes == 2 else (0,)),
        }

    def anomaly_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 1] + 1

    def diagnostics(self, training: Training) -> dict[str, State]:
        """Of n + 1 good images one is the most unusual, so no lower rate can be reached."""
        least = 1 / (effective_count(self._held_out(training), training.groups) + 1)
        return {"false_alarms": {"asked": np.array(self.false_alarms), "least": np.array(least)}}


def nearest(rows: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest one in the memory, and their squared distance."""
    # About their mean, or the bytes' common offset would take the floats' precision.
    centre = memory.mean(axis=0)
    memory, owners, squares = memory - centre, [], []
    half_norms = np.square(memory).sum(axis=1) / 2
    for block in (rows[first : first + _ROWS] - centre for first in range(0, len(rows), _ROWS)):
        closeness = block @ memory.T
        closeness -= half_norms
        owners.append(closeness.argmax(axis=1))
        squares.append(np.square(block - memory[owners[-1]]).sum(axis=1))
    return np.concatenate(owners), np.concatenate(squares)


def _as_scores(anomaly: np.ndarray) -> np.ndarray:
    """The threshold is at an anomaly score of 1."""
    return np.column_stack([1 - anomaly, anomaly - 1])
