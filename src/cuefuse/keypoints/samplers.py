"""Dense grids, and mixtures of samplers."""

from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cuefuse.errors import InputError
from cuefuse.steps.costs import Workload
from cuefuse.steps.keypoints import Keypoints, Lattice, Points
from cuefuse.steps.roles import ImageContext, Sampler

MAX_KEYPOINTS = 2_000_000

#: DINOv2's own preprocessing scales the short side to 256, and keeps the central 224.
CENTRAL_SHARE = 224 / 256


class Grid(Sampler):
    """A dense grid at several scales."""

    step: PositiveInt = Field(6, description="Pixels between keypoints.")
    bin_sizes: tuple[PositiveInt, ...] = Field(
        (4, 6, 8, 10), min_length=1, description="A quarter of the region's side, for each scale."
    )
    symmetric: bool = Field(False, description="Keep the keypoints under turns and mirroring.")

    def lattices(self, width: int, height: int) -> tuple[Lattice, ...]:
        lay_out = symmetric_lattices if self.symmetric else lattices
        return lay_out(width, height, self.step, self.bin_sizes)

    def check_image_size(self, width: int, height: int) -> None:
        if len(self.bin_sizes) * width * height > MAX_KEYPOINTS * self.step**2:
            raise InputError(
                f"A grid of step {self.step} on {width} x {height} pixels has more than the limit "
                f"of {MAX_KEYPOINTS:,} keypoints. Raise its step, or lower image_size."
            )

    def apply(self, image: ImageContext) -> Keypoints:
        width, height = image.picture.width, image.picture.height
        self.check_image_size(width, height)
        return Keypoints.evenly(self.lattices(width, height), width, height)

    def n_keypoints(self, workload: Workload) -> float:
        return len(self.bin_sizes) * workload.area / self.step**2

    def most_keypoints(self, width: int, height: int) -> float:
        self.check_image_size(width, height)
        return sum(len(part.xs) * len(part.ys) for part in self.lattices(width, height))


class Tiling(Sampler):
    """The centres of equal cells, row by row. Turning or mirroring the image keeps them."""

    divisions: tuple[Annotated[int, Field(ge=1, le=256)], ...] = Field(
        (16,), min_length=1, max_length=16, description="Cells a side, for each scale."
    )
    region: PositiveFloat = Field(1.0, description="Side of what SIFT describes, in cells.")

    def apply(self, image: ImageContext) -> Keypoints:
        sides = np.array([image.picture.width, image.picture.height])
        covered = self._covered(sides)

        def centres(count: int) -> Points:
            fractions = (np.indices((count, count)).reshape(2, -1)[::-1].T + 0.5) / count
            places = fractions * covered + (sides - covered) / 2 - 0.5
            sigma = np.full(count**2, self.region * covered.prod() ** 0.5 / count / 12)
            return Points(np.column_stack([places, sigma]).astype("f"))

        return Keypoints.evenly(tuple(map(centres, self.divisions)), *sides.tolist())

    def _covered(self, sides: np.ndarray) -> np.ndarray:
        return sides

    def n_keypoints(self, workload: Workload) -> float:
        return sum(count**2 for count in self.divisions)

    def most_keypoints(self, width: int, height: int) -> float:
        return self.n_keypoints(Workload(width * height))


class CentralTiling(Tiling):
    """As `tiling`, but of the central square that a network's `centre` sees."""

    def _covered(self, sides: np.ndarray) -> np.ndarray:
        return np.full(2, CENTRAL_SHARE * sides.min())


class Mix(Sampler):
    """Several samplers, each with a stated share of a histogram however many points it finds."""

    samplers: tuple[Sampler, ...] = Field(min_length=1, description="The samplers to pool.")
    shares: tuple[PositiveFloat, ...] | None = Field(
        None, description="One for each sampler; equal if left out."
    )
    centre: float | None = Field(
        None, ge=0.1, description="Favour the middle by a Gaussian of this share of each side."
    )

    @model_validator(mode="after")
    def _one_share_each(self) -> Self:
        if self.shares is not None and len(self.shares) != len(self.samplers):
            raise ValueError(f"{len(self.shares)} shares for {len(self.samplers)} samplers.")
        return self

    def apply(self, image: ImageContext) -> Keypoints:
        found = [image.output(sampler) for sampler in self.samplers]
        shares = self.shares or (1.0,) * len(found)
        weights = np.concatenate([s * k.weights for s, k in zip(shares, found, strict=True)])
        parts = tuple(part for keypoints in found for part in keypoints.parts)
        if self.centre:
            frames = np.concatenate([keypoints.frames for keypoints in found])
            x, y = frames[:, 0] / found[0].width - 0.5, frames[:, 1] / found[0].height - 0.5
            weights *= np.exp((x * x + y * y) / (-2 * self.centre**2))
        # A sampler that finds nothing leaves its share to the others.
        return Keypoints(parts, weights / weights.sum(), found[0].width, found[0].height)


# Most images of a set share a few sizes.
@lru_cache(16)
def lattices(width: int, height: int, step: int, bin_sizes: tuple[int, ...]) -> tuple[Lattice, ...]:
    """Lay out VLFeat's multi-scale grid, in which all scales share their centres."""

    def lattice(size: int) -> Lattice:
        offset = int(1.5 * (max(bin_sizes) - size))
        xs, ys = (np.arange(offset, side - 3 * size, step) for side in (width, height))
        return Lattice(size, xs, ys)

    return tuple(map(lattice, bin_sizes))


@lru_cache(16)
def symmetric_lattices(
    width: int, height: int, step: int, bin_sizes: tuple[int, ...]
) -> tuple[Lattice, ...]:
    """Lay out grids that reach from border to border, and that mirroring maps onto themselves."""

    def starts(side: int, size: int) -> np.ndarray:
        last = side - 1 - 3 * size
        # Stopping short of the middle, where the two halves would crowd each other.
        near = np.arange(0, max(last // 2 - step // 4, min(last, 0)) + 1, step)
        return np.union1d(near, last - near)

    return tuple(Lattice(size, starts(width, size), starts(height, size)) for size in bin_sizes)
