"""A large image as overlapping tiles, whose patches join into one even grid.

Neighbouring tiles share two rows of patches, and each keeps the one further from its border. So
every place has one token, and no token lies at a tile's border unless the image ends there.
"""

import math
from functools import cached_property
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from cuefuse.networks.tokens import Network
from cuefuse.steps.costs import Workload
from cuefuse.steps.keypoints import Keypoints, Points
from cuefuse.steps.roles import Cue, ImageContext, Sampler

MostTiles = Annotated[int, Field(ge=1, le=400, description="Larger images are shrunk further.")]
Shrink = Annotated[
    float,
    Field(ge=1, le=16, description="How far an image is shrunk, if that leaves about four tiles."),
]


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

    def span(self, n_tiles: float) -> float:
        return self.side + (n_tiles - 1) * self.stride

    def counts(self, width: float, height: float) -> tuple[int, int]:
        """Return the number of tiles across and down."""
        shrink = np.clip((width * height) ** 0.5 / self.span(2), 1, self.shrink)
        while True:
            across, down = (
                max(round((length / shrink - self.side) / self.stride) + 1, 1)
                for length in (width, height)
            )
            if across * down <= self.most:
                return across, down
            shrink *= 1.02

    def n_patches(self, n_tiles: int) -> int:
        return int(self.span(n_tiles)) // self.patch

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

    runs_network = True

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
        size = self.seen_size(picture.width, picture.height)
        seen = cv2.resize(picture.rgb, size, interpolation=cv2.INTER_AREA)
        count, step = network.patches_a_side, grid.stride // grid.patch
        tokens = np.empty((grid.n_patches(down), grid.n_patches(across), self.dimension), np.uint8)
        for row, column in np.ndindex(down, across):
            tile = seen[row * grid.stride :, column * grid.stride :][: grid.side, : grid.side]
            found = network.as_bytes(network.run_on(image, tile)[0][-(count**2) :])
            # A later tile is laid over the earlier ones, but for its own margin.
            kept = np.s_[grid.margin * bool(row) : count, grid.margin * bool(column) : count]
            tokens[row * step :, column * step :][kept] = found.reshape(count, count, -1)[kept]
        return tokens.reshape(-1, self.dimension)

    def image_seconds(self, workload: Workload) -> float:
        return self.sampler.n_tiles(workload) * self.network.image_seconds(workload)

    def memory_bytes(self) -> float:
        return self.network.memory_bytes()
