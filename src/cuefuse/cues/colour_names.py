"""Colour names (van de Weijer et al. 2009): how much of a patch people would call by 11 terms."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from cuefuse._native.simd import compiled, load, splat, store
from cuefuse.cues.colour_model import NAMES, memberships
from cuefuse.cues.local import LocalCue
from cuefuse.cues.patch_samples import PATCH_SAMPLES, patch_axis
from cuefuse.errors import InputError
from cuefuse.hashing import file_digest
from cuefuse.steps.keypoints import Lattice, Points
from cuefuse.steps.roles import ImageContext
from cuefuse.steps.step import ArraySpec, State

_TABLE_SHAPE = (32768, len(NAMES))


class ColourNames(LocalCue):
    """Colour: the mean share of 11 colour names in a patch."""

    needs_colour = True

    patch: PositiveFloat = Field(6.0, description="Side of the square described, in sigmas.")
    root: bool = Field(False, description="Take square roots.")
    table: str | None = Field(
        None, description="Path of the learned table `w2c.mat`; else a parametric model is used."
    )
    table_hash: str | None = Field(None, description="Filled in from the table's content.")

    def model_post_init(self, _: Any) -> None:
        # The content, not the path, is the table's identity; a saved model has only the hash.
        if self.table and not self.table_hash and Path(self.table).is_file():
            self.__dict__["table_hash"] = file_digest(Path(self.table))

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"table": None}

    @property
    def dimension(self) -> int:
        return len(NAMES)

    @property
    def typical_length(self) -> float:
        return 127.0 if self.root else 75.0

    def check(self) -> None:
        if self.table:
            self.load()

    def load(self) -> State:
        if self.table:
            table = read_table(Path(self.table))
        else:
            blue, green, red = np.unravel_index(np.arange(_TABLE_SHAPE[0]), (32, 32, 32))
            table = memberships(8 * np.column_stack([red, green, blue]) + 3.5)
        # Rows of 16 floats are read as one vector.
        return {"table": np.pad(table, ((0, 0), (0, 16 - len(NAMES)))).astype(np.float32, "C")}

    def describe(self, image: ImageContext, part: Lattice | Points) -> np.ndarray:
        shared = image.picture.results
        if "colour_rows" not in shared:
            shared["colour_rows"] = table_rows(image.picture.rgb)
        table = image.state(self)["table"]
        fractions = pool_names(shared["colour_rows"], table, part.frames, self.patch)[
            :, : len(NAMES)
        ]
        return np.rint(127 * (np.sqrt(fractions) if self.root else fractions)).astype(np.uint8)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return {"table": ArraySpec((32768, 16), np.float32)}


def read_table(path: Path) -> np.ndarray:
    from scipy.io import loadmat

    try:
        with path.open("rb") as file:
            table = loadmat(file)["w2c"]
    except Exception as error:
        raise InputError(f"{path} is not a readable w2c.mat: {error}.") from error
    if table.shape != _TABLE_SHAPE:
        raise InputError(f"{path} holds a table of shape {table.shape}, not {_TABLE_SHAPE}.")
    return table


def table_rows(rgb: np.ndarray) -> np.ndarray:
    """Return each pixel's row of the table, in which red varies fastest."""
    cells = (rgb >> 3).astype(np.uint16)
    return cells[..., 0] + 32 * cells[..., 1] + 1024 * cells[..., 2]


@compiled
def pool_names(rows: np.ndarray, table: np.ndarray, frames: np.ndarray, patch: float) -> np.ndarray:
    """Return (n, 16) float32: the weighted mean of the table's rows over each patch."""
    fractions = np.empty((len(frames), 16), np.float32)
    xs, ys = np.empty(PATCH_SAMPLES, np.uint32), np.empty(PATCH_SAMPLES, np.uint32)
    across, down = np.empty(PATCH_SAMPLES, np.float32), np.empty(PATCH_SAMPLES, np.float32)
    for point in range(len(frames)):
        side = patch * frames[point, 2]
        count = patch_axis(frames[point, 0], side, rows.shape[1], xs, across)
        patch_axis(frames[point, 1], side, rows.shape[0], ys, down)
        total, mass = splat(np.float32(0), 16), np.float32(0)
        for j in range(count):
            line = splat(np.float32(0), 16)
            for i in range(count):
                line += load(table, 16 * rows[ys[j], xs[i]], 16) * across[i]
            total += line * down[j]
            mass += down[j]
        store(fractions, 16 * point, total * (1 / (mass * mass)))
    return fractions
