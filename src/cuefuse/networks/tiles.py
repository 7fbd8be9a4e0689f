"""A large image as overlapping tiles, whose patches join into one even grid.

Neighbouring tiles share two rows of patches, and each keeps the one further from its border. So
every place has one token, and no token lies at a tile's border unless the image ends there.
"""

import math
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from cuefuse.graphs.tensor import Array, Tensor, arange
from cuefuse.images.resampling import by_area
from cuefuse.networks.tokens import Network
from cuefuse.steps.costs import Workload
from cuefuse.steps.keypoints import Keypoints, Points
from cuefuse.steps.roles import Cue, ImageContext, Sampler

MostTiles = Annotated[int, Field(ge=1, le=400, description="Larger images are shrunk further.")]
Shrink = Annotated[
    float,
    Field(ge=1, le=16, description="How far an image is shrunk, if that leaves about four tiles."),
]
# The further factors by which an image may be shrunk. Graphs have float32, so NumPy gets the same.
_FURTHER = (1.02 ** np.arange(800)).astype(np.float32)


class TilePatches(Sampler):
    """The centres of the patches of `tile_tokens`, row by row."""

    side: int = Field(ge=1, le=1024, description="A tile's side, as the network sees it.")
    patch: PositiveInt = Field(description="A patch's side there.")
    most: MostTiles = 25
    shrink: Shrink = 2.0

    @property
    def margin(self) -> int:
        """The rows of patches that a tile leaves to its neighbour."""
        return int(self.side // self.patch > 2)

    @property
    def stride(self) -> int:
        """The pixels from one tile to the next, as the network sees them."""
        return self.patch * max(self.side // self.patch - 2 * self.margin, 1)

    def span(self, n_tiles: Array) -> Array:
        return self.side + (n_tiles - 1) * self.stride

    def counts(self, width: Array, height: Array) -> tuple[Array, Array]:
        """Return the number of tiles across and down, at the least shrinking that `most` allows."""
        lengths = np.stack([width, height]).astype(np.float32)
        shrink = np.clip(np.sqrt(lengths[0] * lengths[1]) / self.span(2), 1, self.shrink)
        further = (lengths[:, None] / (shrink * _FURTHER) - self.side) / self.stride
        across, down = np.maximum(np.rint(further) + 1, 1).astype(np.int64)
        first = (across * down <= self.most).argmax()
        return across[first], down[first]

    def owners(self, n_tiles: Array) -> tuple[Array, Array]:
        """Along one axis, return each patch's tile, and its place in that tile."""
        patches, step = arange(self.n_patches(n_tiles)), self.stride // self.patch
        tiles = np.minimum(np.maximum(patches - self.margin, 0) // step, n_tiles - 1)
        return tiles, patches - tiles * step

    def n_patches(self, n_tiles: Array) -> Array:
        return self.span(n_tiles) // self.patch

    def apply(self, image: ImageContext) -> Keypoints:
        sides = image.picture.width, image.picture.height
        pairs = list(zip(sides, self.counts(*sides), strict=True))
        steps = [self.patch * length / self.span(count) for length, count in pairs]
        across, down = (np.arange(self.n_patches(count)) + 0.5 for _, count in pairs)
        x, y = np.meshgrid(across * steps[0] - 0.5, down * steps[1] - 0.5)
        frames = np.stack([x, y, np.full_like(x, math.prod(steps) ** 0.5 / 12)], axis=2)
        return Keypoints.evenly((Points(frames.reshape(-1, 3).astype(np.float32)),), *sides)

    def n_tiles(self, workload: Workload) -> float:
        return float(np.clip(workload.area / (self.shrink * self.stride) ** 2, 4, self.most))

    def n_keypoints(self, workload: Workload) -> float:
        return self.n_tiles(workload) * self.n_patches(1) ** 2


class TileTokens(Cue):
    """The patch tokens of overlapping tiles, near the image's own resolution."""

    runs_network = is_traced = True

    network: Network = Field(description="The network to run on each tile.")
    most: MostTiles = 25
    shrink: Shrink = 2.0

    @property
    def meaning(self) -> str:
        return "the image's tiles"

    @cached_property
    def sampler(self) -> TilePatches:
        side, patch = self.network.side, self.network.patch
        assert patch
        return TilePatches(side=side, patch=patch, most=self.most, shrink=self.shrink)

    @property
    def dimension(self) -> int:
        return self.network.dimension

    @property
    def typical_length(self) -> float:
        return self.network.typical_length

    @property
    def least_side(self) -> int:
        return math.ceil(self.shrink * self.sampler.span(self.most**0.5))

    def seen_size(self, width: int, height: int) -> tuple[int, int]:
        across, down = map(self.sampler.span, self.sampler.counts(width, height))
        return int(across), int(down)

    def apply(self, image: ImageContext) -> np.ndarray:
        grid, network, picture = self.sampler, self.network, image.picture
        across, down = grid.counts(picture.width, picture.height)
        seen = by_area(picture.rgb, grid.span(across), grid.span(down))
        side, count = grid.side, network.patches_a_side

        def tokens_of(number: Tensor) -> Array:
            top, left = number // across * grid.stride, number % across * grid.stride
            tile = seen[top : top + side, left : left + side].reshape(side, side, 3)
            tokens = network.run(image, tile)[0][-(count**2) :]
            return network.as_bytes(tokens.reshape(count**2, self.dimension))

        tokens = seen.graph.loop(across * down, tokens_of)
        (columns, x), (rows, y) = grid.owners(across), grid.owners(down)
        places = (rows[:, None] * across + columns) * count**2 + y[:, None] * count + x
        return tokens.reshape(-1, self.dimension)[places.ravel()]

    def image_seconds(self, workload: Workload) -> float:
        return self.sampler.n_tiles(workload) * self.network.image_seconds(workload)

    def memory_bytes(self) -> float:
        return self.network.memory_bytes()

    def as_map(self, image: ImageContext, values: Array) -> Array:
        """Turn a row for each patch into an even (rows, columns, values) grid over the picture."""
        grid, picture = self.sampler, image.picture
        columns, rows = map(grid.n_patches, grid.counts(picture.width, picture.height))
        return values.reshape(rows, columns, values.shape[1])
