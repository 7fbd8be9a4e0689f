"""What steps are, and the values that they exchange. docs/extending.md shows how to add one."""

from cuefuse.steps.costs import Workload
from cuefuse.steps.keypoints import Keypoints, Lattice, Points
from cuefuse.steps.roles import (
    Channel,
    Classifier,
    Compressor,
    Cue,
    Dictionary,
    ImageContext,
    ImageStep,
    Sampler,
    SetStep,
    Vectors,
    Words,
)
from cuefuse.steps.step import ArraySpec, State, Step

__all__ = [
    "ArraySpec", "Channel", "Classifier", "Compressor", "Cue", "Dictionary", "ImageContext",
    "ImageStep", "Keypoints", "Lattice", "Points", "Sampler", "SetStep", "State", "Step", "Vectors",
    "Words", "Workload",
]  # fmt: skip
