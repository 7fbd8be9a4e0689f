"""Learning from good examples alone: how far an image's patches lie from remembered ones."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from cuefuse.classifiers.design_effect import effective_count
from cuefuse.graphs.tensor import row_blocks, take
from cuefuse.keypoints.samplers import Tiling
from cuefuse.networks.tokens import NetworkPatches
from cuefuse.steps.attribution import Placed
from cuefuse.steps.costs import MULTIPLY_ADDS_A_SECOND
from cuefuse.steps.roles import Channel, Classifier, Cue, ImageContext, ImageStep, Vectors
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Fold, Training

_SAMPLES_A_CENTRE, _ITERATIONS, _ROWS = 8, 2, 4096
# An exported model computes in float32, which an anomaly score could pass.
_LARGEST = 1e30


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
    def is_traced(self) -> bool:  # type: ignore[override]
        return self.cue.is_traced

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

    channels: tuple[Channel | Cue, ...] = Field(
        min_length=1, description="`patches` or cues. Each has a memory, and they count alike."
    )
    size: PositiveInt = Field(2000, description="The most patches that a memory holds.")
    power: float = Field(14.0, ge=1, le=32, description="Distances are raised to this.")
    false_alarms: float = Field(
        0.05, gt=0, lt=1, description="The share of held-out good images above the threshold."
    )

    @model_validator(mode="after")
    def _reads_patches(self) -> Self:
        if not all(isinstance(channel, Patches | Cue) for channel in self.channels):
            raise ValueError("its channels must be of the type `patches`, or cues.")
        return self

    def fit(self, training: Training) -> State:
        state = {"bias": np.array([1.0, -1.0])}
        # From as many patches as a fold has, so that the folds' threshold suits it.
        n_images = round(np.mean([len(fold.trained) for fold in training.folds]))
        gains = self._scales(training) / self._threshold(training)
        for (suffix, channel), gain in zip(self._named, gains, strict=True):
            state[f"memory{suffix}"] = self._memory(channel, training, n_images)
            state[f"gain{suffix}"] = np.array(gain)
        return state

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        parts = (
            state[f"gain{suffix}"] * self._by_image(channel, state[f"memory{suffix}"], batch)
            for suffix, channel in self._named
        )
        return _as_scores(np.stack(list(parts)).sum(axis=0))

    def patch_scores(self, state: State, batch: Batch) -> dict[Cue, np.ndarray]:
        """Each patch's part of the anomaly score counts against the good class."""
        found = {}
        for suffix, channel in self._named:
            (parts,) = self._by_patch(channel, state[f"memory{suffix}"], batch)
            parts *= state[f"gain{suffix}"]
            found[_cue(channel)] = np.minimum(parts, _LARGEST)[:, None] * np.array([-1, 1])
        return found

    def cross_validate(self, training: Training) -> np.ndarray:
        return _as_scores(self._held_out(training) / self._threshold(training))

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        found: list[tuple[Step, Any]] = []
        for suffix, channel in self._named:
            (parts,) = self._by_patch(channel, state[f"memory{suffix}"], batch)
            parts *= (attribution[1] - attribution[0]) * state[f"gain{suffix}"]
            n_values = 1 if isinstance(channel, Cue) else _cue(channel).dimension
            found.append((channel, np.repeat(parts / n_values, n_values)))
        return found

    @property
    def _named(self) -> list[tuple[str, Step]]:
        """Each channel, with what ends the names of its arrays."""
        return [(str(index or ""), channel) for index, channel in enumerate(self.channels)]

    def _threshold(self, training: Training) -> float:
        """Return the k-th largest of n held-out values, which k in n + 1 new good images pass."""
        ranked = np.sort(self._held_out(training))
        return max(ranked[-max(1, int(self.false_alarms * (len(ranked) + 1)))], 1e-100)

    def _held_out(self, training: Training) -> np.ndarray:
        return self._scales(training) @ self._held_out_by_channel(training)

    def _scales(self, training: Training) -> np.ndarray:
        """Return factors under which every channel's median good image scores as the first's."""
        medians = np.maximum(np.median(self._held_out_by_channel(training), axis=1), 1e-30)
        return medians[0] / medians

    def _held_out_by_channel(self, training: Training) -> np.ndarray:
        def held_out(channel: Step) -> np.ndarray:
            def anomaly_scores(fold: Fold) -> np.ndarray:
                memory = self._memory(channel, fold.training, len(fold.trained))
                return self._by_image(channel, memory, fold.batch)[:, None]

            return training.out_of_fold(anomaly_scores)[:, 0]

        return training.remember(
            self, "held out", lambda: np.array(list(map(held_out, self.channels)))
        )

    def _memory(self, channel: Step, training: Training, n_images: int) -> np.ndarray:
        """Draw patches, and move each to the mean of a larger sample's nearest ones."""
        ends = np.cumsum([len(rows) for rows in _descriptors(channel, training)])
        order = np.random.default_rng(training.seed).permutation(ends[-1])
        order = order[: min(ends[-1] * n_images // len(ends), _SAMPLES_A_CENTRE * self.size)]
        sources = np.searchsorted(ends, order, "right")
        sample = np.empty((len(order), _cue(channel).dimension), np.float32)
        for index, rows in enumerate(_descriptors(channel, training)):
            sample[sources == index] = rows[order[sources == index] - ends[index]]
        memory = sample[: self.size]
        for _ in range(_ITERATIONS if len(order) > self.size else 0):
            owners, sums = NearestRows(memory).find(sample)[0], np.zeros_like(memory)
            np.add.at(sums, owners, sample)
            counts = np.bincount(owners, minlength=len(memory))[:, None]
            memory = np.where(counts, sums / np.maximum(counts, 1), memory).astype(np.float32)
        return memory

    def _by_image(self, channel: Step, memory: np.ndarray, batch: Batch) -> np.ndarray:
        return np.stack([parts.sum() for parts in self._by_patch(channel, memory, batch)])

    def _by_patch(self, channel: Step, memory: np.ndarray, batch: Batch) -> Iterator[np.ndarray]:
        """Yield, for each image, its patches' parts of its anomaly score."""
        nearest, length = NearestRows(memory), _cue(channel).typical_length
        for rows in _descriptors(channel, batch):
            yield (nearest.find(rows)[1].astype(float) / length**2) ** (self.power / 2)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        specs = {"bias": ArraySpec((n_classes,) if n_classes == 2 else (0,))}
        for suffix, channel in self._named:
            specs[f"memory{suffix}"] = ArraySpec((None, _cue(channel).dimension), np.float32)
            specs[f"gain{suffix}"] = ArraySpec(())
        return specs

    def fit_seconds(self, n_train: int, n_test: int) -> float:
        """The memories, of all images and of three folds, take long even for a few images."""
        n_pairs = 4 * _ITERATIONS * _SAMPLES_A_CENTRE * self.size**2
        width = sum(_cue(channel).dimension for channel in self.channels)
        return super().fit_seconds(n_train, n_test) + n_pairs * width / MULTIPLY_ADDS_A_SECOND

    def anomaly_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 1] + 1

    def diagnostics(self, training: Training) -> dict[str, State]:
        """Of n + 1 good images one is the most unusual, so no lower rate can be reached."""
        least = 1 / (effective_count(self._held_out(training), training.groups) + 1)
        return {"false_alarms": {"asked": np.array(self.false_alarms), "least": np.array(least)}}


def _cue(channel: Any) -> Cue:
    return channel if isinstance(channel, Cue) else channel.cue


def _descriptors(channel: Step, batch: Batch) -> Iterator[np.ndarray]:
    """Yield each image's (patches, dimension) descriptors."""
    return (rows.reshape(-1, _cue(channel).dimension) for rows in batch.output(channel))


class NearestRows:
    """Finds rows' nearest ones in a memory."""

    def __init__(self, memory: np.ndarray) -> None:
        # About their mean, or the bytes' common offset would take the floats' precision.
        self._centre = memory.mean(axis=0)
        self._memory = memory - self._centre
        self._half_norms = np.square(self._memory).sum(axis=1) / 2

    def find(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's nearest one, and their squared distance."""
        owners, squares = [], []
        for block in (some - self._centre for some in row_blocks(rows, _ROWS)):
            closeness = block @ self._memory.T
            closeness -= self._half_norms
            owners.append(closeness.argmax(axis=1))
            squares.append(np.square(block - take(self._memory, owners[-1])).sum(axis=1))
        return np.concatenate(owners), np.concatenate(squares)


def _as_scores(anomaly: np.ndarray) -> np.ndarray:
    """The threshold is at an anomaly score of 1."""
    anomaly = np.minimum(anomaly, _LARGEST)
    return np.stack([1 - anomaly, anomaly - 1], axis=1)
