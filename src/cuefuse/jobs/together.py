"""Several steps' vectors from one job, so that each image is opened and described once."""

import numpy as np
from pydantic import Field

from cuefuse.steps.costs import Workload
from cuefuse.steps.roles import Cue, ImageContext, ImageStep, Vectors, stored_form


class Together(ImageStep):
    """Planning writes this step for you: the vectors that the same experiments read."""

    gives = "several vectors"

    members: tuple[Vectors | Cue, ...] = Field(
        min_length=1, description="Vectors or descriptors, straight from an image."
    )

    def apply(self, image: ImageContext) -> list[np.ndarray]:
        return list(map(stored_form, image.outputs(self.members)))  # type: ignore[arg-type]

    def result_bytes(self, workload: Workload) -> float:
        return sum(member.result_bytes(workload) for member in self.members)

    @property
    def stored_parts(self) -> tuple[Vectors | Cue, ...]:
        return self.members
